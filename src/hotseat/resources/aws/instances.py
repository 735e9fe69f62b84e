"""`AWS::EC2::Instance`, and the launch configuration from which groups make such instances."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.resources.aws.balanced import Balanced
from hotseat.resources.aws.dialect import Dialect
from hotseat.resources.base import Effect, Lookups, Properties, ResourceType
from hotseat.resources.cloud_resource import entries, is_set, resolve
from hotseat.resources.nova.server import Server
from hotseat.resources.step import Step
from hotseat.template.constraints import AllowedValues, Custom
from hotseat.template.schema import (
    BOOLEAN,
    INTEGER,
    LIST,
    MAP,
    NUMBER,
    STRING,
    Attribute,
    Finding,
    Property,
    ValueType,
)
from hotseat.template.values import Unknown, Value, select


def ec2_only(nature: ValueType = STRING) -> Property:
    return Property(nature, ignored="Nova has nothing like it")


PAIRS = Property(
    LIST, items=Property(MAP, keys=dict.fromkeys(("Key", "Value"), Property(STRING, required=True)))
)
INSTANCE_ID = Property(STRING, "Refused.", constraints=(Custom("nova.server"),))
_IMAGE = Property(STRING, constraints=(Custom("glance.image"),))
_FLAVOR = Property(STRING, "A flavor.", constraints=(Custom("nova.flavor"),))
_EBS = {
    "DeleteOnTermination": Property(BOOLEAN, default=True),
    "Iops": ec2_only(NUMBER),
    "SnapshotId": Property(STRING, constraints=(Custom("cinder.snapshot"),)),
    "VolumeSize": Property(STRING, "In GB."),
    "VolumeType": Property(STRING),
}
_DEVICE = {
    "DeviceName": Property(STRING, required=True),
    "Ebs": Property(MAP, keys=_EBS),
    "NoDevice": ec2_only(MAP),
    "VirtualName": ec2_only(),
}
_VOLUME = {
    "Device": Property(STRING, required=True),
    "VolumeId": Property(STRING, required=True, constraints=(Custom("cinder.volume"),)),
}
_LAUNCH = {
    "KeyName": Property(STRING, constraints=(Custom("nova.keypair"),)),
    "UserData": Property(STRING),
    "SecurityGroups": Property(LIST, "Names or ids."),
    "KernelId": ec2_only(),
    "RamDiskId": ec2_only(),
    "BlockDeviceMappings": Property(LIST, items=Property(MAP, keys=_DEVICE)),
    "NovaSchedulerHints": PAIRS,
}
_ADDRESSES = ("PrivateDnsName", "PublicDnsName", "PrivateIp", "PublicIp")
_AS_THEY_ARE = {
    "ImageId": "image",
    "InstanceType": "flavor",
    "KeyName": "key_name",
    "AvailabilityZone": "availability_zone",
    "UserData": "user_data",
}


def refuse_instance_id(properties: Properties) -> Iterable[Finding]:
    if "InstanceId" in properties:
        hint = "give a launch configuration with ImageId and InstanceType"
        yield Finding(["InstanceId"], "copying a server by InstanceId is not supported", hint)


class LaunchConfiguration(ResourceType):
    """What the members of a group are made from. It is kept in its record."""

    name = "AWS::AutoScaling::LaunchConfiguration"
    properties = {"ImageId": _IMAGE, "InstanceType": _FLAVOR, "InstanceId": INSTANCE_ID, **_LAUNCH}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from refuse_instance_id(properties)
        yield from _check_devices(properties)
        for name in ("ImageId", "InstanceType"):
            if name not in properties and "InstanceId" not in properties:
                yield Finding([], f"the property {name!r} is required")


class Instance(Dialect):
    """A Nova server."""

    name = "AWS::EC2::Instance"
    kind = Kind.SERVER
    native = Server()
    properties = {
        "ImageId": replace(_IMAGE, required=True),
        "InstanceType": replace(_FLAVOR, required=True, updatable=True),
        **_LAUNCH,
        "AvailabilityZone": Property(STRING),
        "SecurityGroupIds": Property(LIST),
        "NetworkInterfaces": Property(LIST, "Ports, alone or with a DeviceIndex.", updatable=True),
        "SubnetId": Property(STRING, "Used where it has no NetworkInterfaces.", updatable=True),
        "PrivateIpAddress": Property(STRING, "Its address in that subnet."),
        "Tags": replace(PAIRS, description="Its metadata.", updatable=True),
        "Volumes": Property(LIST, default=[], items=Property(MAP, keys=_VOLUME)),
        "DisableApiTermination": ec2_only(),
        "Monitoring": ec2_only(BOOLEAN),
        "PlacementGroupName": Property(STRING, ignored="use a `group` in NovaSchedulerHints"),
        "SourceDestCheck": ec2_only(BOOLEAN),
        "Tenancy": replace(ec2_only(), constraints=(AllowedValues(("dedicated", "default")),)),
    }
    attributes = {"AvailabilityZone": Attribute()} | dict.fromkeys(
        _ADDRESSES, Attribute("Its first address.", changes_with=("NetworkInterfaces", "SubnetId"))
    )
    becomes = {
        **_AS_THEY_ARE,
        **dict.fromkeys(("SubnetId", "NetworkInterfaces", "PrivateIpAddress"), "networks"),
        **dict.fromkeys(("SecurityGroups", "SecurityGroupIds"), "security_groups"),
        **dict.fromkeys(("BlockDeviceMappings", "Volumes"), "block_device_mapping_v2"),
        "NovaSchedulerHints": "scheduler_hints",
        "Tags": "metadata",
    }

    def in_native_terms(self, properties: Properties) -> dict[str, Any]:
        groups = [properties.get(name) or [] for name in ("SecurityGroups", "SecurityGroupIds")]
        unknown = next((listed for listed in groups if isinstance(listed, Unknown)), None)
        return {native: properties.get(name) for name, native in _AS_THEY_ARE.items()} | {
            "security_groups": unknown or [*groups[0], *groups[1]],
            "networks": _networks(properties),
            "block_device_mapping_v2": _devices(properties) or None,
            "scheduler_hints": _hints(properties.get("NovaSchedulerHints")),
            "metadata": {tag["Key"]: tag["Value"] for tag in entries(properties.get("Tags"))},
        }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if "PrivateIpAddress" in properties and "SubnetId" not in properties:
            yield Finding(["PrivateIpAddress"], "PrivateIpAddress needs a SubnetId")
        blank = list(_check_devices(properties))
        yield from blank or super().check(properties, lookups)

    def effect(self, name: str, old: Properties, new: Properties) -> Effect:
        if self.properties[name].ignored:
            return Effect.NONE
        return Effect.INTERRUPT if name == "InstanceType" else super().effect(name, old, new)

    async def own_attributes(self, step: Step) -> dict[str, Any]:
        server = step.record.attributes
        zone = select(server, ["show", "OS-EXT-AZ:availability_zone"])
        address = server.get("first_address") or "0.0.0.0"
        return {"AvailabilityZone": zone} | dict.fromkeys(_ADDRESSES, address)


def _check_devices(properties: Properties) -> Iterable[Finding]:
    for at, device in enumerate(entries(properties.get("BlockDeviceMappings"))):
        if isinstance(disk := device.get("Ebs"), dict) and "SnapshotId" not in disk:
            hint = "for an empty disk, list an OS::Cinder::Volume under an instance's Volumes"
            yield Finding(["BlockDeviceMappings", at, "Ebs"], "Ebs needs a SnapshotId", hint)


def _networks(properties: Properties) -> Value:
    given = properties.get("NetworkInterfaces")
    if isinstance(given, list) and given:
        ports = [one if isinstance(one, dict) else {"NetworkInterfaceId": one} for one in given]
        ports.sort(key=lambda one: str(one.get("DeviceIndex", 0)).zfill(4))
        return [{"port": one.get("NetworkInterfaceId")} for one in ports]
    if is_set(subnet := properties.get("SubnetId")):
        return [{"subnet": subnet, "fixed_ip": properties.get("PrivateIpAddress")}]
    return given if isinstance(given, Unknown) else None


def _devices(properties: Properties) -> list[dict[str, Any]]:
    devices = [
        {
            "device_name": device["DeviceName"],
            "snapshot_id": select(device, ["Ebs", "SnapshotId"]),
            "volume_size": select(device, ["Ebs", "VolumeSize"]),
            "volume_type": select(device, ["Ebs", "VolumeType"]),
            "delete_on_termination": select(device, ["Ebs", "DeleteOnTermination"]),
        }
        for device in entries(properties.get("BlockDeviceMappings"))
        if "Ebs" in device
    ]
    devices += [
        {"device_name": volume["Device"], "volume_id": volume["VolumeId"]}
        for volume in entries(properties.get("Volumes"))
    ]
    return [device | {"boot_index": -1} for device in devices]


def _hints(pairs: Value) -> dict[str, Value]:
    """A key that is given several times has a list of values."""
    values: dict[str, list[Value]] = {}
    for pair in entries(pairs):
        values.setdefault(pair["Key"], []).append(pair["Value"])
    return {key: listed if listed[1:] else listed[0] for key, listed in values.items()}


class ScaledInstance(Balanced, Instance):
    """A member of an instance group, which the group defines from its launch configuration."""

    name = "OS::Heat::ScaledResource"
    properties = Instance.properties | {
        "Pools": Property(
            LIST,
            "The pools of the group's LoadBalancerNames.",
            updatable=True,
            items=Property(MAP, keys={"pool": Property(STRING), "port": Property(INTEGER)}),
        )
    }

    async def pools(self, step: Step) -> Sequence[tuple[str, int]]:
        """An entry with no port names a balancer that has a pool for each of its listeners."""
        pools: list[tuple[str, int]] = []
        for one in step.properties.get("Pools", ()):
            if one.get("port"):
                pools.append((await resolve(step, Kind.POOL, one["pool"]), one["port"]))
            elif balancer := step.lookup(one["pool"]):
                pools += map(tuple, balancer.data["pools"])
        return pools
