"""A stack's resources and files in the form in which Heat adopts them."""

import json
from collections.abc import Iterable

from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Problems
from hotseat.engine.views.scopes import resource_type_named
from hotseat.plan.goal import Goal
from hotseat.resources.record import MAIN, Record
from hotseat.template.document import load_document
from hotseat.template.paths import is_template_name, join
from hotseat.template.positions import plain
from hotseat.template.values import Value
from hotseat.template.versions import VERSIONS

_KNOWN_BY_THE_LAST_ID = (Kind.VOLUME_ATTACHMENT, Kind.POOL_MEMBER, Kind.L7_RULE)
"""hotseat puts the id of what holds such a one before its own."""


def heats_id(record: Record) -> str | None:
    main = record.parts.get(MAIN)
    if main and main.kind == Kind.ROUTER_INTERFACE:
        return f"{record.shown['router_id']}:port_id={main.id}"
    if main and main.kind == Kind.VOLUME_ENCRYPTION:
        return str(record.shown["volume_type_id"])
    if main and main.kind in _KNOWN_BY_THE_LAST_ID:
        return str(main.id).rpartition(":")[2]
    return str(record.physical_id) if record.physical_id else None


def heats_data(record: Record) -> dict[str, str]:
    """What cannot be read from the cloud again. Heat keeps only text."""
    resource_type = resource_type_named(record.type)
    data = {
        name: value
        for name, attribute in (resource_type.attributes.items() if resource_type else ())
        if resource_type and (resource_type.kind is None or attribute.secret)
        if isinstance(value := record.attributes.get(name), str)
    }
    if ports := [{"id": p.id} for n, p in record.parts.items() if n and p.kind == Kind.PORT]:
        data["internal_ports"] = json.dumps(ports)
    if removed := record.data.get("removed"):
        data["name_blacklist"] = ",".join(removed)
    return data


def key_names(records: Iterable[Record]) -> set[str]:
    """Heat checks these at any update. A group without members has them only in its definition."""
    names, pending = set[str](), [record.properties for record in records]
    while pending:
        properties = pending.pop()
        names.update(
            one for key in ("key_name", "KeyName") if isinstance(one := properties.get(key), str)
        )
        pending += (inner for inner in properties.values() if isinstance(inner, dict))
    return names - {""}


def heats_files(goal: Goal) -> dict[str, str]:
    """Heat looks a file up by the name as written, so each template must write whole names."""
    return {name: _with_whole_names(name, goal) for name in goal.files}


def _with_whole_names(name: str, goal: Goal) -> str:
    def rewritten(value: Value) -> Value:
        if isinstance(value, list):
            return list(map(rewritten, value))
        if not isinstance(value, dict):
            return value
        named = {k: v for k in ("get_file", "type") if isinstance(v := value.get(k), str)}
        whole = {k: join(name, v) for k, v in named.items() if k != "type" or is_template_name(v)}
        own = {key: file for key, file in whole.items() if file in goal.files}
        return {key: own.get(key) or rewritten(part) for key, part in value.items()}

    text = goal.files[name]
    document = (
        plain(load_document(text, name, Problems())) if any(map(text.count, VERSIONS)) else None
    )
    if not isinstance(document, dict) or VERSIONS.keys().isdisjoint(document):
        return text
    # What stays the same stays text, since a server's user data may be this very file.
    return text if (whole := rewritten(document)) == document else json.dumps(whole)
