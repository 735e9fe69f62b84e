"""`OS::Heat::DeployedServer`."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from hotseat.resources.base import Lookups, Properties, ResourceType
from hotseat.resources.nova.server_schema import PROPERTIES
from hotseat.resources.record import Record
from hotseat.resources.shorthand import CHANGEABLE_TEXT
from hotseat.resources.signals.agent import AGENT, DEPLOYED, agent_settings, check_agent_settings
from hotseat.resources.step import Step
from hotseat.template.schema import MAP, Attribute, Finding, Property


class DeployedServer(ResourceType):
    """A machine that stands already. Once its agent has these settings, deployments run on it."""

    name = DEPLOYED
    properties = {
        "name": CHANGEABLE_TEXT,
        "metadata": Property(MAP, updatable=True, ignored="no Nova holds it"),
        "software_config_transport": replace(
            PROPERTIES["software_config_transport"], ignored="an agent always polls one URL"
        ),
        "deployment_swift_data": PROPERTIES["deployment_swift_data"],
    }
    attributes = {
        "name": Attribute(),
        "os_collect_config": Attribute("The settings for its agent.", secret=True),
    }

    def predict(self, properties: Properties) -> dict[str, Any]:
        return {"name": properties["name"]} if properties.get("name") else {}

    def check_creation(self, record: Record, lookups: Lookups) -> Iterable[Finding]:
        return check_agent_settings(record.metadata if isinstance(record.metadata, dict) else {})

    async def create(self, step: Step) -> None:
        record = step.record
        record.data[AGENT] = agent_settings(record.metadata, await step.signal_url())
        record.attributes = {"os_collect_config": record.data[AGENT]}
        await self.update(step, ())

    async def update(self, step: Step, changed: Collection[str]) -> None:
        step.record.attributes["name"] = step.properties.get("name") or step.name
