"""A resource's properties, checked against its type's schema."""

from collections.abc import Collection, Mapping

from hotseat.diagnostics import Severity, did_you_mean
from hotseat.template.checking import violations
from hotseat.template.constraints import Directory
from hotseat.template.conversions import EMPTY, FOR_PROPERTY
from hotseat.template.positions import MapNode, conceal
from hotseat.template.schema import Finding, Property, Schema, ValueType
from hotseat.template.values import UNKNOWN, Path, Unknown, Value, shown


def check_properties(
    schema: Schema,
    values: Mapping[str, Value],
    findings: list[Finding],
    directory: Directory | None = None,
    *,
    hidden: Collection[str] = (),
) -> dict[str, Value]:
    """The values converted, under their present names, with defaults and without nulls.

    What is wrong or missing is reported and becomes Unknown, so it causes no further finding.
    No message shows a secret property, or one that is named in `hidden`.
    """
    return _Checker(findings, directory, hidden).check_map(schema, values, (), False)


def conceal_secrets(schema: Schema, written: Value, within: Path = ()) -> None:
    """Keep the lines of secret properties out of the diagnostics that are located from now on.

    `written` is the expression that holds the properties, at the path `within`.
    """
    for key in within:
        written = written.get(key) if isinstance(written, dict) else None
    if not isinstance(written, MapNode):
        return
    for name, spec in schema.items():
        for key in written.keys() & {name, *spec.formerly}:
            value = written[key]
            if spec.secret:
                conceal(written, key)
            elif spec.keys:
                conceal_secrets(spec.keys, value)
            elif spec.items and spec.items.keys and isinstance(value, list):
                for item in value:
                    conceal_secrets(spec.items.keys, item)


def label(path: Path) -> str:
    """`networks[0].port`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


class _Checker:
    __slots__ = ("directory", "findings", "hidden")

    def __init__(
        self, findings: list[Finding], directory: Directory | None, hidden: Collection[str]
    ) -> None:
        self.findings = findings
        self.directory = directory
        self.hidden = hidden

    def check_map(
        self, schema: Schema, values: Mapping[str, Value], path: Path, secret: bool
    ) -> dict[str, Value]:
        checked: dict[str, Value] = {}
        nulls, strange = [], []
        for written, value in values.items():
            at = (*path, written)
            name = written if written in schema else self._present_name(schema, at, secret)
            if name is None:
                strange.append(written)
                continue
            if value is None:
                nulls.append(name)
                continue
            spec = schema[name]
            if spec.ignored and value != spec.default:
                message = f"{label(at)} has no effect: {spec.ignored}"
                self.findings.append(Finding(at, message, severity=Severity.WARNING))
            value = self.check(spec, value, at, secret or (not path and written in self.hidden))
            earlier = checked.get(name)
            if earlier and value and earlier != value:
                other = next(n for n in (name, *spec.formerly) if n != written and n in values)
                message = f"{other!r} and {written!r} are two names for one property"
                self.findings.append(Finding(at, message, f"keep only {name!r}"))
            checked[name] = earlier or value
        for name, spec in schema.items():
            if (spec.required or spec.default is not None) and name not in checked:
                checked[name] = self._unset(spec, (*path, name), name in nulls, strange)
        return checked

    def _unset(self, spec: Property, at: Path, null: bool, strange: list[str]) -> Value:
        if spec.default is not None:
            nested = spec.keys is not None or spec.items is not None
            return self.check(spec, spec.default, at, False) if nested else spec.default
        if null:
            return self.check(spec, EMPTY[spec.type], at, False)
        if not did_you_mean(at[-1], strange):  # Else it is there, and reported as misspelt.
            self.findings.append(Finding(at[:-1], f"the property {label(at)!r} is required"))
        return UNKNOWN

    def _present_name(self, schema: Schema, at: Path, secret: bool) -> str | None:
        for name, spec in schema.items():
            if at[-1] in spec.formerly:
                return name
        hint = did_you_mean(at[-1], schema)
        if not hint and 0 < len(schema) <= 8:
            hint = f"the properties are {', '.join(schema)}"
        what = f"in {label(at[:-1])!r}" if secret else repr(label(at))
        self.findings.append(Finding(at, f"unknown property {what}", hint))
        return None

    def check(self, spec: Property, value: Value, at: Path, secret: bool) -> Value:
        if isinstance(value, Unknown):
            return value
        secret = secret or spec.secret
        if spec.type is ValueType.LIST and value == {}:  # An empty json parameter.
            value = []
        if type(value) is not str or spec.type is not ValueType.STRING:
            try:
                value = FOR_PROPERTY[spec.type](value)
            except ValueError as fault:
                self.findings.append(Finding(at, f"{label(at)}: {shown(value, secret)} {fault}"))
                return UNKNOWN
        if spec.keys is not None and isinstance(value, dict):
            value = self.check_map(spec.keys, value, at, secret)
        elif spec.items is not None and isinstance(value, list):
            empty = EMPTY[spec.items.type]
            value = [
                self.check(spec.items, empty if item is None else item, (*at, index), secret)
                for index, item in enumerate(value)
            ]
        if spec.constraints:
            for message, hint in violations(spec.constraints, value, self.directory, secret):
                self.findings.append(Finding(at, f"{label(at)}: {message}", hint))
                return UNKNOWN
        return value
