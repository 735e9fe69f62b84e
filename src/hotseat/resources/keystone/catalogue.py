"""Regions, services and their endpoints."""

from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.resources.cloud_resource import CloudResource, same
from hotseat.resources.shorthand import CHANGEABLE_TEXT, ENABLED, TEXT, naming, one_of
from hotseat.resources.step import Step
from hotseat.template.schema import STRING, Property

_NEEDED = Property(STRING, required=True, updatable=True)


class Region(CloudResource):
    """A place where services have endpoints."""

    name = "OS::Keystone::Region"
    kind = Kind.REGION
    properties = {
        "id": TEXT,
        "parent_region": naming(Kind.REGION, updatable=True),
        "description": CHANGEABLE_TEXT,
        "enabled": ENABLED,
    }
    fields = same(*properties) | {"parent_region": "parent_region_id"}
    references = {"parent_region": Kind.REGION}

    async def spec(self, step: Step) -> dict[str, Any]:
        return {"id": step.name} | await super().spec(step)


class Service(CloudResource):
    """An entry of the catalogue."""

    name = "OS::Keystone::Service"
    kind = Kind.SERVICE
    properties = {
        "name": CHANGEABLE_TEXT,
        "description": CHANGEABLE_TEXT,
        "type": _NEEDED,
        "enabled": ENABLED,
    }
    fields = same(*properties)


class Endpoint(CloudResource):
    """A URL of a service."""

    name = "OS::Keystone::Endpoint"
    kind = Kind.ENDPOINT
    is_stateless = True
    properties = {
        "name": CHANGEABLE_TEXT,
        "region": naming(Kind.REGION, updatable=True),
        "service": naming(Kind.SERVICE, required=True, updatable=True),
        "interface": Property(
            STRING, required=True, updatable=True, constraints=one_of("public", "internal", "admin")
        ),
        "url": _NEEDED,
        "enabled": ENABLED,
    }
    fields = same(*properties) | {"region": "region_id", "service": "service_id"}
    references = {"region": Kind.REGION, "service": Kind.SERVICE}
