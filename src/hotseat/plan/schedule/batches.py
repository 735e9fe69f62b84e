"""Divides a group's changing members into batches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from hotseat.diagnostics import Problems
from hotseat.plan.graph import Action, Node
from hotseat.resources.container import Pace


@dataclass(frozen=True, slots=True)
class Batch:
    """Members of a group that change together."""

    members: Sequence[Node]
    pause: float = 0
    """Seconds to wait before it."""
    rolls: bool = False
    """Whether its members exist already, so that what reads the group must follow."""


@dataclass(slots=True, eq=False)
class Roll:
    """The members of one group that are in service and must change."""

    group: Node
    pace: Pace
    members: Sequence[Node]
    slack: int
    """How many may be out of service at once."""
    batch_size: int
    batches: list[list[Node]] | None = None
    """Set where the room for new servers dictates them."""

    def divided(self) -> list[list[Node]]:
        if self.batches is not None:
            return self.batches
        batches: list[list[Node]] = []
        out = 0
        for member in self.members:
            interrupted = member.is_interrupted
            if not batches or len(batches[-1]) == self.batch_size or out + interrupted > self.slack:
                batches.append([])
                out = 0
            batches[-1].append(member)
            out += interrupted
        return batches


def find_rolls(nodes: Sequence[Node]) -> list[Roll]:
    rolls = []
    for group in nodes:
        pace = group.roster.rolling if group.roster else None
        if pace is None or group.action is not Action.UPDATE or group.roster is None:
            continue
        members = [m for m in group.children if m.action is not Action.KEEP and m.in_service]
        floor = min(pace.min_in_service, len(group.roster.members))
        if members:
            # Each region finds room for itself, and only batches of one are sure to suit them all.
            size = 1 if len(_regions_with_objects(members)) > 1 else pace.batch_size
            rolls.append(Roll(group, pace, members, len(group.children) - floor, size))
    return rolls


def _regions_with_objects(members: Sequence[Node]) -> set[str | None]:
    return {node.planned.region for member in members for node in member.walk() if node.type.kind}


def outermost(rolls: Sequence[Roll]) -> dict[Node, tuple[Roll, Node]]:
    """For each node in a rolling member: the widest roll around it, and that roll's member."""
    found: dict[Node, tuple[Roll, Node]] = {}
    for roll in rolls:
        if roll.group not in found:
            found |= {node: (roll, member) for member in roll.members for node in member.walk()}
    return found


def batches_of(nodes: Sequence[Node], rolls: Sequence[Roll]) -> dict[Node, list[Batch]]:
    """For each group that changes: new and broken members first, since they add to the service."""
    batches = {}
    by_group = {roll.group: roll for roll in rolls}
    for group in nodes:
        if group.roster is None or group.action is Action.KEEP:
            continue
        roll = by_group.get(group)
        rolling = set(roll.members if roll else ())
        first = [member for member in group.children if member not in rolling]
        creating = group.roster.creating if group.action is not Action.UPDATE else None
        batches[group] = list(_in_batches(first, creating))
        for number, members in enumerate(roll.divided() if roll else ()):
            pause = roll.pace.pause if roll and number else 0
            batches[group].append(Batch(members, pause, rolls=True))
    return batches


def check_pauses(
    batches: Mapping[Node, Sequence[Batch]], timeout_minutes: float, problems: Problems
) -> None:
    """Refuse a group that is sure to run out of time between its batches."""
    for group, own in batches.items():
        if (minutes := sum(batch.pause for batch in own) / 60) >= timeout_minutes:
            message = (
                f"the pauses between the batches of {group.address} take {minutes:g} minutes, "
                f"and the timeout is {timeout_minutes:g}"
            )
            hint = "shorten pause_time, or raise max_batch_size or --timeout"
            problems.error(group.source.location, message, hint)


def check_delays(nodes: Sequence[Node], timeout_minutes: float, problems: Problems) -> None:
    """Refuse a resource that is sure to run out of time by itself."""
    for node in nodes:
        if node.action in (Action.CREATE, Action.REPLACE) and not node.deferred:
            seconds = (
                0 if node.planned.external else node.type.least_seconds(node.planned.properties)
            )
            if seconds / 60 >= timeout_minutes:
                message = f"{node.address} takes {seconds / 60:g} minutes"
                message += f", and the timeout is {timeout_minutes:g}"
                problems.error(node.source.location, message, "raise --timeout")


def _in_batches(members: Sequence[Node], pace: Pace | None) -> Iterator[Batch]:
    if pace is None:
        yield Batch(members)
        return
    for start in range(0, len(members), pace.batch_size):
        yield Batch(members[start : start + pace.batch_size], pace.pause if start else 0)
