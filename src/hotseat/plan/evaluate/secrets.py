"""What a record says of its secrets, and which of its values hold one."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from hotseat.resources.base import ResourceType
from hotseat.resources.record import Record
from hotseat.resources.signals.urls import URL
from hotseat.template.secrecy import HIDDEN, Secrets, found_in, is_distinct, scalars, texts
from hotseat.template.values import Value

# How `Record.hidden` and a definition name its parts that are no properties.
METADATA, UPDATE_POLICY, EXTERNAL_ID = "resource metadata", "resource update_policy", "external_id"
OLDER = "(marked by value)"
"""In `Record.hidden` until the next operation, which thus finds that it must save the record."""
_OUTPUT = "attribute:"


def output_mark(name: str) -> str:
    """How `Record.hidden` names an attribute or output, apart from a property."""
    return _OUTPUT + name


def marked_outputs(record: Record) -> list[str]:
    return [mark.removeprefix(_OUTPUT) for mark in record.hidden if mark.startswith(_OUTPUT)]


def given_secrets(record: Record) -> Collection[str]:
    """Those that came into it from its definition."""
    if record.secrets is None:
        return texts([record.properties.get(name) for name in record.hidden])
    return record.secrets


def all_secrets(record: Record) -> set[str]:
    """Those that it was given, and those that it made."""
    url = {record.data[URL]} if URL in record.data else set()
    secrets = {*given_secrets(record), *url}
    for name in marked_outputs(record):
        value = record.attributes.get(name)
        # The words around a URL, or around a nested stack's secret, are not secret themselves.
        secrets |= found_in(value, secrets) or texts(value)
    return secrets


def secrets_of(records: Iterable[Record], values: Value = None) -> Secrets:
    """Those of a stack, given the values of its hidden parameters."""
    secrets = Secrets()
    secrets.keep(values)
    for record in records:
        if record.secrets or record.hidden or URL in record.data:
            secrets.learn(all_secrets(record))
    return secrets


def in_attribute(record: Record, resource_type: ResourceType, name: str, value: Value) -> set[str]:
    """The secrets in an attribute, or a part of one, of a resource that is no container."""
    secrets, given = all_secrets(record), given_secrets(record)
    if name == "show" and secrets and isinstance(show := record.attributes.get(name), dict):
        # Nova gives it back in Base64.
        secrets |= texts([part for key, part in show.items() if key.endswith("user_data")])
    found = found_in(value, secrets)
    declared = resource_type.attributes.get(name)
    if (
        given
        and resource_type.kind is None
        and name != "show"
        and not (declared and declared.reported)
    ):
        # A cloud gives back what it was given, but a type may have encoded it.
        written = {one for one in scalars(value) if one and isinstance(one, str)}
        found |= written - texts(record.properties)
    return found


def shown_id(record: Record, mask: str = HIDDEN) -> str | None:
    """Its physical id, unless that is made of a secret, as a key pair's is of its name."""
    if not isinstance(record.physical_id, str):
        return None
    return mask if found_in(record.physical_id, given_secrets(record)) else record.physical_id


def mark_older(records: Sequence[Record], values: Value) -> None:
    """Find the secrets in records that do not list them, as those of 0.1.0 do not."""
    older = [record for record in records if record.secrets is None]
    if not older:
        return
    made = (replace(r, secrets=[]) for r in records if "output_errors" not in r.data)
    known = secrets_of(made, values).known
    for record in older:
        marked = [record.properties.get(name) for name in record.hidden]
        record.secrets = sorted(
            {s for part in marked for s in found_in(part, known) or texts(part)}
        )
    # A group's whole definition is one property, most of which is no secret.
    known |= {
        s for r in older if "members" not in r.data for s in given_secrets(r) if is_distinct(s)
    }
    for record in older:
        parts = {**record.properties, METADATA: record.metadata}
        holding = [name for name, part in parts.items() if found_in(part, known)]
        held = found_in([parts, record.data.get("config")], known)
        record.secrets = sorted({*given_secrets(record), *held})
        record.hidden = list(dict.fromkeys((*record.hidden, *holding, OLDER)))
    lenders = [record for record in older if record.secrets and "config" in record.attributes]
    for lender in lenders:
        for record in older:
            lent = set(given_secrets(lender)).difference(given_secrets(record))
            if lent and lender.physical_id in texts(record.properties):
                record.secrets = sorted({*given_secrets(record), *lent})
                if "config" in record.attributes:
                    record.hidden.append(output_mark("config"))
                    lenders.append(record)
