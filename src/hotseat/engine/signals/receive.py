"""Receives signals: by a resource's address, or at its signal URL from any HTTP server."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from hmac import compare_digest
from http import HTTPStatus
from typing import Any

from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.records import record_at, record_at_hook, record_named_by
from hotseat.engine.stacks.plan import Refused
from hotseat.engine.stacks.scale import Signalled, apply_policy, signal_event
from hotseat.engine.workspace import Workspace
from hotseat.execution.step import UNSET_HOOK
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.container import Scaler
from hotseat.resources.record import Record
from hotseat.resources.signals.urls import URL, SignalPath
from hotseat.resources.signals.waits import Handle
from hotseat.store.model import Event, Stack, Watch
from hotseat.store.signals import TooManySignals
from hotseat.template.values import Value, extent

MAX_BODY_BYTES = 1024 * 1024
_MAX_DEPTH = 50


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    document: Mapping[str, Value]


NO_SUCH_URL = Reply(HTTPStatus.NOT_FOUND, {"error": "no resource has this URL"})
TOO_LARGE = Reply(
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE, {"error": f"a signal is at most {MAX_BODY_BYTES:,} bytes"}
)


def addressee(workspace: Workspace, url: str) -> tuple[Stack, Record] | None:
    """The resource that was given this URL, or a URL with this path."""
    path = SignalPath.within(url)
    record = workspace.store.record(path.stack_id, path.token) if path else None
    own = SignalPath.within(record.data.get(URL, "")) if record else None
    if not (path and record and own and compare_digest(own.key, path.key)):
        return None
    stack = workspace.store.stack(path.stack_id)
    return (stack, record) if stack else None


def deliver(workspace: Workspace, path: str, body: bytes, watch: Watch | None = None) -> Reply:
    """For POST and PUT. It blocks until the signal's effect is complete, a scaling included."""
    if len(body) > MAX_BODY_BYTES:
        return TOO_LARGE
    if (found := addressee(workspace, path)) is None:
        return NO_SUCH_URL
    stack, record = found
    resource_type = type_of(record)
    # A replaced deployment may still run its DELETE action, but a replaced policy is void.
    if not resource_type.takes_signals or (record.retired and isinstance(resource_type, Scaler)):
        return NO_SUCH_URL
    try:
        details = _details(body)
        if isinstance(resource_type, Scaler):
            done = send_signal(workspace, stack, record.address, details, watch)
            status = HTTPStatus.CONFLICT if done.failed else HTTPStatus.OK
            return Reply(status, {"message": done.message, "ignored": done.ignored})
        if isinstance(resource_type, Handle) and (fault := resource_type.objection(details)):
            raise InvalidInput.because(fault)
    except InvalidInput as error:
        return Reply(HTTPStatus.BAD_REQUEST, {"error": str(error)})
    except (Refused, CannotProceed, CloudError) as error:
        return Reply(HTTPStatus.CONFLICT, {"error": str(error)})
    event = Event(time.time(), record.address, "SIGNAL_COMPLETE", "it was signalled", record.type)
    try:
        _leave(workspace, stack, record, details, event)
    except TooManySignals as error:
        return Reply(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, {"error": str(error)})
    return Reply(HTTPStatus.OK, {"message": f"{record.address} was signalled", "ignored": False})


def _leave(workspace: Workspace, stack: Stack, record: Record, details: Any, event: Event) -> None:
    signals, kind = workspace.store.signals, type_of(record)
    if isinstance(kind, Handle) and kind.counts_once(details):
        latest = signals.sent_to(stack.id, record.token, last=1)
        if latest and latest[0].details == details:
            return
    signals.add(stack.id, record.token, details, event)


def _details(body: bytes) -> Any:
    def refuse(word: str) -> None:
        raise ValueError(f"{word} is no number")

    try:
        details = json.loads(body, parse_constant=refuse) if body.strip() else None
    except (ValueError, RecursionError) as error:
        raise InvalidInput.because(f"the body is not JSON: {error}") from None
    if details is not None and not isinstance(details, dict):
        raise InvalidInput.because("the body must be a JSON object, or empty")
    if extent(details, MAX_BODY_BYTES)[1] > _MAX_DEPTH:
        raise InvalidInput.because(f"the body is nested more than {_MAX_DEPTH} deep")
    if details and UNSET_HOOK in details:
        raise InvalidInput.because("a signal URL cannot clear a hook")
    return details


def send_signal(
    workspace: Workspace,
    stack: Stack,
    address: str,
    details: Any = None,
    watch: Watch | None = None,
) -> Signalled:
    """Returns when the signal's effect is complete. It never waits for another operation."""
    there = workspace.store.records_at(stack.id, address)
    records = there if any(not one.retired for one in there) else workspace.store.records(stack.id)
    unsets_hook = isinstance(details, dict) and UNSET_HOOK in details
    record = (record_at_hook if unsets_hook else record_at)(stack, records, address)
    resource_type = type_of(record)
    if unsets_hook:
        if record.hook is None or details[UNSET_HOOK] != record.hook:
            at = f"is at the hook {record.hook}" if record.hook else "is at no hook"
            raise InvalidInput.because(f"{address} {at}")
    elif isinstance(resource_type, Scaler):
        if (policy_id := resource_type.stands_for(record)) and (
            policy := record_named_by(workspace, stack, record, policy_id)
        ):
            return send_signal(workspace, stack, policy.address, details, watch)
        return apply_policy(workspace, stack, record, resource_type, details, watch)
    elif not resource_type.takes_signals:
        raise InvalidInput.because(f"{address} ({record.written_type}) takes no signals")
    elif isinstance(resource_type, Handle) and (fault := resource_type.objection(details)):
        raise InvalidInput.because(f"{address} would ignore it: {fault}")
    _leave(workspace, stack, record, details, signal_event(record, "it was signalled"))
    return Signalled(stack, f"{address} was signalled")
