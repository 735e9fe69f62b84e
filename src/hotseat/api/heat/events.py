"""Events. One of a nested stack or group is shown twice: as a resource's, and as that stack's."""

import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from hotseat.address import Address
from hotseat.api.errors import NotFound
from hotseat.api.heat import messages
from hotseat.api.heat.paths import links, on_stack, stack_url, url_of
from hotseat.api.heat.queries import Fields, filtered, nested_depth, ordered, page
from hotseat.api.heat.stacks import masked_properties
from hotseat.api.http.request import Call
from hotseat.engine.views.scopes import ScopeView, is_container
from hotseat.engine.views.stack import timestamp
from hotseat.plan.evaluate.containers import physical_name
from hotseat.resources.record import Record
from hotseat.store.model import Event

_STACK_TYPE = "OS::Heat::Stack"


class _Holder(NamedTuple):
    name: str
    id: str


class _Told(NamedTuple):
    """An event, as one stack tells it."""

    event: Event
    holder: _Holder
    of_stack: bool

    @property
    def id(self) -> str:
        """Made from the event's number, so that it never changes."""
        own = uuid.uuid5(uuid.NAMESPACE_OID, self.holder.id).int >> 62 << 62
        return str(uuid.UUID(int=own | self.event.id))

    @property
    def name(self) -> str:
        return self.holder.name if self.of_stack else Address(self.event.address).name

    @property
    def type(self) -> str:
        return _STACK_TYPE if self.of_stack else self.event.type

    @property
    def status(self) -> str:
        return messages.resource_state(self.event)[0]


_FILTERS: Fields[_Told] = {
    "resource_name": lambda told: told.name,
    "resource_type": lambda told: told.type,
    "resource_action": lambda told: told.status.partition("_")[0],
    "resource_status": lambda told: told.status.partition("_")[2],
}
_SORT_KEYS: Fields[_Told] = {
    "event_time": lambda told: told.event.id,
    "resource_type": _FILTERS["resource_type"],
}


def _history(scope: ScopeView, depth: int = 0) -> Iterator[_Told]:
    """Oldest first. The events themselves name the nested stacks that are gone."""
    stack, own = scope.stack, _Holder(scope.name, scope.id)
    holders = {scope.address: own}
    names = {inner.id: inner.name for inner in scope.within(depth)}
    level = scope.address.count("/") + bool(scope.address)
    for event in scope.tree.events():
        address = Address(event.address)
        if address == scope.address:
            if not address or (event.physical_id == own.id and not event.hook):
                yield _Told(event, own, True)
        elif address and (holder := holders.get(address.parent)):
            yield _Told(event, holder, False)
            inner_id = event.physical_id
            if inner_id and address.count("/") - level < depth and is_container(event.type):
                name = names.get(inner_id) or physical_name(
                    stack.name, Record(inner_id, address, event.type, {})
                )
                holders[address] = _Holder(name, inner_id)
                if not event.hook:  # A hook is on the resource around the nested stack.
                    yield _Told(event, holders[address], True)


@on_stack("GET", "/events", deleted=True)
def list_events(call: Call, scope: ScopeView) -> dict[str, Any]:
    depth = nested_depth(call)
    return _listed(call, list(_history(scope, depth)), url_of(call, scope) if depth else None)


@on_stack("GET", "/resources/{resource}/events", deleted=True)
def list_events_of_resource(call: Call, scope: ScopeView) -> dict[str, Any]:
    name = call.path["resource"]
    if not (found := [told for told in _history(scope) if told.name == name]):
        raise NotFound(f"No events found for resource {name}", "HTTPNotFound")
    return _listed(call, found, None)


@on_stack("GET", "/resources/{resource}/events/{event}", deleted=True)
def show_event(call: Call, scope: ScopeView) -> dict[str, Any]:
    """Its properties are those that the resource has now."""
    for told in _history(scope):
        if told.name == call.path["resource"] and told.id == call.path["event"]:
            record = scope.tree.view.records.get(Address(told.event.address))
            properties = masked_properties(record.properties, record.hidden) if record else {}
            more = {"resource_type": told.type, "resource_properties": call.discreet(properties)}
            return {"event": _shown(call, told, None) | more}
    raise NotFound(f"No event {call.path['event']} found", "HTTPNotFound")


def _listed(call: Call, found: list[_Told], root: str | None) -> dict[str, Any]:
    # The marker may name an event that the filters leave out.
    wanted, marker = set(filtered(call, found, _FILTERS)), call.query.get("marker")
    rows = [t for t in ordered(call, found, _SORT_KEYS) if t in wanted or t.id == marker]
    return {"events": [_shown(call, told, root) for told in page(call, rows, lambda t: t.id)]}


def _shown(call: Call, told: _Told, root: str | None) -> dict[str, Any]:
    event = told.event.for_admin() if call.caller.is_admin else told.event
    holder = stack_url(call, *told.holder)
    status, reason = messages.resource_state(event)
    if told.of_stack:
        status, reason = event.status, messages.stack_reason(event.status, event.reason)
    resource = f"{holder}/resources/{quote(told.name, safe='')}"
    return {
        "id": told.id,
        "event_time": timestamp(event.time),
        "resource_name": told.name,
        "logical_resource_id": told.name,
        "physical_resource_id": event.physical_id,
        "resource_status": status,
        "resource_status_reason": call.discreet(reason),
        "links": links(
            self=f"{resource}/events/{told.id}", resource=resource, stack=holder, root_stack=root
        ),
    }
