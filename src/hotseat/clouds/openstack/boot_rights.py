"""What Nova would refuse a member, and cannot when the service user boots the server for them."""

import json
from typing import Any

from hotseat.clouds.interface import CloudError, CloudObject, Spec
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.faults import Forbidden
from hotseat.clouds.openstack.network import Networks
from hotseat.clouds.openstack.service import CINDER, GLANCE, NEUTRON, NOVA, path
from hotseat.clouds.openstack.volume_types import VolumeTypes

_FIELDS = {
    *("name", "key_name", "adminPass", "metadata", "tags", "user_data", "config_drive"),
    *("OS-DCF:diskConfig", "availability_zone", "host"),
    *("flavorRef", "imageRef", "block_device_mapping_v2", "networks", "security_groups"),
}
"""Those that need no right, the pin, and those that are checked here. Any other is refused."""
_COLLECTIONS = {
    "flavor": (NOVA, "flavors"),
    "server": (NOVA, "servers"),
    "server_group": (NOVA, "os-server-groups"),
    "network": (NEUTRON, "networks"),
    "port": (NEUTRON, "ports"),
    "security_group": (NEUTRON, "security-groups"),
    "image": (GLANCE, "images"),
    "volume": (CINDER, "volumes"),
    "snapshot": (CINDER, "snapshots"),
}
_SOURCES = ("image", "volume", "snapshot")


def check_boot(member: Account, server: Spec, hints: Spec) -> None:
    """By Nova's default policy. All that the boot refers to is read with the member's token."""
    if unchecked := sorted(server.keys() - _FIELDS):
        raise Forbidden(f"the service user does not boot a server with {', '.join(unchecked)}")
    flavor = _read(member, "flavor", server["flavorRef"])
    devices = _checked_devices(member, server)
    if flavor.get("disk") == 0 and not any(map(_is_root_volume, devices)):
        raise Forbidden("only a server that boots from a volume may have a flavor with no disk")
    _check_networks(member, server.get("networks"))
    for group in server.get("security_groups", ()):
        _read(member, "security_group", group["name"])
    if "group" in hints:
        _read_own(member, "server_group", hints["group"])
    for server_id in (*hints.get("same_host", ()), *hints.get("different_host", ())):
        _read(member, "server", server_id)


def _check_networks(member: Account, networks: Any) -> None:
    """Nova would make a port with the service user's token, past Neutron's policy."""
    if isinstance(networks, list):
        port_ids = [request.get("port") for request in networks]
    else:  # Where there is no network yet, Nova makes one that is the project's own.
        port_ids = [None] if networks != "none" and Networks(member, member).usable() else []
    if None in port_ids:
        raise Forbidden("the service user boots a server only with ports that exist")
    for port_id in port_ids:
        network = _read(member, "network", _read_own(member, "port", port_id)["network_id"])
        if network.get("router:external") and not network.get("shared"):
            raise Forbidden(
                f"only an admin may put a server on the external network {network['id']}"
            )


def _checked_devices(member: Account, server: Spec) -> list[Spec]:
    """Those of the request, and those that its image brings along."""
    devices = list(server.get("block_device_mapping_v2", ()))
    boots_from = _read(member, "image", server["imageRef"]) if server.get("imageRef") else {}
    for device in devices:
        if device.get("uuid"):
            source = _read(member, device["source_type"], device["uuid"])
            if device.get("boot_index") == 0 and not boots_from:
                is_snapshot = device["source_type"] == "snapshot"
                source = _read(member, "volume", source["volume_id"]) if is_snapshot else source
                boots_from = source.get("volume_image_metadata", source)
    # Nova follows these properties, which the image's owner can set to any id.
    for name in ("kernel_id", "ramdisk_id"):
        if boots_from.get(name) not in (None, "", "nokernel"):
            _read(member, "image", boots_from[name])
    for device in _devices_of_image(boots_from):
        for source_type in _SOURCES:
            if source_id := device.get(f"{source_type}_id"):
                _read(member, source_type, str(source_id))
        devices.append(device)
    for volume_type in {str(one["volume_type"]) for one in devices if one.get("volume_type")}:
        VolumeTypes(member, member).resolve(volume_type)
    return devices


def _devices_of_image(image: CloudObject) -> list[Spec]:
    try:
        return [dict(device) for device in json.loads(image.get("block_device_mapping") or "[]")]
    except (ValueError, TypeError):
        raise CloudError("the image's block_device_mapping is no list of devices") from None


def _is_root_volume(device: Spec) -> bool:
    return str(device.get("boot_index")) == "0" and device.get("destination_type") == "volume"


def _read(member: Account, noun: str, object_id: str) -> CloudObject:
    api, collection = _COLLECTIONS[noun]
    reply = member.service(api).get(path(collection, object_id))
    return dict(reply if api is GLANCE else reply[noun])


def _read_own(member: Account, noun: str, object_id: str) -> CloudObject:
    found = _read(member, noun, object_id)
    if (found.get("project_id") or found.get("tenant_id")) not in (None, member.project_id):
        raise Forbidden(f"the {noun.replace('_', ' ')} {object_id} is another project's")
    return found
