"""Gives a template's parameters their values."""

from collections.abc import Callable, Collection, Iterable, Mapping

from hotseat.diagnostics import Code, Location, Problems, Severity, did_you_mean
from hotseat.template.checking import violations
from hotseat.template.constraints import Constraint, Custom, Directory
from hotseat.template.conversions import AS_PROPERTY, EMPTY, FOR_PARAMETER, FOR_PROPERTY
from hotseat.template.functions import FUNCTIONS
from hotseat.template.model import Parameter, ParameterType, Template
from hotseat.template.schema import Finding, Schema, ValueType
from hotseat.template.values import UNKNOWN, Unknown, Value, is_known, kind_of, shown
from hotseat.template.withheld import source_of

# Heat gives this wherever the stack is, and templates have it in their Mappings.
_AWS_REGION = "ap-southeast-1"


def bind_parameters(
    template: Template,
    given: Mapping[str, Value],
    defaults: Mapping[str, Value],
    problems: Problems,
    *,
    directory: Directory | None,
    where: Callable[[str], Location | None],
    lenient: bool = False,
    hidden: Collection[str] = (),
) -> dict[str, Value]:
    """A value for each parameter: from `given`, else `defaults`, else the template's default.

    One that is bad or missing is reported and bound to Unknown. If `lenient`, a missing one is
    not reported. `hidden` names those whose value is secret although they do not say so.
    """
    declared = template.parameters
    for name in given:
        if name not in declared:
            problems.error(
                _unquoted(where(name)) or Location(template.file),
                f"{template.file} has no parameter {name!r}",
                did_you_mean(name, declared),
            )
    bound = {}
    for name, parameter in declared.items():
        value = given.get(name)
        if value is None:
            value = defaults.get(name)
        secret = parameter.hidden or name in hidden
        found: list[tuple[Severity, str, str | None]] = []
        if value is not None:
            bound[name] = accept(parameter, value, parameter.constraints, directory, secret, found)
        elif parameter.default is not None:
            # The parser has converted it and checked all that needs no cloud.
            bound[name] = parameter.default
            custom = [rule for rule in parameter.constraints if isinstance(rule, Custom)]
            for fault in violations(custom, parameter.default, directory, secret) if custom else ():
                found.append((Severity.ERROR, *fault))
                bound[name] = UNKNOWN
        elif parameter.raw_default is not None:
            bound[name] = accept(parameter, parameter.raw_default, (), None, secret, found)
        else:
            bound[name] = UNKNOWN
            if not lenient:
                found.append((Severity.ERROR, "no value is given, and it has no default", None))
        for severity, message, hint in found:
            location = where(name) if value is not None or parameter.required else None
            location = (_unquoted(location) if secret else location) or parameter.location
            problems.add(severity, location, f"parameter {name!r}: {message}", hint)
    return bound


def _unquoted(location: Location | None) -> Location | None:
    return location and Location(location.file, location.line, location.column)


def accept(
    parameter: Parameter,
    value: Value,
    constraints: Iterable[Constraint],
    directory: Directory | None,
    secret: bool,
    found: list[tuple[Severity, str, str | None]],
) -> Value:
    """The value as the parameter's type, or Unknown if it is refused."""
    if isinstance(value, Unknown) or source_of(value):
        return value
    try:
        converted = FOR_PARAMETER[parameter.type](value)
    except ValueError as fault:
        found.append((Severity.ERROR, f"{shown(value, secret)} {fault}", None))
        return UNKNOWN
    if oddity := _oddity(parameter.type, value):
        found.append((Severity.WARNING, *oddity))
    faults = list(violations(constraints, converted, directory, secret))
    found += [(Severity.ERROR, *fault) for fault in faults]
    return UNKNOWN if faults else converted


def _oddity(kind: ParameterType, value: Value) -> tuple[str, str | None] | None:
    """Where Heat accepts a value and gives what nobody would expect."""
    as_python = "becomes Python's text for it, as in Heat"
    if kind is ParameterType.STRING and isinstance(value, dict | list):
        is_call = isinstance(value, dict) and not FUNCTIONS.keys().isdisjoint(value)
        hint = "functions are not evaluated here" if is_call else "use the type json"
        return f"{kind_of(value)} {as_python}", hint
    if kind is ParameterType.NUMBER and isinstance(value, bool):
        return "a boolean is given for a number, and stays a boolean, as in Heat", None
    if kind is ParameterType.LIST and isinstance(value, list):
        for item in value:
            if item is None or isinstance(item, dict | list):
                return f"an item that is {kind_of(item)} {as_python}", "use the type json"
    if kind is ParameterType.LIST and isinstance(value, str) and ", " in value:
        return "the spaces after its commas stay in the items, as in Heat", None
    return None


