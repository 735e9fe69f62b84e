"""Creates, updates and replaces one resource."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from hotseat.clouds.interface import BuildFailed, CloudError, HostRefused
from hotseat.execution import nova_hints
from hotseat.execution.cells import check_cells
from hotseat.execution.handover import Handover
from hotseat.execution.host_holds import HostHolds
from hotseat.execution.labels import unlabel_or_halt
from hotseat.execution.nova_choice import Misplaced, NovaChooser
from hotseat.execution.removal import Removal
from hotseat.execution.run import Halted, Run
from hotseat.execution.step import EngineStep
from hotseat.plan.definition import Definition
from hotseat.plan.diff import NO_DRIFT, compare, taking_back
from hotseat.plan.evaluate.marking import mark, settle
from hotseat.plan.graph import Cause, Drift, Node
from hotseat.plan.rules.seats import Seat
from hotseat.plan.schedule.eligibility import Setback
from hotseat.plan.schedule.scheduler import Schedule
from hotseat.resources.base import Effect
from hotseat.resources.record import MAIN, Part, Record, State, Verb, id_from
from hotseat.resources.step import ResourceFailed


def new_record(node: Node, definition: Definition, properties: dict[str, Any]) -> Record:
    record = Record(node.planned.token, node.address, node.planned.type, properties)
    record.created_at = time.time()
    describe(record, node, definition, properties)
    return record


def describe(
    record: Record, node: Node, definition: Definition, properties: dict[str, Any]
) -> None:
    """Bring what the record says of the definition up to date, but for the properties."""
    planned = node.planned
    record.type, record.written_type = planned.type, planned.written_type
    record.needs, record.region = planned.needs, planned.region
    record.metadata, record.deletion_policy = definition.metadata or {}, definition.deletion_policy
    mark(record, node.type, definition, properties)
    record.hidden = list(dict.fromkeys((*record.hidden, *planned.hidden)))


def _setback(refusal: HostRefused, step: EngineStep, seat: Seat | None) -> Setback:
    """Raises ResourceFailed where Nova's scheduler, given a free hand, has no host."""
    again = "so it is placed again"
    if step.host:
        step.note(f"its host refused it, {again}", f"{step.host} refused it, {again}: {refusal}")
        return Setback(str(refusal), refused_by=step.host)
    if isinstance(refusal, Misplaced):
        step.note(f"{refusal}, {again}")
        return Setback(str(refusal), misplaced_on=refusal.host)
    if isinstance(refusal, BuildFailed):
        said = f"the hosts that Nova chose did not build it, {again}"
        step.note(said, f"{said}: {refusal}")
        return Setback(str(refusal))
    needs = f" It asks for {' and '.join(seat.unmodelled)}." if seat and seat.unmodelled else ""
    raise ResourceFailed(f"{refusal}{needs}")


