"""A stack's files and parameters while they are edited, laid over those that it has stored.

A file is known by its exact path, as in a folder. What is kept need not be shown to be used, so
no hidden value ever goes to the editor.
"""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from hotseat.diagnostics import InvalidInput, Problems
from hotseat.engine.results.drafts import Outline, ParameterField, StackSource
from hotseat.engine.stacks.plan import Fetch
from hotseat.engine.views.scopes import StackTree, hidden_anywhere
from hotseat.engine.views.stack import summary
from hotseat.plan.goal import Goal
from hotseat.template import constraints as rules
from hotseat.template.document import load_document
from hotseat.template.environment import Environment
from hotseat.template.library import Library
from hotseat.template.model import Parameter, ParameterType, Template
from hotseat.template.values import Value, is_known


def source_of(tree: StackTree) -> StackSource:
    """Without the text of an environment that holds a secret."""
    goal, options = tree.goal, tree.stack.options

    def holds_secret(name: str) -> bool:
        is_named = any(tree.hidden_inputs & names for names in _names_set(name, goal.files[name]))
        return is_named or bool(tree.view.secrets.found_in(goal.files[name]))

    files = {**goal.files} | dict.fromkeys(filter(holds_secret, goal.environments))
    shown = json.dumps([goal.template, goal.environments, files], sort_keys=True)
    return {
        "stack": summary(tree.stack),
        "version": hashlib.sha256(shown.encode()).hexdigest(),
        "template": goal.template,
        "environments": list(goal.environments),
        "files": files,
        "objective": options.objective,
        "rollback": options.rollback,
    }


def _names_set(path: str, text: str) -> tuple[set[str], set[str]]:
    """Those under an environment's `parameters`, and under its `parameter_defaults`."""
    document = load_document(text, path, Problems()) or {}
    return set(document.get("parameters") or ()), set(document.get("parameter_defaults") or ())


