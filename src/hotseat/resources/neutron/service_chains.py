"""The two types of service function chaining that Heat offers on every cloud."""

from hotseat.clouds.kinds import Kind
from hotseat.resources.cloud_resource import same
from hotseat.resources.neutron.common import CIDR, NAME, NeutronResource
from hotseat.resources.shorthand import CHANGEABLE_TEXT, naming, one_of
from hotseat.template.constraints import Range
from hotseat.template.schema import INTEGER, MAP, STRING, Property

_ENDS = ("source", "destination")


class FlowClassifier(NeutronResource):
    """Says which traffic enters a chain of service functions."""

    name = "OS::Neutron::FlowClassifier"
    kind = Kind.FLOW_CLASSIFIER
    properties = {
        "name": NAME,
        "description": CHANGEABLE_TEXT,
        "protocol": Property(STRING, constraints=one_of("tcp", "udp", "icmp")),
        "ethertype": Property(STRING, default="IPv4", constraints=one_of("IPv4", "IPv6")),
        **{f"{end}_ip_prefix": Property(STRING, constraints=CIDR) for end in _ENDS},
        **{
            f"{end}_port_range_{bound}": Property(INTEGER, constraints=(Range(1, 65535),))
            for end in _ENDS
            for bound in ("min", "max")
        },
        **{f"logical_{end}_port": naming(Kind.PORT) for end in _ENDS},
        "l7_parameters": Property(MAP),
    }
    fields = same(*properties)
    references = {f"logical_{end}_port": Kind.PORT for end in _ENDS}


class PortPair(NeutronResource):
    """The ports by which traffic enters and leaves one service function."""

    name = "OS::Neutron::PortPair"
    kind = Kind.PORT_PAIR
    references = dict.fromkeys(("ingress", "egress"), Kind.PORT)
    properties = {
        "name": NAME,
        "description": CHANGEABLE_TEXT,
        **dict.fromkeys(references, naming(Kind.PORT, required=True)),
        "service_function_parameters": Property(MAP, default={"correlation": None}),
    }
    fields = same(*properties)
