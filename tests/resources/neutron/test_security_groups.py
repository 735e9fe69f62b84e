import pytest

from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.security import SecurityGroups
from hotseat.engine.stacks.edit import edit
from hotseat.resources.neutron.security_groups import _meaning
from support.cloud_stacks import behind, failing_after, resource, seen, settles, stack
from support.harness import hosts
from support.heat_api import HeatApi
from support.service import serving
from support.stacks import ref

pytestmark = pytest.mark.usefixtures("quick_polls")

SSH = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}
PING = {"protocol": "icmp"}
DNS_OUT = {"direction": "egress", "protocol": "udp"}
OPEN_EGRESS = [("egress", None), ("egress", None)]


def group(*rules, **more):
    return stack({"group": resource("Neutron::SecurityGroup", rules=list(rules))} | more)


def rules(hotseat):
    return seen(hotseat, "security_group", "group")["security_group_rules"]


def summary(hotseat):
    return sorted(((rule["direction"], rule["protocol"]) for rule in rules(hotseat)), key=str)


def test_an_update_touches_only_the_rules_that_change(hotseat):
    hotseat.up(group(SSH, PING))
    before = {rule["id"]: rule["protocol"] for rule in rules(hotseat)}
    hotseat.up(group({"protocol": "udp"}, SSH))
    after = {rule["id"]: rule["protocol"] for rule in rules(hotseat)}
    assert [before[one] for one in before.keys() - after.keys()] == ["icmp"]
    assert [after[one] for one in after.keys() - before.keys()] == ["udp"]
    assert settles(hotseat, group({"protocol": "udp"}, SSH))


def test_an_egress_rule_replaces_the_open_ones_until_it_is_removed(hotseat):
    for given, held in [([DNS_OUT], [("egress", "udp")]), ([], OPEN_EGRESS)] * 2:
        hotseat.up(group(*given))
        assert summary(hotseat) == held


class TestWhereTheOperatorChangedTheDefaults:
    @pytest.fixture(params=[[], [("egress", "tcp"), ("ingress", "icmp")]], ids=["none", "narrow"])
    def defaults(self, request, monkeypatch, intercepts):
        def furnish(handler, body):
            for direction, protocol in request.param:
                rule = {
                    "security_group_id": body["id"],
                    "direction": direction,
                    "protocol": protocol,
                }
                handler.ledger.make(Kind.SECURITY_GROUP_RULE, rule)

        monkeypatch.setattr(SecurityGroups, "furnish", furnish)
        intercepts["lacks"] = lambda _, name: "no" if "egress" in name else None
        return request.param

    @pytest.mark.parametrize("first", [0, 1])
    def test_they_give_way_to_the_templates_egress_and_come_back(self, hotseat, defaults, first):
        inward = [rule for rule in defaults if rule[0] == "ingress"]
        stages = [([], defaults), ([DNS_OUT], [("egress", "udp"), *inward])] * 2
        for given, held in [*stages, ([], defaults), ([SSH], [*defaults, ("ingress", "tcp")])][
            first:
        ]:
            hotseat.up(group(*given))
            assert summary(hotseat) == held
            assert hotseat.changes(group(*given)) == {}

    def test_a_rollback_brings_them_back(self, hotseat, defaults):
        hotseat.up(group())
        hotseat.up(group(DNS_OUT, **failing_after("group")), "--rollback", status=1)
        assert summary(hotseat) == defaults

    def test_an_ec2_group_gets_no_others(self, hotseat, defaults):
        ec2 = {"type": "AWS::EC2::SecurityGroup", "properties": {"GroupDescription": "d"}}
        hotseat.up(stack({"group": ec2}))
        assert summary(hotseat) == defaults

    @pytest.mark.parametrize("defaults", [[]], indirect=True)
    def test_open_egress_takes_no_quota(self, hotseat, defaults):
        hotseat.cloud(hosts(quotas={"security_group_rule": 1}))
        hotseat.up(group(SSH))

    @pytest.mark.parametrize("defaults", [[]], indirect=True)
    @pytest.mark.parametrize("given", [SSH, DNS_OUT])
    def test_an_adopted_or_older_group_is_not_opened(self, hotseat, defaults, given):
        adopt(hotseat, group(given))
        hotseat.up(group(PING))
        assert summary(hotseat) == [("ingress", "icmp")]
        hotseat.up(group(given))
        as_stored_by_the_first_release(hotseat, given)
        assert hotseat.changes(group(given)) == {}
        hotseat.up(group(PING))
        assert summary(hotseat) == [("ingress", "icmp")]


