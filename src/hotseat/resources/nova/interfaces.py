"""A server's `networks`: the ports that it boots with, changes, and hands to its successor."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Severity
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import (
    by_name,
    digest,
    either,
    entries,
    id_of,
    ids_of,
    is_set,
    may_equal,
    recall,
    resolve,
    within,
)
from hotseat.resources.neutron.common import about, network_of, routes_from
from hotseat.resources.neutron.floating_ips import dissociate, floating_ip_id
from hotseat.resources.neutron.ports import port_spec
from hotseat.resources.record import MAIN, Part, Record
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.schema import Finding
from hotseat.template.values import Unknown, Value, select

_OWN_PORT = "port "
_BOOT_PORT = f"{_OWN_PORT}to boot "
"""An own port that stands in for one of Nova's. After the boot it is matched like one of those."""
_BOOT_SUFFIX = "-hotseat-boot-port"
_SINGLE_OWNER = (
    ("port",),
    ("fixed_ip",),
    ("floating_ip",),
    ("port_extra_properties", "mac_address"),
)


# Planning.


def wanted_interfaces(properties: Properties) -> list[dict[str, Any]]:
    return [one for one in entries(properties.get("networks")) if not one.get("allocate_network")]


def _allocation(properties: Properties) -> Value:
    return select(properties, ("networks", 0, "allocate_network")) or None


def check_interfaces(properties: Properties) -> Iterator[Finding]:
    given = entries(properties.get("networks"))
    for at, entry in enumerate(given):
        yield from within(("networks", at), _check_entry(entry, alone=len(given) == 1))
    groups = properties.get("security_groups")
    if given and isinstance(groups, list) and any(groups) and any(e.get("port") for e in given):
        yield Finding(
            ("security_groups",),
            "security_groups has no effect on a port that is given in 'networks'",
            "set them on the port",
            Severity.WARNING,
        )


def _check_entry(entry: Properties, *, alone: bool) -> Iterator[Finding]:
    if is_set(entry.get("allocate_network")):
        if not alone or sum(map(is_set, entry.values())) > 1:
            yield Finding(("allocate_network",), "allocate_network must be all that 'networks' has")
        return
    if not any(is_set(entry.get(name)) for name in ("network", "subnet", "port")):
        yield Finding((), "one of 'network', 'subnet', 'port' and 'allocate_network' is needed")
    yield from either(entry, "port", "fixed_ip")
    if entry.get("port_extra_properties"):
        yield from either(entry, "port", "port_extra_properties")


def awaited(properties: Properties, lookups: Lookups) -> Iterator[Hashable]:
    for entry in wanted_interfaces(properties):
        network, port = entry.get("network"), entry.get("port")
        if is_set(port):
            yield from about("trunk", lookups, Kind.PORT, port)
            yield from by_name(Kind.PORT, port)
        else:
            yield from about("subnets", lookups, Kind.NETWORK, network)
            yield from by_name(Kind.NETWORK, network)
            yield from by_name(Kind.SUBNET, entry.get("subnet"))
        if is_set(entry.get("floating_ip")):
            yield from routes_from(
                lookups, network or network_of(lookups, port or entry.get("subnet"))
            )


def ports_made(properties: Properties) -> int:
    if wanted := wanted_interfaces(properties):
        return sum(not is_set(entry.get("port")) for entry in wanted)
    return int(_allocation(properties) != "none")


def contested(old: Properties, new: Properties) -> list[int]:
    """Which of the old interfaces hold something that the new ones may ask for."""
    networks = new.get("networks")
    asked = networks if isinstance(networks, list) else [networks]
    return [
        at
        for at, entry in enumerate(wanted_interfaces(old))
        if any(
            may_equal(
                select(entry, path), other if isinstance(other, Unknown) else select(other, path)
            )
            for path in _SINGLE_OWNER
            for other in asked
        )
    ]


# Acting.


def is_half_converged(record: Record) -> bool:
    """The addresses may then look right while a detached port is still to be deleted."""
    return "foreign" in record.data


@dataclass(slots=True)
class _Interface:
    entry: Properties
    part: str | None = None
    """Set where Nova cannot make the port that is asked for, so that the server owns one."""
    port_id: str | None = None
    network_id: str | None = None

    def fits(self, port: CloudObject) -> bool:
        if self.part or self.port_id:
            return bool(port["id"] == self.port_id)
        address = self.entry.get("fixed_ip")
        return self.network_id in (None, port["network_id"]) and (
            not address or any(fixed["ip_address"] == address for fixed in port["fixed_ips"])
        )


