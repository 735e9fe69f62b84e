"""Refuses what would need a secret that the stack came without."""

from collections.abc import Iterable, Iterator

from hotseat.diagnostics import Problems
from hotseat.plan.evaluate.lookups import StackLookups
from hotseat.plan.graph import Action, Node
from hotseat.resources.container import Container
from hotseat.template.secrecy import texts
from hotseat.template.values import Value
from hotseat.template.withheld import OF_RESOURCE, withheld_in

_SENT_WITH_ALL = ("image", "user_data")
"""To change one rebuilds a server."""


def refuse_needing_withheld(
    nodes: Iterable[Node], lookups: StackLookups, problems: Problems
) -> None:
    for node in nodes:
        for name in sorted(withheld_in(list(_with_configs(_sent_by(node), lookups)))):
            what, remedy = lack_of(name)
            problems.error(node.source.location, f"{node.address} needs {what}", remedy)


def lack_of(name: str) -> tuple[str, str]:
    """What is lacking, and how to mend that."""
    if name.startswith(OF_RESOURCE):
        address = name.removeprefix(OF_RESOURCE)
        remedy = "`hotseat mark-unhealthy` has a new one made, and what reads it follows"
        return f"the secret that {address} has generated, which was lost with its store", remedy
    remedy = "give that parameter, with the value that it had, in an update of the stack"
    return f"the hidden parameter {name!r}, whose value the stack came without", remedy


def _sent_by(node: Node) -> Value:
    whole = [node.planned.properties, node.planned.metadata]
    if isinstance(node.type, Container) or node.planned.external or node.revives:
        return None
    if node.action in (Action.CREATE, Action.REPLACE):
        return whole
    changed = [cause for cause in node.causes if cause.effect and cause.property]
    if any(node.type.kind is None or cause.property in _SENT_WITH_ALL for cause in changed):
        return whole
    return [cause.new for cause in changed]


def _with_configs(value: Value, lookups: StackLookups) -> Iterator[Value]:
    """And what is in the software configs whose ids it holds, which go where those do."""
    pending, seen = [value], set[Node]()
    while pending:
        yield (value := pending.pop())
        for owner in filter(None, (lookups.owner(text.strip()) for text in texts(value))):
            if "config" in owner.type.attributes and owner not in seen:
                seen.add(owner)
                pending.append(owner.planned.properties)
