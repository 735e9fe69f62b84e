"""Cinder's volume types, with their encryption and their QoS."""

from contextlib import suppress
from typing import Any, ClassVar

from hotseat.clouds.interface import IN_USE, CloudObject, NotFound, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.collection import without
from hotseat.clouds.openstack.faults import Forbidden
from hotseat.clouds.openstack.plain import Plain
from hotseat.clouds.openstack.service import Query, path


class StorageTypes(Plain):
    """What Cinder's types and Manila's have in common."""

    publicity: ClassVar[str]
    """What the service calls `is_public` in a new one."""
    private_too: ClassVar[str]
    """The value of that filter which lists them all."""

    def post(self, fields: Spec) -> CloudObject:
        public = {self.publicity: fields.get("is_public", True)}
        return super().post(without(fields, "is_public") | public)

    def put(self, object_id: str, changes: Spec) -> CloudObject:
        if (specs := changes.get("extra_specs")) is not None:
            had = self.get(object_id)["extra_specs"]
            for key in had.keys() - specs.keys():
                with suppress(NotFound):
                    where = self.at(object_id, "extra_specs", key)
                    self.service.call("DELETE", where, any_404=True)
            if specs.items() - had.items():
                where = self.at(object_id, "extra_specs")
                self.service.call("POST", where, {"extra_specs": specs}, repeatable=True)
        if fields := without(changes, "extra_specs"):
            super().put(object_id, fields)
        return self.get(object_id)

    def listing(self, query: Query) -> list[CloudObject]:
        return super().listing({"is_public": self.private_too} if self.account.is_admin else {})

    def view(self, raw: CloudObject) -> CloudObject:
        return {"is_public": raw.get(self.publicity)} | super().view(raw)


class VolumeTypes(StorageTypes):
    kind = Kind.VOLUME_TYPE
    publicity, private_too = "os-volume-type-access:is_public", "None"

    def further(self, found: CloudObject) -> dict[str, Any]:
        further: dict[str, Any] = {IN_USE: _has_volumes(self, found["id"])}
        if found["is_public"] is False:
            with suppress(Forbidden):
                reply = self.service.get(self.at(found["id"], "os-volume-type-access"))
                further["projects"] = [one["project_id"] for one in reply["volume_type_access"]]
        return further

    def list_item(self, object_id: str, name: str, item: Any, *, is_listed: bool) -> None:
        action = "addProjectAccess" if is_listed else "removeProjectAccess"
        self.service.call("POST", self.at(object_id, "action"), {action: {"project": item}})


class Encryptions(Plain):
    """A type has at most one, which is read through the type alone."""

    kind = Kind.VOLUME_ENCRYPTION

    def unwrapped(self, reply: Any) -> CloudObject:
        raw: CloudObject = reply.get(self.one, reply)
        return raw | {"id": raw.get("encryption_id")}

    def get(self, object_id: str) -> CloudObject:
        listed = self.listing({"volume_type_id": object_id.rpartition("/")[0]})
        return self.only([raw for raw in listed if raw["id"] == object_id], object_id)

    def put(self, object_id: str, changes: Spec) -> CloudObject:
        super().put(object_id, changes)
        return self.get(object_id)

    def further(self, found: CloudObject) -> dict[str, Any]:
        return {IN_USE: _has_volumes(self, found["volume_type_id"])}

    def listing(self, query: Query) -> list[CloudObject]:
        type_id = query.get("volume_type_id", "")
        with suppress(NotFound):
            if raw := self.service.get(path("types", type_id, "encryption")):
                return [raw | {"id": f"{type_id}/{raw['encryption_id']}"}]
        return []


def _has_volumes(collection: Plain, type_id: str) -> bool:
    """Only an admin's listing can be narrowed so."""
    query = {"all_tenants": 1, "volume_type_id": type_id, "limit": 1}
    return collection.account.is_admin and bool(
        collection.service.get("/volumes", query)["volumes"]
    )


class QosSpecs(Plain):
    """Cinder keeps `consumer` apart, but it is given as one of the `specs`."""

    kind = Kind.QOS_SPECS

    def post(self, fields: Spec) -> CloudObject:
        return super().post({**fields["specs"], "name": fields["name"]})

    def put(self, object_id: str, changes: Spec) -> CloudObject:
        if dropped := sorted(self.get(object_id)["specs"].keys() - changes["specs"].keys()):
            self.service.call("PUT", self.at(object_id, "delete_keys"), {"keys": dropped})
        super().put(object_id, {"consumer": "back-end", **changes["specs"]})
        return self.get(object_id)

    def view(self, raw: CloudObject) -> CloudObject:
        return raw | {"specs": raw["specs"] | {"consumer": raw["consumer"]}}

    def further(self, found: CloudObject) -> dict[str, Any]:
        listed = self.service.get(self.at(found["id"], "associations"))["qos_associations"]
        return {"volume_types": [one["id"] for one in listed]}

    def list_item(self, object_id: str, name: str, item: Any, *, is_listed: bool) -> None:
        where = self.at(object_id, "associate" if is_listed else "disassociate")
        self.service.exchange("GET", where, query={"vol_type_id": item})
