import pytest
from cryptography.hazmat.primitives import serialization

from support.cloud_stacks import resource, seen, server, settles, stack
from support.harness import hosts
from support.stacks import attr, ref


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"policies": ["affinity", "anti-affinity"]}, "exactly one policy, not 2"),
        ({"policies": []}, "exactly one policy, not 0"),
        (
            {"policies": ["affinity"], "rules": {"max_server_per_host": 2}},
            "only with anti-affinity",
        ),
        ({"rules": {"max_server_per_host": 0}}, "a whole number from 1 up, not 0"),
        ({"rules": {"max_server_per_host": 1.5}}, "a whole number from 1 up, not 1.5"),
    ],
)
def test_a_server_group_that_nova_would_refuse_is_invalid(hotseat, properties, message):
    [error] = hotseat.errors(stack({"group": resource("Nova::ServerGroup", **properties)}))
    assert message in error


def test_a_groups_limit_holds_in_the_plan_and_in_the_cloud(hotseat):
    hotseat.cloud(hosts(per_rack=2))
    group = resource("Nova::ServerGroup", name="pairs", rules={"max_server_per_host": 2})
    member = server(flavor="small", scheduler_hints={"group": "pairs"})
    hotseat.up(
        stack({f"vm{n}": member for n in range(4)} | {"group": group}), "--objective", "pack"
    )

    assert sorted(hotseat.hosts().values()) == ["r1h1", "r1h1", "r1h2", "r1h2"]
    made = seen(hotseat, "server_group", "group")
    assert (made["rules"], len(made["members"])) == ({"max_server_per_host": 2}, 4)


def test_a_generated_key_pair_gives_the_private_half_of_what_nova_holds(hotseat):
    key = resource("Nova::KeyPair", name="mine", save_private_key=True)
    resources = {"key": key, "vm": server(key_name=ref("key"))}
    template = stack(
        resources, private=attr("key", "private_key"), public=attr("key", "public_key")
    )
    outputs = hotseat.up(template)["outputs"]

    private = serialization.load_pem_private_key(outputs["private"].encode(), None)
    public = serialization.load_ssh_public_key(
        seen(hotseat, "keypair", "key")["public_key"].encode()
    )
    assert private.public_key() == public
    assert seen(hotseat, "server", "vm")["key_name"] == "mine"
    assert "PRIVATE KEY" not in str(hotseat.events())
    assert settles(hotseat, template)


def test_a_key_pair_is_replaced_under_its_own_name(hotseat):
    for text in ("ssh-rsa one", "ssh-rsa two"):
        template = stack({"key": resource("Nova::KeyPair", name="mine", public_key=text)})
        hotseat.up(template)
        assert seen(hotseat, "keypair", "key")["public_key"] == text
    assert settles(hotseat, template)


def test_a_server_is_placed_by_the_size_of_a_flavor_that_does_not_exist_yet(hotseat):
    def version(vcpus):
        flavor = resource("Nova::Flavor", vcpus=vcpus, ram=512, extra_specs={"hw:watchdog": 1})
        return stack({"size": flavor, "vm": server(flavor=ref("size"))})

    hotseat.cloud(hosts(vcpus=8))
    assert hotseat.plan(version(9), status=3)["status"] == "infeasible"
    for vcpus in (8, 2):
        hotseat.up(version(vcpus))
        assert seen(hotseat, "server", "vm")["flavor"]["vcpus"] == vcpus
    assert seen(hotseat, "flavor", "size")["extra_specs"] == {"hw:watchdog": "1"}
    assert settles(hotseat, version(2))


def test_a_named_flavor_that_is_replaced_resizes_its_servers(hotseat):
    for vcpus in (1, 2):
        flavor = resource("Nova::Flavor", name="mine", vcpus=vcpus, ram=512)
        template = stack({"size": flavor, "vm": server(flavor=ref("size"))})
        hotseat.up(template)
        assert seen(hotseat, "server", "vm")["flavor"]["vcpus"] == vcpus
    assert settles(hotseat, template)


def test_an_aggregate_changes_its_hosts_and_is_emptied_before_it_goes(hotseat):
    hotseat.cloud(hosts())
    for members in (["r1h1"], ["r1h2", "r1h3"]):
        fast = resource("Nova::HostAggregate", name="fast", hosts=members, metadata={"ssd": "yes"})
        hotseat.up(stack({"fast": fast}))
        made = seen(hotseat, "aggregate", "fast")
        assert (made["hosts"], made["metadata"]) == (members, {"ssd": "yes"})
    assert settles(hotseat, stack({"fast": fast}))
