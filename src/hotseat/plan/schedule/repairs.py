"""The moves that bring standing servers back within their rules."""

from collections.abc import Collection

from hotseat.placement.analysis.moves import repairs
from hotseat.placement.analysis.steps import Move, Restraints
from hotseat.placement.model import Problem, Together
from hotseat.plan.rules.seats import Role, Seat


def restraints_on(problem: Problem, seats: Collection[Seat]) -> Restraints:
    """Nova keeps its affinity groups at every moment, and unmanaged servers may not be moved."""
    origins = {
        m.group_rule.origin for seat in seats for m in seat.memberships if m.group_rule.by_nova
    }
    together = (rule for rule in problem.rules if isinstance(rule, Together) and not rule.soft)
    return Restraints(
        enforced=[rule for rule in together if rule.origin in origins],
        fixed={seat.key: why for seat in seats if (why := _why_fixed(seat))},
    )


def _why_fixed(seat: Seat) -> str | None:
    if seat.role is Role.UNMANAGED:
        return "no stack manages it"
    return (
        "its PCI device cannot migrate live" if seat.guest and seat.guest.has_passthrough else None
    )


def mending_moves(
    problem: Problem, seats: Collection[Seat], only: Collection[str] | None = None
) -> list[Move]:
    """With `only`, no other servers than these are moved."""
    restraints = restraints_on(problem, seats)
    if only is not None:
        others = {seat.key: "it is another stack's" for seat in seats if seat.key not in only}
        restraints = Restraints(restraints.enforced, {**restraints.fixed, **others})
    return repairs(problem, restraints=restraints)
