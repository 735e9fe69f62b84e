"""Groups whose members are numbered by the template: `ResourceGroup` and `ResourceChain`."""

from collections.abc import Iterator
from itertools import count, islice

from hotseat.diagnostics import Severity
from hotseat.resources.base import BadAttribute, Properties
from hotseat.resources.container import (
    Census,
    Group,
    Inside,
    Member,
    Pace,
    Roster,
    asked_of_one,
    read_child,
)
from hotseat.resources.record import Record
from hotseat.template.constraints import AllowedValues, Length, Range
from hotseat.template.schema import (
    BOOLEAN,
    INTEGER,
    LIST,
    MAP,
    NUMBER,
    STRING,
    Attribute,
    Finding,
    Property,
)
from hotseat.template.values import Path, Value, select

BATCHES = {
    "max_batch_size": Property(
        INTEGER, "The most members changed at once.", default=1, constraints=(Range(min=1),)
    ),
    "pause_time": Property(
        NUMBER, "Seconds between batches.", default=0, constraints=(Range(min=0),)
    ),
}
ROLLING = BATCHES | {
    "min_in_service": Property(
        INTEGER, "The fewest members in service meanwhile.", default=0, constraints=(Range(min=0),)
    )
}


class NumberedGroup(Group):
    """Any attribute that is not the group's own gives that attribute of each member."""

    def asked_of_members(self, name: str, path: Path) -> Path:
        if name == "attributes":
            return path
        own = name in self.attributes or name.startswith("resource.")
        return () if own else [name, *path]

    def read(self, record: Record, name: str, path: Path, inside: Inside) -> Value:
        if name.startswith("resource."):
            member, _, attribute = name.removeprefix("resource.").partition(".")
            if member not in record.data["members"]:
                raise BadAttribute(f"the group {record.address!r} has no member {member!r}")
            return read_child(record.address.child(member), attribute, path, inside)
        if name == "refs":
            return select(list(self.references(record, inside).values()), path)
        collected = self.collect(record, name, path, inside)
        return collected if name == "attributes" else list(collected.values())


