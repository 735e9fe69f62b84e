"""Names that a stack was built with, and that the cloud no longer answers to.

An image, a flavor or a key pair can be deleted while servers made with it run on. That is a
mistake only in what is about to be made or changed.
"""

from collections.abc import Iterable
from functools import cached_property

from hotseat.diagnostics import Problems, Severity
from hotseat.plan.evaluate.lookups import StackLookups
from hotseat.plan.goal import CurrentState, Request
from hotseat.plan.graph import Action, Node
from hotseat.resources.base import Effect
from hotseat.resources.container import Container
from hotseat.template.properties import check_properties
from hotseat.template.schema import Finding
from hotseat.template.values import Value


class RetiredNames:
    """A directory that lets them pass, and remembers what it had against them."""

    def __init__(self, lookups: StackLookups, state: CurrentState, request: Request) -> None:
        self._lookups, self._state = lookups, state
        self._was_accepted = bool(request.sizes) or request.adopts
        self._passed = _Objections()

    def objection(self, constraint: str, value: str) -> str | None:
        objection = self._lookups.objection(constraint, value)
        # Whether a host may be named is a matter of rights, and not of what exists.
        if not objection or constraint == "nova.host":
            return objection
        if not (self._was_accepted or value in self._in_use):
            return objection
        self._passed[constraint, value] = objection
        return None

    def refuse_new_uses(self, nodes: Iterable[Node], problems: Problems) -> None:
        for node in nodes if self._passed else ():
            if node.action is Action.KEEP or node.deferred or node.revives or node.planned.external:
                continue
            if isinstance(node.type, Container) or node.type.takes_anything:
                continue
            findings: list[Finding] = []
            planned = node.planned
            check_properties(
                node.type.properties,
                planned.properties,
                findings,
                self._passed,
                hidden=planned.hidden,
            )
            is_sure = node.action is Action.CREATE or node.certain
            severity = Severity.ERROR if is_sure else Severity.WARNING
            for found in findings:
                if found.severity is Severity.ERROR and found.path and _reads(node, found.path[0]):
                    problems.add(severity, node.source.locate(found.path), found.message)

    @cached_property
    def _in_use(self) -> set[str]:
        standing = (record for record in self._state.records if not record.never_created)
        pending: list[Value] = [dict(self._state.parameters), *(r.properties for r in standing)]
        texts = set()
        while pending:
            if isinstance(value := pending.pop(), dict | list):
                pending += value.values() if isinstance(value, dict) else value
            else:
                texts.add(str(value))
        return texts


class _Objections(dict[tuple[str, str], str]):
    def objection(self, constraint: str, value: str) -> str | None:
        return self.get((constraint, value))


def _reads(node: Node, name: object) -> bool:
    if node.action is not Action.UPDATE:
        return True
    changed = {cause.property: cause.effect for cause in node.causes if cause.effect}
    is_rebuilt = changed.get("user_data") is Effect.INTERRUPT
    return name in changed or (name == "image" and is_rebuilt)
