"""The use cases, with nothing in their requests and results that could not cross a network.

A stack is given by its name or its id, and a cloud by its name, or None for the default one.
Every method may raise InvalidInput, CannotProceed or CloudError. To be served, it must be declared.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from hotseat.clouds.checkup import Observation
from hotseat.diagnostics import Diagnostic
from hotseat.engine.client.declarations import Access, Effect, served
from hotseat.engine.client.sources import Sources
from hotseat.engine.files import FileContents
from hotseat.engine.moves.planned import HostCommands, PlannedMaintenance, PlannedMoves
from hotseat.engine.results.hosts import (
    CapacityView,
    HostExplanation,
    LossView,
    MaintenanceOrders,
    MaintenanceView,
    NamedGroupView,
    OriginView,
    UsageByLevel,
    Whereabouts,
    WorstLosses,
)
from hotseat.engine.results.imports import HeatOrders, HeatStackView, ImportView, ReleaseView
from hotseat.engine.results.plans import ChangeView, DrawnPlan, PlanView
from hotseat.engine.results.stacks import (
    AlarmView,
    CheckView,
    EventPage,
    OutputsView,
    StackSummary,
    StackView,
)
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
    sources: Sources
    cloud: str | None = None
    existing: bool = False
    """The sources are laid over the stored goal, and need not name a template."""
    may_move: bool = False
    """Whether standing servers may migrate to meet a rule."""
    inventory: FileContents | None = None
    """Hosts to try it on, in place of the cloud's."""
    choices: Choices = Choices()
    wants_ticket: bool = False
    wants_drawing: bool = False


@dataclass(frozen=True, slots=True)
class InConflict:
    origin: OriginView
    servers: int
    is_rule: bool


@dataclass(frozen=True, slots=True)
class Offer:
    """A plan or its refusal, with what it takes to show it."""

    id: str
    """For `apply`."""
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
    ticket: str | None = None
    """For `load`, if it was asked for and the plan is placed."""
    drawing: DrawnPlan | None = None


class NotPlaced(Exception):
    """An operation was refused for want of room. Nothing was touched."""

    def __init__(self, offer: Offer) -> None:
        super().__init__(offer.plan.get("reason"))
        self.offer = offer


class Detached(KeyboardInterrupt):
    """The user has interrupted the wait for a server. The message says what becomes of the work."""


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
class HandedBack(Outcome):
    id_in_heat: str


@dataclass(frozen=True, slots=True)
class Recovery:
    name: str
    id: str
    resource_count: int
    object_count: int
    changes: Sequence[ChangeView]
    """What the next update would do."""
    diagnostics: Sequence[Diagnostic]


@dataclass(frozen=True, slots=True)
class Validation:
    resource_count: int
    diagnostics: Sequence[Diagnostic]


@dataclass(frozen=True, slots=True)
class InventoryCopy:
    document: Mapping[str, Value]
    host_count: int
    rack_count: int


class Stacks(Protocol):
    """Looks at stacks, and changes nothing."""

    @served(Effect.READS, Access.READ)
    def all(self) -> list[StackSummary]: ...

    @served(Effect.READS, Access.READ)
    def show(self, stack: str) -> StackView: ...

    @served(Effect.READS, Access.READ)
    def outputs(self, stack: str) -> OutputsView: ...

    @served(Effect.READS, Access.READ)
    def size(self, stack: str) -> tuple[str, int]:
        """Its name, and how many resources it has."""

    @served(Effect.READS, Access.READ)
    def events(self, stack: str, after: int = 0) -> EventPage:
        """Those after this one. A stack that has been deleted is still found by its id."""

    @served(Effect.READS, Access.READ)
    def addresses(self, stack: str, *, only_scaling_groups: bool = False) -> list[str]: ...

    @served(Effect.PLANS, Access.WRITE)
    def check(self, stack: str) -> CheckView: ...

    @served(Effect.READS, Access.WRITE)
    def logs(self, stack: str, address: str) -> Mapping[str, str]: ...


