"""Hosts, servers and rules as one document, from which a map is drawn."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, cast

from hotseat.address import Address, natural_order
from hotseat.clouds.interface import Cloud
from hotseat.engine.cloud.capacity import survey_regions
from hotseat.engine.results.hosts import (
    Map,
    MapHost,
    MapRule,
    MapServer,
    ServerFacts,
    origin_view,
    whereabouts_of,
)
from hotseat.engine.stacks.plan import Proposal
from hotseat.engine.views.cells import cell_views
from hotseat.engine.views.hosts import load_of
from hotseat.engine.views.server_facts import GONE, read_facts, surveyed_facts
from hotseat.engine.workspace import Workspace
from hotseat.placement.analysis.board import Board, members_of
from hotseat.placement.analysis.explain import demand_of
from hotseat.placement.analysis.usage import usage
from hotseat.placement.model import Allowed, Infeasible, Level, Origin, Problem, Rule
from hotseat.placement.verify import violations
from hotseat.plan.evaluate.regions import qualified
from hotseat.plan.evaluate.secrets import secrets_of
from hotseat.plan.graph import Action, Node
from hotseat.plan.rights import Rights
from hotseat.plan.rules.seats import Role, Seat, problem_of
from hotseat.plan.schedule.capacity import Capacity
from hotseat.resources.record import Record
from hotseat.store.lease import is_running
from hotseat.store.model import Stack
from hotseat.template.secrecy import Secrets

_MOST_TRIALS = 200_000
"""Of a server on a host, to illustrate a refusal."""


def stack_map(workspace: Workspace, stack: Stack, outside: Cloud | None = None) -> Map:
    """One stack as it stands. The servers of others count only as load.

    `outside` is the stack's cloud as an admin of another project reaches it.
    """
    records = {record.token: record for record in workspace.store.records(stack.id)}
    cloud, standing = outside or workspace.cloud_of(stack), list(records.values())
    found = survey_regions(workspace, cloud, stack.id, standing, of_everyone=outside is not None)
    facts = surveyed_facts(*found.values()) if outside else read_facts(cloud, standing)
    drawn = _joined(
        {r: _standing_map(stack, records, facts, one, workspace.rights) for r, one in found.items()}
    )
    if not is_running(stack):
        drawn["servers"] += [_gone(r) for r in standing if facts.get(r.token) is GONE]
    return redacted_map(drawn, secrets_of(standing, stack.hidden_values))


def _gone(record: Record) -> MapServer:
    """One that was deleted behind the stack's back has no seat."""
    at = record.address
    server = server_of(Seat(record.token, None, at, {}, Origin(at), key=at), facts=GONE)
    del server["host"]
    return server


def _standing_map(
    stack: Stack,
    records: Mapping[str, Record],
    facts: Mapping[str, ServerFacts],
    capacity: Capacity,
    rights: Rights,
) -> Map:
    seats = _without_holds(capacity.seats)
    own = [seat for seat in seats if seat.stack_id == stack.id]
    leaving = {seat for seat in own if records[seat.token].retired}
    problem = problem_of(capacity.inventory, [seat for seat in seats if seat not in leaving])
    found = violations(problem, {}, strict=True) if capacity.inventory.hosts else []
    servers = [
        server_of(seat, Action.DELETE if seat in leaving else Action.KEEP, facts.get(seat.token))
        | {"address": seat.address, "status": records[seat.token].status}
        for seat in own
    ]
    rules = _rules(problem, {seat.key for seat in own}, {v.rule for v in found if v.rule})
    whole = problem_of(capacity.inventory, seats) if leaving else problem
    return map_of(whole, servers, rules, rights)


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
    for server in drawn["servers"]:
        redact_server(server, secrets)
    return drawn


def redact_server(server: MapServer, secrets: Secrets) -> None:
    """A template may have made these of a secret."""
    if "name" in server:
        server["name"] = secrets.redact(server["name"])
    if "flavor" in server:
        server["flavor"] = secrets.redact(server["flavor"])
    if "ips" in server:
        server["ips"] = list(map(secrets.redact, server["ips"]))


