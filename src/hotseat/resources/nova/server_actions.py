"""The actions on a server that take a while, each of which is safe to ask for again."""

from collections.abc import Collection
from typing import Any

from hotseat.clouds.interface import CloudObject, Conflict, NoReply
from hotseat.clouds.kinds import Kind
from hotseat.resources.cloud_resource import id_of, resolve
from hotseat.resources.nova.server_status import (
    failure_in,
    flavor_and_image,
    has_flavor,
    is_at_rest,
)
from hotseat.resources.nova.user_data import encoded_user_data
from hotseat.resources.record import MAIN
from hotseat.resources.step import ResourceFailed, Step

_LOST_REPLIES = 3


async def resize(step: Step, found: CloudObject) -> CloudObject:
    flavor_id = await resolve(step, Kind.FLAVOR, step.properties["flavor"])
    flavor = await step.read(Kind.FLAVOR, flavor_id) or {"name": flavor_id}
    if has_flavor(found, flavor):
        return found
    aim = {"host": step.host} if step.host else {}
    found = await perform(step, found, "resize", flavorRef=flavor_id, **aim)
    if found["status"] == "VERIFY_RESIZE":
        found = await perform(step, found, "confirmResize")
    if not has_flavor(found, flavor):
        raise ResourceFailed(f"the cloud did not resize the server to {flavor['name']}")
    return found


async def rebuild(step: Step, found: CloudObject, changed: Collection[str]) -> CloudObject:
    wanted, renews = step.properties, "user_data" in changed
    image_id = await resolve(step, Kind.IMAGE, wanted["image"])
    if not renews and flavor_and_image(found)["image"] == image_id:
        return found
    arguments = {
        "user_data": renews and await encoded_user_data(step),
        "preserve_ephemeral": wanted["image_update_policy"] == "REBUILD_PRESERVE_EPHEMERAL",
        "adminPass": wanted.get("admin_pass"),
        "run": step.run_servers and step.stack_id,
    }
    given = {name: value for name, value in arguments.items() if value}
    if renews:
        given.setdefault("user_data", None)
    found = await perform(step, found, "rebuild", imageRef=image_id, **given)
    if flavor_and_image(found)["image"] != image_id:
        raise ResourceFailed(f"the cloud did not rebuild the server from {wanted['image']}")
    return found


async def keep_image(step: Step) -> None:
    """For `deletion_policy: Snapshot`. Raises, rather than let a disk go without its image."""
    record, main = step.record, step.record.parts.get(MAIN)
    if record.deletion_policy != "Snapshot" or not (main and main.id):
        return
    if not (found := await step.read(Kind.SERVER, main.id)):
        del record.parts[MAIN]  # Were it there after all, it would go without an image.
        return
    never_ran = not record.attributes and found["status"] in ("BUILD", "ERROR")
    if never_ran or found.get("OS-EXT-STS:task_state") == "deleting":
        return
    # An earlier run of this operation may have taken it. That of another would be stale.
    name = f"{step.name}-{main.id[:8]}-{step.operation_id[:8]}"
    if not (images := await step.search(Kind.IMAGE, name=name)):
        try:
            await step.act(Kind.SERVER, main.id, "createImage", name=name)
        except Conflict as refusal:
            raise Conflict(f"no image can be taken of it, so it is kept: {refusal}") from None
        images = await step.search(Kind.IMAGE, name=name)
    if not images:
        raise ResourceFailed("the cloud took no image of the server, so it is kept")
    image = await step.until(
        Kind.IMAGE,
        images[0]["id"],
        lambda seen: seen["status"] not in ("queued", "saving"),
        "to be saved",
    )
    if image["status"] != "active":
        raise ResourceFailed(f"its image ended in status {image['status']}, so it is kept")
    step.note(f"its disk is kept in image {name}")


async def perform(step: Step, before: CloudObject, action: str, **arguments: Any) -> CloudObject:
    """After a lost reply it is asked for again, unless the server shows that it was done."""
    for tries_left in reversed(range(_LOST_REPLIES)):
        try:
            await step.act(Kind.SERVER, id_of(step), action, **arguments)
            break
        except NoReply:
            if _condition(await at_rest(step)) != _condition(before):
                break
            if not tries_left:
                raise
    found = await at_rest(step)
    if action == "confirmResize" and found["status"] == "VERIFY_RESIZE":
        await step.until(Kind.SERVER, found["id"], lambda seen: seen["status"] != "VERIFY_RESIZE")
        found = await at_rest(step)
    step.record.host = found["host"]
    return found


def _condition(server: CloudObject) -> tuple[Any, ...]:
    return server["status"], server["host"], flavor_and_image(server)


async def at_rest(step: Step) -> CloudObject:
    """The server, once it has no task. Raises if it has broken down."""

    def is_over(seen: CloudObject) -> bool:
        if failure := failure_in(seen):
            raise ResourceFailed(failure)
        return is_at_rest(seen)

    if (found := await step.read(Kind.SERVER, id_of(step))) is None:
        raise ResourceFailed(f"server {id_of(step)} no longer exists")
    return found if is_over(found) else await step.until(Kind.SERVER, found["id"], is_over)
