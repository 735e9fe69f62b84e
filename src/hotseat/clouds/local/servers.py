"""Servers: their life, and the ports and volumes that come and go with them."""

from collections.abc import Iterable, Mapping
from zlib import crc32

from hotseat.clouds.interface import (
    Busy,
    CloudError,
    CloudObject,
    Conflict,
    HostRefused,
    OverQuota,
    Spec,
)
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import LOST_HOST, QUOTA, Body, label
from hotseat.clouds.local.boot_sources import boot_image, direct_ports
from hotseat.clouds.local.estate import flavor_of
from hotseat.clouds.local.guest import mend_guest, sandbox, start_guest, stop_guest
from hotseat.clouds.local.interfaces import addresses_of, plug_all, unplug
from hotseat.clouds.local.ledger import Handler
from hotseat.clouds.local.scheduler import Scheduler, claim_of, group_seat, host_cells, host_scope
from hotseat.inventory.guest import Unbootable, guest_of
from hotseat.inventory.matching import DEFAULT_ZONE
from hotseat.inventory.model import Flavor
from hotseat.placement.numa.plain import guest_from

_MAX_USER_DATA = 65535
_MAX_METADATA_TEXT = 255
_VOLUME_SOURCES = {"image": "imageRef", "snapshot": "snapshot_id"}

# For each action, the statuses that allow it, the one meanwhile, and the one that it leads to.
_TRANSITIONS: dict[str, tuple[tuple[str, ...], str | None, str | None]] = {
    "resize": (("ACTIVE", "SHUTOFF"), "RESIZE", "VERIFY_RESIZE"),
    "confirmResize": (("VERIFY_RESIZE",), None, "ACTIVE"),
    "migrate": (("ACTIVE",), "MIGRATING", None),
    "migrate_cold": (("ACTIVE", "SHUTOFF"), "RESIZE", "VERIFY_RESIZE"),
    "rebuild": (("ACTIVE", "SHUTOFF", "ERROR"), "REBUILD", "ACTIVE"),
    "suspend": (("ACTIVE",), "ACTIVE", "SUSPENDED"),
    "resume": (("SUSPENDED",), "SUSPENDED", "ACTIVE"),
    "os-stop": (("ACTIVE", "ERROR"), "ACTIVE", "SHUTOFF"),
    "os-start": (("SHUTOFF",), "SHUTOFF", "ACTIVE"),
    "createImage": (("ACTIVE", "SHUTOFF", "SUSPENDED"), None, None),
    "changePassword": (("ACTIVE",), None, None),
    "attach_interface": (("ACTIVE", "SHUTOFF"), None, None),
    "detach_interface": (("ACTIVE", "SHUTOFF"), None, None),
}