class Interfaces:
    """Brings a server's ports in line with `properties`, from whatever state they are in."""

    def __init__(self, step: Step, properties: Properties) -> None:
        self._step, self._record, self._properties = step, step.record, properties
        self._wanted: list[_Interface] = []

    async def for_boot(self) -> list[dict[str, str]] | str | None:
        await self._resolve()
        if self._boots_with_own_ports():
            await self._stand_in_for_nova()
        if not any(interface.entry for interface in self._wanted):
            allocation: str | None = _allocation(self._properties)
            return allocation
        requests = []
        for interface in self._wanted:
            await self._make_port(interface)
            request = {
                "port": interface.port_id,
                "uuid": interface.network_id,
                "fixed_ip": interface.network_id and interface.entry.get("fixed_ip"),
                "tag": interface.entry.get("tag"),
            }
            requests.append({name: value for name, value in request.items() if value})
        return requests

    async def after_boot(self) -> list[CloudObject]:
        """Its ports, in the order of `networks`."""
        if all(interface.port_id for interface in self._wanted):
            ports = [await recall(self._step, Kind.PORT, str(i.port_id)) for i in self._wanted]
        else:
            ports = await self._attached()
            # An adopted server may have had boot ports, which Nova would leave behind.
            for at, port in enumerate(self._match(ports)):
                if port and (port.get("name") or "").endswith(_BOOT_SUFFIX):
                    part = Part(Kind.PORT, self._record.token, port["id"])
                    self._record.parts.setdefault(f"{_BOOT_PORT}{at}", part)
        return await self._conclude(ports)

    async def converge(self) -> list[CloudObject]:
        """Ports that someone else attached are left alone."""
        step, data = self._step, self._record.data
        await self._resolve()
        attached = await self._attached()
        if "foreign" not in data:
            data["foreign"] = [p["id"] for p in attached if p["id"] not in data.get("ports", ())]
        # Each call saves this first, so that a later run knows the ports that this one attached.
        data["given"] = list({*data.get("given", ()), *self._given()})
        matches = self._match(attached)
        kept = {port["id"] for port in matches if port}
        for port in attached:
            if port["id"] not in kept and port["id"] not in data["foreign"]:
                await self._detach(port["id"])
        for name, part in list(self._record.parts.items()):
            is_wanted = part.id in kept or any(name == one.part for one in self._wanted)
            if name.startswith(_OWN_PORT) and not is_wanted:
                await step.unmake(name)
        for interface, match in zip(self._wanted, matches, strict=True):
            if not match:
                await self._attach(interface)
        attached = await self._attached()
        await self._secure(attached)
        ports = await self._conclude(attached)
        del data["foreign"]
        return ports

    async def release(self, successor: Properties) -> None:
        attached = {port["id"] for port in await self._attached()}
        held = self._record.data.get("ports", [])
        for at in contested(self._properties, successor):
            if (port_id := select(held, [at])) in attached:
                await self._detach(port_id)
            for name, part in list(self._record.parts.items()):
                if name.startswith(_OWN_PORT) and part.id == port_id:
                    await self._step.unmake(name)

    async def delete_own_ports(self) -> None:
        """Unlike Nova's, they outlive the server and keep their addresses."""
        for name in list(self._record.parts):
            if name.startswith(_OWN_PORT):
                await self._step.unmake(name)

    async def free_floating_ips(self, keeping: Sequence[list[str]] = ()) -> None:
        for pair in self._record.data.get("floating", ()):
            if pair not in keeping:
                await dissociate(self._step, *pair)

    async def _resolve(self) -> None:
        step = self._step
        for entry in wanted_interfaces(self._properties):
            interface = _Interface(entry)
            if entry.get("port"):
                interface.port_id = await resolve(step, Kind.PORT, entry["port"])
            elif entry.get("subnet") or entry.get("port_extra_properties"):
                shape = {k: v for k, v in entry.items() if k not in ("floating_ip", "tag")}
                stem = f"{_OWN_PORT}{digest(shape)}"
                alike = sum(str(other.part).startswith(stem) for other in self._wanted)
                interface.part = f"{stem} {alike}"
                part = self._record.parts.get(interface.part)
                interface.port_id = part.id if part else None
            else:
                interface.network_id = await resolve(step, Kind.NETWORK, entry["network"])
            self._wanted.append(interface)
        if not self._wanted and _allocation(self._properties) != "none":
            self._wanted.append(_Interface({}))

    def _boots_with_own_ports(self) -> bool:
        """A boot that is taken up again goes on as it began."""
        step, parts = self._step, self._record.parts
        if any(name.startswith(_BOOT_PORT) for name in parts):
            return True
        return bool(step.host and MAIN not in parts and step.lacks("ports-by-nova"))

    async def _stand_in_for_nova(self) -> None:
        for at, interface in enumerate(self._wanted):
            if not interface.entry:
                usable = await self._step.search(Kind.NETWORK, usable=True)
                if len(usable) > 1:
                    raise ResourceFailed(
                        f"{len(usable)} networks could be meant; name one in 'networks'"
                    )
                interface.entry = {"network": usable[0]["id"]} if usable else {}
            if interface.entry and not (interface.part or interface.port_id):
                interface.part, interface.network_id = f"{_BOOT_PORT}{at}", None

    async def _make_port(self, interface: _Interface) -> None:
        if not interface.part:
            return
        step, entry = self._step, interface.entry
        fixed = {"subnet": entry.get("subnet"), "ip_address": entry.get("fixed_ip")}
        extra = entry.get("port_extra_properties") or {}
        suffix = _BOOT_SUFFIX if interface.part.startswith(_BOOT_PORT) else "-port"
        spec = {"name": step.name + suffix} | await port_spec(step, {**extra, "fixed_ips": [fixed]})
        if entry.get("network"):
            spec["network_id"] = await resolve(step, Kind.NETWORK, entry["network"])
        else:
            subnet_id = await resolve(step, Kind.SUBNET, entry["subnet"])
            spec["network_id"] = (await recall(step, Kind.SUBNET, subnet_id)).get("network_id")
        if extra.get("port_security_enabled") is not False and (groups := await self.groups()):
            spec["security_groups"] = groups
        interface.port_id = (await step.make(Kind.PORT, spec, interface.part))["id"]

    async def groups(self) -> list[str]:
        named = self._properties.get("security_groups") or []
        return list(await ids_of(self._step, Kind.SECURITY_GROUP, named))

    def _given(self) -> list[str]:
        boot_ports = self._boot_ports()
        return [
            one.port_id for one in self._wanted if one.port_id and one.port_id not in boot_ports
        ]

    def _boot_ports(self) -> set[str | None]:
        return {part.id for name, part in self._record.parts.items() if name.startswith(_BOOT_PORT)}

    async def _attached(self) -> list[CloudObject]:
        return await self._step.ports_of(id_of(self._step))

    def _match(self, ports: Sequence[CloudObject]) -> list[CloudObject | None]:
        """For each interface, the port that serves as it. The most particular choose first."""
        held = self._record.data.get("ports", [])
        # A port that was given, or is the server's own, cannot stand in for one of Nova's.
        not_novas = {
            *self._record.data.get("given", ()),
            *(part.id for part in self._record.parts.values()),
        } - self._boot_ports()
        spare = sorted(ports, key=lambda p: held.index(p["id"]) if p["id"] in held else len(held))
        matches: list[CloudObject | None] = [None] * len(self._wanted)
        for at, interface in sorted(
            enumerate(self._wanted),
            key=lambda pair: (not pair[1].port_id, not pair[1].entry.get("fixed_ip")),
        ):
            for port in spare:
                if interface.fits(port) and (interface.port_id or port["id"] not in not_novas):
                    matches[at] = port
                    spare.remove(port)
                    break
        return matches

    async def _attach(self, interface: _Interface) -> None:
        step, entry = self._step, interface.entry
        await self._make_port(interface)
        arguments = {
            "port_id": interface.port_id,
            "net_id": interface.network_id,
            "tag": entry.get("tag"),
        }
        if interface.network_id and entry.get("fixed_ip"):
            arguments["fixed_ips"] = [{"ip_address": entry["fixed_ip"]}]
        given = {name: value for name, value in arguments.items() if value}
        await step.act(Kind.SERVER, id_of(step), "attach_interface", **given)

    async def _secure(self, ports: Sequence[CloudObject]) -> None:
        """Nova gives a port that it adds later the default group, and not the server's."""
        if not (groups := await self.groups()):
            return
        for interface, port in zip(self._wanted, self._match(ports), strict=True):
            is_new = (
                port
                and not interface.port_id
                and port["id"] not in self._record.data.get("ports", ())
            )
            if port and is_new and port.get("port_security_enabled", True):
                await self._step.update(Kind.PORT, port["id"], {"security_groups": groups})

    async def _detach(self, port_id: str) -> None:
        step, pause = self._step, 0.1
        await step.act(Kind.SERVER, id_of(step), "detach_interface", port_id=port_id)
        # The port may be freed or may vanish, which `until` would count as a failure.
        while (port := await step.read(Kind.PORT, port_id)) and port["device_id"] == id_of(step):
            await step.sleep(pause := min(2 * pause, 2))

    async def _conclude(self, ports: Sequence[CloudObject]) -> list[CloudObject]:
        """Point the floating IPs, and note which port serves as which interface."""
        step, data = self._step, self._record.data
        matches = self._match(ports)
        floating = [
            [await floating_ip_id(step, interface.entry["floating_ip"]), port["id"]]
            for interface, port in zip(self._wanted, matches, strict=True)
            if port and interface.entry.get("floating_ip")
        ]
        if floating or "floating" in data:
            await self.free_floating_ips(keeping=floating)
            data["floating"] = floating
            await step.save()
        for floating_id, port_id in floating:
            await step.update(Kind.FLOATING_IP, floating_id, {"port_id": port_id})
        data["given"] = self._given()
        data["ports"] = [port and port["id"] for port in matches]
        return [port for port in matches if port]
