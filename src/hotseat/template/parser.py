"""A template's text to its model, with every mistake that the file alone shows."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from hotseat.diagnostics import Code, InvalidInput, Location, Problems, Severity, did_you_mean
from hotseat.template.declarations import conceal_defaults, parse_groups, parse_parameter
from hotseat.template.document import read_source, warn_of_repeats
from hotseat.template.expressions import Call, Expression, ExpressionParser
from hotseat.template.model import (
    POLICY_HINT,
    Output,
    Parameter,
    ParameterType,
    ResourceDefinition,
    Template,
    read_policy,
)
from hotseat.template.positions import ListNode, MapNode, Source, plain
from hotseat.template.sections import (
    check_keys,
    field,
    key_location,
    located_items,
    prose,
    section,
    value_location,
)
from hotseat.template.spellings import warn_of_data, warn_of_text
from hotseat.template.values import Value, kind_of
from hotseat.template.versions import HOT_KEY, NEWTON, VERSIONS, WALLABY, Version

RESOURCE_KEYS = (
    *("type", "properties", "metadata", "depends_on", "deletion_policy", "update_policy"),
    *("description", "condition", "external_id"),
)
_PART_KINDS = {
    **dict.fromkeys(("properties", "metadata", "update_policy"), dict),
    **dict.fromkeys(("deletion_policy", "external_id"), str),
}
_STAND_IN = "OS::Heat::None"
"""The type of a resource that cannot be read, so that it causes no further error."""


def parse_template(text: str, file: str, problems: Problems) -> Template | None:
    """None if the text is no template at all. Otherwise, what is wrong in it is left out."""
    try:
        source, document = _read(text, file)
    except InvalidInput as refusal:
        for error in refusal.errors:
            problems.error(_safe(error.location), error.message, error.hint)
        return None
    if not isinstance(document, MapNode):
        what = "empty" if document is None else f"{kind_of(document)}, not a map"
        problems.error(Location(file, 1), f"this is no template: the file is {what}")
        return None
    for key in ("parameters", "Parameters"):
        conceal_defaults(document.get(key))
    warn_of_repeats(source, problems)
    found = _find_version(document, problems)
    return _TemplateParser(document, *found, problems).parse() if found else None


def _read(text: str, file: str) -> tuple[Source, Value]:
    """Heat's client strips the file, so a block of text at its end has no last newline."""
    source = Source(file, text.rstrip())
    try:
        return source, read_source(source)
    except InvalidInput:
        unindented = re.sub(r"\A([\r\n]*)[ \t]+", r"\1", source.text)
        if unindented != source.text:
            with suppress(InvalidInput):
                return _read(unindented, file)
        raise


def _safe(location: Location | None) -> Location | None:
    """Nothing says which lines of a broken file are secret, so all its parameters may be."""
    if location and re.search("hidden|NoEcho", location.source):
        above = location.source.split("\n", location.line)[: location.line]
        sections = [line for line in above if re.match(r"\w+:", line)]
        if not sections or sections[-1].lower().startswith("parameters"):
            return replace(location, source="")
    return location


def _find_version(document: MapNode, problems: Problems) -> tuple[str, Version] | None:
    keys = [key for key in document if key in VERSIONS]
    if not keys:
        close = next((key for key in document if did_you_mean(key, [HOT_KEY])), None)
        hint = f"start it with {HOT_KEY}: {WALLABY}"
        if close:
            hint = f"did you mean {HOT_KEY!r}?"
        elif document.keys() & {"parameter_defaults", "resource_registry"}:
            hint = "it looks like an environment, which is given with -e"
        where = key_location(document, close) if close else Location(document.source.file, 1)
        problems.error(where, "the template does not state its version", hint)
        return None
    key, written = keys[0], str(document[keys[0]])
    if len(keys) > 1:
        problems.error(key_location(document, keys[1]), f"{key} has stated the version already")
    elif written not in VERSIONS[key]:
        hint = f"the versions are {', '.join(VERSIONS[key])}"
        at = value_location(document, key)
        problems.error(at, f"unknown version {written!r}", hint, Code.UNKNOWN_VERSION)
    else:
        return key, VERSIONS[key][written]
    return None


