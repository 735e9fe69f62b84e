"""Resources that make nothing: one to switch a type off, and one to try things with."""

from collections.abc import Collection

from hotseat.resources.base import Effect, Properties, ResourceType
from hotseat.resources.record import Record
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.schema import BOOLEAN, MAP, NUMBER, STRING, Attribute, Property
from hotseat.template.values import Path, Value

_NO_DELAY = "attributes and constraints are worked out at once"
_NO_CLIENT = "no cloud service is called"


class Nothing(ResourceType):
    """Takes any property, and gives null for any attribute. Map a type to it to switch that off."""

    name = "OS::Heat::None"
    takes_anything = True
    inert = True
    can_snapshot = True

    def effect(self, name: str, old: Properties, new: Properties) -> Effect:
        return Effect.NONE

    def attribute(self, record: Record, name: str, path: Path) -> Value:
        return None


class TestResource(ResourceType):
    """Takes time, fails or is replaced on request, to try out a template's order and updates."""

    name = "OS::Heat::TestResource"
    is_disposable = True
    properties = {
        "value": Property(STRING, "What `output` gives.", default="test_string", updatable=True),
        "update_replace_value": Property(STRING, "Any text. A change replaces the resource."),
        "fail": Property(BOOLEAN, "Fail to be made or updated.", default=False, updatable=True),
        "update_replace": Property(
            BOOLEAN, "A new `value` replaces the resource.", default=False, updatable=True
        ),
        "wait_secs": Property(
            NUMBER, "How long each action takes. Below 0, for ever.", default=0, updatable=True
        ),
        "action_wait_secs": Property(
            MAP,
            "How long one action takes, in place of `wait_secs`.",
            updatable=True,
            keys={
                action: Property(NUMBER, f"Seconds to {action}.", updatable=True)
                for action in ("create", "update", "delete")
            },
        ),
        "constraint_prop_secs": Property(NUMBER, default=0, updatable=True, ignored=_NO_DELAY),
        "attr_wait_secs": Property(NUMBER, default=0, updatable=True, ignored=_NO_DELAY),
        "client_name": Property(STRING, default="", updatable=True, ignored=_NO_CLIENT),
        "entity_name": Property(STRING, default="", updatable=True, ignored=_NO_CLIENT),
    }
    attributes = {"output": Attribute("The `value`, once it is made.", changes_with=("value",))}

    def effect(self, name: str, old: Properties, new: Properties) -> Effect:
        if name == "value" and new["update_replace"]:
            return Effect.REPLACE
        return super().effect(name, old, new)

    async def create(self, step: Step) -> None:
        await self._act(step, "create")

    async def update(self, step: Step, changed: Collection[str]) -> None:
        await self._act(step, "update")

    async def delete(self, step: Step) -> None:
        await _take_time(step, step.record.properties, "delete")

    async def _act(self, step: Step, action: str) -> None:
        step.record.attributes = {"output": step.properties["value"]}
        await _take_time(step, step.properties, action)
        if step.properties["fail"]:
            raise ResourceFailed("its property 'fail' is true")


async def _take_time(step: Step, properties: Properties, action: str) -> None:
    seconds = properties.get("action_wait_secs", {}).get(action, properties.get("wait_secs", 0))
    if seconds > 0:
        with step.waiting(f"for its {seconds:g} s to pass"):
            await step.sleep(seconds)
    # Until the operation's deadline. A resource that hangs can still be deleted.
    elif seconds < 0 and action != "delete":
        with step.waiting("for ever, as it is told to"):
            while True:
                await step.sleep(60)
