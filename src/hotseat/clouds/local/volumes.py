"""Volumes, their attachments and their copies. They hold no data."""

import time
from collections.abc import Mapping
from itertools import product
from string import ascii_lowercase

from hotseat.clouds.interface import Busy, CloudError, CloudObject, Conflict, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import QUOTA, Body, label
from hotseat.clouds.local.ledger import Handler

_SOURCES = {
    "snapshot_id": Kind.VOLUME_SNAPSHOT,
    "source_volid": Kind.VOLUME,
    "backup_id": Kind.VOLUME_BACKUP,
}
_DEVICES = [f"/dev/vd{first}{last}" for first, last in product(("", *"abc"), ascii_lowercase)]


class Volumes(Handler):
    kind = Kind.VOLUME
    building = "creating"
    defaults = {
        "status": "available",
        "size": 1,
        "name": "",
        "description": None,
        "availability_zone": "nova",
        "volume_type": "__DEFAULT__",
        "metadata": {},
        "snapshot_id": None,
        "source_volid": None,
        "bootable": "false",
        "encrypted": False,
        "multiattach": False,
    }

    def build(self, object_id: str, spec: Spec) -> Body:
        ledger = self.ledger
        body = super().build(object_id, {k: v for k, v in spec.items() if v is not None})
        sources = [ledger.need(kind, spec[key]) for key, kind in _SOURCES.items() if spec.get(key)]
        if len(sources) + bool(spec.get("imageRef")) > 1:
            raise CloudError("a volume can be made from one source only")
        least = sources[0]["size"] if sources else 1
        if spec.get("imageRef"):
            least = max(1, ledger.need(Kind.IMAGE, body.pop("imageRef"))["min_disk"])
            body["bootable"] = "true"
        elif sources:
            body["bootable"] = sources[0]["bootable"]
        body["size"] = spec.get("size") or (least if sources else 0)
        if body["size"] < least:
            raise CloudError(f"the volume needs a size of at least {least} GB")
        if spec.get("volume_type"):
            self._retype(body, spec["volume_type"])
        body.pop("scheduler_hints", None)
        body["created_at"] = time.strftime("%Y-%m-%dT%H:%M:%S.000000", time.gmtime(ledger.now))
        return body

    def adopt(self, entry: Body) -> Body:
        return super().adopt({"bootable": "true"} | entry)

    def assume(self, name: str) -> Body:
        return self.adopt({"id": name, "name": name})

    def view(self, body: Body) -> CloudObject:
        seen = super().view(body)
        attachments = self.ledger.referrers(Kind.VOLUME_ATTACHMENT, body["id"])
        seen["attachments"] = [
            {"volume_id": body["id"], "server_id": one["serverId"], "device": one["device"]}
            for one in attachments
        ]
        if "_readonly" in body:
            seen["metadata"] = body["metadata"] | {"readonly": str(body["_readonly"])}
        if attachments and self.is_ready(body):
            seen["status"] = "in-use" if self.is_ready(attachments[0]) else "attaching"
        return seen

    def change(self, body: Body, changes: Spec) -> None:
        if others := sorted(changes.keys() - {"name", "description", "metadata"}):
            raise CloudError(f"'{others[0]}' of a volume cannot be changed")
        body.update(changes)

    def act(self, body: Body, action: str, arguments: Spec) -> None:
        self.require_ready(body)
        match action:
            case "os-extend":
                if arguments["new_size"] <= body["size"]:
                    raise CloudError(f"volume {label(body)} can only grow")
                body["size"] = arguments["new_size"]
                self.occupy(body, "extending")
            case "os-retype":
                self._retype(body, arguments["new_type"])
                self.occupy(body, "retyping")
            case "os-update_readonly_flag":
                self.refuse_if_used(body, Kind.VOLUME_ATTACHMENT)
                body["_readonly"] = bool(arguments["readonly"])
            case "restore":
                self.refuse_if_used(body, Kind.VOLUME_ATTACHMENT)
                backup = self.ledger.need(Kind.VOLUME_BACKUP, arguments["backup_id"])
                if backup["size"] > body["size"]:
                    raise CloudError(f"volume {label(body)} is smaller than the backup")
                self.occupy(body, "restoring-backup")
            case _:
                super().act(body, action, arguments)

    def remove(self, body: Body) -> None:
        self.require_ready(body)
        for attachment in self.ledger.users(Kind.VOLUME_ATTACHMENT, body, limit=1):
            server = f"server '{attachment['serverId']}'"
            holder = self.ledger.naming(Kind.VOLUME_ATTACHMENT, attachment, server)
            raise Conflict(f"volume {label(body)} is in use by {holder}")
        self.refuse_if_used(body, Kind.VOLUME_SNAPSHOT)

    def usage(self, body: Body) -> Mapping[str, Mapping[str, int]]:
        return {QUOTA: {"volumes": 1, "gigabytes": body["size"]}}

    def require_ready(self, body: Body) -> None:
        if not self.is_ready(body):
            raise Busy(f"volume {label(body)} is {self.view(body)['status']}")

    def _retype(self, body: Body, name_or_id: str) -> None:
        named = self.ledger.named(Kind.VOLUME_TYPE, name_or_id)
        found = named[0] if named else self.ledger.need(Kind.VOLUME_TYPE, name_or_id)
        # Of a type that is only assumed, the name is all there is to go by.
        shared = found.get("multiattach", "multiattach" in found["name"].lower().replace("-", ""))
        if "_given" not in found:
            shared = found["extra_specs"].get("multiattach") == "<is> True"
        is_encrypted = bool(self.ledger.users(Kind.VOLUME_ENCRYPTION, found))
        body.update(volume_type=found["name"], multiattach=bool(shared), encrypted=is_encrypted)
        body["volume_type_id"] = found["id"]


