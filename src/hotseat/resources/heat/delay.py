"""`OS::Heat::Delay`."""

import random
import time

from hotseat.resources.base import Properties, ResourceType
from hotseat.resources.record import Verb
from hotseat.resources.shorthand import one_of
from hotseat.resources.step import Step
from hotseat.template.constraints import Range
from hotseat.template.schema import LIST, NUMBER, Property


def _number(description: str, default: float) -> Property:
    return Property(
        NUMBER, description, default=default, updatable=True, constraints=(Range(min=0),)
    )


class Delay(ResourceType):
    """Takes some time, so that what depends on it begins later."""

    name = "OS::Heat::Delay"
    is_disposable = True
    properties = {
        "min_wait": _number("Seconds.", 0),
        "max_jitter": _number("Up to this many seconds more, at random.", 0),
        "jitter_multiplier": _number("A factor on that, such as a group's size.", 1.0),
        "actions": Property(
            LIST,
            "When it waits.",
            default=["CREATE"],
            updatable=True,
            constraints=one_of("CREATE", "DELETE", "SUSPEND", "RESUME"),
        ),
    }

    def least_seconds(self, properties: Properties) -> float:
        least, actions = properties["min_wait"], properties["actions"]
        is_sure = isinstance(least, int | float) and isinstance(actions, list)
        return least if is_sure and Verb.CREATE in actions else 0

    async def create(self, step: Step) -> None:
        await _wait(step, Verb.CREATE)

    async def delete(self, step: Step) -> None:
        await _wait(step, Verb.DELETE)

    async def suspend(self, step: Step) -> None:
        await _wait(step, Verb.SUSPEND)

    async def resume(self, step: Step) -> None:
        await _wait(step, Verb.RESUME)


async def _wait(step: Step, action: Verb) -> None:
    """An operation that is taken up again waits only for what was left."""
    given, data = step.properties, step.record.data
    if action not in given.get("actions", ()):
        return
    occasion = f"{action} {step.operation_id}"
    if data.get("occasion") != occasion:
        jitter = random.uniform(0, given["max_jitter"] * given["jitter_multiplier"])
        data |= {"occasion": occasion, "until": time.time() + given["min_wait"] + jitter}
        await step.save()
    left = max(data["until"] - time.time(), 0)
    with step.waiting(f"for its {left:.0f} s to pass"):
        await step.sleep(left)
