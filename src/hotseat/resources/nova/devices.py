"""A server's block devices, in either of the two forms that templates write them."""

from collections.abc import Iterator
from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Severity
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cinder.volumes import attached
from hotseat.resources.cloud_resource import either, entries, is_set, resolve, within
from hotseat.resources.holdings import Holding
from hotseat.resources.record import Record
from hotseat.resources.step import Step
from hotseat.template.schema import Finding
from hotseat.template.values import UNKNOWN, Unknown

_OLD_FORM, _NEW_FORM = "block_device_mapping", "block_device_mapping_v2"
_SOURCES = {
    "volume_id": ("volume", Kind.VOLUME),
    "snapshot_id": ("snapshot", Kind.VOLUME_SNAPSHOT),
    "image": ("image", Kind.IMAGE),
}
_ROOT_NAMES = ("vda", "sda", "xvda", "hda")
_PASSED_ON = ("device_name", "device_type", "disk_bus", "volume_size", "volume_type")


def devices_of(properties: Properties) -> list[dict[str, Any]]:
    """Each with its `boot_index` filled in."""
    if not (properties.get(_NEW_FORM) or properties.get(_OLD_FORM)):
        return []
    devices = entries(properties.get(_NEW_FORM)) or entries(properties.get(_OLD_FORM))
    root = _root(devices, has_image=is_set(properties.get("image")))
    return [{"boot_index": 0 if device is root else -1} | device for device in devices]


def _root(devices: list[dict[str, Any]], *, has_image: bool) -> dict[str, Any] | None:
    """The device that is marked or named as the first; failing that, and an image, the first."""
    volumes = [device for device in devices if _source(device)]
    unmarked = [device for device in volumes if "boot_index" not in device]
    candidates = [
        *(device for device in volumes if device.get("boot_index") == 0),
        *(one for one in unmarked if str(one.get("device_name")).rpartition("/")[2] in _ROOT_NAMES),
        *(() if has_image else unmarked),
    ]
    return candidates[0] if candidates else None


def _source(device: Properties) -> str | None:
    return next((name for name in _SOURCES if is_set(device.get(name))), None)


def boots_from_volume(properties: Properties) -> bool:
    return not is_set(properties.get("image")) or any(
        device["boot_index"] == 0 and _source(device) for device in devices_of(properties)
    )


def device_holdings(record: Record, lookups: Lookups) -> Iterator[Holding]:
    given = record.properties
    form = _NEW_FORM if given.get(_NEW_FORM) else _OLD_FORM
    is_unknown = isinstance(given.get(form), Unknown)
    volumes = [UNKNOWN] if is_unknown else [device.get("volume_id") for device in devices_of(given)]
    for volume in filter(is_set, volumes):
        yield attached(form, volume, record.physical_id, lookups)


def device_quota(properties: Properties) -> dict[str, int]:
    """What the volumes count for that Nova makes with the server."""
    made = [one for one in devices_of(properties) if _source(one) in ("snapshot_id", "image")]
    sizes = [size for one in made if isinstance(size := one.get("volume_size"), int)]
    return {"volumes": len(made), "gigabytes": sum(sizes)} if made else {}


def check_devices(properties: Properties, lookups: Lookups) -> Iterator[Finding]:
    if properties.get(_OLD_FORM) and properties.get(_NEW_FORM):
        yield from either(properties, _OLD_FORM, _NEW_FORM)
    form = _NEW_FORM if properties.get(_NEW_FORM) else _OLD_FORM
    devices, given = devices_of(properties), properties.get(form) or []
    for at, device in enumerate(devices):
        yield from within((form, at), _check_device(device, form, lookups))
    all_known = isinstance(given, list) and len(given) == len(devices)
    indexes = [device["boot_index"] for device in devices]
    may_boot = 0 in indexes or any(isinstance(index, Unknown) for index in indexes)
    if all_known and not may_boot and not is_set(properties.get("image")):
        yield Finding((), "a server needs an image, or a block device to boot from")
    if indexes.count(0) > 1:
        yield Finding((form,), "only one device can have boot_index 0")


def _check_device(device: Properties, form: str, lookups: Lookups) -> Iterator[Finding]:
    blank = ("swap_size", "ephemeral_size") if form == _NEW_FORM else ()
    sources = (*_SOURCES, *blank) if blank else ("volume_id", "snapshot_id")
    yield from either(device, *sources, needed=not device.get("ephemeral_format"))
    if _source(device) == "image" and not device.get("volume_size"):
        yield Finding((), "a volume that is made from an image needs a volume_size")
    volume = device.get("volume_id")
    if (
        device.get("delete_on_termination") is True
        and is_set(volume)
        and not lookups.lookup(volume)
    ):
        yield Finding(
            ("delete_on_termination",),
            "delete_on_termination has no effect on a volume that exists before the server",
            "replacing the server would destroy the volume that its successor needs",
            Severity.WARNING,
        )


async def device_specs(step: Step) -> list[dict[str, Any]]:
    specs = []
    for device in devices_of(step.properties):
        spec = {name: device[name] for name in _PASSED_ON if device.get(name)}
        spec["boot_index"] = device["boot_index"]
        if source := _source(device):
            source_type, kind = _SOURCES[source]
            spec |= {
                "source_type": source_type,
                "destination_type": "volume",
                "uuid": await resolve(step, kind, device[source]),
                "delete_on_termination": source != "volume_id"
                and bool(device.get("delete_on_termination")),
            }
        else:
            swap = device.get("swap_size")
            local = {
                "volume_size": swap or device.get("ephemeral_size"),
                "guest_format": "swap" if swap else device.get("ephemeral_format"),
            }
            spec |= {"source_type": "blank", "destination_type": "local"}
            spec |= {"delete_on_termination": True} | {k: v for k, v in local.items() if v}
        specs.append(spec)
    return specs
