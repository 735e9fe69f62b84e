"""What is told of an evacuation, a rebalance or a maintenance that a service carries out."""

from typing import Literal, TypedDict

OperationKind = Literal["evacuation", "rebalance", "maintenance"]
OperationState = Literal[
    "running", "pausing", "paused", "waiting", "interrupted", "failed", "incomplete", "done"
]


class Ticketed(TypedDict):
    """The `ticket` of a plan begins an operation, which then has this `id`."""

    id: str
    ticket: str


class OperationOutline(TypedDict):
    """`choices` are those of the query that planned it. `waves` lists the hosts of each."""

    kind: OperationKind
    places: list[str]
    choices: dict[str, float | bool]
    move_count: int
    waves: list[list[str]]


class OperationProgress(TypedDict):
    state: OperationState
    reason: str | None
    moved: int
    done: list[str]
    awaited: list[str]
    waits: list[str]


class CloudOperation(OperationOutline, OperationProgress):
    """`done` are the hosts that have had their turn, and `waits` says what is under way.

    It is `waiting` until an admin says that the `awaited` hosts are done, and `incomplete` if it
    has done all of a plan that left something out. `seen_at` is when it was last at work.
    """

    id: str
    user: str
    began_at: str | None
    seen_at: str | None
