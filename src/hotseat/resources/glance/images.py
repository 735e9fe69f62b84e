"""`OS::Glance::WebImage`."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.inventory.matching import as_specs
from hotseat.resources import slots
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import CloudResource, is_set, same
from hotseat.resources.holdings import Holding
from hotseat.resources.record import Record
from hotseat.resources.shorthand import CHANGEABLE_TEXT, TEXT, one_of
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.constraints import AllowedPattern, Range
from hotseat.template.schema import BOOLEAN, INTEGER, LIST, MAP, STRING, Finding, Property
from hotseat.template.values import Value, is_known

_AMAZONS = ("ami", "ari", "aki")
_DISKS = (*_AMAZONS, "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop")
_CONTAINERS = (*_AMAZONS, "bare", "ovf", "ova", "docker")
_UUID = "^" + "-".join(f"([0-9a-fA-F]){{{length}}}" for length in (8, 4, 4, 4, 12)) + "$"
_LEAST = Property(INTEGER, default=0, constraints=(Range(min=0),))
_OPTIONAL = ("architecture", "os_distro", "os_version", "kernel_id", "ramdisk_id")
_EXTRA = "extra_properties"
_TASK = "os_glance_import_task"
"""Glance shows this for as long as an import runs."""


class WebImage(CloudResource):
    """An image that Glance fetches from a URL."""

    name = "OS::Glance::WebImage"
    kind = Kind.IMAGE
    properties = {
        "name": TEXT,
        "id": TEXT,
        "location": Property(STRING, "The URL.", required=True),
        "disk_format": Property(STRING, required=True, constraints=one_of(*_DISKS)),
        "container_format": Property(STRING, required=True, constraints=one_of(*_CONTAINERS)),
        "min_disk": _LEAST,
        "min_ram": _LEAST,
        "protected": Property(BOOLEAN, "Nobody can delete it.", default=False, updatable=True),
        "active": Property(BOOLEAN, "Servers can boot from it.", default=True, updatable=True),
        "tags": Property(LIST, updatable=True),
        **dict.fromkeys(("architecture", "os_distro", "os_version", "owner"), CHANGEABLE_TEXT),
        **dict.fromkeys(
            ("kernel_id", "ramdisk_id"),
            Property(STRING, updatable=True, constraints=(AllowedPattern(_UUID),)),
        ),
        _EXTRA: Property(MAP, default={}, updatable=True),
        "visibility": Property(
            STRING,
            default="private",
            updatable=True,
            constraints=one_of("public", "private", "community", "shared"),
        ),
        "members": Property(
            LIST, "The ids of the projects that it is shared with.", updatable=True, items=TEXT
        ),
    }
    fields = same(*(n for n in properties if n not in ("location", "active", "members", _EXTRA)))
    resets = dict.fromkeys(_OPTIONAL)
    lists = ("members",)

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        formats = properties["disk_format"], properties["container_format"]
        if is_known(formats) and set(formats) & set(_AMAZONS) and len(set(formats)) > 1:
            yield Finding(["container_format"], "with ami, ari or aki, both formats must be alike")
        visibility = properties["visibility"]
        if properties.get("members") and is_known(visibility) and visibility != "shared":
            yield Finding(["members"], "only an image whose visibility is shared has members")

    def check_creation(self, record: Record, lookups: Lookups) -> Iterable[Finding]:
        if why := lookups.lacks("web-download"):
            yield Finding(["location"], f"the image cannot be fetched: {why}")

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        if is_set(own_id := record.properties.get("id")):
            yield Holding(("id",), slots.unique_name(self.kind, own_id))

    def as_image(self, properties: Properties) -> Mapping[str, Value]:
        extra = properties[_EXTRA] if isinstance(properties[_EXTRA], dict) else {}
        status = "deactivated" if properties["active"] is False else "active"
        given = {name: properties.get(name) for name in self.fields} | extra
        known = {name: one for name, one in given.items() if is_set(one) and is_known(one)}
        return as_specs(known) | {"status": status}

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        changed, extra = super().drift(record, found), as_specs(record.properties[_EXTRA])
        if (shown := {name: found.get(name) for name in extra}) != extra:
            changed[_EXTRA] = shown
        if (is_active := found["status"] == "active") != record.properties["active"]:
            changed["active"] = is_active
        return changed

    def failure(self, found: CloudObject) -> str | None:
        return "Glance has given the image up" if found["status"] == "killed" else None

    async def spec(self, step: Step) -> dict[str, Any]:
        return as_specs(step.properties[_EXTRA]) | await super().spec(step)

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        changes = await super().changes(step, changed)
        if _EXTRA in changed:
            dropped = dict.fromkeys(map(str, step.record.properties[_EXTRA]))
            changes = dropped | as_specs(step.properties[_EXTRA]) | changes
        if changes.get("owner") == "":
            del changes["owner"]  # An image is always someone's.
        return changes

    async def complete(
        self, step: Step, found: CloudObject, changed: Collection[str]
    ) -> CloudObject:
        if found["status"] == "queued" and _TASK not in found:
            await step.act(self.kind, found["id"], "import", uri=step.properties["location"])
        if not _is_filled(found):
            found = await step.until(self.kind, found["id"], _is_fetched, "to be fetched")
        if step.properties["active"] != (found["status"] == "active"):
            action = "reactivate" if step.properties["active"] else "deactivate"
            await step.act(self.kind, found["id"], action)
            found = await self.current(step)
        return found


def _is_filled(found: CloudObject) -> bool:
    return found["status"] in ("active", "deactivated")


def _is_fetched(found: CloudObject) -> bool:
    has_given_up = found["status"] == "queued" and _TASK not in found
    if has_given_up or found["status"] == "killed" or found.get("os_glance_failed_import"):
        raise ResourceFailed("Glance could not fetch it from its location, or refused what it got")
    return _is_filled(found)
