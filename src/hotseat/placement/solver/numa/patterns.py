"""The ways to fill hosts of two cells, and a linear program that chooses how often to use each.

There are too many patterns to list, so each round adds the best one for each sort of host, at the
prices that the last round has put on the guests. Amounts are counted in whole steps.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.fleet import Floats, Indexes, Mask

_MOST_ROOMS = 300_000
_MOST_COMPANIES = 1_000
_NEW_PATTERNS = 150
"""In one round."""
_ROUNDS = 80
_GAP = 0.25
"""In hosts: how near to its bound the program must come."""
_UNPLACED = 10.0
"""What a guest without a host costs, in hosts."""
_SLIGHT = 1e-7


class TooMany(Exception):
    """The cells and guests differ in too many ways for patterns."""


@dataclass(frozen=True, slots=True)
class Ways:
    """Each way in which a guest can take a host's two cells."""

    guests: Indexes
    needs: Indexes
    """By way, cell and resource."""

    def of(self, guest: int) -> list[int]:
        ways: list[int] = np.flatnonzero(self.guests == guest).tolist()
        return ways


class Filler:
    """The most that rooms can hold, by value. Rooms are by host, cell and resource."""

    def __init__(self, ways: Ways, largest: Indexes, counts: Indexes) -> None:
        self._ways, self._counts = ways, counts
        self._shape = tuple((largest + 1).tolist())
        if math.prod(self._shape) > _MOST_ROOMS:
            raise TooMany
        self._strides = np.array([math.prod(self._shape[n + 1 :]) for n in range(len(largest))])
        used: Mask = ways.needs.sum(axis=2) > 0
        self._narrow = np.flatnonzero(used[:, 0] & ~used[:, 1]).tolist()
        """Each is followed by the same guest's way for the second cell."""
        self._companies = self._list_companies(np.flatnonzero(used.all(axis=1)).tolist(), largest)
        self._company_needs = np.tensordot(self._companies, ways.needs, 1)
        self.set_prices(np.zeros(len(counts)))

    def set_prices(self, prices: Floats) -> None:
        """One cell is a knapsack, which is solved for every size of room at once."""
        self.prices, values = prices, np.zeros(self._shape)
        self._choices: list[tuple[int, int, Mask]] = []
        for way in self._narrow:
            guest, need = self._ways.guests[way], self._ways.needs[way, 0]
            fitting = min((size - 1) // n for size, n in zip(self._shape, need, strict=True) if n)
            for times in (
                _pieces(min(fitting, self._counts[guest])) if prices[guest] > _SLIGHT else ()
            ):
                taken = (need * times).tolist()
                before = tuple(slice(size - n) for size, n in zip(self._shape, taken, strict=True))
                after = tuple(slice(n, None) for n in taken)
                with_them, takes = (
                    values[before] + times * prices[guest],
                    np.zeros(self._shape, bool),
                )
                takes[after] = with_them > values[after] + _SLIGHT
                np.maximum(values[after], with_them, out=values[after])
                self._choices.append((way, times, takes.ravel()))
        self._values = values.ravel()
        self._company_values = self._companies @ prices[self._ways.guests]

    def values(self, rooms: Indexes) -> Floats:
        """Minus infinity where a room is overdrawn."""
        best: Floats = self._by_company(rooms)[0].max(axis=1)
        return best

    def patterns(self, rooms: Indexes) -> tuple[Floats, Indexes]:
        """The values, and for each host how often it takes each way."""
        values, places = self._by_company(rooms)
        best, hosts = values.argmax(axis=1), np.arange(len(rooms))
        patterns, places = self._companies[best], places[hosts, best]
        for way, times, takes in reversed(self._choices):
            taking = takes[places]
            patterns[:, way : way + 2] += times * taking
            places = places - taking * (times * self._ways.needs[way, 0] @ self._strides)
        return values[hosts, best], patterns

    def _by_company(self, rooms: Indexes) -> tuple[Floats, Indexes]:
        fits = np.ones((len(rooms), len(self._companies)), bool)
        for cell, resource in np.ndindex(rooms.shape[1:]):
            fits &= rooms[:, None, cell, resource] >= self._company_needs[:, cell, resource]
        places = (rooms @ self._strides)[:, None] - self._company_needs @ self._strides
        places *= fits[..., None]
        rest = self._values[places[..., 0]] + self._values[places[..., 1]]
        return np.where(fits, self._company_values + rest, -np.inf), places

    def _list_companies(self, wide: Sequence[int], largest: Indexes) -> Indexes:
        """Every choice of guests that take both cells, which some host may hold together."""
        ways = self._ways
        companies = [np.zeros(len(ways.guests), np.intp)]
        for way in wide:
            for company in companies:  # It grows meanwhile, so a way is added again and again.
                more = company.copy()
                more[way] += 1
                enough = more[way] <= self._counts[ways.guests[way]]
                if enough and (np.tensordot(more, ways.needs, 1) <= largest).all():
                    companies.append(more)
                if len(companies) > _MOST_COMPANIES:
                    raise TooMany
        return np.array(companies)


def _pieces(count: int) -> Iterator[int]:
    """1, 2, 4 and so on, and the rest, so that any number up to `count` is a sum of some."""
    piece = 1
    while count > 0:
        yield min(piece, count)
        count, piece = count - piece, 2 * piece


def choose_patterns(
    filler: Filler, ways: Ways, rooms: Indexes, costs: Mask, counts: Indexes, deadline: Deadline
) -> Indexes:
    """A pattern for each host, so that few with a cost are used. The filler keeps the prices."""
    from ortools.linear_solver import pywraplp  # type: ignore[import-untyped]

    traits = np.column_stack([rooms.reshape(len(rooms), -1), costs])
    _, first, sort_of, sizes = np.unique(
        traits, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    solver = pywraplp.Solver.CreateSolver("GLOP")
    solver.SetSolverSpecificParametersAsString("use_preprocessing: false")
    wanted = [solver.Constraint(count, solver.infinity()) for count in counts.tolist()]
    offered = [solver.Constraint(0, size) for size in sizes.tolist()]
    objective, cost = solver.Objective(), costs[first].astype(float)
    for row in wanted:
        row.SetCoefficient(unplaced := solver.NumVar(0, solver.infinity(), ""), 1)
        objective.SetCoefficient(unplaced, _UNPLACED)
    columns = []
    prices, rents = filler.prices, np.zeros(len(sizes))
    best = (-math.inf, prices)
    for number in range(_ROUNDS):
        deadline.check()
        filler.set_prices(prices)
        values, patterns = filler.patterns(rooms[first])
        bound = prices @ counts - sizes @ np.maximum(values - cost, 0)
        best = max(best, (bound, prices), key=lambda one: one[0])
        gains = (values - cost - rents if number else values) * sizes
        promising = [
            sort for sort in np.argsort(-gains, kind="stable").tolist() if gains[sort] > 1e-5
        ]
        if number and (not promising or objective.Value() - best[0] < _GAP):
            break
        for sort in promising[: _NEW_PATTERNS if number else None]:
            times = solver.NumVar(0, solver.infinity(), "")
            objective.SetCoefficient(times, cost[sort])
            offered[sort].SetCoefficient(times, 1)
            held = np.bincount(ways.guests, patterns[sort], len(counts)).tolist()
            for row, amount in zip(wanted, held, strict=True):
                if amount:
                    row.SetCoefficient(times, amount)
            columns.append((sort, patterns[sort], times))
        if solver.Solve() != solver.OPTIMAL:
            raise TooMany
        prices = np.array([row.dual_value() for row in wanted])
        rents = -np.array([row.dual_value() for row in offered])
    filler.set_prices(best[1])
    used = [
        (sort, pattern, n)
        for sort, pattern, times in columns
        if (n := times.solution_value()) > _SLIGHT
    ]
    return _hand_out(used, sort_of.ravel(), len(ways.guests))


def _hand_out(used: Sequence[tuple[int, Indexes, float]], sort_of: Indexes, ways: int) -> Indexes:
    """Whole hosts first, and then one for each of the larger fractions."""
    patterns = np.zeros((len(sort_of), ways), np.intp)
    free = {sort: np.flatnonzero(sort_of == sort).tolist() for sort, _, _ in used}
    shares = [
        (min(times - n, 1), sort, p) for sort, p, times in used for n in range(math.ceil(times))
    ]
    for share, sort, pattern in sorted(shares, key=lambda one: -one[0]):
        if share >= 0.5 and free[sort]:
            patterns[free[sort].pop(0)] = pattern
    return patterns
