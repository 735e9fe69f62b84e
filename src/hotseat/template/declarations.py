"""Parses a template's parameters, their constraints and their groups."""

from dataclasses import replace

from hotseat.diagnostics import Location, Problems, Severity, did_you_mean
from hotseat.template.constraints import (
    AllowedPattern,
    AllowedValues,
    Constraint,
    Custom,
    Length,
    Modulo,
    Range,
)
from hotseat.template.conversions import FOR_PARAMETER, TRUE_WORDS, to_number
from hotseat.template.formats import CLOUD_CONSTRAINTS, FORMATS
from hotseat.template.model import Parameter, ParameterGroup, ParameterType
from hotseat.template.parameters import accept
from hotseat.template.patterns import compile_pattern
from hotseat.template.positions import MapNode, conceal, plain
from hotseat.template.sections import (
    check_keys,
    field,
    key_location,
    located_items,
    prose,
    value_location,
)
from hotseat.template.values import UNKNOWN, Value, kind_of
from hotseat.template.versions import OCATA, QUEENS, Version

STRING, NUMBER, BOOLEAN, LIST, JSON = ParameterType

HOT_KEYS = ("type", "label", "description", "default", "hidden", "constraints", "immutable", "tags")
_CFN_KEYS = (
    *("Type", "Default", "NoEcho", "Description", "Label", "ConstraintDescription"),
    *("AllowedValues", "AllowedPattern", "MinLength", "MaxLength", "MinValue", "MaxValue"),
)
_HOT_TYPES = {kind.value: kind for kind in ParameterType}
_CFN_TYPES = {
    "String": STRING,
    "Number": NUMBER,
    "Boolean": BOOLEAN,
    "CommaDelimitedList": LIST,
    "Json": JSON,
}
_TYPE_HINTS = {"integer": NUMBER, "int": NUMBER, "list": LIST, "map": JSON, "bool": BOOLEAN}
APPLIES_TO = {
    "length": (STRING, LIST, JSON),
    "range": (NUMBER,),
    "modulo": (NUMBER,),
    "allowed_values": (STRING, NUMBER, BOOLEAN, LIST),
    "allowed_pattern": (STRING,),
    "custom_constraint": (STRING, NUMBER, BOOLEAN, LIST),
}


def is_hidden(node: dict[str, Value]) -> bool:
    return any(str(node.get(key)).lower() in TRUE_WORDS for key in ("hidden", "NoEcho"))


def conceal_defaults(parameters: Value) -> None:
    """This comes before all else, since any diagnostic might quote a line."""
    for node in parameters.values() if isinstance(parameters, MapNode) else ():
        if isinstance(node, MapNode) and is_hidden(node):
            for key in node:
                if key not in (*HOT_KEYS, *_CFN_KEYS) or key.lower() == "default":
                    conceal(node, key)


def parse_parameter(section: MapNode, name: str, version: Version, problems: Problems) -> Parameter:
    location = key_location(section, name)
    node = section[name]
    # One that cannot be read takes any value, so that it causes no further error.
    unreadable = Parameter(name, JSON, location, UNKNOWN, hidden=True)
    if not isinstance(node, MapNode):
        message = f"parameter {name!r} must be a map with a type, not {kind_of(node)}"
        problems.error(location, message)
        return unreadable
    hot = version.is_hot
    keys = HOT_KEYS[: None if version.since(QUEENS) else -1] if hot else _CFN_KEYS
    if hot and "schema" in node:
        problems.warn(key_location(node, "schema"), "a parameter's schema has no effect")
        keys = (*keys, "schema")
    check_keys(node, keys, "parameter key", problems)
    kind = _parse_type(node, hot, location, problems)
    if kind is None:
        return unreadable
    read_constraints = _hot_constraints if hot else _cfn_constraints
    tags = field(node, "tags", list, problems)
    parameter = Parameter(
        name,
        kind,
        location,
        hidden=is_hidden(node),
        immutable=bool(node.get("immutable")),
        constraints=tuple(read_constraints(node, kind, version, problems)),
        label=prose(node, "label" if hot else "Label"),
        description=prose(node, "description" if hot else "Description"),
        tags=tuple(map(str, tags or ())),
    )
    key = "default" if hot else "Default"
    if node.get(key) is None:
        return parameter
    found: list[tuple[Severity, str, str | None]] = []
    local = [rule for rule in parameter.constraints if not isinstance(rule, Custom)]
    default = accept(parameter, plain(node[key]), local, None, parameter.hidden, found)
    if default is None or (default is UNKNOWN and not local and kind is not LIST):
        return replace(parameter, raw_default=plain(node[key]))
    for severity, message, hint in found:
        message = f"the default of parameter {name!r}: {message}"
        problems.add(severity, value_location(node, key), message, hint)
    return replace(parameter, default=default)


def _parse_type(node: MapNode, hot: bool, at: Location, problems: Problems) -> ParameterType | None:
    key, types = ("type", _HOT_TYPES) if hot else ("Type", _CFN_TYPES)
    if key not in node:
        problems.error(at, f"a parameter needs a {key!r}", f"the types are {', '.join(types)}")
        return None
    written = str(node[key])
    if written not in types:
        meant = _TYPE_HINTS.get(written.lower(), written) if hot else written
        hint = did_you_mean(meant, types) or f"the types are {', '.join(types)}"
        problems.error(value_location(node, key), f"unknown parameter type {written!r}", hint)
    return types.get(written)