def placed_map(proposal: Proposal) -> Map:
    return _joined({region: _placed_map(proposal, region) for region in proposal.capacities})


def _placed_map(proposal: Proposal, region: str | None) -> Map:
    plan, inventory = proposal.plan.in_region(region), proposal.capacities[region].inventory
    before, others = _own_and_others(proposal, region)
    spares = {inner for node in plan.nodes if node.spare for inner in node.spare.walk()}
    staying = {node: seat for node, seat in plan.seats.items() if node not in spares}
    homes = {(seat.address, seat.host) for seat in staying.values()}
    servers = [server_of(seat, node.action, _planned_facts(node)) for node, seat in staying.items()]
    servers += [server_of(seat, "spare") for node, seat in plan.seats.items() if node in spares]
    addresses, removed = {address for address, _ in homes}, {r.token for r in plan.removed}
    untouched = [s for s in before if s.address not in addresses and s.token not in removed]
    servers += map(server_of, untouched)
    servers += [
        server_of(seat, "leave" if seat.address in addresses else Action.DELETE)
        | {"key": seat.address}
        for seat in before
        if (seat.address, seat.host) not in homes
        and (seat.address in addresses or seat.token in removed)
    ]
    problem = problem_of(inventory, [*others, *untouched, *staying.values()])
    rules = _rules(problem, {seat.key for seat in staying.values()}, ())
    return map_of(problem, servers, rules, proposal.rights)


def _planned_facts(node: Node) -> ServerFacts:
    name = node.planned.properties.get("name")
    return {"name": name} if isinstance(name, str) else {}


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
    servers = [server_of(seat) | {"key": seat.address} for seat in before]
    servers += [server_of(seat, "tried" if seat.host else "unplaced") for seat in wanting]
    at_fault = {rule for rule in problem.rules if rule.origin.address in blamed}
    rules = _rules(problem, {seat.key for seat in seats}, at_fault)
    tried = [seat for seat in wanting if seat.host]
    attempt = problem_of(inventory, [*others, *before, *tried])
    drawn = map_of(attempt, servers, rules, proposal.rights)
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


def map_of(problem: Problem, servers: list[MapServer], rules: list[MapRule], rights: Rights) -> Map:
    servers.sort(key=lambda server: natural_order(server["key"]))
    failed = {host.name for host in problem.hosts if host.failed}
    for server in servers:
        if server["host"] in failed:
            server["is_dead"] = True
    if not rights.sees_all:
        for server in servers:
            del server["host"]
            server.pop("cells", None)
        return {"hosts": [], "servers": servers, "rules": rules}
    cells = cell_views(problem)
    hosts: list[MapHost] = [
        {
            **load_of(found),
            **whereabouts_of(host),
            "enabled": host.enabled,
            "failed": host.failed,
            "disabled_reason": host.disabled_reason,
            "obstacle": None,
            "cells": cells.get(host.name, []),
        }
        for found in usage(problem, Level.HOST)
        for host in found.hosts
    ]
    return {"hosts": hosts, "servers": servers, "rules": rules}


def server_of(seat: Seat, mark: str = Action.KEEP, facts: ServerFacts | None = None) -> MapServer:
    server: MapServer = {
        "key": seat.key,
        "group": _group_of(seat.address),
        "host": seat.host,
        "demand": dict(seat.demand),
        "mark": mark,
    }
    if seat.server_id:
        server["id"] = seat.server_id
    if seat.claim and seat.claim.cells:
        server["cells"] = list(seat.claim.cells)
    return cast(MapServer, {**server, **facts}) if facts else server


def _group_of(address: Address) -> str:
    names = address.split("/")
    depth = next((at for at, name in enumerate(names) if at and name.isdigit()), 1)
    return "/".join(names[:depth])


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
