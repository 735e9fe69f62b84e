"""Refuses what would reach from one region into another, where no service could follow it."""

from collections.abc import Iterator, Sequence

from hotseat.clouds.kinds import CONSTRAINT_KINDS
from hotseat.diagnostics import Problems
from hotseat.plan.evaluate.lookups import StackLookups
from hotseat.plan.evaluate.regions import is_regional
from hotseat.plan.graph import Node
from hotseat.template.constraints import Custom
from hotseat.template.schema import Property
from hotseat.template.values import Value

_HINT = "only plain values, such as addresses, can be passed between regions"


def refuse_crossings(
    nodes: Sequence[Node], regions: Sequence[StackLookups], problems: Problems
) -> None:
    for node in nodes:
        if node.deferred or node.held or node.planned.external:
            continue
        here, given = regions[0].in_region(node.planned.region), node.planned.properties
        grouping = node.type.grouping(given)
        if grouping and grouping.declared and here.region:
            message = f"{node.address} declares a named group outside the stack's own region"
            hint = f"make it with `hotseat groups create` in {here.region}"
            problems.error(node.source.location, message, hint)
        for name, reference in _references(node):
            if stranger := _stranger(reference, here, regions):
                where = stranger.planned.region or "the stack's own region"
                message = f"{node.address} refers to {stranger.address}, which is in {where}"
                problems.error(node.source.locate([name]), message, _HINT)


def _stranger(reference: Value, here: StackLookups, regions: Sequence[StackLookups]) -> Node | None:
    if not (owner := here.owner(reference)) and isinstance(reference, str):
        owner = next(filter(None, (other.owner(reference) for other in regions)), None)
        # Where the id is a name, this region may have an object of its own that goes by it.
        if owner and reference in owner.planned.properties.values():
            return None
    for inner in owner.walk(samples=True) if owner else ():
        is_bound = is_regional(inner.type.kind) or inner.type.grouping(inner.planned.properties)
        if inner.planned.region != here.region and is_bound:
            return inner
    return None


def _references(node: Node) -> Iterator[tuple[str, Value]]:
    given = node.planned.properties
    for name, schema in node.type.properties.items():
        yield from ((name, one) for one in _named_by(schema, given.get(name)))
    if request := node.type.seat(given):
        hinted = request.server_group, *request.same_host, *request.different_host
        yield from (("scheduler_hints", one) for one in (*hinted, *request.named_groups))
    elif grouping := node.type.grouping(given):
        yield from (("resources", one) for one in (*grouping.members, grouping.joins))


def _named_by(schema: Property, value: Value) -> Iterator[Value]:
    if isinstance(value, dict) and schema.keys:
        for key, inner in schema.keys.items():
            yield from _named_by(inner, value.get(key))
    elif isinstance(value, list) and schema.items:
        for item in value:
            yield from _named_by(schema.items, item)
    elif any(isinstance(c, Custom) and c.name in CONSTRAINT_KINDS for c in schema.constraints):
        yield value
