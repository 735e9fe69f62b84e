import shutil
from collections import Counter

import pytest

from support.alarms import alarm, push, size
from support.cloud_stacks import found, settles
from support.harness import hosts
from support.stacks import attr, bring_up, ref, resource, rule, stack

pytestmark = pytest.mark.system

AUTO, FIXED = "AWS::AutoScaling::AutoScalingGroup", "OS::Heat::InstanceGroup"
ROLLING = {AUTO: "AutoScalingRollingUpdate", FIXED: "RollingUpdate"}


@pytest.fixture(autouse=True)
def two_zones(hotseat):
    hotseat.cloud(hosts(2, 3, zones=2))
    yield
    # A proxy leaves when its home is deleted.
    shutil.rmtree(hotseat.home, ignore_errors=True)


def grouped(kind=AUTO, count=2, image="one", rolling=None, given=(), **more):
    sizes = {"MinSize": "1", "MaxSize": "6", "DesiredCapacity": count}
    web = resource(
        kind,
        AvailabilityZones=["az1", "az2"],
        LaunchConfigurationName=ref("launch"),
        **(sizes if kind == AUTO else {"Size": count}) | dict(given),
    )
    return stack(
        {"addresses": attr("web", "InstanceList")},
        launch=resource(
            "AWS::AutoScaling::LaunchConfiguration", ImageId=image, InstanceType="small"
        ),
        web=web | ({"update_policy": {ROLLING[kind]: rolling}} if rolling else {}),
        **more,
    )


def policy(kind="ChangeInCapacity", amount=1, **more):
    return resource(
        "AWS::AutoScaling::ScalingPolicy",
        AutoScalingGroupName=ref("web"),
        AdjustmentType=kind,
        ScalingAdjustment=amount,
        **more,
    )


def test_policies_scale_the_group_within_its_bounds_and_across_its_zones(hotseat):
    template = grouped(
        double=policy("PercentChangeInCapacity", 100),
        least=policy("ExactCapacity", 0),
        grow=policy(Cooldown=3600),
    )
    hotseat.up(template)
    addresses = hotseat.json("signal", "main", "double")["outputs"]["addresses"]
    assert len(set(addresses.split(","))) == 4
    assert Counter(host[:2] for host in hotseat.hosts().values()) == {"r1": 2, "r2": 2}
    signals = ("double", "least", "grow", "grow")
    assert [hotseat.json("signal", "main", at) and size(hotseat) for at in signals] == [6, 1, 2, 2]
    assert settles(hotseat, template)


def test_an_instance_group_is_resized_by_an_update_and_obeys_placement_rules(hotseat):
    apart = rule("diversity", "host", "web")
    for count in (2, 6, 1):
        hotseat.up(grouped(FIXED, count, apart=apart))
        assert len(set(hotseat.hosts().values())) == count
    hotseat.plan(grouped(FIXED, 7, apart=apart), status=3)


@pytest.mark.parametrize("kind", [AUTO, FIXED])
def test_a_new_launch_configuration_rolls_through_in_batches(hotseat, watched, kind):
    workspace, cloud = watched
    rolling = {"MinInstancesInService": "3", "MaxBatchSize": "2", "PauseTime": "PT0S"}
    hotseat.up(grouped(kind, 4, rolling=rolling))
    old = {server["id"] for server in hotseat.objects("server")}
    changed = grouped(kind, 4, "two", rolling)
    assert bring_up(workspace, hotseat.write("main.yaml", changed)).status == "UPDATE_COMPLETE"
    counts = [len(servers) for servers in cloud.history]
    assert (min(counts), max(counts), counts[-1]) == (4, 6, 4)
    assert old.isdisjoint(cloud.history[-1])
    assert settles(hotseat, changed)


@pytest.mark.parametrize("key", ["groupname", "AutoScalingGroupName"])
def test_an_alarm_selects_the_members_by_the_groups_name(hotseat, key):
    hot = alarm(
        "OS::Ceilometer::Alarm",
        meter_name="cpu_util",
        period=600,
        matching_metadata={f"metadata.user_metadata.{key}": ref("web")},
        alarm_actions=[attr("grow", "AlarmUrl")],
    )
    template = grouped(given={"Tags": [{"Key": "role", "Value": "web"}]}, grow=policy(), hot=hot)
    hotseat.up(template)
    push(hotseat, 99, "--server", "web/0")
    assert [server["metadata"]["role"] for server in found(hotseat, "server")] == ["web"] * 3
    assert settles(hotseat, template)


def test_members_join_and_leave_the_groups_load_balancer(hotseat):
    pool = {"protocol": "HTTP", "subnet": "private-subnet", "lb_method": "ROUND_ROBIN"}
    around = {
        "pool": resource("OS::Neutron::Pool", **pool, vip={"protocol_port": 80}),
        "lb": resource("OS::Neutron::LoadBalancer", pool_id=ref("pool"), protocol_port=8080),
    }
    for count, image in ((2, "one"), (1, "two")):
        template = grouped(AUTO, count, image, given={"LoadBalancerNames": [ref("lb")]}, **around)
        addresses = hotseat.up(template)["outputs"]["addresses"].split(",")
        joined = {(one["address"], one["protocol_port"]) for one in found(hotseat, "pool_member")}
        assert joined == {(address, 8080) for address in addresses}
    assert settles(hotseat, template)


@pytest.mark.parametrize(
    ("template", "complaint"),
    [
        (grouped(count=9), "DesiredCapacity (9) must lie between MinSize (1) and MaxSize (6)"),
        (grouped(FIXED, -1), "Size cannot be negative"),
        (grouped(rolling={"PauseTime": "5 minutes"}), "PauseTime must look like PT1H2M3S"),
        (grouped(given={"InstanceId": "i-1"}), "InstanceId is not supported"),
        (grouped(given={"LoadBalancerNames": [ref("launch")]}), "OS::Neutron::LoadBalancer"),
        (grouped(grow=policy(MinAdjustmentStep=1)), "MinAdjustmentStep goes only with"),
    ],
    ids=lambda value: value.split()[0] if isinstance(value, str) else "",
)
def test_a_mistake_is_refused_by_name(hotseat, template, complaint):
    assert complaint in " ".join(hotseat.errors(template))
