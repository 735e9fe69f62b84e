"""Evaluates the resources of one nested stack or group, when planning and again when building."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from hotseat.address import Address
from hotseat.diagnostics import Location, Problems
from hotseat.plan.definition import Definition
from hotseat.plan.evaluate.marking import secrets_by_name
from hotseat.plan.evaluate.records import View
from hotseat.plan.evaluate.secrets import EXTERNAL_ID, METADATA, UPDATE_POLICY, given_secrets
from hotseat.resources.base import BadAttribute, Properties
from hotseat.resources.container import Group, Member
from hotseat.resources.groups.resource_group import ResourceGroup
from hotseat.resources.record import Record
from hotseat.template import tally
from hotseat.template.environment import Environment
from hotseat.template.evaluation import EvaluationError, Evaluator
from hotseat.template.library import Library
from hotseat.template.model import Parameter, Template
from hotseat.template.parameters import accept
from hotseat.template.secrecy import found_in, texts
from hotseat.template.values import UNKNOWN, Path, Unknown, Value
from hotseat.template.withheld import withheld_in


@dataclass(frozen=True)
class EvalContext:
    """What all the scopes of a stack share."""

    library: Library
    environment: Environment
    view: View
    stack_name: str
    project_id: str
    zones_in: Callable[[str | None], Sequence[str]] = lambda region: ()

    @cached_property
    def hidden_defaults(self) -> dict[str, Value]:
        """The environment's defaults for parameters that some template hides."""
        defaults = self.environment.parameter_defaults
        hidden = self.library.hidden_parameters() if defaults else ()
        return {name: value for name, value in defaults.items() if name in hidden}

    def secret_parameters(
        self, template: Template, values: Mapping[str, Value]
    ) -> dict[str, set[str]]:
        """The secrets in each parameter that has any, apart from those that are handed down."""
        found, written = {}, self.view.secrets.written
        for name, declared in template.parameters.items():
            value = values.get(name)
            if declared.hidden or _is_converted(self.hidden_defaults.get(name), declared, value):
                found[name] = texts(value) or {""}
            elif held := found_in(value, written):
                found[name] = held
        return found


def _is_converted(default: Value, declared: Parameter, value: Value) -> bool:
    return default is not None and accept(declared, default, (), None, True, []) == value


@dataclass(frozen=True, slots=True)
class Outputs:
    values: dict[str, Value]
    errors: dict[str, str]
    hidden: list[str]
    secrets: set[str]


class TemplateScope:
    """One use of a template. It is the template's surroundings, as the evaluator sees them."""

    def __init__(
        self,
        context: EvalContext,
        address: Address,
        template: Template,
        parameters: Mapping[str, Value],
        *,
        handed_down: Mapping[str, set[str]] | None = None,
        facade: Definition | None = None,
        problems: Problems | None = None,
    ) -> None:
        self.context, self.address = context, address
        self.template, self.parameters = template, parameters
        self._hidden = {**(handed_down or {})}
        for name, held in context.secret_parameters(template, parameters).items():
            self._hidden[name] = held | self._hidden.get(name, set())
        self._inputs: list[Value] = []
        self._facade = facade
        self._view = context.view
        self.evaluator = Evaluator(template, self, problems, context.view.secrets)
        self.enabled: Collection[str] = template.resources
        """The resources whose conditions hold."""
        for held in self._hidden.values():
            self._view.secrets.learn(held)

    def define(self, name: str, *, inert: bool = False) -> Definition:
        """Raises EvaluationError. The properties of what is `inert` are never evaluated."""
        declaration, secrets = self.template.resources[name], self._view.secrets
        found: dict[str, set[str]] = {}
        self._inputs = [self._facade.inputs] if self._facade else []
        secrets.reads.clear()
        definition = Definition({}, secrets=found, inputs=self._inputs)
        if not inert:
            properties = self._evaluate_map(declaration.properties, found)
            definition.properties = UNKNOWN if properties.get("") is UNKNOWN else properties
            definition.lenders = self._view.lenders(properties)
            definition.metadata = self._evaluate_part(METADATA, declaration.metadata, found)
            policy = declaration.update_policy
            definition.update_policy = self._evaluate_part(UPDATE_POLICY, policy, found)
        definition.external_id = self._evaluate_part(EXTERNAL_ID, declaration.external_id, found)
        definition.deletion_policy = self.evaluator.deletion_policy(declaration)
        self._inputs = []
        return definition

    def _evaluate_part(self, part: str, expression: Value, found: dict[str, set[str]]) -> Value:
        if expression is None:
            return None
        value = self.evaluator.evaluate(expression)
        if held := self._secrets_in(value):
            found[part] = held
        return value

    def _secrets_in(self, value: Value) -> set[str]:
        """In the value that has just been worked out."""
        secrets = self._view.secrets
        if not secrets.reads and not secrets.written:
            return set()
        return secrets.take() | found_in(value, secrets.written)

    def _evaluate_map(self, expression: Value, found: dict[str, set[str]]) -> dict[str, Value]:
        if isinstance(expression, dict):
            values = {}
            for key, value in self.evaluator.entries(expression):
                values[key] = value
                if held := self._secrets_in(value):
                    found[key] = held
            return values
        # One function gives the whole map, so any key may hold what it read.
        values = dict(self.evaluator.entries(expression))
        found |= _by_key(values, self._secrets_in(values))
        return values

    def outputs(self) -> Outputs:
        found = Outputs({}, {}, [], set())
        secrets = self._view.secrets
        for name, output in self.template.outputs.items():
            secrets.take()
            try:
                holds = self.evaluator.holds(output.condition)
                if holds is True:
                    value = self.evaluator.evaluate(output.value)
                    if excess := tally.count_held(value):
                        raise EvaluationError(excess, output.location)
                    found.values[name] = value
                else:
                    found.values[name] = None if holds is False else UNKNOWN
            except EvaluationError as error:
                found.errors[name] = secrets.redact(error.message)
            held = self._secrets_in(found.values.get(name))
            if held and not self.address and (lacking := withheld_in(found.values[name])):
                del found.values[name]
                found.errors[name] = f"the value of {min(lacking).lstrip('/')} is not known"
            elif held:
                found.hidden.append(name)
                found.secrets.update(held)
        self._inputs = []
        return found

    def parameter(self, name: str) -> Value:
        value = self.parameters[name]
        if name in self._hidden:
            self._view.secrets.read(self._hidden[name])
        elif name in self.template.parameters:
            self._inputs.append(value)
        return value

    def resource_id(self, name: str) -> Value:
        return self._view.reference(self._address_of(name))

    def attribute(self, name: str, path: Path) -> Value:
        try:
            return self._view.attribute(self._address_of(name), path)
        except BadAttribute as error:
            raise LookupError(str(error)) from None

    def _address_of(self, name: str) -> Address:
        if name not in self.enabled:
            raise LookupError(f"there is no resource {name!r}")
        return self.address.child(name)

    def file(self, name: str) -> str:
        try:
            return self.context.library.text(name)
        except OSError as error:
            raise LookupError(str(error)) from None

    def facade(self, key: str) -> Value:
        if self._facade is None:
            raise LookupError("resource_facade works only in a template that is used as a resource")
        self._view.secrets.read(self._facade.secrets.get(f"resource {key}", ()))
        return getattr(self._facade, key) or {}

    def zones(self) -> list[str]:
        around = self._view.records.get(self.address)
        return list(self.context.zones_in(around.region if around else None))