class ResourceGroup(NumberedGroup):
    """A number of resources with one definition."""

    name = "OS::Heat::ResourceGroup"
    definition = ("resource_def", "properties")
    sized_by = ("count",)
    shape = ("count", "index_var", "removal_policies", "removal_policies_mode")
    properties = {
        "count": Property(
            INTEGER, "How many members.", default=1, updatable=True, constraints=(Range(min=0),)
        ),
        "index_var": Property(
            STRING,
            "Text that stands for the member's number in its properties.",
            default="%index%",
            constraints=(Length(min=3),),
        ),
        "resource_def": Property(
            MAP,
            "The definition of a member.",
            required=True,
            updatable=True,
            keys={
                "type": Property(STRING, "Its type or template.", required=True),
                "properties": Property(MAP, "Its properties."),
                "metadata": Property(MAP, "Its metadata."),
            },
        ),
        "removal_policies": Property(
            LIST,
            "Members to remove. Their numbers are not used again.",
            default=[],
            updatable=True,
            items=Property(
                MAP, keys={"resource_list": Property(LIST, "Names or ids.", default=[])}
            ),
        ),
        "removal_policies_mode": Property(
            STRING,
            "Whether these removals add to earlier ones or take their place.",
            default="append",
            updatable=True,
            constraints=(AllowedValues(("append", "update")),),
        ),
    }
    attributes = {
        "refs": Attribute("The members' ids."),
        "refs_map": Attribute("The members' ids, by name."),
        "attributes": Attribute("The attribute named next, of each member by name."),
        "removed_rsrc_list": Attribute("The names that removal policies have taken out of use."),
    }
    update_policy = {
        "rolling_update": Property(MAP, "Change the members in batches.", keys=ROLLING),
        "batch_create": Property(MAP, "Create the members in batches.", keys=BATCHES),
    }

    def read(self, record: Record, name: str, path: Path, inside: Inside) -> Value:
        if name == "refs_map":
            return select(self.references(record, inside), path)
        if name == "removed_rsrc_list":
            return select(record.data.get("removed", []), path)
        if name.startswith("resource.") and not record.data["members"] and asked_of_one(name, path):
            return None  # A count of 0 switches a part off, with what reads it.
        return super().read(record, name, path, inside)

    def roster(self, properties: Properties, policy: Properties, census: Census) -> Roster:
        findings: list[Finding] = []
        removed = self._removed(properties, census, findings)
        free = (name for name in map(str, count()) if name not in removed)
        *members, spare = islice(free, min(properties["count"], census.most) + 1)
        staying = set(members)
        leaving = {
            name: "removal_policies names it" if name in removed else "it has the highest number"
            for name in census.data.get("members", ())
            if name not in staying
        }
        return Roster(
            members,
            spare,
            data={"removed": sorted(removed)},
            leaving=leaving,
            creating=Pace.of(policy.get("batch_create")),
            rolling=Pace.of(policy.get("rolling_update")),
            findings=findings,
        )

    def _removed(self, properties: Properties, census: Census, findings: list[Finding]) -> set[str]:
        earlier = census.data.get("removed", [])
        removed = set(earlier if properties["removal_policies_mode"] == "append" else ())
        if census.record is None:
            return {entry for _, entry in _removals(properties)}
        names = {name: name for name in (*census.data["members"], *earlier)}
        names |= {known: name for name, known in census.ids.items() if isinstance(known, str)}
        dealt_with = {entry for _, entry in _removals(census.record.properties)}
        for path, entry in _removals(properties):
            if entry in names:
                removed.add(names[entry])
            elif entry not in dealt_with:
                message = f"{entry!r} is no member's name or id, so it removes nothing"
                hint = "when the count falls, the highest numbers go"
                findings.append(Finding(path, message, hint, Severity.WARNING))
        return removed

    def member(self, properties: Properties, name: str) -> Member:
        definition = _numbered(properties["resource_def"], properties["index_var"], name)
        given = select(definition, ["properties"])
        if isinstance(given, dict) and None in given.values():
            # Left out, so that a member's template takes its default, as in Heat.
            given = {key: value for key, value in given.items() if value is not None}
        return Member(select(definition, ["type"]), given, select(definition, ["metadata"]))


def _removals(properties: Properties) -> Iterator[tuple[Path, str]]:
    for outer, policy in enumerate(properties["removal_policies"]):
        for inner, entry in enumerate(policy["resource_list"]):
            yield ["removal_policies", outer, "resource_list", inner], str(entry)


def _numbered(value: Value, marker: str, number: str) -> Value:
    """`value` with the marker replaced, in values only; the same object where there is none."""
    if isinstance(value, str):
        return value.replace(marker, number) if marker in value else value
    if isinstance(value, dict):
        entries = {key: _numbered(item, marker, number) for key, item in value.items()}
        return value if entries == value else entries
    if isinstance(value, list):
        items = [_numbered(item, marker, number) for item in value]
        return value if items == value else items
    return value


class ResourceChain(NumberedGroup):
    """Resources of several types with the same properties, made one after another."""

    name = "OS::Heat::ResourceChain"
    definition = ("resource_properties",)
    shape = ("resources", "concurrent")
    properties = {
        "resources": Property(LIST, "The members' types.", required=True, updatable=True),
        "concurrent": Property(BOOLEAN, "Make them all at once.", default=False),
        "resource_properties": Property(MAP, "The properties of every member."),
    }
    attributes = {
        "refs": Attribute("The members' ids."),
        "attributes": Attribute("The attribute named next, of each member by name."),
    }

    def roster(self, properties: Properties, policy: Properties, census: Census) -> Roster:
        members = [str(number) for number in range(len(properties["resources"]))]
        return Roster(members, spare="spare", in_order=not properties["concurrent"])

    def member(self, properties: Properties, name: str) -> Member:
        if name == "spare":
            return Member("OS::Heat::None")
        return Member(properties["resources"][int(name)], properties.get("resource_properties"))