class Servers(Handler):
    kind = Kind.SERVER
    building = "BUILD"
    defaults = {"status": "ACTIVE", "host": None, "metadata": {}, "tags": [], "_run": None}

    def build(self, object_id: str, spec: Spec) -> Body:
        ledger = self.ledger
        hints = spec.get("scheduler_hints") or {}
        zone, _, forced = (spec.get("availability_zone") or "").partition(":")
        if forced and spec.get("host"):
            raise CloudError("a server cannot have both `host` and a host in its zone")
        devices = spec.get("block_device_mapping_v2") or ()
        on_volume = any(
            device.get("boot_index") == 0 and device.get("destination_type") == "volume"
            for device in devices
        )
        if not spec.get("name") or not (spec.get("imageRef") or on_volume):
            raise CloudError("a server needs a name, and an image or a volume to boot from")
        body = {
            **self.defaults,
            "id": object_id,
            "name": spec["name"],
            "tenant_id": ledger.project_id,
            "key_name": spec.get("key_name") and ledger.need(Kind.KEYPAIR, spec["key_name"])["id"],
            "metadata": _checked_metadata(spec.get("metadata") or {}),
            "tags": spec.get("tags") or [],
            "config_drive": "True" if spec.get("config_drive") else "",
            "OS-DCF:diskConfig": spec.get("OS-DCF:diskConfig", "MANUAL"),
            "_zone": zone,
            "_group": hints.get("group") and self._join(hints["group"]),
            "_on_volume": on_volume,
            "_user_data": "",
        }
        flavor = self._take_flavor(body, spec.get("flavorRef", ""))
        self._take_image(body, spec)
        named = spec.get("host") or forced.partition(":")[0]
        self._seat(body, flavor, named, hints, spec)
        groups = [group["name"] for group in spec.get("security_groups") or ()]
        plug_all(ledger, body, spec.get("networks"), groups)
        for device in devices:
            if device.get("destination_type") == "volume":
                self._map(body, device)
        start_guest(ledger, body)
        return body

    def view(self, body: Body) -> CloudObject:
        ledger, host = self.ledger, body["host"]
        mend_guest(ledger, body)
        attachments = ledger.referrers(Kind.VOLUME_ATTACHMENT, body["id"])
        where = ledger.estate.hosts.get(host)
        return super().view(body) | {
            "hostId": f"{crc32(f'{ledger.project_id} {host}'.encode()):08x}" if host else "",
            "addresses": addresses_of(ledger, body),
            "accessIPv4": "",
            "accessIPv6": "",
            "OS-EXT-AZ:availability_zone": (where and where.zone) or DEFAULT_ZONE,
            "OS-EXT-STS:task_state": None if self.is_ready(body) else body.get("_task", "spawning"),
            "OS-EXT-SRV-ATTR:instance_name": f"instance-{body.get('_serial', 0):08x}",
            "os-extended-volumes:volumes_attached": [{"id": a["volumeId"]} for a in attachments],
        }

    def change(self, body: Body, changes: Spec) -> None:
        self._require_idle(body)
        if others := sorted(changes.keys() - {"name", "metadata", "tags"}):
            raise CloudError(f"'{others[0]}' of a server cannot be changed")
        _checked_metadata(changes.get("metadata", {}))
        body.update(changes)

    def act(self, body: Body, action: str, arguments: Spec) -> None:
        if action == "os-resetState":
            body.update(status=arguments["state"].upper(), _ready_at=0)
            return
        if action == "lose_host":
            stop_guest(self.ledger, body)
            body.update(status="ERROR", fault=LOST_HOST, _ready_at=0)
            self._tell_balancers(body)
            return
        if action not in _TRANSITIONS:
            super().act(body, action, arguments)
        allowed, meanwhile, outcome = _TRANSITIONS[action]
        self._require_idle(body)
        if body["status"] not in allowed:
            raise Conflict(f"cannot {action} server {label(body)} while it is {body['status']}")
        self._perform(body, action, arguments)
        if meanwhile:
            self.occupy(body, meanwhile)
            body["_task"] = action
        if outcome == "VERIFY_RESIZE":
            body["_resumes_as"] = body["status"]
        if outcome:
            body["status"] = (
                body.pop("_resumes_as", outcome) if action == "confirmResize" else outcome
            )
            body.pop("fault", None)
            self._tell_balancers(body)

    def remove(self, body: Body) -> None:
        ledger = self.ledger
        for port in ledger.referrers(Kind.PORT, body["id"]):
            unplug(ledger, port)
        for attachment in ledger.referrers(Kind.VOLUME_ATTACHMENT, body["id"]):
            ledger.erase(Kind.VOLUME_ATTACHMENT, attachment)
            volume = ledger.stored(Kind.VOLUME, attachment["volumeId"])
            # Cinder keeps a volume that has snapshots, and Nova lets it.
            if (
                attachment["delete_on_termination"]
                and volume
                and ledger.may_change(volume)
                and not ledger.users(Kind.VOLUME_SNAPSHOT, volume, limit=1)
            ):
                ledger.delete(Kind.VOLUME, volume["id"])
        stop_guest(ledger, body)
        self._tell_balancers(body)

    def log(self, body: Body) -> str:
        printed: str | None = body["_run"] and sandbox().output(self.ledger.folder, body["id"])
        if printed is None:
            raise CloudError(f"server {label(body)} has not been run; that takes --run-servers")
        return printed

    def links(self, body: Body) -> Iterable[str]:
        group = body["_group"]
        yield from (group, group_seat(group, body["host"])) if group else ()
        yield from [host_cells(body["host"])] if body.get("_claim") else ()

    def usage(self, body: Body) -> Mapping[str, Mapping[str, int]]:
        flavor = body["flavor"]
        return {
            QUOTA: {"instances": 1, "cores": flavor["vcpus"], "ram": flavor["ram"]},
            host_scope(body["host"]): body["_demand"],
        }

    def given_usage(self, body: Body) -> Mapping[str, Mapping[str, int]]:
        return {host_scope(body["host"]): body["_demand"]} if body["host"] else {}

    def _perform(self, body: Body, action: str, arguments: Spec) -> None:
        ledger = self.ledger
        match action:
            case "resize":
                before = body["flavor"]
                flavor = self._take_flavor(body, arguments["flavorRef"])
                if body["flavor"] == before:
                    raise CloudError("a resize must change the flavor")
                self._seat(body, flavor, arguments.get("host"))
            case "migrate" | "migrate_cold":
                self._migrate(body, arguments["host"], is_live=action == "migrate")
            case "rebuild":
                self._take_image(body, arguments)
                stop_guest(ledger, body)
                start_guest(ledger, body)
            case "createImage":
                ledger.make(Kind.IMAGE, {"name": arguments["name"]})
            case "suspend" | "os-stop":
                stop_guest(ledger, body)
            case "resume" | "os-start":
                start_guest(ledger, body)
            case "attach_interface":
                fixed = arguments.get("fixed_ips") or [{}]
                request = {
                    "port": arguments.get("port_id"),
                    "uuid": arguments.get("net_id"),
                    "fixed_ip": fixed[0].get("ip_address"),
                }
                named = request["port"] or request["uuid"]
                plug_all(ledger, body, [request] if named else None, [])
            case "detach_interface":
                port = ledger.need(Kind.PORT, arguments["port_id"])
                if port["device_id"] != body["id"]:
                    raise CloudError(f"port {label(port)} is not attached to {label(body)}")
                unplug(ledger, port)

    def _tell_balancers(self, body: Body) -> None:
        """What answers in a server's stead must start and stop with it."""
        for member in self.ledger.referrers(Kind.POOL_MEMBER, body["id"]):
            self.ledger.update(Kind.POOL_MEMBER, member, {})

    def _require_idle(self, body: Body) -> None:
        if body.get("assumed"):
            raise CloudError(f"server {label(body)} is only assumed to exist, and cannot change")
        if not self.is_ready(body):
            raise Busy(f"server {label(body)} is in the middle of another task")

    def _join(self, group_id: str) -> str:
        self.ledger.need(Kind.SERVER_GROUP, group_id)
        limit = self.ledger.estate.quotas(self.ledger.project_id).get("server_group_members")
        if limit is not None and len(self.ledger.referrers(self.kind, group_id)) >= limit:
            raise OverQuota(f"quota exceeded for server_group_members: {limit} in one group")
        return group_id

    def _seat(
        self,
        body: Body,
        flavor: Flavor,
        host: str | None,
        hints: Body | None = None,
        spec: Spec | None = None,
    ) -> None:
        """At its boot, by the `spec`, or at a resize."""
        ledger = self.ledger
        try:
            guest = guest_of(
                flavor, boot_image(ledger, body, spec), direct_ports(ledger, body, spec)
            )
        except Unbootable as fault:
            raise CloudError(f"flavor '{flavor.name}' cannot boot: {fault}") from None
        body["_demand"] = ledger.estate.profiler.demand(
            flavor, guest, boots_from_volume=body["_on_volume"]
        )
        body["_guest"] = guest
        self._move(body, Scheduler(ledger, body, flavor, guest), host, hints)

    def _migrate(self, body: Body, host: str, *, is_live: bool) -> None:
        if host == body["host"]:
            raise HostRefused("No valid host was found: it is on that host already")
        name, guest = (
            body["flavor"]["original_name"],
            body.get("_guest") and guest_from(body["_guest"]),
        )
        if guest and is_live and guest.has_passthrough:
            raise HostRefused("Migration pre-check error: its PCI device cannot migrate live")
        flavor = self.ledger.estate.inventory.flavor(name) or Flavor(name, 0, 0, 0)
        moving = guest.migrating(claim_of(body)) if guest and is_live else guest
        self._move(body, Scheduler(self.ledger, body, flavor, moving), host)

    def _move(
        self, body: Body, scheduler: Scheduler, host: str | None, hints: Body | None = None
    ) -> None:
        body["host"] = scheduler.choose(host, hints)
        body["_claim"] = scheduler.claim_on(body["host"])

    def _take_flavor(self, body: Body, flavor_id: str) -> Flavor:
        flavor = flavor_of(self.ledger.need(Kind.FLAVOR, flavor_id))
        body["flavor"] = {
            "original_name": flavor.name,
            "vcpus": flavor.vcpus,
            "ram": flavor.ram_mb,
            "disk": flavor.disk_gb,
            "ephemeral": flavor.ephemeral_gb,
            "swap": flavor.swap_mb,
        }
        return flavor

    def _take_image(self, body: Body, spec: Spec) -> None:
        body["image"] = ""
        if spec.get("imageRef") and not body["_on_volume"]:
            image, size = self.ledger.need(Kind.IMAGE, spec["imageRef"]), body["flavor"]
            if size["ram"] < image["min_ram"] or 0 < size["disk"] < image["min_disk"]:
                raise CloudError(
                    f"flavor '{size['original_name']}' is too small for {label(image)}"
                )
            body["image"] = {"id": image["id"]}
        body["_user_data"] = spec.get("user_data", body["_user_data"]) or ""
        if spec.get("run") and not sandbox().lacks():
            body["_run"] = spec["run"]
        if len(body["_user_data"]) > _MAX_USER_DATA:
            raise CloudError(f"user_data is longer than {_MAX_USER_DATA} bytes once encoded")

    def _map(self, server: Body, device: Spec) -> None:
        volume_id, source = device.get("uuid"), device.get("source_type", "volume")
        if source != "volume":
            spec = {"size": device.get("volume_size"), "volume_type": device.get("volume_type")}
            if source in _VOLUME_SOURCES:
                spec[_VOLUME_SOURCES[source]] = volume_id
            volume = self.ledger.make(Kind.VOLUME, spec)
            # The server's own build covers the wait, and Nova boots even from a blank one.
            self.ledger.save(Kind.VOLUME, volume | {"_ready_at": 0, "bootable": "true"})
            volume_id = volume["id"]
        attachment = {
            "serverId": server["id"],
            "volumeId": volume_id,
            "device": device.get("device_name"),
            "delete_on_termination": bool(device.get("delete_on_termination")),
            "_boot_index": device.get("boot_index", -1),
        }
        self.ledger.make(Kind.VOLUME_ATTACHMENT, attachment)


def _checked_metadata(metadata: Spec) -> Spec:
    for key, value in metadata.items():
        if not isinstance(value, str) or max(len(key), len(value)) > _MAX_METADATA_TEXT:
            raise CloudError(f"metadata '{key}' is not text of at most 255 characters")
    return metadata


HANDLERS = {Servers.kind: Servers}
