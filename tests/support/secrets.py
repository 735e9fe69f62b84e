"""A stack of every type with a secret in every property, and ways to look for those secrets."""

import json
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from itertools import product
from urllib.parse import quote

from hotseat.api.app import all_routes
from hotseat.api.http.routing import Access
from hotseat.resources.registry import find_type, type_names
from hotseat.template.constraints import AllowedValues, Custom, Range
from hotseat.template.schema import BOOLEAN, INTEGER, LIST, MAP, NUMBER
from support.harness import HEADER
from support.stacks import attr, ref, resource

WORD = "s3cret"
MARKED = re.compile(rf"{WORD}[\w-]*|10\.213\.\d+\.\d\d?\b|(?<![\w.:/-])17\d\d\d(?![\w-])", re.I)
"""Text, an address or a number that only a secret has. The cloud gives addresses from 100 up."""


@dataclass(frozen=True)
class Public:
    """A value that is written out, since it names something in the plan."""

    value: object


@dataclass(frozen=True)
class Address:
    """On the subnet, which is another in each version of the stack."""

    end: object


ANY_VALUE, LEFT_OUT = object(), object()
NET, SUBNET, ROUTER = ref("OS-Neutron-Net"), ref("OS-Neutron-Subnet"), ref("OS-Neutron-Router")
SERVER, CONFIG = ref("OS-Nova-Server"), ref("OS-Heat-SoftwareConfig")
GROUP, LAUNCH = ref("OS-Heat-AutoScalingGroup"), ref("AWS-AutoScaling-LaunchConfiguration")
MEMBER = {"type": Public("OS::Heat::TestResource"), "properties": {"value": ANY_VALUE}}
INNER = {
    "heat_template_version": "2021-04-16",
    "parameters": {"p": {"type": "string"}},
    "resources": {"v": resource("OS::Heat::Value", value={"get_param": "p"})},
    "outputs": {"o": {"value": attr("v", "value")}},
}


def _without(names):
    return dict.fromkeys(names.split(), LEFT_OUT)


_SERVER = _without("block_device_mapping block_device_mapping_v2 scheduler_hints loadBalancers") | {
    "flavor": ref("OS-Nova-Flavor"),
    "key_name": ref("OS-Nova-KeyPair"),
    "networks": [{"network": NET, "tag": ANY_VALUE}],
    "security_groups": [ref("OS-Neutron-SecurityGroup")],
    "user_data": ref("OS-Heat-MultipartMime"),
    "user_data_format": "SOFTWARE_CONFIG",
}
_INSTANCE = _without(
    "BlockDeviceMappings InstanceId SecurityGroups SecurityGroupIds NetworkInterfaces Volumes "
    "PrivateIpAddress Pools"
) | {"InstanceType": "m1.tiny", "SubnetId": SUBNET}
_INSTANCES = _without("LoadBalancerNames InstanceId") | {
    "LaunchConfigurationName": LAUNCH,
    "VPCZoneIdentifier": [SUBNET],
    **dict.fromkeys(("Size", "MinSize", "MaxSize", "DesiredCapacity"), 1),
}
_DEPLOYMENT = {"config": CONFIG, "server": SERVER, "servers": {"a": SERVER}}
_MONITOR = {
    "type": "HTTP",
    "delay": 2,
    "timeout": 1,
    "url_path": f"/{WORD}",
    "expected_codes": "200",
}
_ALARM = _without("alarm_queues ok_queues insufficient_data_queues") | {
    "alarm_actions": [attr("OS-Heat-ScalingPolicy", "alarm_url")],
    "aggregation_method": "mean",
}
_NEUTRON = _without("value_specs tenant_id qos_policy") | {"admin_state_up": True}


def _balancing(dialect, end):
    def own(name):
        return ref(f"{dialect}::{name}".replace("::", "-"))

    samples = {
        "LoadBalancer": {"vip_subnet": SUBNET, "vip_address": Address(end)}
        | _without("provider flavor"),
        "Listener": {"loadbalancer": own("LoadBalancer"), "protocol": "HTTP"}
        | _without("default_pool default_tls_container_ref sni_container_refs"),
        "Pool": {"listener": own("Listener"), "protocol": "HTTP", "loadbalancer": LEFT_OUT}
        | {"session_persistence": {"type": "APP_COOKIE", "cookie_name": ANY_VALUE}},
        "PoolMember": {"pool": own("Pool"), "subnet": SUBNET},
        "HealthMonitor": _MONITOR | {"pool": own("Pool")},
        "L7Policy": {"listener": own("Listener"), "action": "REDIRECT_TO_URL", "position": 1}
        | {"redirect_url": f"http://{WORD}.test/", "redirect_pool": LEFT_OUT},
        "L7Rule": {"l7policy": own("L7Policy"), "type": "HEADER", "compare_type": "EQUAL_TO"},
    }
    return {f"{dialect}::{name}": sample for name, sample in samples.items()}


