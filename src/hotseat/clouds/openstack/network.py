"""Neutron's kinds. It takes no tags in a create, but it can filter by description."""

from collections.abc import Collection as Ids
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from hotseat.clouds.interface import (
    UNLABELLED,
    CloudError,
    CloudObject,
    Label,
    NotFound,
    Spec,
    Unsupported,
)
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.collection import MARK, Borrowing, Collection, without
from hotseat.clouds.openstack.label_tags import others, stack_tag, tags_of
from hotseat.clouds.openstack.labelling import Labelling, with_label_of
from hotseat.clouds.openstack.plain import Plain


class NeutronCollection(Borrowing, Labelling):
    filters = None

    def create_labelled(self, spec: Spec, token: str, label: Label) -> CloudObject:
        made = self.create(spec, token)
        with suppress(CloudError):
            self.retag(made["id"], _tags_or_refusal(made), tags_of(label))
            return made
        return made | {UNLABELLED: True}

    def label(self, object_id: str, label: Label) -> None:
        self.retag(object_id, _tags_or_refusal(self.get(object_id)), tags_of(label))

    def standing_with(self, stack_name: str) -> list[CloudObject]:
        """An admin is shown every project's, and anyone those that are shared."""
        query = {"tags": stack_tag(stack_name), "tenant_id": self.account.project_id}
        return self.listing({**query, "fields": ("id", "tags")})

    def update(self, object_id: str, changes: Spec) -> CloudObject:
        if "tags" in changes:
            self.put_tags(object_id, with_label_of(self.tags_on(object_id), changes["tags"]))
        if fields := without(changes, "tags"):
            return super().update(object_id, fields)
        return self.view(self.get(object_id))

    def view(self, raw: CloudObject) -> CloudObject:
        return super().view(raw) | ({"tags": others(raw["tags"])} if "tags" in raw else {})

    def named(self, name: str) -> list[CloudObject]:
        """An admin sees every project's objects, but means one that this project can use."""
        matches = super().named(name)
        if usable := list(filter(self._is_usable, matches)):
            return usable
        if not (matches and self.account.is_admin):
            return matches  # Whatever else a member is shown has been shared with their project.
        if usable := list(filter(self._is_on_usable_network, matches)):
            return usable
        raise NotFound(
            f"only another project has a {self.noun} named {name!r}; "
            f"if that is meant, use its id: {matches[0]['id']}"
        )

    def _is_usable(self, found: CloudObject) -> bool:
        is_own = found.get("tenant_id", self.account.project_id) == self.account.project_id
        return is_own or bool(found.get("shared") or found.get("router:external"))

    def _is_on_usable_network(self, found: CloudObject) -> bool:
        """A subnet is shared only by way of its network."""
        if self.kind is not Kind.SUBNET:
            return False
        return self._is_usable(Networks(self.account, self.operator).get(found["network_id"]))


class NeutronPlain(Plain, NeutronCollection):
    pass


def _tags_or_refusal(found: CloudObject) -> Sequence[str]:
    """Without the extension, a call for tags would get a 404 that looks like an outage."""
    if "tags" not in found:
        raise Unsupported("this cloud's Neutron does not have tags")
    return list(found["tags"])


class Networks(NeutronCollection):
    kind = Kind.NETWORK

    def search(self, filters: Spec) -> list[CloudObject]:
        return self.usable() if filters == {"usable": True} else super().search(filters)

    def usable(self) -> list[CloudObject]:
        """Those among which Nova chooses for a server that names none."""
        own = {"tenant_id": self.account.project_id, "shared": False, "admin_state_up": True}
        return [self.view(raw) for query in (own, {"shared": True}) for raw in self.listing(query)]


class Subnets(NeutronCollection):
    kind = Kind.SUBNET


class Ports(NeutronCollection):
    kind = Kind.PORT


class FloatingIps(NeutronCollection):
    kind = Kind.FLOATING_IP

    def named(self, name: str) -> list[CloudObject]:
        return self.search({"floating_ip_address": name})


class SecurityGroupRules(NeutronCollection):
    """A rule cannot be changed, so one with a description is known by what it says instead."""

    kind = Kind.SECURITY_GROUP_RULE

    def create(self, spec: Spec, token: str) -> CloudObject:
        return self.view(
            self.post({**spec, "description": spec.get("description") or MARK + token})
        )

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        if not spec.get("description"):
            return super().find(spec, token)
        said = {name: str(value).lower() for name, value in spec.items() if value is not None}
        bounds = ("protocol", "port_range_min", "port_range_max", "remote_group_id")
        return [
            rule
            for rule in self.search({"security_group_id": spec["security_group_id"]})
            if all(str(rule.get(name)).lower() == value for name, value in said.items())
            and all(rule.get(name) is None for name in bounds if name not in said)
        ]

    def named(self, name: str) -> list[CloudObject]:
        return []


