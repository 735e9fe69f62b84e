"""Volumes, and their attachment to servers."""

import json
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources import slots
from hotseat.resources.base import Effect, Lookups, Properties
from hotseat.resources.cloud_resource import (
    CloudResource,
    agrees,
    as_text,
    either,
    is_set,
    resolve,
    same,
    ties,
)
from hotseat.resources.holdings import ALL, Holding, Slot, itself
from hotseat.resources.record import MAIN, Record
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.constraints import Custom, Range
from hotseat.template.schema import BOOLEAN, INTEGER, MAP, STRING, Attribute, Finding, Property
from hotseat.template.values import Value

TYPE_SETTINGS = "settings of volume types"
"""What a volume waits for, since it gets only the encryption and QoS that its type has by then."""

_VOLUME = (Custom("cinder.volume"),)
_SOURCES = {
    "snapshot_id": Kind.VOLUME_SNAPSHOT,
    "source_volid": Kind.VOLUME,
    "backup_id": Kind.VOLUME_BACKUP,
}
_AS_TEXT = (
    "availability_zone",
    "size",
    "snapshot_id",
    "volume_type",
    "source_volid",
    "status",
    "created_at",
    "bootable",
    "encrypted",
    "attachments",
    "multiattach",
)


class Volume(CloudResource):
    """A disk that outlives servers."""

    name = "OS::Cinder::Volume"
    kind = Kind.VOLUME
    can_snapshot = True
    is_shared = True
    properties = {
        "availability_zone": Property(STRING),
        "size": Property(
            INTEGER, "In GB. It can only grow.", updatable=True, constraints=(Range(min=1),)
        ),
        "snapshot_id": Property(STRING, constraints=(Custom("cinder.snapshot"),)),
        "backup_id": Property(
            STRING,
            "A change restores that backup over the volume's data.",
            updatable=True,
            constraints=(Custom("cinder.backup"),),
        ),
        "name": Property(STRING, updatable=True),
        "description": Property(STRING, updatable=True),
        "volume_type": Property(STRING, updatable=True, constraints=(Custom("cinder.vtype"),)),
        "metadata": Property(MAP, default={}, updatable=True),
        "image": Property(STRING, constraints=(Custom("glance.image"),), formerly=("imageRef",)),
        "source_volid": Property(STRING, constraints=_VOLUME),
        "scheduler_hints": Property(MAP),
        "read_only": Property(BOOLEAN, updatable=True),
        "multiattach": Property(
            BOOLEAN, default=False, ignored="Cinder takes this from the volume_type"
        ),
    }
    attributes = {
        **dict.fromkeys((*_AS_TEXT, "metadata", "attachments_list"), Attribute()),
        "display_name": Attribute(changes_with=("name",)),
        "display_description": Attribute(changes_with=("description",)),
        "metadata_values": Attribute(changes_with=("metadata",)),
    }
    _in_place = ("name", "description", "metadata")
    fields = same(*_in_place, *_SOURCES, "availability_zone", "size", "scheduler_hints") | {
        "volume_type": "volume_type",
        "image": "imageRef",
    }
    references = _SOURCES | {"image": Kind.IMAGE, "volume_type": Kind.VOLUME_TYPE}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from either(properties, *_SOURCES, "image")
        if not any(is_set(properties.get(name)) for name in ("size", *_SOURCES)):
            yield Finding((), "the property 'size' is needed, unless the volume is a copy")

    def predict(self, properties: Properties) -> dict[str, Any]:
        shown = {"display_name": "name", "display_description": "description"}
        return {
            name: properties[source] for name, source in shown.items() if properties.get(source)
        }

    def effect(self, name: str, old: Properties, new: Properties) -> Effect:
        if name == "backup_id" and new.get(name):
            return Effect.INTERRUPT
        # What has no effect must not cost a volume its data.
        return Effect.NONE if name == "multiattach" else super().effect(name, old, new)

    def refusal(self, name: str, old: Properties, new: Properties) -> str | None:
        before, after = old.get("size"), new.get("size")
        shrinks = isinstance(before, int) and isinstance(after, int) and after < before
        return (
            f"a volume cannot shrink from {before} to {after} GB"
            if shrinks and name == "size"
            else None
        )

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        given = record.properties
        had = record.shown.get("volume_type_id") if given.get("volume_type") else None
        yield from ties("volume_type", Kind.VOLUME_TYPE, had or given.get("volume_type"), lookups)
        read_only, backup = slots.volume_modes(record.physical_id)
        yield Holding(("read_only",), read_only._replace(value=given.get("read_only") or False))
        yield Holding(("backup_id",), backup._replace(value=given.get("backup_id") or ALL))

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return [*super().awaits(properties, lookups), TYPE_SETTINGS]

    def quota(self, properties: Properties, lookups: Lookups) -> Mapping[str, int]:
        size = properties.get("size")
        for name, kind in _SOURCES.items() if size is None else ():
            size = size or (lookups.find(kind, properties.get(name)) or {}).get("size")
        return {"volumes": 1, "gigabytes": size if isinstance(size, int) else 0}

    def attributes_of(self, found: CloudObject) -> dict[str, Any]:
        # Heat gives these as Python would print them, and templates compare with that.
        return {name: str(found.get(name)) for name in _AS_TEXT} | {
            "show": found,
            "display_name": found["name"],
            "display_description": found["description"],
            "metadata": json.dumps(found["metadata"]),
            "metadata_values": found["metadata"],
            "attachments_list": found["attachments"],
        }

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        """A volume that was made larger is left so, since nothing could shrink it."""
        changed = super().drift(record, found)
        if agrees(as_text(record.properties.get("metadata") or {}), found["metadata"]):
            changed.pop("metadata", None)
        return {name: value for name, value in changed.items() if name in self._in_place}

    def remarks(
        self, record: Record, found: CloudObject, is_own: Callable[[str], bool]
    ) -> Iterable[str]:
        if found["size"] != (size := record.properties.get("size", record.shown.get("size"))):
            yield f"size is {found['size']}, not {size}"
        for server in (attachment["server_id"] for attachment in found["attachments"]):
            if not is_own(server):
                yield f"it is attached to the server {server}, outside this stack"

    def is_ready(self, found: CloudObject) -> bool:
        return found["status"] in ("available", "in-use")

    async def spec(self, step: Step) -> dict[str, Any]:
        spec = await super().spec(step)
        spec["metadata"] = as_text(spec.get("metadata", {}))
        if "size" not in spec:
            for name, kind in _SOURCES.items():
                if name in spec and (source := await step.read(kind, spec[name])):
                    spec["size"] = source["size"]
        return spec

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        """Without the full spec, since what the volume was copied from may be long gone."""
        wanted = {
            "name": step.properties.get("name") or step.name,
            "description": step.properties.get("description") or "",
            "metadata": as_text(step.properties.get("metadata") or {}),
        }
        return {name: value for name, value in wanted.items() if name in changed}

    async def complete(
        self, step: Step, found: CloudObject, changed: Collection[str]
    ) -> CloudObject:
        wanted, is_new = step.properties, step.record.never_created
        if "size" in changed and (size := wanted.get("size", found["size"])) != found["size"]:
            if size > found["size"]:
                found = await self._work(step, found, "os-extend", new_size=size)
                # With no room for it, Cinder accepts and then quietly leaves the volume as it was.
                if found["size"] < size:
                    raise ResourceFailed(f"the cloud left it at {found['size']} GB, and not {size}")
            else:
                step.note(f"it stays at {found['size']} GB, since a volume cannot shrink")
        if not is_new and "volume_type" in changed and wanted.get("volume_type"):
            target = await step.resolve(Kind.VOLUME_TYPE, wanted["volume_type"])
            if target != await step.resolve(Kind.VOLUME_TYPE, found["volume_type"]):
                found = await self._work(step, found, "os-retype", new_type=wanted["volume_type"])
                if target != await step.resolve(Kind.VOLUME_TYPE, found["volume_type"]):
                    stayed = f"the cloud left it of the type {found['volume_type']}"
                    raise ResourceFailed(f"{stayed}, as it does where the data would have to move")
        if not is_new and "backup_id" in changed and wanted.get("backup_id"):
            backup_id = await resolve(step, Kind.VOLUME_BACKUP, wanted["backup_id"])
            found = await self._work(step, found, "restore", backup_id=backup_id)
        readonly = bool(wanted.get("read_only"))
        if "read_only" in changed and readonly != _is_read_only(found):
            await step.act(self.kind, found["id"], "os-update_readonly_flag", readonly=readonly)
            found = await self.current(step)
            if _is_read_only(found) != readonly:
                raise ResourceFailed(
                    "the cloud accepted the change of read_only, but does not show it"
                )
        return found

    async def delete(self, step: Step) -> None:
        record = step.record
        main = record.parts.get(MAIN)
        if record.deletion_policy == "Snapshot" and main and main.id:
            if found := await step.read(self.kind, main.id):
                await self._back_up(step, found)
            else:
                del record.parts[MAIN]  # Were it there after all, it would go without a backup.
        await step.unmake()
        record.parts.clear()  # Backups are meant to outlive the stack.

    async def _work(
        self, step: Step, found: CloudObject, action: str, **arguments: Any
    ) -> CloudObject:
        await step.act(self.kind, found["id"], action, **arguments)
        return await self.ready(step, await self.current(step))

    async def _back_up(self, step: Step, volume: CloudObject) -> None:
        """Heat's Snapshot policy makes a backup, since a snapshot cannot outlive its volume."""
        if volume["status"] == "deleting" or not step.record.attributes:
            return  # Its backup was made before it began to go, or it never held anything.
        # That of an earlier, failed deletion lacks what has been written since.
        volume_id, part = volume["id"], f"backup {step.operation_id}"
        spec = {"volume_id": volume_id, "name": step.name, "force": True}
        if failure := self.failure(volume):
            raise ResourceFailed(f"{failure} and cannot be backed up, so it is kept")
        backup = await step.make(Kind.VOLUME_BACKUP, spec, part)
        backup = await step.until(
            Kind.VOLUME_BACKUP,
            backup["id"],
            lambda seen: seen["status"] != "creating",
            "to be made",
        )
        if backup["status"] != "available":
            await step.unmake(part)
            raise ResourceFailed(f"its backup ended in status {backup['status']}, so it is kept")
        await step.until(self.kind, volume_id, lambda seen: seen["status"] != "backing-up")
        step.note(f"its data is kept in backup {backup['id']}")


