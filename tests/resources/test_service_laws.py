"""What is particular to some of the services' types, on the embedded cloud."""

import json
import subprocess

import pytest

from hotseat.clouds.kinds import Kind
from support import alarms
from support.harness import hosts
from support.stacks import attr, ref, resource, server, stack

pytestmark = pytest.mark.usefixtures("quick_polls")

HOLDERS_OF_DATA = {
    "share": resource("OS::Manila::Share", share_protocol="NFS", size=1),
    "swift container": resource("OS::Swift::Container", PurgeOnDelete=True),
    "dns zone": resource("OS::Designate::Zone", name="shop.example.", email="a@shop.example"),
    "secret": resource("OS::Barbican::Secret", payload="open sesame"),
    "key order": resource("OS::Barbican::Order", type="key", algorithm="aes", bit_length=128),
}


def seen(hotseat, kind, name):
    with hotseat.workspace() as workspace:
        return workspace.cloud().resolve(kind, name)


@pytest.mark.parametrize("noun", HOLDERS_OF_DATA)
def test_a_plan_says_that_data_would_be_lost_and_nothing_goes_without_consent(hotseat, noun):
    hotseat.up(stack(it=HOLDERS_OF_DATA[noun]))
    before = hotseat.objects()
    [change] = hotseat.plan(stack())["changes"]
    assert f"all data in the {noun} would be lost" in change["notes"]
    assert hotseat.run("up", "main.yaml").status != 0
    assert hotseat.objects() == before


def test_a_payload_is_secret_though_no_parameter_hides_it(hotseat):
    def version(word):
        user = resource("OS::Keystone::User", password=word)
        return stack(it=resource("OS::Barbican::Secret", payload=word), user=user)

    hotseat.up(version("open sesame"))
    told = [hotseat.plan(version("open barley")), hotseat.events(), hotseat.resources()]
    assert "sesame" not in json.dumps(told) and "barley" not in json.dumps(told)


def test_a_role_that_was_held_before_is_left(hotseat):
    held = {"role": ref("role"), "project": ref("project")}
    base = {
        "role": resource("OS::Keystone::Role"),
        "project": resource("OS::Keystone::Project"),
        "user": resource("OS::Keystone::User", name="ana", roles=[held]),
    }
    again = resource("OS::Keystone::UserRoleAssignment", user=ref("user"), roles=[held])
    hotseat.up(stack(**base, again=again))
    hotseat.up(stack(**base))
    assert len(seen(hotseat, Kind.USER, "ana")["roles"]) == 1


def test_a_stack_that_raises_its_own_quota_is_planned_with_that_and_puts_it_back(hotseat):
    hotseat.cloud(hosts(quotas={"instances": 1}))
    two = {"a": server(), "b": server()}
    quota = resource("OS::Nova::Quota", project={"get_param": "OS::project_id"}, instances=2)
    hotseat.up(stack(**two, quota=quota))
    hotseat.json("down", "main", "--yes")
    assert "the quota of instances is 1" in hotseat.plan(stack(**two), status=3)["reason"]


def test_names_do_for_ids_even_those_that_the_stack_makes(hotseat):
    template = stack(
        net=resource("OS::Neutron::Net", qos_policy="gold"),
        subnet=resource("OS::Neutron::Subnet", network=ref("net"), subnetpool="plant"),
        rule=resource("OS::Neutron::QoSBandwidthLimitRule", policy="gold", max_kbps=1),
        gold=resource("OS::Neutron::QoSPolicy", name="gold"),
        pool=resource(
            "OS::Neutron::SubnetPool",
            name="plant",
            prefixes=["10.9.0.0/16"],
            default_prefixlen=24,
            address_scope="site",
        ),
        scope=resource("OS::Neutron::AddressScope", name="site"),
    )
    hotseat.up(template)
    ids = hotseat.ids()
    assert seen(hotseat, Kind.NETWORK, ids["net"])["qos_policy_id"] == ids["gold"]
    assert seen(hotseat, Kind.SUBNET, ids["subnet"])["cidr"] == "10.9.0.0/24"
    assert seen(hotseat, Kind.SUBNET_POOL, "plant")["address_scope_id"] == ids["scope"]
    assert hotseat.changes(template) == {}
    hotseat.json("down", "main", "--yes")
    assert hotseat.objects() == []


