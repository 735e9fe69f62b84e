"""Finds the function calls in a document.

An expression is a scalar, a `Call`, or a map or list of expressions. The parts that hold no
call are the document's own nodes, so a constant costs nothing to parse or to evaluate again.
"""

from collections.abc import Collection
from typing import Any, TypeAlias

from hotseat.diagnostics import Location, Problems, did_you_mean
from hotseat.template.functions import FUNCTIONS
from hotseat.template.functions.base import Misuse, WrongForm
from hotseat.template.lookalikes import SUSPECTS, is_plain_key, lookalike, sibling_of_function
from hotseat.template.positions import ListNode, MapNode, Written
from hotseat.template.versions import REMOVED, Version

Expression: TypeAlias = Any

CHOICES = ("if", "Fn::If")
_SUCCESSORS = {
    "Ref": "get_param or get_resource",
    "Fn::Join": "list_join",
    "Fn::Split": "str_split",
    "Fn::Replace": "str_replace",
    "Fn::ResourceFacade": "resource_facade",
    "Fn::Select": "a path in get_param or get_attr",
}


class Call(Written):
    __slots__ = ("arguments", "fault", "name")

    def __init__(self, name: str, arguments: Expression, node: MapNode) -> None:
        self.name = name
        self.arguments = arguments
        self.node = node
        self.fault: tuple[str, str | None] | None = None
        """Why it is wrong as it is written, and a hint."""

    @property
    def location(self) -> Location:
        return self.node.source.location(self.node.marks[self.name][0])

    def explain(self, misuse: Misuse) -> tuple[str, str | None]:
        """A message and a hint."""
        usage = f"write {self.name}: {FUNCTIONS[self.name].usage}"
        return f"{self.name}: {misuse}", usage if isinstance(misuse, WrongForm) else None


class MapExpression(MapNode):
    """A map with a call somewhere inside."""

    __slots__ = ()


class ListExpression(ListNode):
    """A list with a call somewhere inside."""

    __slots__ = ()


class ExpressionParser:
    """Parses the expressions of one template, and notes which parameters they read."""

    def __init__(self, version: Version, conditions: Collection[str], problems: Problems) -> None:
        self.version = version
        self.conditions = conditions
        self.problems = problems
        self.parameter_reads: list[Call] = []
        self._plain_keys: set[str] = set()
        self._condition_names = version.functions | version.condition_functions

    def parse(self, node: Any, optional: bool = False, condition: bool = False) -> Expression:
        """A mistake in an `optional` part counts only once that part is chosen, as in Heat."""
        parts: Any
        if type(node) is MapNode:
            if len(node) == 1:
                [name] = node
                if name in (self._condition_names if condition else self.version.functions):
                    return self._call(name, node, optional, condition)
                if name not in self._plain_keys:
                    self._warn(node, name, lookalike(name, node[name], self.version))
                    if is_plain_key(name, self.version):
                        self._plain_keys.add(name)
            elif not SUSPECTS.isdisjoint(node):
                for name in node:
                    self._warn(node, name, sibling_of_function(name, self.version))
            parts = node.items()
        elif type(node) is ListNode:
            parts = enumerate(node)
        else:
            return node
        result: Any = node
        for key, part in parts:
            if type(part) is MapNode or type(part) is ListNode:
                parsed = self.parse(part, optional, condition)
                if parsed is not part:
                    if result is node:
                        result = _as_expression(node)
                    result[key] = parsed
        return result

    def _call(self, name: str, node: MapNode, optional: bool, condition: bool) -> Call:
        written = node[name]
        if name in CHOICES and isinstance(written, ListNode) and written:
            arguments = _as_expression(written)
            arguments[0] = self.parse(written[0], optional=optional, condition=True)
            arguments[1:] = [self.parse(branch, optional=True) for branch in written[1:]]
        else:
            arguments = self.parse(written, optional, condition)
        call = Call(name, arguments, node)
        if name in ("get_param", "Ref"):
            self.parameter_reads.append(call)
        call.fault = self._fault(call, condition)
        if call.fault and not optional:
            late = FUNCTIONS[name].checked_late or name in self.version.removed
            if condition or not late:
                self.problems.error(call.location, *call.fault)
        return call

    def _fault(self, call: Call, condition: bool) -> tuple[str, str | None] | None:
        name, version = call.name, self.version
        if condition and name not in version.condition_functions:
            allowed = ", ".join(sorted(version.condition_functions))
            return f"{name} cannot be used in a condition", f"this version allows {allowed}"
        if name in version.removed:
            hint = f"use {_SUCCESSORS[name]}" if name in _SUCCESSORS else None
            return f"{name} was removed in version {REMOVED[name]}", hint
        if shape := FUNCTIONS[name].shape:
            try:
                shape(call.arguments, version)
            except Misuse as misuse:
                return call.explain(misuse)
        return self.missing_condition(call.arguments[0]) if name in CHOICES else None

    def missing_condition(self, name: Expression) -> tuple[str, str | None] | None:
        if isinstance(name, str) and name not in self.conditions:
            return f"there is no condition {name!r}", did_you_mean(name, self.conditions)
        return None

    def _warn(self, node: MapNode, key: str, warning: tuple[str, str | None] | None) -> None:
        if warning:
            self.problems.warn(node.source.location(node.marks[key][0]), *warning)


def _as_expression(node: MapNode | ListNode) -> Any:
    copy: Any = MapExpression(node) if isinstance(node, MapNode) else ListExpression(node)
    copy.source, copy.mark, copy.marks = node.source, node.mark, node.marks
    return copy
