"""A server's `networks`: the ports that it boots with, changes, and lets go of."""

import time
from collections.abc import Collection, Sequence
from itertools import count
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources import slots
from hotseat.resources.base import Properties
from hotseat.resources.cloud_resource import (
    agrees,
    digest,
    id_of,
    ids_of,
    recall,
    resolve,
)
from hotseat.resources.holdings import Holding, Slot, itself
from hotseat.resources.neutron.addressing import give_addresses, let_go, remaining_addresses
from hotseat.resources.neutron.floating_ips import dissociate, floating_ip_id, pointed_by
from hotseat.resources.neutron.ports import port_spec
from hotseat.resources.nova.addresses import own_addresses
from hotseat.resources.nova.networks import allocation, wanted_interfaces
from hotseat.resources.nova.port_matching import (
    MADE_WITH,
    READDRESSED,
    Interface,
    given_ports,
    match_ports,
)
from hotseat.resources.record import MAIN, Part, Record
from hotseat.resources.step import ResourceFailed, Step

_OWN_PORT = "port "
_BOOT_PORT = f"{_OWN_PORT}to boot "
"""An own port that stands in for one of Nova's. After the boot it is matched like one of those."""
_BOOT_SUFFIX = "-hotseat-boot-port"
DETACH_MINUTES, _DETACHMENTS = 3.0, 3
_BEGUN = "extras begun"
"""In a server's `data`: by port, the `port_extra_properties` of updates that have not ended."""
_RESETS = {
    "admin_state_up": True,
    "allowed_address_pairs": [],
    "port_security_enabled": True,
    "qos_policy_id": None,
}


def is_half_converged(record: Record) -> bool:
    """The addresses may then look right while a detached port is still to be deleted."""
    return "foreign" in record.data


