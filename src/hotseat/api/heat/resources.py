"""A stack's resources: listing and showing them, signals, and marking one unhealthy."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

from starlette.responses import Response

from hotseat.api.errors import BadRequest, NotFound
from hotseat.api.heat.paths import links, on_stack, url_of
from hotseat.api.heat.queries import Fields, filtered, flag, nested_depth, truth
from hotseat.api.http.masking import MASK
from hotseat.api.http.request import Call
from hotseat.api.http.routing import reply
from hotseat.diagnostics import InvalidInput
from hotseat.engine.signals.polls import metadata_of
from hotseat.engine.signals.receive import send_signal
from hotseat.engine.stacks.edit import mark_unhealthy
from hotseat.engine.views.scopes import ScopeView, is_container, resource_type_named
from hotseat.engine.views.stack import timestamp
from hotseat.plan.evaluate.records import NESTED
from hotseat.plan.evaluate.secrets import given_secrets, shown_id
from hotseat.resources.base import BadAttribute
from hotseat.resources.record import Record, State, Verb
from hotseat.resources.signals.waits import Handle
from hotseat.template.secrecy import masked
from hotseat.template.values import is_known

_NOT_BEGUN = "INIT_COMPLETE"


class _Resource(NamedTuple):
    scope: ScopeView
    name: str
    type: str
    record: Record | None
    """None until its creation begins."""

    @property
    def status(self) -> str:
        record = self.record
        return _NOT_BEGUN if record is None or record.hook == "pre-create" else record.status

    @property
    def physical_id(self) -> str:
        return str((self.record and self.record.physical_id) or "")

    def shown_id(self, call: Call) -> str:
        if call.caller.may_write or self.record is None:
            return self.physical_id
        return shown_id(self.record, MASK) or ""


_FILTERS: Fields[_Resource] = {
    "name": lambda resource: resource.name,
    "type": lambda resource: resource.type,
    "action": lambda resource: resource.status.partition("_")[0],
    "status": lambda resource: resource.status.partition("_")[2],
    "id": lambda resource: resource.record and resource.record.token,
    "physical_resource_id": lambda resource: resource.physical_id,
}


def _resources(scope: ScopeView) -> Iterator[_Resource]:
    for record in scope.records:
        yield _Resource(scope, record.address.name, record.written_type, record)
    life = scope.record or scope.stack
    if life.state is not State.COMPLETE and life.verb is not Verb.DELETE and scope.template:
        for name, written in scope.template.resources.items():
            if written.condition is None and not scope.tree.view.exists(scope.address.child(name)):
                yield _Resource(scope, name, written.type, None)


def _named(call: Call, scope: ScopeView) -> _Resource:
    name, resources = call.path["resource"], list(_resources(scope))
    for read in (_FILTERS["name"], _FILTERS["physical_resource_id"]):
        if found := next((resource for resource in resources if read(resource) == name), None):
            return found
    message = f"The Resource ({name}) could not be found in Stack {scope.name}."
    raise NotFound(message, "ResourceNotFound")


def _begun(call: Call, scope: ScopeView) -> Record:
    resource = _named(call, scope)
    if resource.record is None:
        message = f"The Resource ({resource.name}) is not available."
        raise NotFound(message, "ResourceNotAvailable")
    return resource.record


@on_stack("GET", "/resources", deleted=True)
def list_resources(call: Call, scope: ScopeView) -> dict[str, Any]:
    if unknown := sorted(call.query.keys() - {*_FILTERS, "nested_depth", "with_detail"}):
        raise BadRequest(f"Invalid filter parameters {unknown}")
    found = [one for inner in scope.within(nested_depth(call)) for one in _resources(inner)]
    show = _detail if flag(call, "with_detail") else _summary
    return {"resources": [show(call, one) for one in filtered(call, found, _FILTERS)]}


@on_stack("GET", "/resources/{resource}")
def show_resource(call: Call, scope: ScopeView) -> dict[str, Any]:
    return {"resource": _detail(call, _named(call, scope))}


def _summary(call: Call, resource: _Resource) -> dict[str, Any]:
    scope, name, written_type, record = resource
    holder, life = url_of(call, scope), record or scope.stack
    inner = ScopeView(scope.tree, record.address) if record and is_container(record.type) else None
    shown = {
        "resource_name": name,
        "logical_resource_id": name,
        "physical_resource_id": resource.shown_id(call),
        "resource_type": written_type,
        "resource_status": resource.status,
        "resource_status_reason": call.discreet(record.reason) or "state changed" if record else "",
        "creation_time": timestamp(life.created_at),
        "updated_time": timestamp(life.updated_at or life.created_at),
        "required_by": scope.tree.required_by.get(scope.address.child(name), []),
        "links": links(
            self=f"{holder}/resources/{quote(name, safe='')}",
            stack=holder,
            nested=url_of(call, inner) if inner else None,
        ),
    }
    return shown | ({"parent_resource": scope.address.name} if scope.address else {})


def _detail(call: Call, resource: _Resource) -> dict[str, Any]:
    template, record = resource.scope.template, resource.record
    written = template.resources.get(resource.name) if template else None
    attributes = _attributes(call, resource.scope, record) if record else {}
    return _summary(call, resource) | {
        "description": (written and written.description) or "",
        "attributes": call.discreet(attributes),
    }


def _attributes(call: Call, scope: ScopeView, record: Record) -> dict[str, Any]:
    """As in Heat, a cloud object's attributes are all that the cloud shows of it."""
    resource_type, view = resource_type_named(record.type), scope.tree.view
    if resource_type is None:
        return {}
    asked = call.query.getlist("with_attr")

    def read(name: str) -> Any:
        view.secrets.take()
        with suppress(BadAttribute, InvalidInput):
            value = view.attribute(record.address, [name])
            if not call.caller.may_write:
                if resource_type is NESTED and ScopeView(
                    scope.tree, record.address
                ).output_is_secret(name):
                    return MASK
                value = masked(value, view.secrets.take(), MASK)
            return value if is_known(value) else None
        return None

    names = record.attributes if resource_type is NESTED else resource_type.attributes
    seen = read("show") if resource_type.kind else None
    return (seen if isinstance(seen, dict) else {}) | {n: read(n) for n in (*names, *asked)}