def adopt(hotseat, template):
    with serving(hotseat.home) as client:
        heat = HeatApi(client)
        abandoned = heat.ask("DELETE", f"{(path := heat.create(template))}/abandon")
        heat.settled(path, "DELETE_COMPLETE")
        heat.create(template, until="ADOPT_COMPLETE", adopt_stack_data=abandoned)


def as_stored_by_the_first_release(hotseat, given):
    stock = [_meaning({"direction": "egress", "ethertype": one}) for one in ("IPv4", "IPv6")]

    def rewrite(shop):
        [record] = shop.view.records.values()
        record.data = {"rules": record.data["rules"] + stock * (given is not DNS_OUT)}
        shop.journal.note(record)

    with hotseat.workspace() as workspace:
        main = workspace.stack("main")
        edit(workspace, main, workspace.store.records(main.id), rewrite)


@pytest.mark.parametrize("given", [SSH, DNS_OUT])
@pytest.mark.parametrize("later", [PING, DNS_OUT | {"protocol": "tcp"}])
def test_an_older_group_has_open_egress_unless_its_template_has_egress(hotseat, given, later):
    hotseat.up(group(given))
    as_stored_by_the_first_release(hotseat, given)
    hotseat.up(group(later))
    assert summary(hotseat) == (
        [*OPEN_EGRESS, ("ingress", "icmp")] if later is PING else [("egress", "tcp")]
    )


def test_an_adopted_group_that_drops_its_egress_gets_the_clouds(hotseat):
    adopt(hotseat, group(DNS_OUT))
    hotseat.up(group())
    assert summary(hotseat) == OPEN_EGRESS


def test_open_egress_that_was_deleted_by_hand_stays_deleted(hotseat):
    hotseat.up(group())
    with behind(hotseat) as cloud:
        for rule in rules(hotseat):
            cloud.delete(Kind.SECURITY_GROUP_RULE, rule["id"])
    assert hotseat.changes(group()) == {}
    hotseat.up(group(SSH))
    assert summary(hotseat) == [("ingress", "tcp")]


def test_two_spellings_of_one_rule_make_one(hotseat):
    hotseat.up(group(SSH, SSH | {"protocol": 6, "remote_ip_prefix": "0.0.0.0/0"}))
    assert summary(hotseat) == [*OPEN_EGRESS, ("ingress", "tcp")]


@pytest.mark.parametrize(
    ("remote", "meant"),
    [
        ({"remote_mode": "remote_group_id"}, "group"),
        ({"remote_mode": "remote_group_id", "remote_group_id": ref("peers")}, "peers"),
        ({"remote_group_id": ref("peers")}, "peers"),
    ],
)
def test_a_remote_group_is_the_one_named_or_else_the_group_itself(hotseat, remote, meant):
    template = group(SSH | remote, peers=resource("Neutron::SecurityGroup"))
    hotseat.up(template)
    assert rules(hotseat)[-1]["remote_group_id"] == hotseat.ids()[meant]
    assert settles(hotseat, template)


def test_a_rule_that_was_deleted_by_hand_comes_back(hotseat):
    hotseat.up(group(SSH))
    with behind(hotseat) as cloud:
        cloud.delete(Kind.SECURITY_GROUP_RULE, rules(hotseat)[-1]["id"])
    assert hotseat.changes(group(SSH)) == {"group": "update"}
    hotseat.up(group(SSH))
    assert summary(hotseat) == [*OPEN_EGRESS, ("ingress", "tcp")]


def test_a_separate_rule_outlasts_an_update_of_its_group_and_is_reworded(hotseat):
    for inline, text in [(SSH, "one"), (PING, "two")]:
        extra = resource(
            "Neutron::SecurityGroupRule",
            security_group=ref("group"),
            protocol="udp",
            description=text,
        )
        template = group(inline | {"description": text}, extra=extra)
        hotseat.up(template)
        inward = {r["protocol"]: r["description"] for r in rules(hotseat) if r["protocol"]}
        assert inward == {inline["protocol"]: text, "udp": text}
    assert settles(hotseat, template)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"port_range_min": 22, "port_range_max": 22}, "a rule with a port range needs a protocol"),
        (SSH | {"port_range_min": 23}, "the port range 23 to 22 runs backwards"),
    ],
)
def test_a_rule_that_neutron_would_refuse_is_invalid(hotseat, rule, message):
    [error] = hotseat.errors(group(rule))
    assert message in error