class Plans(Protocol):
    """Only `apply` touches anything."""

    @served(Effect.PLANS, Access.WRITE)
    def make(self, request: PlanRequest) -> Offer: ...

    @served(Effect.PLANS, Access.WRITE)
    def make_scaling(self, stack: str, group: str, size: int) -> Offer: ...

    @served(Effect.PLANS, Access.WRITE)
    def load(self, ticket: str, file: str, choices: Choices) -> Offer:
        """It is carried out exactly, or not at all. `file` is where the ticket was found."""

    @served(Effect.CHANGES, Access.WRITE)
    def apply(self, offer_id: str, watch: Watch) -> Outcome:
        """Raises NotPlaced if someone else has taken the room."""


class Operations(Protocol):
    """Acts on a standing stack, with no plan to accept."""

    @served(Effect.CHANGES, Access.WRITE)
    def delete(self, stack: str, watch: Watch) -> Outcome: ...

    @served(Effect.CHANGES, Access.WRITE)
    def suspend(self, stack: str, watch: Watch) -> Outcome: ...

    @served(Effect.CHANGES, Access.WRITE)
    def resume(self, stack: str, watch: Watch) -> Outcome: ...

    @served(Effect.CHANGES, Access.WRITE)
    def cancel(self, stack: str, rollback: bool | None, watch: Watch) -> Outcome:
        """By default an update is rolled back. It has failed only if that rollback has."""

    @served(Effect.CHANGES, Access.WRITE)
    def signal(self, stack: str, address: str, details: Value, watch: Watch) -> SignalOutcome:
        """Raises NotPlaced if a group has no room to grow."""

    @served(Effect.CHANGES, Access.WRITE)
    def clear_hook(self, stack: str, address: str) -> str | None:
        """Gives the hook at which the resource was waiting."""

    @served(Effect.CHANGES, Access.WRITE)
    def mark(self, stack: str, address: str, reason: str, *, unhealthy: bool) -> None: ...

    @served(Effect.CHANGES, Access.WRITE)
    def rename(self, stack: str, old: str, new: str) -> int:
        """Gives the number of resources that have a new address."""


class Clouds(Protocol):
    """Asks about a cloud, with no regard to any stack."""

    @served(Effect.PLANS, Access.READ)
    def validate(self, sources: Sources, cloud: str | None) -> Validation: ...

    @served(Effect.READS, Access.READ)
    def default(self) -> str: ...

    @served(Effect.PLANS, Access.READ)
    def examine(self, cloud: str | None) -> list[Observation]: ...

    @served(Effect.READS, Access.ADMIN)
    def copy(self, cloud: str | None) -> InventoryCopy: ...


class Hosts(Protocol):
    @served(Effect.READS, Access.ADMIN)
    def usage(self, cloud: str | None) -> UsageByLevel: ...

    @served(Effect.READS, Access.ADMIN)
    def places(self, cloud: str | None) -> list[str]:
        """The names of hosts, racks, clusters and zones; none if a real cloud must be asked."""

    @served(Effect.READS, Access.ADMIN)
    def explain(self, stack: str, address: str) -> HostExplanation: ...

    @served(Effect.READS, Access.ADMIN)
    def lose(self, cloud: str | None, places: Sequence[str], time_limit: float) -> LossView: ...

    @served(Effect.READS, Access.ADMIN)
    def worst_losses(self, cloud: str | None, time_limit: float) -> WorstLosses: ...

    @served(Effect.READS, Access.ADMIN)
    def capacity(
        self,
        cloud: str | None,
        inventory: FileContents | None,
        flavors: Sequence[str],
        time_limit: float,
    ) -> CapacityView: ...

    @served(Effect.READS, Access.ADMIN)
    def rehearse_maintenance(
        self, inventory: FileContents, orders: MaintenanceOrders
    ) -> MaintenanceView: ...

    @served(Effect.CHANGES, Access.ADMIN)
    def switch(self, cloud: str | None, places: Sequence[str], *, is_on: bool) -> list[str]:
        """Enable or disable hosts, and give their names."""


