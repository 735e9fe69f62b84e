"""The use cases, with nothing in their requests and results that could not cross a network.

A stack is given by its name or its id, and a cloud by its name, or None for the embedded one.
Every method may raise InvalidInput, CannotProceed or CloudError.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from hotseat.diagnostics import Diagnostic
from hotseat.engine.files import FileContents
from hotseat.engine.results.hosts import (
    CapacityView,
    HostExplanation,
    LossView,
    MaintenanceOrders,
    MaintenanceView,
    NamedGroupView,
    OriginView,
    RelocationView,
    UsageByLevel,
    Whereabouts,
    WorstLosses,
)
from hotseat.engine.results.plans import DrawnPlan, PlanView
from hotseat.engine.results.stacks import (
    AlarmView,
    CheckView,
    EventPage,
    OutputsView,
    StackSummary,
    StackView,
)
from hotseat.plan.goal import Goal
from hotseat.store.model import Watch
from hotseat.template.values import Value


@dataclass(frozen=True, slots=True)
class Choices:
    """How an operation runs. The stack keeps its earlier choice where there is None."""

    objective: str | None = None
    time_limit: float | None = None
    timeout_minutes: float | None = None
    rollback: bool | None = None
    assume_signals: bool | None = None
    run_servers: bool | None = None
    heal: bool | None = None


@dataclass(frozen=True, slots=True)
class PlanRequest:
    stack: str
    goal: Goal
    cloud: str | None = None
    existing: bool = False
    """The goal is laid over the stored one, and need not name a template."""
    may_move: bool = False
    """Whether standing servers may migrate to meet a rule."""
    inventory: FileContents | None = None
    """Hosts to try it on, in place of the cloud's."""
    choices: Choices = Choices()


@dataclass(frozen=True, slots=True)
class InConflict:
    origin: OriginView
    servers: int
    is_rule: bool


@dataclass(frozen=True, slots=True)
class Offer:
    """A plan or its refusal, with what it takes to show it."""

    id: str
    """Only the client that made the offer can read it."""
    plan: PlanView
    diagnostics: Sequence[Diagnostic]
    cloud: str
    objective: str
    destroys: int
    """How many resources it deletes or replaces."""
    takes_up: int
    """How many creations an earlier run has begun."""
    arrivals: Mapping[str, str]
    """The host of each server that had to be placed."""
    places: Mapping[str, Whereabouts]
    """Of each host that the plan names."""
    conflict: Sequence[InConflict]
    supersedes: str | None
    """The operation that is running, and would be stopped."""


class NotPlaced(Exception):
    """An operation was refused for want of room. Nothing was touched."""

    def __init__(self, offer: Offer) -> None:
        super().__init__(offer.plan.get("reason"))
        self.offer = offer


@dataclass(frozen=True, slots=True)
class Outcome:
    """How an operation ended."""

    stack: StackView
    failed: bool


@dataclass(frozen=True, slots=True)
class SignalOutcome(Outcome):
    message: str
    ignored: bool
    scaled: bool
    diagnostics: Sequence[Diagnostic] = ()


@dataclass(frozen=True, slots=True)
class Moves:
    """Migrations that have been planned."""

    id: str
    view: RelocationView


@dataclass(frozen=True, slots=True)
class PlannedMaintenance:
    id: str
    view: MaintenanceView


class Stacks(Protocol):
    """Looks at stacks, and changes nothing."""

    def all(self) -> list[StackSummary]: ...

    def show(self, stack: str) -> StackView: ...

    def outputs(self, stack: str) -> OutputsView: ...

    def size(self, stack: str) -> tuple[str, int]:
        """Its name, and how many resources it has."""

    def events(self, stack: str, after: int = 0) -> EventPage:
        """Those after this one. A stack that has been deleted is still found by its id."""

    def addresses(self, stack: str, *, only_scaling_groups: bool = False) -> list[str]: ...

    def check(self, stack: str) -> CheckView: ...

    def logs(self, stack: str, address: str) -> Mapping[str, str]: ...


class Plans(Protocol):
    """Only `apply` touches anything."""

    def make(self, request: PlanRequest) -> Offer: ...

    def make_scaling(self, stack: str, group: str, size: int) -> Offer: ...

    def draw(self, offer: Offer) -> DrawnPlan: ...

    def save(self, offer: Offer, file: Path) -> None: ...

    def load(self, file: Path, choices: Choices) -> Offer:
        """It is carried out exactly, or not at all."""

    def apply(self, offer: Offer, watch: Watch) -> Outcome:
        """Raises NotPlaced if someone else has taken the room."""