class Attachments(Handler):
    kind = Kind.VOLUME_ATTACHMENT
    building = "attaching"
    required = ("volumeId", "serverId")
    linked = required
    fixed = (*required, "device")
    defaults = {"status": "attached", "device": None, "delete_on_termination": False}

    def build(self, object_id: str, spec: Spec) -> Body:
        ledger, body = self.ledger, super().build(object_id, spec)
        # A server that maps its own devices is still being made.
        if "_boot_index" not in body:
            server = ledger.need(Kind.SERVER, body["serverId"])
            if not self.is_ready(server):
                raise Busy(f"server {label(server)} is in the middle of another task")
            if server["status"] in ("ERROR", "SUSPENDED"):
                raise Conflict(f"server {label(server)} is {server['status']}")
        volume = ledger.need(Kind.VOLUME, body["volumeId"])
        Volumes(ledger).require_ready(volume)
        for other in ledger.users(self.kind, volume):
            if not volume["multiattach"] or other["serverId"] == body["serverId"]:
                holder = ledger.naming(self.kind, other, f"'{other['serverId']}'")
                raise Conflict(f"volume {label(volume)} is attached to {holder}")
        boots = body.get("_boot_index") == 0
        if boots and volume["bootable"] != "true":
            raise CloudError(f"volume {label(volume)} is not bootable")
        body["device"] = _DEVICES[0] if boots else self._device(body)
        return body

    def assume(self, name: str) -> None:
        return None

    def remove(self, body: Body) -> None:
        if body.get("_boot_index") == 0:
            raise CloudError("a root volume cannot be detached")

    def _device(self, body: Body) -> str:
        """As with libvirt, the name that was asked for is only a wish."""
        others = self.ledger.referrers(self.kind, body["serverId"])
        taken = {_DEVICES[0], *(other["device"] for other in others)}
        wish = [f"/dev/{body['device'].removeprefix('/dev/')}"] if body["device"] else []
        for device in (*wish, *_DEVICES):
            if device not in taken:
                return device
        raise Conflict(f"server '{body['serverId']}' has no free device")


class Copies(Handler):
    building = "creating"
    required = ("volume_id",)
    linked = required
    fixed = (*required, "size")
    defaults = {"status": "available", "name": "", "size": 1, "bootable": "true"}

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(object_id, spec)
        volumes = Volumes(self.ledger)
        volume = self.ledger.need(Kind.VOLUME, body["volume_id"])
        volumes.require_ready(volume)
        if not body.pop("force", False):
            volumes.refuse_if_used(volume, Kind.VOLUME_ATTACHMENT)
        return body | {"size": volume["size"], "bootable": volume["bootable"]}


class Snapshots(Copies):
    kind = Kind.VOLUME_SNAPSHOT

    def usage(self, body: Body) -> Mapping[str, Mapping[str, int]]:
        return {QUOTA: {"snapshots": 1, "gigabytes": body["size"]}}


class Backups(Copies):
    kind = Kind.VOLUME_BACKUP
    quota = "backups"


HANDLERS = {handler.kind: handler for handler in (Volumes, Attachments, Snapshots, Backups)}