@dataclass(frozen=True)
class Draft:
    stored: StackTree | None
    template: str
    environments: Sequence[str]
    files: Mapping[str, bytes]
    """Those that are new or changed. Any other is the stack's, or else is fetched."""
    parameters: Mapping[str, str | None]
    """Likewise. None gives up the stack's value."""
    fetch: Fetch

    def read(self, path: str) -> bytes:
        if path in self.files:
            return self.files[path]
        kept = self._kept_files.get(path)
        return self.fetch(path) if kept is None else kept.encode()

    def goal(self) -> Goal:
        """Its files are `read` as the plan asks for them, so one that is not used is not stored."""
        kept = {n: v for n, v in self._kept_values.items() if n not in self.parameters}
        given = {n: self._typed(n, text) for n, text in self.parameters.items() if text is not None}
        self._refuse_showing_secrets(kept.keys())
        return Goal(
            self.template, self._kept_environments, self.environments, kept | given, [*kept]
        )

    def outline(self) -> Outline:
        reading = self._reading
        paths = list(dict.fromkeys([*self.environments, *reading.paths]))
        return {
            "paths": paths,
            "missing": [path for path in paths if path not in reading.library.files],
            "parameters": self._fields(reading.template) if reading.template else None,
        }

    def _typed(self, name: str, text: str) -> Value:
        template = self._reading.template
        declared = template.parameters.get(name) if template else None
        is_list = declared and declared.type is ParameterType.LIST
        return (_json_list(text) or text) if is_list else text

    def _refuse_showing_secrets(self, kept: Collection[str]) -> None:
        """A value that was stored as a secret is shown only if it is given again."""
        now = self._reading.template
        if not (now and self.stored and (before := self.stored.root.template)):
            return
        plain = {name for name, declared in now.parameters.items() if not declared.hidden}
        unhidden = {name for name, one in before.parameters.items() if one.hidden} & plain
        # A default is secret for as long as any template hides it.
        hidden_nowhere = (
            hidden_anywhere(self.stored.goal) - self._reading.library.hidden_parameters()
        )
        problems = Problems()

        def refuse(names: set[str], holder: str, remedy: str) -> None:
            for name in sorted(names):
                said = (
                    f"parameter {name!r} is no longer hidden, but {holder} keeps its secret value"
                )
                problems.error(None, said, f"hide it again, or {remedy}")

        refuse(unhidden.intersection(kept), "the stack", "type a value for it")
        for path, text in self._kept_environments.items():
            values, defaults = _names_set(path, text)
            refuse(
                values & unhidden | defaults & hidden_nowhere, path, "replace or remove that file"
            )
        if found := list(problems):
            raise InvalidInput(found)

    @property
    def _kept_files(self) -> Mapping[str, str]:
        return self.stored.goal.files if self.stored else {}

    @property
    def _kept_environments(self) -> dict[str, str]:
        """Given beforehand, they may name files that the stack never had, as Heat's API allows."""
        unchanged = self._kept_files.keys() - self.files.keys()
        return {path: self._kept_files[path] for path in self.environments if path in unchanged}

    @cached_property
    def _kept_values(self) -> dict[str, Value]:
        """An environment that sets a parameter anew takes it over from the value given before."""
        if not self.stored:
            return {}
        before, now = self.stored.environment.parameters, self._reading.environment.parameters
        anew = {name for name, value in now.items() if value != before.get(name)}
        return {n: value for n, value in self.stored.goal.parameters.items() if n not in anew}

    @cached_property
    def _reading(self) -> "_Reading":
        paths, ignored = list[str](), Problems()  # The plan reports them.

        def read(path: str) -> bytes:
            paths.append(path)
            return self.read(path)

        library, environment = Library(self._kept_environments, read), Environment()
        if template := library.template(self.template, ignored):
            library.gather(self.template, ignored)
            environment = library.environment(self.environments, template, ignored)
        return _Reading(library, template, environment, paths)

    def _fields(self, template: Template) -> list[ParameterField]:
        environment, kept = self._reading.environment, self._kept_values
        # A default reaches nested templates too, and is secret if any of them hides it.
        hidden = self._reading.library.hidden_parameters() & environment.parameter_defaults.keys()
        hidden |= self.stored.hidden_inputs if self.stored else set()
        groups = {name: one.label for one in template.parameter_groups for name in one.parameters}
        names = [name for name in {**groups, **template.parameters} if name in template.parameters]
        return [
            _field(template.parameters[name], groups.get(name), kept, environment, hidden)
            for name in names
        ]


@dataclass(frozen=True, slots=True)
class _Reading:
    library: Library
    template: Template | None
    environment: Environment
    paths: list[str]


def _field(
    declared: Parameter,
    group: str | None,
    kept: Mapping[str, Value],
    environment: Environment,
    hidden: Collection[str],
) -> ParameterField:
    name, is_hidden = declared.name, declared.hidden or declared.name in hidden
    fallbacks = environment.parameters.get(name), environment.parameter_defaults.get(name)
    default = next((one for one in (*fallbacks, declared.default) if one is not None), None)
    allowed = (one.values for one in declared.constraints if isinstance(one, rules.AllowedValues))

    def as_text(value: Value) -> str | None:
        if value is None or not is_known(value):
            return None
        return "" if is_hidden else _as_typed(declared.type, value)

    return {
        "name": name,
        "type": declared.type.value,
        "label": declared.label,
        "description": declared.description,
        "group": group,
        "hidden": is_hidden,
        "choices": [] if is_hidden else [_as_typed(declared.type, v) for v in next(allowed, ())],
        "kept": as_text(kept.get(name)),
        "default": as_text(default),
    }


def _as_typed(kind: ParameterType, value: Value) -> str:
    """The text that `-P` would take for this value, or JSON for a list that this would garble."""
    if kind is ParameterType.LIST and isinstance(value, list):
        text = ",".join(items := list(map(str, value)))
        is_garbled = any("," in item for item in items) or _json_list(text)
        return json.dumps(items, ensure_ascii=False) if is_garbled else text
    if kind is ParameterType.STRING or isinstance(value, str):
        return str(value)
    return json.dumps(value, ensure_ascii=False)


def _json_list(text: str) -> list[Value] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(text), list) and all(isinstance(i, str) for i in items):
            return items
    return None
