"""Expands a group: who is in it, who joins and who goes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from hotseat import budget
from hotseat.address import Address
from hotseat.plan.definition import Definition
from hotseat.plan.evaluate.containers import (
    report,
)
from hotseat.plan.evaluate.records import NESTED
from hotseat.plan.evaluate.scope import GroupScope, Scope
from hotseat.plan.expand.expansion import Expansion, Lineage
from hotseat.plan.expand.resources import any_error
from hotseat.plan.graph import Node, Source
from hotseat.plan.unread import MembersNeeded
from hotseat.resources.container import Census, Group, Roster, ScalingGroup
from hotseat.template.evaluation import EvaluationError
from hotseat.template.properties import check_properties
from hotseat.template.schema import Finding

ExpandNode = Callable[
    [Expansion, Scope, str, object, Definition | None, Source, Sequence[Address], Lineage], Node
]


def expand_group(
    stack: Expansion,
    node: Node,
    scope: GroupScope,
    definition: Definition,
    lineage: Lineage,
    expand_node: ExpandNode,
) -> None:
    resource_type, properties = node.type, node.planned.properties
    assert isinstance(resource_type, Group)
    findings: list[Finding] = []
    policy = (
        definition.update_policy if resource_type.update_policy and definition.update_policy else {}
    )
    if not isinstance(policy, dict):
        stack.problems.error(node.source.location, "update_policy must be a map")
        policy = {}
    policy = check_properties(resource_type.update_policy, policy, findings)
    for found in findings:
        message = f"update_policy: {found.message}"
        stack.problems.add(found.severity, node.source.location, message, found.hint)
    unknown = resource_type.undecided(properties)
    if unknown or any_error(findings):
        node.deferred = f"its {', '.join(unknown)}"
        return
    roster = resource_type.roster(properties, policy, _census(stack, node))
    node.roster = roster = stack.rollback.roster(node, roster) if stack.rollback else roster
    report(list(roster.findings), node.source, stack.problems)
    stack.admit(len(roster.members), lineage, node.source.location)
    earlier = {} if node.replaces or node.record is None else node.record.data
    cooldown = {key: earlier[key] for key in ("cooldown_until",) if key in earlier}
    node.planned.data = {**cooldown, **roster.data, "members": list(roster.members)}
    node.follows_change = node.follows_change or node.address in stack.request.sizes
    lineage = replace(lineage, copies=lineage.copies * max(len(roster.members), 1))
    joining = replace(lineage, joining=True)
    source = node.source._replace(prefix=(*node.source.prefix, *resource_type.definition))

    def member(name: str, inherited: Lineage, after: Sequence[Address] = ()) -> Node:
        declaration = scope.member(name)
        try:
            defined = scope.define_member(declaration)
        except EvaluationError as error:
            stack.refuse(error)
            defined = None
        return expand_node(stack, scope, name, declaration.type, defined, source, after, inherited)

    children: list[Node] = []
    unread = _unread(stack, node, roster)
    with stack.counting_for(len(roster.members), len(roster.members) - unread, node):
        for name in roster.members[unread:]:
            after = [children[-1].address] if roster.in_order and children else []
            known = stack.current.get(node.address.child(name))
            is_new = not (stack.rollback or (known and not known.never_created))
            if not stack.leaves_out(child := member(name, joining if is_new else lineage, after)):
                children.append(child)
    if _needs_spare(roster, children):
        node.spare = member(roster.spare, joining)
        children.append(node.spare)
    node.children = children
    if children or isinstance(resource_type, ScalingGroup):
        node.sample = children[0] if children else member(roster.spare, joining)
    else:
        # A count of 0 is how templates switch a part off, and Heat then looks no further.
        with stack.only_warning("once the group has members"):
            node.sample = member(roster.spare, joining)


def _unread(stack: Expansion, node: Node, roster: Roster) -> int:
    """How many of the first members are left as they are."""
    unread = stack.state.unread
    if unread is None or unread.group != node.address:
        return 0
    count = len(unread.names)
    if len(roster.members) <= count or roster.members[:count] != unread.names:
        raise MembersNeeded
    return count


def _census(stack: Expansion, node: Node) -> Census:
    record, most = node.record, budget.current().resources + 1
    size = stack.request.sizes.get(node.address)
    if record is None or node.replaces or "members" not in record.data:
        return Census(most, size=size)
    if stack.state.unread and stack.state.unread.group == node.address:
        return Census(most, record, size=size)
    members = {name: node.address.child(name) for name in record.data["members"]}
    standing = {name: stack.current[at] for name, at in members.items() if at in stack.current}
    redefined = any(cause.property and cause.effect for cause in node.causes)
    return Census(
        most,
        record,
        redefined=redefined and not stack.request.sizes,
        size=size,
        failed={n for n, at in members.items() if at in stack.ailing or n not in standing},
        ids={name: NESTED.reference(member) for name, member in standing.items()},
        domains={n: stack.domains[at] for n, at in members.items() if at in stack.domains},
        crowd=stack.state.crowd,
    )


def _needs_spare(roster: Roster, members: Sequence[Node]) -> bool:
    """Whether no member can be interrupted without going below `min_in_service`."""
    if not roster.rolling or roster.rolling.min_in_service < len(members):
        return False
    return any(member.in_service and member.is_interrupted for member in members)
