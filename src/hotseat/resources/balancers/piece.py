"""What the types of all dialects have in common."""

import asyncio
from collections.abc import Callable, Collection, Coroutine, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

from hotseat.clouds.balancer_model import objection, place_of
from hotseat.clouds.interface import CloudObject, Spec
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Severity
from hotseat.resources.base import Effect, Lookups, Properties
from hotseat.resources.cloud_resource import CloudResource, id_of
from hotseat.resources.record import MAIN, Part, Record, Verb
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.constraints import Custom, Range
from hotseat.template.properties import label
from hotseat.template.schema import BOOLEAN, STRING, Finding, Property
from hotseat.template.values import Path, Value

T = TypeVar("T")
Lacks: TypeAlias = Callable[[str], str | None]

STATE = "state"
"""Stands for a property in the drift of a balancer that has stopped, or lost a part."""

PORT = Range(1, 65535)
ADDRESS = Custom("ip_addr")
NAME = Property(STRING, "Its name.", updatable=True)
DESCRIPTION = Property(STRING, "Its description.", updatable=True, default="")
ADMIN_STATE_UP = Property(BOOLEAN, "Whether it is switched on.", updatable=True, default=True)
TENANT_ID = Property(STRING, "The project that owns it, which only an admin can choose.")

# What is only true of the moment, or is no field of Octavia's.
_LIVE = {"trouble", "trouble_below", "endpoints", "drained", "patience"}
_UNSHOWN = _LIVE | {"draining", "run", "server_name", "balancer_id"}


class Piece(CloudResource):
    """A resource whose main part is one of a balancer's objects."""

    def effect(self, name: str, old: Properties, new: Properties) -> Effect:
        return Effect.UPDATE if name == STATE else super().effect(name, old, new)

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        for name, field in self.fields.items():
            if properties.get(name) and field != "address":
                yield from check_text([name], field, properties[name])

    def attributes_of(self, found: CloudObject) -> dict[str, Any]:
        shown = {name: value for name, value in found.items() if name not in _UNSHOWN}
        if "members" in shown:
            shown["members"] = [{"id": member["id"]} for member in found["members"]]
        return super().attributes_of(shown)

    def failure(self, found: CloudObject) -> str | None:
        return _error(self.kind, found)

    async def ready(self, step: Step, found: CloudObject) -> CloudObject:
        return await in_effect(step, self.kind, found)

    async def delete(self, step: Step) -> None:
        made = step.stack_verb is not Verb.DELETE and step.record.physical_id
        found = await step.read(self.kind, id_of(step)) if made else None
        await step.unmake()
        if found and found.get("balancer_id") not in (None, found["id"]):
            await step.until(Kind.LOAD_BALANCER, found["balancer_id"], _is_settled)


class Front(Piece):
    """The resource that stands for a balancer as a whole."""

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        trouble = found.get("trouble") or self.lost(record, found)
        return super().drift(record, found) | ({STATE: trouble} if trouble else {})

    def lost(self, record: Record, found: CloudObject) -> str | None:
        """What it should have and has not."""
        return None

    def report(self, record: Record, found: CloudObject) -> dict[str, Any]:
        members = [
            {
                "address": member["address"],
                "port": member["protocol_port"],
                "name": member.get("server_name") or "",
                "health": member["operating_status"],
            }
            for member in found.get("members", ())
        ]
        trouble = self.failure(found) or found.get("trouble") or found.get("trouble_below")
        reached = {"endpoints": endpoints(found, record.properties.get("port")), "members": members}
        return reached | ({"trouble": trouble} if trouble else {})

    async def wake(self, step: Step, changed: Collection[str]) -> None:
        """Any change starts a stopped balancer."""
        if STATE in changed:
            up = step.properties.get("admin_state_up", True)
            await step.update(self.kind, id_of(step), {"admin_state_up": up})


def endpoints(found: CloudObject, main_port: Value = None) -> list[str]:
    listed = sorted(found.get("endpoints", ()), key=lambda one: one["protocol_port"] != main_port)
    return [one["at"] for one in listed]


def named(member: Spec) -> str:
    """How a message refers to a member."""
    name = member.get("server_name")
    return f"{name} ({place_of(member)})" if name else place_of(member)


def _error(kind: Kind, found: CloudObject) -> str | None:
    broken = found.get("provisioning_status") == "ERROR"
    return f"the {kind.replace('_', ' ')} is in status ERROR" if broken else None


def _is_settled(found: CloudObject) -> bool:
    return not found["provisioning_status"].startswith("PENDING")


def is_in_effect(kind: Kind, found: CloudObject) -> bool:
    """Raises if it never will be."""
    if failure := _error(kind, found) or found.get("trouble"):
        raise ResourceFailed(failure)
    return _is_settled(found)


async def settled(step: Step, kind: Kind, found: CloudObject) -> CloudObject:
    """Wait between two changes. The next may be the one that mends what a proxy refuses."""

    def is_over(seen: CloudObject) -> bool:
        return is_in_effect(kind, seen | {"trouble": None})

    return found if is_over(found) else await step.until(kind, found["id"], is_over)


async def wholly_in_effect(step: Step, kind: Kind, object_id: str) -> CloudObject:
    """Wait for a balancer or a pool, with all its parts."""
    return await step.until(
        kind,
        object_id,
        lambda seen: is_in_effect(kind, seen | {"trouble": seen.get("trouble_below")}),
    )


async def in_effect(step: Step, kind: Kind, found: CloudObject) -> CloudObject:
    if is_in_effect(kind, found):
        return found
    return await step.until(kind, found["id"], lambda seen: is_in_effect(kind, seen))


async def converge(step: Step, part: str, kind: Kind, fixed: Spec, settings: Spec) -> CloudObject:
    """Have a part with these settings. One whose `fixed` fields differ is made anew."""
    held = step.record.parts.get(part)
    found = await step.read(kind, held.id) if held and held.id else None
    if found and all(found.get(name) == value for name, value in fixed.items()):
        # What the cloud does not show, such as a private key, is sent every time.
        changes = {k: v for k, v in settings.items() if k not in found or found[k] != v}
        found = await step.update(kind, found["id"], changes) if changes else found
    else:
        if held and held.id:
            await step.unmake(part)
        spec = {name: value for name, value in {**fixed, **settings}.items() if value is not None}
        found = await step.make(kind, spec, part)
    return await settled(step, kind, found)


def watch(step: Step, kind: Kind, object_id: str) -> None:
    """For a type that owns no object: go by this one, so that `show` and `check` look at it."""
    step.record.physical_id = object_id
    step.record.parts[MAIN] = Part(kind, step.record.token, object_id)


async def together(calls: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Make calls side by side. The first fault ends the others, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(call) for call in calls]
    except ExceptionGroup as faults:
        raise faults.exceptions[0] from None
    return [task.result() for task in tasks]


def check_text(path: Path, field: str, value: Value) -> Iterator[Finding]:
    """Whether a property's text may go into this field of the model."""
    if isinstance(value, str) and (why := objection(field, value)):
        yield Finding(path, f"{label(path)} {why}")


def check_traffic(lacks: Lacks, protocol: Value) -> Iterator[Finding]:
    """Say so if this machine lacks the program that would carry a protocol."""
    if why := lacks(f"balancer:{'udp' if protocol == 'UDP' else 'tcp'}-traffic"):
        message = f"this balancer is only rehearsed, and carries no traffic: {why}"
        yield Finding(["protocol"], message, severity=Severity.NOTICE)


def warning(path: Path, message: str, hint: str | None = None) -> Finding:
    return Finding(path, message, hint, Severity.WARNING)