# By a pattern of type names, what cannot be made up from the schema. What is left out, because it
# cannot be built beside the rest, is still given in the stack that is refused.
SAMPLES = {
    ".*": _without("availability_zone AvailabilityZone tenant_id"),
    ".*Valet::.*": {"level": "host", "resources": [SERVER], "group": ref("OS-Valet-Group")},
    "OS::Valet::Group": {"name": Public("shared"), "members": LEFT_OUT},
    ".*::Server": _SERVER,
    "AWS::EC2::Instance|.*::ScaledResource|.*::LaunchConfiguration": _INSTANCE,
    "AWS::.*::AutoScalingGroup|.*::InstanceGroup": _INSTANCES | {"AvailabilityZones": ["nova"]},
    "AWS::.*::ScalingPolicy": {"AutoScalingGroupName": GROUP, "MinAdjustmentStep": LEFT_OUT},
    "AWS::.*::WaitCondition": {"Handle": ref("AWS-CloudFormation-WaitConditionHandle"), "Count": 1},
    "AWS::EC2::SecurityGroup": _without("VpcId SecurityGroupEgress")
    | {"SecurityGroupIngress": [{"CidrIp": Address("0/24"), "IpProtocol": "tcp"}]},
    "OS::Aodh::.*": _ALARM,
    ".*ByResourcesAlarm": {"query": json.dumps({"=": {"server_group": WORD}})},
    ".*::LBMemberHealthAlarm": {"pool": ref("OS-Octavia-Pool"), "autoscaling_group_id": GROUP},
    "OS::Cinder::Volume": _without("snapshot_id backup_id source_volid") | {"size": 1},
    "OS::Cinder::VolumeAttachment": {"instance_uuid": SERVER, "volume_id": ref("OS-Cinder-Volume")},
    "OS::Heat::AutoScalingGroup": {"resource": MEMBER, "rolling_updates": {"pause_time": 0}}
    | dict.fromkeys(("min_size", "max_size", "desired_capacity"), 1),
    ".*::MultipartMime": {"parts": [{"config": CONFIG, "filename": ANY_VALUE}]},
    ".*::RandomString": {"length": 32, "sequence": LEFT_OUT},
    ".*::ResourceChain": {
        "resources": [MEMBER["type"]],
        "resource_properties": MEMBER["properties"],
    },
    ".*::ResourceGroup": {"count": 1, "resource_def": MEMBER | {"metadata": {"k": ANY_VALUE}}},
    "OS::Heat::ScalingPolicy": {"auto_scaling_group_id": GROUP, "min_adjustment_step": LEFT_OUT},
    ".*Deployment.*": _DEPLOYMENT,
    "OS::Heat::Stack": {"template": Public(json.dumps(INNER)), "parameters": {"p": ANY_VALUE}}
    | {"context": {"ca_cert": ANY_VALUE}},
    ".*::SwiftSignal": {"handle": ref("OS-Heat-SwiftSignalHandle"), "count": 1},
    "OS::Heat::WaitCondition": {"handle": ref("OS-Heat-WaitConditionHandle"), "count": 1},
    ".*::TestResource": _without("action_wait_secs client_name entity_name")
    | dict.fromkeys(("wait_secs", "constraint_prop_secs", "attr_wait_secs"), 0),
    "OS::Neutron::.*": _NEUTRON,
    ".*::ExtraRoute": {"router_id": ROUTER, "destination": "10.213.99.0/24", "nexthop": Address(9)},
    "OS::Neutron::FloatingIP": {"floating_network": ref("OS-Neutron-ProviderNet")}
    | _without("floating_subnet port_id fixed_ip_address floating_ip_address"),
    "OS::Neutron::FloatingIPAssociation": {"floatingip_id": ref("OS-Neutron-FloatingIP")}
    | {"port_id": ref("OS-Neutron-Port"), "fixed_ip_address": Address(10)},
    "OS::Neutron::HealthMonitor": _MONITOR,
    "OS::Neutron::LoadBalancer": {"pool_id": ref("OS-Neutron-Pool"), "members": [SERVER]},
    "OS::Neutron::Net": {"port_security_enabled": True, "dhcp_agent_ids": LEFT_OUT},
    "OS::Neutron::Pool": {"subnet": SUBNET, "protocol": "HTTP", "provider": LEFT_OUT}
    | {"monitors": [ref("OS-Neutron-HealthMonitor")]}
    | {"vip": {"name": ANY_VALUE, "address": Address(11), "protocol_port": 17999}},
    "OS::Neutron::PoolMember": {"pool_id": ref("OS-Neutron-Pool")},
    "OS::Neutron::Port": {"network": NET, "fixed_ips": [{"ip_address": Address(10)}]}
    | {"port_security_enabled": True}
    | _without("security_groups device_id device_owner"),
    "OS::Neutron::ProviderNet": {"network_type": "flat", "router_external": True}
    | {"availability_zone_hints": [f"{WORD}-zone"], "segmentation_id": LEFT_OUT},
    "OS::Neutron::Router": _without("external_gateway_info l3_agent_id l3_agent_ids"),
    ".*::RouterGateway": {"router_id": ROUTER, "network": ref("OS-Neutron-ProviderNet")},
    ".*::RouterInterface": {"router": ROUTER, "subnet": SUBNET, "port": LEFT_OUT},
    "OS::Neutron::SecurityGroup": {
        "rules": [{"remote_ip_prefix": Address("0/24"), "description": ANY_VALUE}]
    },
    ".*::SecurityGroupRule": {"security_group": ref("OS-Neutron-SecurityGroup")}
    | {"protocol": "tcp", "remote_group": LEFT_OUT},
    "OS::Neutron::Subnet": {"network": NET, "gateway_ip": Address(1), "ip_version": 4}
    | {"allocation_pools": [{"start": Address(100), "end": Address(200)}]}
    | {"dns_nameservers": [Address(2)]}
    | _without("subnetpool prefixlen ipv6_ra_mode ipv6_address_mode segment"),
    ".*::Trunk": {"port": ref("spare"), "sub_ports": LEFT_OUT},
    ".*::Flavor": _without("tenants swap ephemeral")
    | {"vcpus": 1, "ram": 64, "disk": 1, "is_public": True, "extra_specs": {"hw:k": ANY_VALUE}},
    "OS::Nova::FloatingIP": {"pool": ref("OS-Neutron-ProviderNet")},
    "OS::Nova::FloatingIPAssociation": {"server_id": SERVER}
    | {"floating_ip": ref("OS-Nova-FloatingIP")},
    ".*::HostAggregate": _without("hosts"),
    ".*::KeyPair": {"public_key": f"ssh-rsa {WORD}", "user": LEFT_OUT},
    ".*::ServerGroup": {"policies": ["anti-affinity"]},
    **_balancing("OS::Octavia", 12),
    **_balancing("OS::Neutron::LBaaS", 13),
    "Rackspace::AutoScale::Group": {
        "groupConfiguration": {
            "name": ANY_VALUE,
            "cooldown": 0,
            "minEntities": 1,
            "maxEntities": 1,
        },
        "launchConfiguration": {
            "type": "launch_server",
            "args": {
                "server": dict.fromkeys(("name", "imageRef", "user_data"), ANY_VALUE)
                | {"flavorRef": "m1.tiny", "networks": [{"uuid": NET}]}
            },
        },
    },
    "Rackspace::.*::ScalingPolicy": {"group": ref("Rackspace-AutoScale-Group"), "type": "webhook"}
    | _without("changePercent desiredCapacity args"),
    ".*::WebHook": {"policy": ref("Rackspace-AutoScale-ScalingPolicy")},
    ".*::LBNode": {"load_balancer": ref("Rackspace-Cloud-LoadBalancer"), "draining_timeout": 0},
    "Rackspace::Cloud::LoadBalancer": {
        "protocol": "HTTP",
        "virtualIps": [{"type": "PUBLIC", "ipVersion": "IPV4"}],
    }
    | {"nodes": [{"addresses": [Address(14)], "port": 17998}]}
    | {"accessList": [{"address": Address(15), "type": "DENY"}]}
    | _without("sslTermination healthMonitor connectionThrottle"),
}
PROJECT, VPC = ref("OS-Keystone-Project"), ref("AWS-EC2-VPC")
SECRET, INSTANCE = ref("OS-Barbican-Secret"), ref("AWS-EC2-Instance")
VOLUME_TYPE, ROLE = ref("OS-Cinder-VolumeType"), ref("OS-Keystone-Role")
SAMPLES |= {
    "AWS::CloudFormation::Stack": {"TemplateURL": Public({"get_param": "url"})}
    | {"Parameters": {"word": ANY_VALUE}},
    "AWS::CloudWatch::Alarm": _without("OKActions InsufficientDataActions")
    | {"AlarmActions": [ref("AWS-AutoScaling-ScalingPolicy")], "Period": 17040}
    | {"EvaluationPeriods": 17041, "Threshold": 17042}
    | {"Dimensions": [{"Name": "AutoScalingGroupName", "Value": GROUP}]},
    "AWS::EC2::EIP": _without("InstanceId"),
    "AWS::EC2::EIPAssociation": _without("AllocationId NetworkInterfaceId")
    | {"EIP": ref("AWS-EC2-EIP"), "InstanceId": INSTANCE},
    "AWS::EC2::NetworkInterface": {"SubnetId": SUBNET, "PrivateIpAddress": Address(16)}
    | _without("GroupSet"),
    "AWS::EC2::(RouteTable|Subnet|VPC|VPCGatewayAttachment)": _without("VpnGatewayId")
    | {"VpcId": VPC, "CidrBlock": "10.213.98.0/24"}
    | {"InternetGatewayId": ref("AWS-EC2-InternetGateway")},
    "AWS::EC2::Subnet": {"CidrBlock": "10.213.98.128/25"},  # The cloud gives its gateway.
    ".*::SubnetRouteTableAssociation": {"RouteTableId": ref("AWS-EC2-RouteTable")}
    | {"SubnetId": ref("AWS-EC2-Subnet")},
    "AWS::EC2::Volume": {"AvailabilityZone": "az1", "Size": 1, "SnapshotId": LEFT_OUT},
    "AWS::EC2::VolumeAttachment": {"InstanceId": ref("steady"), "VolumeId": ref("AWS-EC2-Volume")}
    | {"Device": "/dev/vdc"},
    "AWS::ElasticLoadBalancing::LoadBalancer": _without("SecurityGroups")
    | {"Listeners": [{"LoadBalancerPort": 17997, "InstancePort": 17996, "Protocol": "HTTP"}]}
    | {"Instances": [INSTANCE], "Subnets": [SUBNET], "AvailabilityZones": ["az1"]}
    | {
        "HealthCheck": {"Target": f"HTTP:17996/{WORD}", "Interval": 5, "Timeout": 2}
        | {"HealthyThreshold": 2, "UnhealthyThreshold": 2}
    },
    "AWS::IAM::AccessKey": {"UserName": ref("AWS-IAM-User")},
    "AWS::IAM::User": {"Policies": [Public("OS-Heat-AccessPolicy")]},
    "AWS::RDS::DBInstance": {"DBName": f"{WORD}db", "MasterUsername": f"{WORD}user"}
    | {
        "MasterUserPassword": f"{WORD}word",
        "AllocatedStorage": 5,
        "Port": "17994",
        "KeyName": LEFT_OUT,
    },
    "OS::Aodh::CompositeAlarm": {
        "composite_rule": {
            "operator": "or",
            "rules": [
                {"type": "gnocchi_resources_threshold", "metric": ANY_VALUE, "threshold": 17995}
                | {"resource_id": SERVER, "resource_type": ANY_VALUE, "aggregation_method": "mean"}
            ]
            * 2,
        }
    },
    "OS::Barbican::.*": {
        "expiration": "2999-01-01T00:00:00",
        "secrets": [{"name": ANY_VALUE, "ref": SECRET}],
    }
    | {"private_key_ref": SECRET, "certificate_ref": ref("other"), "public_key_ref": ref("other")}
    | _without("private_key_passphrase_ref intermediates_ref")
    | _without("request_type source_container_ref subject_dn ca_id profile request_data")
    | _without("payload_content_encoding pass_phrase"),
    "OS::Barbican::Order": {"type": "key", "algorithm": "aes", "bit_length": 256},
    ".*::(EncryptedVolumeType|QoSAssociation)": {"volume_type": VOLUME_TYPE}
    | {"volume_types": [VOLUME_TYPE], "qos_specs": ref("OS-Cinder-QoSSpecs")},
    ".*::Quota": {"project": PROJECT},
    ".*::VolumeType": {"is_public": False, "projects": [PROJECT]},
    "OS::Designate::Zone": {"name": f"{WORD}.test.", "email": f"{WORD}@example.test"}
    | _without("primaries"),
    "OS::Designate::RecordSet": {"zone": ref("OS-Designate-Zone"), "type": "TXT"},
    "OS::Glance::WebImage": {"location": f"http://127.0.0.1:9/{WORD}", "visibility": "shared"}
    | {"active": True, "protected": False}
    | _without("id kernel_id ramdisk_id owner"),
    "OS::Heat::AccessPolicy": {"AllowedResources": [Public("OS-Nova-Server")]},
    "OS::Heat::Delay": {"min_wait": 0, "max_jitter": 0, "actions": ["CREATE"]},
    "OS::Heat::DeployedServer": _without("deployment_swift_data"),
    "OS::Keystone::.*": {"domain": ref("OS-Keystone-Domain"), "default_project": PROJECT}
    | {"roles": [{"role": ROLE, "project": PROJECT}], "groups": [ref("OS-Keystone-Group")]}
    | {"region": ref("OS-Keystone-Region"), "service": ref("OS-Keystone-Service")}
    | {"user": ref("OS-Keystone-User"), "group": ref("OS-Keystone-Group")}
    | _without("parent parent_region"),
    ".*RoleAssignment": {"roles": [{"role": ROLE, "domain": ref("OS-Keystone-Domain")}]},
    "OS::Manila::Share": {"share_network": ref("OS-Manila-ShareNetwork"), "snapshot": LEFT_OUT}
    | {"share_type": ref("OS-Manila-ShareType")},
    "OS::Manila::ShareNetwork": {"neutron_network": NET, "neutron_subnet": SUBNET}
    | {"security_services": [ref("OS-Manila-SecurityService")], "nova_network": LEFT_OUT},
    ".*::ExtraRouteSet": {"router": ROUTER}
    | {"routes": [{"destination": "10.213.97.0/24", "nexthop": Address(9)}]},
    ".*::FloatingIPPortForward": {"floating_ip": ref("forwarding"), "protocol": "tcp"}
    | {"internal_port": ref("OS-Neutron-Port"), "internal_ip_address": Address(10)},
    ".*::(FlowClassifier|PortPair)": dict.fromkeys(
        ("logical_source_port", "logical_destination_port", "ingress", "egress"), ref("spare")
    ),
    ".*::MeteringRule": {"metering_label_id": ref("OS-Neutron-MeteringLabel")}
    | {"remote_ip_prefix": Address("0/24")},
    ".*::NetworkGateway": {"connections": [{"network": NET}]},
    ".*::QoS.*Rule": {"policy": ref("OS-Neutron-QoSPolicy")},
    ".*::RBACPolicy": {"object_type": "network", "object_id": NET, "action": "access_as_shared"},
    ".*::Segment": {"network": ref("stable"), "network_type": "vlan", "segmentation_id": 7},
    ".*::SubnetPool": {
        "prefixes": ["10.213.96.0/24"],
        "address_scope": ref("OS-Neutron-AddressScope"),
    }
    | {"min_prefixlen": 24, "default_prefixlen": 26, "max_prefixlen": 28},
    "OS::Octavia::(Flavor|AvailabilityZone).*": {"flavor_profile": ref("OS-Octavia-FlavorProfile")}
    | {"availability_zone_profile": ref("OS-Octavia-AvailabilityZoneProfile")},
}
_SUPPORT = {
    "steady": resource("OS::Nova::Server", flavor="m1.tiny", image="cirros"),
    "other": resource("OS::Barbican::Secret"),
    "forwarding": resource(
        "OS::Neutron::FloatingIP", floating_network=ref("OS-Neutron-ProviderNet")
    ),
    "stable": resource("OS::Neutron::Net"),
    "spare": resource("OS::Neutron::Port", network=ref("stable")),
    "outside": resource(
        "OS::Neutron::Subnet", network=ref("OS-Neutron-ProviderNet"), cidr="192.0.2.0/24"
    ),
}


