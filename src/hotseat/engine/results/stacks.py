"""What is told of a stack, its resources, its events and its alarms."""

from typing import NotRequired, TypedDict

from hotseat.template.values import Value


class StackSummary(TypedDict):
    name: str
    id: str
    status: str
    status_reason: str
    cloud: str
    created_at: str | None
    updated_at: str | None


class StackHeading(StackSummary):
    """Its `revision` rises with every change, so a client knows when to look again.

    `operation` names its latest operation in its present state.
    """

    project: str
    description: str
    revision: int
    operation: str


class BalancerMember(TypedDict):
    address: str
    port: int
    name: str
    health: str


class ResourceView(TypedDict):
    """Only an admin is told its `host`. A balancer and its parts add what is true of them now.

    A balancer's `trouble` says why it does not serve, and `unseen` why that is not known.
    """

    address: str
    type: str
    status: str
    status_reason: str
    physical_id: str | None
    host: NotRequired[str | None]
    region: NotRequired[str]
    hook: str | None
    needs: list[str]
    retained: bool
    endpoints: NotRequired[list[str]]
    members: NotRequired[list[BalancerMember]]
    health: NotRequired[str]
    trouble: NotRequired[str]
    unseen: NotRequired[str]


class HookView(TypedDict):
    address: str
    hook: str


class OutputsView(TypedDict):
    name: str
    outputs: dict[str, Value]
    hidden_outputs: list[str]
    output_errors: dict[str, str]


class StackView(StackHeading, OutputsView):
    """With its resources at every depth."""

    parameters: dict[str, Value]
    resources: list[ResourceView]


class StackOverview(StackView):
    """`contents` names what a deletion would take."""

    contents: str


class EventView(TypedDict):
    """The `address` is empty for the stack itself."""

    id: int
    time: str | None
    address: str
    status: str
    reason: str
    type: str
    physical_id: str | None


class EventPage(TypedDict):
    """Oldest first, with the stack as it was just before they were read."""

    stack: StackHeading
    running: bool
    events: list[EventView]


class DeviationView(TypedDict):
    address: str
    kind: str
    message: str


class CheckView(TypedDict):
    """`repairs` are the fewest moves that mend the broken rules: `server`, `from` and `to`."""

    stack: str
    drift: list[DeviationView]
    repairs: list[dict[str, str]]


class SizeAt(TypedDict):
    time: str | None
    size: int


class GroupSize(TypedDict):
    """Only a scaling group has bounds."""

    address: str
    type: str
    size: int
    min_size: int | None
    max_size: int | None
    history: list[SizeAt]


class AlarmView(TypedDict):
    """`actions` says what came of each."""

    address: str
    state: str
    reason: str
    actions: list[str]
