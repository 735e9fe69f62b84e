"""Imports stacks from a running Heat, one at a time. It changes nothing there, or in the cloud."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from hotseat.address import Address
from hotseat.clouds.interface import CloudError, CloudObject
from hotseat.clouds.openstack.heat import HeatResource, HeatStack, moment
from hotseat.clouds.openstack.heat_retention import is_as_sent, is_guarded
from hotseat.diagnostics import Code, InvalidInput, Problems
from hotseat.engine.adoption import secrets
from hotseat.engine.adoption.departure import Departure
from hotseat.engine.adoption.export import key_names
from hotseat.engine.adoption.source import Standing
from hotseat.engine.adoption.stack import Adoption, StoredMeanwhile, adopt_stack
from hotseat.engine.adoption.survey import report
from hotseat.engine.cloud.drift import read_objects
from hotseat.engine.results.imports import ImportVerdict, ImportView
from hotseat.engine.results.plans import diagnostics_view
from hotseat.engine.stacks.withheld import still_withheld
from hotseat.engine.workspace import Workspace
from hotseat.placement.wording import listed
from hotseat.plan.graph import Node
from hotseat.resources.record import Record, State, Verb
from hotseat.resources.signals.urls import URL
from hotseat.resources.step import ResourceFailed
from hotseat.store.codec import digest
from hotseat.store.lease import StackBusy, is_running
from hotseat.store.model import FROM_HEAT, MADE_BY, Options, Stack
from hotseat.store.operation import Operation
from hotseat.template.values import Value

RESTORING = "an update in Heat, with its own template and without --existing, makes it as it was"


@dataclass(frozen=True)
class _HeatSource:
    heat: HeatStack
    with_urls: Mapping[Address, Record]
    """Of an earlier import. Someone may hold their signal URLs by now."""

    def standing(self, node: Node) -> Standing | None:
        found = self.heat.resources.get(node.address)
        if found is None or not found.exists:
            return None
        if node.planned.type == "AWS::ElasticLoadBalancing::LoadBalancer":
            raise ResourceFailed(
                "Heat's balancer of this type is a server of its own, and hotseat's is Octavia's; "
                "put an OS::Octavia::LoadBalancer in its place first"
            )
        earlier = self.with_urls.get(node.address)
        is_same = earlier and earlier.properties == node.planned.properties
        return Standing(
            found.physical_id,
            found.nested.name if found.nested else None,
            *_verb_and_state(found.status),
            found.reason,
            found.created_at,
            found.updated_at,
            name_prefix=f"{found.stack.name}-{found.name}-",
            record=earlier if is_same else None,
        )

    def members(self, group: Address) -> list[str]:
        return self._members.get(group, [])

    def template(self, address: Address) -> str | None:
        return self.heat.nested_template(address)

    def attributes(self, address: Address) -> dict[str, Any]:
        return self.heat.attributes(address)

    @cached_property
    def _members(self) -> dict[Address, list[str]]:
        members: dict[Address, list[str]] = {}
        for address in self.heat.resources:
            members.setdefault(address.parent, []).append(address.name)
        return members


def _verb_and_state(status: str) -> tuple[Verb, State]:
    """What is in progress in a stack that is not has been cut short."""
    verb, _, state = status.partition("_")
    return Verb(verb), State.COMPLETE if state == State.COMPLETE else State.FAILED


class Import:
    """Of one stack. It can be made again, and then takes in what Heat has done meanwhile."""

    def __init__(self, departure: Departure, summary: CloudObject) -> None:
        self._departure, self._summary, self._stack = (
            departure,
            summary,
            departure.new_stack(summary),
        )
        self.problems = Problems()
        self._view = ImportView(
            **departure.view_of(summary["stack_name"], summary["id"], summary["project"]),
            verdict="blocked",
            heat_status=summary["stack_status"],
            resource_count=0,
            unknown_types=[],
            missing_secrets=[],
            polling_heat=[],
            changes=[],
            **diagnostics_view(()),
        )

    @cached_property
    def heat(self) -> HeatStack:
        name = self._stack.name
        if self._summary["parent"]:
            raise InvalidInput.because(f"{name} is a nested stack", hint="import the one above it")
        heat = HeatStack(self._departure.heat, self._summary)
        is_scaling = any("PROGRESS" in one.status for one in heat.resources.values())
        if "PROGRESS" in heat.status or (is_scaling and heat.status.endswith("COMPLETE")):
            raise InvalidInput.because(f"Heat is working on {name}", hint="try again afterwards")
        return heat

    def run(self, given: Mapping[str, Value], *, is_survey: bool) -> ImportView:
        """`given` are values for hidden parameters. What is wrong with the stack is an answer."""
        try:
            try:
                self._view["verdict"] = self._run(given, is_survey)
            except StoredMeanwhile:  # As by a server, for a command that was killed.
                self._view["verdict"] = self._run(given, is_survey)
        except InvalidInput as refusal:
            self.problems.extend(refusal.errors)
        except CloudError as error:
            self.problems.error(None, str(error))
        unknown = {one.subject for one in self.problems if one.code is Code.UNKNOWN_TYPE}
        return {**self._view, "unknown_types": sorted(unknown), **diagnostics_view(self.problems)}

    def _run(self, given: Mapping[str, Value], is_survey: bool) -> ImportVerdict:
        departure, stored = self._departure, self._stored()
        self._view["resource_count"] = len(self.heat.resources)
        heat = self.heat
        if is_guarded(heat.environment) and not (
            stored and is_as_sent(heat.template, heat.files, heat.environment)
        ):
            said = f"{self._stack.name} has been changed since `let-go` was at work on it"
            raise InvalidInput.because(said, hint=RESTORING)
        if stored and self._stays_as_it_is(stored, given):
            if not (is_survey or departure.is_own(stored)) and _is_untouched(stored):
                departure.stand_in_for_owner(stored)  # It may have got its role since.
            return "unchanged"
        if stored and is_running(stored):
            raise InvalidInput.because(str(StackBusy(stored)))
        with departure.within(self._stack, is_survey=is_survey) as workspace:
            adoption = self._adopt(workspace, stored, given)
            report(adoption, self.heat, departure, self._view, self.problems)
            if is_survey:
                return "ready"
            if not _ids_in(departure.heat.resources_under(self.heat.name)) <= _ids_in(
                self.heat.resources
            ):
                raise InvalidInput.because("Heat has changed the stack meanwhile", hint="try again")
            departure.remember_heat()
            departure.workspace.store.forget_deleted(self._stack.id)
            with departure.delegating(adoption.stack):
                adoption.store("taken over from Heat")
        return "imported"

    def _stored(self) -> Stack | None:
        workspace, new = self._departure.workspace, self._stack
        if not workspace.has_store:
            return None
        stored = workspace.store.stack(new.id)
        if stored and FROM_HEAT not in stored.notes:
            raise InvalidInput.because(f"hotseat has, or once had, the stack {new.name} already")
        if stored and stored.deleted_at:
            if not stored.operation.abandons:
                said = f"{new.name} has been imported, and then deleted"
                raise InvalidInput.because(said, hint="`hotseat let-go` has Heat forget it too")
            stored = None
        namesakes = workspace.store.stacks(owner=new.owner, name=new.name)
        if self._departure.is_own(new):
            namesakes += filter(None, [workspace.own_stack(new.name)])
        if not stored and namesakes:
            raise InvalidInput.because(f"hotseat has another stack named {new.name}")
        return stored

    def _stays_as_it_is(self, stored: Stack, given: Mapping[str, Value]) -> bool:
        note, lacking = stored.notes[FROM_HEAT], still_withheld(stored)
        self._view["missing_secrets"] = sorted(lacking)
        strangers = _ids_in(self.heat.resources) - set(note["ids"])
        if _is_untouched(stored):
            # Letting go changes Heat's template, but nothing of what it holds.
            is_same = is_leaving(stored, self.heat) or note["fingerprint"] == _fingerprint(
                self.heat
            )
            return is_same and not (strangers or secrets.found(self.heat, given, lacking))
        if strangers:
            raise InvalidInput.because(
                f"both Heat and hotseat have changed {stored.name} since it was imported, "
                f"and only Heat has {listed(sorted(strangers))}",
                hint="take that out of the stack in Heat",
            )
        if late := sorted(lacking & given.keys()):
            said = (
                f"it has been changed since its import, so only an update can give {listed(late)}"
            )
            self.problems.warn(None, said)
        return True

    def _adopt(
        self, workspace: Workspace, stored: Stack | None, given: Mapping[str, Value]
    ) -> Adoption:
        heat, departure, hidden = self.heat, self._departure, secrets.masked_names(self.heat)
        for name in sorted(given.keys() - hidden):
            self.problems.error(None, f"{name!r} is no parameter that Heat hides", "leave it out")
        self.problems.raise_errors()
        goal, values, records = secrets.goal_of(heat), {}, []
        if stored:
            earlier, records = (
                departure.workspace.goal_of(stored),
                departure.workspace.store.records(stored.id),
            )
            goal = earlier if is_leaving(stored, heat) else goal
            values = secrets.values_kept_in(earlier, hidden)
        values |= secrets.found(heat, given, hidden)
        self._view["missing_secrets"] = missing = sorted(hidden - values.keys())
        # An admin who imports everyone's stacks gives none of them an admin's rights.
        is_own = departure.is_own(self._stack)
        goal = replace(
            secrets.with_secrets(goal, hidden, values),
            by_admin=is_own and workspace.rights.is_admin,
        )
        source = _HeatSource(heat, {one.address: one for one in records if URL in one.data})
        try:
            adoption = adopt_stack(workspace, self._as_in_heat(stored), goal, source)
        except InvalidInput as refusal:
            if missing and not any(one.code is Code.UNKNOWN_TYPE for one in refusal.errors):
                said = f"it may need the hidden parameter {listed(map(repr, missing))}"
                self.problems.error(None, said, "give the value that it has")
            raise
        if stored and stored.notes[FROM_HEAT]["is_leaving"]:
            _refuse_dropping(adoption, records)
        taken = {record.address for record in adoption.records}
        adoption.stack.notes[FROM_HEAT] |= {
            "untaken": sorted(
                at for at, one in heat.resources.items() if one.exists and at not in taken
            ),
            "keys": sorted(key_names(adoption.records)),
        }
        return secrets.checked(adoption, heat, values, missing, self.problems)

    def _as_in_heat(self, stored: Stack | None) -> Stack:
        heat, shown, departure = self.heat, self.heat.shown, self._departure
        stack = replace(
            self._stack,
            operation=_operation(heat),
            created_at=moment(shown["creation_time"]) or time.time(),
            updated_at=moment(shown["updated_time"]),
            options=Options(
                rollback=not shown["disable_rollback"],
                timeout_minutes=shown["timeout_mins"],
                tags=shown["tags"] or [],
            ),
        )
        by = departure.workspace.owner if departure.is_own(stack) else None
        note: dict[str, Any] = {"by": by, "is_leaving": False, "has_left": False}
        if stored:
            note = stored.notes[FROM_HEAT] | {"is_leaving": is_leaving(stored, heat)}
            stack = stored if note["is_leaving"] else stack
            stack = replace(stack, cloud=stored.cloud, revision=stored.revision)
        nested = (one.nested for one in heat.resources.values() if one.nested)
        note = note | {
            "fingerprint": _fingerprint(heat),
            "updated": heat.shown["updated_time"],
            "as_imported": [stack.operation.id, stack.updated_at],
            "ids": sorted(_ids_in(heat.resources)),
            "stacks": [heat.name, *nested],
        }
        return replace(stack, notes={MADE_BY: stack.notes[MADE_BY], FROM_HEAT: note})


def is_leaving(stack: Stack, heat: HeatStack) -> bool:
    """`let-go` has been at work in Heat, and nobody has updated the stack there since."""
    return bool(stack.notes[FROM_HEAT]["is_leaving"]) and is_defined_as_imported(stack, heat)


def is_defined_as_imported(stack: Stack, heat: HeatStack) -> bool:
    is_same = stack.notes[FROM_HEAT]["updated"] == heat.shown["updated_time"]
    return is_same or is_guarded(heat.environment)


def _refuse_dropping(adoption: Adoption, earlier: Sequence[Record]) -> None:
    """Heat no longer shows what it has let go of, so only the earlier import knows that."""
    taken = {record.physical_id for record in adoption.records}
    dropped = [record for record in earlier if record.physical_id not in taken]
    objects = read_objects(adoption.workspace.cloud_of(adoption.stack), dropped)
    if standing := [record.address for record in dropped if objects.get(record.token)]:
        raise InvalidInput.because(
            f"Heat has changed the stack since it let go of {listed(standing)}",
            hint="take what is new out of the stack in Heat",
        )


def _is_untouched(stack: Stack) -> bool:
    return bool(stack.notes[FROM_HEAT]["as_imported"] == [stack.operation.id, stack.updated_at])


def _ids_in(resources: Mapping[Address, HeatResource]) -> set[str]:
    return {one.physical_id for one in resources.values() if one.physical_id and one.exists}


def _fingerprint(heat: HeatStack) -> str:
    resources = sorted(
        (at, one.physical_id or "", one.status) for at, one in heat.resources.items()
    )
    return digest(repr((heat.status, heat.shown["updated_time"], heat.shown["tags"], resources)))


def _operation(heat: HeatStack) -> Operation:
    verb, state = _verb_and_state(heat.status)
    reason = heat.shown["stack_status_reason"] if state is State.FAILED else ""
    if verb is Verb.ROLLBACK:
        return Operation(Verb.UPDATE, state, rolls_back=True, rollback_failure=reason)
    return Operation(verb, state, failure=reason)
