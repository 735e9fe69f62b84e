"""Makes the records of a whole stack that stands already, and stores all of them or none."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from hotseat.address import Address
from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import InvalidInput, Problems
from hotseat.engine.adoption.resource import adopt, drafting
from hotseat.engine.adoption.source import Source
from hotseat.engine.cloud.capacity import survey_capacity
from hotseat.engine.cloud.drift import find_drifts
from hotseat.engine.stacks.plan import Fetch
from hotseat.engine.workspace import Workspace
from hotseat.execution.converge import describe
from hotseat.placement.model import Placed
from hotseat.plan.changes import Change, list_changes
from hotseat.plan.evaluate.lookups import Catalog
from hotseat.plan.goal import CurrentState, Goal, Request
from hotseat.plan.graph import Node
from hotseat.plan.planner import Plan, Surroundings, make_plan
from hotseat.plan.rules.grouping import OtherStacks
from hotseat.plan.schedule.capacity import Capacity
from hotseat.plan.schedule.scheduler import Schedule
from hotseat.resources.container import Container
from hotseat.resources.record import Record
from hotseat.resources.step import ResourceFailed
from hotseat.store.model import Event, Stack, Stale
from hotseat.store.seats import Reservation
from hotseat.template.library import Library
from hotseat.template.secrecy import is_distinct
from hotseat.template.values import is_known
from hotseat.template.withheld import stand_ins


class StoredMeanwhile(InvalidInput):
    pass


@dataclass(frozen=True)
class Adoption:
    """It has touched nothing, until it is stored."""

    workspace: Workspace
    stack: Stack
    goal: Goal
    capacity: Capacity
    records: Sequence[Record]
    plan: Plan
    """Of the goal, against those records."""

    def plan_for(self, goal: Goal, state: CurrentState | None = None) -> Plan:
        state = state or CurrentState(self.records)
        request = _request(self.stack, goal, Library(goal.files))
        return _plan(self.workspace, self.stack, request, self.capacity, state)

    def masking(self, seen: Mapping[str, Sequence[str]]) -> "Adoption":
        """What was seen in the place of a stand-in is secret, and attributes hold it."""
        if not seen:
            return self
        for record in self.records:
            shown = (text for one in stand_ins(record.secrets) for text in seen.get(one, ()))
            record.secrets = [*(record.secrets or ()), *filter(is_distinct, shown)]
        _note_outputs(self.plan_for(self.goal))
        return replace(self, plan=self.plan_for(self.goal))

    def changes(self) -> list[Change]:
        """What the next update would do: mend drift, and finish what was left undone."""
        drifts = find_drifts(self.workspace.cloud_of(self.stack), self.records)
        plan = self.plan_for(self.goal, CurrentState(self.records, drifts)) if drifts else self.plan
        return list_changes(Schedule(plan, Placed({}), seconds=0))

    def store(self, reason: str) -> Stack:
        """In place of whatever the store has of the stack. Raises StoredMeanwhile."""
        stack, plan, store = replace(self.stack), self.plan, self.workspace.store
        describe(stack, plan)
        stack.outputs = {
            n: one if is_known(one) else None for n, one in plan.outputs.values.items()
        }
        stack.output_errors, stack.hidden_outputs = plan.outputs.errors, list(plan.outputs.hidden)
        seats = [
            replace(seat, host=node.record.host, server_id=str(node.record.physical_id))
            for node, seat in plan.seats.items()
            if node.record and node.record.physical_id
        ]
        event = Event(time.time(), "", "ADOPT_COMPLETE", reason, physical_id=stack.id)
        try:
            # These seats are facts, so it does not matter what others have reserved meanwhile.
            store.adopt(
                stack,
                self.goal,
                self.records,
                Reservation(None, seats, plan.parts[None].groups),
                event,
            )
        except Stale:
            message = f"the stack {stack.name} has been made or changed meanwhile"
            raise StoredMeanwhile.because(message) from None
        return stack


def adopt_stack(
    workspace: Workspace, stack: Stack, goal: Goal, source: Source, fetch: Fetch | None = None
) -> Adoption:
    """Raises InvalidInput."""
    library = _gathered(goal, fetch) if fetch else Library(goal.files)
    goal = replace(goal, files=library.files)
    request = replace(_request(stack, goal, library), template_at=source.template)
    return asyncio.run(_adopt_in_rounds(workspace, stack, request, source))


async def _adopt_in_rounds(
    workspace: Workspace, stack: Stack, request: Request, source: Source
) -> Adoption:
    """Each round adopts what has all that it reads, and a new plan then evaluates further."""
    capacity = survey_capacity(workspace, workspace.cloud_of(stack), stack.id)
    problems, unmade = Problems(), set[Address]()

    async def take(node: Node) -> None:
        try:
            if theirs := await run.calls.call(source.standing, node):
                await adopt(run, node, theirs, source)
            else:
                unmade.add(node.address)
        except (ResourceFailed, CloudError) as error:
            problems.error(None, plan.context.view.secrets.redact(f"{node.address}: {error}"))

    async with drafting(workspace, stack) as run:
        while True:
            records = list(run.records.values())
            plan = _plan(workspace, stack, request, capacity, CurrentState(records))
            _note_outputs(plan)
            if not (ready := _next_round(plan, unmade)):
                break
            await asyncio.gather(*map(take, ready))
            problems.raise_errors()
    for node in plan.nodes:
        if node.deferred and node.address not in unmade and source.standing(node):
            problems.error(node.source.location, f"{node.address}: {node.deferred} is not known")
    problems.raise_errors()
    plan = _plan(workspace, stack, request, capacity, CurrentState(records))
    return Adoption(workspace, stack, request.goal, capacity, records, plan)


def _gathered(goal: Goal, fetch: Fetch) -> Library:
    library, problems = Library(goal.files, fetch), Problems()
    if template := library.template(goal.template, problems):
        library.gather(goal.template, problems)
        library.environment(goal.environments, template, problems)
    problems.raise_errors()
    return library


def _request(stack: Stack, goal: Goal, library: Library) -> Request:
    ids = stack.name, stack.id, stack.project_id
    return Request(goal, library, *ids, seed=stack.operation.id, adopts=True)


def _plan(
    workspace: Workspace, stack: Stack, request: Request, capacity: Capacity, state: CurrentState
) -> Plan:
    cloud = workspace.cloud_of(stack)
    catalog = Catalog(capacity.inventory, cloud.resolve, cloud.lacks, workspace.rights)

    def look_at(region: str | None) -> Surroundings:
        if region:
            message = f"{stack.name} has a part in the region {region}, which cannot be taken over"
            raise InvalidInput.because(message)
        return Surroundings(catalog, OtherStacks(capacity.groups))

    request = replace(request, own_region=cloud.region, regions=cloud.other_regions())
    return make_plan(request, state, look_at, Problems())


def _note_outputs(plan: Plan) -> None:
    for node in plan.nodes:
        if node.record and isinstance(node.type, Container) and _is_whole(node):
            planned, record = node.planned, node.record
            if is_known(planned.attributes):
                record.attributes, record.data = planned.attributes, planned.data
                record.hidden, record.secrets = planned.hidden, planned.secrets


def _is_whole(node: Node) -> bool:
    return all(inner.record and not inner.deferred for inner in node.walk())


def _next_round(plan: Plan, unmade: set[Address]) -> list[Node]:
    """A half-built stack may leave only those that read something which was never made."""
    nodes = plan.lookups.nodes
    waiting = [
        node
        for node in plan.nodes
        if node.record is None and not node.deferred and node.address not in unmade
        if not node.address.parent or nodes[node.address.parent].record
    ]
    unsettled = {at for node in waiting for at in node.address.lineage()}
    first = [node for node in waiting if unsettled.isdisjoint(node.after)]
    known = [n for n in first if is_known([n.planned.properties, n.planned.metadata])]
    return known or first
