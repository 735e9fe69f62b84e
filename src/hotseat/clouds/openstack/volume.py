"""Cinder's kinds, and the attachments that Nova makes of its volumes."""

import json
from collections.abc import Collection as Ids
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from hotseat.clouds.interface import (
    UNLABELLED,
    Busy,
    CloudError,
    CloudObject,
    Conflict,
    Label,
    NoReply,
    NotFound,
    OverQuota,
    Spec,
)
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.collection import (
    MARK,
    TOKEN_KEY,
    Borrowing,
    Collection,
    oldest_first,
    without,
)
from hotseat.clouds.openstack.faults import Forbidden
from hotseat.clouds.openstack.label_tags import is_of_label, stack_tag, tags_of
from hotseat.clouds.openstack.labelling import Labelling
from hotseat.clouds.statuses import is_being_deleted

_MEANT_FOR = "hotseat-volume"
"""The key for the id of the volume that a label was put on."""


def _at_rest(status: str) -> bool:
    return status in ("available", "in-use") or status.startswith("error")


def _as_metadata(tags: Sequence[str]) -> dict[str, str]:
    return dict(tag.partition(":")[::2] for tag in tags)


def _unlabelled(metadata: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in metadata.items() if not is_of_label(f"{key}:")}


class CinderCollection(Collection):
    details = "/detail"

    def delete(self, object_id: str) -> None:
        try:
            with self.explained(object_id):
                super().delete(object_id)
        except Busy:
            if (raw := self.fetch(object_id)) and raw["status"] != "deleting":
                raise

    @contextmanager
    def explained(self, object_id: str) -> Iterator[None]:
        """Cinder has one refusal for "not now" and for "in use". The object's status tells."""
        try:
            yield
        except (Busy, Forbidden, NoReply, NotFound, OverQuota):
            raise
        except CloudError as refusal:
            raw = self.fetch(object_id)
            if raw is None or not _at_rest(raw["status"]):
                raise Busy(str(refusal)) from None
            if "status must be" in str(refusal) or "dependent" in str(refusal):
                raise Conflict(str(refusal)) from None
            raise


class _WithMetadata(CinderCollection):
    """The token is in the metadata, and stays there."""

    def marked(self, spec: Spec, token: str) -> CloudObject:
        return {**spec, "metadata": {**spec.get("metadata", {}), TOKEN_KEY: token}}

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        listed = self.listing({"metadata": json.dumps({TOKEN_KEY: token})})
        marked = [raw for raw in listed if raw["metadata"].get(TOKEN_KEY) == token]
        return list(map(self.view, oldest_first(marked)))

    def view(self, raw: CloudObject) -> CloudObject:
        return super().view(raw) | {"metadata": without(raw.get("metadata") or {}, TOKEN_KEY)}


class Volumes(_WithMetadata, Labelling):
    """Each of a label's tags is an entry of the metadata."""

    kind = Kind.VOLUME
    filters = ("name",)

    def create(self, spec: Spec, token: str) -> CloudObject:
        if spec.get("backup_id"):
            self.service.require("making a volume from a backup", (3, 47))
        body = {"volume": without(self.marked(spec, token), "scheduler_hints")}
        if hints := spec.get("scheduler_hints"):
            body["OS-SCH-HNT:scheduler_hints"] = hints
        return self.view(self.service.call("POST", self.root, body)["volume"])

    def create_labelled(self, spec: Spec, token: str, label: Label) -> CloudObject:
        if spec.get("backup_id"):  # The backup's metadata will replace the volume's.
            return self.create(spec, token) | {UNLABELLED: True}
        metadata = {**spec.get("metadata", {}), **_as_metadata(tags_of(label))}
        return self.create({**spec, "metadata": metadata}, token)

    def tags_in(self, raw: CloudObject) -> list[str]:
        """Restoring a backup copies the label of its volume, which is not meant for this one."""
        metadata = raw.get("metadata") or {}
        first = None if "src_backup_id" in metadata else raw["id"]
        if metadata.get(_MEANT_FOR, first) != raw["id"]:
            return []
        tags = (f"{key}:{value}" for key, value in metadata.items() if key != _MEANT_FOR)
        return list(filter(is_of_label, tags))

    def put_tags(self, object_id: str, tags: Sequence[str]) -> None:
        # Unlike the volume's own field, this leaves out what Cinder adds, such as `readonly`.
        where = self.at(object_id, "metadata")
        metadata = _unlabelled(self.service.get(where)["metadata"])
        label = _as_metadata(tags) | {_MEANT_FOR: object_id} if tags else {}
        self.service.call("PUT", where, {"metadata": metadata | label})

    def standing_with(self, stack_name: str) -> list[CloudObject]:
        listed = self.listing({"metadata": json.dumps(_as_metadata([stack_tag(stack_name)]))})
        return [raw for raw in listed if not is_being_deleted(raw)]

    def update(self, object_id: str, changes: Spec) -> CloudObject:
        if "metadata" in changes:
            raw = self.get(object_id)
            own = {key: value for key, value in raw["metadata"].items() if key == TOKEN_KEY}
            metadata = {**changes["metadata"], **own, **_as_metadata(self.tags_in(raw))}
            changes = {**changes, "metadata": metadata}
        return super().update(object_id, changes)

    def view(self, raw: CloudObject) -> CloudObject:
        seen = super().view(raw)
        return seen | {"metadata": _unlabelled(seen["metadata"])}

    def delete(self, object_id: str) -> None:
        """Cinder's refusal lists all that could be in the way, and not what is."""
        try:
            super().delete(object_id)
        except Conflict:
            attached = (self.fetch(object_id) or {}).get("attachments", ())
            snapshots = Snapshots(self.account, self.operator).search({"volume_id": object_id})
            causes = [f"is attached to the server {one['server_id']}" for one in attached]
            causes += [f"has the snapshot {one['name'] or ''} ({one['id']})" for one in snapshots]
            if not causes:
                raise
            raise Conflict(f"the volume {object_id} {' and '.join(causes)}") from None

    def act(self, object_id: str, action: str, arguments: Spec) -> None:
        with self.explained(object_id):
            if action == "restore":
                where = Backups(self.account, self.operator).at(arguments["backup_id"], "restore")
                self.service.call("POST", where, {"restore": {"volume_id": object_id}})
            elif action in ("os-extend", "os-retype", "os-update_readonly_flag"):
                self.service.call("POST", self.at(object_id, "action"), {action: arguments})
            else:
                super().act(object_id, action, arguments)