def _is_call(value):
    return isinstance(value, dict) and not value.keys().isdisjoint(("get_resource", "get_attr"))


class EveryType:
    """`template` reads each value from a hidden parameter, which `environment` gives.

    Each version has other secrets: everywhere, or only where they can be changed `in_place`.
    """

    def __init__(self, url, version=1, *, in_place=False, hidden=True):
        """`url` is that of `serving_files`."""
        self._newest, self._in_place, self._hidden = version, in_place, hidden
        self._version, self._values, self._count = version, {}, 0
        resources = {name.replace("::", "-"): self._resource(name) for name in type_names()}
        outputs = {f"{name}.id": {"value": ref(name)} for name in resources}
        for name, one in resources.items():
            for attribute in {*find_type(one["type"]).attributes, "show"}:
                outputs[f"{name}.{attribute}"] = {"value": attr(name, attribute)}
        kinds = {bool: "boolean", int: "number", str: "string"}
        self.template = {
            "parameters": {
                name: {"type": kinds.get(type(value), "json"), "hidden": True}
                for name, value in self._values.items()
            }
            | {"url": {"type": "string", "default": f"{url}inner.yaml"}},
            "resources": resources | _SUPPORT,
            "outputs": outputs,
        }
        self.environment = {"parameters": self._values}

    def _resource(self, name):
        schema, sample = find_type(name).properties, {}
        for pattern, more in SAMPLES.items():
            sample |= more if re.fullmatch(pattern, name) else {}
        properties = {}
        for key, spec in schema.items():
            if sample.get(key) is not LEFT_OUT:
                stays = spec.immutable or (self._in_place and not spec.updatable)
                self._version = 1 if stays else self._newest
                value = sample[key] if key in sample else self._made_up(spec)
                properties[key] = self._hide(value, f"{name}.{key}")
        self._version = self._newest
        metadata = self._hide({"k": ANY_VALUE}, f"{name}.resource-metadata")
        return {"type": name, "properties": properties, "metadata": metadata}

    def _made_up(self, spec):
        """A valid value that can be told from all else, where the schema allows one."""
        self._count += 1
        if spec.keys:
            return {key: self._made_up(one) for key, one in spec.keys.items()}
        if spec.items:
            return [self._made_up(spec.items)]
        if spec.type is BOOLEAN:
            return bool(spec.default)
        for rule in spec.constraints:
            match rule:
                case AllowedValues(values):
                    choice = spec.default or values[0]
                    return [choice] if spec.type is LIST and not spec.default else choice
                case Range(low, high) if high is not None and high < 18000:
                    return spec.default or max(low or 1, 1)
                case Custom(name) if name in _FORMATS:
                    return _FORMATS[name]
        if spec.type in (INTEGER, NUMBER):
            return 17000 + self._count % 900 + self._version
        return {LIST: [ANY_VALUE], MAP: {"k": ANY_VALUE}}.get(spec.type, ANY_VALUE)

    def _hide(self, value, where):
        if _is_call(value) or isinstance(value, Public):
            return value if _is_call(value) else value.value
        if isinstance(value, dict):
            return {key: self._hide(item, where) for key, item in value.items()}
        if isinstance(value, list):
            return [self._hide(item, where) for item in value]
        name = f"p{len(self._values)}"
        if value is ANY_VALUE:
            # A failure then says where the secret came from.
            value = re.sub(r"\W+", "-", f"{WORD}{self._version}{name}-{where[-40:]}").lower()
        elif isinstance(value, Address):
            value = f"10.213.{1 if self._in_place else self._version}.{value.end}"
        if not self._hidden:
            return value.replace(WORD, "plain") if isinstance(value, str) else value
        self._values[name] = value
        return {"get_param": name}


