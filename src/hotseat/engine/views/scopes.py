"""A stack's flat records, seen as the stacks within stacks that Heat would have made."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from hotseat.address import ROOT, Address, natural_order
from hotseat.diagnostics import Problems
from hotseat.engine.workspace import Workspace
from hotseat.plan.evaluate.records import NESTED, View
from hotseat.plan.evaluate.secrets import OLDER, given_secrets, mark_older, output_mark, secrets_of
from hotseat.plan.goal import NOTHING, Goal
from hotseat.resources.base import ResourceType
from hotseat.resources.container import Container
from hotseat.resources.groups.nested import RemoteStack
from hotseat.resources.record import Record, physical_name
from hotseat.resources.registry import find_type
from hotseat.store.model import Event, Stack
from hotseat.store.store import Store
from hotseat.template.paths import is_template_name
from hotseat.template.secrecy import found_in
from hotseat.template.values import Value

if TYPE_CHECKING:
    from hotseat.template.environment import Environment
    from hotseat.template.model import Template


def resource_type_named(type_name: str) -> ResourceType | None:
    return NESTED if is_template_name(type_name) else find_type(type_name)


def is_container(type_name: str) -> bool:
    return isinstance(resource_type_named(type_name), Container)


@lru_cache(maxsize=64)
def parsed(name: str, text: str) -> "Template | None":
    from hotseat.template.parser import parse_template

    return parse_template(text, name, Problems())


def environment_of(goal: Goal) -> "Environment":
    """Its environment files, merged."""
    from hotseat.template.environment import Environment
    from hotseat.template.library import Library

    template = parsed(goal.template, goal.files[goal.template])
    if template is None or not goal.environments:
        return Environment()
    return Library(goal.files).environment(goal.environments, template, Problems())


def hidden_anywhere(goal: Goal) -> set[str]:
    """A default reaches nested templates too, so all of them say which values are secret."""
    suspects = {name: text for name, text in goal.files.items() if re.search("hidden|NoEcho", text)}
    templates = filter(None, (parsed(name, text) for name, text in suspects.items()))
    return {name for one in templates for name, known in one.parameters.items() if known.hidden}


class StackTree:
    """One stack. Its goal and its records are read when they are first needed."""

    def __init__(self, workspace: Workspace, stack: Stack) -> None:
        self._store, self.stack = workspace.store, stack
        self._nested_names: dict[str, str] = {}

    @property
    def root(self) -> "ScopeView":
        return ScopeView(self, ROOT)

    @cached_property
    def goal(self) -> Goal:
        return self._store.goal(self.stack.id) or NOTHING

    @cached_property
    def environment(self) -> "Environment":
        return environment_of(self.goal)

    @cached_property
    def view(self) -> View:
        records = [record for record in self._store.records(self.stack.id) if not record.retired]
        mark_older(records, self.stack.hidden_values)
        view = View(sorted(records, key=lambda record: natural_order(record.address)))
        view.secrets = secrets_of(records, self.stack.hidden_values)
        return view

    @property
    def hidden_inputs(self) -> set[str]:
        """The names under which an environment's values are secret."""
        return hidden_anywhere(self.goal).union(self.stack.hidden_parameters)

    @cached_property
    def is_older(self) -> bool:
        """Whether 0.1.0 was the last to work on it, which missed some secret outputs."""
        return any(OLDER in record.hidden for record in self.view.records.values())

    @cached_property
    def children(self) -> Mapping[Address, list[Record]]:
        found = defaultdict(list)
        for address, record in self.view.records.items():
            found[address.parent].append(record)
        return dict(found)

    @cached_property
    def required_by(self) -> Mapping[Address, list[str]]:
        """For each resource, the names of those beside it that need it."""
        found = defaultdict(list)
        for address, record in self.view.records.items():
            for needed in dict.fromkeys(record.needs):
                if needed.parent == address.parent:
                    found[needed].append(address.name)
        return dict(found)

    def events(self, **which: Any) -> Iterator[Event]:
        """It takes what `EventLog.scan` does."""
        return self._store.events.scan(self.stack.id, **which)

    def name_of_nested(self, event: Event) -> str:
        """That of the nested stack or group which the event is of, even if it is gone."""
        own_id = str(event.physical_id)
        if own_id not in self._nested_names:
            there = self._store.records_at(self.stack.id, event.address)
            gone = Record(own_id, Address(event.address), event.type, {})
            record = next((r for r in there if r.physical_id == own_id and not r.retired), gone)
            self._nested_names[own_id] = self.nested_name(record)
        return self._nested_names[own_id]

    def nested_name(self, record: Record) -> str:
        return nested_name(self.stack.name, record)


