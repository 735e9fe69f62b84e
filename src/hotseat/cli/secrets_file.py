"""Reads the file that gives an import the hidden parameters of many stacks."""

from collections.abc import Sequence
from pathlib import Path

from hotseat.diagnostics import InvalidInput, Location, Problems, did_you_mean
from hotseat.engine.files import read_file
from hotseat.engine.results.imports import HeatStackView
from hotseat.template.document import decode, load_document
from hotseat.template.positions import MapNode, plain, spelling
from hotseat.template.sections import key_location
from hotseat.template.values import Value

_FORM = "write `PROJECT/STACK:`, and below it `PARAMETER: value` for each"


def read_secrets(
    file: Path, stacks: Sequence[HeatStackView], problems: Problems
) -> dict[str, dict[str, Value]]:
    """By each stack's id. Raises InvalidInput, which quotes no line of the file."""
    try:
        document = _loaded(file)
    except InvalidInput as refusal:
        for error in refusal.errors:
            problems.error(_unquoted(error.location), error.message, error.hint)
        raise InvalidInput(problems) from None
    found: dict[str, dict[str, Value]] = {}
    for key, values in document.items():
        at, meant = _unquoted(key_location(document, key)), [s for s in stacks if key in _names(s)]
        if not isinstance(values, MapNode):
            problems.error(at, "this must be a map of parameters", _FORM)
        elif len(meant) > 1:
            problems.error(at, f"several projects have a stack {key!r}", "write PROJECT/STACK")
        elif not meant:
            hint = did_you_mean(key, (name for stack in stacks for name in _names(stack)))
            problems.warn(at, f"{key!r} is none of the stacks that are to be imported", hint)
        else:
            found.setdefault(meant[0]["id"], {}).update({n: _as_written(values, n) for n in values})
    problems.raise_errors()
    return found


def _loaded(file: Path) -> MapNode:
    problems, name = Problems(), str(file)
    try:
        document = load_document(decode(read_file(name), name), name, problems)
    except OSError as error:
        raise InvalidInput.because(f"cannot read it: {error}", Location(name)) from None
    problems.raise_errors()
    if not isinstance(document, MapNode):
        raise InvalidInput.because("it must be a map of stacks", Location(name), _FORM)
    return document


def _names(stack: HeatStackView) -> tuple[str, ...]:
    within = (f"{stack[project]}/{stack['name']}" for project in ("project", "project_id"))
    return stack["id"], stack["name"], *within


def _as_written(values: MapNode, name: str) -> Value:
    """As with -P, `0123` and `no` are text until the parameter's type says otherwise."""
    value = values[name]
    if isinstance(value, dict | list):
        return plain(value)
    return spelling(values, name) or ("" if value is None else str(value))


def _unquoted(at: Location | None) -> Location | None:
    return at and Location(at.file, at.line, at.column)
