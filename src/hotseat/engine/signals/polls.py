"""Answers the agents on servers, which poll for their deployments."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus

from hotseat.clouds.kinds import Kind
from hotseat.engine.signals.receive import NO_SUCH_URL, Reply, addressee
from hotseat.engine.software import offered_by
from hotseat.engine.workspace import Workspace
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.record import Record
from hotseat.resources.signals.agent import AGENT, DEPLOYED, SETTINGS, agent_settings
from hotseat.resources.signals.offers import FETCHED, awaits_fetch, in_order, offers_to
from hotseat.resources.signals.urls import URL
from hotseat.store.model import Event, Stack
from hotseat.store.signals import TooManySignals
from hotseat.template.values import Value


def consult(workspace: Workspace, path: str, *, is_head: bool = False) -> Reply:
    """For GET and HEAD. Only a server's URL tells anything."""
    found = addressee(workspace, path)
    if found is None or not _is_server(found[1]):
        return NO_SUCH_URL
    if is_head:  # An agent asks for the headers before each poll, and learns nothing from them.
        return Reply(HTTPStatus.OK, {})
    stack, server = found
    deployments = workspace.store.deployments_on(str(server.physical_id), stack)
    metadata = _metadata(workspace, stack, server, deployments)
    for stack_id, deployment in deployments:
        if awaits_fetch(deployment):
            _note_fetch(workspace, stack_id, deployment)
    return Reply(HTTPStatus.OK, metadata)


def metadata_of(workspace: Workspace, stack: Stack, record: Record) -> Mapping[str, Value]:
    """A resource's metadata as Heat serves it, which for a server includes its deployments."""
    if not _is_server(record):
        return record.metadata
    deployments = workspace.store.deployments_on(str(record.physical_id), stack)
    return _metadata(workspace, stack, record, deployments)


def _is_server(record: Record) -> bool:
    return type_of(record).kind is Kind.SERVER or record.type == DEPLOYED


def _metadata(
    workspace: Workspace, stack: Stack, server: Record, deployments: Sequence[tuple[str, Record]]
) -> Mapping[str, Value]:
    server_id, metadata = str(server.physical_id), dict(server.metadata)
    offers: list[Mapping[str, Value]] = [*offers_to(server_id, (one for _, one in deployments))]
    # A stack of the command line has another owner than the callers of its project.
    for owner in dict.fromkeys((stack.owner, stack.project_id)):
        offers += offered_by(workspace, owner, server_id)
    # An agent may ask before the server's attributes are known, and must not lose its settings.
    if AGENT in server.data:
        metadata[SETTINGS] = agent_settings(server.metadata, server.data[URL])
    if offers or AGENT in server.data:
        metadata["deployments"] = in_order(offers)
    return metadata


def _note_fetch(workspace: Workspace, stack_id: str, deployment: Record) -> None:
    store, note = workspace.store, {FETCHED: deployment.data["offer"]["id"]}
    if all(one.details != note for one in store.signals.sent_to(stack_id, deployment.token)):
        said = "the agent has fetched it"
        event = Event(time.time(), deployment.address, "SIGNAL_COMPLETE", said, deployment.type)
        with suppress(TooManySignals):  # The agent must get its deployments all the same.
            store.signals.add(stack_id, deployment.token, note, event)