class SecurityGroups(NeutronCollection):
    kind = Kind.SECURITY_GROUP

    @cached_property
    def open_egress(self) -> set[str]:
        """The address families in which a new group is known to let everything leave."""
        try:
            reply = self.service.probe(
                "GET", "/default-security-group-rules", beside=f"{self.root}?fields=id"
            )
        except CloudError:
            return set()
        if reply is None:  # Without this extension, the rules cannot be changed.
            return {"IPv4", "IPv6"}
        limits = ("protocol", "remote_group_id", "remote_address_group_id")
        return {
            rule["ethertype"]
            for rule in reply["default_security_group_rules"]
            if rule["used_in_non_default_sg"]
            and rule["direction"] == "egress"
            and rule.get("remote_ip_prefix") in (None, "0.0.0.0/0", "::/0")
            and not any(map(rule.get, limits))
        }

    def view(self, raw: CloudObject) -> CloudObject:
        unmarked = super().view
        rules = [unmarked(rule) for rule in raw.get("security_group_rules", ())]
        return unmarked(raw) | {"security_group_rules": rules}


class Routers(NeutronCollection):
    kind = Kind.ROUTER

    def act(self, object_id: str, action: str, arguments: Spec) -> None:
        if action not in ("add_extraroutes", "remove_extraroutes"):
            return super().act(object_id, action, arguments)
        router, body = self.at(object_id), {"router": arguments}
        if self.service.probe("PUT", self.at(object_id, action), body, beside=router) is None:
            # Without the extension for atomic changes, the list is replaced whole.
            named = list(arguments["routes"])
            kept = [route for route in self.get(object_id)["routes"] if route not in named]
            self.update(object_id, {"routes": kept + named * (action == "add_extraroutes")})
        return None


class Trunks(NeutronCollection):
    kind = Kind.TRUNK

    def act(self, object_id: str, action: str, arguments: Spec) -> None:
        if action in ("add_subports", "remove_subports"):
            self.service.call("PUT", self.at(object_id, action), arguments, repeatable=False)
        else:
            super().act(object_id, action, arguments)


class NetworkGateways(NeutronPlain):
    kind = Kind.NETWORK_GATEWAY

    def further(self, found: CloudObject) -> dict[str, Any]:
        """It shows each of its connections as a port."""
        ports = found.get("ports") or []
        networks = Ports(self.account, self.operator).read([port["port_id"] for port in ports])
        connections = [
            {
                "network_id": networks[port["port_id"]]["network_id"],
                "segmentation_type": port["segmentation_type"],
                "segmentation_id": port.get("segmentation_id") or 0,
            }
            for port in ports
            if port["port_id"] in networks
        ]
        return {"connections": connections}

    def list_item(self, object_id: str, name: str, item: Any, *, is_listed: bool) -> None:
        where = self.at(object_id, "connect_network" if is_listed else "disconnect_network")
        self.service.call("PUT", where, {k: v for k, v in item.items() if v}, repeatable=False)


class RouterInterfaces(Collection):
    """An interface is a port that a router owns, and has that port's id."""

    kind = Kind.ROUTER_INTERFACE

    _OWNERS = (
        "network:router_interface",
        "network:router_interface_distributed",
        "network:ha_router_replicated_interface",
    )

    def __init__(self, account: Account, operator: Account) -> None:
        super().__init__(account, operator)
        self._ports = Ports(account, operator)

    def create(self, spec: Spec, token: str) -> CloudObject:
        where = self.at(spec["router_id"], "add_router_interface")
        made = self.service.call("PUT", where, without(spec, "router_id"), repeatable=False)
        ends = {name: made[name] for name in ("port_id", "subnet_id")}
        return {"id": made["port_id"], "router_id": spec["router_id"], **ends}

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        return self.search(spec)

    def read(self, ids: Ids[str]) -> dict[str, CloudObject]:
        ports = self._ports.fetch_all(list(ids))
        return {
            port["id"]: self.view(port) for port in ports if port["device_owner"] in self._OWNERS
        }

    def search(self, filters: Spec) -> list[CloudObject]:
        query = {"device_owner": self._OWNERS, "device_id": filters.get("router_id")}
        interfaces = map(self.view, self._ports.listing(query))
        return [found for found in interfaces if filters.items() <= found.items()]

    def resolve(self, name_or_id: str) -> CloudObject:
        return self.only(list(self.read([name_or_id]).values()), name_or_id)

    def delete(self, object_id: str) -> None:
        for interface in self.read([object_id]).values():
            with suppress(NotFound):
                where = self.at(interface["router_id"], "remove_router_interface")
                self.service.call("PUT", where, {"port_id": object_id})
                self._ports.deleted.add(object_id)

    def view(self, raw: CloudObject) -> CloudObject:
        return {
            "id": raw["id"],
            "router_id": raw["device_id"],
            "port_id": raw["id"],
            "subnet_id": next((address["subnet_id"] for address in raw["fixed_ips"]), None),
        }
