"""Puts a refusal's fixes in the user's terms, where a group's size comes from a parameter."""

from collections.abc import Sequence

from hotseat.address import Address
from hotseat.placement.model import Infeasible
from hotseat.plan.graph import Node
from hotseat.plan.planner import Plan
from hotseat.resources.container import Group
from hotseat.template.expressions import Call
from hotseat.template.values import select


def with_parameters(refusal: Infeasible, plan: Plan) -> list[str]:
    fixes = []
    for fix in refusal.fixes:
        origin, servers = refusal.fewer.get(fix, (None, 0))
        group = plan.lookups.nodes.get(Address(origin.address)) if origin else None
        settings = _settings(plan, group, servers) if group else []
        fixes.append(f"{fix} ({' '.join(settings)})" if settings else fix)
    return fixes


def _settings(plan: Plan, group: Node, servers: int) -> Sequence[str]:
    """None unless they alone would give the group that few servers."""
    if not (isinstance(group.type, Group) and group.roster) or plan.request.sizes:
        return []
    members, given = len(group.roster.members), group.planned.properties
    each = {sum(node in plan.seats for node in member.walk()) for member in group.children}
    sizes = {name: given[name] for name in group.type.sized_by if isinstance(given.get(name), int)}
    if len(each) != 1 or 0 in each or members != max(sizes.values(), default=None):
        return []
    size = servers // each.pop()
    names = [_parameter(plan, group, name) for name, value in sizes.items() if value > size]
    if None in names or not set(names).isdisjoint(plan.hidden_parameters):
        return []
    return [f"-P {name}={size}" for name in dict.fromkeys(names)]


def _parameter(plan: Plan, node: Node, name: str) -> str | None:
    """The stack's own parameter that is handed down, unchanged, to this property."""
    written = select(node.source.properties, [*node.source.prefix, name])
    if not (isinstance(written, Call) and written.name in ("get_param", "Ref")):
        return None
    if not isinstance(parameter := written.arguments, str):
        return None
    # A group's member is written in the template around the group.
    around = (plan.lookups.nodes[address] for address in node.address.parent.lineage())
    if nested := next((outer for outer in around if outer.template), None):
        return _parameter(plan, nested, parameter)
    return parameter if parameter in plan.template.parameters else None
