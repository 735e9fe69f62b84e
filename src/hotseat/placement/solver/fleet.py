"""The hosts as arrays, with the standing servers on them. A host is known by its index."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hotseat.placement.model import Amounts, Host, Level, Problem
from hotseat.placement.numa.fit import Cells
from hotseat.placement.standing import cells_now

Floats: TypeAlias = NDArray[np.float64]
"""Amounts are whole numbers held as floats: exact up to 2**53, and much quicker to divide."""
Indexes: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
HostSet: TypeAlias = int
"""One bit for each host, so that sets are cheap to intersect, compare and use as keys."""


def host_set(mask: Mask) -> HostSet:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def how_many(values: Mask | Floats) -> int:
    """Of the values, those that are true, or not 0."""
    return int(np.count_nonzero(values))


class Domains:
    """A division of the hosts, such as into racks. A domain is known by its index."""

    def __init__(self, names: Sequence[str | None]) -> None:
        known = dict.fromkeys(name for name in names if name is not None)
        self.index = {name: index for index, name in enumerate(known)}
        self.outside = len(known)
        """One index past the real domains, for the hosts that are in none."""
        self.of = [self.outside if name is None else self.index[name] for name in names]
        self.array: Indexes = np.array(self.of, np.intp)
        self.covered = host_set(self.array != self.outside)
        self._overlaps: dict[Domains, tuple[Indexes, Indexes]] = {}

    def total(self, by_host: Floats | Mask) -> Floats:
        """Sums by domain, with `outside` last."""
        return np.bincount(self.array, by_host, self.outside + 1).astype(float, copy=False)

    def hosts_in(self, domain: int) -> Indexes:
        order, starts = self._grouped
        return order[starts[domain] : starts[domain + 1]]

    def host_set(self, domains: Iterable[int]) -> HostSet:
        chosen = np.zeros(self.outside + 1, bool)
        chosen[list(domains)] = True
        return host_set(chosen[self.array])

    def overlaps(self, other: "Domains") -> tuple[Indexes, Indexes]:
        """Each pair of a domain here and one there that have a host in common."""
        if other not in self._overlaps:
            pairs = np.unique(self.array * (other.outside + 1) + other.array)
            self._overlaps[other] = np.divmod(pairs, other.outside + 1)
        return self._overlaps[other]

    def nests_in(self, other: "Domains") -> bool:
        """Whether hosts that share a domain here always share one there."""
        return bool(np.count_nonzero(self.overlaps(other)[0] != self.outside) == self.outside)

    @cached_property
    def _grouped(self) -> tuple[Indexes, list[int]]:
        order = np.argsort(self.array, kind="stable")
        return order, np.searchsorted(self.array[order], np.arange(self.outside + 2)).tolist()


class Fleet:
    """Arrays of amounts have a row for each resource and a column for each host."""

    def __init__(self, problem: Problem) -> None:
        self.hosts: Sequence[Host] = problem.hosts
        self.index = {host.name: index for index, host in enumerate(self.hosts)}
        self.standing = [server for server in problem.servers if server.host is not None]
        self.home = {server.key: self.index.get(server.host or "") for server in self.standing}
        """By standing server; None where its host has left the inventory."""

        wanted = [server.demand for server in problem.servers if server.host is None]
        self.resources = list(dict.fromkeys(chain.from_iterable(wanted))) or ["vcpus"]
        self.total = self._table([host.total for host in self.hosts])
        self.capacity = self._table([host.capacity for host in self.hosts])

        present = [server for server in self.standing if self.home[server.key] is not None]
        homes = np.array([self.home[server.key] for server in present], np.intp)
        taken = self._table([host.used for host in self.hosts])
        for row, amounts in zip(taken, self._table([s.demand for s in present]), strict=True):
            row += np.bincount(homes, amounts, len(self.hosts))
        enabled = np.array([host.enabled for host in self.hosts], bool)
        self.enabled = host_set(enabled)
        self.free: Floats = np.maximum(self.capacity - taken, 0) * enabled
        self.used_by_others: Mask = np.array([any(h.used.values()) for h in self.hosts], bool)
        self.empty = ~self.used_by_others
        self.empty[homes] = False
        self.largest: Floats = self.capacity.max(axis=1, initial=1)
        """By resource, the most that one host has."""

        self.has_cells = any(host.topology for host in self.hosts)
        self.whole = Domains([""] * len(self.hosts))
        """The cloud as a single domain."""
        self._domains: dict[Level, Domains] = {}
        self._masks: dict[HostSet, Mask] = {}
        self._named: dict[frozenset[str], HostSet] = {}

    def domains(self, level: Level) -> Domains:
        if level not in self._domains:
            self._domains[level] = Domains([host.domain(level) for host in self.hosts])
        return self._domains[level]

    @property
    def singly(self) -> Domains:
        """Each host as a domain of its own."""
        return self.domains(Level.HOST)

    @cached_property
    def cells(self) -> Sequence[Cells | None]:
        """By host, with the standing servers on them."""
        found = cells_now(self.hosts, self.standing)[0]
        return [found.get(host.name) for host in self.hosts]

    @cached_property
    def round_the_racks(self) -> Indexes:
        return self.in_turns(range(len(self.hosts)))

    def in_turns(self, hosts: Sequence[int]) -> Indexes:
        """By host, its place in the order once zones, clusters and racks each take turns."""
        order = np.array(hosts, np.intp)
        for level in (Level.RACK, Level.CLUSTER, Level.ZONE):
            domains = self.domains(level).array[order]
            grouped = np.argsort(domains, kind="stable")
            turn = np.empty_like(order)
            turn[grouped] = np.arange(len(order)) - domains[grouped].searchsorted(domains[grouped])
            order = order[np.argsort(turn, kind="stable")]
        return np.argsort(order)

    def mask(self, hosts: HostSet) -> Mask:
        """Shared between callers: never write to it."""
        if (mask := self._masks.get(hosts)) is None:
            if len(self._masks) > 1000:
                self._masks.clear()
            packed = np.frombuffer(hosts.to_bytes(len(self.hosts) // 8 + 1, "little"), np.uint8)
            bits = np.unpackbits(packed, count=len(self.hosts), bitorder="little")
            mask = self._masks[hosts] = bits.view(bool)
        return mask

    def named(self, names: frozenset[str]) -> HostSet:
        if names not in self._named:
            known = (self.index[name] for name in names if name in self.index)
            self._named[names] = self.singly.host_set(known)
        return self._named[names]

    def _table(self, columns: Sequence[Amounts]) -> Floats:
        rows = [[amounts.get(name, 0) for amounts in columns] for name in self.resources]
        return np.array(rows, float)
