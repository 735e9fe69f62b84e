"""The map of a whole cloud, and why any one of its servers stands where it does."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from hotseat.clouds.interface import Cloud, Occupant
from hotseat.diagnostics import InvalidInput, did_you_mean
from hotseat.engine.cloud.occupancy import Occupancy, survey_occupancy
from hotseat.engine.cloud.unmanaged import unmanaged_seats
from hotseat.engine.results.hosts import CloudMap, HostExplanation, MapServer
from hotseat.engine.views.hosts import explain_seat
from hotseat.engine.views.map import map_of, redact_server, server_of
from hotseat.engine.views.server_facts import surveyed_facts
from hotseat.engine.workspace import Workspace
from hotseat.plan.evaluate.secrets import secrets_of
from hotseat.plan.rules.seats import Seat
from hotseat.store.model import Stack
from hotseat.template.secrecy import Secrets, masked


def whole_cloud_map(workspace: Workspace, cloud: Cloud, may_open: Collection[str]) -> CloudMap:
    """Every server. That of a stack has the key `stack:address`, and its stack for a group.

    Only the ids of stacks that the caller `may_open` are told.
    """
    now = survey_occupancy(workspace, cloud)
    seats, stacks = [*now.capacity.seats, *_hostless(now)], _stacks_on(now)
    facts = surveyed_facts(replace(now.capacity, seats=seats))
    secrets = {stack.id: _secrets(workspace, stack) for stack in stacks.values()}

    def described(seat: Seat) -> MapServer:
        server = server_of(seat, facts=facts.get(seat.token))
        server["group"] = seat.key.partition(":")[0] if seat.stack_id else None
        if stack := stacks.get(seat.stack_id):
            server.setdefault("project", stack.project_id)
            redact_server(server, secrets[stack.id])
            if stack.id in may_open:
                server["stack_id"] = stack.id
        return server

    servers = list(map(described, seats))
    return {"map": map_of(now.problem, servers, [], workspace.rights), "unseen": now.blind_spots()}


def explain_server(now: Occupancy, key: str) -> HostExplanation:
    """Of any project and any stack, or of none. `key` is as on the map."""
    if key not in now.seats:
        hint = did_you_mean(key, now.seats)
        raise InvalidInput.because(f"no server {key!r} stands on a host", hint=hint)
    stack = _stacks_on(now).get(now.seats[key].stack_id)
    found = explain_seat(now, now.seats[key], stack)
    shown: HostExplanation = masked(found, _secrets(now.workspace, stack).known if stack else ())
    return shown


def _hostless(now: Occupancy) -> Iterator[Seat]:
    """Servers that take no room, such as shelved ones and those for which Nova found no host."""
    seated = {seat.server_id for seat in now.capacity.seats}
    occupants = (
        Occupant(server_id, None, None, {}, particulars=known)
        for server_id, known in now.capacity.particulars.items()
        if server_id not in seated
    )
    return unmanaged_seats(occupants, now.capacity.inventory, now.seats)


def _stacks_on(now: Occupancy) -> Mapping[str | None, Stack]:
    ids = {seat.stack_id for seat in now.capacity.seats}
    return {stack.id: stack for stack in now.workspace.stacks() if stack.id in ids}


def _secrets(workspace: Workspace, stack: Stack) -> Secrets:
    return secrets_of(workspace.store.records(stack.id), stack.hidden_values)
