"""Evaluates a template's expressions, as far as what they read is known."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

from hotseat import budget
from hotseat.diagnostics import Code, Location, Problems, did_you_mean
from hotseat.template import limits, tally
from hotseat.template.expressions import CHOICES, Call, Expression
from hotseat.template.functions import FACADE_KEYS, FUNCTIONS
from hotseat.template.functions.base import Misuse, expect
from hotseat.template.model import POLICY_HINT, ResourceDefinition, Template, read_policy
from hotseat.template.paths import join
from hotseat.template.positions import ListNode, MapNode, locate, plain
from hotseat.template.secrecy import Secrets
from hotseat.template.values import UNKNOWN, Path, Unknown, Value, is_known, kind_of, shown
from hotseat.template.withheld import OF_RESOURCE, source_of, stand_in, withheld_in

_ATTRIBUTE_READS = ("get_attr", "Fn::GetAtt")
_OMITTED: Any = object()
"""What an `if` without a third argument gives: its item is left out of the map or list."""
_PERHAPS_OMITTED: Any = object()


class EvaluationError(Exception):
    def __init__(
        self,
        message: str,
        location: Location | None,
        hint: str | None = None,
        code: Code | None = None,
        subject: str = "",
    ) -> None:
        super().__init__(message)
        self.message, self.location, self.hint = message, location, hint
        self.code, self.subject = code, subject

    def report_to(self, problems: Problems) -> None:
        problems.error(self.location, self.message, self.hint, self.code, self.subject)


class Surroundings(Protocol):
    """What expressions read. Each raises LookupError, with a message for the user."""

    def parameter(self, name: str) -> Value:
        """Pseudo parameters too. Raises KeyError if there is none."""

    def resource_id(self, name: str) -> Value: ...

    def attribute(self, name: str, path: Path) -> Value:
        """`path` is the attribute's name, then keys. If it is empty, all attributes."""

    def file(self, name: str) -> str: ...

    def facade(self, key: str) -> Value:
        """The `metadata`, `deletion_policy` or `update_policy` of the enclosing resource."""

    def zones(self) -> list[str]: ...


class Reference(NamedTuple):
    resource: str
    path: Path | None
    """The attribute and its keys, any of which may be Unknown. None where the id is read."""
    call: Call

    @property
    def location(self) -> Location:
        return self.call.location


