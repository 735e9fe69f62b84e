"""Evaluates the resources of one nested stack or group, when planning and again when building."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hotseat.address import Address
from hotseat.diagnostics import Location, Problems
from hotseat.plan.view import View
from hotseat.resources.base import BadAttribute, Properties
from hotseat.resources.container import Group, Member
from hotseat.resources.record import Record
from hotseat.template.environment import Environment
from hotseat.template.evaluation import EvaluationError, Evaluator
from hotseat.template.library import Library
from hotseat.template.model import Template
from hotseat.template.values import UNKNOWN, Path, Unknown, Value


@dataclass(frozen=True, slots=True)
class World:
    """What all the scopes of a stack share."""

    library: Library
    environment: Environment
    view: View
    stack_name: str
    project_id: str
    zones: Sequence[str] = ()


@dataclass(slots=True)
class Wish:
    """A resource's definition, evaluated."""

    properties: dict[str, Any] | Unknown
    hidden: Sequence[str] = ()
    hidden_in_member: Sequence[str] | None = None
    """For a group, which of its members' properties hold secrets, if that can be told."""
    metadata: Value = None
    update_policy: Value = None
    deletion_policy: str = "Delete"
    external_id: Value = None
    checked: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By type name: members that are alike share a wish, and are checked once."""


@dataclass(frozen=True, slots=True)
class Outputs:
    values: dict[str, Value]
    errors: dict[str, str]
    hidden: list[str]


class TemplateScope:
    """One use of a template. It is the template's surroundings, as the evaluator sees them."""

    def __init__(
        self,
        world: World,
        address: Address,
        template: Template,
        parameters: Mapping[str, Value],
        *,
        hidden: Collection[str] = (),
        facade: Wish | None = None,
        problems: Problems | None = None,
    ) -> None:
        self.world, self.address = world, address
        self.template, self.parameters = template, parameters
        self._hidden = {*hidden, *(n for n, p in template.parameters.items() if p.hidden)}
        self._facade = facade
        self._view = world.view
        self.evaluator = Evaluator(template, self, problems)
        self.enabled: Collection[str] = template.resources
        """The resources whose conditions hold."""
        for name in self._hidden:
            self._view.secrets.keep(parameters.get(name))

    def wish(self, name: str, *, inert: bool = False) -> Wish:
        """Raises EvaluationError. The properties of what is `inert` are never evaluated."""
        definition, evaluate = self.template.resources[name], self.evaluator.evaluate
        if inert:
            policy, given_id = self.evaluator.deletion_policy(definition), definition.external_id
            return Wish({}, deletion_policy=policy, external_id=evaluate(given_id))
        properties, hidden = self._evaluate_map(definition.properties)
        return Wish(
            UNKNOWN if properties.get("") is UNKNOWN else properties,
            hidden,
            self._hidden_in_member(definition.properties, hidden) if hidden else (),
            metadata=evaluate(definition.metadata),
            update_policy=evaluate(definition.update_policy),
            deletion_policy=self.evaluator.deletion_policy(definition),
            external_id=evaluate(definition.external_id),
        )

    def _evaluate_map(self, expression: Value) -> tuple[dict[str, Value], list[str]]:
        secrets = self._view.secrets
        values, hidden, before = {}, [], secrets.reads
        for key, value in self.evaluator.entries(expression):
            values[key] = value
            if secrets.reads > before:
                hidden.append(key)
                # Where one function gives the whole map, any key may hold what it read.
                before = secrets.reads if isinstance(expression, dict) else before
        return values, hidden

    def _hidden_in_member(self, expression: Value, hidden: list[str]) -> list[str] | None:
        for key in (*hidden, "properties"):
            if len(hidden) > 1 or not isinstance(expression, dict) or key not in expression:
                return None
            expression = expression[key]
        return self._evaluate_map(expression)[1] if isinstance(expression, dict) else None

    def outputs(self) -> Outputs:
        found = Outputs({}, {}, [])
        secrets = self._view.secrets
        for name, output in self.template.outputs.items():
            before = secrets.reads
            try:
                holds = self.evaluator.holds(output.condition)
                if holds is True:
                    found.values[name] = self.evaluator.evaluate(output.value)
                else:
                    found.values[name] = None if holds is False else UNKNOWN
            except EvaluationError as error:
                found.errors[name] = secrets.redact(error.message)
            if secrets.reads > before:
                found.hidden.append(name)
        return found

    def parameter(self, name: str) -> Value:
        value = self.parameters[name]
        return self._view.secrets.read(value) if name in self._hidden else value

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
            return self.world.library.text(name)
        except OSError as error:
            raise LookupError(str(error)) from None

    def facade(self, key: str) -> Value:
        if self._facade is None:
            raise LookupError("resource_facade works only in a template that is used as a resource")
        return getattr(self._facade, key) or {}

    def zones(self) -> list[str]:
        return list(self.world.zones)


class GroupScope:
    """The members of one group."""

    def __init__(
        self,
        world: World,
        address: Address,
        group: Group,
        group_id: Value,
        properties: Properties,
        wish: Wish,
        location: Location,
    ) -> None:
        self.world, self.address = world, address
        self._group, self._wish = group, wish
        self._properties = group.borrow(properties, group_id, self._lend)
        self._location = location
        self._last: tuple[Member, Wish] | None = None

    def _lend(self, reference: Value) -> Record | None:
        record = self.world.view.owner(reference)
        if record and record.hidden:
            self._wish = replace(self._wish, hidden_in_member=None)
        return record

    def member(self, name: str) -> Member:
        return self._group.member(self._properties, name)

    def wish(self, name: str, *, inert: bool = False) -> Wish:
        return Wish({}) if inert else self.wish_of(self.member(name))

    def wish_of(self, member: Member) -> Wish:
        if self._last and self._last[0] == member:
            return self._last[1]
        properties = {} if member.properties is None else member.properties
        if not isinstance(properties, dict | Unknown):
            raise EvaluationError("a member's properties must be a map", self._location, None)
        hidden = self._wish.hidden_in_member
        if hidden is None:
            hidden = list(properties) if isinstance(properties, dict) else []
        policies = member.update_policy, member.deletion_policy
        wish = Wish(properties, hidden, None if hidden else (), member.metadata, *policies)
        self._last = member, wish
        return wish


Scope = TemplateScope | GroupScope
