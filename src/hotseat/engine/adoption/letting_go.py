"""Has Heat let go of a stack that was imported, and then makes the stack wholly hotseat's."""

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
from hotseat.engine.stacks.relabel import relabel
from hotseat.placement.wording import listed
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.alarms.alarm import Alarm
from hotseat.resources.record import MAIN, Record
from hotseat.store.lease import StackBusy, is_running
from hotseat.store.model import FROM_HEAT, Stack, Stale

_OTHER_WAYS = (
    "enable_stack_abandon in Heat lets it go as it is; "
    "otherwise mend the stack in Heat, or have its owner run this command"
)


def is_still_in_heat(stack: Stack) -> bool:
    return FROM_HEAT in stack.notes and not stack.notes[FROM_HEAT]["has_left"]


class LettingGo:
    """It can be begun again at any point."""

    def __init__(self, departure: Departure, stack: Stack, say: Callable[[str], None]) -> None:
        self._departure, self._stack, self._store = departure, stack, departure.workspace.store
        self._root, self._say, self._problems = StackName(stack.name, stack.id), say, Problems()

    def run(self) -> ReleaseView:
        try:
            if is_still_in_heat(self._stack):
                self._leave_heat()
                self._arrive()
        except InvalidInput as refusal:
            self._problems.extend(refusal.errors)
        except CannotRetain as refusal:
            self._problems.error(None, str(refusal), _OTHER_WAYS)
        except (CloudError, CannotProceed) as error:
            self._problems.error(None, str(error), "the same command goes on where it stopped")
        stack = self._stack
        return {
            **self._departure.view_of(stack.name, stack.id, stack.project_id),
            "is_released": not is_still_in_heat(stack),
            **diagnostics_view(self._problems),
        }

    def _leave_heat(self) -> None:
        heat = self._departure.heat
        release = Release(heat, self._say)
        state = release.await_rest(self._root, "finish with")
        is_whole = bool(state and not state["stack_status"].startswith("DELETE"))
        last = self._catch_up() if is_whole else None
        note = self._stack.notes[FROM_HEAT]
        self._note(is_leaving=True)
        stacks = [StackName(*one) for one in note["stacks"]]
        # Abandoning a stack leaves those that are nested in it, which could still be deleted.
        if not all(release.abandon(one) for one in stacks if heat.state_of(one)):
            if last and last.replaced:
                raise CannotRetain(f"Heat would delete the old {listed(last.replaced.values())}")
            keys = _key_names(self._store.records(self._stack.id))
            is_unsettled = bool(last and last.has_failed_update)
            release.retain(stacks, keys, self._refuse_strangers, is_unsettled=is_unsettled)
        if left := [one.name for one in stacks if heat.state_of(one)]:
            raise CloudError(f"Heat still has {listed(left)}")
        if strangers := release.left - {"", *note["ids"]}:
            said = f"Heat made {listed(sorted(strangers))} at the last moment"
            self._problems.warn(None, said, "no stack has that now; delete it by hand")

    def _catch_up(self) -> HeatStack:
        """Heat may have scaled or updated the stack since its import."""
        again = Import(self._departure, self._departure.stack_named(self._stack.id))
        if again.run({}, is_survey=False)["verdict"] == "blocked":
            again.problems.raise_errors()
        self._stack = self._store.stack(self._stack.id) or self._stack
        return again.heat

    def _refuse_strangers(self, tree: Tree) -> None:
        known = {None, *self._stack.notes[FROM_HEAT]["ids"]}
        if any(one.exists and one.physical_id not in known for one in tree.values()):
            raise CannotProceed("Heat has changed the stack meanwhile")

    def _arrive(self) -> None:
        with self._departure.within(self._stack) as workspace:
            _point_alarms_here(workspace.cloud_of(self._stack), self._store.records(self._stack.id))
            relabel(workspace, self._store.stack(self._stack.id) or self._stack)
        self._note(has_left=True)

    def _note(self, **facts: bool) -> None:
        stack = self._store.stack(self._stack.id) or self._stack
        if is_running(stack):
            raise StackBusy(stack)
        stack = replace(stack, notes=stack.notes | {FROM_HEAT: stack.notes[FROM_HEAT] | facts})
        try:
            self._store.begin(stack)
        except Stale:
            raise CannotProceed(f"the stack {stack.name} is being changed") from None
        self._stack = stack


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
