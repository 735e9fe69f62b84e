"""Which hosts each tenant means to use. Only advice: the rulebook decides what is lawful."""

from collections.abc import Mapping, Sequence
from random import Random

import numpy as np

from hotseat.placement.model import Level
from hotseat.placement.solver.bounds import Quota
from hotseat.placement.solver.counting import reach, volume
from hotseat.placement.solver.fleet import Indexes, Mask, how_many
from hotseat.placement.solver.instance import Instance, Tenant, by_tenant

_CLOSED = -1


class Opening:
    def __init__(self, instance: Instance) -> None:
        self._fleet = fleet = instance.fleet
        tenants = by_tenant(instance.kinds)
        self._number = {tenant: number for number, tenant in enumerate(tenants)}
        self._reach = {tenant: reach(kinds) for tenant, kinds in tenants.items()}
        self._owner = np.full(len(fleet.hosts), _CLOSED)
        self._claimed: dict[Tenant, list[Level]] = {}
        """The levels above the host at which each tenant keeps others out, the widest first."""
        for tenant, kinds in tenants.items():
            levels = {level for kind in kinds for level, _ in kind.tenancy.claims} - {Level.HOST}
            self._claimed[tenant] = [level for level in reversed(Level) if level in levels]
        self._claimants = {
            level: [self._number[tenant] for tenant in tenants if level in self._claimed[tenant]]
            for level in instance.exclusive_levels()
            if level is not Level.HOST
        }
        self.tenants = sorted(tenants, key=lambda tenant: (-self._width(tenant), not tenant))
        """In the order in which they should choose: those that claim the most go first."""
        for tenant in reversed(self.tenants):
            self.open(tenant, fleet.mask(self._reach[tenant]) & ~fleet.empty)

    def open(self, tenant: Tenant, hosts: int | Indexes | Mask) -> None:
        self._owner[hosts] = self._number[tenant]

    def close(self, hosts: int | Mask) -> None:
        self._owner[hosts] = _CLOSED

    def opened(self, tenant: Tenant) -> Mask:
        mask: Mask = self._owner == self._number[tenant]
        return mask

    def available(self, tenant: Tenant) -> Mask:
        """The closed hosts that the tenant could open without intruding, or being intruded on."""
        mask: Mask = (self._owner == _CLOSED) & self._fleet.mask(self._reach[tenant])
        for level, claimants in self._claimants.items():
            rivals = (self._owner != _CLOSED) & ~self.opened(tenant)
            if level not in self._claimed[tenant]:
                rivals &= np.isin(self._owner, claimants)
            domains = self._fleet.domains(level)
            mask &= domains.total(rivals)[domains.array] == 0
        return mask

    def widen(self, tenant: Tenant) -> None:
        """Open all that the tenant can have without taking anything more from others."""
        hosts = self.available(tenant)
        if tenant:
            domains = self._fleet.domains([*self._claimed[tenant], Level.HOST][0])
            hosts &= domains.total(self.opened(tenant))[domains.array] > 0
        self.open(tenant, hosts)

    def meet(self, quotas: Mapping[Tenant, Sequence[Quota]], chance: Random | None) -> None:
        """Open what counting says is needed, for those with the least choice first."""
        order = self._fleet.round_the_racks
        if chance:
            order = self._fleet.in_turns(chance.sample(range(len(order)), len(order)))
        wanted = [(tenant, quota) for tenant in self.tenants for quota in quotas.get(tenant, ())]
        wanted.sort(key=lambda pair: (-self._width(pair[0]), pair[1].hosts.bit_count()))
        for tenant, quota in wanted:
            self._meet(tenant, quota, order)

    def _meet(self, tenant: Tenant, quota: Quota, order: Indexes) -> None:
        fleet, need = self._fleet, volume(quota.kinds)
        have = self.opened(tenant) & fleet.mask(quota.hosts)
        candidates = self.available(tenant) & fleet.mask(quota.hosts)
        worth = np.min(fleet.free[need > 0] / need[need > 0, None], axis=0, initial=1)
        preferred = np.zeros(len(worth), bool)
        preferred[[kind.prefer for kind in quota.kinds if kind.prefer is not None]] = True
        keys = [order, ~preferred, -worth]
        for level in self._claimed[tenant]:
            # Fill the domains that it holds, then the roomiest, one at a time.
            domains = fleet.domains(level)
            held, offer = domains.total(self.opened(tenant)) > 0, domains.total(worth * candidates)
            first = np.full(len(held), len(order))
            np.minimum.at(first, domains.array, order)
            keys += [key[domains.array] for key in (first, -np.minimum(offer, 1), ~held)]
        ranked = np.lexsort(keys)
        ranked = ranked[candidates[ranked]]
        short = need - fleet.free[:, have].sum(axis=1)
        lacking = np.cumsum(fleet.free[:, ranked], axis=1) < short[:, None]
        for_volume = (lacking.sum(axis=1) + (short > 0)).max()
        for_count = quota.empty_hosts - how_many(have & fleet.empty)
        self.open(tenant, ranked[: max(for_volume, for_count, 0)])

    def _width(self, tenant: Tenant) -> int:
        return max(map(list(Level).index, self._claimed[tenant]), default=0)
