"""`AWS::EC2::SecurityGroup`."""

from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.resources.aws.dialect import Dialect
from hotseat.resources.base import Properties
from hotseat.resources.cloud_resource import entries
from hotseat.resources.neutron import security_groups
from hotseat.template.schema import LIST, MAP, STRING, Property

_TEXTS = ("CidrIp", "FromPort", "ToPort", "IpProtocol")
_SOURCES = ("SourceSecurityGroupId", "SourceSecurityGroupName")
_RULES = Property(
    LIST,
    updatable=True,
    items=Property(
        MAP,
        keys=dict.fromkeys((*_TEXTS, *_SOURCES), Property(STRING))
        | {"SourceSecurityGroupOwnerId": Property(STRING, ignored="a group's id is enough")},
    ),
)
_DIRECTIONS = {"SecurityGroupIngress": "ingress", "SecurityGroupEgress": "egress"}


class SecurityGroup(Dialect):
    """A Neutron security group. Unless it has a rule for egress, the cloud's defaults apply."""

    name = "AWS::EC2::SecurityGroup"
    kind = Kind.SECURITY_GROUP
    native = security_groups.SecurityGroup()
    properties = {
        "GroupDescription": Property(STRING, required=True),
        "VpcId": Property(STRING, ignored="a Neutron security group serves every network"),
        **dict.fromkeys(_DIRECTIONS, _RULES),
    }
    becomes = {"GroupDescription": "description"} | dict.fromkeys(_DIRECTIONS, "rules")

    def in_native_terms(self, properties: Properties) -> dict[str, Any]:
        rules = [
            _rule(given, direction)
            for name, direction in _DIRECTIONS.items()
            for given in entries(properties.get(name))
        ]
        return {"description": properties.get("GroupDescription"), "rules": rules}


def _rule(given: Properties, direction: str) -> dict[str, Any]:
    # To EC2, -1 means any protocol, port or ICMP type.
    block, low, high, protocol = (
        None if given.get(n) in ("-1", "") else given.get(n) for n in _TEXTS
    )
    source = next((given[name] for name in _SOURCES if given.get(name)), None)
    return {
        "direction": direction,
        "ethertype": "IPv6" if isinstance(block, str) and ":" in block else "IPv4",
        "protocol": protocol.lower() if isinstance(protocol, str) else protocol,
        "port_range_min": low if protocol else None,
        "port_range_max": high if protocol else None,
        "remote_ip_prefix": block,
        "remote_group_id": source,
        "remote_mode": "remote_group_id" if source else None,
    }
