"""Takes a stack over from a running Heat: all of it, or nothing."""

import asyncio
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from hotseat.clouds.interface import CloudError, NotFound
from hotseat.diagnostics import InvalidInput, Problems
from hotseat.engine.cloud.capacity import survey_capacity
from hotseat.engine.stacks.adopt import HeatResources, adopt, drafting
from hotseat.engine.stacks.plan import Proposal, stack_named
from hotseat.engine.stacks.reservations import reservation_of
from hotseat.engine.workspace import Workspace
from hotseat.execution.converge import describe
from hotseat.placement.model import Placed
from hotseat.plan.evaluate.lookups import Catalog
from hotseat.plan.goal import CurrentState, Goal, Request
from hotseat.plan.graph import Node
from hotseat.plan.planner import Plan, make_plan
from hotseat.plan.rules.seating import OtherStacks
from hotseat.plan.schedule.capacity import Capacity
from hotseat.plan.schedule.scheduler import Schedule
from hotseat.plan.schedule.transition import Preferences
from hotseat.resources.container import Container
from hotseat.resources.record import Verb
from hotseat.resources.step import ResourceFailed
from hotseat.store import codec
from hotseat.store.model import Event, Stack, Stale
from hotseat.store.operation import Operation
from hotseat.store.store import JournalBatch
from hotseat.template.library import Library
from hotseat.template.values import is_known

if TYPE_CHECKING:
    from hotseat.clouds.openstack.heat import HeatStack

_MASK = "******"
"""What Heat shows for the value of a hidden parameter."""
_TEMPLATE, _ENVIRONMENT = "template-from-heat.json", "environment-from-heat.json"


def import_stack(
    workspace: Workspace,
    cloud_name: str,
    name_or_id: str,
    secrets: Mapping[str, str],
    problems: Problems,
) -> Stack:
    """The stack keeps its name and id. `secrets` are the values of its hidden parameters."""
    heat = _read(workspace, cloud_name, name_or_id)
    stack = replace(stack_named(workspace, heat.name, cloud_name), id=heat.id)
    if stack.revision or (workspace.has_store and workspace.store.stack(heat.id)):
        raise InvalidInput.because(f"hotseat has, or once had, the stack {heat.name} already")
    return take_over(workspace, stack, heat, _goal(heat, secrets), problems)


def take_over(
    workspace: Workspace, stack: Stack, heat: HeatResources, goal: Goal, problems: Problems
) -> Stack:
    """Store a new stack whose resources exist already. Raises InvalidInput, and stores nothing."""
    capacity = survey_capacity(workspace, workspace.cloud_of(stack))
    plan = asyncio.run(_adopt_all(workspace, stack, heat, goal, capacity, problems))
    for address in heat.resources.keys() - plan.lookups.nodes.keys():
        problems.warn(None, f"Heat holds {address}, which has no counterpart and is not taken over")
    seats = {node: replace(seat, host=node.planned.host) for node, seat in plan.seats.items()}
    as_it_stands = Schedule(replace(plan, seats=seats), Placed({}), seconds=0)
    proposal = Proposal(stack, stack.options, as_it_stands, capacity, Preferences(), problems, None)
    _store(workspace, proposal)
    return workspace.stack(stack.id)


def _read(workspace: Workspace, cloud_name: str, name_or_id: str) -> "HeatStack":
    cloud = workspace.cloud(cloud_name)
    from hotseat.clouds.openstack.cloud import OpenStackCloud
    from hotseat.clouds.openstack.heat import HeatStack

    if not isinstance(cloud, OpenStackCloud):
        raise InvalidInput.because("the embedded cloud has no Heat", hint="name one with --cloud")
    try:
        heat = HeatStack(cloud.account, name_or_id)
    except NotFound as error:
        raise InvalidInput.because(str(error)) from None
    if heat.is_nested:
        raise InvalidInput.because(f"{heat.name} is a nested stack", hint="import the one above it")
    if not heat.status.endswith("_COMPLETE") or heat.status.startswith(("SUSPEND", "DELETE")):
        hint = "only a stack that is complete and running can be taken over"
        raise InvalidInput.because(f"{heat.name} is {heat.status} in Heat", hint=hint)
    return heat


