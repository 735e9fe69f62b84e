"""Brings a stack to its goal: one pass over a plan after another, and a rollback if need be."""

import asyncio
from typing import Protocol

from hotseat.address import Address
from hotseat.execution import nova_hints
from hotseat.execution.host_holds import HostHolds
from hotseat.execution.labels import relabel
from hotseat.execution.run import Run
from hotseat.execution.supervision import (
    announce,
    conclude,
    deadline_of,
    supervise,
    sweep_duplicates,
)
from hotseat.execution.walk import Walk
from hotseat.plan.consent import Consent
from hotseat.plan.losses import consent_to
from hotseat.plan.planner import Plan
from hotseat.plan.schedule.eligibility import Setback, Setbacks
from hotseat.plan.schedule.scheduler import Schedule
from hotseat.store.model import REGIONS, Prior, Stack

NOT_UNDOABLE = (
    "hotseat 0.1.0 began this operation and did not record what stood, so it cannot be rolled back"
)
MOST_TRIES = 6
"""How often one server is tried before it fails, as in Heat."""


class CannotPlan(Exception):
    def __init__(self, reason: str, admin_reason: str = "") -> None:
        super().__init__(reason)
        self.admin_reason = admin_reason


class Planner(Protocol):
    """Plans for an operation that is under way. Both methods block, so they run in a thread."""

    def plan(self, consent: Consent | None, prior: Prior | None, setbacks: Setbacks) -> Schedule:
        """Plan from the stored records and reserve hosts, or raise CannotPlan.

        With `prior` the plan leads back to it. Else it stays within `consent`.
        """

    def has_recovered(self, plan: Plan) -> bool:
        """Whether something that the plan took for lost is sound by now, or being rescued."""


def describe(stack: Stack, plan: Plan) -> None:
    stack.description = plan.template.description or ""
    stack.parameters, stack.hidden_parameters = plan.parameters, plan.hidden_parameters
    if regions := {*stack.notes.get(REGIONS, ()), *filter(None, plan.parts)}:
        stack.notes = stack.notes | {REGIONS: sorted(regions)}


class Convergence:
    def __init__(self, run: Run, planner: Planner) -> None:
        self._run, self._stack, self._planner = run, run.stack, planner
        self._consent = run.store.consent(run.stack.id)
        self._prior: Prior | None = None
        self._holds = HostHolds(run)
        self._setbacks: dict[Address, list[Setback]] = {}

    async def run(self, schedule: Schedule | None) -> None:
        """`schedule` is the one that was submitted, if this process made it."""
        run, stack, scaling = self._run, self._stack, self._stack.scaling
        announce(run, f"{scaling.address} goes to {scaling.size}" if scaling else "")
        if not stack.operation.rolls_back:
            await self._reach_goal(schedule)
            await self._holds.keep(is_final=True)
            conclude(run)
            cancel = run.journal.cancel.result() if run.journal.cancel.done() else None
            wanted = cancel == "rollback" if cancel else stack.options.rollback
            if scaling or not (run.failures and wanted):
                run.forget_set_aside()
                return
            stack.operation = stack.operation.roll_back()
            announce(run)
        await self._roll_back()
        conclude(run)

    async def _roll_back(self) -> None:
        run = self._run
        if not self._stack.operation.is_undoable:
            await run.load_stored()
            run.give_up(NOT_UNDOABLE)
            return
        self._prior = await asyncio.to_thread(run.store.prior, self._stack.id)
        self._setbacks.clear()
        await self._reach_goal(None)
        await self._holds.keep(is_final=True)

    async def _reach_goal(self, schedule: Schedule | None) -> None:
        run, deadline = self._run, deadline_of(self._stack)
        if schedule is None or await asyncio.to_thread(self._planner.has_recovered, schedule.plan):
            schedule = await self._plan_again(is_first=True)
        while schedule:
            walk, deferred = Walk(run, schedule, self._holds), _deferred(schedule)
            await self._holds.keep(schedule.plan.seats.values())
            self._open_gate(schedule.plan)
            done = await supervise(run, walk.execute(), deadline, cancellable=not self._prior)
            self._count_setbacks()
            if done or run.failures:
                await sweep_duplicates(run)
                if done:
                    await relabel(run)
                await nova_hints.tidy(run)
                await walk.note_live_outputs()
                if self._prior:
                    self._restore_outputs(self._prior)
                return
            was_hindered = run.must_plan_again
            schedule = await self._plan_again(is_first=False)
            still = _deferred(schedule) if schedule else {}
            if schedule and not was_hindered and deferred.keys() <= still.keys():
                address = min(deferred, default=Address(""))
                run.give_up(f"{address}: {still.get(address)} never becomes known")
                return

    async def _plan_again(self, *, is_first: bool) -> Schedule | None:
        run = self._run
        await run.journal.commit()
        try:
            schedule = await asyncio.to_thread(
                self._planner.plan, self._consent, self._prior, self._setbacks
            )
        except CannotPlan as error:
            if is_first:
                await run.load_stored()
            run.give_up(str(error), error.admin_reason)
            return None
        describe(self._stack, schedule.plan)
        run.journal.note_stack()
        return schedule

    def _open_gate(self, plan: Plan) -> None:
        if self._consent is None:
            # 0.1.0 stored no consent, and had whoever took its operation up go by the new plan.
            self._consent = consent_to(plan)
        consent = self._consent
        if plan.rollback:
            # Of what stood, a rollback only finishes the deletions that its operation had begun.
            begun = consent.delete - plan.rollback.kept
            gone = {token for token, drift in plan.state.drifts.items() if drift.missing}
            consent = Consent(begun, frozenset(gone), consent.interrupt)
        self._run.gate.open(self._stack.operation.id, consent)

    def _restore_outputs(self, prior: Prior) -> None:
        """The prior goal cannot give those that read a resource which has been renamed since."""
        stack, now = self._stack, self._run.view.records
        ids = {
            str(record.physical_id): now[record.address].physical_id
            for record in prior.records
            if record.physical_id and not record.retired and record.address in now
        }
        is_all_as_it_was = all(old == new for old, new in ids.items())
        for name, value in prior.outputs.items():
            if name in stack.outputs and stack.outputs[name] is None:
                stack.outputs[name] = value if is_all_as_it_was else ids.get(str(value))
                if name in prior.hidden_outputs and name not in stack.hidden_outputs:
                    stack.hidden_outputs.append(name)

    def _count_setbacks(self) -> None:
        for address, setback in self._run.setbacks.items():
            past = self._setbacks.setdefault(address, [])
            past.append(setback)
            if len(past) >= MOST_TRIES:
                reason = f"{address}: no fitting host took it in {len(past)} tries"
                hosts = ", ".join(one.refused_by or "Nova's choice" for one in past)
                self._run.give_up(reason, f"{reason} ({hosts}): {setback.said}")


def _deferred(schedule: Schedule) -> dict[Address, str]:
    return {node.address: node.deferred for node in schedule.plan.nodes if node.deferred}