@on_stack("GET", "/resources/{resource}/metadata")
def show_metadata(call: Call, scope: ScopeView) -> dict[str, Any]:
    record = _named(call, scope).record
    metadata = metadata_of(call.workspace, scope.stack, record) if record else {}
    if not call.caller.may_write:  # A deployment's inputs may come from hidden parameters.
        metadata = {key: value for key, value in metadata.items() if key != "deployments"}
        metadata = masked(metadata, given_secrets(record) if record else (), MASK)
    return {"metadata": call.discreet(metadata)}


@on_stack("POST", "/resources/{resource}/signal")
def signal_resource(call: Call, scope: ScopeView) -> Response:
    record, stack, service = _begun(call, scope), scope.stack, call.service
    resource_type, details = resource_type_named(record.type), call.json
    if isinstance(resource_type, Handle) and (fault := resource_type.objection(details)):
        raise BadRequest(fault)
    try:
        workspace = service.tenants.workspace_of(stack, service.dispatcher)
        send_signal(workspace, stack, record.address, details)
    except InvalidInput as error:
        raise BadRequest(str(error), "ResourceActionNotSupported") from None
    return reply(None)


@on_stack("PATCH", "/resources/{resource}")
def mark_resource(call: Call, scope: ScopeView) -> Response:
    record = _begun(call, scope)
    if unknown := sorted(call.body.keys() - {"mark_unhealthy", "resource_status_reason"}):
        raise BadRequest(f"Invalid keys in resource mark unhealthy {unknown}")
    unhealthy = truth("mark_unhealthy", call.body.get("mark_unhealthy"))
    reason = call.optional("resource_status_reason", str) or "state changed by mark unhealthy"
    mark_unhealthy(call.workspace, scope.stack, record.address, reason, unhealthy=unhealthy)
    return reply(None)
