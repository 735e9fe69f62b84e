"""Waiting for members: for new ones to turn healthy, and for old ones to finish their requests."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from hotseat.clouds.balancer_model import HEALTHY
from hotseat.clouds.interface import CloudObject, Spec
from hotseat.clouds.kinds import Kind
from hotseat.resources.balancers.piece import in_effect, is_in_effect, named, together
from hotseat.resources.record import Verb
from hotseat.resources.step import ResourceFailed, Step

_MOST_NAMED = 5


def is_in_service(member: Spec) -> bool:
    """Whether it is meant to take new requests."""
    return bool(member["admin_state_up"] and member["weight"] and not member.get("draining"))


def is_serving(member: CloudObject) -> bool:
    return member["operating_status"] in HEALTHY - {"DRAINING"} and is_in_service(member)


def _is_served(pool: CloudObject) -> bool:
    """Under a monitor, NO_MONITOR only says that no health is reported, and none will be."""
    statuses = {member["operating_status"] for member in pool["members"] if is_serving(member)}
    return "ONLINE" in statuses if pool.get("healthmonitor_id") else bool(statuses)


async def await_health(
    step: Step, pool_id: str, members: Sequence[CloudObject], *, insist: bool = True
) -> None:
    """Wait for members of a pool. It is a failure if they stay unhealthy while others serve.

    Where none serves, or the stack is being built for the first time, the application may simply
    come up later, as Heat allows. That gets a short wait and a note.
    """
    late = [member for member in members if member["admin_state_up"]]
    if not late:
        return
    patience = late[0]["patience"]
    grace = min(patience["grace_seconds"], patience["health_seconds"])
    if not (late := await await_all(step, late, _is_healthy, grace, "to turn healthy")):
        return
    insist = insist and step.stack_verb is not Verb.CREATE
    pool = await step.read(Kind.POOL, pool_id) if insist else None
    if not (pool and _is_served(pool)):
        step.note(f"not healthy yet: {listed(late)}")
        return
    with step.waiting(f"for {listed(late)} to turn healthy", at_once=True):
        late = await await_all(
            step, late, _is_healthy, patience["health_seconds"] - grace, "to turn healthy"
        )
    if late:
        raise ResourceFailed(
            f"{listed(late)} did not turn healthy within {patience['health_seconds']:g} s; "
            "the other members still serve"
        )


async def await_drain(step: Step, members: Sequence[CloudObject], seconds: float = 0) -> None:
    """Wait for members that have been set `draining`: by default, as long as the cloud advises."""
    if members:
        seconds = seconds or members[0]["patience"]["drain_seconds"]
        if late := await await_all(
            step, members, lambda member: member["drained"], seconds, "to drain"
        ):
            step.note(f"gave {listed(late)} {seconds:g} s to drain")


async def drain(step: Step, member_id: str) -> None:
    """Stop sending a member requests, if it is still there, and let it finish those it has."""
    found = await step.read(Kind.POOL_MEMBER, member_id)
    if found and not found["drained"] and found["provisioning_status"] != "ERROR":
        found = await step.update(Kind.POOL_MEMBER, member_id, {"draining": True})
        await await_drain(step, [await in_effect(step, Kind.POOL_MEMBER, found)])


def _is_healthy(member: CloudObject) -> bool:
    return is_in_effect(Kind.POOL_MEMBER, member) and member["operating_status"] in HEALTHY


async def await_all(
    step: Step,
    members: Sequence[CloudObject],
    done: Callable[[CloudObject], bool],
    seconds: float,
    what: str,
) -> list[CloudObject]:
    """Those that are not `done` in time."""
    late = {member["id"]: member for member in members if not done(member)}

    async def follow(member_id: str) -> None:
        await step.until(Kind.POOL_MEMBER, member_id, done, what)
        del late[member_id]

    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await together(map(follow, list(late)))
    return list(late.values())


def listed(members: Sequence[CloudObject]) -> str:
    more = f" and {len(members) - _MOST_NAMED} more" if len(members) > _MOST_NAMED else ""
    return ", ".join(map(named, members[:_MOST_NAMED])) + more
