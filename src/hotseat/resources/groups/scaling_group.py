"""Groups that signals resize."""

from collections import Counter
from collections.abc import Iterable

from hotseat.diagnostics import Severity
from hotseat.resources.base import BadAttribute, Lookups, Properties
from hotseat.resources.container import (
    Census,
    Inside,
    Member,
    Pace,
    Roster,
    ScalingGroup,
    read_child,
)
from hotseat.resources.groups.resource_group import ROLLING
from hotseat.resources.record import Record
from hotseat.template.constraints import Range
from hotseat.template.model import DELETION_POLICIES, POLICY_HINT
from hotseat.template.schema import INTEGER, MAP, Attribute, Finding, Property
from hotseat.template.values import Path, Value, is_known, select

_MEMBER_KEYS = ("type", "properties", "metadata", "update_policy")


def scaled_roster(
    census: Census, bounds: tuple[int, int], desired: int | None, rolling: Pace | None
) -> Roster:
    """Members are numbered as they join, so they are listed oldest first."""
    members = list(census.data.get("members", ()))
    size = len(members)
    if census.size is not None:
        size = census.size
    elif desired is not None and (census.record is None or census.redefined):
        size = desired
    size = min(max(size, bounds[0]), bounds[1], census.most)
    # An adopted group has not counted its members.
    first = census.data.get("next") or max(
        (int(n) + 1 for n in members if n.isdecimal()), default=0
    )
    leaving = _victims(members, len(members) - size, census)
    members = [name for name in members if name not in leaving]
    following = first + size - len(members)
    members += map(str, range(first, following))
    return Roster(members, str(following), {"next": following}, leaving, rolling=rolling)


def _victims(members: list[str], count: int, census: Census) -> dict[str, str]:
    """Failed members first, then the oldest of those whose going keeps a spread even."""
    crowd = Counter(census.crowd)
    victims = dict.fromkeys(
        [m for m in members if m in census.failed][: max(count, 0)], "it failed"
    )
    for name in victims:
        crowd.subtract(census.domains.get(name, ()))
    staying = dict.fromkeys(name for name in members if name not in victims)

    def crowding(name: str) -> int:
        return sum(crowd[domain] for domain in census.domains.get(name, ()))

    while len(victims) < count:
        oldest = next(iter(staying))
        name = max(staying, key=crowding) if census.domains else oldest
        victims[name] = "it is the oldest"
        if name != oldest:
            victims[name] += " of those whose going keeps the spread even"
        crowd.subtract(census.domains.get(name, ()))
        del staying[name]
    return victims


def check_sizes(properties: Properties, least: str, most: str, desired: str) -> Iterable[Finding]:
    low, high, wanted = (properties.get(name) for name in (least, most, desired))
    if low is None or high is None or not is_known([low, high]):
        return
    if low > high:
        yield Finding([least], f"{least} ({low}) is greater than {most} ({high})")
    elif wanted is not None and is_known(wanted) and not low <= wanted <= high:
        message = f"{desired} ({wanted}) must lie between {least} ({low}) and {most} ({high})"
        yield Finding([desired], message)


def _deletion_policy(given: Value) -> str | None:
    policy = str(given or "Delete").capitalize()
    return policy if policy in DELETION_POLICIES else None


class AutoScalingGroup(ScalingGroup):
    """A group that grows and shrinks on signals, and changes its members in batches."""

    name = "OS::Heat::AutoScalingGroup"
    definition = ("resource", "properties")
    sized_by = ("desired_capacity", "min_size")
    shape = ("min_size", "max_size", "desired_capacity", "rolling_updates")
    properties = {
        "resource": Property(MAP, "The definition of a member.", required=True, updatable=True),
        "min_size": Property(
            INTEGER, "The fewest members.", required=True, updatable=True, constraints=(Range(0),)
        ),
        "max_size": Property(
            INTEGER, "The most members.", required=True, updatable=True, constraints=(Range(0),)
        ),
        "desired_capacity": Property(
            INTEGER, "The size at first, and after any change to the group.", updatable=True
        ),
        "cooldown": Property(
            INTEGER, "Seconds after scaling in which signals are ignored.", updatable=True
        ),
        "rolling_updates": Property(
            MAP,
            "How members are changed.",
            default={"min_in_service": 0, "max_batch_size": 1, "pause_time": 0},
            updatable=True,
            keys=ROLLING,
        ),
    }
    attributes = {
        "outputs": Attribute("The attribute named next, of each member by name."),
        "outputs_list": Attribute("The attribute named next, of each member."),
        "current_size": Attribute("How many members are in service."),
        "refs": Attribute("The members' ids."),
        "refs_map": Attribute("The members' ids, by name."),
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from check_sizes(properties, "min_size", "max_size", "desired_capacity")
        if isinstance(definition := properties["resource"], dict):
            for key in sorted(definition.keys() - {*_MEMBER_KEYS, "deletion_policy"}):
                message = f"a member's {key!r} has no effect"
                hint = f"a member has {', '.join(_MEMBER_KEYS)} and deletion_policy"
                yield Finding(["resource", key], message, hint, Severity.WARNING)
            policy = definition.get("deletion_policy")
            if is_known(policy) and _deletion_policy(policy) is None:
                message = f"unknown deletion policy {policy!r}"
                yield Finding(["resource", "deletion_policy"], message, POLICY_HINT)

    def bounds(self, properties: Properties) -> tuple[int, int]:
        return properties["min_size"], properties["max_size"]

    def cooldown(self, properties: Properties) -> float:
        return float(properties.get("cooldown", 0))

    def roster(self, properties: Properties, policy: Properties, census: Census) -> Roster:
        pace = Pace.of(properties["rolling_updates"])
        desired = properties.get("desired_capacity")
        return scaled_roster(census, self.bounds(properties), desired, pace)

    def member(self, properties: Properties, name: str) -> Member:
        definition = properties["resource"]
        kind, given, metadata, pace = (select(definition, [key]) for key in _MEMBER_KEYS)
        policy = _deletion_policy(select(definition, ["deletion_policy"]))
        return Member(kind, given, metadata, pace, policy or "Delete")

    def asked_of_members(self, name: str, path: Path) -> Path:
        return path if name in ("outputs", "outputs_list") else ()

    def read(self, record: Record, name: str, path: Path, inside: Inside) -> Value:
        match name:
            case "current_size":
                return len(self.serving(record, inside))
            case "refs":
                return select(list(self.references(record, inside).values()), path)
            case "refs_map":
                return select(self.references(record, inside), path)
            case "outputs":
                return self.collect(record, name, path, inside)
            case "outputs_list":
                return list(self.collect(record, name, path, inside).values())
        if not name.startswith("resource."):
            raise BadAttribute(f"the group {record.address!r} has no attribute {name!r}")
        position, _, attribute = name.removeprefix("resource.").partition(".")
        members = list(self.serving(record, inside).values())
        # As in Heat, -1 is the newest.
        is_number = position.removeprefix("-").isdecimal() and len(position) < 10
        if not is_number or not -len(members) <= int(position) < len(members):
            raise BadAttribute(f"the group {record.address!r} has no member {position!r}")
        return read_child(members[int(position)], attribute, path, inside)