class Migrations(Protocol):
    """On one cloud."""

    @served(Effect.MOVES, Access.ADMIN)
    def finish_interrupted(self, watch: Watch) -> None: ...

    @served(Effect.READS, Access.ADMIN)
    def plan_evacuation(
        self, places: Sequence[str], relaxed: Sequence[str], time_limit: float
    ) -> PlannedMoves: ...

    @served(Effect.READS, Access.ADMIN)
    def plan_rebalancing(self, tolerance: float | None, time_limit: float) -> PlannedMoves:
        """Without a tolerance, it only mends rules."""

    @served(Effect.MOVES, Access.ADMIN)
    def carry_out(self, moves: PlannedMoves, per_host: int, watch: Watch) -> tuple[int, str | None]:
        """Gives how many were made and, unless the hosts were then seen to be empty, why not."""

    @served(Effect.READS, Access.ADMIN)
    def plan_maintenance(self, orders: MaintenanceOrders) -> PlannedMaintenance: ...

    @served(Effect.MOVES, Access.ADMIN)
    def maintain(
        self, planned: PlannedMaintenance, commands: HostCommands, watch: Watch
    ) -> tuple[MaintenanceView, int, str | None]:
        """Gives the latest plan with the hosts that are done, the moves made, and any failure."""

    @served(Effect.CHANGES, Access.ADMIN)
    def cancel(self) -> bool:
        """Tells whether servers were being moved."""


class NamedGroups(Protocol):
    """On one cloud."""

    @served(Effect.READS, Access.READ)
    def all(self) -> list[NamedGroupView]: ...

    @served(Effect.READS, Access.READ)
    def show(self, name_or_id: str) -> NamedGroupView: ...

    @served(Effect.CHANGES, Access.WRITE)
    def create(
        self, name: str, policy: str, level: str, description: str, members: Sequence[str]
    ) -> NamedGroupView: ...

    @served(Effect.CHANGES, Access.WRITE)
    def delete(self, name_or_id: str) -> NamedGroupView: ...


class Alarms(Protocol):
    @served(Effect.CHANGES, Access.WRITE)
    def push(
        self, stack: str, metric: str, value: float, server: str | None, watch: Watch
    ) -> list[AlarmView]: ...

    @served(Effect.CHANGES, Access.WRITE)
    def evaluate(self, stack: str, watch: Watch) -> list[AlarmView]: ...

    @served(Effect.CHANGES, Access.ADMIN)
    def feed(self, stack: str, metric: str, url: str, query: str) -> list[float]:
        """From a Prometheus query, which is tried first. Gives what it yields now."""

    @served(Effect.CHANGES, Access.WRITE)
    def stop_feeding(self, stack: str, metric: str) -> None: ...


class Imports(Protocol):
    """Moves stacks from Heat, and back. What is wrong with one stack is in its result."""

    @served(Effect.PLANS, Access.WRITE)
    def in_heat(self, orders: HeatOrders) -> list[HeatStackView]: ...

    @served(Effect.PLANS, Access.WRITE)
    def take(
        self, orders: HeatOrders, stack_id: str, secrets: Mapping[str, Value], *, is_survey: bool
    ) -> ImportView: ...

    @served(Effect.PLANS, Access.WRITE)
    def to_release(self, orders: HeatOrders) -> list[HeatStackView]: ...

    @served(Effect.CHANGES, Access.WRITE)
    def release(self, orders: HeatOrders, stack_id: str, watch: Watch) -> ReleaseView: ...

    @served(Effect.PLANS, Access.WRITE)
    def check_hand_back(self, orders: HeatOrders) -> list[Diagnostic]: ...

    @served(Effect.CHANGES, Access.WRITE)
    def hand_back(self, orders: HeatOrders, watch: Watch) -> HandedBack: ...


class Recoveries(Protocol):
    @served(Effect.PLANS, Access.WRITE)
    def find(self, request: PlanRequest) -> Recovery: ...

    @served(Effect.CHANGES, Access.WRITE)
    def store(self, request: PlanRequest, stack_id: str) -> Recovery: ...


class Client(Protocol):
    """Each member that gives one of the protocols above is a part."""

    def gather(self, sources: Sources) -> Sources:
        """With their files, if whoever does the work cannot read them."""

    @property
    def stacks(self) -> Stacks: ...

    @property
    def plans(self) -> Plans: ...

    @property
    def operations(self) -> Operations: ...

    @property
    def clouds(self) -> Clouds: ...

    @property
    def hosts(self) -> Hosts: ...

    @property
    def alarms(self) -> Alarms: ...

    @property
    def imports(self) -> Imports: ...

    @property
    def recoveries(self) -> Recoveries: ...

    def migrations(self, cloud: str | None) -> Migrations: ...

    def named_groups(self, cloud: str | None) -> NamedGroups: ...
