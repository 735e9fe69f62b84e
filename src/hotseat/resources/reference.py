"""The reference to the resource types, made from their own declarations."""

import inspect
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hotseat.resources.base import ResourceType
from hotseat.template.checking import describe
from hotseat.template.schema import Property, Schema


@dataclass(frozen=True, slots=True)
class PropertyEntry:
    name: str
    """A path for what is inside another: `networks[].port`."""
    type: str
    change: str
    """What changing it does. Empty for what is inside another property."""
    notes: str


@dataclass(frozen=True, slots=True)
class TypeEntry:
    name: str
    summary: str
    properties: list[PropertyEntry]
    update_policy: list[PropertyEntry]
    attributes: dict[str, str]


def summary_of(resource_type: ResourceType) -> str:
    """The first paragraph of the class's own docstring."""
    return " ".join(inspect.cleandoc(type(resource_type).__doc__ or "").split("\n\n")[0].split())


def entry_for(resource_type: ResourceType) -> TypeEntry:
    attributes = {
        name: f"{attribute.description} Secret.".strip()
        if attribute.secret
        else attribute.description
        for name, attribute in resource_type.attributes.items()
    }
    properties = list(_entries(resource_type.properties, "", with_changes=True))
    update_policy = list(_entries(resource_type.update_policy, "", with_changes=False))
    return TypeEntry(
        resource_type.name, summary_of(resource_type), properties, update_policy, attributes
    )


def _entries(schema: Schema, prefix: str, *, with_changes: bool) -> Iterator[PropertyEntry]:
    for name, spec in schema.items():
        kind = f"list of {spec.items.type}" if spec.items else str(spec.type)
        change = _change(spec) if with_changes else ""
        yield PropertyEntry(prefix + name, kind, change, notes_on(spec))
        if spec.keys:
            yield from _entries(spec.keys, f"{prefix}{name}.", with_changes=False)
        elif spec.items and spec.items.keys:
            yield from _entries(spec.items.keys, f"{prefix}{name}[].", with_changes=False)


def _change(spec: Property) -> str:
    return "is refused" if spec.immutable else "updates" if spec.updatable else "replaces"


def notes_on(spec: Property) -> str:
    notes = [spec.description]
    if spec.required:
        notes.append("Required.")
    if spec.default is not None:
        notes.append(f"Default: `{json.dumps(spec.default)}`.")
    notes += [f"Must be {describe(rule)}." for rule in spec.constraints]
    if spec.items:
        notes += [f"Each must be {describe(rule)}." for rule in spec.items.constraints]
    if spec.formerly:
        notes.append(f"Also read as {', '.join(f'`{old}`' for old in spec.formerly)}.")
    if spec.secret:
        notes.append("Secret.")
    if spec.ignored:
        notes.append(f"Has no effect: {spec.ignored}.")
    return " ".join(filter(None, notes))


def markdown(resource_types: Iterable[ResourceType]) -> str:
    entries = [entry_for(resource_type) for resource_type in resource_types]
    lines = [
        "# Resource types",
        "",
        "`hotseat types --markdown` writes this page. `hotseat types TYPE` shows one type.",
        "",
        "A change that *updates* is made in place, and one that *replaces* makes a new resource.",
        "Some types decide by the values, so `hotseat plan` has the last word. Every type also has",
        "the attribute `show`.",
    ]
    links = [(f"[{e.name}](#{e.name.replace(':', '').lower()})", e.summary) for e in entries]
    lines += _table(("Type", "What it is"), links)
    for entry in entries:
        lines += ["", f"## {entry.name}", *(["", entry.summary] if entry.summary else [])]
        lines += _table(
            ("Property", "Type", "A change", "Notes"),
            [(f"`{each.name}`", each.type, each.change, each.notes) for each in entry.properties],
        )
        lines += _table(
            ("Update policy", "Type", "Notes"),
            [(f"`{each.name}`", each.type, each.notes) for each in entry.update_policy],
        )
        lines += _table(
            ("Attribute", "Notes"),
            [(f"`{name}`", notes) for name, notes in entry.attributes.items()],
        )
    return "\n".join(lines) + "\n"


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> list[str]:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    body = list(map(line, rows))
    return ["", line(header), line("---" for _ in header), *body] if body else []