class Interfaces:
    """Brings a server's ports in line with `properties`, from whatever state they are in."""

    def __init__(self, step: Step, properties: Properties) -> None:
        self._step, self._record, self._properties = step, step.record, properties
        self._wanted: list[Interface] = []

    async def for_boot(self) -> list[dict[str, str]] | str | None:
        await self._resolve()
        self._name_parts(self._wanted)
        if self._boots_with_own_ports():
            await self._stand_in_for_nova()
        if not any(interface.entry for interface in self._wanted):
            return allocation(self._properties) and str(allocation(self._properties))
        requests = []
        for interface in self._wanted:
            await self._make_port(interface)
            request = {
                "port": interface.port_id,
                "uuid": not interface.port_id and interface.network_id,
                "fixed_ip": not interface.port_id and interface.entry.get("fixed_ip"),
                "tag": interface.entry.get("tag"),
            }
            requests.append({name: value for name, value in request.items() if value})
        return requests

    async def after_boot(self) -> list[CloudObject]:
        """Its ports, in the order of `networks`."""
        ports = []
        if all(interface.port_id for interface in self._wanted):
            ports = [await recall(self._step, Kind.PORT, str(i.port_id)) for i in self._wanted]
        # On a routed network, a port gets its address only once it is bound.
        if not (ports and all(port.get("fixed_ips") for port in ports)):
            ports = await self._attached()
            # An adopted server may have had boot ports, which Nova would leave behind.
            for at, port in enumerate(self._match(ports)):
                if port and (port.get("name") or "").endswith(_BOOT_SUFFIX):
                    part = Part(Kind.PORT, self._record.token, port["id"])
                    self._record.parts.setdefault(f"{_BOOT_PORT}{at}", part)
        return await self._conclude(ports)

    async def converge(self, *, regroups: bool = False) -> list[CloudObject]:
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
        await self.detach([p["id"] for p in attached if p["id"] not in {*kept, *data["foreign"]}])
        self._name_parts(
            [one for one, match in zip(self._wanted, matches, strict=True) if not match], kept
        )
        for name, part in list(self._record.parts.items()):
            is_wanted = part.id in kept or any(name == one.part for one in self._wanted)
            if name.startswith(_OWN_PORT) and not is_wanted:
                await step.unmake(name)
        # Addresses that are asked for by value are taken before the cloud chooses any.
        pairs = sorted(
            zip(self._wanted, matches, strict=True),
            key=lambda pair: not pair[0].entry.get("fixed_ip"),
        )
        for interface, match in pairs:
            if match is None:
                await self._attach(interface)
            elif not interface.is_given:
                await self._change(interface, match)
        attached = await self._attached()
        await self._secure(attached, regroups=regroups)
        ports = await self._conclude(attached)
        del data["foreign"]
        data.pop(READDRESSED, None)
        data.pop(_BEGUN, None)
        return ports

    async def release(self, holdings: Sequence[Holding]) -> list[str]:
        """Let go of all that needs no help from the guest, and give the ports to detach."""
        step, data = self._step, self._record.data
        held = {holding.slot for holding in holdings}
        needed = {need for holding in holdings if not holding.slot for need in holding.needs}
        pointed = {slot.scope for slot in held if slot and slot.what == slots.TARGET}
        pointed |= {floating for floating, _ in pointed_by(holdings)}
        await self.free_floating_ips(
            [pair for pair in data.get("floating", ()) if pair[0] not in pointed]
        )
        leaving = []
        for port in await self._attached():
            is_given = port["id"] in given_ports(self._record)
            mac = slots.mac(port["network_id"], port["mac_address"])
            must_go = not is_given and (mac in held or itself(port["network_id"]) in needed)
            if must_go or Slot(slots.PORT, port["id"]) in held:
                leaving.append(port["id"])
            elif not is_given:
                if remaining_addresses(port, holdings) != port["fixed_ips"]:
                    data[READDRESSED] = list({*data.get(READDRESSED, ()), port["id"]})
                await let_go(step, port, holdings)
        return leaving

    async def detach(self, port_ids: Collection[str]) -> None:
        for port_id in port_ids:
            await self._detach(port_id)
        for name, part in list(self._record.parts.items()):
            if name.startswith(_OWN_PORT) and part.id in port_ids:
                await self._step.unmake(name)

    async def delete_own_ports(self) -> None:
        """Unlike Nova's, they outlive the server and keep their addresses."""
        for name in list(self._record.parts):
            if name.startswith(_OWN_PORT):
                await self._step.unmake(name)

    async def free_floating_ips(self, keeping: Sequence[list[str]] = ()) -> None:
        data = self._record.data
        for pair in [pair for pair in data.get("floating", ()) if pair not in keeping]:
            await dissociate(self._step, *pair)
            data["floating"] = [other for other in data["floating"] if other != pair]

    async def _resolve(self) -> None:
        step = self._step
        for entry in wanted_interfaces(self._properties):
            interface = Interface(entry)
            if entry.get("port"):
                interface.port_id = await resolve(step, Kind.PORT, entry["port"])
            elif entry.get("network"):
                interface.network_id = await resolve(step, Kind.NETWORK, entry["network"])
            if entry.get("subnet") and not interface.is_given:
                interface.subnet_id = await resolve(step, Kind.SUBNET, entry["subnet"])
                subnet = await recall(step, Kind.SUBNET, interface.subnet_id)
                interface.network_id = interface.network_id or subnet.get("network_id")
            self._wanted.append(interface)
        if not self._wanted and allocation(self._properties) != "none":
            self._wanted.append(Interface({}))

    def _name_parts(self, lacking: Sequence[Interface], kept: Collection[str] = ()) -> None:
        """By what is asked for, so that a later run finds the port that this one makes."""
        used = {name for name, part in self._record.parts.items() if part.id in kept}
        for interface in lacking:
            if not interface.is_given and (interface.subnet_id or interface.extra):
                shape = {
                    k: v for k, v in interface.entry.items() if k not in ("floating_ip", "tag")
                }
                names = (f"{_OWN_PORT}{digest(shape)} {number}" for number in count())
                interface.part = next(name for name in names if name not in used)
                used.add(interface.part)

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
                interface.network_id = usable[0]["id"] if usable else None
                interface.entry = {"network": interface.network_id} if usable else {}
            if interface.entry and not (interface.part or interface.port_id):
                interface.part = f"{_BOOT_PORT}{at}"

    async def _make_port(self, interface: Interface) -> None:
        if not interface.part:
            return
        step, extra = self._step, interface.extra
        suffix = _BOOT_SUFFIX if interface.part.startswith(_BOOT_PORT) else "-port"
        spec: dict[str, Any] = {"name": step.name + suffix, "network_id": interface.network_id}
        spec |= {"fixed_ips": [interface.request]} if interface.request else {}
        spec = await port_spec(step, extra) | spec | (extra.get("value_specs") or {})
        if extra.get("port_security_enabled") is not False and (groups := await self.groups()):
            spec["security_groups"] = groups
        interface.port_id = (await step.make(Kind.PORT, spec, interface.part))["id"]

    async def _change(self, interface: Interface, port: CloudObject) -> None:
        """A port that the server keeps gets an address again, and its `port_extra_properties`."""
        step, record = self._step, self._record
        earlier = self._extras_of(port["id"])
        if interface.extra and interface.extra not in earlier:
            record.data.setdefault(_BEGUN, {}).setdefault(port["id"], []).append(interface.extra)
        wanted = await port_spec(step, interface.extra)
        for extra in earlier:
            dropped = (
                (await port_spec(step, extra)).keys() - wanted.keys() - {*MADE_WITH, "fixed_ips"}
            )
            wanted |= {name: _RESETS.get(name) for name in dropped}
        was_bare = any(extra.get("no_fixed_ips") for extra in earlier)
        if "fixed_ips" not in wanted and (
            was_bare or port["id"] in record.data.get(READDRESSED, ())
        ):
            former = [
                a for p, _, a in own_addresses(record.attributes["addresses"]) if p == port["id"]
            ]
            port = await give_addresses(step, port, list(filter(None, [interface.request])), former)
        changes = {
            n: v for n, v in wanted.items() if n not in MADE_WITH and not agrees(v, port.get(n))
        }
        if "port_security_enabled" in changes:
            secured = changes["port_security_enabled"]
            groups = secured and (
                await self.groups() or [await step.resolve(Kind.SECURITY_GROUP, "default")]
            )
            changes["security_groups"] = groups or []
        if changes:
            await step.update(Kind.PORT, port["id"], changes)

    def _extras_of(self, port_id: str) -> list[Properties]:
        """The `port_extra_properties` that have been applied to a port, in whole or in part."""
        record = self._record
        before = zip(
            wanted_interfaces(record.properties), record.data.get("ports", ()), strict=False
        )
        extras = [
            entry.get("port_extra_properties") for entry, served in before if served == port_id
        ]
        return list(filter(None, [*extras, *record.data.get(_BEGUN, {}).get(port_id, ())]))

    async def groups(self) -> list[str]:
        named = self._properties.get("security_groups") or []
        return list(await ids_of(self._step, Kind.SECURITY_GROUP, named))

    def _given(self) -> list[str]:
        return [str(one.port_id) for one in self._wanted if one.is_given]

    async def _attached(self) -> list[CloudObject]:
        return await self._step.ports_of(id_of(self._step))

    def _match(self, ports: Sequence[CloudObject]) -> list[CloudObject | None]:
        return match_ports(self._record, self._wanted, ports)

    async def _attach(self, interface: Interface) -> None:
        step, entry = self._step, interface.entry
        await self._make_port(interface)
        arguments = {
            "port_id": interface.port_id,
            "net_id": not interface.port_id and interface.network_id,
            "tag": entry.get("tag"),
        }
        if not interface.port_id and entry.get("fixed_ip"):
            arguments["fixed_ips"] = [{"ip_address": entry["fixed_ip"]}]
        given = {name: value for name, value in arguments.items() if value}
        await step.act(Kind.SERVER, id_of(step), "attach_interface", **given)

    async def _secure(self, ports: Sequence[CloudObject], *, regroups: bool) -> None:
        """Nova gives a port that it adds later the default group, and not the server's."""
        if not (groups := await self.groups()):
            return
        for interface, port in zip(self._wanted, self._match(ports), strict=True):
            if port is None or interface.is_given or not port.get("port_security_enabled", True):
                continue
            is_new = port["id"] not in self._record.data.get("ports", ())
            if (is_new or regroups) and not agrees(groups, port["security_groups"]):
                await self._step.update(Kind.PORT, port["id"], {"security_groups": groups})

    async def _detach(self, port_id: str) -> None:
        """Nova accepts it, and only the server's actions tell if the hypervisor then fails."""
        step, server_id, failure = self._step, id_of(self._step), None
        with step.waiting(f"for the server to release the port {port_id}"):
            for _ in range(_DETACHMENTS):
                if failure:
                    step.note(f"detaching the port {port_id} failed, and is tried again: {failure}")
                await step.act(Kind.SERVER, server_id, "detach_interface", port_id=port_id)
                if (failure := await self._await_detachment(port_id)) is None:
                    return
        raise ResourceFailed(f"the port {port_id} could not be detached: {failure}")

    async def _await_detachment(self, port_id: str) -> str | None:
        step, server_id, pause = self._step, id_of(self._step), 0.1
        seconds = step.patience(DETACH_MINUTES)
        deadline = time.monotonic() + seconds
        # The port may be freed or may vanish, which `until` would count as a failure.
        while (port := await step.read(Kind.PORT, port_id)) and port["device_id"] == server_id:
            if failure := await step.failure_of(server_id, "detach_interface"):
                return failure
            if time.monotonic() > deadline:
                return f"the guest did not release it within {seconds:.0f} s"
            await step.sleep(pause := min(2 * pause, 2))
        return None

    async def _conclude(self, ports: Sequence[CloudObject]) -> list[CloudObject]:
        """Point the floating IPs, and note which port serves as which interface."""
        step, data = self._step, self._record.data
        matches = self._match(ports)
        for at, (interface, port) in enumerate(zip(self._wanted, matches, strict=True)):
            if interface.entry and port is None:
                raise ResourceFailed(f"the cloud shows no port of the server for networks[{at}]")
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
