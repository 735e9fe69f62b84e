"""A balancer's objects as the one tree that its process follows: only what is to be served."""

from typing import Any

from hotseat.clouds.interface import Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import Body
from hotseat.clouds.local.ledger import Ledger

_UNSEEN = frozenset({"name", "description", "tags"})


def lay_out(ledger: Ledger, balancer: Body) -> tuple[dict[str, Any], str | None]:
    """The layout, and the stack among whose running servers it has its members, if it has."""

    def enabled(kind: Kind, parent: Body) -> list[Body]:
        found = ledger.referrers(kind, parent["id"]) if parent["admin_state_up"] else ()
        return [body for body in found if body["admin_state_up"]]

    listeners = []
    for listener in enabled(Kind.LISTENER, balancer):
        # A policy that is given a position pushes back the one that had it.
        in_order = sorted(
            enabled(Kind.L7_POLICY, listener), key=lambda one: (one["position"], -one["_placed"])
        )
        policies = [
            _plain(policy, rules=list(map(_plain, rules)))
            for policy in in_order
            if (rules := enabled(Kind.L7_RULE, policy))
        ]
        listeners.append(_plain(listener, policies=policies, tls=listener.get("_tls")))
    pools, stack = [], None
    for pool in enabled(Kind.POOL, balancer):
        members = []
        for member in ledger.referrers(Kind.POOL_MEMBER, pool["id"]):
            runs_in, whereabouts = _whereabouts(ledger, member)
            stack = runs_in or stack
            members.append(_plain(member, **whereabouts))
        monitor = next(map(_plain, enabled(Kind.HEALTH_MONITOR, pool)), None)
        pools.append(_plain(pool, members=members, monitor=monitor))
    virtual_ips = [
        {"address": virtual["address"], "host": balancer["_hosts"][virtual["id"]]}
        for virtual in balancer["virtual_ips"]
    ]
    return {"virtual_ips": virtual_ips, "listeners": listeners, "pools": pools}, stack


def needs_certificate(layout: Spec) -> bool:
    """Responders speak TLS to any client that does."""
    return any(
        listener["protocol"] == "TERMINATED_HTTPS" and not listener["tls"]
        for listener in layout["listeners"]
    ) or any(
        pool["tls_enabled"] or pool["protocol"] not in ("HTTP", "UDP") for pool in layout["pools"]
    )


def server_at(ledger: Ledger, member: Body) -> tuple[Body | None, str]:
    """The server that has a member's address, and the fixed address that a floating one leads to.

    Networks may overlap. Then the member's own stack and subnet count, and last the newest port.
    """
    address = member["address"]

    def holders(kind: Kind) -> list[Body]:
        """As the member's project sees them, also where the operator is acting."""
        found = ledger.everyones_referrers(kind, f"ip:{address}")
        return [body for body in found if ledger.sees(kind, body, member.get("_project"))]

    ports = holders(Kind.PORT)
    for floating in () if ports else holders(Kind.FLOATING_IP)[:1]:
        if port := floating["port_id"] and ledger.stored(Kind.PORT, floating["port_id"]):
            ports, address = [port], floating["fixed_ip_address"]
    found = [
        (
            bool(member["run"]) and server["_run"] == member["run"],
            any(fixed["subnet_id"] == member["subnet_id"] for fixed in port["fixed_ips"]),
            port["_serial"],
            server,
        )
        for port in ports
        if (server := ledger.stored(Kind.SERVER, port["device_id"]))
    ]
    return (max(found, key=lambda one: one[:3])[3] if found else None), address


def _whereabouts(ledger: Ledger, member: Body) -> tuple[str | None, dict[str, Any]]:
    """The stack in which a member really runs, and its `address` there or its `stand_in`'s name."""
    server, address = server_at(ledger, member)
    if server and server["_run"]:
        return server["_run"], {"address": address, "stand_in": None}
    if server:
        return None, {"stand_in": server["name"] if server["status"] == "ACTIVE" else None}
    if member["run"]:
        return member["run"], {"address": address, "stand_in": None}
    # An address that never had a server is assumed to be of something outside.
    return None, {"stand_in": None if member["_server"] else address}


def _plain(body: Body, **more: Any) -> dict[str, Any]:
    return {
        key: value for key, value in body.items() if key[0] != "_" and key not in _UNSEEN
    } | more