_FORMATS = {
    "ip_addr": Address(20),
    "ip_or_cidr": Address(21),
    "net_cidr": Address("0/24"),
    "mac_addr": "fa:16:3e:00:00:01",
    "dns_domain": f"{WORD}.test.",
    "dns_name": f"{WORD}-host",
    "rel_dns_name": f"{WORD}-host",
    "cron_expression": "0 0 * * *",
    "timezone": "UTC",
    "json_string": json.dumps({"k": f"{WORD}-json"}),
}


def each_property_wrong(url):
    """For each property, resources that give it alone a secret: as text, in a list and in a map."""
    secret, resources = {"get_param": "secret"}, {}
    valid = EveryType(url, hidden=False)
    for name, one in valid.template["resources"].items():
        resources[name] = one
        for key, spec in find_type(one["type"]).properties.items():
            inner = spec.keys or (spec.items and spec.items.keys) or {"k": None}
            shapes = [secret]
            if spec.type in (LIST, MAP):
                shapes += [{part: secret} for part in inner]
            if spec.type is LIST:
                shapes = [secret, *([shape] for shape in shapes)]
            for number, shape in enumerate(shapes):
                properties = one["properties"] | {key: shape}
                resources[f"{name}.{key}.{number}"] = resource(one["type"], **properties)
    declared = {"secret": {"type": "string", "hidden": True, "default": f"{WORD} / wrong"}}
    declared |= valid.template["parameters"]
    lines = [f"  {name}: {json.dumps(one)}" for name, one in resources.items()]
    return "\n".join([HEADER + f"parameters: {json.dumps(declared)}", "resources:", *lines])


