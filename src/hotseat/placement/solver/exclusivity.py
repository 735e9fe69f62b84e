"""What `Exclusive` rules and the servers that stand already leave to a new server."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from hotseat.placement.model import Exclusive, Level
from hotseat.placement.solver.fleet import Fleet
from hotseat.placement.solver.instance import ExclusiveOwner, Restriction, Tenant


class ExclusiveDomains:
    def __init__(self, fleet: Fleet, rules: Sequence[Exclusive]) -> None:
        self._fleet = fleet
        self._names: dict[str, Tenant] = {}
        """By standing server."""
        self._kept: dict[tuple[Level, str], set[int]] = defaultdict(set)
        """By claim, the domains that standing servers hold with it."""
        self._common: dict[Level, dict[int, Tenant]] = {}
        self._restrictions: dict[ExclusiveOwner, list[Restriction]] = {}
        for rule in rules:
            for key in rule.servers:
                if (host := fleet.home.get(key)) is not None:
                    self._names[key] = self._names.get(key, frozenset()) | {rule.name}
                    self._kept[rule.level, rule.name].add(fleet.domains(rule.level).of[host])

    def restrictions(self, tenancy: ExclusiveOwner) -> list[Restriction]:
        if tenancy not in self._restrictions:
            self._restrictions[tenancy] = [*self._keep_out(tenancy), *self._keep_clean(tenancy)]
        return self._restrictions[tenancy]

    def _keep_out(self, tenancy: ExclusiveOwner) -> Iterator[Restriction]:
        barred: dict[Level, set[int]] = defaultdict(set)
        for (level, name), held in self._kept.items():
            if name not in tenancy.names:
                barred[level] |= held
        for level, held in barred.items():
            domains = self._fleet.domains(level)
            hosts = self._fleet.enabled & ~domains.host_set(held - {domains.outside})
            yield Restriction(hosts, f"the {level}s that are kept for exclusive groups")

    def _keep_clean(self, tenancy: ExclusiveOwner) -> Iterator[Restriction]:
        for level, name in sorted(tenancy.claims):
            domains = self._fleet.domains(level)
            shared = (d for d, names in self._common_names(level).items() if name not in names)
            hosts = domains.covered & ~domains.host_set(shared)
            yield Restriction(hosts, f"that {name} shares no {level}")

    def _common_names(self, level: Level) -> dict[int, Tenant]:
        """By occupied domain, the names that all its occupants have."""
        if level not in self._common:
            fleet, domains = self._fleet, self._fleet.domains(level)
            common: dict[int, Tenant] = {
                domains.of[host]: frozenset() for host in np.flatnonzero(fleet.used_by_others)
            }
            for key, host in fleet.home.items():
                if host is not None:
                    names = self._names.get(key, frozenset())
                    common[domains.of[host]] = common.get(domains.of[host], names) & names
            self._common[level] = common
        return self._common[level]
