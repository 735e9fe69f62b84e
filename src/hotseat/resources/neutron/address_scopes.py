"""Address scopes."""

from hotseat.clouds.kinds import Kind
from hotseat.resources.cloud_resource import same
from hotseat.resources.neutron.common import NAME, NeutronResource
from hotseat.template.constraints import AllowedValues, Custom
from hotseat.template.schema import BOOLEAN, INTEGER, STRING, Property


class AddressScope(NeutronResource):
    """A space of addresses within which no two subnet pools overlap."""

    name = "OS::Neutron::AddressScope"
    kind = Kind.ADDRESS_SCOPE
    properties = {
        "name": NAME,
        "ip_version": Property(INTEGER, default=4, constraints=(AllowedValues((4, 6)),)),
        "shared": Property(
            BOOLEAN, "Whether every project may use it.", default=False, updatable=True
        ),
        "tenant_id": Property(
            STRING,
            "The project that owns it. Only an admin may set this.",
            constraints=(Custom("keystone.project"),),
        ),
    }
    fields = same("name", "ip_version", "shared", "tenant_id")