class Lifecycle:
    """Each method tells whether the resource reached its goal."""

    def __init__(self, run: Run, schedule: Schedule, removal: Removal, holds: HostHolds) -> None:
        self._run, self._schedule, self._removal, self._holds = run, schedule, removal, holds
        self._plan, self.handover = schedule.plan, Handover(run, schedule, removal)
        self._choosers = {r: NovaChooser(run, choices) for r, choices in schedule.choices.items()}

    async def converge(
        self, node: Node, definition: Definition, properties: dict[str, Any]
    ) -> bool:
        old = node.record and self._run.own(node.record)
        if (
            old
            and node.replaces
            and node.planned.external
            and not (old.external or old.never_created)
        ):
            # As in Heat. A slip in the id would otherwise delete the real thing.
            self._run.give_up(f"{node.address}: external_id is not the id of the one that stands")
            return False
        if (
            old
            and not old.never_created
            and not node.revives
            and not (node.replaces and node.certain)
        ):
            causes = self._causes(node, old, properties)
            if all(cause.effect < Effect.REPLACE for cause in causes):
                if not await self.handover.make_way(node, properties, replaces=False):
                    return False
                async with self.handover.updating(old):
                    causes += taking_back(old)
                    return await self._update(node, old, definition, properties, causes)
            if not node.replaces:
                names = ", ".join(str(c.property) for c in causes if c.effect is Effect.REPLACE)
                message = f"{names} turns out to need a replacement, which the plan did not show"
                self._run.give_up(f"{node.address}: {message}; plan again")
                return False
        if old and node.replaces and not self._may("replace", node):
            return False
        if not await self.handover.make_way(node, properties, replaces=True):
            return False
        if node.revives:
            earlier = self._run.own(node.revives)
            async with self.handover.updating(earlier):
                return await self._revive(node, earlier, definition, properties)
        resumed = old if old and not node.replaces else None
        if resumed:
            mark(resumed, node.type, definition, properties)
        return await self._create(node, resumed or new_record(node, definition, properties))

    async def follow(
        self, node: Node, record: Record, definition: Definition, properties: dict[str, Any]
    ) -> bool:
        """Update a resource that reads a changing group, if that can be done in service."""
        causes = compare(node.type, record, properties)
        if not causes or any(cause.effect > Effect.UPDATE for cause in causes):
            return True
        return await self._update(node, record, definition, properties, causes, following=True)

    def _causes(self, node: Node, record: Record, properties: dict[str, Any]) -> list[Cause]:
        if record.external or node.planned.external:
            return []
        drift = self._drift(record) or NO_DRIFT
        planned = {cause.property: cause.effect for cause in node.causes}
        effects = planned if self._plan.rollback else {}
        # The plan has already found where two spellings mean one thing.
        differing = [
            replace(cause, effect=effects.get(cause.property, cause.effect))
            for cause in compare(node.type, record, properties, drift=drift)
            if cause.property in planned
            or cause.new != node.planned.properties.get(str(cause.property))
        ]
        return [*differing, *self._plan.state.displaced.get(record.token, ())]

    def _drift(self, record: Record) -> Drift | None:
        """A rollback repairs nothing."""
        return None if self._plan.rollback else self._plan.state.drifts.get(record.token)

    def _may(self, action: str, node: Node) -> bool:
        restricted = self._plan.context.environment.restricted_actions(node.address)
        if action in restricted and not self._plan.rollback:
            self._run.give_up(f"restricted_actions forbids to {action} {node.address}")
            return False
        return True

    def _step(self, node: Node, record: Record, properties: dict[str, Any]) -> EngineStep:
        seat = self._plan.seats.get(node)
        host = seat.host if seat and seat.token == record.token else record.host
        return EngineStep(self._run, record, properties, host)

    async def _attempt(self, record: Record, work: Awaitable[None]) -> bool:
        try:
            await work
        except Halted:
            return False
        except (ResourceFailed, CloudError) as error:
            self._run.fail(record, str(error))
            return False
        return True

    async def _create(self, node: Node, record: Record) -> bool:
        run, step = self._run, self._step(node, record, record.properties)
        if record.is_empty:
            record.made_in = run.gate.operation_id
        run.add(record)
        run.mark(record, Verb.CREATE, State.IN_PROGRESS)

        async def create() -> None:
            await step.pass_hook("pre-create")
            if node.planned.external:
                record.external, record.physical_id = True, node.planned.physical_id
                record.attributes = dict(node.planned.attributes)
            else:
                await self._on_host(node, step, lambda: node.type.create(step))
            record.physical_id = record.physical_id or id_from(record.token)
            await step.pass_hook("post-create")
            run.mark(record, Verb.CREATE, State.COMPLETE)

        if await self._attempt(record, create()):
            return True
        undone = node.address in run.setbacks and await self._removal.remove([record], hooks=False)
        if undone and node.record and node.record.token in run.records:
            run.add(run.own(node.record))
        return False

    async def _on_host(
        self, node: Node, step: EngineStep, work: Callable[[], Awaitable[None]]
    ) -> None:
        """A host's refusal is no failure yet: the server is placed again in the next pass."""
        if not node.is_server:
            await work()
            return
        seat, chooser = self._plan.seats.get(node), self._choosers.get(node.planned.region)
        if chooser and seat and seat.token == step.record.token and not seat.is_pinned:
            seating = chooser.seating(seat, step)
        else:
            seating = nova_hints.seating(self._run, self._schedule, node, step)
        try:
            async with seating, self._holds.room_for(seat, node.planned.region):
                await work()
        except HostRefused as refusal:
            self._run.setbacks[step.record.address] = _setback(refusal, step, seat)
            self._run.inbox.rouse()
            raise Halted from None
        if seat and seat.token == step.record.token:
            await check_cells(self._run, self._schedule, seat, step)

    async def _update(
        self,
        node: Node,
        record: Record,
        definition: Definition,
        properties: dict[str, Any],
        causes: Sequence[Cause],
        *,
        following: bool = False,
    ) -> bool:
        run, step = self._run, self._step(node, record, properties)
        changed = list({c.property: None for c in causes if c.property and c.effect})
        moves = step.host is not None and step.host != record.host and not following
        step.host = step.host if moves else record.host
        unsettled = record.state is not State.COMPLETE and not record.failed_check
        needed = record.needs
        if node.planned.external and not await self._attempt(record, unlabel_or_halt(run, record)):
            return False
        self._keep_seat(node, record)
        describe(record, node, definition, properties)
        if record.external != node.planned.external:
            self._change_owner(node, record)
        if not (changed or moves or unsettled):
            record.properties = properties
            settle(record, node.planned, definition)
            if causes or node.effect is Effect.NONE or record.failed_check:
                run.mark(record, Verb.UPDATE, State.COMPLETE)
            run.journal.note(record)
            return True
        if not self._may("update", node):
            return False
        if drift := self._drift(record):
            record.properties = record.properties | drift.changed

        async def update() -> None:
            await step.pass_hook("pre-update")
            # Until the update is complete, it may still hold on to what it needed before.
            record.attempted, record.needs = properties, list({*needed, *node.planned.needs})
            has_begun = record.released and record.state is State.IN_PROGRESS
            run.mark(
                record, Verb.UPDATE, State.IN_PROGRESS, "" if has_begun else ", ".join(changed)
            )
            await self._on_host(node, step, lambda: node.type.update(step, changed))
            record.properties, record.attempted = properties, None
            record.released = [name for name in record.released if name not in changed]
            record.needs = node.planned.needs
            settle(record, node.planned, definition)
            await step.pass_hook("post-update")
            run.mark(record, Verb.UPDATE, State.COMPLETE)

        return await self._attempt(record, update())

    def _keep_seat(self, node: Node, record: Record) -> None:
        """A server that was to be replaced and is not takes on the rules of the planned one."""
        seat = self._plan.seats.get(node)
        if seat and seat.token != record.token:
            self._run.journal.note_seat(replace(seat, token=record.token, host=record.host))

    def _change_owner(self, node: Node, record: Record) -> None:
        record.external = node.planned.external
        if record.external:
            record.parts = {}
        elif node.type.kind:
            record.parts = {MAIN: Part(node.type.kind, record.token, str(record.physical_id))}

    async def _revive(
        self, node: Node, earlier: Record, definition: Definition, properties: dict[str, Any]
    ) -> bool:
        self._run.add(earlier)
        earlier.needs, earlier.deletion_policy = node.planned.needs, node.planned.deletion_policy
        earlier.hidden, earlier.secrets = node.planned.hidden, node.planned.secrets
        # What it reads may not have come back the same.
        lookups = self._plan.lookups.in_region(earlier.region)
        causes = compare(node.type, earlier, properties, lookups)
        if any(cause.effect > Effect.UPDATE for cause in causes):
            self._run.leave_behind(earlier)
            causes, properties = [], earlier.properties
        causes += [*taking_back(earlier), *self._plan.state.displaced.get(earlier.token, ())]
        if causes and not await self._update(node, earlier, definition, properties, causes):
            return False
        self._run.mark(earlier, Verb.UPDATE, State.COMPLETE, "it is back in use")
        return True