class GroupScope:
    """The members of one group."""

    def __init__(
        self,
        context: EvalContext,
        address: Address,
        group: Group,
        group_id: Value,
        properties: Properties,
        definition: Definition,
        location: Location,
    ) -> None:
        self.context, self.address = context, address
        self._group = group
        found = secrets_by_name(group, definition, properties)
        # A hidden count of 2 says nothing of a member's size of 2.
        passed_on = (properties.keys() & found) - set(group.shape)
        self._secrets = {one for name in passed_on for one in found[name]}
        self._inputs = definition.inputs
        if isinstance(group, ResourceGroup) and isinstance(index := properties["index_var"], str):
            # Members get text with their number in it, which is known by the rest.
            self._secrets |= _around(index, self._secrets)
            self._inputs = [
                definition.inputs,
                list(_around(index, texts(properties["resource_def"]))),
            ]
        self._properties = group.borrow(properties, group_id, self._lend)
        self._location = location
        self._last: tuple[Member, Definition] | None = None

    def _lend(self, reference: Value) -> Record | None:
        record = self.context.view.owner(reference)
        self._secrets.update(given_secrets(record) if record else ())
        return record

    def member(self, name: str) -> Member:
        return self._group.member(self._properties, name)

    def define(self, name: str, *, inert: bool = False) -> Definition:
        return Definition({}) if inert else self.define_member(self.member(name))

    def define_member(self, member: Member) -> Definition:
        if self._last and self._last[0] == member:
            return self._last[1]
        properties = {} if member.properties is None else member.properties
        if not isinstance(properties, dict | Unknown):
            raise EvaluationError("a member's properties must be a map", self._location, None)
        definition = Definition(
            properties,
            member.metadata,
            member.update_policy,
            member.deletion_policy,
            timeout=member.timeout,
        )
        parts = properties if isinstance(properties, dict) else {}
        others = {METADATA: member.metadata, UPDATE_POLICY: member.update_policy}
        definition.secrets = _by_key(
            parts | others, self._secrets | self.context.view.secrets.written
        )
        definition.lenders, definition.inputs = self.context.view.lenders(properties), self._inputs
        self._last = member, definition
        return definition


def _around(marker: str, written: Collection[str]) -> set[str]:
    return {piece for text in written if marker in text for piece in text.split(marker) if piece}


def _by_key(values: Mapping[str, Value], secrets: Collection[str]) -> dict[str, set[str]]:
    found = ((key, found_in(value, secrets)) for key, value in values.items() if secrets)
    return {key: held for key, held in found if held}


Scope = TemplateScope | GroupScope
