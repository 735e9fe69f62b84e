import pytest

from hotseat.clouds.interface import Kind
from support.cloud_stacks import behind, resource, seen, settles, stack
from support.stacks import ref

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