def _hot_constraints(
    node: MapNode, kind: ParameterType, version: Version, problems: Problems
) -> list[Constraint]:
    names = [name for name in APPLIES_TO if name != "modulo" or version.since(OCATA)]
    constraints = []
    written = field(node, "constraints", list, problems)
    for entry, location in located_items(written) if written else ():
        if not isinstance(entry, MapNode):
            problems.error(location, f"a constraint must be a map, not {kind_of(entry)}")
            continue
        check_keys(entry, [*names, "description"], "constraint", problems)
        named = [name for name in names if name in entry]
        named.sort(key=lambda name: name != "range")
        if not named and entry.keys() <= {"description"}:
            hint = "a description belongs in the same item as its constraint"
            problems.error(location, "this item names no constraint", hint)
        for extra in named[1:]:
            message = f"{extra} is ignored, as in Heat, because this item also has {named[0]}"
            problems.warn(key_location(entry, extra), message, "start a new item with '-'")
        for name in named[:1]:
            try:
                about = prose(entry, "description")
                constraints.append(_constraint(name, plain(entry[name]), about, kind))
            except ValueError as fault:
                problems.error(key_location(entry, name), f"{name}: {fault}")
    for rule in constraints:
        if isinstance(rule, Custom) and rule.name not in CLOUD_CONSTRAINTS | FORMATS.keys():
            meant = did_you_mean(rule.name, [*CLOUD_CONSTRAINTS, *FORMATS])
            message = f"there is no custom constraint {rule.name!r}"
            problems.error(key_location(node, "constraints"), message, meant)
            return []
    return constraints


def _cfn_constraints(
    node: MapNode, kind: ParameterType, version: Version, problems: Problems
) -> list[Constraint]:
    constraints = []
    for name, keys in (
        ("range", ("MinValue", "MaxValue")),
        ("length", ("MinLength", "MaxLength")),
        ("allowed_values", ("AllowedValues",)),
        ("allowed_pattern", ("AllowedPattern",)),
    ):
        if present := [key for key in keys if key in node]:
            argument = plain(node[present[0]])
            if len(keys) == 2:
                argument = {"min": node.get(keys[0]), "max": node.get(keys[1])}
            try:
                about = prose(node, "ConstraintDescription")
                constraints.append(_constraint(name, argument, about, kind))
            except ValueError as fault:
                problems.error(key_location(node, present[0]), f"{present[0]}: {fault}")
    return constraints


def _constraint(name: str, argument: Value, about: str | None, kind: ParameterType) -> Constraint:
    """Raises ValueError."""
    if kind not in APPLIES_TO[name]:
        raise ValueError(f"it does not apply to a parameter of type {kind}")
    if name in ("range", "length"):
        low, high = _numbers(argument, "min", "max", whole=name == "length")
        if low is None and high is None:
            raise ValueError("it needs a min, a max or both")
        return Range(low, high, about) if name == "range" else Length(low, high, about)
    if name == "modulo":
        return _modulo(*_numbers(argument, "step", "offset", whole=False), about)
    if name == "allowed_values":
        if not isinstance(argument, list):
            raise ValueError(f"it must be a list, not {kind_of(argument)}")
        try:
            values = argument if kind is LIST else map(FOR_PARAMETER[kind], argument)
            return AllowedValues(tuple(values), about)
        except ValueError as fault:
            raise ValueError(f"one of them {fault}") from None
    if not isinstance(argument, str):
        raise ValueError(f"it must be text, not {kind_of(argument)}")
    if name == "custom_constraint":
        return Custom(argument, about)
    compile_pattern(argument)
    return AllowedPattern(argument, about)


def _numbers(argument: Value, first: str, second: str, *, whole: bool) -> tuple[Value, Value]:
    if not isinstance(argument, dict) or argument.keys() - {first, second}:
        raise ValueError(f"it must be a map of {first} and {second}")
    numbers = []
    for key in (first, second):
        try:
            number = None if argument.get(key) is None else to_number(argument[key])
        except ValueError as fault:
            raise ValueError(f"{key} {fault}") from None
        if whole and isinstance(number, float):
            raise ValueError(f"{key} is not a whole number")
        numbers.append(number)
    return numbers[0], numbers[1]


def _modulo(step: Value, offset: Value, about: str | None) -> Modulo:
    if step is None or offset is None or step % 1 or offset % 1:
        raise ValueError("it needs a step and an offset, both whole numbers")
    if abs(offset) >= abs(step) or step * offset < 0:
        raise ValueError("the offset must be smaller than the step, and have the same sign")
    return Modulo(int(step), int(offset), about)


def parse_groups(document: MapNode, declared: MapNode, problems: Problems) -> list[ParameterGroup]:
    if not document.get("parameter_groups"):
        return []
    groups = []
    grouped = set()
    written = field(document, "parameter_groups", list, problems)
    for node, location in located_items(written) if written else ():
        if not isinstance(node, MapNode) or not isinstance(node.get("parameters"), list):
            problems.error(location, "a parameter group must be a map with a list of 'parameters'")
            continue
        for name, at in located_items(node["parameters"]):
            if str(name) not in declared:
                problems.error(at, f"there is no parameter {name!r}", did_you_mean(name, declared))
            elif str(name) in grouped:
                problems.error(at, f"parameter {name!r} is in a group already")
            grouped.add(str(name))
        members = tuple(map(str, node["parameters"]))
        groups.append(ParameterGroup(prose(node, "label"), prose(node, "description"), members))
    return groups
