"""Reads environment files, and merges each into those before it."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from hotseat.address import ROOT
from hotseat.diagnostics import InvalidInput, Location, Problems, Severity, did_you_mean
from hotseat.template.conversions import FOR_PARAMETER
from hotseat.template.document import read_source, warn_of_repeats
from hotseat.template.environment import (
    HOOKS,
    RESTRICTABLE_ACTIONS,
    Environment,
    ResourceRules,
    covers,
)
from hotseat.template.model import Parameter, ParameterType, Template
from hotseat.template.paths import is_template_name, join
from hotseat.template.positions import MapNode, Source, conceal, plain
from hotseat.template.sections import check_keys, field, key_location, section, value_location
from hotseat.template.spellings import warn_of_data, warn_of_text
from hotseat.template.values import Value, kind_of
from hotseat.template.versions import VERSIONS

_VALUE_SECTIONS = ("parameters", "parameter_defaults")
_SECTIONS = (
    *_VALUE_SECTIONS,
    *("resource_registry", "parameter_merge_strategies", "encrypted_param_names", "event_sinks"),
)
_STRATEGIES = ("overwrite", "merge", "deep_merge")


class EnvironmentReader:
    def __init__(self, root: Template, problems: Problems) -> None:
        self.templates: dict[str, Location] = {}
        """The files that the registry names, and where."""
        self._declared = root.parameters
        self._problems = problems
        self._merged = Environment()
        self._documents: list[MapNode] = []
        self._strategies: dict[str, str] = {}

    def read(self, text: str, file: str) -> None:
        """Merge a file's registry. Its values wait until the templates are known."""
        problems = self._problems
        source = Source(file, text)
        try:
            document = read_source(source)
        except InvalidInput as refusal:
            for error in refusal.errors:  # Any line of it may hold a password.
                where = error.location and replace(error.location, source="")
                problems.error(where, error.message, error.hint)
            return
        if document is None:
            return
        if not isinstance(document, MapNode) or not document.keys().isdisjoint(VERSIONS):
            what = "a template" if isinstance(document, dict) else kind_of(document)
            problems.error(Location(file, 1), f"this is no environment: the file is {what}")
            return
        self._conceal(document)
        warn_of_repeats(source, problems)
        check_keys(document, _SECTIONS, "section", problems)
        self._documents.append(document)
        for name in field(document, "encrypted_param_names", list, problems) or ():
            if str(name) in self._declared and not self._declared[str(name)].hidden:
                message = f"encrypted_param_names has no effect: mark {name!r} as hidden"
                problems.warn(key_location(document, "encrypted_param_names"), message)
        if document.get("event_sinks"):
            message = "event_sinks has no effect: events are not sent to Zaqar"
            problems.warn(key_location(document, "event_sinks"), message)
        self._merge_registry(section(document, "resource_registry", problems))

    def _conceal(self, document: MapNode) -> None:
        """A default may reach a hidden parameter of any nested template."""
        for key, values in document.items():
            if key == "parameters" and isinstance(values, MapNode):
                for name in values:
                    if name not in self._declared or self._declared[name].hidden:
                        conceal(values, name)
            elif key not in ("resource_registry", "parameter_merge_strategies"):
                conceal(document, key)

    def _read_strategies(self, node: MapNode) -> dict[str, str]:
        for name, strategy in node.items():
            if strategy not in _STRATEGIES:
                self._problems.warn(
                    value_location(node, name),
                    f"unknown merge strategy {strategy!r}, so it is ignored, as in Heat",
                    f"the strategies are {', '.join(_STRATEGIES)}",
                )
        return {name: strategy for name, strategy in node.items() if strategy in _STRATEGIES}

    def _merge_values(self, part: str, node: MapNode, strategies: dict[str, str]) -> None:
        merged: dict[str, Value] = getattr(self._merged, part)
        for name in node:
            value, location = plain(node[name]), key_location(node, name)
            parameter = self._declared.get(name)
            if parameter and parameter.type in (ParameterType.STRING, ParameterType.LIST):
                warn_of_text(node, name, self._problems)
            else:
                warn_of_data(node[name], self._problems)
            if value is None and (parameter or name in merged):
                continue
            self._merged.locations[part, name] = location
            if parameter:
                # The first file that sets a parameter settles how it is merged.
                wanted = strategies.get(name) or strategies.get("default")
                strategy = self._strategies.setdefault(name, wanted or "overwrite")
                if wanted and wanted != strategy:
                    message = f"an earlier file merges {name!r} by {strategy}, not by {wanted}"
                    hint = "state the strategy in the first file that sets the parameter"
                    severity = Severity.ERROR if name in strategies else Severity.WARNING
                    self._problems.add(severity, location, message, hint)
                if strategy != "overwrite" and name in merged:
                    value = self._combine(parameter, merged[name], value, strategy, location)
            merged[name] = value

    def _combine(
        self, parameter: Parameter, old: Value, new: Value, strategy: str, location: Location
    ) -> Value:
        convert = FOR_PARAMETER[parameter.type]
        try:
            old, new = convert(old), convert(new)
            if parameter.type is ParameterType.BOOLEAN:
                raise ValueError("is a boolean")
            if parameter.type is not ParameterType.JSON:
                return old + new
            if not isinstance(old or {}, dict) or not isinstance(new or {}, dict):
                raise ValueError("is not a map")
            if strategy == "merge":
                return {**(old or {}), **{k: v for k, v in (new or {}).items() if v is not None}}
            return self._deep_merge(old or {}, new or {}, location)
        except ValueError as fault:
            message = f"parameter {parameter.name!r} cannot be merged: a value {fault}"
            self._problems.error(location, message)
            return new

    def _deep_merge(self, old: Value, new: Value, location: Location) -> Value:
        if new is None or not old:
            return old if new is None else new
        if isinstance(new, dict) and isinstance(old, dict):
            changes = {key: value for key, value in new.items() if value is not None}
            return old | {k: self._deep_merge(old.get(k), v, location) for k, v in changes.items()}
        if isinstance(new, str) and isinstance(old, str):
            message = "deep_merge joins the two texts under one key end to end, as in Heat"
            self._problems.warn(location, message)
            return old + new
        if isinstance(new, list) and isinstance(old, list):
            return old + new
        if isinstance(new, dict | list | str):
            raise ValueError(f"has {kind_of(new)} where an earlier one has {kind_of(old)}")
        return new

    def _merge_registry(self, node: MapNode) -> None:
        base = node.source.file
        if base_url := field(node, "base_url", str, self._problems):
            base = join(base, base_url).rstrip("/") + "/"
        for key in node:
            if key == "resources":
                if self._merged.resources.inner:
                    message = "this replaces all 'resources' of the earlier files, as in Heat"
                    self._problems.warn(key_location(node, key), message)
                self._merged.resources = ResourceRules()
                rules = section(node, key, self._problems)
                self._merge_rules(rules, self._merged.resources, base, "")
            elif key != "base_url":
                self._merged.locations["resource_registry", key] = key_location(node, key)
                self._map_type(node, key, self._merged.types, base)

    def _map_type(self, node: MapNode, key: str, types: dict[str, str], base: str) -> None:
        target = field(node, key, str, self._problems)
        if target is None:
            for name in [name for name in types if name == key or covers(key, name)]:
                del types[name]
            return
        if is_template_name(target) and key.endswith("*"):
            message = "this has no effect: a wildcard cannot be mapped to a template, as in Heat"
            self._problems.warn(key_location(node, key), message)
            return
        if is_template_name(target):
            target = join(base, target)
            self.templates[target] = value_location(node, key)
        types[key] = target

    def _merge_rules(self, node: MapNode, rules: ResourceRules, base: str, name: str) -> None:
        if base_url := field(node, "base_url", str, self._problems):
            base = join(base, base_url).rstrip("/") + "/"
        for key, value in node.items():
            if isinstance(value, MapNode):
                self._merge_rules(value, rules.inner.setdefault(key, ResourceRules()), base, key)
            elif key == "hooks":
                rules.hooks = self._choices(node, key, HOOKS)
            elif key == "restricted_actions":
                rules.restricted_actions = self._choices(node, key, RESTRICTABLE_ACTIONS)
            elif key != "base_url":
                self._map_type(node, key, rules.types, base)
                if value and (not name or "*" in name + key):
                    message = "a type is mapped only under a resource's exact name, as in Heat"
                    self._problems.warn(key_location(node, key), f"this has no effect: {message}")

    def _choices(self, node: MapNode, key: str, allowed: tuple[str, ...]) -> frozenset[str]:
        written = field(node, key, (list, str), self._problems) or []
        words = [written] if isinstance(written, str) else written
        for word in words:
            if word not in allowed:
                hint = did_you_mean(word, allowed) or f"the choices are {', '.join(allowed)}"
                self._problems.error(value_location(node, key), f"{key} cannot be {word!r}", hint)
        return frozenset(word for word in words if word in allowed)

    def finish(
        self, templates: Iterable[Template], is_type: Callable[[str], object] | None
    ) -> Environment:
        """A value is merged by the type that any of the stack's `templates` declares for it."""
        nested = {name: each for other in templates for name, each in other.parameters.items()}
        self._declared = {**nested, **self._declared}
        for document in self._documents:
            written = section(document, "parameter_merge_strategies", self._problems)
            strategies = self._read_strategies(written)
            for name in _VALUE_SECTIONS:
                self._merge_values(name, section(document, name, self._problems), strategies)
        environment = self._merged
        environment.is_type, environment.files = is_type, self.templates
        wildcards = [key for key in environment.types if key.endswith("*")]
        for name, target in environment.types.items():
            wildcard = next((key for key in wildcards if covers(key, name)), None)
            if wildcard and name not in wildcards:
                final = environment.resolve(name, ROOT)
                if final != environment.resolve(target, ROOT):
                    self._problems.warn(
                        environment.locations["resource_registry", name],
                        f"this has no effect: {wildcard} comes first, as in Heat, giving {final}",
                    )
        return environment