class Snapshots(_WithMetadata):
    kind = Kind.VOLUME_SNAPSHOT
    filters = ("name", "volume_id")

    def create(self, spec: Spec, token: str) -> CloudObject:
        with Volumes(self.account, self.operator).explained(spec["volume_id"]):
            return self.view(self.post(self.marked(spec, token)))


class Backups(CinderCollection, Borrowing):
    kind = Kind.VOLUME_BACKUP
    filters = ("name", "volume_id")

    def create(self, spec: Spec, token: str) -> CloudObject:
        with Volumes(self.account, self.operator).explained(spec["volume_id"]):
            made = self.post({**spec, "description": MARK + token})
        return self._whole(made)

    def update(self, object_id: str, changes: Spec) -> CloudObject:
        return self._whole(super().update(object_id, changes))

    def _whole(self, summary: CloudObject) -> CloudObject:
        try:
            return self.view(self.get(summary["id"]))
        except CloudError as error:
            raise NoReply(f"the backup cannot be read back: {error}") from None


class Attachments(Collection):
    """The id is `server:volume`."""

    kind = Kind.VOLUME_ATTACHMENT

    def __init__(self, account: Account, operator: Account) -> None:
        super().__init__(account, operator)
        self._volumes = Volumes(account, operator)

    def create(self, spec: Spec, token: str) -> CloudObject:
        where = self.at(spec["serverId"], "os-volume_attachments")
        with self._volumes.explained(spec["volumeId"]):
            self.service.call("POST", where, {"volumeAttachment": without(spec, "serverId")})
        return {"id": f"{spec['serverId']}:{spec['volumeId']}"}

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        return list(self.read([f"{spec['serverId']}:{spec['volumeId']}"]).values())

    def read(self, ids: Ids[str]) -> dict[str, CloudObject]:
        ends = [object_id.partition(":")[::2] for object_id in ids]
        volumes = self._volumes.read({volume for _, volume in ends})
        found = (
            self._between(server, volumes[volume]) for server, volume in ends if volume in volumes
        )
        return {attachment["id"]: attachment for attachment in found if attachment}

    def search(self, filters: Spec) -> list[CloudObject]:
        ids = [
            f"{attached['server_id']}:{volume['id']}"
            for volume in self._volumes.listing({})
            for attached in volume["attachments"]
        ]
        return [found for found in self.read(ids).values() if filters.items() <= found.items()]

    def resolve(self, name_or_id: str) -> CloudObject:
        return self.only(list(self.read([name_or_id]).values()), name_or_id)

    def delete(self, object_id: str) -> None:
        attachment = self.read([object_id]).get(object_id)
        if attachment is None:
            return
        server, volume = attachment["serverId"], attachment["volumeId"]
        if attachment["status"] == "detaching":
            # That is the whole volume's status, so it may be another server that it is leaving.
            if len((self._volumes.fetch(volume) or {}).get("attachments", ())) > 1:
                raise Busy(f"the volume {volume} is being detached from a server")
            return
        with suppress(NotFound), self._volumes.explained(volume):
            self.service.call("DELETE", self.at(server, "os-volume_attachments", volume))

    def _between(self, server: str, volume: CloudObject) -> CloudObject | None:
        attached = [one for one in volume["attachments"] if one["server_id"] == server]
        if attached:
            device = attached[0]["device"]
            status = "detaching" if volume["status"] == "detaching" else "attached"
        else:
            # Nova knows of an attachment before Cinder shows it, and for a moment after.
            try:
                known = self.service.get(self.at(server, "os-volume_attachments", volume["id"]))
            except NotFound:
                return None
            device = known["volumeAttachment"].get("device")
            status = "detaching" if volume["status"] in ("available", "detaching") else "attaching"
        return {
            "id": f"{server}:{volume['id']}",
            "serverId": server,
            "volumeId": volume["id"],
            "device": device,
            "status": "error" if volume["status"].startswith("error") else status,
        }