class _TemplateParser:
    def __init__(
        self, document: MapNode, version_key: str, version: Version, problems: Problems
    ) -> None:
        self.document = document
        self.version = version
        self.problems = problems
        self.conditions = self._section("conditions")
        self.expressions = ExpressionParser(version, self.conditions, problems)
        conditional = ["conditions"] if version.condition_functions else []
        sections = ["description", "parameters", "resources", "outputs", *conditional]
        sections.append("parameter_groups" if version.is_hot else "mappings")
        self.sections = [version_key, *map(self._key, sections)]
        self.output_keys = [self._key(key) for key in ("value", "description", "condition")]
        self.keys = {name: self._key(name) for name in RESOURCE_KEYS}
        if not version.since(NEWTON):
            del self.keys["external_id"]
        if not conditional:
            del self.keys["condition"], self.output_keys[-1]
        self.resource_keys = dict.fromkeys(self.keys.values())
        self.resource_parts = [
            (part, self.keys[part], kind) for part, kind in _PART_KINDS.items() if part in self.keys
        ]

    def _key(self, name: str) -> str:
        """CloudFormation's keys are HOT's in another case."""
        return name if self.version.is_hot else name.title().replace("_", "")

    def _section(self, name: str) -> MapNode:
        return section(self.document, self._key(name), self.problems)

    def parse(self) -> Template:
        document, problems = self.document, self.problems
        for key in document:
            if key == "conditions" and key not in self.sections and self.version.is_hot:
                message = f"conditions need {HOT_KEY} {NEWTON} or later"
                problems.error(key_location(document, key), message)
                self.sections.append(key)
        check_keys(document, self.sections, "section", problems)
        declared, conditions = self._section("parameters"), self.conditions
        resources, outputs = self._section("resources"), self._section("outputs")
        mappings = self._section("mappings")
        template = Template(
            file=document.source.file,
            version=self.version,
            description=prose(document, self._key("description")),
            parameters={n: parse_parameter(declared, n, self.version, problems) for n in declared},
            parameter_groups=parse_groups(document, declared, problems),
            conditions={name: self._named_condition(conditions, name) for name in conditions},
            resources={name: self._resource(resources, name) for name in resources},
            outputs={name: self._output(outputs, name) for name in outputs},
            mappings=plain(mappings),
            document=document,
        )
        self._check_parameter_use(template.parameters)
        if document.source.spellings:
            self._check_defaults(declared, template.parameters)
            for part in (resources, outputs, mappings):
                warn_of_data(part, problems)
        return template

    def _named_condition(self, conditions: MapNode, name: str) -> Expression:
        condition = self.expressions.parse(conditions[name], condition=True)
        if isinstance(condition, bool | Call):
            return condition
        hint = f"write {{and: [{condition}, true]}}" if isinstance(condition, str) else None
        message = f"condition {name!r} must be true, false or a function, not {kind_of(condition)}"
        self.problems.error(value_location(conditions, name), message, hint)
        return True

    def _resource(self, resources: MapNode, name: str) -> ResourceDefinition:
        node, location, problems = resources[name], key_location(resources, name), self.problems
        keys = self.keys
        if "/" in name or not name:
            problems.error(location, "a resource's name cannot be empty or contain '/'")
        if not isinstance(node, MapNode):
            message = f"resource {name!r} must be a map with a type, not {kind_of(node)}"
            problems.error(location, message)
            return ResourceDefinition(name, _STAND_IN, location, location)
        # Heat passes over a strange key in a CloudFormation template.
        severity = Severity.ERROR if self.version.is_hot else Severity.WARNING
        check_keys(node, self.resource_keys, "resource key", problems, severity)
        if node.get(keys["type"]) in (None, ""):
            problems.error(location, f"resource {name!r} has no {keys['type']!r}")
        type_name = field(node, keys["type"], str, problems)
        parts = {}
        for part, key, kind in self.resource_parts:
            if key in node:
                parts[part] = self._part(node, key, kind)
        if keys.get("condition") in node:
            parts["condition"] = self._condition(node, keys["condition"])
        policy = parts.get("deletion_policy")
        if isinstance(policy, str) and not read_policy(policy, self.version):
            where = value_location(node, keys["deletion_policy"])
            problems.error(where, f"unknown deletion policy {policy!r}", POLICY_HINT)
            del parts["deletion_policy"]
        depends_on = self._dependencies(node, keys["depends_on"])
        if depends_on and parts.get("external_id") is not None:
            message = "a resource with an external_id cannot have depends_on"
            problems.error(key_location(node, keys["depends_on"]), message)
        return ResourceDefinition(
            name,
            type_name or _STAND_IN,
            location,
            value_location(node, keys["type"]) if type_name else location,
            depends_on=depends_on,
            description=field(node, keys["description"], str, problems),
            **parts,
        )

    def _part(self, node: MapNode, key: str, kind: type) -> Expression:
        expression = self.expressions.parse(node[key])
        if isinstance(expression, Call) or field(node, key, kind, self.problems) is not None:
            return expression
        return None

    def _condition(self, node: MapNode, key: str) -> Expression:
        condition = self.expressions.parse(node[key], condition=True)
        fault = self.expressions.missing_condition(condition)
        if not isinstance(condition, str | bool | Call | None):
            message = f"a condition is a name, true, false or a function, not {kind_of(condition)}"
            fault = message, None
        if fault:
            self.problems.error(value_location(node, key), *fault)
        return None if fault else condition

    def _dependencies(self, node: MapNode, key: str) -> list[tuple[str, Location]]:
        if key not in node:
            return []
        written = field(node, key, (list, str), self.problems)
        if not isinstance(written, ListNode):
            return [(written, value_location(node, key))] if written is not None else []
        found = []
        for name, location in located_items(written):
            if isinstance(name, str):
                found.append((name, location))
            else:
                self.problems.error(location, f"{key} takes resources' names, not {kind_of(name)}")
        return found

    def _output(self, outputs: MapNode, name: str) -> Output:
        node, location = outputs[name], key_location(outputs, name)
        value_key, description_key, *conditional = self.output_keys
        if isinstance(node, MapNode):
            check_keys(node, self.output_keys, "output key", self.problems, Severity.WARNING)
        if not isinstance(node, MapNode) or value_key not in node:
            self.problems.error(location, f"output {name!r} must be a map with a {value_key!r}")
            return Output(name, None, location)
        condition = next((self._condition(node, key) for key in conditional if key in node), None)
        value = self.expressions.parse(node[value_key], optional=condition is not None)
        return Output(name, value, location, condition, prose(node, description_key))

    def _check_parameter_use(self, parameters: Mapping[str, Parameter]) -> None:
        used = set()
        computed = False
        for call in self.expressions.parameter_reads:
            name = call.arguments
            if isinstance(name, list) and name:
                name = name[0]
            computed |= isinstance(name, Call)
            if isinstance(name, str):
                used.add(name)
        if not computed:
            for name, parameter in parameters.items():
                if name not in used:
                    self.problems.warn(parameter.location, f"parameter {name!r} is never used")

    def _check_defaults(self, declared: MapNode, parameters: Mapping[str, Parameter]) -> None:
        key = self._key("default")
        for name, node in declared.items():
            if isinstance(node, MapNode) and key in node:
                if parameters[name].type in (ParameterType.STRING, ParameterType.LIST):
                    warn_of_text(node, key, self.problems)
                else:
                    warn_of_data(node[key], self.problems)
