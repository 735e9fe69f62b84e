"""The moves that bring standing servers back within their rules."""

from collections.abc import Iterable

from hotseat.placement.analysis.moves import Move, repairs
from hotseat.placement.model import Problem, Rule, Together
from hotseat.plan.seats import Seat


def held_by_nova(problem: Problem, seats: Iterable[Seat]) -> list[Rule]:
    """The affinity rules that Nova keeps at every moment, so that their servers cannot move."""
    origins = {m.bond.origin for seat in seats for m in seat.memberships if m.bond.by_nova}
    together = (rule for rule in problem.rules if isinstance(rule, Together) and not rule.soft)
    return [rule for rule in together if rule.origin in origins]


def mending_moves(problem: Problem, seats: Iterable[Seat]) -> list[Move]:
    return repairs(problem, enforced=held_by_nova(problem, seats))
