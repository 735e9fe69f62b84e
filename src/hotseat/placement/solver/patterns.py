"""Packing by patterns: list every way to fill each sort of host, then choose how often to use each.

Where there are few kinds and a host takes few units, this settles at once what defeats both
exchanges and a model with a variable for each host. It knows capacity, each kind's hosts, and
`Apart` at host level. Under any other hard rule it is a relaxation: good for proofs and bounds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hotseat.placement.model import Level
from hotseat.placement.solver.counting import vacancies
from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.fleet import Floats, Indexes
from hotseat.placement.solver.instance import ALONE, Instance, hard_ties

_MOST_KINDS = 100
_MOST_SORTS = 100
_MOST_LISTED = 40_000
"""Patterns in all, full or not."""


@dataclass(frozen=True, slots=True)
class _Sort:
    """Hosts that nothing tells apart."""

    hosts: list[int]
    patterns: Indexes
    """A row for each that leaves no room for another unit; a column for each kind."""


@dataclass(frozen=True, slots=True)
class Packing:
    impossible: bool
    lower_bound: int = 0
    host_of: dict[int, int] | None = None
    """By unit; only where no rule was left out."""


def pack_by_patterns(instance: Instance, effort: float, deadline: Deadline) -> Packing:
    """Opens the fewest empty hosts. It finds nothing where the patterns are too many to list."""
    sorts = _sorts(instance) if len(instance.kinds) <= _MOST_KINDS else None
    if sorts is None:
        return Packing(impossible=False)
    from ortools.sat.python.cp_model import CpModel, LinearExpr

    from hotseat.placement.solver.cp_sat import Run

    model = CpModel()
    uses = [[model.new_int_var(0, len(sort.hosts), "") for _ in sort.patterns] for sort in sorts]
    totals = [LinearExpr.sum(own) for own in uses]
    for sort, total in zip(sorts, totals, strict=True):
        model.add(total <= len(sort.hosts))
    every_use = [use for own in uses for use in own]
    seats = np.concatenate([sort.patterns for sort in sorts]).T
    for kind, column in zip(instance.kinds, seats, strict=True):
        using = [every_use[index] for index in column.nonzero()[0]]
        model.add(LinearExpr.weighted_sum(using, column[column > 0].tolist()) >= len(kind.units))
    costly = [int(instance.fleet.empty[sort.hosts[0]]) for sort in sorts]
    model.minimize(LinearExpr.weighted_sum(totals, costly))

    run = Run(model, effort, deadline)
    bound = max(math.ceil(run.bound - 1e-6), 0) if run.found else 0
    if not run.found or not _is_exact(instance):
        return Packing(run.impossible, bound)
    times = [list(map(run.value, own)) for own in uses]
    return Packing(False, bound, _seat(instance, sorts, times))


def _is_exact(instance: Instance) -> bool:
    hard = (pair for kind in instance.kinds for pair in kind.ties if not pair[0].soft)
    known = all(tie.level is Level.HOST and member == ALONE for tie, member in hard)
    return known and not instance.exclusive_levels()


def _sorts(instance: Instance) -> list[_Sort] | None:
    fleet, kinds = instance.fleet, instance.kinds
    # A host's seats in an `Apart` are one more resource.
    ties = [tie for tie in hard_ties(kinds) if tie.level is Level.HOST]
    room = np.vstack([fleet.free, *(vacancies(tie)[:-1] for tie in ties)])
    demands = [np.append(k.demand, [k.ties.count((tie, ALONE)) for tie in ties]) for k in kinds]
    most = np.array([fleet.mask(kind.hosts) * len(kind.units) for kind in kinds])
    alike: dict[bytes, list[int]] = {}
    traits = np.vstack([room, most, fleet.empty]).T
    for host in np.flatnonzero(most.any(axis=0)).tolist():
        alike.setdefault(traits[host].tobytes(), []).append(host)
    if len(alike) > _MOST_SORTS:
        return None
    sorts = []
    for hosts in alike.values():
        first, limit = hosts[0], _MOST_LISTED // len(alike)
        if (patterns := _full_patterns(room[:, first], demands, most[:, first], limit)) is None:
            return None
        sorts.append(_Sort(hosts, patterns))
    return sorts


def _full_patterns(
    room: Floats, demands: Sequence[Floats], most: Indexes, limit: int
) -> Indexes | None:
    """UnitClass by kind, extend every pattern so far by each number of units that fits."""
    patterns, left = np.zeros((1, len(demands)), np.intp), room[None]
    for kind, demand in enumerate(demands):
        layers = [(patterns, left)]
        listed = len(patterns)
        while len(layers) <= most[kind] and (fits := (layers[-1][1] >= demand).all(axis=1)).any():
            extended = layers[-1][0][fits]
            extended[:, kind] += 1
            layers.append((extended, layers[-1][1][fits] - demand))
            if (listed := listed + len(extended)) > limit:
                return None
        patterns, left = (np.concatenate(arrays) for arrays in zip(*layers, strict=True))
    full = np.ones(len(patterns), bool)
    for kind, demand in enumerate(demands):
        full &= (patterns[:, kind] == most[kind]) | (left < demand).any(axis=1)
    return patterns.compress(full, axis=0)


def _seat(
    instance: Instance, sorts: Sequence[_Sort], times: Sequence[Sequence[int]]
) -> dict[int, int]:
    """The patterns may offer more seats than there are units; the last ones stay vacant."""
    seats: list[list[int]] = [[] for _ in instance.kinds]
    for sort, own in zip(sorts, times, strict=True):
        for host, pattern in zip(sort.hosts, sort.patterns.repeat(own, axis=0), strict=False):
            for kind in pattern.nonzero()[0]:
                seats[kind] += [host] * pattern[kind]
    return {
        unit: host
        for kind, hosts in zip(instance.kinds, seats, strict=True)
        for unit, host in zip(kind.units, hosts, strict=False)
    }
