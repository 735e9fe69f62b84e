"""The moves that bring standing servers back within their rules."""

from collections.abc import Collection, Mapping

from hotseat.clouds.interface import Particulars
from hotseat.placement.analysis.moves import repairs
from hotseat.placement.analysis.steps import Move, Restraints
from hotseat.placement.model import Problem, Together
from hotseat.plan.rules.seats import Role, Seat

_REMEDIES = {
    "SUSPENDED": "resume it",
    "RESCUE": "unrescue it",
    "SHELVED": "offload or unshelve it",
    "VERIFY_RESIZE": "confirm or revert its resize",
    "ERROR": "reboot, rebuild or delete it, or reset its state",
}


def restraints_on(
    problem: Problem, seats: Collection[Seat], particulars: Mapping[str, Particulars]
) -> Restraints:
    """Nova keeps its affinity groups at every moment, and moves servers only in some states."""
    origins = {m.group_rule.origin for s in seats for m in s.memberships if m.group_rule.by_nova}
    together = (rule for rule in problem.rules if isinstance(rule, Together) and not rule.soft)
    failed = {host.name for host in problem.hosts if host.failed}
    reasons = {
        seat.key: "its host is down; `openstack server evacuate` rebuilds it elsewhere"
        if seat.host in failed
        else _why_fixed(seat, particulars.get(seat.server_id or ""))
        for seat in seats
    }
    return Restraints(
        enforced=[rule for rule in together if rule.origin in origins],
        fixed={key: reason for key, reason in reasons.items() if reason},
    )


def _why_fixed(seat: Seat, known: Particulars | None) -> str | None:
    if seat.role is Role.UNMANAGED and known is None:
        return "nothing is known of its rules"
    status = known.status if known else "ACTIVE"
    if status == "SHUTOFF":
        return None
    if status not in ("ACTIVE", "PAUSED"):
        return f"it is {status}; {_REMEDIES.get(status, 'wait until that is over')}"
    if seat.guest and seat.guest.has_passthrough:
        return "its PCI device cannot migrate live; stop it, and it moves cold"
    return None


def mending_moves(
    problem: Problem,
    seats: Collection[Seat],
    only: Collection[str] | None = None,
    particulars: Mapping[str, Particulars] | None = None,
) -> list[Move]:
    """With `only`, no other servers than these are moved."""
    restraints = restraints_on(problem, seats, particulars or {})
    if only is not None:
        others = {seat.key: "it is another stack's" for seat in seats if seat.key not in only}
        restraints = Restraints(restraints.enforced, {**restraints.fixed, **others})
    return repairs(problem, restraints=restraints)
