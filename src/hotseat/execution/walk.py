"""One pass over a plan's graph: everything in parallel, as far as its dependencies allow."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hotseat.address import ROOT, Address
from hotseat.clouds.interface import CloudError
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import InvalidInput, Problems, Severity
from hotseat.execution.cells import is_out_of_order
from hotseat.execution.host_holds import HostHolds
from hotseat.execution.removal import Removal
from hotseat.execution.resource import Lifecycle, describe, new_record
from hotseat.execution.run import Halted, Run, Unbuildable
from hotseat.execution.signal_urls import listen_again
from hotseat.execution.step import EngineStep
from hotseat.plan.definition import Definition
from hotseat.plan.evaluate.containers import checked_properties, note_outputs, open_root, open_scope
from hotseat.plan.evaluate.marking import settle
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.evaluate.scope import Scope, TemplateScope
from hotseat.plan.graph import Action, Node
from hotseat.plan.planner import Plan
from hotseat.plan.rollback import with_new_ids
from hotseat.plan.schedule.batches import Batch
from hotseat.plan.schedule.scheduler import Schedule
from hotseat.resources.base import ResourceType
from hotseat.resources.container import Container, ScalingGroup
from hotseat.resources.groups.nested import NestedStack
from hotseat.resources.record import Record, State, Verb
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.evaluation import EvaluationError
from hotseat.template.schema import Finding
from hotseat.template.tally import Tally, count_held
from hotseat.template.values import Unknown, is_known


class Walk:
    """Definitions are evaluated again as their turn comes, now with real values."""

    def __init__(self, run: Run, schedule: Schedule, holds: HostHolds) -> None:
        self.run, self.schedule = run, schedule
        self.plan = plan = schedule.plan
        run.load((record.copy() for record in plan.state.records), plan.state.unread)
        run.environment, run.view.secrets = plan.context.environment, plan.context.view.secrets
        run.view.lent = plan.context.view.lent
        self._context = replace(plan.context, view=run.view)
        run.successors = successors_by_name(plan)
        run.final_holders = {r: part.handovers.holders.after for r, part in plan.parts.items()}
        self._tally = Tally()
        self._tally.admit(len(plan.nodes))
        self.removal = Removal(run)
        self.lifecycle = Lifecycle(run, schedule, self.removal, holds)
        self.root = self._opened(
            open_root(self._context, plan.template, plan.parameters, run.stack.id), plan.roots
        )
        self.scopes: dict[Address, Scope] = {ROOT: self.root}
        """Those of the containers that are being worked on."""
        self.following = asyncio.Lock()
        loop = asyncio.get_running_loop()
        awaited = {address for node in plan.nodes for address in node.after}
        self._done: dict[Address, asyncio.Future[bool]] = {a: loop.create_future() for a in awaited}

    async def execute(self) -> bool:
        """Whether the stack has reached its goal. If not, it failed or needs another pass."""
        listen_again(self.run)
        for record in self.plan.rollback.restored if self.plan.rollback else ():
            self.run.add(record.copy())
        self.run.spared = (
            [r.address for r in self.plan.rollback.spared] if self.plan.rollback else []
        )
        for token, drift in self.plan.state.drifts.items():
            if drift.host:
                self.run.records[token].host = drift.host
                self.run.journal.note(self.run.records[token])
        for node in self.plan.nodes:
            if node.action is Action.KEEP and not node.held:
                self._touch_up(node)
            if node.waiting and node.record:
                self.run.leave_behind(node.record)
            for name, why in node.roster.leaving.items() if node.roster else ():
                self.removal.reasons[node.address.child(name)] = why
        if not await self.lifecycle.handover.carry_out(self.schedule.releases.get(ROOT, ())):
            return False
        if self.schedule.removes_first and not await self.removal.remove(self.plan.removed):
            return False
        if not await self.run_all(self.plan.roots, self.root):
            return False
        replaced = self.discarded(node for node in self.plan.nodes if node.replaces)
        return await self.removal.remove([*self.plan.removed, *replaced])

    def discarded(self, nodes: Iterable[Node]) -> list[Record]:
        """The records of these nodes that have been replaced, and are to be deleted for that."""
        kept = self.plan.rollback.kept if self.plan.rollback else ()
        records = (self.run.own(node.record) for node in nodes if node.record)
        return [record for record in records if record.retired and record.token not in kept]

    def _touch_up(self, node: Node) -> None:
        """What is only remembered about a resource may change although it does not."""
        record, planned = node.record and self.run.own(node.record), node.planned
        for name in ("needs", "type", "written_type", "properties", "hidden", "secrets"):
            if record and getattr(record, name) != getattr(planned, name):
                setattr(record, name, getattr(planned, name))
                self.run.journal.note(record)

    def note_stack_outputs(self) -> None:
        with self._tally.counting((ROOT, "outputs")):
            outputs, stack = self.root.outputs(), self.run.stack
        stack.outputs = {name: v if is_known(v) else None for name, v in outputs.values.items()}
        stack.output_errors, stack.hidden_outputs = outputs.errors, outputs.hidden
        self.run.journal.note_stack()

    async def note_live_outputs(self) -> None:
        """Outputs see what has changed since a resource was made, such as a floating address.

        The records keep the older values, or the next plan would find their other readers changed.
        """
        view = self.run.view
        read: set[Address] = set()
        view.read = read
        self.note_stack_outputs()
        view.read, recorded = None, dict(view.records)

        async def refresh(record: Record) -> None:
            with suppress(CloudError, ResourceFailed):
                if fresh := await type_of(record).refresh(EngineStep(self.run, record)):
                    attributes = record.attributes | fresh
                    view.records[record.address] = replace(record, attributes=attributes)

        await asyncio.gather(*(refresh(recorded[at]) for at in read if view.is_up(at)))
        self.note_stack_outputs()
        view.records = recorded

    async def run_all(self, nodes: Sequence[Node], scope: Scope) -> bool:
        active = [
            n
            for n in nodes
            if n.action is not Action.KEEP or n.address in self._done or self._pauses(n)
        ]
        if len(active) == 1:
            return await self._visit(active[0], scope)
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._visit(node, scope)) for node in active]
        return all(task.result() for task in tasks)

    async def _visit(self, node: Node, scope: Scope) -> bool:
        done = await self._visit_in_turn(node, scope)
        for settled in (node,) if done else node.walk():
            if (future := self._done.get(settled.address)) and not future.done():
                future.set_result(done)
        return done

    async def _visit_in_turn(self, node: Node, scope: Scope) -> bool:
        for address in node.after:
            if not await asyncio.shield(self._done[address]):
                return False
        if node.record and self._pauses(node):
            try:
                await EngineStep(self.run, self.run.own(node.record)).pass_hook("pre-update")
            except Halted:
                return False
        if node.action is Action.KEEP:
            return True
        if node.deferred or self.run.failures or is_out_of_order(self.run, self.schedule, node):
            return False
        try:
            definition, properties = self.evaluate(node, scope)
            if isinstance(node.type, Container):
                return await self._run_container(node, definition, properties)
        except Unbuildable as error:
            if node.address in self.run.view.records:
                self.run.give_up(f"{node.address}: {error}")
            else:
                self.run.add(record := new_record(node, Definition({}), {}))
                self.run.fail(record, str(error))
            return False
        return await self.lifecycle.converge(node, definition, properties)

    def _pauses(self, node: Node) -> bool:
        """As in Heat, an update stops at `pre-update` whether or not the resource changes."""
        stack, record = self.run.stack, node.record
        if stack.verb is not Verb.UPDATE or stack.scaling or record is None or record.never_created:
            return False
        return "pre-update" in self.plan.context.environment.hooks(node.address)

    def evaluate(self, node: Node, scope: Scope) -> tuple[Definition, dict[str, Any]]:
        try:
            pinned = node.pinned and with_new_ids(node.pinned, self.run.view)
            with self._tally.counting(node.address):
                definition = pinned or scope.define(node.address.name, inert=node.type.inert)
                excess = count_held(definition.properties) or count_held(definition.metadata)
        except EvaluationError as error:
            raise Unbuildable(f"{error.message} ({error.location})") from None
        if excess:
            raise Unbuildable(excess)
        if node.planned.external:
            return definition, {}
        findings: list[Finding] = []
        checked = node.type.name in definition.checked
        properties = checked_properties(node.type, definition, findings, None)
        if checked:
            return definition, properties
        if isinstance(definition.properties, Unknown) or not is_known(
            [properties, definition.metadata]
        ):
            findings.append(Finding([], "it reads something that has not been built"))
        for found in findings:
            if found.severity is Severity.ERROR:
                definition.checked.clear()
                raise Unbuildable(f"{found.message} ({node.source.locate(found.path)})")
        return definition, properties

    def open(
        self, node: Node, record: Record, definition: Definition, properties: dict[str, Any]
    ) -> Scope:
        problems = Problems()
        scope = open_scope(self._context, node, record, definition, properties, problems)
        if problems.error_count:
            raise Unbuildable(str(InvalidInput(problems)))
        return self._opened(scope, node.children) if isinstance(scope, TemplateScope) else scope

    def _opened(self, scope: TemplateScope, nodes: Sequence[Node]) -> TemplateScope:
        if not self.plan.rollback:
            scope.enabled = {node.address.name for node in nodes}
        return scope

    async def _run_container(
        self, node: Node, definition: Definition, properties: dict[str, Any]
    ) -> bool:
        run, standing = self.run, node.revives or node.record
        record = standing and run.own(standing)
        if record is None or (node.replaces and not node.revives):
            record = new_record(node, definition, properties)
            record.physical_id, record.made_in = node.planned.physical_id, run.gate.operation_id
        scope = self.scopes[node.address] = self.open(node, record, definition, properties)
        verb = Verb.CREATE if record.never_created else Verb.UPDATE
        describe(record, node, definition, properties)
        run.add(record)
        step = EngineStep(run, record)
        own = node.type.timeout(properties) if isinstance(node.type, NestedStack) else None
        minutes = own or definition.timeout or None
        try:
            await step.pass_hook(f"pre-{verb.lower()}")
            run.mark(record, verb, State.IN_PROGRESS)
            async with asyncio.timeout(minutes and minutes * 60):
                if not await self._run_inside(node, record, scope):
                    return False
            await step.pass_hook(f"post-{verb.lower()}")
        except Halted:
            return False
        except TimeoutError:
            run.fail(record, f"it was not done within its timeout of {minutes} minutes")
            return False
        finally:
            del self.scopes[node.address]
        redefined = record.never_created or record.properties != properties
        record.properties = properties
        settle(record, node.planned, definition)
        if isinstance(node.type, ScalingGroup):
            self._start_cooldown(record, node.type, redefined)
        prior = self.plan.rollback and self.plan.rollback.prior_of(node)
        if prior and prior.state is not State.COMPLETE:
            run.mark(record, prior.verb, State.FAILED, prior.reason)
        else:
            run.mark(record, verb, State.COMPLETE)
        return True

    async def _run_inside(self, node: Node, record: Record, scope: Scope) -> bool:
        if not isinstance(scope, TemplateScope):
            return await run_group(self, node, record, scope)
        if not await self.run_all(node.children, scope):
            return False
        self.note_outputs(record, scope)
        return True

    def note_outputs(self, record: Record, scope: TemplateScope) -> None:
        earlier = record.attributes
        with self._tally.counting((record.address, "outputs")):
            note_outputs(record, scope)
        for name, value in record.attributes.items():
            if not is_known(value):
                record.attributes[name] = earlier.get(name)
        self.run.journal.note(record)

    def _start_cooldown(self, record: Record, group: ScalingGroup, redefined: bool) -> None:
        """As in Heat, it runs from the end of a scaling, and of the group's creation or update."""
        scaling = self.run.stack.scaling
        if scaling and scaling.address == record.address:
            record.data["cooldown_until"] = time.time() + scaling.cooldown
        elif redefined and group.cools_when_made and not scaling:
            until = time.time() + group.cooldown(record.properties)
            record.data["cooldown_until"] = max(until, record.data.get("cooldown_until", 0))


