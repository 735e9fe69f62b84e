"""Listeners, and their L7 policies and rules."""

from typing import Any

from hotseat.clouds.interface import CloudObject, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.octavia.piece import SHARES, Nested, OfBalancer, Piece
from hotseat.clouds.openstack.service import path


class Listeners(OfBalancer):
    kind = Kind.LISTENER
    beyond = (
        "client_first",
        "connection_logging",
        "connections_per_client",
        "content_caching",
        "error_page",
        "half_closed",
        "per_datagram",
        "redirect_to_https",
        "tls",
    )

    def marked(self, spec: Spec, token: str) -> dict[str, Any]:
        if _mixes_families(spec):
            spec = self._of_own_family(spec, spec["loadbalancer_id"].partition(SHARES)[0])
        return super().marked(spec, token)

    def update(self, object_id: str, changes: Spec) -> CloudObject:
        if _mixes_families(changes):
            changes = self._of_own_family(changes, self.get(object_id)["loadbalancers"][0]["id"])
        return super().update(object_id, changes)

    def _of_own_family(self, spec: Spec, balancer_id: str) -> Spec:
        """Octavia refuses a network from which no client of this balancer could come."""
        balancer = self.service.get(path("lbaas", "loadbalancers", balancer_id))["loadbalancer"]
        is_v6 = ":" in balancer["vip_address"]
        return {**spec, "allowed_cidrs": [c for c in spec["allowed_cidrs"] if (":" in c) == is_v6]}


def _mixes_families(spec: Spec) -> bool:
    return len({":" in cidr for cidr in spec.get("allowed_cidrs") or ()}) > 1


class Policies(Piece):
    kind = Kind.L7_POLICY


class Rules(Nested):
    kind = Kind.L7_RULE
    parent = "l7policy_id"
    filters = (parent,)