def test_an_image_that_the_stack_makes_counts_in_placement(hotseat):
    inventory = hosts()
    inventory["hosts"][2]["traits"] = ["CUSTOM_FAST"]
    hotseat.cloud(inventory)
    image = resource(
        "OS::Glance::WebImage",
        location="http://127.0.0.1:9/disk",
        disk_format="raw",
        container_format="bare",
        extra_properties={"trait:CUSTOM_FAST": "required"},
    )
    planned = hotseat.plan(stack(image=image, it=server(image=ref("image"))))
    assert planned["placements"] == {"it": "r1h3"}


def test_a_delay_that_outlasts_the_timeout_is_refused(hotseat):
    template = stack(it=resource("OS::Heat::Delay", min_wait=120))
    [error] = hotseat.plan(template, "--timeout", "1", status=2)["errors"]
    assert "timeout" in error["message"]


def test_a_component_is_deployed_to_a_server_that_is_not_the_clouds(hotseat):
    configs = [{"tool": "script", "config": "echo hello", "actions": ["CREATE"]}]
    template = stack(
        machine=resource("OS::Heat::DeployedServer", software_config_transport="POLL_SERVER_HEAT"),
        component=resource("OS::Heat::SoftwareComponent", configs=configs),
        deployed=resource(
            "OS::Heat::SoftwareDeployment", config=ref("component"), server=ref("machine")
        ),
    )
    hotseat.up(template, "--assume-signals")
    assert hotseat.resources()["deployed"]["status"] == "CREATE_COMPLETE"
    assert (hotseat.objects(), hotseat.changes(template)) == ([], {})


def test_a_composite_alarm_fires_only_when_its_rules_together_do(hotseat):
    def above(metric):
        rule = {"type": "gnocchi_aggregation_by_metrics_threshold", "metrics": [metric]}
        return rule | {"aggregation_method": "last", "comparison_operator": "gt", "threshold": 80}

    both = resource(
        "OS::Aodh::CompositeAlarm",
        composite_rule={"operator": "and", "rules": [above("cpu"), above("memory")]},
        alarm_actions=[attr("grow", "alarm_url")],
    )
    hotseat.up(alarms.scaled_by(both))
    alarms.push(hotseat, 10, metric="memory")
    assert (alarms.push(hotseat, 90, metric="cpu")["state"], alarms.size(hotseat)) == ("ok", 1)
    assert (alarms.push(hotseat, 90, metric="memory")["state"], alarms.size(hotseat)) == (
        "alarm",
        2,
    )


def test_a_cloudwatch_alarm_scales_a_group(hotseat):
    hot = resource(
        "AWS::CloudWatch::Alarm",
        MetricName="cpu_util",
        Statistic="Average",
        Period=600,
        EvaluationPeriods=1,
        Threshold=80,
        ComparisonOperator="GreaterThanThreshold",
        AlarmActions=[attr("grow", "alarm_url")],
    )
    hotseat.up(alarms.scaled_by(hot))
    assert (alarms.push(hotseat, 90)["state"], alarms.size(hotseat)) == ("alarm", 2)


def test_a_databases_password_reaches_sql_as_it_is(hotseat, tmp_path):
    password = "a'b\"c$(touch)`d\\"
    database = resource(
        "AWS::RDS::DBInstance",
        Engine="MySQL",
        DBInstanceClass="db.m1.small",
        DBName="shop",
        MasterUsername="shop",
        MasterUserPassword=password,
        AllocatedStorage=5,
    )
    hotseat.up(stack(db=database), "--assume-signals")
    with hotseat.workspace() as workspace:
        records = workspace.store.records(workspace.stack("main").id)
    [script] = (one.properties["UserData"] for one in records if "UserData" in one.properties)
    last_part = script[script.index("# In hexadecimal") :]
    stand_ins = "mysql() { cat; }; report() { :; }\n"
    sql = subprocess.run(["sh", "-c", stand_ins + last_part], capture_output=True, text=True).stdout
    assert f"UNHEX('{password.encode().hex()}')" in sql
