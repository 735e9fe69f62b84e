"""Refuses a member what is for admins."""

from collections.abc import Iterable

from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import InvalidInput
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.graph import Action, Node
from hotseat.plan.rules.seats import NamedGroup
from hotseat.resources.record import Record
from hotseat.resources.seating import Policy, SeatRequest


class NotPermitted(InvalidInput):
    """It takes an admin. It is raised alone, so that no other message can confirm a guess."""


def refuse_naming_hosts(node: Node, request: SeatRequest) -> None:
    """Nova would refuse this user, but it sees only the service user who pins for them."""
    zone = request.availability_zone
    if request.locations or (isinstance(zone, str) and ":" in zone):
        message = f"{node.address} names hosts, which only an admin may do"
        raise NotPermitted.because(message, node.source.location)


def refuse_changing_the_cloud(node: Node) -> None:
    kind = node.type.acts_on
    is_read = kind is not Kind.AGGREGATE and node.planned.external
    if kind and kind.spec.for_admins and node.action is not Action.KEEP and not is_read:
        message = f"only an admin may make or change the {kind.noun} {node.address}"
        raise NotPermitted.because(message, node.source.location)


def refuse_deleting_from_the_cloud(records: Iterable[Record]) -> None:
    for record in records:
        kind, stays = type_of(record).acts_on, record.external or record.deletion_policy == "Retain"
        if kind and kind.spec.for_admins and not stays:
            message = f"only an admin may delete the {kind.noun} {record.address}"
            raise NotPermitted.because(message)


def refuse_ungranted(group: NamedGroup, project_id: str, node: Node | None = None) -> None:
    """`node` is what declares or joins the group."""
    if group.policy is Policy.EXCLUSIVITY and not group.is_granted:
        name = "" if node and node.planned.hidden else f" {group.name!r}"
        raise NotPermitted.because(
            f"no admin has granted the exclusivity group{name} at {group.level} level",
            node.source.location if node else None,
            f"ask an admin to create it for the project {project_id}, "
            "or to add the project to its members",
        )


def refuse_sharing(node: Node | None = None) -> None:
    message = "only an admin may say which projects are members of a group"
    raise NotPermitted.because(message, node.source.location if node else None)
