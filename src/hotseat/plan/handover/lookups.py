"""What a type is told while it lists its holdings: of the stack before a plan, or after it."""

import re
from collections.abc import Hashable, Iterable

from hotseat.clouds.interface import CloudError, CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.inventory.model import Flavor
from hotseat.plan.evaluate.lookups import StackLookups
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.evaluate.regions import is_seen_from
from hotseat.resources.record import Record
from hotseat.template.values import Unknown, Value

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class RecordLookups:
    def __init__(self, records: Iterable[Record], stack: StackLookups) -> None:
        self._stack, self.lacks = stack, stack.lacks
        self._by_id: dict[Hashable, Record] = {}
        self._by_name: dict[tuple[Kind | None, str], Record] = {}
        for record in (one for one in records if is_seen_from(stack.region, one)):
            # An interface may go by its port's id, and a watcher by that of what it watches.
            if record.physical_id not in self._by_id or not _borrows_id(record):
                self._by_id[record.physical_id] = record
            if isinstance(name := record.properties.get("name"), str):
                self._by_name.setdefault((type_of(record).kind, name), record)

    def lookup(self, reference: Value) -> Record | None:
        record = self._by_id.get(reference) if isinstance(reference, str | Unknown) else None
        return None if record is None or record.external else record

    def find(self, kind: Kind, reference: Value) -> CloudObject | None:
        if not (reference and isinstance(reference, str)) or self.lookup(reference):
            return None
        found = self._stack.catalog.resolve(kind, reference)
        return None if isinstance(found, CloudError) else found

    def identity(self, kind: Kind, reference: Value) -> Hashable:
        if isinstance(reference, Unknown):
            return reference
        # An id is not asked about, or a large stack would cost a call for each port that Nova made.
        if (name := str(reference)) in self._by_id or _UUID.fullmatch(name):
            return name
        if record := self._by_name.get((kind, name)):
            return record.physical_id
        found = self.find(kind, name)
        return found["id"] if found else name

    def flavor(self, reference: Value) -> Flavor | None:
        return self._stack.flavor(reference)


def _borrows_id(record: Record) -> bool:
    return type_of(record).is_stateless or not type_of(record).owns_object