class Evaluator:
    """Results may share parts with each other and with the template: never change one."""

    __slots__ = (
        *("_call", "_conditions", "_early", "_open_conditions", "_problems", "_secrets"),
        *("on_error", "surroundings", "template", "version"),
    )

    def __init__(
        self,
        template: Template,
        surroundings: Surroundings,
        problems: Problems | None = None,
        secrets: Secrets | None = None,
    ) -> None:
        """The surroundings note in `secrets` what they give, and each function passes that on."""
        self._secrets = secrets or Secrets()
        self.template = template
        self.version = template.version
        self.surroundings = surroundings
        self._problems = problems
        self._conditions: dict[str, bool | Unknown] = {}
        self._open_conditions: tuple[str, ...] = ()
        self._call: Call | None = None
        self._early = False
        """While references are collected, no resource may be read yet."""
        self.on_error: Callable[[EvaluationError], None] | None = None
        """If it is set, it is told of each call that fails, which then gives Unknown."""

    def evaluate(self, expression: Expression) -> Value:
        """Raises EvaluationError."""
        value = self._value(expression)
        return None if value is _OMITTED else UNKNOWN if value is _PERHAPS_OMITTED else value

    def entries(self, expression: Expression) -> Iterator[tuple[str, Value]]:
        """A map, each value evaluated only when its turn comes. `("", UNKNOWN)` if unknown."""
        if isinstance(expression, dict):
            for key, part in expression.items():
                value = self._value(part)
                if value is not _OMITTED:
                    yield key, UNKNOWN if value is _PERHAPS_OMITTED else value
            return
        value = self.evaluate(expression)
        if isinstance(value, Unknown):
            yield "", UNKNOWN
        elif isinstance(value, dict):
            yield from value.items()
        elif value is not None:
            where = locate(expression, (), Location(self.template.file))
            raise EvaluationError(f"this must give a map, not {kind_of(value)}", where)

    def holds(self, condition: Expression) -> bool | Unknown:
        """Raises EvaluationError."""
        if condition is None:
            return True
        return self._decide(condition, condition)

    def deletion_policy(self, definition: ResourceDefinition) -> str:
        """Raises EvaluationError. One that is not known yet counts as the default."""
        if definition.deletion_policy is None:
            return "Delete"
        policy = self._evaluate_early(definition.deletion_policy)
        if policy is None or isinstance(policy, Unknown):
            if self.references(definition.deletion_policy):
                raise EvaluationError(
                    "a deletion policy cannot read a resource", definition.location
                )
            return "Delete"
        if known := read_policy(policy, self.version):
            return known
        where = locate(definition.deletion_policy, (), definition.location)
        raise EvaluationError(f"unknown deletion policy {shown(policy)}", where, POLICY_HINT)

    def references(
        self, expression: Expression, problems: Problems | None = None
    ) -> list[Reference]:
        """The resources that it reads. `problems` gets what Heat refuses up front."""
        found = []
        for call in self._calls(expression, problems):
            try:
                if reference := self._reference(call):
                    found.append(reference)
            except EvaluationError as error:
                if problems is not None:
                    error.report_to(problems)
        return found

    def warn(self, message: str, hint: str | None = None) -> None:
        """For the function that is being applied."""
        if self._problems is not None and self._call:
            self._problems.warn(self._call.location, message, hint)

    # Walking.

    def _calls(self, expression: Expression, problems: Problems | None) -> list[Call]:
        """The sound calls in it, in the order written, short of branches that are not taken."""
        calls = []
        pending = [expression]
        while pending:
            part = pending.pop()
            kind = type(part)
            if kind is str or kind is MapNode or kind is ListNode:
                continue
            if kind is Call:
                try:
                    if part.fault:
                        raise EvaluationError(part.fault[0], part.location, part.fault[1])
                    if part.name in CHOICES:
                        pending += reversed(self._branches(part))
                    else:
                        calls.append(part)
                        pending.append(part.arguments)
                except EvaluationError as error:
                    if problems is not None:
                        error.report_to(problems)
            elif isinstance(part, dict):
                pending += reversed(part.values())
            elif isinstance(part, list):
                pending += part[::-1]
        return calls

    def _branches(self, call: Call) -> list[Expression]:
        branches: list[Expression] = call.arguments[1:]
        holds = self._decide(call.arguments[0], call)
        return branches if isinstance(holds, Unknown) else branches[:1] if holds else branches[1:]

    def _reference(self, call: Call) -> Reference | None:
        path: list[Value] | None = None
        if call.name in _ATTRIBUTE_READS:
            name, *path = map(self._evaluate_early, call.arguments)
        elif call.name in ("get_resource", "Ref"):
            try:
                name = self._evaluate_early(call.arguments)
            except EvaluationError:  # In an output, that is no reason to refuse the template.
                return None
        else:
            return None
        if isinstance(name, Unknown) or (path is None and not isinstance(name, str | dict | list)):
            return None
        if not isinstance(name, str):
            raise _refusal(call, Misuse(f"a resource's name must be text, not {kind_of(name)}"))
        if path and not isinstance(path[0], str | Unknown):
            raise _refusal(
                call, Misuse(f"an attribute's name must be text, not {kind_of(path[0])}")
            )
        for key in path or ():
            if isinstance(key, (dict, list)):
                raise _refusal(call, Misuse("a key cannot be a map or a list"))
        if call.name == "Ref" and name not in self.template.resources:
            return None
        return Reference(name, path if path is None else tuple(path), call)

    def _evaluate_early(self, expression: Expression) -> Value:
        if type(expression) is str:
            return expression
        before, self._early = self._early, True
        try:
            return self.evaluate(expression)
        finally:
            self._early = before

    # Evaluating.

    def _value(self, expression: Expression) -> Value:
        kind = type(expression)
        if kind is str:
            return expression
        if kind is Call:
            return self._apply_or_tell(expression) if self.on_error else self._apply(expression)
        if kind is MapNode or kind is ListNode:
            return plain(expression)
        if isinstance(expression, dict):
            values = {}
            for key, part in expression.items():
                if (value := self._value(part)) is not _OMITTED:
                    values[key] = UNKNOWN if value is _PERHAPS_OMITTED else value
            return values
        if isinstance(expression, list):
            items, is_certain = [], True
            for part in expression:
                if (item := self._value(part)) is not _OMITTED:
                    items.append(item)
                    is_certain &= item is not _PERHAPS_OMITTED
            return items if is_certain else UNKNOWN
        return expression

    def _apply_or_tell(self, call: Call) -> Value:
        tell, self.on_error = self.on_error, None
        try:
            return self._apply(call)
        except EvaluationError as error:
            assert tell is not None
            tell(error)
            return UNKNOWN
        finally:
            self.on_error = tell

    def _apply(self, call: Call) -> Value:
        if call.fault:
            raise EvaluationError(call.fault[0], call.location, call.fault[1])
        function = FUNCTIONS[call.name]
        budget.check()
        try:
            if function.apply is None:
                return _READERS[call.name](self, call)
            written, start = call.arguments, len(self._secrets.reads)
            positional = function.shape and function.positional
            if positional and isinstance(written, list):
                arguments: Value = [self.evaluate(part) for part in written]
            elif positional and isinstance(written, dict):
                arguments = {key: self.evaluate(part) for key, part in written.items()}
            elif isinstance(arguments := self.evaluate(written), Unknown):
                return UNKNOWN
            self._call = call
            if call.name in _TAKE_TEXT_APART and (lacking := withheld_in(arguments)):
                result = _in_place_of(call.name, arguments, min(lacking))
            else:
                result = _within_tally(function.apply, arguments, self)
            if len(self._secrets.reads) > start:
                self._secrets.derive(start, arguments, result)
            return result
        except Misuse as misuse:
            raise _refusal(call, misuse) from None
        except LookupError as lack:
            raise EvaluationError(str(lack.args[0] if lack.args else lack), call.location) from None
        except RecursionError:
            raise _refusal(call, Misuse("its arguments are nested too deeply")) from None

    def _parameter(self, name: Value, call: Call) -> Value:
        expect(name, str, "the name")
        if isinstance(name, Unknown):
            return UNKNOWN
        try:
            return self.surroundings.parameter(name)
        except KeyError:
            what, names = "parameter", [*self.template.parameters]
            if call.name == "Ref":
                what, names = "parameter or resource", [*names, *self.template.resources]
            hint = did_you_mean(name, names)
            code = None if call.name == "Ref" else Code.UNKNOWN_PARAMETER
            message = f"there is no {what} {name!r}"
            raise EvaluationError(message, call.location, hint, code, name) from None

    def _get_param(self, call: Call) -> Value:
        arguments = self.evaluate(call.arguments)
        if not isinstance(arguments, list):
            return self._parameter(arguments, call)
        if not arguments:
            raise Misuse("a parameter's name must be given")
        start = len(self._secrets.reads)
        value = _follow(whole := self._parameter(arguments[0], call), arguments[1:])
        if len(self._secrets.reads) > start:
            self._secrets.derive(start, whole, value)
        return value

    def _get_resource(self, call: Call) -> Value:
        name = self.evaluate(call.arguments)
        if call.name == "Ref" and not (isinstance(name, str) and name in self.template.resources):
            return self._parameter(name, call)
        expect(name, str, "a resource's name")
        if self._early or isinstance(name, Unknown):
            return UNKNOWN
        return self.surroundings.resource_id(name)

    def _get_attr(self, call: Call) -> Value:
        name, *path = map(self.evaluate, call.arguments)
        expect(name, str, "a resource's name")
        if path:
            expect(path[0], str, "an attribute's name")
        if self._early or isinstance(name, Unknown) or not is_known(path):
            return UNKNOWN
        for key in path:
            if isinstance(key, (dict, list)):
                return None
        return self.surroundings.attribute(name, tuple(path))

    def _get_file(self, call: Call) -> Value:
        name = self.evaluate(call.arguments)
        expect(name, str, "the file's name")
        if isinstance(name, Unknown):
            return UNKNOWN
        if not isinstance(call.arguments, str):
            raise Misuse("the file's name must be written out: files are read before functions run")
        return self.surroundings.file(join(self.template.file, name))

    def _facade(self, call: Call) -> Value:
        return self.surroundings.facade(FACADE_KEYS[call.name][call.arguments])

    def _zones(self, call: Call) -> Value:
        return self.surroundings.zones()

    def _find_in_map(self, call: Call) -> Value:
        value: Value = self.template.mappings
        for place, key in zip(("mapping", "first key", "second key"), call.arguments, strict=True):
            key = self.evaluate(key)
            if isinstance(key, Unknown):
                return UNKNOWN
            if not isinstance(value, dict) or not isinstance(key, str) or key not in value:
                raise Misuse(f"the {place} is not in Mappings")
            value = value[key]
        return value

    # Conditions.

    def _if(self, call: Call) -> Value:
        branches = self._branches(call)
        if len(branches) == 1 and len(call.arguments) == 3:
            return self._value(branches[0])
        if len(call.arguments) == 2:
            if not branches:
                return _OMITTED
            known = not isinstance(self.holds(call.arguments[0]), Unknown)
            return self._value(branches[0]) if known else _PERHAPS_OMITTED
        # Either branch may be one that would fail, and is not meant to be taken.
        try:
            first, second = map(self._value, branches)
        except EvaluationError:
            return UNKNOWN
        if any(value is _OMITTED or value is _PERHAPS_OMITTED for value in (first, second)):
            return _PERHAPS_OMITTED
        return first if repr(first) == repr(second) else UNKNOWN

    def _decide(self, condition: Expression, written: Expression) -> bool | Unknown:
        """A secret that only chooses between values does not flow into them."""
        start = len(self._secrets.reads)
        holds = self._truth(self.evaluate(condition), written)
        del self._secrets.reads[start:]
        return holds

    def _truth(self, condition: Value, written: Expression) -> bool | Unknown:
        """`condition` is true, false or a name. `written` is where it came from."""
        if condition is None or isinstance(condition, bool):
            return condition is not False
        if isinstance(condition, Unknown):
            return UNKNOWN
        if isinstance(condition, str) and condition in self._conditions:
            return self._conditions[condition]
        where = locate(written, (), Location(self.template.file))
        if not isinstance(condition, str):
            message = f"a condition must be true, false or a name, not {kind_of(condition)}"
            raise EvaluationError(message, where)
        return self._named_condition(condition, where)

    def _named_condition(self, name: str, where: Location) -> bool | Unknown:
        defined, outer = self.template.conditions, self._open_conditions
        if name not in defined:
            hint = did_you_mean(name, defined)
            raise EvaluationError(f"there is no condition {shown(name)}", where, hint)
        if name in outer:
            chain = " -> ".join((*outer[outer.index(name) :], name))
            raise EvaluationError(f"a condition depends on itself: {chain}", where)
        if len(outer) > limits.CONDITION_DEPTH:
            message = f"conditions are nested deeper than {limits.CONDITION_DEPTH} levels"
            raise EvaluationError(message, where)
        self._open_conditions = (*outer, name)
        try:
            value = self.evaluate(defined[name])
        finally:
            self._open_conditions = outer
        if not isinstance(value, bool | Unknown):
            message = f"condition {name!r} must give true or false, not {kind_of(value)}"
            raise EvaluationError(message, locate(defined[name], (), where))
        self._conditions[name] = value if isinstance(value, bool) else UNKNOWN
        return self._conditions[name]

    def _not(self, call: Call) -> Value:
        operand = call.arguments[0] if call.name == "Fn::Not" else call.arguments
        holds = self._truth(self.evaluate(operand), call)
        return holds if isinstance(holds, Unknown) else not holds

    def _and_or(self, call: Call) -> Value:
        decisive = call.name in ("or", "Fn::Or")
        result: bool | Unknown = not decisive
        for operand in [self.evaluate(part) for part in call.arguments]:
            holds = self._truth(operand, call)
            if holds is decisive:
                return decisive
            if isinstance(holds, Unknown):
                result = UNKNOWN
        return result


