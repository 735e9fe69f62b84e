"""QoS policies and their rules."""

from collections.abc import Hashable, Iterable

from hotseat.clouds.kinds import Kind
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import same
from hotseat.resources.neutron.common import NAME, QOS_RULES, TENANT_ID, NeutronResource
from hotseat.resources.shorthand import CHANGEABLE_TEXT, naming, one_of
from hotseat.template.constraints import Range
from hotseat.template.schema import BOOLEAN, INTEGER, STRING, Attribute, Property

_RULE = {"policy": naming(Kind.QOS_POLICY, required=True), "tenant_id": TENANT_ID}
_RATE = Property(INTEGER, required=True, updatable=True, constraints=(Range(min=0),))
_DSCP_MARKS = (0, *range(8, 41, 2), 46, 48, 56)


def _direction(*more: str) -> Property:
    allowed = one_of("egress", "ingress", *more)
    return Property(STRING, default="egress", updatable=True, constraints=allowed)


class QoSPolicy(NeutronResource):
    """A set of rules for the traffic of the networks and ports that name it."""

    name = "OS::Neutron::QoSPolicy"
    kind = Kind.QOS_POLICY
    properties = {
        "name": NAME,
        "description": CHANGEABLE_TEXT,
        "shared": Property(BOOLEAN, "Whether all projects see it.", default=False, updatable=True),
        "tenant_id": TENANT_ID,
    }
    attributes = {"rules": Attribute()}
    fields = same(*properties)


class Rule(NeutronResource):
    is_stateless = True
    references = {"policy": Kind.QOS_POLICY}

    def __init_subclass__(cls) -> None:
        cls.fields = same(*cls.properties) | {"policy": "qos_policy_id"}

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return [QOS_RULES]


class BandwidthLimitRule(Rule):
    """The most that a port may send or receive."""

    name = "OS::Neutron::QoSBandwidthLimitRule"
    kind = Kind.BANDWIDTH_LIMIT_RULE
    properties = _RULE | {
        "max_kbps": _RATE,
        "max_burst_kbps": Property(INTEGER, default=0, updatable=True, constraints=(Range(min=0),)),
        "direction": _direction(),
    }


class DscpMarkingRule(Rule):
    """The mark on the packets that a port sends."""

    name = "OS::Neutron::QoSDscpMarkingRule"
    kind = Kind.DSCP_MARKING_RULE
    properties = _RULE | {
        "dscp_mark": Property(
            INTEGER, required=True, updatable=True, constraints=one_of(*_DSCP_MARKS)
        )
    }


class MinimumBandwidthRule(Rule):
    """The bandwidth that a port's host must set aside for it."""

    name = "OS::Neutron::QoSMinimumBandwidthRule"
    kind = Kind.MINIMUM_BANDWIDTH_RULE
    properties = _RULE | {"min_kbps": _RATE, "direction": _direction()}


class MinimumPacketRateRule(Rule):
    """The rate of packets that a port's host must set aside for it."""

    name = "OS::Neutron::QoSMinimumPacketRateRule"
    kind = Kind.MINIMUM_PACKET_RATE_RULE
    properties = _RULE | {"min_kpps": _RATE, "direction": _direction("any")}