def _goal(heat: "HeatStack", secrets: Mapping[str, str]) -> Goal:
    environment = {"resource_registry": heat.environment.get("resource_registry") or {}}
    problems, given = Problems(), {}
    declared = heat.template.get("parameters") or heat.template.get("Parameters") or {}
    for section in ("parameters", "parameter_defaults"):
        values = environment[section] = dict(heat.environment.get(section) or {})
        for name in [name for name, value in values.items() if value == _MASK]:
            if name not in secrets:
                hint = f"give the value that it has with -P {name}=..."
                problems.error(None, f"Heat does not show the hidden parameter {name!r}", hint)
            elif section == "parameter_defaults" and name not in declared:
                values[name] = secrets[name]
            else:
                given[name] = secrets[name]
                del values[name]
    for name in secrets.keys() - given.keys() - environment["parameter_defaults"].keys():
        problems.error(None, f"{name!r} is no parameter that Heat hides", "leave this -P out")
    problems.raise_errors()
    documents = {_TEMPLATE: heat.template, _ENVIRONMENT: environment}
    files = heat.files | {name: json.dumps(one, indent=2) for name, one in documents.items()}
    return Goal(_TEMPLATE, files, [_ENVIRONMENT], given)


async def _adopt_all(
    workspace: Workspace,
    stack: Stack,
    heat: HeatResources,
    goal: Goal,
    capacity: Capacity,
    problems: Problems,
) -> Plan:
    """Each round adopts what has all that it reads, and a new plan then evaluates further."""
    cloud = workspace.cloud_of(stack)
    request = Request(
        goal, Library(goal.files), stack.name, stack.id, stack.project_id, stack.id, adopts=True
    )
    catalog = Catalog(capacity.inventory, cloud.resolve, cloud.lacks, workspace.rights)

    async def take(node: Node) -> None:
        try:
            await adopt(run, node, heat)
        except (ResourceFailed, CloudError) as error:
            problems.error(None, plan.context.view.secrets.redact(f"{node.address}: {error}"))

    async with drafting(workspace, stack) as run:
        while True:
            state = CurrentState(list(run.records.values()))
            plan = make_plan(request, state, catalog, OtherStacks(capacity.groups), Problems())
            for node in plan.nodes:
                if node.record and isinstance(node.type, Container) and _is_whole(node):
                    planned, record = node.planned, node.record
                    record.attributes, record.data = planned.attributes, planned.data
                    record.hidden, record.secrets = planned.hidden, planned.secrets
            if not (ready := [node for node in plan.nodes if _is_ready(node, plan)]):
                break
            await asyncio.gather(*map(take, ready))
            problems.raise_errors()
    for node in plan.nodes:
        if node.record is None or node.deferred:
            problems.error(None, f"{node.address} reads a value that Heat does not show")
    problems.raise_errors()
    return plan


def _is_whole(node: Node) -> bool:
    return all(inner.record and not inner.deferred for inner in node.walk())


def _is_ready(node: Node, plan: Plan) -> bool:
    nodes = plan.lookups.nodes
    return (
        node.record is None
        and not node.deferred
        and is_known([node.planned.properties, node.planned.metadata])
        and (not node.address.parent or nodes[node.address.parent].record is not None)
        and all(_is_whole(nodes[address]) for address in node.after)
    )


def _store(workspace: Workspace, proposal: Proposal) -> None:
    """The goal goes in last, and no step leaves the stack in progress: nothing may resume it."""
    store, plan, now = workspace.store, proposal.plan, time.time()
    adoption = Operation(Verb.ADOPT)
    stack = replace(proposal.stack, operation=adoption.fail("the import was interrupted"))
    stack.created_at = now
    describe(stack, plan)
    try:
        store.begin(stack)
    except Stale:
        raise InvalidInput.because(f"a stack {stack.name} has been made meanwhile") from None
    rows = [codec.record_row(one, store.cipher) for one in plan.state.records]
    event = Event(now, "", "ADOPT_COMPLETE", "taken over from Heat", physical_id=stack.id)
    store.commit(stack, JournalBatch(rows, events=[event]))
    stack.operation = adoption.complete()
    stack.outputs, stack.output_errors = plan.outputs.values, plan.outputs.errors
    stack.hidden_outputs = list(plan.outputs.hidden)
    while True:
        # These seats are facts, so it does not matter what others have reserved meanwhile.
        proposal.capacity = replace(
            proposal.capacity, generation=store.reservations(stack.site).generation
        )
        with suppress(Stale):
            store.begin(stack, goal=proposal.goal, reservation=reservation_of(proposal), force=True)
            return
