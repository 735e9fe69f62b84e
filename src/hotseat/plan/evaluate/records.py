"""A stack's records, read as a template reads them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from hotseat.address import Address
from hotseat.diagnostics import InvalidInput
from hotseat.plan.evaluate.secrets import (
    all_secrets,
    given_secrets,
    in_attribute,
    marked_outputs,
    secrets_of,
)
from hotseat.plan.unread import UnreadMembers
from hotseat.resources.base import BadAttribute, ResourceType
from hotseat.resources.container import Container, Group
from hotseat.resources.groups.nested import NestedStack, RemoteStack
from hotseat.resources.record import Record
from hotseat.resources.registry import find_type
from hotseat.template.paths import is_template_name
from hotseat.template.secrecy import HIDDEN, Secrets, found_in, is_distinct, scalars
from hotseat.template.values import UNKNOWN, Path, Unknown, Value, is_known

__all__ = ["HIDDEN", "NESTED", "View", "type_of"]

NESTED = NestedStack()


def type_of(record: Record) -> ResourceType:
    found = NESTED if is_template_name(record.type) else find_type(record.type)
    if found is None:
        message = f"{record.address} is of the type {record.type}, which is not installed"
        raise InvalidInput.because(message, hint="install the plug-in that provides it")
    return found


class View:
    """In a plan the records are predictions; while building, what is not there yet is unknown."""

    def __init__(self, records: Iterable[Record] = (), unread: UnreadMembers | None = None) -> None:
        self.records = {record.address: record for record in records}
        self.unread = unread
        """They join the records once an attribute of their group is read."""
        self.secrets = Secrets()
        self.read: set[Address] | None = None
        """If it is a set, it gathers the resources whose attributes are read."""
        self.lent: dict[str | Unknown, Record] = {}
        """By id, the resources with secrets whose ids have been read."""

    def exists(self, address: Address) -> bool:
        return address in self.records

    def is_up(self, address: Address) -> bool:
        record = self.records.get(address)
        return record is not None and not record.failed and not record.never_created

    def owner(self, reference: Value) -> Record | None:
        """The resource whose id this is, whether or not the id is known yet."""
        if isinstance(reference, Unknown):
            return self.records.get(reference.id_of) if reference.id_of else None
        return next((r for r in self.records.values() if r.physical_id == reference), None)

    def reference(self, address: Address) -> Value:
        record = self.records.get(address)
        if record is None or record.physical_id is None:
            return Unknown(address)
        resource_type = type_of(record)
        value = resource_type.reference(record)
        if isinstance(resource_type, Container):
            if value != record.physical_id:
                self.secrets.read(_in_output(record, "OS::stack_id", value))
        elif value != record.physical_id and marked_outputs(record):
            self.secrets.read(found_in(value, all_secrets(record)))
        elif secrets := given_secrets(record):
            self.secrets.read(found_in(value, secrets))
            if isinstance(value, str | Unknown):
                self.lent[value] = record
        return value

    def lenders(self, value: Value) -> list[Record]:
        """The resources with secrets whose ids are in this value."""
        if not self.lent:
            return []
        ids = (one.strip() if isinstance(one, str) else one for one in scalars(value))
        return [self.lent[one] for one in ids if one in self.lent]

    def attribute(self, address: Address, path: Path) -> Value:
        """`path` begins with the attribute's name; an empty one gives all attributes."""
        record = self.records.get(address)
        if record is None:
            return UNKNOWN
        if self.read is not None:
            self.read.add(address)
        if self.unread and address == self.unread.group:
            self._take_in(self.unread.records)
        resource_type = type_of(record)
        if not path:
            return self._all_attributes(record, resource_type)
        name, *keys = path
        if not isinstance(name, str):
            return UNKNOWN
        if isinstance(resource_type, Container):
            if "deferred" in record.data:
                return UNKNOWN
            value = resource_type.read(record, name, keys, self)
        elif not resource_type.has_attribute(name):
            raise BadAttribute(f"{address!r} has no attribute {name!r}")
        elif record.never_created:
            return UNKNOWN
        else:
            value = resource_type.attribute(record, name, keys)
        if held := self.secrets_in(record, path, value):
            self.secrets.read(held)
        return value

    def _take_in(self, members: Sequence[Record]) -> None:
        self.records.update({record.address: record for record in members if not record.retired})
        self.secrets.learn(secrets_of(members).known)
        self.unread = None

    def secrets_in(self, record: Record, path: Path, value: Value) -> set[str]:
        """In the value of an attribute. A member's own are noted as the group reads them."""
        resource_type, name = type_of(record), str(path[0])
        if isinstance(resource_type, RemoteStack):
            names = (path[1:2] or marked_outputs(record)) if name == "outputs" else ()
            return {one for output in names for one in _in_output(record, str(output), value)}
        if isinstance(resource_type, Group):
            return set(filter(is_distinct, found_in(value, given_secrets(record))))
        if isinstance(resource_type, NestedStack):
            return _in_output(record, resource_type.output_behind(name), value)
        if name not in record.hidden and value == record.properties.get(name):
            return set()  # It was given in clear, so it holds a secret's text only by chance.
        found = (
            in_attribute(record, resource_type, name, value)
            if record.hidden or record.secrets
            else set()
        )
        declared = resource_type.attributes.get(name)
        if resource_type.has_open_attributes or (declared and declared.reported):
            found |= self.secrets.found_in(value)
        elif resource_type.kind and (others := self.secrets.found_in(value) - found):
            found |= others & self._related_secrets(record)
        return found if is_known(value) or not (declared and declared.secret) else found | {""}

    def _related_secrets(self, record: Record) -> set[str]:
        """A volume shows the attachment that names it, and a port the subnets that it names."""
        shown = set(scalars(record.attributes))
        return {
            secret
            for other in self.records.values()
            if (secrets := given_secrets(other))
            if other.physical_id in shown or record.physical_id in scalars(other.properties)
            for secret in secrets
        }

    def _all_attributes(self, record: Record, resource_type: ResourceType) -> Value:
        if "deferred" in record.data:
            return UNKNOWN
        found = {}
        for name in record.attributes if resource_type is NESTED else resource_type.attributes:
            if name != "show":  # Heat leaves it out, even where it is an output.
                with suppress(BadAttribute):
                    found[name] = self.attribute(record.address, [name])
        return found


def _in_output(record: Record, name: str, value: Value) -> set[str]:
    """The secrets in a nested stack's output, or in the part of it that `value` is."""
    if name not in marked_outputs(record):
        return set()
    return found_in(value, all_secrets(record)) | (set() if is_known(value) else {""})
