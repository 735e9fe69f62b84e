"""Manila's kinds."""

from typing import Any

from hotseat.clouds.interface import CloudObject, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.collection import without
from hotseat.clouds.openstack.plain import Plain
from hotseat.clouds.openstack.volume_types import StorageTypes

_RULE = ("access_to", "access_type", "access_level")
_IN_AN_UPDATE = {"name": "display_name", "description": "display_description"}


class Detailed(Plain):
    details = "/detail"


class Shares(Detailed):
    kind = Kind.SHARE

    def put(self, object_id: str, changes: Spec) -> CloudObject:
        if "metadata" in changes:
            where = self.at(object_id, "metadata")
            self.service.call("PUT", where, {"metadata": changes["metadata"]})
        if fields := without(changes, "metadata"):
            super().put(object_id, {_IN_AN_UPDATE.get(k, k): v for k, v in fields.items()})
        return self.get(object_id)

    def further(self, found: CloudObject) -> dict[str, Any]:
        if found["status"] in ("creating", "deleting"):
            return {}
        places = self.service.get(self.at(found["id"], "export_locations"))["export_locations"]
        rules = self._rules(found["id"])
        return {
            "export_locations": [place["path"] for place in places],
            "access_rules": [{name: rule[name] for name in _RULE} for rule in rules],
            "access_states": [rule["state"] for rule in rules],
        }

    def list_item(self, object_id: str, name: str, item: Any, *, is_listed: bool) -> None:
        if is_listed:
            self._act(object_id, "allow_access", item)
            return
        for rule in self._rules(object_id):
            if item.items() <= rule.items() and "deny" not in rule["state"]:
                self._act(object_id, "deny_access", {"access_id": rule["id"]})

    def _rules(self, share_id: str) -> list[CloudObject]:
        where = self.at(share_id, "action")
        reply = self.service.call("POST", where, {"access_list": None}, repeatable=True)
        return list(reply["access_list"])

    def _act(self, share_id: str, action: str, arguments: Spec) -> None:
        self.service.exchange("POST", self.at(share_id, "action"), {action: arguments})


class Snapshots(Detailed):
    kind = Kind.SHARE_SNAPSHOT


class ShareNetworks(Detailed):
    kind = Kind.SHARE_NETWORK

    def further(self, found: CloudObject) -> dict[str, Any]:
        query = {"share_network_id": found["id"]}
        listed = self.service.pages("/security-services", "security_services", query)
        return {"security_services": [one["id"] for one in listed]}

    def list_item(self, object_id: str, name: str, item: Any, *, is_listed: bool) -> None:
        action = f"{'add' if is_listed else 'remove'}_security_service"
        body = {action: {"security_service_id": item}}
        self.service.exchange("POST", self.at(object_id, "action"), body)


class SecurityServices(Detailed):
    kind = Kind.SECURITY_SERVICE

    def view(self, raw: CloudObject) -> CloudObject:
        return without(super().view(raw), "password")


class ShareTypes(StorageTypes):
    kind = Kind.SHARE_TYPE
    publicity, private_too = "share_type_access:is_public", "all"
