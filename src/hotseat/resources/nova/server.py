"""OS::Nova::Server."""

import json
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

from hotseat.clouds.interface import BuildFailed, CloudObject, HostRefused
from hotseat.clouds.kinds import Kind
from hotseat.clouds.statuses import SOFT_DELETED, guest_lives
from hotseat.diagnostics import Severity
from hotseat.resources.base import BadAttribute, Effect, Lookups, Properties
from hotseat.resources.cinder.volumes import TYPE_SETTINGS
from hotseat.resources.cloud_resource import (
    CloudResource,
    agrees,
    as_text,
    by_name,
    id_of,
    is_set,
    resolve,
)
from hotseat.resources.holdings import Holding
from hotseat.resources.neutron.common import QOS_RULES
from hotseat.resources.nova import devices, interfaces, networks
from hotseat.resources.nova.addresses import (
    address_attributes,
    fixed_addresses,
    renewed,
    summarised,
)
from hotseat.resources.nova.interfaces import Interfaces
from hotseat.resources.nova.server_actions import at_rest, keep_image, perform, rebuild, resize
from hotseat.resources.nova.server_schema import ATTRIBUTES, PROPERTIES
from hotseat.resources.nova.server_status import (
    bars_change_of,
    failure_in,
    fault_of,
    flavor_and_image,
    is_at_rest,
    is_busy,
    is_stranded,
)
from hotseat.resources.nova.user_data import check_user_data, encoded_user_data
from hotseat.resources.record import Record, Verb
from hotseat.resources.seating import SeatRequest
from hotseat.resources.signals.agent import AGENT
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.schema import Finding
from hotseat.template.values import Path, Value, select

_NAME_ITS_HOST = ("host", "OS-EXT-SRV-ATTR:host", "OS-EXT-SRV-ATTR:hypervisor_hostname")
_NO_HOST = "No valid host"
_NOT_BUILT = (
    "Exceeded maximum number of retries",
    # Where Nova tries no second host, as after a `zone:host` pin, the host's own words come.
    "Insufficient compute resources",
    "Affinity instance group policy was violated",
    "Anti-affinity instance group policy was violated",
)
_ONLY_POLICY = frozenset(
    {
        "flavor_update_policy",
        "image_update_policy",
        "user_data_update_policy",
        "software_config_transport",
    }
)
_MAX_METADATA_TEXT = 255