def found(seen, marked=MARKED):
    """By where it was seen, each secret with the text before it."""
    leaks = {
        where: [text[max(hit.start() - 60, 0) : hit.end()] for hit in marked.finditer(text)][:5]
        for where, text in seen.items()
    }
    return {where: hits for where, hits in leaks.items() if hits}


def stored(home):
    """All that can be read in the store without its key."""
    with closing(sqlite3.connect(home / "store.sqlite")) as store:
        names = [
            name for (name,) in store.execute("SELECT name FROM sqlite_master WHERE type='table'")
        ]
        rows = {name: store.execute(f"SELECT * FROM {name}").fetchall() for name in names}
    seen = {
        f"table {name}": re.sub(
            r"gcm:[\w+/=]+", "", repr([v for row in held for v in row if isinstance(v, str)])
        )
        for name, held in rows.items()
    }
    # What was overwritten stays in the files for a while.
    for file in home.glob("store.*"):
        seen[file.name] = " ".join(re.findall(rf"{WORD}[\w-]*", file.read_text("latin-1")))
    return seen


_ALSO_LISTED = ("/{resource}", "/{resource}/events", "/{output}")
"""A listing holds all that these show, so a few of each are enough."""


def read_by(reader, body):
    """Every route that a reader may call, with every name that it takes. `body` is to validate."""
    client, seen = reader.client, {}
    fixed = {"project": [reader.prefix.rpartition("/")[2]], "member": ["a"]}
    fixed |= {"type": ["OS::Heat::Value"], "version": ["heat_template_version.2021-04-16"]}
    fixed["group"] = [one["id"] for one in client.ask("GET", "/valet/v1/groups")["groups"]]
    for name, listing in (("config", "software_configs"), ("deployment", "software_deployments")):
        fixed[name] = [one["id"] for one in reader.get(f"/{listing}")[listing]]
    stacks = reader.get("/stacks", show_nested=True)["stacks"]
    fixed["stack"] = [one["stack_name"] for one in stacks if not one["parent"]]
    choices = [fixed, *(fixed | more for one in stacks for more in _names_in(reader, one))]
    for route in all_routes():
        if getattr(route, "access", None) is not Access.READ:
            continue
        names = re.findall(r"{(\w+)}", route.path)
        assert any(one.keys() >= set(names) for one in choices), f"no names for {route.path}"
        paths = {
            route.path.format_map(dict(zip(names, map(quote, values), strict=True)))
            for one in choices
            if one.keys() >= set(names)
            for values in product(*(one[name] for name in names))
        }
        for path in sorted(paths)[: 3 if route.path.endswith(_ALSO_LISTED) else None]:
            sent = body if route.method == "POST" else None
            query = {"with_detail" if path.endswith("/resources") else "show_nested": True}
            reply = client.request(route.method, path, json=sent, params=query)
            assert reply.status_code in (200, 400, 404), f"{path}: {reply.text}"
            seen[f"{route.method} {path}"] = reply.text
    return seen


def _names_in(reader, stack):
    own = {"stack_name": [stack["stack_name"]], "stack_id": [stack["id"]]}
    path = f"/stacks/{stack['stack_name']}/{stack['id']}"
    outputs = [one["output_key"] for one in reader.get(f"{path}/outputs")["outputs"]]
    snapshots = [] if stack["parent"] else reader.get(f"{path}/snapshots")["snapshots"]
    yield own | {"output": outputs, "snapshot": [one["id"] for one in snapshots]}
    newest = {one["resource_name"]: one["id"] for one in reader.get(f"{path}/events")["events"]}
    for name in reader.resources(path):
        yield own | {"resource": [name], "event": [newest[name]] if name in newest else []}
