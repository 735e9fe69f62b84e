"""Works out which secrets a resource is given, and notes them in its record."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from hotseat.plan.evaluate.records import View, type_of
from hotseat.plan.evaluate.secrets import (
    EXTERNAL_ID,
    METADATA,
    given_secrets,
    marked_outputs,
    output_mark,
)
from hotseat.resources.base import Properties, ResourceType
from hotseat.resources.container import Container
from hotseat.resources.record import Record
from hotseat.template.schema import Property
from hotseat.template.secrecy import Secrets, derived, found_in, is_distinct, texts
from hotseat.template.values import Value

if TYPE_CHECKING:
    from hotseat.plan.definition import Definition


def secrets_by_name(
    resource_type: ResourceType, definition: "Definition", properties: Properties
) -> dict[str, set[str]]:
    """The secrets in each of the checked properties, and in the metadata and the external id."""
    found = {
        name: definition.secrets[name]
        for name in (METADATA, EXTERNAL_ID)
        if name in definition.secrets
    }
    written = definition.properties if isinstance(definition.properties, dict) else {}
    # A secret that was given under an old name may now stand under any new one.
    renamed = {
        one for name in written.keys() - properties for one in definition.secrets.get(name, ())
    }
    for name, value in properties.items() if definition.secrets else ():
        if name in definition.secrets:
            found[name] = derived(definition.secrets[name], written.get(name), value)
        elif held := found_in(value, renamed):
            found[name] = held
    for name, value in declared_secrets(resource_type, properties).items():
        found[name] = found.get(name, set()) | texts(value)
    return found


def declared_secrets(resource_type: ResourceType, properties: Properties) -> dict[str, list[Value]]:
    """By property, the values that the type says are secret, wherever they came from."""
    return {
        name: list(_secret_values(resource_type.properties[name], properties[name]))
        for name in _declared(resource_type)[0]
        if name in properties
    } | dict(resource_type.secrets_in(properties))


def _secret_values(schema: Property, value: Value) -> Iterator[Value]:
    inner = {key: one for key, one in (schema.keys or {}).items() if _holds_secret(one)}
    if inner and isinstance(value, dict):
        for key, one in inner.items():
            yield from _secret_values(one, value.get(key))
    elif schema.secret:
        yield value
    elif schema.items and isinstance(value, list):
        for item in value:
            yield from _secret_values(schema.items, item)


def _holds_secret(schema: Property) -> bool:
    inner = [*(schema.keys or {}).values(), *([schema.items] if schema.items else [])]
    return schema.secret or any(map(_holds_secret, inner))


@cache
def _declared(resource_type: ResourceType) -> tuple[list[str], list[str]]:
    return (
        [name for name, schema in resource_type.properties.items() if _holds_secret(schema)],
        [
            output_mark(name)
            for name, attribute in resource_type.attributes.items()
            if attribute.secret
        ],
    )


def take_as_secret(view: View, definition: "Definition", value: Value) -> None:
    """A hidden parameter or a secret property is given this value, perhaps in clear.

    It is then secret where it came from too, and so are the parameters that it was made of.
    """
    secrets = view.secrets
    secrets.keep(value)
    for text in filter(is_distinct, texts(value) - secrets.written):
        if found_in(text, definition.all_secrets) or view.owner(text):
            continue
        inputs = set(filter(is_distinct, texts(list(definition.inputs))))
        parts = set() if text in inputs else {one for one in inputs if one in text}
        secrets.written |= {text, *parts}
        secrets.learn(parts)


def mark(
    record: Record, resource_type: ResourceType, definition: "Definition", properties: Properties
) -> None:
    """Add the secrets of this definition. Those of the one before stay until `settle`."""
    given = definition.secrets or definition.lenders or record.hidden or record.secrets
    if not (given or any(_declared(resource_type)) or resource_type.secrets_in(properties)):
        record.secrets = []
        return
    found = secrets_by_name(resource_type, definition, properties)
    secrets = {one for held in found.values() for one in held}
    for lender in definition.lenders:
        if resource_type.kind:
            secrets.update(filter(is_distinct, given_secrets(lender)))
        elif type_of(lender).kind is None:
            secrets.update(given_secrets(lender))
    record.secrets = sorted(secrets.union(given_secrets(record)) - {""})
    record.hidden = list(dict.fromkeys((*record.hidden, *found, *_declared(resource_type)[1])))


def keep_former(planned: Record, record: Record, secrets: Secrets) -> None:
    """A secret that was changed stays one for as long as the standing record remembers it."""
    dropped = set(given_secrets(record)).difference(given_secrets(planned))
    secrets.released |= found_in([planned.properties, planned.metadata], dropped)
    former = filter(is_distinct, _remembered(record, dropped - secrets.released))
    planned.secrets = sorted({*given_secrets(planned), *former})


def settle(record: Record, planned: Record, definition: "Definition") -> None:
    """The record has its new properties, so what is no longer secret loses its mark."""
    resource_type, secrets = type_of(record), set(given_secrets(planned))
    outputs = marked_outputs(record) if isinstance(resource_type, Container) else []
    in_outputs = found_in([record.attributes.get(name) for name in outputs], given_secrets(record))
    record.hidden = [name for name in planned.hidden if name in record.properties]
    record.hidden += map(output_mark, outputs)
    record.secrets = sorted(in_outputs | _remembered(record, secrets))
    mark(record, resource_type, definition, record.properties)


def _remembered(record: Record, secrets: set[str]) -> set[str]:
    return found_in([record.attributes, record.data], secrets)