def _follow(value: Value, keys: list[Value]) -> Value:
    """A `get_param` path. A miss gives empty text, as in Heat."""
    for key in keys:
        if isinstance(value, Unknown) or isinstance(key, Unknown):
            return UNKNOWN
        if source := source_of(value):
            value = stand_in(*source, key)
            continue
        try:
            by_index = isinstance(key, str) and not isinstance(value, dict)
            value = value[int(key) if by_index else key]
        except (LookupError, TypeError, ValueError):
            return ""
    return value


def _within_tally(apply: Callable[[Value, Any], Value], arguments: Value, caller: Any) -> Value:
    if (counted := tally.current()) is None:
        return apply(arguments, caller)
    if excess := counted.excess:
        raise Misuse(excess)
    result = apply(arguments, caller)
    counted.made += tally.own_size(result)
    return result


def _refusal(call: Call, misuse: Misuse) -> EvaluationError:
    message, hint = call.explain(misuse)
    return EvaluationError(message, call.location, hint)


_TAKE_TEXT_APART = frozenset({"digest", "str_split", "Fn::Split", "yaql"})


def _in_place_of(function: str, arguments: Value, withheld: str) -> str:
    """Text made from a lost secret is lost too. A hidden parameter could still be given."""
    if not withheld.startswith(OF_RESOURCE):
        raise Misuse(f"it needs the value of {withheld!r}, which is not known")
    if function == "digest" or (function == "str_split" and len(arguments) == 3):
        return stand_in(withheld, function)
    lost = f"the secret of {withheld.removeprefix(OF_RESOURCE)} was lost with its store"
    raise Misuse(f"{lost}; write what this gave in its place")


_READERS: Mapping[str, Callable[[Evaluator, Call], Value]] = {
    "get_param": Evaluator._get_param,
    "get_file": Evaluator._get_file,
    "Fn::GetAZs": Evaluator._zones,
    "Fn::FindInMap": Evaluator._find_in_map,
    **dict.fromkeys(("get_resource", "Ref"), Evaluator._get_resource),
    **dict.fromkeys(_ATTRIBUTE_READS, Evaluator._get_attr),
    **dict.fromkeys(FACADE_KEYS, Evaluator._facade),
    **dict.fromkeys(CHOICES, Evaluator._if),
    **dict.fromkeys(("not", "Fn::Not"), Evaluator._not),
    **dict.fromkeys(("and", "or", "Fn::And", "Fn::Or"), Evaluator._and_or),
}
"""The functions that need more than their arguments' values."""
