"""A stack's records, read as a template reads them."""

import json
from collections.abc import Iterable
from contextlib import suppress

from hotseat.address import Address
from hotseat.diagnostics import InvalidInput
from hotseat.resources.base import BadAttribute, ResourceType
from hotseat.resources.container import Container
from hotseat.resources.groups.nested import NestedStack, RemoteStack
from hotseat.resources.record import Record
from hotseat.resources.registry import find_type
from hotseat.template.library import is_template_name
from hotseat.template.values import UNKNOWN, Path, Unknown, Value

HIDDEN = "(hidden)"
NESTED = NestedStack()
_SHORTEST_SECRET = 3


def type_of(record: Record) -> ResourceType:
    found = NESTED if is_template_name(record.type) else find_type(record.type)
    if found is None:
        message = f"{record.address} is of the type {record.type}, which is not installed"
        raise InvalidInput.because(message, hint="install the plug-in that provides it")
    return found


def output_mark(name: str) -> str:
    """How `Record.hidden` names an attribute or output, apart from a property."""
    return f"attribute:{name}"


class Secrets:
    """Notices when a secret is read, and takes secrets out of messages."""

    def __init__(self) -> None:
        self.reads = 0
        """A value is secret if this rose while it was evaluated."""
        self._texts: set[str] = set()

    def keep(self, value: Value) -> None:
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                self.keep(item)
        elif isinstance(value, str | int | float) and len(text := str(value)) >= _SHORTEST_SECRET:
            self._texts |= {text, repr(text)[1:-1], json.dumps(text)[1:-1]}

    def read(self, value: Value) -> Value:
        self.reads += 1
        self.keep(value)
        return value

    def redact(self, message: str) -> str:
        for text in sorted((t for t in self._texts if t in message), key=len, reverse=True):
            message = message.replace(text, HIDDEN)
        return message


class View:
    """In a plan the records are predictions; while building, what is not there yet is unknown."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.records = {record.address: record for record in records}
        self.secrets = Secrets()
        self.read: set[Address] | None = None
        """If it is a set, it gathers the resources whose attributes are read."""

    def exists(self, address: Address) -> bool:
        return address in self.records

    def is_up(self, address: Address) -> bool:
        record = self.records.get(address)
        return record is not None and not record.failed and not record.unborn

    def owner(self, reference: Value) -> Record | None:
        """The resource whose id this is, whether or not the id is known yet."""
        if isinstance(reference, Unknown):
            return self.records.get(reference.id_of) if reference.id_of else None
        return next((r for r in self.records.values() if r.physical_id == reference), None)

    def reference(self, address: Address) -> Value:
        record = self.records.get(address)
        if record is None or record.physical_id is None:
            return Unknown(address)
        value = type_of(record).reference(record)
        derived = record.hidden and value != record.physical_id
        return self.secrets.read(value) if derived and _has_secret_attribute(record) else value

    def attribute(self, address: Address, path: Path) -> Value:
        """`path` begins with the attribute's name; an empty one gives all attributes."""
        record = self.records.get(address)
        if record is None:
            return UNKNOWN
        if self.read is not None:
            self.read.add(address)
        kind = type_of(record)
        if not path:
            return self._all_attributes(record, kind)
        name, *keys = path
        if not isinstance(name, str):
            return UNKNOWN
        if isinstance(kind, Container):
            if "deferred" in record.data:
                return UNKNOWN
            value = kind.read(record, name, keys, self)
        elif not kind.has_attribute(name):
            raise BadAttribute(f"{address!r} has no attribute {name!r}")
        elif record.unborn:
            return UNKNOWN
        else:
            value = kind.attribute(record, name, keys)
        secret = record.hidden and _is_secret(record, kind, name)
        return self.secrets.read(value) if secret else value

    def _all_attributes(self, record: Record, kind: ResourceType) -> Value:
        if "deferred" in record.data:
            return UNKNOWN
        found = {}
        for name in record.attributes if kind is NESTED else kind.attributes:
            with suppress(BadAttribute):
                found[name] = self.attribute(record.address, [name])
        return found


def _has_secret_attribute(record: Record) -> bool:
    return any(mark.startswith(output_mark("")) for mark in record.hidden)


def _is_secret(record: Record, kind: ResourceType, name: str) -> bool:
    if output_mark(name) in record.hidden:
        return True
    if isinstance(kind, RemoteStack):
        return _has_secret_attribute(record)
    if isinstance(kind, Container):
        return False
    # What a cloud makes up, such as an address, does not give a secret property away.
    return kind.kind is None or name == "show" or name in record.hidden
