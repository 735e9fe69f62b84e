"""Labels under which Neutron counts the traffic through a project's routers."""

from ipaddress import ip_network
from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.resources import slots
from hotseat.resources.cloud_resource import same
from hotseat.resources.neutron.common import NeutronResource
from hotseat.resources.shorthand import TEXT, one_of
from hotseat.template.schema import BOOLEAN, STRING, Attribute, Property
from hotseat.template.values import UNKNOWN


class MeteringLabel(NeutronResource):
    """A name under which traffic is counted."""

    name = "OS::Neutron::MeteringLabel"
    kind = Kind.METERING_LABEL
    properties = {"name": TEXT, "description": TEXT, "shared": Property(BOOLEAN, default=False)}
    attributes = dict.fromkeys(properties, Attribute())
    fields = same(*properties)


class MeteringRule(NeutronResource):
    """Which traffic counts under a label."""

    name = "OS::Neutron::MeteringRule"
    kind = Kind.METERING_RULE
    is_stateless = True
    properties = {
        "metering_label_id": Property(STRING, "Its name or id.", required=True),
        "remote_ip_prefix": Property(STRING, required=True),
        "direction": Property(STRING, default="ingress", constraints=one_of("ingress", "egress")),
        "excluded": Property(BOOLEAN, "Whether it is left out of the count.", default=False),
    }
    attributes = dict.fromkeys(properties, Attribute())
    fields = same(*properties)
    references = {"metering_label_id": Kind.METERING_LABEL}

    def translate(self, properties: dict[str, Any]) -> dict[str, Any]:
        """Into Neutron's spelling, by which alone a rule can be found again."""
        prefix = properties.get("remote_ip_prefix")
        if slots.block(prefix) is UNKNOWN:
            return properties
        return properties | {"remote_ip_prefix": str(ip_network(str(prefix), strict=False))}