async def run_group(walk: Walk, group: Node, record: Record, scope: Scope) -> bool:
    """It stops at the first batch that fails, and leaves that batch's old resources standing."""
    roll = _Roll(walk, group, record, scope)
    for batch in walk.schedule.batches[group]:
        with walk.run.waits.naming(record, f"for the pause of {batch.pause:g} s between batches"):
            await asyncio.sleep(batch.pause)
        if not await roll.run_batch(batch):
            return False
    return await roll.finish()


class _Roll:
    def __init__(self, walk: Walk, group: Node, record: Record, scope: Scope) -> None:
        self._walk, self._run = walk, walk.run
        self._group, self._record, self._scope = group, record, scope
        self._rolls = any(batch.rolls for batch in walk.schedule.batches[group])
        # An interrupted roll may have left members out of service.
        self._withdrawn = set(record.data.get("withdrawn", ()))
        self._spares = [group.spare.address.name] if group.spare else []
        self._publish()

    def _publish(self) -> None:
        passing = {"withdrawn": sorted(self._withdrawn), "spares": self._spares}
        self._record.data = self._group.planned.data | {k: v for k, v in passing.items() if v}
        self._run.journal.note(self._record)

    async def run_batch(self, batch: Batch) -> bool:
        if batch.rolls and (stopping := [m for m in batch.members if m.is_interrupted]):
            self._withdrawn.update(member.address.name for member in stopping)
            self._publish()
            if not await self._follow() or not await self._tell(stopping, lambda t: t.withdraw):
                return False
        if not await self._walk.run_all(batch.members, self._scope):
            return False
        if back := [member for member in batch.members if member.address.name in self._withdrawn]:
            if not await self._tell(back, lambda kind: kind.rejoin):
                return False
            self._withdrawn.difference_update(member.address.name for member in back)
            self._publish()
        changed = back or any(member.action is not Action.KEEP for member in batch.members)
        if not self._rolls:
            return True
        if changed and not await self._follow():
            return False
        inside = [node for member in batch.members for node in member.walk()]
        addresses = {node.address for node in inside}
        removed = [
            r for r in self._walk.plan.removed if not addresses.isdisjoint(r.address.lineage())
        ]
        return await self._walk.removal.remove([*removed, *self._walk.discarded(inside)])

    async def finish(self) -> bool:
        self._spares, self._withdrawn = [], set()
        self._publish()
        if self._group.spare is None:
            return True
        spare = self._group.spare.address
        self._walk.removal.reasons[spare] = "it only stood in during the roll"
        inside = [record for record in self._run.records.values() if record.address.within(spare)]
        return await self._follow() and await self._walk.removal.remove(inside)

    async def _tell(
        self,
        members: Sequence[Node],
        verb: Callable[[ResourceType], Callable[[Step], Awaitable[None]]],
    ) -> bool:
        async def tell(record: Record) -> None:
            try:
                await verb(type_of(record))(EngineStep(self._run, record))
            except (ResourceFailed, CloudError) as error:
                self._run.give_up(f"{record.address}: {error}")

        records = self._run.view.records
        async with asyncio.TaskGroup() as tasks:
            for node in (node for member in members for node in member.walk()):
                if node.address in records:
                    tasks.create_task(tell(records[node.address]))
        return not self._run.failures

    async def _follow(self) -> bool:
        """Update the group's readers in its own scope, then those of each scope around it."""
        walk = self._walk
        async with walk.following:
            for address in self._group.address.lineage():
                parent, scope = (
                    walk.plan.lookups.nodes.get(address.parent),
                    walk.scopes[address.parent],
                )
                follows_change = {address}
                for sibling in parent.children if parent else walk.plan.roots:
                    if not follows_change.isdisjoint(sibling.reads):
                        follows_change.add(sibling.address)
                        if not await self._refresh(sibling, scope):
                            return False
                if parent and isinstance(scope, TemplateScope):
                    walk.note_outputs(self._run.view.records[parent.address], scope)
            walk.note_stack_outputs()
        return True

    async def _refresh(self, node: Node, scope: Scope) -> bool:
        walk, record = self._walk, self._run.view.records.get(node.address)
        if (
            record is None
            or record.never_created
            or node.deferred
            or type_of(record) is not node.type
        ):
            return True
        try:
            definition, properties = walk.evaluate(node, scope)
            if not isinstance(node.type, Container):
                return await walk.lifecycle.follow(node, record, definition, properties)
            inner = walk.open(node, record, definition, properties)
        except Unbuildable:
            # Halfway through a roll a reader may make no sense; it is judged when its turn comes.
            return True
        for child in node.children:
            if not await self._refresh(child, inner):
                return False
        if isinstance(inner, TemplateScope):
            walk.note_outputs(record, inner)
        return True


def successors_by_name(plan: Plan) -> dict[tuple[str | None, Kind, str], Address]:
    going = (r for part in plan.parts.values() for r in part.handovers.holders.going.values())
    named = ((r.region, type_of(r).kind, r.properties.get("name")) for r in going)
    return {
        (region, kind, name): node.address
        for region, kind, name in named
        if kind and isinstance(name, str)
        if (node := plan.lookups.in_region(region).owner(name, kind))
    }
