"""One deployment on each of several servers."""

from collections.abc import Iterable

from hotseat.resources.base import Lookups, Properties
from hotseat.resources.container import Census, Group, Inside, Member, Pace, Roster
from hotseat.resources.groups.resource_group import BATCHES
from hotseat.resources.record import Record
from hotseat.resources.signals.deployment import RESULTS, SoftwareDeployment, StructuredDeployment
from hotseat.template.schema import MAP, Attribute, Finding, Property, Schema
from hotseat.template.values import UNKNOWN, Path, Value, select

_SPARE = "(any server)"


def _for_many(single: Schema) -> Schema:
    servers = Property(MAP, "The servers' ids, by any names.", required=True, updatable=True)
    return {"servers": servers} | {name: one for name, one in single.items() if name != "server"}


class SoftwareDeploymentGroup(Group):
    """Its members have the names of `servers`. Each attribute is a map by those names."""

    name = "OS::Heat::SoftwareDeploymentGroup"
    member_type = SoftwareDeployment.name
    properties = _for_many(SoftwareDeployment.properties)
    attributes = {f"{name}s": Attribute(f"Each member's {name}.") for name in RESULTS}
    update_policy = {
        "rolling_update": Property(MAP, "Update the members in batches.", keys=BATCHES),
        "batch_create": Property(MAP, "Create the members in batches.", keys=BATCHES),
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        for name in properties["servers"] if isinstance(properties["servers"], dict) else ():
            if not str(name) or "/" in str(name):
                yield Finding(["servers", name], f"{name!r} cannot name a member of a group")

    def undecided(self, properties: Properties) -> list[str]:
        return [] if isinstance(properties["servers"], dict) else ["servers"]

    def roster(self, properties: Properties, policy: Properties, census: Census) -> Roster:
        members = list(map(str, properties["servers"]))
        gone = set(census.data.get("members", ())).difference(members)
        return Roster(
            members,
            _SPARE,
            leaving=dict.fromkeys(gone, "it is no longer among the servers"),
            creating=Pace.of(policy.get("batch_create")),
            rolling=Pace.of(policy.get("rolling_update")),
        )

    def member(self, properties: Properties, name: str) -> Member:
        shared = dict(properties)
        servers = {str(key): server for key, server in shared.pop("servers").items()}
        return Member(self.member_type, shared | {"server": servers.get(name, UNKNOWN)})

    def asked_of_members(self, name: str, path: Path) -> Path:
        return [name.removesuffix("s") if name in self.attributes else name]

    def read(self, record: Record, name: str, path: Path, inside: Inside) -> Value:
        return select(self.collect(record, name, (), inside), path)


class StructuredDeploymentGroup(SoftwareDeploymentGroup):
    """A group of structured deployments."""

    name = "OS::Heat::StructuredDeploymentGroup"
    member_type = StructuredDeployment.name
    properties = _for_many(StructuredDeployment.properties)


class SoftwareDeployments(SoftwareDeploymentGroup):
    """The older name of `OS::Heat::SoftwareDeploymentGroup`."""

    name = "OS::Heat::SoftwareDeployments"


class StructuredDeployments(StructuredDeploymentGroup):
    """The older name of `OS::Heat::StructuredDeploymentGroup`."""

    name = "OS::Heat::StructuredDeployments"
