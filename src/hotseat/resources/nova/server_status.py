"""Reads how a server is from what Nova shows of it."""

from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.statuses import SOFT_DELETED
from hotseat.template.values import select

_SET_ASIDE = ("RESCUE", "SHELVED", "SHELVED_OFFLOADED", SOFT_DELETED)
_AT_REST = ("ACTIVE", "SHUTOFF", "SUSPENDED", "PAUSED", "VERIFY_RESIZE", *_SET_ASIDE)
_BARRED_IN = {
    **dict.fromkeys(("flavor", "image", "user_data"), (*_SET_ASIDE, "SUSPENDED", "PAUSED")),
    "admin_pass": (*_SET_ASIDE, "SUSPENDED", "PAUSED", "SHUTOFF"),
    "networks": (*_SET_ASIDE, "SUSPENDED"),
    "metadata": _SET_ASIDE,
    "tags": _SET_ASIDE,
}
"""The statuses in which Nova refuses to change a property."""
_ON_ITS_WAY = ("REBUILD", "MIGRATING", "RESIZE", "REVERT_RESIZE", "REBOOT", "HARD_REBOOT")


def flavor_and_image(server: CloudObject) -> dict[str, Any]:
    """What its `flavor` and `image` have come to."""
    return {
        "flavor": select(server, ("flavor", "original_name")),
        "image": select(server, ("image", "id")),
    }


def has_flavor(server: CloudObject, flavor: CloudObject) -> bool:
    """A server keeps no flavor's id, and a flavor that is replaced may keep its name."""
    held = server["flavor"]
    same_size = all(held[size] == flavor.get(size, held[size]) for size in ("vcpus", "ram", "disk"))
    return same_size and bool(held["original_name"] == flavor["name"])


def is_busy(found: CloudObject) -> bool:
    return bool(found.get("OS-EXT-STS:task_state")) or found.get("status") in _ON_ITS_WAY


def is_stranded(found: CloudObject) -> bool:
    """Nova leaves it ACTIVE. Only DOWN means fenced: a silent host may still be running it."""
    return found.get("host_status") == "DOWN"


def fault_of(server: CloudObject) -> str:
    return str(select(server, ("fault", "message")) or "").strip()


def is_at_rest(found: CloudObject) -> bool:
    return found.get("status") in _AT_REST and not found.get("OS-EXT-STS:task_state")


def failure_in(found: CloudObject) -> str | None:
    if found.get("status") != "ERROR":
        return None
    return f"the server is in status ERROR: {fault_of(found) or 'the cloud gives no reason'}"


def bars_change_of(name: str, found: CloudObject) -> bool:
    return found.get("status") in _BARRED_IN.get(name, ())