class Operations(Protocol):
    """Acts on a standing stack, with no plan to accept."""

    def delete(self, stack: str, watch: Watch) -> Outcome: ...

    def suspend(self, stack: str, watch: Watch) -> Outcome: ...

    def resume(self, stack: str, watch: Watch) -> Outcome: ...

    def cancel(self, stack: str, rollback: bool | None, watch: Watch) -> Outcome:
        """By default an update is rolled back. It has failed only if that rollback has."""

    def signal(self, stack: str, address: str, details: Value, watch: Watch) -> SignalOutcome:
        """Raises NotPlaced if a group has no room to grow."""

    def clear_hook(self, stack: str, address: str) -> str | None:
        """Gives the hook at which the resource was waiting."""

    def mark(self, stack: str, address: str, reason: str, *, unhealthy: bool) -> None: ...

    def rename(self, stack: str, old: str, new: str) -> int:
        """Gives the number of resources that have a new address."""


class Hosts(Protocol):
    def usage(self, cloud: str | None) -> UsageByLevel: ...

    def explain(self, stack: str, address: str) -> HostExplanation: ...

    def lose(self, cloud: str | None, places: Sequence[str], time_limit: float) -> LossView: ...

    def worst_losses(self, cloud: str | None, time_limit: float) -> WorstLosses: ...

    def capacity(
        self,
        cloud: str | None,
        inventory: FileContents | None,
        flavors: Sequence[str],
        time_limit: float,
    ) -> CapacityView: ...

    def rehearse_maintenance(
        self, inventory: FileContents, orders: MaintenanceOrders
    ) -> MaintenanceView: ...

    def switch(self, cloud: str | None, places: Sequence[str], *, is_on: bool) -> list[str]:
        """Enable or disable hosts, and give their names."""


class Migrations(Protocol):
    """On one cloud."""

    def finish_interrupted(self, watch: Watch) -> None: ...

    def plan_evacuation(
        self, places: Sequence[str], relaxed: Sequence[str], time_limit: float
    ) -> Moves: ...

    def plan_rebalancing(self, tolerance: float | None, time_limit: float) -> Moves:
        """Without a tolerance, it only mends rules."""

    def carry_out(self, moves: Moves, per_host: int, watch: Watch) -> tuple[int, str | None]:
        """Gives how many were made and, unless the hosts were then seen to be empty, why not."""

    def plan_maintenance(self, orders: MaintenanceOrders) -> PlannedMaintenance: ...

    def maintain(
        self, planned: PlannedMaintenance, watch: Watch
    ) -> tuple[MaintenanceView, int, str | None]:
        """Gives the latest plan with the hosts that are done, the moves made, and any failure."""

    def cancel(self) -> bool:
        """Tells whether servers were being moved."""


class NamedGroups(Protocol):
    """On one cloud."""

    def all(self) -> list[NamedGroupView]: ...

    def show(self, name_or_id: str) -> NamedGroupView: ...

    def create(
        self, name: str, policy: str, level: str, description: str, members: Sequence[str]
    ) -> NamedGroupView: ...

    def delete(self, name_or_id: str) -> NamedGroupView: ...


class Alarms(Protocol):
    def push(
        self, stack: str, metric: str, value: float, server: str | None, watch: Watch
    ) -> list[AlarmView]: ...

    def evaluate(self, stack: str, watch: Watch) -> list[AlarmView]: ...

    def feed(self, stack: str, metric: str, url: str, query: str) -> list[float]:
        """From a Prometheus query, which is tried first. Gives what it yields now."""

    def stop_feeding(self, stack: str, metric: str) -> None: ...


class Client(Protocol):
    @property
    def stacks(self) -> Stacks: ...

    @property
    def plans(self) -> Plans: ...

    @property
    def operations(self) -> Operations: ...

    @property
    def hosts(self) -> Hosts: ...

    @property
    def alarms(self) -> Alarms: ...

    def migrations(self, cloud: str | None) -> Migrations: ...

    def named_groups(self, cloud: str | None) -> NamedGroups: ...
