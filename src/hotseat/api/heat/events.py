"""Events. One of a nested stack or group is shown twice: as a resource's, and as that stack's."""

import uuid
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from heapq import merge
from itertools import chain, islice
from operator import attrgetter
from typing import Any, NamedTuple
from urllib.parse import quote

from hotseat.address import Address
from hotseat.api.errors import NotFound
from hotseat.api.heat import messages
from hotseat.api.heat.paths import links, on_stack, stack_url, url_of
from hotseat.api.heat.queries import (
    Fields,
    is_descending,
    limit_of,
    nested_depth,
    ordered,
    sort_keys,
    wanted_by,
)
from hotseat.api.heat.stacks import masked_properties
from hotseat.api.http.request import Call
from hotseat.engine.views.scopes import ScopeView, is_container
from hotseat.engine.views.stack import timestamp
from hotseat.store.model import Event

_STACK_TYPE = "OS::Heat::Stack"
_NUMBER_BITS = 62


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
        own = uuid.uuid5(uuid.NAMESPACE_OID, self.holder.id).int >> _NUMBER_BITS << _NUMBER_BITS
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


class _History:
    """The events of a stack and of those in it, to some depth. It reads only what is asked for."""

    def __init__(self, scope: ScopeView, depth: int = 0) -> None:
        self._scope, self._depth, self._own = scope, depth, _Holder(scope.name, scope.id)
        self._lives: dict[Address, list[Event]] = {}

    def read(self, *, newest_first: bool = False, start: int | None = None) -> Iterator[_Told]:
        at = self._scope.address
        scan = partial(self._scope.tree.events, newest_first=newest_first, start=start)
        events = scan() if self._depth else scan(parent=at)
        if at and not self._depth:
            events = merge(events, scan(address=at), key=attrgetter("id"), reverse=newest_first)
        for event in events:
            told = list(self._as_told(event))
            yield from reversed(told) if newest_first else told

    def of_resource(self, name: str, *, newest_first: bool, start: int | None) -> Iterator[_Told]:
        scope = self._scope
        if name == scope.name:
            found = self.read(newest_first=newest_first, start=start)
        else:
            address = scope.address.child(name)
            events = scope.tree.events(newest_first=newest_first, start=start, address=address)
            found = (told for event in events for told in self._as_told(event))
        return (told for told in found if told.name == name)

    def _as_told(self, event: Event) -> Iterator[_Told]:
        address = Address(event.address)
        if address == self._scope.address:
            if not address or (event.physical_id == self._own.id and not event.hook):
                yield _Told(event, self._own, True)
        elif address and (holder := self._holder(address.parent, event)):
            yield _Told(event, holder, False)
            # A hook is on the resource around the nested stack.
            is_of_stack = event.physical_id and not event.hook and is_container(event.type)
            if is_of_stack and (inner := self._holder(address, event)):
                yield _Told(event, inner, True)

    def _holder(self, address: Address, at: Event) -> _Holder | None:
        """The nested stack that stood there then. The events themselves name one that is gone."""
        scope = self._scope
        if address == scope.address:
            return self._own
        level = address.count("/") - scope.address.count("/") + (not scope.address)
        if not address or level > self._depth or not address.within(scope.address):
            return None
        if address not in self._lives:
            events = scope.tree.events(address=address)
            self._lives[address] = [e for e in events if e.physical_id and is_container(e.type)]
        earlier = bisect_right(self._lives[address], at.id, key=attrgetter("id"))
        if not earlier:
            return None
        life = self._lives[address][earlier - 1]
        return _Holder(scope.tree.name_of_nested(life), str(life.physical_id))


@on_stack("GET", "/events", deleted=True)
def list_events(call: Call, scope: ScopeView) -> dict[str, Any]:
    depth = nested_depth(call)
    return _listed(call, _History(scope, depth).read, url_of(call, scope) if depth else None)


@on_stack("GET", "/resources/{resource}/events", deleted=True)
def list_events_of_resource(call: Call, scope: ScopeView) -> dict[str, Any]:
    read = partial(_History(scope).of_resource, name := call.path["resource"])
    if not any(read(newest_first=True, start=None)):
        raise NotFound(f"No events found for resource {name}", "HTTPNotFound")
    return _listed(call, read, None)


@on_stack("GET", "/resources/{resource}/events/{event}", deleted=True)
def show_event(call: Call, scope: ScopeView) -> dict[str, Any]:
    """Its properties are those that the resource has now."""
    read = partial(_History(scope).of_resource, call.path["resource"], newest_first=False)
    if (found := _from(read, call.path["event"])) is None:
        raise NotFound(f"No event {call.path['event']} found", "HTTPNotFound")
    record = scope.tree.view.records.get(Address((told := next(found)).event.address))
    properties = masked_properties(record.properties, record.hidden) if record else {}
    more = {"resource_type": told.type, "resource_properties": call.discreet(properties)}
    return {"event": _shown(call, told, None) | more}


def _from(read: Callable[..., Iterator[_Told]], told_id: str) -> Iterator[_Told] | None:
    """The one with this id, and all that follow it."""
    try:
        number = uuid.UUID(told_id).int % 2**_NUMBER_BITS
    except ValueError:
        return None
    for told in (found := read(start=number)):
        if told.id == told_id:
            return chain([told], found)
        if told.event.id != number:
            break
    return None


def _listed(call: Call, read: Callable[..., Iterator[_Told]], root: str | None) -> dict[str, Any]:
    marker, keys = call.query.get("marker", ""), sort_keys(call, _SORT_KEYS)
    if keys[:1] == ["resource_type"]:
        rows = ordered(call, list(read(newest_first=False, start=None)), _SORT_KEYS)
        after = next((at + 1 for at, told in enumerate(rows) if told.id == marker), 0)
        following: Iterator[_Told] = iter(rows[after:])
    else:
        read = partial(read, newest_first=is_descending(call, keys))
        marked = _from(read, marker)
        following = islice(marked, 1, None) if marked else read(start=None)
    wanted = filter(wanted_by(call, _FILTERS), following)
    return {"events": [_shown(call, told, root) for told in islice(wanted, limit_of(call))]}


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
