"""Which project made what in the embedded cloud, as far as the store knows."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hotseat.store.store import Store


def makers(store: "Store", site: str) -> dict[str, str]:
    """Projects by token and by id. Events tell of what outlived its stack, or left it."""
    stacks = [stack for stack in store.stacks(deleted=True) if stack.site == site]
    events = [
        (event.id, event.physical_id, stack.project_id)
        for stack in stacks
        for event in store.events.of(stack.id)
        if event.physical_id
    ]
    # The first to mention an id made it. Later ones may only have looked it up.
    found = {object_id: project for _, object_id, project in sorted(events, reverse=True)}
    for stack in stacks:
        for record in store.records(stack.id):
            for part in () if record.external else record.parts.values():
                found |= dict.fromkeys(filter(None, (part.token, part.id)), stack.project_id)
    return found
