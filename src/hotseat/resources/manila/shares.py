"""Shares and their types."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.inventory.matching import as_specs
from hotseat.resources.cloud_resource import CloudResource, same
from hotseat.resources.lists import SharedList
from hotseat.resources.record import Record
from hotseat.resources.shorthand import CHANGEABLE_TEXT, naming, one_of
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.schema import BOOLEAN, INTEGER, LIST, MAP, STRING, Attribute, Property

_RULE = {
    "access_to": Property(STRING, required=True),
    "access_type": Property(
        STRING, required=True, constraints=one_of("ip", "user", "cert", "cephx")
    ),
    "access_level": Property(STRING, "By default, rw.", constraints=one_of("ro", "rw")),
}
_AS_SPECS = ("driver_handles_share_servers", "snapshot_support")


class Share(CloudResource):
    """A file system that several servers can mount."""

    name = "OS::Manila::Share"
    kind = Kind.SHARE
    is_shared = True
    properties = {
        "share_protocol": Property(
            STRING, required=True, constraints=one_of("NFS", "CIFS", "GlusterFS", "HDFS", "CEPHFS")
        ),
        "size": Property(INTEGER, "In GB.", required=True),
        "name": CHANGEABLE_TEXT,
        "description": CHANGEABLE_TEXT,
        "metadata": Property(MAP, updatable=True),
        "is_public": Property(BOOLEAN, default=False, updatable=True),
        "snapshot": naming(Kind.SHARE_SNAPSHOT),
        "share_network": naming(Kind.SHARE_NETWORK),
        "share_type": naming(Kind.SHARE_TYPE),
        "access_rules": Property(LIST, default=[], updatable=True, items=Property(MAP, keys=_RULE)),
    }
    attributes = dict.fromkeys(
        (
            *("availability_zone", "host", "export_locations", "share_server_id", "created_at"),
            *("status", "project_id"),
        ),
        Attribute(),
    )
    fields = same("size", "name", "description", "metadata", "is_public", "share_type") | {
        "share_protocol": "share_proto",
        "snapshot": "snapshot_id",
        "share_network": "share_network_id",
    }
    references = {
        "snapshot": Kind.SHARE_SNAPSHOT,
        "share_network": Kind.SHARE_NETWORK,
        "share_type": Kind.SHARE_TYPE,
    }
    loose_references = ("snapshot",)
    lists = ("access_rules",)
    unique_in_lists = {"access_rules": ("access_type", "access_to")}

    def remarks(
        self, record: Record, found: CloudObject, is_own: Callable[[str], bool]
    ) -> Iterable[str]:
        for rule in SharedList(self.kind, "access_rules").strangers(record, found):
            yield f"it lets {rule['access_to']} in, by a rule from outside this stack"

    def is_ready(self, found: CloudObject) -> bool:
        return bool(found["status"] == "available")

    async def spec(self, step: Step) -> dict[str, Any]:
        spec = await super().spec(step)
        return spec | {"metadata": as_specs(spec.get("metadata", {}))}

    async def items(self, step: Step, name: str) -> list[Any]:
        return [{"access_level": "rw"} | rule for rule in await super().items(step, name)]

    async def complete(
        self, step: Step, found: CloudObject, changed: Collection[str]
    ) -> CloudObject:
        return await step.until(self.kind, found["id"], _has_its_rules, "to apply its access rules")


def _has_its_rules(found: CloudObject) -> bool:
    states = set(found.get("access_states", ()))
    if "error" in states:
        raise ResourceFailed("Manila could not apply one of its access rules")
    return states <= {"active"}


class ShareType(CloudResource):
    """A sort of share that projects can ask for."""

    name = "OS::Manila::ShareType"
    kind = Kind.SHARE_TYPE
    properties = {
        "name": Property(STRING, required=True),
        "is_public": Property(BOOLEAN, default=True),
        "driver_handles_share_servers": Property(BOOLEAN, required=True),
        "snapshot_support": Property(BOOLEAN, default=True),
        "extra_specs": Property(MAP, updatable=True),
    }
    fields = same("name", "is_public", "extra_specs")

    async def spec(self, step: Step) -> dict[str, Any]:
        spec, own = await super().spec(step), {name: step.properties[name] for name in _AS_SPECS}
        return spec | {"extra_specs": as_specs(own | spec.get("extra_specs", {}))}