@dataclass(frozen=True)
class ScopeView:
    """The stack itself, or a nested stack or group in it."""

    tree: StackTree
    address: Address

    @property
    def stack(self) -> Stack:
        return self.tree.stack

    @property
    def record(self) -> Record | None:
        return self.tree.view.records[self.address] if self.address else None

    @property
    def id(self) -> str:
        return str(self.record.physical_id) if self.record else self.stack.id

    @property
    def name(self) -> str:
        return self.tree.nested_name(self.record) if self.record else self.stack.name

    @property
    def parent(self) -> "ScopeView | None":
        return ScopeView(self.tree, self.address.parent) if self.address else None

    @property
    def records(self) -> list[Record]:
        return self.tree.children.get(self.address, [])

    def within(self, depth: int) -> Iterator["ScopeView"]:
        """This one, and those that are nested in it at most this deep."""
        pending = [(self, depth)]
        while pending:
            scope, left = pending.pop()
            yield scope
            inner = [r for r in scope.records if is_container(r.type)] if left else []
            pending += [(ScopeView(self.tree, r.address), left - 1) for r in reversed(inner)]

    @cached_property
    def template(self) -> "Template | None":
        """A group has none."""
        record, goal = self.record, self.tree.goal
        name = record.type if record else goal.template
        inline = record.properties.get("template") if record and self._is_remote else None
        text = inline or goal.files.get(name)
        return parsed(name, text) if isinstance(text, str) else None

    @property
    def parameters(self) -> Mapping[str, Value]:
        record = self.record
        if record is None or self.template is None:
            return {} if record else self.stack.parameters
        given = record.properties.get("parameters") or {} if self._is_remote else record.properties
        defaults = self.tree.environment.parameter_defaults
        return {
            name: given.get(name, defaults.get(name, declared.default))
            for name, declared in self.template.parameters.items()
        }

    @property
    def hidden_parameters(self) -> list[str]:
        record = self.record
        if record is None or self.template is None:
            return self.stack.hidden_parameters
        given = record.properties.get("parameters") or {} if self._is_remote else record.properties
        defaults = self.tree.environment.parameter_defaults
        by_default = hidden_anywhere(self.tree.goal) & defaults.keys()

        def holds_secret(name: str, value: Any) -> bool:
            if name not in given:
                return name in by_default or bool(self.tree.view.secrets.found_in(value))
            if self._is_remote:
                return bool(found_in(value, given_secrets(record)))
            return name in record.hidden

        declared = self.template.parameters
        return [n for n, v in self.parameters.items() if declared[n].hidden or holds_secret(n, v)]

    @property
    def outputs(self) -> Mapping[str, Value]:
        return self.record.attributes if self.record else self.stack.outputs

    @property
    def output_errors(self) -> dict[str, str]:
        return (
            self.record.data.get("output_errors", {}) if self.record else self.stack.output_errors
        )

    def output_is_secret(self, name: str) -> bool:
        record, view = self.record, self.tree.view
        if output_mark(name) in record.hidden if record else name in self.stack.hidden_outputs:
            return True
        return self.tree.is_older and bool(view.secrets.found_in(self.outputs.get(name)))

    @property
    def _is_remote(self) -> bool:
        return self.record is not None and isinstance(
            resource_type_named(self.record.type), RemoteStack
        )


class OwnedResource(NamedTuple):
    address: Address
    type: str


def holdings(workspace: Workspace, stack: Stack) -> Mapping[str, OwnedResource]:
    """A stack's resources by physical id, and its nested stacks by name as well."""
    return _holdings(workspace.store, stack.id, stack.revision, stack.name)


@lru_cache(maxsize=1024)
def _holdings(store: Store, stack_id: str, revision: int, name: str) -> Mapping[str, OwnedResource]:
    found = {}
    for record in store.records(stack_id):
        if not record.retired:
            holding = found[str(record.physical_id)] = OwnedResource(record.address, record.type)
            if is_container(record.type):
                found[nested_name(name, record)] = holding
    return found


def nested_name(stack_name: str, record: Record) -> str:
    return record.data.get("stack_name") or physical_name(stack_name, record)


def find_nested(workspace: Workspace, stacks: list[Stack], name_or_id: str) -> ScopeView | None:
    for stack in stacks:
        held = holdings(workspace, stack).get(name_or_id)
        if held and is_container(held.type):
            tree = StackTree(workspace, stack)
            return ScopeView(tree, held.address) if tree.view.exists(held.address) else None
    return None
