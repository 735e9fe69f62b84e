"""When a resource is deleted before its successor is made, what holds on to it goes even sooner."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from hotseat.address import Address
from hotseat.diagnostics import Problems
from hotseat.plan.graph import Action, Node
from hotseat.plan.planner import Plan
from hotseat.plan.schedule.batches import Roll, outermost
from hotseat.resources.base import Succession
from hotseat.resources.container import Container
from hotseat.resources.record import Record
from hotseat.template.values import Value


def early_deletions(
    plan: Plan,
    in_the_way: Mapping[Node, Sequence[Record]],
    rolls: Sequence[Roll],
    problems: Problems,
) -> dict[Node, list[Record]]:
    """What goes before each node is made: what is in its way, and the doomed that hold that."""
    replacing = {node.record.token: node for node in plan.nodes if node.record and node.replaces}
    clearing = [node for node in plan.nodes if node in in_the_way or _deletes_first(node)]
    if not clearing:
        return {}
    users: defaultdict[Address, list[Record]] = defaultdict(list)
    sure = [n for n in replacing.values() if n.certain and not isinstance(n.type, Container)]
    for record in (*plan.removed, *(node.record for node in sure if node.record)):
        for address in record.needs:
            users[address].append(record)
    member_of = {node.address: member for node, (_, member) in outermost(rolls).items()}

    def holds(user: Record, held: Record) -> bool:
        # That a rolling group merely comes after something is no reason to stop all its members.
        member = member_of.get(user.address)
        inside = member is None or held.address.within(member.address)
        return inside or _mentions(user.properties, held.physical_id)

    deletions = {}
    for node in clearing:
        pending = list(in_the_way.get(node, ()))
        pending += [node.record] if node.record and _deletes_first(node) else []
        found = {record.token: record for record in pending}
        while pending:
            held = pending.pop()
            drift = plan.state.drifts.get(held.token)
            if held.never_created or (drift and drift.missing):
                continue
            for user in users[held.address]:
                if user.token not in found and holds(user, held):
                    found[user.token] = user
                    pending.append(user)
                    successor = replacing.get(user.token)
                    if successor and successor.succession is not Succession.DELETE_FIRST:
                        successor.delete_first(f"it depends on the old {held.address}")
        deletions[node] = list(found.values())
    _warn_of_staying_users(plan, clearing, problems)
    return deletions


def _warn_of_staying_users(plan: Plan, clearing: Sequence[Node], problems: Problems) -> None:
    """A server goes whatever refers to it, but a cloud keeps a subnet while a port is on it."""
    held = {
        node.address: node.record
        for node in clearing
        if node.record and _deletes_first(node) and node.type.kind and not node.is_server
    }
    for user in plan.nodes if held else ():
        if user.action is Action.UPDATE and user.record and user.type.kind:
            for old in (held[address] for address in user.record.needs if address in held):
                exists = not old.never_created and old.token not in plan.state.drifts
                if exists and _mentions(user.record.properties, old.physical_id):
                    message = f"{old.address} must be deleted first, while {user.address} uses it"
                    hint = "if the cloud refuses, make the change in two updates"
                    problems.warn(user.source.location, message, hint)


def _deletes_first(node: Node) -> bool:
    changes = node.action is not Action.KEEP and node.replaces
    return changes and node.succession is Succession.DELETE_FIRST


def _mentions(value: Value, physical_id: object) -> bool:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return any(_mentions(item, physical_id) for item in items)
    return bool(value == physical_id)