class Server(CloudResource):
    """A virtual machine, on the host that placement chooses for it."""

    name = "OS::Nova::Server"
    kind = Kind.SERVER
    can_snapshot = True
    properties = PROPERTIES
    attributes = ATTRIBUTES
    fields = {
        "name": "name",
        "flavor": "flavorRef",
        "image": "imageRef",
        "key_name": "key_name",
        "availability_zone": "availability_zone",
        "config_drive": "config_drive",
        "diskConfig": "OS-DCF:diskConfig",
        "admin_pass": "adminPass",
        "tags": "tags",
    }
    references = {"flavor": Kind.FLAVOR, "image": Kind.IMAGE}

    # Planning.

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from devices.check_devices(properties, lookups)
        yield from networks.check_interfaces(properties)
        metadata = properties.get("metadata")
        for key, value in metadata.items() if isinstance(metadata, dict) else ():
            if isinstance(value, str) and len(value) > _MAX_METADATA_TEXT:
                yield Finding(("metadata", key), f"metadata {key!r} is over 255 characters long")
        if properties.get("software_config_transport") not in (None, "POLL_SERVER_CFN"):
            yield Finding(
                ("software_config_transport",),
                "software_config_transport has no effect: an agent always polls one URL",
                severity=Severity.WARNING,
            )

    def check_creation(self, record: Record, lookups: Lookups) -> Iterable[Finding]:
        return check_user_data(record, lookups)

    def effect(self, name: str, old: Properties, new: Properties) -> Effect:
        if name in _ONLY_POLICY or self.properties[name].ignored:
            return Effect.NONE
        if name not in ("flavor", "image", "user_data"):
            return super().effect(name, old, new)
        policy = new.get(f"{name}_update_policy")
        if policy == "IGNORE":
            return Effect.NONE
        in_place = policy in ("RESIZE", "REBUILD", "REBUILD_PRESERVE_EPHEMERAL")
        # A rebuild writes an image over the root disk, and would wipe a root volume.
        on_volume = devices.boots_from_volume(old) or devices.boots_from_volume(new)
        possible = name == "flavor" or not on_volume
        return Effect.INTERRUPT if in_place and possible else Effect.REPLACE

    def obstacle(self, name: str, found: CloudObject) -> str | None:
        is_barred = bars_change_of(name, found)
        return f"{name} cannot change while the server is {found['status']}" if is_barred else None

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        yield from devices.device_holdings(record, lookups)
        # One that never ran, or was given up for dead, is not asked to let go of anything.
        is_dead = record.failed and record.verb is not Verb.UPDATE and not record.failed_check
        for holding in networks.interface_holdings(record, lookups):
            yield holding._replace(can_release=False) if is_dead else holding

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        yield from ("aggregates", QOS_RULES, TYPE_SETTINGS)
        yield from networks.awaited(properties, lookups)
        for kind, named in (
            (Kind.FLAVOR, properties["flavor"]),
            (Kind.IMAGE, properties.get("image")),
            (Kind.KEYPAIR, properties.get("key_name")),
            (Kind.SECURITY_GROUP, properties.get("security_groups")),
            (Kind.SERVER_GROUP, select(properties, ("scheduler_hints", "group"))),
        ):
            yield from by_name(kind, named)

    def quota(self, properties: Properties, lookups: Lookups) -> Mapping[str, int]:
        counted = {"instances": 1, "port": networks.ports_made(properties)}
        if flavor := lookups.flavor(properties["flavor"]):
            counted |= flavor.quota(boots_from_volume=devices.boots_from_volume(properties))
        return counted | devices.device_quota(properties)

    def seat(self, properties: Properties) -> SeatRequest:
        hints = properties.get("scheduler_hints")
        return SeatRequest(
            properties["flavor"],
            devices.boots_from_volume(properties),
            properties.get("availability_zone") or None,
            select(hints, ["group"]) or None,
            same_host=_listed(select(hints, ["same_host"])),
            different_host=_listed(select(hints, ["different_host"])),
            locations=_listed(select(hints, ["locations"])),
            named_groups=_listed(select(_valet(properties), ["groups"])),
            image=properties.get("image") or None,
            devices=devices.devices_of(properties),
            interfaces=networks.wanted_interfaces(properties),
        )

    # Reading.

    def attribute(self, record: Record, name: str, path: Path) -> Value:
        if name == "console_urls":
            raise BadAttribute("a console's URL expires within minutes; ask the cloud for one")
        return super().attribute(record, name, path)

    def attributes_of(self, found: CloudObject) -> dict[str, Any]:
        return (
            super().attributes_of(found)
            | summarised(found.get("addresses") or {})
            | {
                "show": _shown(found),
                "instance_name": found.get("OS-EXT-SRV-ATTR:instance_name"),
                "os_collect_config": {},
            }
        )

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        changed, wanted, applied = super().drift(record, found), record.properties, record.data
        metadata = as_text(wanted.get("metadata") or {})
        if not agrees(metadata, found["metadata"]):
            changed["metadata"] = {k: v for k, v in found["metadata"].items() if k in metadata}
        for name, real in flavor_and_image(found).items():
            if applied.get(name, real) != real:
                changed[name] = real
        held = list(fixed_addresses(found["addresses"]))
        if not {address for _, address in held}.issuperset(applied.get("addresses", ())):
            changed["networks"] = [{"network": name, "fixed_ip": address} for name, address in held]
        return changed

    def remarks(
        self, record: Record, found: CloudObject, is_own: Callable[[str], bool]
    ) -> Iterable[str]:
        attached = {one["id"] for one in found.get("os-extended-volumes:volumes_attached", ())}
        booted = {one["id"] for one in record.shown.get("os-extended-volumes:volumes_attached", ())}
        for volume in sorted(booted - attached):
            if any(
                device.get("volume_id") == volume
                for device in devices.devices_of(record.properties)
            ):
                yield f"the volume {volume} has been detached from it"

    def fault(self, record: Record, found: CloudObject) -> str | None:
        """What has a task is in someone's hands, as in an evacuation, and is left alone."""
        if is_busy(found):
            return None
        if found.get("status") == SOFT_DELETED:
            return "it has been deleted, though Nova could still restore it"
        runs = guest_lives(found) and not record.never_created
        return None if runs and not is_stranded(found) else self.trouble(found)

    def trouble(self, found: CloudObject) -> str | None:
        return "its host is down" if is_stranded(found) else self.failure(found)

    def failure(self, found: CloudObject) -> str | None:
        return failure_in(found)

    def is_ready(self, found: CloudObject) -> bool:
        return is_at_rest(found)

    # Acting.

    async def create(self, step: Step) -> None:
        nics = Interfaces(step, step.properties)
        spec = await self.spec(step) | {
            "networks": await nics.for_boot(),
            "security_groups": [{"name": group_id} for group_id in await nics.groups()],
            "block_device_mapping_v2": await devices.device_specs(step),
            "metadata": as_text(step.properties.get("metadata") or {}),
            "user_data": await encoded_user_data(step),
            "run": step.run_servers and step.stack_id,
        }
        spec |= await self._whereabouts(step)
        found = await step.make(self.kind, {name: value for name, value in spec.items() if value})
        if not (self.is_ready(found) or self.failure(found)):
            found = await step.until(
                self.kind, found["id"], lambda seen: self.is_ready(seen) or bool(self.failure(seen))
            )
        if failure := self.failure(found):
            if (fault := fault_of(found)).startswith(_NOT_BUILT):
                raise BuildFailed(fault)
            raise HostRefused(fault) if fault.startswith(_NO_HOST) else ResourceFailed(failure)
        await self._note(step, found, await nics.after_boot())

    async def update(self, step: Step, changed: Collection[str]) -> None:
        """Each stage compares with the server as it is, so a second run does only what is left."""
        found = await at_rest(step)
        if found["status"] == "VERIFY_RESIZE":
            found = await perform(step, found, "confirmResize")
        if changes := self._plain_changes(step, found, changed):
            found = await step.update(self.kind, found["id"], changes)
        if "flavor" in changed:
            found = await resize(step, found)
        if step.host and found["host"] and found["host"] != step.host:
            # A resize has stopped it anyway, and not every server can migrate live.
            is_cold = found["status"] == "SHUTOFF" or "flavor" in changed
            found = await perform(
                step, found, "migrate_cold" if is_cold else "migrate", host=step.host
            )
            if found["status"] == "VERIFY_RESIZE":
                found = await perform(step, found, "confirmResize")
            if found["host"] != step.host:
                raise HostRefused("the server did not arrive")
        if "image" in changed or "user_data" in changed:
            found = await rebuild(step, found, changed)
        if "admin_pass" in changed and (password := step.properties.get("admin_pass")):
            found = await perform(step, found, "changePassword", adminPass=password)
        ports = None
        regroups = "security_groups" in changed
        if regroups or "networks" in changed or interfaces.is_half_converged(step.record):
            ports = await Interfaces(step, step.properties).converge(regroups=regroups)
            found = await self.current(step)
        await self._note(step, found, ports)

    async def delete(self, step: Step) -> None:
        await keep_image(step)
        await Interfaces(step, step.record.properties).free_floating_ips()
        await step.unmake()

    async def release(self, step: Step, holdings: Sequence[Holding]) -> None:
        nics, found = (
            Interfaces(step, step.record.properties),
            await step.read(self.kind, id_of(step)),
        )
        if found and (leaving := await nics.release(holdings)):
            if is_busy(found) and not is_stranded(found):
                found = await step.until(
                    self.kind, found["id"], lambda seen: not is_busy(seen), "to end its task"
                )
            if found["status"] in ("ACTIVE", "SHUTOFF", "PAUSED") and not is_stranded(found):
                await nics.detach(leaving)
                return
            state = (
                "on a host that is down" if is_stranded(found) else f"in status {found['status']}"
            )
            step.note(f"the old one is deleted now, since {state} it can free no port")
            await keep_image(step)
            await step.unmake()
        elif found:
            return
        await nics.delete_own_ports()

    async def refresh(self, step: Step) -> dict[str, Any]:
        found = await self.current(step)
        if step.record.external:
            return self.attributes_of(found)
        addresses = renewed(step.record.attributes["addresses"], found["addresses"])
        return {"show": _shown(found)} | summarised(addresses)

    async def suspend(self, step: Step) -> None:
        if (found := await at_rest(step))["status"] == "ACTIVE":
            await perform(step, found, "suspend")

    async def resume(self, step: Step) -> None:
        if (found := await at_rest(step))["status"] == "SUSPENDED":
            await perform(step, found, "resume")

    async def _whereabouts(self, step: Step) -> dict[str, Any]:
        """The host, zone and hints: what the template says, with what placement adds."""
        given = step.properties.get("scheduler_hints") or {}
        hints = {key: value for key, value in given.items() if is_set(value) and key != "locations"}
        added = step.hints.get("scheduler_hints") or {}
        for key in ("same_host", "different_host"):
            if named := [*_listed(hints.pop(key, None)), *_listed(added.get(key))]:
                hints[key] = [await resolve(step, Kind.SERVER, one) for one in dict.fromkeys(named)]
        hints = {**added, **hints}
        if "group" in hints:
            hints["group"] = await resolve(step, Kind.SERVER_GROUP, hints["group"])
        zone = step.properties.get("availability_zone") or step.hints.get("availability_zone")
        if zone and step.host and ":" in zone:
            zone = None  # The pin says it all, and Nova refuses two ways of naming a host.
        return {"host": step.host, "availability_zone": zone, "scheduler_hints": hints}

    def _plain_changes(
        self, step: Step, found: CloudObject, changed: Collection[str]
    ) -> dict[str, Any]:
        record = step.record
        ours = {
            *(record.properties.get("metadata") or ()),
            *(select(record.attempted, ["metadata"]) or ()),
        }
        others = {key: value for key, value in found["metadata"].items() if key not in ours}
        wanted = {
            "name": step.properties.get("name") or step.name,
            "metadata": others | as_text(step.properties.get("metadata") or {}),
            "tags": step.properties.get("tags") or [],
        }
        return {name: value for name, value in wanted.items() if name in changed}

    async def _note(self, step: Step, found: CloudObject, ports: list[CloudObject] | None) -> None:
        """Record the server as it now is. Without `ports`, its addresses are as they were."""
        record = step.record
        if ports is None:
            addresses = summarised(record.attributes.get("addresses") or {})
        else:
            addresses = await address_attributes(step, ports)
            # Only those that Nova lists already can later be missed from its list.
            listed = {address for _, address in fixed_addresses(found["addresses"])}
            own = {address for _, address in fixed_addresses(addresses["addresses"])}
            record.data["addresses"] = sorted(listed & own)
        record.host = found["host"]
        record.data |= flavor_and_image(found)
        record.attributes = self.attributes_of(found) | addresses
        record.attributes["os_collect_config"] = record.data.get(AGENT, {})


def _shown(server: CloudObject) -> CloudObject:
    """Without its host. A service reads servers with more rights than their owners have."""
    return {name: value for name, value in server.items() if name not in _NAME_ITS_HOST}


def _listed(value: Value) -> list[Value]:
    return [one for one in (value if isinstance(value, list) else [value]) if is_set(one)]


def _valet(properties: Properties) -> Value:
    """Metadata that passed through Nova, or a string parameter, holds it as JSON."""
    valet = select(properties, ("metadata", "valet"))
    try:
        return json.loads(valet) if isinstance(valet, str) else valet
    except ValueError:
        return None
