"""The properties and attributes of OS::Nova::Server."""

from hotseat.resources.neutron.common import ADDRESS, NETWORK, PORT
from hotseat.resources.neutron.ports import EXTRA_PROPERTIES
from hotseat.template.constraints import AllowedValues, Custom, Length, Range
from hotseat.template.schema import (
    BOOLEAN,
    INTEGER,
    LIST,
    MAP,
    STRING,
    Attribute,
    Property,
    Schema,
)

_IMAGE = (Custom("glance.image"),)


def _choice(*values: str, default: str | None = None, updatable: bool = False) -> Property:
    return Property(
        STRING, default=default, updatable=updatable, constraints=(AllowedValues(values),)
    )


_DEVICE: Schema = {
    "device_name": Property(STRING, required=True),
    "volume_id": Property(STRING, constraints=(Custom("cinder.volume"),)),
    "snapshot_id": Property(STRING, constraints=(Custom("cinder.snapshot"),)),
    "volume_size": Property(INTEGER, "In GB."),
    "delete_on_termination": Property(BOOLEAN, "For a volume that is made with the server."),
}
_DEVICE_V2: Schema = {
    **_DEVICE,
    "device_name": Property(STRING),
    "image": Property(STRING, constraints=_IMAGE, formerly=("image_id",)),
    "swap_size": Property(INTEGER, "In MB."),
    "ephemeral_size": Property(INTEGER, "In GB.", constraints=(Range(min=1),)),
    "ephemeral_format": _choice("ext2", "ext3", "ext4", "xfs", "ntfs"),
    "device_type": _choice("cdrom", "disk"),
    "disk_bus": _choice("ide", "lame_bus", "sata", "scsi", "usb", "virtio"),
    "boot_index": Property(INTEGER, "0 for the device to boot from, -1 for the others."),
    "volume_type": Property(STRING, constraints=(Custom("cinder.vtype"),)),
}
_NETWORK: Schema = {
    "network": Property(STRING, constraints=NETWORK, formerly=("uuid",)),
    "allocate_network": _choice("none", "auto", updatable=True),
    "fixed_ip": Property(STRING, constraints=ADDRESS),
    "port": Property(STRING, constraints=PORT),
    "port_extra_properties": Property(MAP, updatable=True, keys=EXTRA_PROPERTIES),
    "subnet": Property(STRING),
    "floating_ip": Property(STRING, "A floating IP to point at this interface."),
    "tag": Property(STRING, "What the guest's metadata calls this interface."),
}

PROPERTIES: Schema = {
    "name": Property(STRING, updatable=True),
    "image": Property(STRING, updatable=True, constraints=_IMAGE),
    "block_device_mapping": Property(LIST, items=Property(MAP, keys=_DEVICE)),
    "block_device_mapping_v2": Property(LIST, items=Property(MAP, keys=_DEVICE_V2)),
    "flavor": Property(STRING, required=True, updatable=True, constraints=(Custom("nova.flavor"),)),
    "flavor_update_policy": _choice("RESIZE", "REPLACE", default="RESIZE", updatable=True),
    "image_update_policy": _choice(
        "REBUILD", "REPLACE", "REBUILD_PRESERVE_EPHEMERAL", default="REBUILD", updatable=True
    ),
    "key_name": Property(STRING, constraints=(Custom("nova.keypair"),)),
    "admin_user": Property(STRING, ignored="the image decides which user there is"),
    "availability_zone": Property(STRING, "A zone, or zone:host."),
    "security_groups": Property(LIST, "For the ports that are made for it.", default=[]),
    "networks": Property(LIST, updatable=True, items=Property(MAP, keys=_NETWORK)),
    "scheduler_hints": Property(MAP),
    "metadata": Property(MAP, default={}, updatable=True),
    "user_data_format": _choice("HEAT_CFNTOOLS", "RAW", "SOFTWARE_CONFIG", default="HEAT_CFNTOOLS"),
    "software_config_transport": _choice(
        "POLL_SERVER_CFN",
        "POLL_SERVER_HEAT",
        "POLL_TEMP_URL",
        "ZAQAR_MESSAGE",
        default="POLL_SERVER_CFN",
        updatable=True,
    ),
    "user_data_update_policy": _choice(
        "REPLACE", "IGNORE", "REBUILD", default="REPLACE", updatable=True
    ),
    "user_data": Property(STRING, "Text, or a config's id.", default="", updatable=True),
    "reservation_id": Property(STRING, ignored="Nova assigns it"),
    "config_drive": Property(BOOLEAN),
    "diskConfig": _choice("AUTO", "MANUAL"),
    "personality": Property(
        MAP, default={}, ignored="Nova no longer injects files; use write_files in user_data"
    ),
    "admin_pass": Property(STRING, updatable=True, secret=True),
    "tags": Property(LIST, updatable=True, items=Property(STRING)),
    "deployment_swift_data": Property(
        MAP,
        default={},
        updatable=True,
        keys=dict.fromkeys(("container", "object"), Property(STRING, constraints=(Length(min=1),))),
        ignored="an agent polls hotseat, and not Swift",
    ),
}

_MOVING = ("networks",)
ATTRIBUTES = {
    "name": Attribute(),
    "addresses": Attribute("By network: each address, with its port.", changes_with=_MOVING),
    "networks": Attribute("By network: its addresses."),
    "first_address": Attribute("The first address of its first network.", changes_with=_MOVING),
    "instance_name": Attribute("The hypervisor's name for it, which only an admin sees."),
    "accessIPv4": Attribute(),
    "accessIPv6": Attribute(),
    "console_urls": Attribute("Not available: such a URL expires within minutes."),
    "tags": Attribute(),
    "os_collect_config": Attribute("Where its agent polls for deployments.", secret=True),
}
