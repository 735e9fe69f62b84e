"""Pairs of random templates that contend for the same ports, addresses, volumes and rules.

A template follows from a few dozen choices, each out of a small set. The second of a pair differs
from the first in some of them, or has two like resources trade theirs.
"""

import random

from support.stacks import attr, ref, resource, stack

_SUBNETS, _PORTS, _SERVERS, _VOLUMES = range(3), range(4), range(3), range(3)
_HOSTS = (10, 11, 12)
NAMED_MACS = ("02:00:00:00:00:0a", "02:00:00:00:00:0b")
_MACS = (None, None, None, *NAMED_MACS)
_NIC = (
    *(None, None, None),
    *(("port", port) for port in _PORTS),
    *((how, subnet) for how in ("network", "subnet", "address", "extra") for subnet in (0, 2)),
)
_ANY = {"name": ("", "", "", "", "_renamed"), "is_nested": (False,) * 7 + (True,)}
_MOSTLY = (True, True, True, False)
_CHOICES = {
    "network": (2, {}),
    "subnet": (
        3,
        {
            "is_there": _MOSTLY,
            "cidr": ("10.{}.0.0/24", "10.{}.0.0/24", "10.{}.0.0/23", "10.1{}.0.0/24"),
            "gateway": (None, None, None, 254),
        },
    ),
    "router": (2, {"has_gateway": (True,) * 5 + (False,)}),
    "link": (3, {"router": (0, 0, 0, 1, None), "by_port": (False,) * 5 + (True,)}),
    "link_port": (3, {}),
    "route": (2, {"subnet": (None, None, 0, 2), "to": (1, 2)}),
    "group": (2, {"is_there": _MOSTLY, "is_named": (False, False, True)}),
    "rule": (
        3,
        {"group": (0, 0, 1, None), "port": (22, 80, 443), "form": ("inline", "own", "spelt out")},
    ),
    "port": (
        4,
        {
            "subnet": (0, 0, 0, 1, 2, None),
            "how": ("network", "subnet", "address", "address", "both"),
            "host": _HOSTS,
            "mac": _MACS,
            "group": (None, 0, 1),
        },
    ),
    "volume": (3, {"is_there": _MOSTLY, "read_only": (False, False, False, True)}),
    "server": (
        3,
        {
            "is_there": _MOSTLY,
            "first": _NIC[3:],
            "second": _NIC + (None,) * 8,
            "host": _HOSTS,
            "pair": (200, 201),
            "user_data": ("one", "two"),
            "disk": (None,) * 7 + tuple(_VOLUMES),
            "group": (None, None, 0),
        },
    ),
    "attachment": (3, {"volume": (*_VOLUMES, None), "server": tuple(_SERVERS)}),
    "floating": (
        3,
        {
            "is_there": _MOSTLY,
            "port": (*_PORTS, None),
            "how": ("port_id", "port_id", "association", "server"),
        },
    ),
    "association": (3, {}),
    "balancer": (1, {"subnet": (None, None, 0, 2), "host": (None, 12)}),
    "listener": (2, {"port": (None, 8080, 8081, 8082)}),
    "pool": (1, {"listener": (None, 0, 1)}),
    "member": (2, {"server": (None, *_SERVERS)}),
}


def pair(seed):
    """Two sets of choices."""
    chance = random.Random(seed)
    first = {
        (kind, number): {name: chance.choice(values) for name, values in (_ANY | own).items()}
        for kind, (count, own) in _CHOICES.items()
        for number in range(count)
    }
    second = {key: dict(chosen) for key, chosen in first.items()}
    for _ in range(chance.choice((1, 2, 3, 5, 8, 13, 21))):
        kind, number = chance.choice(list(second))
        count, own = _CHOICES[kind]
        name = chance.choice(["name", *_ANY, *own, *own])
        chosen, other = second[kind, number], second[kind, (number + 1) % count]
        if chance.random() < 0.3 and chosen[name] != other[name]:
            chosen[name], other[name] = other[name], chosen[name]
        else:
            chosen[name] = chance.choice([v for v in (_ANY | own)[name] if v != chosen[name]])
    return first, second


