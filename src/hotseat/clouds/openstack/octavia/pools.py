"""Pools and their health monitors."""

import math
from typing import Any

from hotseat.clouds.balancer_model import codes_matching
from hotseat.clouds.interface import CloudError, CloudObject, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.octavia.members import Members
from hotseat.clouds.openstack.octavia.piece import OfBalancer, Piece


class Pools(OfBalancer):
    kind = Kind.POOL

    def __init__(self, account: Account, operator: Account) -> None:
        super().__init__(account, operator)
        self._members = Members(account, operator)

    def fields(self, spec: Spec) -> dict[str, Any]:
        is_random = spec.get("lb_algorithm") == "RANDOM"
        return super().fields(spec) | ({"lb_algorithm": "ROUND_ROBIN"} if is_random else {})

    def view(self, raw: CloudObject) -> CloudObject:
        members = self._members.search({"pool_id": raw["id"]}) if raw["members"] else []
        return super().view(raw) | {"members": members}

    def act(self, object_id: str, action: str, arguments: Spec) -> None:
        if action == "put_members":
            self._members.put_all(object_id, arguments["members"])
        else:
            super().act(object_id, action, arguments)


class Monitors(Piece):
    kind = Kind.HEALTH_MONITOR
    beyond = ("status_regex", "body_regex")

    def fields(self, spec: Spec) -> dict[str, Any]:
        fields = super().fields(spec)
        fields |= {name: math.ceil(spec[name]) for name in ("delay", "timeout") if name in spec}
        if pattern := spec.get("status_regex"):
            if not (codes := codes_matching(pattern)):
                raise CloudError("Octavia cannot check for the statuses that this regex matches")
            fields["expected_codes"] = codes
        if spec.get("domain_name"):
            fields["http_version"] = 1.1
        return fields

    def view(self, raw: CloudObject) -> CloudObject:
        return super().view(raw) | {"pool_id": raw["pools"][0]["id"]}
