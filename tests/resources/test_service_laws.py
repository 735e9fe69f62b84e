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


ZONE = HOLDERS_OF_DATA["dns zone"]
RETAINED = {"deletion_policy": "Retain"}


def record_set(zone, nature="A", records=("192.0.2.1",)):
    given = {"zone": zone, "name": "www", "type": nature, "records": list(records)}
    return resource("OS::Designate::RecordSet", **given)


@pytest.mark.parametrize(
    ("own", "theirs"),
    [
        (ZONE, record_set("shop.example.")),
        (resource("OS::Keystone::Group", name="it"), resource("OS::Keystone::User", groups=["it"])),
        (
            resource("OS::Keystone::Role", name="it"),
            resource("OS::Keystone::User", roles=[{"role": "it", "domain": "default"}]),
        ),
        (resource("OS::Keystone::Domain", name="it"), resource("OS::Keystone::User", domain="it")),
    ],
)
def test_what_the_cloud_would_take_along_keeps_its_holder_from_going(hotseat, own, theirs):
    hotseat.up(stack(it=own))
    hotseat.up(stack(it=theirs), stack="other")
    before = hotseat.objects()
    assert "from outside this stack" in hotseat.run("check", "main").stdout
    assert "it cannot go while" in hotseat.plan(stack(), status=2)["errors"][0]["message"]
    hotseat.json("down", "main", "--yes", status=1)
    assert hotseat.objects() == before
    for name in ("other", "main"):
        hotseat.json("down", name, "--yes")
    assert hotseat.objects() == []


@pytest.mark.parametrize(
    ("holder", "kept"),
    [
        (ZONE, record_set(ref("it"))),
        (
            resource("OS::Neutron::Net"),
            resource("OS::Neutron::Subnet", network=ref("it"), cidr="10.1.0.0/24"),
        ),
        (
            HOLDERS_OF_DATA["key order"],
            resource(
                "OS::Barbican::GenericContainer",
                secrets=[{"name": "key", "ref": attr("it", "secret_ref")}],
            ),
        ),
    ],
)
def test_down_is_refused_if_what_is_retained_would_go_with_the_rest(hotseat, holder, kept):
    hotseat.up(stack(it=holder, kept=kept | RETAINED))
    before = hotseat.objects()
    [error] = hotseat.json("down", "main", "--yes", status=2)["errors"]
    assert error["message"] == "it cannot go while it is used by the retained kept"
    hotseat.up(stack(it=holder | RETAINED, kept=kept | RETAINED))
    hotseat.json("down", "main", "--yes")
    assert hotseat.objects() == before


@pytest.mark.parametrize("last", ["kept", "other"])
def test_a_retained_grant_outlasts_another_of_the_same(hotseat, last):
    hotseat.up(stack(it=resource("OS::Keystone::User", name="ana")), stack="people")
    held = [{"role": "member", "domain": "default"}]
    grant = resource("OS::Keystone::UserRoleAssignment", user="ana", roles=held)
    both = {"kept": grant | RETAINED, "other": dict(grant)}
    both[last] |= {"depends_on": list(both.keys() - {last})}
    hotseat.up(stack(**both))
    hotseat.json("down", "main", "--yes")
    assert len(seen(hotseat, Kind.USER, "ana")["roles"]) == 1


def test_a_limit_that_another_has_set_since_is_left(hotseat):
    def quota(cores):
        return stack(it=resource("OS::Nova::Quota", project="shop", cores=cores))

    hotseat.up(quota(3))
    hotseat.up(quota(7), stack="other")
    hotseat.json("down", "main", "--yes")
    assert hotseat.changes(quota(7), stack="other") == {}


@pytest.mark.parametrize("who", ["*:*", "another:user"])
@pytest.mark.parametrize("header", ["x-container-read", "x-container-write"])
@pytest.mark.parametrize("type_name", ["OS::Swift::Container", "AWS::S3::Bucket"])
def test_a_container_that_someone_has_opened_is_closed_again(hotseat, type_name, header, who):
    template = stack(it=resource(type_name))
    hotseat.up(template)
    name = hotseat.ids()["it"]
    with hotseat.workspace() as workspace:
        workspace.cloud().update(Kind.SWIFT_CONTAINER, name, {"headers": {header: who}})
    assert hotseat.changes(template) == {"it": "update"}
    hotseat.up(template)
    assert header not in seen(hotseat, Kind.SWIFT_CONTAINER, name)["headers"]


def test_a_key_that_signs_urls_is_a_secret(hotseat):
    def version(key):
        meta = {"X-Container-Meta": {"Temp-URL-Key": key}}
        return stack(it=resource("OS::Swift::Container", **meta))

    hotseat.up(version("open sesame"))
    told = json.dumps(hotseat.plan(version("open barley")))
    assert "X-Container-Meta" in told and "sesame" not in told and "barley" not in told


def test_an_address_record_goes_before_the_cname_that_takes_its_name(hotseat):
    hotseat.up(stack(zone=ZONE, www=record_set(ref("zone"))))
    alias = record_set(ref("zone"), "CNAME", ["shop.example."])
    [change] = hotseat.plan(stack(zone=ZONE, www=alias))["changes"]
    assert any(note.startswith("deleted first") for note in change["notes"])


def test_a_shares_rule_that_someone_has_widened_is_put_back(hotseat):
    rule = {"access_type": "ip", "access_to": "192.0.2.5", "access_level": "ro"}
    share = resource("OS::Manila::Share", share_protocol="NFS", size=1, access_rules=[rule])
    hotseat.up(stack(it=share))
    with hotseat.workspace() as workspace:
        widened = {"access_rules": [rule | {"access_level": "rw"}]}
        workspace.cloud().update(Kind.SHARE, hotseat.ids()["it"], widened)
    hotseat.up(stack(it=share))
    assert seen(hotseat, Kind.SHARE, hotseat.ids()["it"])["access_rules"] == [rule]
