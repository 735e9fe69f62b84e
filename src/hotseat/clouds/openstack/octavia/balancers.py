"""Load balancers. One that asks for `virtual_ips` is given a subnet here, and a floating IP."""

from collections.abc import Collection as Ids
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import Any

from hotseat.clouds.balancer_model import is_address, join_place
from hotseat.clouds.interface import CloudError, CloudObject, Conflict, Label, NotFound, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.collection import MARK
from hotseat.clouds.openstack.octavia.listeners import Listeners
from hotseat.clouds.openstack.octavia.piece import OWN, SHARES, Piece, tag_value
from hotseat.clouds.openstack.octavia.pools import Pools
from hotseat.clouds.openstack.service import NEUTRON, Query, path

_VIRTUAL_IP = f"{OWN}virtual-ip:"


class Balancers(Piece):
    kind = Kind.LOAD_BALANCER
    beyond = ("metadata", "near", "virtual_ips")

    def __init__(self, account: Account, operator: Account) -> None:
        super().__init__(account, operator)
        self._neutron = account.service(NEUTRON)
        self._listeners, self._pools = Listeners(account, operator), Pools(account, operator)

    def create(self, spec: Spec, token: str) -> CloudObject:
        fields = self.marked(spec, token)
        for virtual in spec.get("virtual_ips", ())[:1]:
            if "id" in virtual:
                return self.view(self.get(f"{virtual['id']}{SHARES}{token}"))
            fields["vip_subnet_id"] = self._subnet_near(spec.get("near", ()))
            fields["tags"].append(_VIRTUAL_IP + virtual["type"])
        return self.view(self.post(fields))

    def settle(self, spec: Spec, made: CloudObject) -> CloudObject:
        """A floating IP is only taken for a balancer whose id is recorded, so none is lost."""
        is_public = [one.get("type") for one in spec.get("virtual_ips", ())] == ["PUBLIC"]
        if not is_public or self._floating(port_id=made["vip_port_id"]):
            return made
        outside = self._neutron.pages("/networks", "networks", {"router:external": True})
        usual = [network for network in outside if network.get("is_default")] or outside
        if len(usual) != 1:
            raise CloudError(f"a PUBLIC virtual IP needs one external network, not {len(usual)}")
        floating = {
            "floating_network_id": usual[0]["id"],
            "port_id": made["vip_port_id"],
            "description": MARK + made["id"],
        }
        self._neutron.call("POST", "/floatingips", {"floatingip": floating})
        return self.view(self.get(made["id"]))

    def get(self, object_id: str) -> CloudObject:
        return super().get(object_id.partition(SHARES)[0]) | {"id": object_id}

    def read(self, ids: Ids[str]) -> dict[str, CloudObject]:
        shares = {one for one in ids if SHARES in one and one not in self.deleted}
        found = super().read([one for one in ids if SHARES not in one])
        return found | {raw["id"]: self.view(raw) for raw in map(self.fetch, shares) if raw}

    def update(self, object_id: str, changes: Spec) -> CloudObject:
        return super().update(object_id, {} if SHARES in object_id else changes)

    def label(self, object_id: str, label: Label) -> None:
        if SHARES not in object_id:
            super().label(object_id, label)

    def unlabel(self, object_id: str, label: Label) -> None:
        if SHARES not in object_id:
            super().unlabel(object_id, label)

    def delete(self, object_id: str) -> None:
        if SHARES in object_id:
            self.deleted.add(object_id)
            return
        super().delete(object_id)
        self._release_floating(object_id)

    def act(self, object_id: str, action: str, arguments: Spec) -> None:
        if action != "delete_with_parts":
            return super().act(object_id, action, arguments)
        if raw := self.fetch(object_id):
            inside = {one["id"] for one in (*raw["listeners"], *raw["pools"])}
            if foreign := sorted(inside.difference(arguments["own"])):
                raise Conflict(f"it would take along what others made: {', '.join(foreign)}")
            self.service.call("DELETE", self.at(object_id), query={"cascade": "true"})
            self.deleted.add(object_id)
        return self._release_floating(object_id)

    def _release_floating(self, object_id: str) -> None:
        for floating in self._floating(description=MARK + object_id):
            with suppress(NotFound):
                self._neutron.call("DELETE", path("floatingips", floating["id"]))

    def view(self, raw: CloudObject) -> CloudObject:
        """What takes further calls is left out while it is changing, and so being polled."""
        seen = super().view(raw)
        if raw["provisioning_status"] in ("PENDING_CREATE", "PENDING_DELETE"):
            return seen | {"members": []}
        own = {"loadbalancer_id": raw["id"]}
        listeners = self._listeners.search(own) if raw["listeners"] else []
        pools = self._pools.search(own) if raw["pools"] else []
        floating = self._floating(port_id=raw["vip_port_id"]) if raw["vip_port_id"] else []
        address = floating[0]["floating_ip_address"] if floating else raw["vip_address"]
        virtual = {
            "id": raw["id"].partition(SHARES)[0],
            "type": tag_value(raw, _VIRTUAL_IP) or ("PUBLIC" if floating else "SERVICENET"),
            "ip_version": 6 if ":" in (address or "") else 4,
            "address": address,
        }
        return seen | {
            "virtual_ips": [virtual],
            "listeners": [{"id": listener["id"]} for listener in listeners],
            "pools": [{"id": pool["id"]} for pool in pools],
            "members": [member for pool in pools for member in pool["members"]],
            "endpoints": [
                {"protocol_port": port, "at": join_place(address, port)}
                for port in (listener["protocol_port"] for listener in listeners)
            ],
        }

    def _floating(self, **wanted: str) -> list[CloudObject]:
        listed = self._neutron.pages("/floatingips", "floatingips", wanted)
        return [floating for floating in listed if wanted.items() <= floating.items()]

    def _subnet_near(self, addresses: Ids[str]) -> Any:
        """The subnet that has one of these addresses, or else the only one there is."""
        inside: Query = {"router:external": False}
        networks = {
            network["id"]
            for network in self._neutron.pages("/networks", "networks", inside)
            if network["shared"] or network["tenant_id"] == self.account.project_id
        }
        subnets = [
            subnet
            for subnet in self._neutron.pages("/subnets", "subnets", {"ip_version": 4})
            if subnet["network_id"] in networks
        ]
        hosts = list(map(ip_address, filter(is_address, addresses)))
        near = [one for one in subnets if any(host in ip_network(one["cidr"]) for host in hosts)]
        if len(near) > 1 and (holder := self._subnet_holding(hosts[0].compressed, near)):
            return holder
        if len(choice := near or subnets) != 1:
            raise CloudError(
                f"cannot tell which of {len(choice)} subnets the balancer belongs on; "
                "give it a node on that subnet, or use OS::Octavia::LoadBalancer"
            )
        return choice[0]["id"]

    def _subnet_holding(self, address: str, subnets: list[CloudObject]) -> Any:
        """Subnets may overlap. The newest port with the address is likely the stack's own."""
        ports = self._neutron.pages("/ports", "ports", {"fixed_ips": f"ip_address={address}"})
        held = [
            (port.get("created_at", ""), fixed["subnet_id"])
            for port in ports
            for fixed in port["fixed_ips"]
            if fixed["ip_address"] == address
            and any(fixed["subnet_id"] == s["id"] for s in subnets)
        ]
        return max(held)[1] if held else None