class VolumeAttachment(CloudResource):
    """Attaches a volume to a server."""

    name = "OS::Cinder::VolumeAttachment"
    kind = Kind.VOLUME_ATTACHMENT
    is_stateless = True
    properties = {
        "instance_uuid": Property(STRING, "The server.", required=True, updatable=True),
        "volume_id": Property(STRING, required=True, updatable=True, constraints=_VOLUME),
        "mountpoint": Property(STRING, "A wish, which the hypervisor may ignore.", updatable=True),
    }
    fields = {"instance_uuid": "serverId", "volume_id": "volumeId", "mountpoint": "device"}
    references = {"instance_uuid": Kind.SERVER, "volume_id": Kind.VOLUME}

    def effect(self, name: str, old: Properties, new: Properties) -> Effect:
        """Heat calls this an update, and detaches all the same. A plan should show that."""
        return Effect.REPLACE

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        given, shown = record.properties, record.shown
        server = lookups.identity(Kind.SERVER, shown.get("serverId") or given["instance_uuid"])
        volume = shown.get("volumeId") or given["volume_id"]
        yield Holding(("instance_uuid",), needs=(itself(server),))
        yield attached("volume_id", volume, server, lookups)
        # As in Heat, the old volume goes first, so the new one gets the same name in the guest.
        device = slots.known(given.get("mountpoint") or record.address)
        yield Holding(("mountpoint",), Slot("that device of {of}", server, device), is_shared=True)

    def reference(self, record: Record) -> Value:
        """As in Heat, the volume's id."""
        return record.properties.get("volume_id", record.physical_id)

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        return {}

    def is_ready(self, found: CloudObject) -> bool:
        return found.get("status") == "attached"


def _is_read_only(volume: CloudObject) -> bool:
    return bool(volume["metadata"].get("readonly") == "True")


def attached(name: str, volume: Value, server: Hashable, lookups: Lookups) -> Holding:
    """Only a multiattach volume takes several servers. A new one's type may make it that."""
    identity = lookups.identity(Kind.VOLUME, volume)
    own = lookups.lookup(identity)
    if own is None:
        takes_several = (lookups.find(Kind.VOLUME, identity) or {}).get("multiattach")
    elif "multiattach" in own.attributes:
        takes_several = own.attributes["multiattach"] != "False"
    else:
        takes_several = own.properties.get("volume_type")
    slot = Slot(slots.VOLUME, (identity, server) if takes_several else identity)
    return Holding((name,), slot, (itself(identity), *slots.volume_modes(identity)))