def facade_values(
    template: Template, properties: Mapping[str, Value], findings: list[Finding]
) -> dict[str, Value]:
    """The properties of a resource whose type is `template`, as values for its parameters."""
    given = {}
    for name, value in properties.items():
        parameter = template.parameters.get(name)
        if parameter is None:
            hint = did_you_mean(name, template.parameters)
            message = f"unknown property {name!r}: {template.file} has no such parameter"
            findings.append(Finding((name,), message, hint, code=Code.STRAY_PROPERTY))
            continue
        try:
            given[name] = _facade_value(parameter, value, findings)
        except ValueError as fault:
            findings.append(Finding((name,), f"{name}: {kind_of(value)} {fault}"))
            given[name] = UNKNOWN
    return given


def _facade_value(parameter: Parameter, value: Value, findings: list[Finding]) -> Value:
    kind = AS_PROPERTY[parameter.type]

    def warn(message: str, hint: str) -> None:
        name = parameter.name
        findings.append(Finding((name,), f"{name}: {message}, as in Heat", hint, Severity.WARNING))

    if kind is ValueType.LIST and value == {}:
        return []
    if value is None:
        if parameter.default:
            warn("null gives an empty value and not the default", "leave the property out")
        return EMPTY[kind]
    if isinstance(value, Unknown | str) and kind is not ValueType.BOOLEAN:
        return value
    if isinstance(value, Unknown) or source_of(value):
        return value
    if kind is ValueType.MAP and isinstance(value, list):
        return value
    value = FOR_PROPERTY[kind](value)
    if kind is not ValueType.LIST or not value:
        return value
    # Heat hands a list down as text with commas.
    if all(isinstance(item, dict) for item in value):
        warn("maps in a list arrive as .member.0.key=value", "give the parameter the type json")
        if not is_known(value):
            return UNKNOWN
        value = [f".member.{i}.{k}={v}" for i, item in enumerate(value) for k, v in item.items()]
    elif any(isinstance(item, dict | list) for item in value):
        raise ValueError("of lists, or of maps and other items, needs a parameter of type json")
    elif any(isinstance(item, str) and "," in item for item in value):
        warn("an item with a comma is split", "give the parameter the type json")
    items: list[Value] = []
    for item in value:
        text = "" if item is None else item
        items += [item] if isinstance(item, Unknown) else str(text).split(",")
    return [] if items == [""] else items


def facade_mismatch(
    template: Template,
    schema: Schema,
    attributes: Iterable[str],
    defaults: Collection[str] = (),
) -> str | None:
    """Why `template` cannot stand in for a built-in type, given the environment's `defaults`."""
    for name, spec in schema.items():
        parameter = template.parameters.get(name)
        wanted = ValueType.NUMBER if spec.type is ValueType.INTEGER else spec.type
        if parameter is None:
            if spec.required and template.parameters.keys().isdisjoint(spec.formerly):
                return f"it has no parameter for the required property {name!r}"
        elif wanted not in (ValueType.ANY, AS_PROPERTY[parameter.type]):
            return f"its parameter {name!r} is of type {parameter.type}, and the property {wanted}"
    names = {*schema, *(old for spec in schema.values() for old in spec.formerly), *defaults}
    for name, parameter in template.parameters.items():
        if parameter.required and name not in names:
            return f"it requires the parameter {name!r}, which is no property of that type"
    for name in attributes:
        if name != "show" and name not in template.outputs:
            return f"it has no output for the attribute {name!r}"
    return None


def pseudo_parameters(
    template: Template,
    *,
    stack_name: Value,
    stack_id: Value,
    project_id: Value,
) -> dict[str, Value]:
    values = {"OS::stack_name": stack_name, "OS::stack_id": stack_id, "OS::project_id": project_id}
    if not template.version.is_hot:
        arn = f"arn:openstack:heat::{project_id}:stacks/{stack_name}/{stack_id}"
        values = {
            "AWS::StackName": stack_name,
            "AWS::StackId": arn if is_known(values) else UNKNOWN,
            "AWS::Region": _AWS_REGION,
        }
    return {name: value for name, value in values.items() if name not in template.parameters}
