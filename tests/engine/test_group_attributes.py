"""What groups answer themselves and what they ask their members. The values are Heat 27's."""

import pytest

from support.cloud_stacks import settles
from support.stacks import attr, proposal_for, ref, resource, scaling_group, server, stack

CONFIG = resource("OS::Heat::SoftwareConfig", config="c", group="script")
VALUE = resource("OS::Heat::Value", value=1)
PLAIN, OWN = {"type": "plain.yaml"}, {"type": "own.yaml"}
FAILS = object()


def group(member, count=2):
    return resource("OS::Heat::ResourceGroup", count=count, resource_def=member)


def chain(member, count=2):
    shared = member.get("properties", {})
    members = [member["type"]] * count
    return resource("OS::Heat::ResourceChain", resources=members, resource_properties=shared)


def scaling(member):
    return scaling_group(member, 2)


@pytest.fixture(autouse=True)
def member_templates(hotseat):
    hotseat.write("plain.yaml", stack(c=CONFIG))
    hotseat.write("own.yaml", stack({"show": {"group": "own"}, "refs_map": "rm", "a": 1}))


@pytest.mark.parametrize(
    ("asked", "path", "value"),
    [
        (group(CONFIG), ["show", "group"], ["script", "script"]),
        (group(CONFIG), ["show", "nope"], [None, None]),
        (group(CONFIG), ["attributes", "show", "group"], {"0": "script", "1": "script"}),
        (group(CONFIG), ["resource.1.show", "inputs"], []),
        (group(CONFIG), ["resource.1", "show", "options"], {}),
        (group(CONFIG), ["resource.-1"], FAILS),
        (group(VALUE), ["show"], [None, None]),
        (group(PLAIN), ["show"], FAILS),
        (group(PLAIN), ["resource.0.resource.c.show", "group"], "script"),
        (group(OWN), ["show"], [{"group": "own"}] * 2),
        (group(group(CONFIG, 1)), ["show", "group"], [["script"], ["script"]]),
        (group(group(CONFIG, 1)), ["resource.0.resource.0.show", "group"], "script"),
        (group(scaling(CONFIG)), ["show"], FAILS),
        (group(scaling(CONFIG)), ["current_size"], [2, 2]),
        (group(CONFIG, 0), ["show"], []),
        (group(CONFIG, 0), ["nope"], []),
        (group(CONFIG, 0), ["resource.0.nope"], None),
        (group(CONFIG, 0), [], {"refs": [], "refs_map": {}, "removed_rsrc_list": []}),
        (chain(CONFIG), ["show", "group"], ["script", "script"]),
        (chain(OWN), ["refs_map"], ["rm", "rm"]),
        (chain(PLAIN), ["refs_map"], FAILS),
        (chain(group(CONFIG, 1)), ["removed_rsrc_list"], [[], []]),
        (chain(CONFIG, 0), ["resource.0.show"], FAILS),
        (chain(CONFIG, 0), [], {"refs": []}),
        (scaling(CONFIG), ["show"], FAILS),
        (scaling(CONFIG), ["outputs"], FAILS),
        (scaling(CONFIG), ["outputs", "show", "group"], {"0": "script", "1": "script"}),
        (scaling(CONFIG), ["resource.-1.show", "group"], "script"),
        (scaling(CONFIG), ["resource.-3"], FAILS),
        (scaling(group(CONFIG, 1)), ["outputs_list", "show", "group"], [["script"], ["script"]]),
        (OWN, [], {"refs_map": "rm", "a": 1}),
    ],
)
def test_an_attribute_has_heats_value_in_the_plan_and_after_the_build(hotseat, asked, path, value):
    template = stack({"o": attr("g", *path)}, g=asked)
    with hotseat.workspace() as workspace:
        planned = proposal_for(workspace, hotseat.write("main.yaml", template)).plan.outputs
    built = hotseat.up(template)
    if value is FAILS:
        assert "o" in planned.errors and "o" in built["output_errors"]
    else:
        assert built["outputs"] == {"o": value}
        assert planned.values == {"o": value} or value == [None, None]


def test_what_reads_the_members_show_follows_them(hotseat):
    def template(count):
        return stack(
            {"ids": attr("kept", "value"), "whole": attr("g", "show"), "refs": attr("g", "refs")},
            net=resource("OS::Neutron::Net"),
            g=group(resource("OS::Neutron::Port", network=ref("net")), count),
            kept=resource("OS::Heat::Value", value=attr("g", "show", "id")),
        )

    for count in (2, 3):
        outputs = hotseat.up(template(count))["outputs"]
        assert outputs["ids"] == [port["id"] for port in outputs["whole"]] == outputs["refs"]
        assert len(outputs["ids"]) == count
        assert settles(hotseat, template(count))


def test_a_secret_in_a_members_show_stays_hidden(hotseat):
    member = resource("OS::Heat::SoftwareConfig", config={"get_param": "word"})
    template = stack({"o": attr("g", "show")}, g=group(member))
    template["parameters"] = {"word": {"type": "string", "hidden": True}}
    assert "swordfish" not in str(hotseat.plan(template, "-P", "word=swordfish"))
    hotseat.up(template, "-P", "word=swordfish")
    assert "swordfish" not in hotseat.run("show", "main").stdout


def test_a_deployment_group_gives_only_its_configs_outputs(hotseat):
    names = ("result", "show", "refs", "resource.a")
    template = stack(
        {name: attr("g", name) for name in names},
        vm=server("m1.tiny", user_data_format="SOFTWARE_CONFIG"),
        config=resource("OS::Heat::SoftwareConfig", config="c", outputs=[{"name": "result"}]),
        g=resource(
            "OS::Heat::SoftwareDeploymentGroup",
            config=ref("config"),
            servers={"a": ref("vm")},
            signal_transport="NO_SIGNAL",
        ),
    )
    built = hotseat.up(template, "--assume-signals")
    assert built["outputs"]["result"] == {"a": None}
    assert built["output_errors"].keys() == set(names[1:])
