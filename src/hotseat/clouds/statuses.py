"""Reads what the status fields of an object say about the work on it."""

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind

SOFT_DELETED = "SOFT_DELETED"
"""Such a server keeps its volumes, ports and room until it is deleted once more."""
_TASK = "OS-EXT-STS:task_state"
_GUEST_LIVES = (1, 3, 7)
"""Nova's power states: running, paused and suspended."""


def guest_lives(server: CloudObject) -> bool:
    return server.get("OS-EXT-STS:power_state") in _GUEST_LIVES


def ips_of(server: CloudObject) -> list[str]:
    """Fixed and floating, on all of its networks."""
    return [one["addr"] for listed in (server.get("addresses") or {}).values() for one in listed]


def is_being_deleted(found: CloudObject) -> bool:
    status = found.get("provisioning_status") or found.get("status")
    is_going = status in (SOFT_DELETED, "DELETED", "PENDING_DELETE", "deleting")
    return is_going or found.get(_TASK) in ("deleting", "soft-deleting")


def has_stopped_deleting(kind: Kind, found: CloudObject) -> bool:
    """Whether an object that was told to go is at rest, or broken, and so is not going."""
    status = found.get("provisioning_status") or found.get("status")
    if kind is Kind.SERVER:
        # Nova shows DELETED for a moment while the server still holds its room and group.
        return not found.get(_TASK) and status not in ("BUILD", "DELETED")
    return status in ("available", "in-use", "attached", "error", "error_deleting", "ERROR")


def condition(found: CloudObject) -> str:
    """For a message."""
    status = found.get("provisioning_status") or found.get("status")
    if status == "attached":
        return "it is still attached, as when the guest does not release it"
    task, fault = found.get(_TASK), (found.get("fault") or {}).get("message")
    said = f"it is in status {status}" if status else "it is still there"
    return said + (f" ({task})" if task else "") + (f": {fault}" if fault else "")
