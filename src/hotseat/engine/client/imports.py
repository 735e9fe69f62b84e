"""`protocol.Imports`, in this process."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from hotseat.diagnostics import Diagnostic, InvalidInput
from hotseat.engine.adoption.departure import Delegating, Departure
from hotseat.engine.adoption.from_heat import Import
from hotseat.engine.adoption.letting_go import LettingGo, is_still_in_heat, stacks_in_heat
from hotseat.engine.adoption.to_heat import HandBack
from hotseat.engine.client.protocol import HandedBack
from hotseat.engine.results.imports import HeatOrders, HeatStackView, ImportView, ReleaseView
from hotseat.engine.stacks.actions import perform
from hotseat.engine.views.stack import stack_view
from hotseat.engine.workspace import Workspace
from hotseat.resources.record import State, Verb
from hotseat.store.model import FROM_HEAT, Event, EventCode, Stack, Watch
from hotseat.template.values import Value


@dataclass
class LocalImports:
    workspace: Workspace
    delegating: Delegating | None = None
    _departures: dict[HeatOrders, Departure] = field(default_factory=dict)

    def in_heat(self, orders: HeatOrders) -> list[HeatStackView]:
        departure = self._departure(orders)
        projects = departure.project_ids(orders.projects)
        found = (
            [departure.stack_named(orders.stack)] if orders.stack else departure.heat.whole_stacks()
        )
        return [
            departure.view_of(one["stack_name"], one["id"], one["project"])
            for one in found
            if not projects or one["project"] in projects
        ]

    def take(
        self, orders: HeatOrders, stack_id: str, secrets: Mapping[str, Value], *, is_survey: bool
    ) -> ImportView:
        departure = self._departure(orders)
        return Import(departure, departure.stack_named(stack_id)).run(secrets, is_survey=is_survey)

    def to_release(self, orders: HeatOrders) -> list[HeatStackView]:
        departure = self._departure(orders)
        projects = departure.project_ids(orders.projects)
        if orders.stack:
            found = [self._imported(departure, orders.stack)]
        else:
            found = list(filter(is_still_in_heat, self._visible(departure)))
        return [
            departure.view_of(one.name, one.id, one.project_id)
            for one in found
            if not projects or one.project_id in projects
        ]

    def release(self, orders: HeatOrders, stack_id: str, watch: Watch) -> ReleaseView:
        stack = self._imported(departure := self._departure(orders), stack_id)

        return LettingGo(departure, stack, _telling(watch, stack)).run()

    def check_hand_back(self, orders: HeatOrders) -> list[Diagnostic]:
        return list(self._hand_back(orders)[1].check())

    def hand_back(self, orders: HeatOrders, watch: Watch) -> HandedBack:
        stack, handing = self._hand_back(orders)
        handing.check()
        id_in_heat = handing.run(_telling(watch, stack))
        ended = self._abandon(stack, watch)
        return HandedBack(
            stack_view(self.workspace, ended), ended.state is State.FAILED, id_in_heat
        )

    def _abandon(self, stack: Stack, watch: Watch) -> Stack:
        return perform(self.workspace, stack, Verb.DELETE, watch, abandons=True)

    def _hand_back(self, orders: HeatOrders) -> tuple[Stack, HandBack]:
        stack = self.workspace.stack(str(orders.stack))
        stack = replace(stack, cloud=orders.cloud or stack.cloud)
        heat = self._departure(replace(orders, cloud=stack.cloud)).heat
        return stack, HandBack(self.workspace, stack, heat)

    def _departure(self, orders: HeatOrders) -> Departure:
        if orders not in self._departures:
            self._departures[orders] = Departure(self.workspace, orders, self.delegating)
        return self._departures[orders]

    def _visible(self, departure: Departure) -> list[Stack]:
        cloud = departure.cloud
        owner = None if cloud.account.is_admin else cloud.project_id
        workspace = self.workspace
        stacks = workspace.store.stacks(owner=owner, deleted=True) if workspace.has_store else []
        imported = (one for one in stacks if one.site == cloud.site and FROM_HEAT in one.notes)
        return [one for one in imported if not one.deleted_at or _lingers(departure, one)]

    def _imported(self, departure: Departure, name_or_id: str) -> Stack:
        found = [one for one in self._visible(departure) if name_or_id in (one.name, one.id)]
        found = [one for one in found if one.project_id == departure.cloud.project_id] or found
        if len(found) > 1:
            hint = f"use {', '.join(one.id for one in found)}"
            raise InvalidInput.because(f"several stacks are named {name_or_id!r}", hint=hint)
        if not found:
            said = f"no stack {name_or_id!r} has been imported from this cloud's Heat"
            raise InvalidInput.because(said, hint="`hotseat import` comes first")
        return found[0]


def _lingers(departure: Departure, deleted: Stack) -> bool:
    """Heat could still scale it. One that was abandoned here is Heat's own again."""
    is_left_over = is_still_in_heat(deleted) and not deleted.operation.abandons
    return is_left_over and any(map(departure.heat.state_of, stacks_in_heat(deleted)))


def _telling(watch: Watch, stack: Stack) -> Callable[[str], None]:
    """It is told at every poll, and passes each wait on once."""
    told = set[str]()

    def tell(what: str) -> None:
        if what not in told:
            told.add(what)
            watch(Event(time.time(), stack.name, "ADOPT_IN_PROGRESS", what, code=EventCode.WAITING))

    return tell
