"""Has Heat let go of a stack that was imported, and then makes the stack wholly hotseat's."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from hotseat.clouds.interface import Cloud, CloudError, NotFound
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.heat import HeatStack, StackName
from hotseat.clouds.openstack.heat_release import Release, Tree
from hotseat.clouds.openstack.heat_retention import CannotRetain, is_guarded
from hotseat.diagnostics import CannotProceed, InvalidInput, Problems
from hotseat.engine.adoption.departure import Departure
from hotseat.engine.adoption.from_heat import RESTORING, Import, is_defined_as_imported
from hotseat.engine.results.imports import ReleaseView
from hotseat.engine.results.plans import diagnostics_view
from hotseat.engine.stacks.edit import take_at_rest
from hotseat.engine.stacks.relabel import relabel
from hotseat.placement.wording import listed
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.alarms.alarm import Alarm
from hotseat.resources.record import MAIN, Record
from hotseat.store.lease import StackBusy, describe, is_running
from hotseat.store.model import FROM_HEAT, Fenced, Stack
from hotseat.store.store import JournalBatch

_TURN_SECONDS = 600
_AGAIN = "the same command goes on where it stopped"
_OTHER_WAYS = (
    "enable_stack_abandon in Heat lets it go as it is; "
    "otherwise mend the stack in Heat, or have its owner run this command"
)


def is_still_in_heat(stack: Stack) -> bool:
    return FROM_HEAT in stack.notes and not stack.notes[FROM_HEAT]["has_left"]


def stacks_in_heat(stack: Stack) -> list[StackName]:
    """As they were at its last import, outer ones first."""
    return [StackName(*one) for one in stack.notes[FROM_HEAT]["stacks"]]


class LettingGo:
    """It can be begun again at any point. Two at once could undo each other's `Retain`."""

    def __init__(self, departure: Departure, stack: Stack, say: Callable[[str], None]) -> None:
        self._departure, self._stack, self._store = departure, stack, departure.workspace.store
        self._root, self._say, self._problems = StackName(stack.name, stack.id), say, Problems()

    def run(self) -> ReleaseView:
        try:
            self._await_turn()
            if self._stack.deleted_at:
                self._let_go_of_deleted()
            elif is_still_in_heat(self._stack):
                self._let_go()
        except InvalidInput as refusal:
            self._problems.extend(refusal.errors)
        except CannotRetain as refusal:
            self._problems.error(None, str(refusal), _OTHER_WAYS)
            self._tell_of_guards()
        except (CloudError, CannotProceed) as error:
            self._problems.error(None, str(error), _AGAIN)
        except Fenced:
            self._problems.error(None, "another operation has taken the stack over", _AGAIN)
        stack = self._stack
        return {
            **self._departure.view_of(stack.name, stack.id, stack.project_id),
            "is_released": not self._problems.error_count,
            **diagnostics_view(self._problems),
        }

    def _await_turn(self) -> None:
        deadline = time.monotonic() + _TURN_SECONDS
        while is_running(stack := self._store.stack(self._root.id) or self._stack):
            if time.monotonic() > deadline:
                raise StackBusy(stack)
            self._say(f"waiting for {describe(stack)}, which is working on it")
            time.sleep(self._departure.cloud.poll_seconds)
        self._stack = stack

    def _let_go(self) -> None:
        state = Release(self._departure.heat, self._say).await_rest(self._root, "finish with")
        self._departure.remember_heat()
        is_whole = state and not state["stack_status"].startswith("DELETE")
        last = self._catch_up() if is_whole else None
        with self._departure.within(self._stack) as workspace:
            was_leaving = self._stack.notes[FROM_HEAT]["is_leaving"]
            held = take_at_rest(workspace, _noting(self._stack, is_leaving=True))
            release = Release(self._departure.heat, partial(self._beat, held))
            try:
                self._leave_heat(release, stacks_in_heat(held), last)
                _point_alarms_here(workspace.cloud_of(held), self._store.records(held.id))
            except CannotRetain:
                if not release.has_begun:
                    self._store.begin(held := _noting(held, is_leaving=was_leaving))
                raise
            finally:
                self._store.let_go(held)
            self._await_turn()
            relabel(workspace, self._stack)
            self._await_turn()
            self._store.let_go(take_at_rest(workspace, _noting(self._stack, has_left=True)))

    def _let_go_of_deleted(self) -> None:
        """Whatever Heat has made since is left in the cloud, and named."""
        heat, stacks, last = self._departure.heat, stacks_in_heat(self._stack), None
        release = Release(heat, self._say)
        if release.await_rest(self._root, "finish with"):
            last = HeatStack(heat, self._departure.stack_named(self._root.id))
            stacks += [one.nested for one in last.resources.values() if one.nested]
        self._leave_heat(release, list(dict.fromkeys(stacks)), last)

    def _beat(self, held: Stack, what: str) -> None:
        self._store.commit(held, JournalBatch())
        self._say(what)

    def _catch_up(self) -> HeatStack:
        """Heat may have scaled or updated the stack since its import."""
        again = Import(self._departure, self._departure.stack_named(self._root.id))
        if (verdict := again.run({}, is_survey=False)["verdict"]) == "blocked":
            again.problems.raise_errors()
        if verdict == "imported":
            self._problems.extend(again.problems)
        self._await_turn()
        return again.heat

    def _leave_heat(
        self, release: Release, stacks: list[StackName], last: HeatStack | None
    ) -> None:
        note = self._stack.notes[FROM_HEAT]
        if not release.abandon(stacks):
            if last:
                self._refuse_unfinished_removal(last)
            is_unsettled = bool(last and last.has_failed_update)
            release.retain(stacks, note["keys"], self._refuse_strangers, is_unsettled=is_unsettled)
        if left := [one.name for one in stacks if self._departure.heat.state_of(one)]:
            raise CloudError(f"Heat still has {listed(left)}")
        if strangers := release.left - {"", *note["ids"]}:
            said = f"Heat made {listed(sorted(strangers))} after the last import"
            self._problems.warn(None, said, "no stack has that now; delete it by hand")

    def _refuse_unfinished_removal(self, last: HeatStack) -> None:
        """Any update would finish it."""
        if last.replaced:
            raise CannotRetain(f"Heat would delete the old {listed(last.replaced.values())}")
        if untaken := last.resources.keys() & self._stack.notes[FROM_HEAT]["untaken"]:
            raise CannotRetain(f"Heat would delete {listed(sorted(untaken))}")
        if last.has_failed_update and not is_defined_as_imported(self._stack, last):
            raise CannotRetain("an update has failed in Heat since hotseat changed the stack")

    def _refuse_strangers(self, tree: Tree) -> None:
        known = {None, *self._stack.notes[FROM_HEAT]["ids"]}
        new = [at for at, one in tree.items() if one.exists and one.physical_id not in known]
        if new and not self._stack.deleted_at:
            raise CannotProceed(f"Heat has made {listed(new)} meanwhile")

    def _tell_of_guards(self) -> None:
        with suppress(CloudError):
            heat = self._departure.heat
            if heat.state_of(self._root) and is_guarded(
                heat.service.get(f"{self._root.path}/environment")
            ):
                said = "in Heat, the stack now has no outputs, and hooks that stop it from growing"
                self._problems.warn(None, said, RESTORING)


def _noting(stack: Stack, **facts: bool) -> Stack:
    return replace(stack, notes=stack.notes | {FROM_HEAT: stack.notes[FROM_HEAT] | facts})


def _point_alarms_here(cloud: Cloud, records: Sequence[Record]) -> None:
    for record in records:
        if isinstance(alarm := type_of(record), Alarm) and MAIN in record.parts:
            with suppress(NotFound):
                cloud.update(
                    Kind.ALARM, str(record.physical_id), alarm.aodh_actions(record.properties)
                )