class Template:
    """It leaves out whatever its choices would make impossible."""

    def __init__(self, choices):
        self._choices = choices
        self._names, self._taken = {}, set()
        self._resources, self._outputs = {}, {}
        self.files = {}
        self.named_addresses = set()
        self._cidrs, self._routed, self._port_subnets, self._nics = {}, set(), {}, {}
        self._add_networks()
        self._add_rules()
        self._add_ports()
        self._add_servers()
        self._add_floating_ips()
        self._add_balancer()
        self.files["main.yaml"] = stack(self._outputs, **self._resources)

    def _add_networks(self):
        for number, _ in self._each("network"):
            self._add("network", number, "OS::Neutron::Net")
        for number, chosen in self._each("router"):
            gateway = chosen["has_gateway"] and {"network": "public"}
            self._add("router", number, "OS::Neutron::Router", external_gateway_info=gateway)
        for number, chosen in self._each("subnet"):
            self._cidrs[number] = chosen["cidr"].format(number + 1)
            gateway = chosen["gateway"] and self._address(number, chosen["gateway"])
            given = {"network": self._network(number), "cidr": self._cidrs[number]}
            self._add("subnet", number, "OS::Neutron::Subnet", gateway_ip=gateway, **given)
        routers = {}
        for number, chosen in self._each("link"):
            if number in self._cidrs and chosen["router"] is not None:
                router = routers[number] = self._ref("router", chosen["router"])
                given = {"router": router, "subnet": self._ref("subnet", number)}
                if chosen["by_port"]:
                    host = self._choices["subnet", number]["gateway"] or 1
                    fixed = {"subnet": given.pop("subnet"), "ip_address": self._claim(number, host)}
                    network = self._network(number)
                    self._add(
                        "link_port", number, "OS::Neutron::Port", network=network, fixed_ips=[fixed]
                    )
                    given["port"] = self._ref("link_port", number)
                self._add("link", number, "OS::Neutron::RouterInterface", **given)
                if self._choices["router", chosen["router"]]["has_gateway"]:
                    self._routed.add(number)
        for number, chosen in self._each("route"):
            if (subnet := chosen["subnet"]) in routers and self._take("route", chosen["to"]):
                route = {
                    "destination": f"192.168.{chosen['to']}.0/24",
                    "nexthop": self._address(subnet, 50),
                }
                self._add(
                    "route", number, "OS::Neutron::ExtraRoute", router_id=routers[subnet], **route
                )

    def _add_rules(self):
        rules = [
            (number, chosen)
            for number, chosen in self._each("rule")
            if self._take("rule", chosen["group"], chosen["port"])
        ]
        for group, chosen in self._each("group"):
            inline = [_rule(c) for _, c in rules if (c["group"], c["form"]) == (group, "inline")]
            name = chosen["is_named"] and f"pairs-{group}"
            self._add("group", group, "OS::Neutron::SecurityGroup", name=name, rules=inline)
        for number, chosen in rules:
            if chosen["form"] != "inline" and (group := self._ref("group", chosen["group"])):
                kind = "OS::Neutron::SecurityGroupRule"
                self._add("rule", number, kind, security_group=group, **_rule(chosen))

    def _add_ports(self):
        for number, chosen in self._each("port"):
            if (subnet := chosen["subnet"]) not in self._cidrs:
                continue
            how, fixed = chosen["how"], {}
            if how in ("address", "both") and (address := self._claim(subnet, chosen["host"])):
                fixed["ip_address"] = address
            if how in ("subnet", "both") or not (fixed or self._is_only_subnet(subnet)):
                fixed["subnet"] = self._ref("subnet", subnet)
            self._port_subnets[number] = subnet
            self._add(
                *("port", number, "OS::Neutron::Port"),
                network=self._network(subnet),
                fixed_ips=fixed and [fixed],
                mac_address=self._take("mac", chosen["mac"]) and chosen["mac"],
                security_groups=self._groups(chosen["group"]),
            )

    def _add_servers(self):
        for number, chosen in self._each("volume"):
            self._add("volume", number, "OS::Cinder::Volume", size=1, read_only=chosen["read_only"])
        for number, chosen in self._each("server"):
            nics = [self._nic(number, chosen, chosen[which]) for which in ("first", "second")]
            if not any(nics):
                continue
            disk = self._ref("volume", chosen["disk"])
            is_free = disk and self._take("volume", chosen["disk"])
            self._add(
                *("server", number, "OS::Nova::Server"),
                image="cirros",
                flavor="m1.tiny",
                networks=list(filter(None, nics)),
                user_data=chosen["user_data"],
                user_data_format="RAW",
                block_device_mapping_v2=is_free and [{"volume_id": disk, "boot_index": -1}],
                security_groups=all(nic and "port" not in nic for nic in nics[:1])
                and self._groups(chosen["group"]),
            )
            name = self._names["server", number]
            self._resources[f"{name}_reader"] = resource(
                "OS::Heat::Value", value=attr(name, "first_address")
            )
            self._outputs[name] = attr(f"{name}_reader", "value")
        for number, chosen in self._each("attachment"):
            given = {
                "volume_id": self._ref("volume", chosen["volume"]),
                "instance_uuid": self._ref("server", chosen["server"]),
            }
            if all(given.values()) and self._take("volume", chosen["volume"]):
                self._add("attachment", number, "OS::Cinder::VolumeAttachment", **given)

    def _nic(self, server, chosen, nic):
        how, target = nic or (None, None)
        if how == "port":
            if target in self._port_subnets and self._take("port", target):
                self._nics[target] = {"port": self._ref("port", target)}
                return self._nics[target]
            return None
        if target not in self._cidrs or not self._take("nic", server, target):
            return None
        entry = {"network": self._network(target)}
        if how == "address" and (address := self._claim(target, chosen["host"])):
            entry["fixed_ip"] = address
        elif how == "subnet" or not self._is_only_subnet(target):
            entry["subnet"] = self._ref("subnet", target)
        if how == "extra":
            pairs = [{"ip_address": f"10.200.0.{chosen['pair']}"}]
            entry["port_extra_properties"] = {"allowed_address_pairs": pairs}
        return entry

    def _add_floating_ips(self):
        for number, chosen in self._each("floating"):
            port, how = chosen["port"], chosen["how"]
            is_routed = self._port_subnets.get(port) in self._routed
            target = is_routed and self._take("floating", port) and self._ref("port", port)
            given = {"floating_network": "public", "port_id": how == "port_id" and target}
            self._add("floating", number, "OS::Neutron::FloatingIP", **given)
            own = self._ref("floating", number)
            if target and how == "server" and port in self._nics:
                self._nics[port]["floating_ip"] = own
            elif target and how != "port_id":
                kind = "OS::Neutron::FloatingIPAssociation"
                self._add("association", number, kind, floatingip_id=own, port_id=target)

    def _add_balancer(self):
        chosen = self._choices["balancer", 0]
        if (subnet := chosen["subnet"]) not in self._cidrs:
            return
        self._add(
            *("balancer", 0, "OS::Octavia::LoadBalancer"),
            vip_subnet=self._ref("subnet", subnet),
            vip_address=chosen["host"] and self._claim(subnet, chosen["host"]),
        )
        for number, chosen in self._each("listener"):
            if chosen["port"] and self._take("listener", chosen["port"]):
                self._add(
                    *("listener", number, "OS::Octavia::Listener"),
                    loadbalancer=self._ref("balancer", 0),
                    protocol="TCP",
                    protocol_port=chosen["port"],
                )
        if not (listener := self._ref("listener", self._choices["pool", 0]["listener"])):
            return
        given = {"listener": listener, "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"}
        self._add("pool", 0, "OS::Octavia::Pool", **given)
        for number, chosen in self._each("member"):
            server = self._names.get(("server", chosen["server"]))
            if server and self._take("member", server):
                self._add(
                    *("member", number, "OS::Octavia::PoolMember"),
                    pool=self._ref("pool", 0),
                    address=attr(server, "first_address"),
                    protocol_port=80,
                )

    def _each(self, kind):
        listed = ((number, self._choices[kind, number]) for number in range(_CHOICES[kind][0]))
        return [(number, chosen) for number, chosen in listed if chosen.get("is_there", True)]

    def _add(self, kind, number, type_name, **properties):
        chosen = self._choices[kind, number]
        name = self._names[kind, number] = f"{kind}{number}{chosen['name']}"
        given = {key: value for key, value in properties.items() if value}
        if chosen["is_nested"]:
            outputs = {"OS::stack_id": ref("it")}
            outputs |= {"first_address": attr("it", "first_address")} if kind == "server" else {}
            inner = resource(type_name, **{key: {"get_param": key} for key in given})
            parameters = {key: {"type": _parameter_type(value)} for key, value in given.items()}
            self.files[f"{name}.yaml"] = stack(outputs, it=inner) | {"parameters": parameters}
            type_name = f"{name}.yaml"
        self._resources[name] = resource(type_name, **given)

    def _ref(self, kind, number):
        return (kind, number) in self._names and ref(self._names[kind, number])

    def _groups(self, number):
        if not (group := self._ref("group", number)):
            return None
        return [f"pairs-{number}" if self._choices["group", number]["is_named"] else group]

    def _network(self, subnet):
        return self._ref("network", subnet // 2)

    def _is_only_subnet(self, subnet):
        """Otherwise it would be left to chance on which one a port gets its address."""
        return sum(other // 2 == subnet // 2 for other in self._cidrs) == 1

    def _address(self, subnet, host):
        return f"{self._cidrs[subnet].rpartition('.')[0]}.{host}"

    def _claim(self, subnet, host):
        if (address := self._address(subnet, host)) in self.named_addresses:
            return None
        self.named_addresses.add(address)
        return address

    def _take(self, *thing):
        is_free = thing not in self._taken
        self._taken.add(thing)
        return is_free


def _rule(chosen):
    rule = {"protocol": "tcp", "port_range_min": chosen["port"], "port_range_max": chosen["port"]}
    if chosen["form"] == "spelt out":
        return rule | {"protocol": "6", "remote_ip_prefix": "0.0.0.0/0"}
    return rule


def _parameter_type(value):
    if isinstance(value, bool | int):
        return "boolean" if isinstance(value, bool) else "number"
    is_text = isinstance(value, str) or "get_resource" in value or "get_attr" in value
    return "string" if is_text else "json"
