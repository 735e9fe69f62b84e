"""Finds the record that a user means by an address."""

from collections.abc import Sequence

from hotseat.diagnostics import InvalidInput, did_you_mean
from hotseat.engine.workspace import Workspace
from hotseat.resources.record import Record
from hotseat.store.model import Stack


def record_at(stack: Stack, records: Sequence[Record], address: str) -> Record:
    current = {str(record.address): record for record in records if not record.retired}
    if address not in current:
        hint = did_you_mean(address, current)
        raise InvalidInput.because(f"the stack {stack.name} has no resource {address!r}", hint=hint)
    return current[address]


def record_at_hook(stack: Stack, records: Sequence[Record], address: str) -> Record:
    """The one that waits there, if any does. It may be one that has been replaced already."""
    waiting = (record for record in records if record.hook and record.address == address)
    return next(waiting, None) or record_at(stack, records, address)


def load_record(workspace: Workspace, stack: Stack, address: str) -> Record:
    """The stack's other records are read only to say which one may have been meant."""
    there = [r for r in workspace.store.records_at(stack.id, address) if not r.retired]
    return record_at(stack, there or workspace.store.records(stack.id), address)


def record_named_by(
    workspace: Workspace, stack: Stack, reader: Record, physical_id: str
) -> Record | None:
    """As a rule it is one that the reader needs, and then no other is read."""
    store = workspace.store
    needed = (record for at in reader.needs for record in store.records_at(stack.id, at))
    found = next((record for record in needed if record.physical_id == physical_id), None)
    return found or next((r for r in store.records(stack.id) if r.physical_id == physical_id), None)
