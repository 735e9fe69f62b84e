"""Designate's zones and record sets."""

from typing import Any

from hotseat.clouds.interface import DEPENDENTS, CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.plain import Plain


class Zones(Plain):
    kind = Kind.DNS_ZONE
    filters = ("name",)
    update_method = "PATCH"

    def further(self, found: CloudObject) -> dict[str, Any]:
        """But for Designate's own records, and those that a secondary has copied."""
        if found["type"] != "PRIMARY":
            return {}
        listed = RecordSets(self.account, self.operator).search({"zone_id": found["id"]})
        return {
            DEPENDENTS: [
                (Kind.RECORD_SET, one["id"])
                for one in listed
                if not (one["type"] in ("SOA", "NS") and one["name"] == found["name"])
                if one.get("action") != "DELETE"
            ]
        }


class RecordSets(Plain):
    kind = Kind.RECORD_SET
