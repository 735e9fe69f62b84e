"""Hosts, servers and rules as one document, from which a map is drawn."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from hotseat.address import natural_order
from hotseat.clouds.interface import Cloud
from hotseat.engine.cloud.capacity import survey_capacity, survey_regions
from hotseat.engine.results.hosts import (
    Map,
    MapHost,
    MapRule,
    MapServer,
    origin_view,
    whereabouts_of,
)
from hotseat.engine.stacks.plan import Proposal
from hotseat.engine.views.hosts import load_of
from hotseat.engine.workspace import Workspace
from hotseat.placement.analysis.board import Board, members_of
from hotseat.placement.analysis.explain import demand_of
from hotseat.placement.analysis.usage import usage
from hotseat.placement.model import Allowed, Infeasible, Level, Problem, Rule
from hotseat.placement.verify import violations
from hotseat.plan.evaluate.regions import qualified
from hotseat.plan.evaluate.secrets import secrets_of
from hotseat.plan.graph import Action
from hotseat.plan.rights import Rights
from hotseat.plan.rules.seats import Role, Seat, problem_of
from hotseat.plan.schedule.capacity import Capacity
from hotseat.resources.record import Record
from hotseat.store.model import Stack
from hotseat.template.secrecy import Secrets

_MOST_TRIALS = 200_000
"""Of a server on a host, to illustrate a refusal."""


def whole_cloud_map(workspace: Workspace, cloud: Cloud) -> Map:
    """Every server. That of a stack has the key `stack:address`, and its stack for a group."""
    capacity = survey_capacity(workspace, cloud, of_everyone=workspace.rights.sees_all)
    seats, servers = _without_holds(capacity.seats), []
    for seat in seats:
        server = _server(seat) | {"group": seat.key.partition(":")[0] if seat.stack_id else None}
        if known := capacity.particulars.get(seat.server_id or ""):
            server |= {"project": known.project or "", "is_dead": known.is_dead}
        servers.append(server)
    return _map(problem_of(capacity.inventory, seats), servers, [], workspace.rights)


def stack_map(workspace: Workspace, stack: Stack, outside: Cloud | None = None) -> Map:
    """One stack as it stands. The servers of others count only as load.

    `outside` is the stack's cloud as an admin of another project reaches it.
    """
    records = {record.token: record for record in workspace.store.records(stack.id)}
    cloud, standing = outside or workspace.cloud_of(stack), list(records.values())
    found = survey_regions(workspace, cloud, stack.id, standing, of_everyone=outside is not None)
    maps = {r: _standing_map(stack, records, one, workspace.rights) for r, one in found.items()}
    return redacted_map(_joined(maps), secrets_of(standing, stack.hidden_values))


def _standing_map(
    stack: Stack, records: Mapping[str, Record], capacity: Capacity, rights: Rights
) -> Map:
    seats = _without_holds(capacity.seats)
    own = [seat for seat in seats if seat.stack_id == stack.id]
    leaving = {seat for seat in own if records[seat.token].retired}
    problem = problem_of(capacity.inventory, [seat for seat in seats if seat not in leaving])
    found = violations(problem, {}, strict=True) if capacity.inventory.hosts else []
    servers = [
        _server(seat, Action.DELETE if seat in leaving else Action.KEEP)
        | {"address": seat.address, "status": records[seat.token].status}
        for seat in own
    ]
    rules = _rules(problem, {seat.key for seat in own}, {v.rule for v in found if v.rule})
    whole = problem_of(capacity.inventory, seats) if leaving else problem
    return _map(whole, servers, rules, rights)


def _joined(maps: Mapping[str | None, Map]) -> Map:
    """The places of other regions are `qualified`."""
    joined: Map = {"hosts": [], "servers": [], "rules": []}
    for region, drawn in maps.items():
        places: list[Any] = [*drawn["hosts"], *drawn["servers"]] if region else []
        for place, key in product(places, ("name", "host", "rack", "cluster", "zone")):
            if place.get(key):
                place[key] = qualified(region, place[key])
        joined["hosts"] += drawn["hosts"]
        joined["servers"] += drawn["servers"]
        joined["rules"] += drawn["rules"]
    return joined


def redacted_map(drawn: Map, secrets: Secrets) -> Map:
    for rule in drawn["rules"]:
        rule["asks"] = secrets.redact(rule["asks"])
    return drawn


def placed_map(proposal: Proposal) -> Map:
    return _joined({region: _placed_map(proposal, region) for region in proposal.capacities})


def _placed_map(proposal: Proposal, region: str | None) -> Map:
    plan, inventory = proposal.plan.in_region(region), proposal.capacities[region].inventory
    before, others = _own_and_others(proposal, region)
    spares = {inner for node in plan.nodes if node.spare for inner in node.spare.walk()}
    staying = {node: seat for node, seat in plan.seats.items() if node not in spares}
    homes = {(seat.address, seat.host) for seat in staying.values()}
    servers = [_server(seat, node.action) for node, seat in staying.items()]
    servers += [_server(seat, "spare") for node, seat in plan.seats.items() if node in spares]
    addresses, removed = {address for address, _ in homes}, {r.token for r in plan.removed}
    untouched = [s for s in before if s.address not in addresses and s.token not in removed]
    servers += map(_server, untouched)
    servers += [
        _server(seat, "leave" if seat.address in addresses else Action.DELETE)
        | {"key": seat.address}
        for seat in before
        if (seat.address, seat.host) not in homes
        and (seat.address in addresses or seat.token in removed)
    ]
    problem = problem_of(inventory, [*others, *untouched, *staying.values()])
    rules = _rules(problem, {seat.key for seat in staying.values()}, ())
    return _map(problem, servers, rules, proposal.rights)


def refused_map(proposal: Proposal) -> Map:
    """The cloud as it stands, and on it one attempt to seat the servers that are in conflict."""
    answer, region = proposal.answer, proposal.schedule.refused_in
    plan, inventory = proposal.plan.in_region(region), proposal.capacities[region].inventory
    before, others = _own_and_others(proposal, region)
    homes = {seat.token: seat.host for seat in before}
    seats = [replace(seat, host=homes.get(seat.token)) for seat in plan.seats.values()]
    problem = problem_of(inventory, [*others, *seats])
    blamed = {r.origin.address for r in answer.rules} if isinstance(answer, Infeasible) else set()
    named = {server.key for server in answer.servers} if isinstance(answer, Infeasible) else set()
    wanting = [seat for seat in seats if seat.key in named and not seat.host]
    obstacles = _attempt(problem, wanting)
    servers = [_server(seat) | {"key": seat.address} for seat in before]
    servers += [_server(seat, "tried" if seat.host else "unplaced") for seat in wanting]
    at_fault = {rule for rule in problem.rules if rule.origin.address in blamed}
    rules = _rules(problem, {seat.key for seat in seats}, at_fault)
    tried = [seat for seat in wanting if seat.host]
    attempt = problem_of(inventory, [*others, *before, *tried])
    drawn = _map(attempt, servers, rules, proposal.rights)
    for host in drawn["hosts"]:
        host["obstacle"] = obstacles.get(host["name"])
    return _joined({region: drawn})


def _attempt(problem: Problem, wanting: Sequence[Seat]) -> dict[str, str]:
    """Give hosts to as many as go one by one, and say what keeps the next from each host.

    Where all go, the conflict lies elsewhere, such as in a quota, and none is given a host.
    """
    if len(wanting) * len(problem.hosts) > _MOST_TRIALS:
        return {}
    board = Board(problem)
    for seat in wanting:
        if hosts := [host for host in board.hosts if board.admits(seat.key, host)]:
            board.put(seat.key, min(hosts, key=board.fullness))
    stuck = next((seat.key for seat in wanting if seat.key not in board.where), None)
    if stuck is None:
        return {}
    for seat in wanting:
        seat.host = board.where.get(seat.key)
    found = {host: next(board.obstacles(stuck, host), None) for host in board.hosts}
    return {host: obstacle.reason for host, obstacle in found.items() if obstacle}


def _own_and_others(proposal: Proposal, region: str | None) -> tuple[list[Seat], list[Seat]]:
    seats, own = _without_holds(proposal.capacities[region].seats), proposal.stack.id
    return [s for s in seats if s.stack_id == own], [s for s in seats if s.stack_id != own]


def _without_holds(seats: Iterable[Seat]) -> list[Seat]:
    return [seat for seat in seats if seat.role is not Role.HOLD]


def _map(problem: Problem, servers: list[MapServer], rules: list[MapRule], rights: Rights) -> Map:
    servers.sort(key=lambda server: natural_order(server["key"]))
    if not rights.sees_all:
        for server in servers:
            del server["host"]
        return {"hosts": [], "servers": servers, "rules": rules}
    hosts: list[MapHost] = [
        {
            **load_of(found),
            **whereabouts_of(host),
            "enabled": host.enabled,
            "failed": host.failed,
            "obstacle": None,
        }
        for found in usage(problem, Level.HOST)
        for host in found.hosts
    ]
    return {"hosts": hosts, "servers": servers, "rules": rules}


def _server(seat: Seat, mark: str = Action.KEEP) -> MapServer:
    names = seat.address.split("/")
    depth = next((at for at, name in enumerate(names) if at and name.isdigit()), 1)
    group = "/".join(names[:depth])
    demand = dict(seat.demand)
    return {"key": seat.key, "group": group, "host": seat.host, "demand": demand, "mark": mark}


def _rules(problem: Problem, own: set[str], at_fault: Collection[Rule]) -> list[MapRule]:
    """Those that bind the stack's servers."""
    entries: dict[tuple[str, str, bool], MapRule] = {}
    for rule in problem.rules:
        if not (keys := [key for member in members_of(rule) for key in member if key in own]):
            continue
        pattern = "/".join("*" if n.isdigit() else n for n in rule.origin.address.split("/"))
        asks, is_at_fault = demand_of(rule), rule in at_fault
        if entry := entries.get((pattern, asks, is_at_fault)):
            entry["servers"] += keys
            entry["address"], entry["count"] = pattern, entry["count"] + 1
        else:
            entries[pattern, asks, is_at_fault] = {
                **origin_view(rule.origin),
                "asks": asks,
                "level": None if isinstance(rule, Allowed) else rule.level,
                "at_fault": is_at_fault,
                "servers": keys,
                "count": 1,
            }
    return sorted(entries.values(), key=lambda entry: (not entry["at_fault"], entry["address"]))
