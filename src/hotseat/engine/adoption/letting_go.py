"""Has Heat let go of a stack that was imported, and then makes the stack wholly hotseat's."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from hotseat.clouds.interface import Cloud, CloudError, NotFound
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.heat import HeatStack, StackName
from hotseat.clouds.openstack.heat_release import CannotRetain, Release, Tree
from hotseat.diagnostics import CannotProceed, InvalidInput, Problems
from hotseat.engine.adoption.departure import Departure
from hotseat.engine.adoption.from_heat import Import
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


class LettingGo:
    """It can be begun again at any point. Two at once could undo each other's `Retain`."""

    def __init__(self, departure: Departure, stack: Stack, say: Callable[[str], None]) -> None:
        self._departure, self._stack, self._store = departure, stack, departure.workspace.store
        self._root, self._say, self._problems = StackName(stack.name, stack.id), say, Problems()

    def run(self) -> ReleaseView:
        try:
            self._await_turn()
            if is_still_in_heat(self._stack):
                self._let_go()
        except InvalidInput as refusal:
            self._problems.extend(refusal.errors)
        except CannotRetain as refusal:
            self._problems.error(None, str(refusal), _OTHER_WAYS)
        except (CloudError, CannotProceed) as error:
            self._problems.error(None, str(error), _AGAIN)
        except Fenced:
            self._problems.error(None, "another operation has taken the stack over", _AGAIN)
        stack = self._store.stack(self._root.id) or self._stack
        return {
            **self._departure.view_of(stack.name, stack.id, stack.project_id),
            "is_released": not is_still_in_heat(stack),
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
        last = (
            self._catch_up() if state and not state["stack_status"].startswith("DELETE") else None
        )
        with self._departure.within(self._stack) as workspace:
            held = take_at_rest(workspace, _noting(self._stack, is_leaving=True))
            try:
                self._leave_heat(held, last)
                _point_alarms_here(workspace.cloud_of(held), self._store.records(held.id))
            finally:
                self._store.let_go(held)
            self._await_turn()
            relabel(workspace, self._stack)
            self._await_turn()
            self._store.let_go(take_at_rest(workspace, _noting(self._stack, has_left=True)))

    def _catch_up(self) -> HeatStack:
        """Heat may have scaled or updated the stack since its import."""
        again = Import(self._departure, self._departure.stack_named(self._root.id))
        if again.run({}, is_survey=False)["verdict"] == "blocked":
            again.problems.raise_errors()
        self._await_turn()
        return again.heat

    def _leave_heat(self, held: Stack, last: HeatStack | None) -> None:
        def beat(what: str) -> None:
            self._store.commit(held, JournalBatch())
            self._say(what)

        def refuse_strangers(tree: Tree) -> None:
            if any(one.exists and one.physical_id not in known for one in tree.values()):
                raise CannotProceed("Heat has changed the stack meanwhile")

        heat, note = self._departure.heat, held.notes[FROM_HEAT]
        release, known = Release(heat, beat), {None, "", *note["ids"]}
        stacks = [StackName(*one) for one in note["stacks"]]
        # Abandoning a stack leaves those that are nested in it, which could still be deleted.
        if not all(release.abandon(one) for one in stacks if heat.state_of(one)):
            if last and last.replaced:
                raise CannotRetain(f"Heat would delete the old {listed(last.replaced.values())}")
            keys = _key_names(self._store.records(held.id))
            is_unsettled = bool(last and last.has_failed_update)
            release.retain(stacks, keys, refuse_strangers, is_unsettled=is_unsettled)
        if left := [one.name for one in stacks if heat.state_of(one)]:
            raise CloudError(f"Heat still has {listed(left)}")
        if strangers := release.left - known:
            said = f"Heat made {listed(sorted(strangers))} at the last moment"
            self._problems.warn(None, said, "no stack has that now; delete it by hand")


def _noting(stack: Stack, **facts: bool) -> Stack:
    return replace(stack, notes=stack.notes | {FROM_HEAT: stack.notes[FROM_HEAT] | facts})


def _key_names(records: Sequence[Record]) -> set[str]:
    """A group without members has them only in its definition."""
    names, pending = set[str](), [record.properties for record in records]
    while pending:
        properties = pending.pop()
        names.update(
            one for key in ("key_name", "KeyName") if isinstance(one := properties.get(key), str)
        )
        pending += (inner for inner in properties.values() if isinstance(inner, dict))
    return names - {""}


def _point_alarms_here(cloud: Cloud, records: Sequence[Record]) -> None:
    for record in records:
        if isinstance(alarm := type_of(record), Alarm) and MAIN in record.parts:
            with suppress(NotFound):
                cloud.update(
                    Kind.ALARM, str(record.physical_id), alarm.aodh_actions(record.properties)
                )
