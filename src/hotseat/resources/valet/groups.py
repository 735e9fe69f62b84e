"""Rules over servers. They make nothing in the cloud: placement keeps them."""

from collections.abc import Iterable
from dataclasses import replace

from hotseat.placement.model import Level
from hotseat.resources.base import Lookups, Properties, ResourceType
from hotseat.resources.seating import GroupSpec, Policy
from hotseat.template.constraints import AllowedValues
from hotseat.template.schema import LIST, STRING, Finding, Property
from hotseat.template.values import Value, is_known

POLICIES = tuple(p.value for p in Policy if p not in (Policy.SOFT_AFFINITY, Policy.PARTITION))
"""Those of a group that servers join by its name, which does not say to which partition."""
_POLICY = Property(
    STRING, "The rule.", required=True, updatable=True, constraints=(AllowedValues(POLICIES),)
)
_LEVEL = Property(
    STRING,
    "The kind of domain in which the rule counts.",
    required=True,
    updatable=True,
    constraints=(AllowedValues(tuple(level.value for level in Level)),),
)
_MEMBERS = Property(
    LIST, "Servers, groups of servers and other assignments.", required=True, updatable=True
)


def _flat(members: Value) -> list[Value]:
    """An attribute such as `refs` gives a list within the list."""
    if not isinstance(members, list):
        return [members]
    return [member for entry in members for member in _flat(entry)]


def _needed_now(properties: Properties, *names: str) -> Iterable[Finding]:
    for name in names:
        if not is_known(properties.get(name)):
            yield Finding([name], f"{name} must be known before anything is built")


class GroupAssignment(ResourceType):
    """Keeps servers together, apart or alone, at the level of host, rack, cluster or zone."""

    name = "ATT::Valet::GroupAssignment"
    properties = {
        "group_type": replace(
            _POLICY, constraints=(AllowedValues((*POLICIES, Policy.PARTITION.value)),)
        ),
        "level": _LEVEL,
        "group_name": Property(
            STRING, "Groups with the same name, type and level are one group.", updatable=True
        ),
        "resources": _MEMBERS,
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from _needed_now(properties, "group_type", "level", "group_name")
        if properties["group_type"] == Policy.EXCLUSIVITY and not properties.get("group_name"):
            yield Finding(["group_type"], "an exclusivity group needs a group_name")

    def grouping(self, properties: Properties) -> GroupSpec:
        listed = properties["resources"]
        entries = listed if isinstance(listed, list) else [listed]
        return GroupSpec(
            Policy(properties["group_type"]),
            Level(properties["level"]),
            name=properties.get("group_name") or None,
            members=_flat(entries),
            entries=[position for position, entry in enumerate(entries) for _ in _flat(entry)],
        )


class NamedGroup(ResourceType):
    """A rule that servers of any stack can join by name."""

    name = "OS::Valet::Group"
    properties = {
        "name": Property(STRING, "The name by which servers join.", required=True),
        "type": _POLICY,
        "level": _LEVEL,
        "description": Property(STRING, "What it is for.", updatable=True),
        "members": Property(
            LIST,
            "Other projects that may use an exclusivity group.",
            updatable=True,
            items=Property(STRING),
        ),
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        return _needed_now(properties, *self.properties)

    def grouping(self, properties: Properties) -> GroupSpec:
        return GroupSpec(
            Policy(properties["type"]),
            Level(properties["level"]),
            name=properties["name"],
            declared=True,
            description=properties.get("description", ""),
            projects=properties.get("members", ()),
        )


class NamedGroupAssignment(ResourceType):
    """Adds servers to a named group."""

    name = "OS::Valet::GroupAssignment"
    properties = {
        "group": Property(STRING, "The group's name or id.", required=True, updatable=True),
        "resources": _MEMBERS,
    }

    def grouping(self, properties: Properties) -> GroupSpec:
        return GroupSpec(None, members=_flat(properties["resources"]), joins=properties["group"])
