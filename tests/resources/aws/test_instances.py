import pytest

from support.cloud_stacks import found, lan, seen, settles
from support.guests import parts_of, user_data
from support.harness import hosts
from support.stacks import attr, ref, resource, stack


@pytest.fixture(autouse=True)
def two_zones(hotseat):
    hotseat.cloud(hosts(2, 2, zones=2))


def instance(**more):
    return resource("AWS::EC2::Instance", **{"ImageId": "cirros", "InstanceType": "small"} | more)


def firewall(*ports):
    rules = [
        {"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "CidrIp": "10.0.0.0/8"}
        for port in ports
    ]
    ping = {"IpProtocol": "icmp", "FromPort": "-1", "ToPort": "-1", "CidrIp": "10.0.0.0/8"}
    return resource(
        "AWS::EC2::SecurityGroup", GroupDescription="web", SecurityGroupIngress=[*rules, ping]
    )


def test_an_instance_is_a_server_with_all_that_it_names(hotseat):
    template = stack(
        {name: attr("vm", name) for name in ("PrivateIp", "AvailabilityZone")},
        **lan(),
        firewall=firewall(22),
        disk=resource("OS::Cinder::Volume", size=1),
        vm=instance(
            AvailabilityZone="az2",
            SubnetId=ref("net_subnet"),
            PrivateIpAddress="10.0.0.9",
            SecurityGroups=[ref("firewall")],
            Tags=[{"Key": "role", "Value": "web"}],
            UserData="echo hello",
            Volumes=[{"Device": "/dev/vdb", "VolumeId": ref("disk")}],
        ),
    )
    assert hotseat.up(template)["outputs"] == {"PrivateIp": "10.0.0.9", "AvailabilityZone": "az2"}
    vm = seen(hotseat, "server", "vm")
    _, script = parts_of(user_data(hotseat, vm["name"]))["cfn-userdata"]
    assert (vm["metadata"], script) == ({"role": "web"}, "#!/bin/sh\necho hello")
    (port,) = found(hotseat, "port", device_id=vm["id"])
    assert port["security_groups"] == [hotseat.ids()["firewall"]]
    assert seen(hotseat, "volume", "disk")["status"] == "in-use"
    assert settles(hotseat, template)


def test_size_tags_and_subnet_change_in_place_and_an_image_replaces(hotseat):
    def template(**given):
        vm = instance(**{"SubnetId": ref("net_subnet")} | given)
        return stack({"ip": attr("vm", "PublicIp")}, **lan(), **lan("b", "10.1.0.0/24"), vm=vm)

    hotseat.up(template())
    before = hotseat.ids()
    changed = template(
        InstanceType="large", Tags=[{"Key": "a", "Value": "b"}], SubnetId=ref("b_subnet")
    )
    assert hotseat.up(changed)["outputs"]["ip"].startswith("10.1.0.")
    vm = seen(hotseat, "server", "vm")
    assert (vm["id"], vm["flavor"]["vcpus"], vm["metadata"]) == (before["vm"], 4, {"a": "b"})
    assert hotseat.changes(template(ImageId="debian"))["vm"] == "replace"
    assert settles(hotseat, changed)


def test_scheduler_hints_are_placement_rules(hotseat):
    hints = [{"Key": "group", "Value": ref("apart")}]
    servers = {f"vm{n}": instance(NovaSchedulerHints=hints) for n in range(5)}
    refused = hotseat.plan(stack(apart=resource("OS::Nova::ServerGroup"), **servers), status=3)
    assert "apart" in refused["conflict"]


def test_a_security_groups_rules_change_in_place(hotseat):
    hotseat.up(stack(firewall=firewall(22, 80)))
    before = hotseat.ids()
    hotseat.up(stack(firewall=firewall(22, 443)))
    rules = seen(hotseat, "security_group", "firewall")["security_group_rules"]
    inward = {(r["protocol"], r["port_range_min"]) for r in rules if r["direction"] == "ingress"}
    assert (inward, hotseat.ids()) == ({("tcp", 22), ("tcp", 443), ("icmp", None)}, before)
    assert any(rule["direction"] == "egress" for rule in rules)


def test_what_only_ec2_has_is_warned_of_by_name(hotseat):
    given = {"KernelId": "k", "Monitoring": True, "PlacementGroupName": "p", "Tenancy": "dedicated"}
    said = str(hotseat.plan(stack(vm=instance(**given)))["warnings"])
    assert [name for name in given if f"{name} has no effect" not in said.replace("'", "")] == []


def test_a_block_device_from_nothing_is_refused_in_the_templates_own_words(hotseat):
    vm = instance(BlockDeviceMappings=[{"DeviceName": "vdc", "Ebs": {"VolumeSize": "2"}}])
    assert hotseat.errors(stack(vm=vm)) == ["Ebs needs a SnapshotId"]


def test_a_cloudformation_template_runs(hotseat):
    template = {
        "AWSTemplateFormatVersion": "2010-09-09",
        "Parameters": {"Size": {"Type": "String", "Default": "small"}},
        "Resources": {
            "Vm": {
                "Type": "AWS::EC2::Instance",
                "Properties": {"ImageId": "cirros", "InstanceType": {"Ref": "Size"}},
            }
        },
        "Outputs": {"Id": {"Value": {"Ref": "Vm"}}},
    }
    assert hotseat.up(template)["outputs"] == {"Id": hotseat.objects("server")[0]["id"]}
