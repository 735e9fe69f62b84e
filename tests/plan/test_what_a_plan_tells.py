"""A plan shows all that changes, claims only what it knows, and blames the right party."""

import pytest

from hotseat.clouds.interface import NoReply
from support.cloud_stacks import routed_lan
from support.harness import hosts
from support.stacks import attr, probe, ref, resource, scaling_group, server, stack

LATER = "(known after apply)"


def text_of_plan(hotseat, template, *words):
    result = hotseat.run("plan", hotseat.write("main.yaml", template), *words)
    return result.stdout


def changed(plan, part):
    return {one["property"]: (one["old"], one["new"]) for one in plan[f"{part}_changes"]}


class TestParametersAndOutputs:
    def test_they_are_changes_though_no_resource_changes(self, hotseat):
        declared = {"parameters": {"note": {"type": "string"}}}
        hotseat.up(
            stack({"said": {"get_param": "note"}, "gone": 1}, it=probe()) | declared, "-P", "note=a"
        )
        template = stack({"said": {"get_param": "note"}, "come": 2}, it=probe()) | declared
        plan = hotseat.plan(template, "-P", "note=b")
        assert plan["changes"] == []
        assert changed(plan, "parameter") == {"note": ("a", "b")}
        assert changed(plan, "output") == {"said": ("a", "b"), "come": (None, 2), "gone": (1, None)}
        text = text_of_plan(hotseat, template, "-P", "note=b")
        assert "No changes" not in text
        assert 'note: "a" → "b"' in text
        hotseat.up(template, "-P", "note=b")
        assert "No changes" in text_of_plan(hotseat, template, "-P", "note=b")

    @pytest.mark.parametrize("hidden", [(True, True), (True, False), (False, True)])
    def test_a_secret_is_said_to_change_and_is_not_shown(self, hotseat, hidden):
        def version(is_hidden):
            declared = {"parameters": {"key": {"type": "string", "hidden": is_hidden}}}
            return stack({"key": {"get_param": "key"}}, it=probe()) | declared

        hotseat.up(version(hidden[0]), "-P", "key=first-secret")
        plan = hotseat.plan(version(hidden[1]), "-P", "key=second-secret")
        assert changed(plan, "parameter").keys() == changed(plan, "output").keys() == {"key"}
        assert "-secret" not in str([plan["parameter_changes"], plan["output_changes"]])

    def test_an_output_that_was_read_afresh_from_the_cloud_is_no_change(self, hotseat):
        port = resource("OS::Neutron::Port", network=ref("net"))
        vm = server("m1.tiny", networks=[{"port": ref("port")}])
        template = stack({"device": attr("port", "device_id")}, **routed_lan(), port=port, vm=vm)
        assert hotseat.up(template)["outputs"]["device"] == hotseat.ids()["vm"]
        assert hotseat.plan(template)["output_changes"] == []


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("a\nb\n", "a\nb \n", ['- "b"', '+ "b "']),
        ("a\nb\n", "a\r\nb\r\n", ['+ "a\\r"']),
        ("a\n\tb\n", "a\n    b\n", ['- "\\tb"', '+ "    b"']),
        ("a\nb\n", "a\n\nb\n", ['+ ""']),
        ("a b", "a\u00a0b", ["\\u00a0"]),
        ("x" * 200, "x" * 200 + " ", ['xx" →', 'xx "']),
    ],
)
def test_a_difference_in_white_space_can_be_seen(hotseat, old, new, shown):
    hotseat.up(stack(it=probe(value=old)))
    text = text_of_plan(hotseat, stack(it=probe(value=new)))
    assert "only in white space" in text
    assert [part for part in shown if part not in text] == []


def test_an_id_is_called_known_only_if_it_will_be_that_id(hotseat):
    hotseat.write("inner.yaml", stack({"name": {"get_param": "OS::stack_name"}}, it=probe()))
    outputs = {
        "own": {"get_param": "OS::stack_id"},
        "inner": ref("inner"),
        "name": attr("inner", "name"),
        "joined": {"list_join": ["/", ["stacks", ref("inner")]]},
    }
    template = stack(outputs, inner=resource("inner.yaml"))
    assert hotseat.plan(template)["outputs"] == dict.fromkeys(outputs, LATER)
    built = hotseat.up(template)["outputs"]
    assert hotseat.plan(template)["outputs"] == built


class TestAFixNamesItsParameter:
    def fixes(self, hotseat, group, count=5):
        hotseat.cloud(hosts(1, 3, vcpus=1))
        declared = {"parameters": {"size": {"type": "number", "default": count}}}
        template = stack(web=group) | declared
        return template, hotseat.plan(template, status=3)["fixes"]

    def test_of_a_group_in_a_nested_stack(self, hotseat):
        group = resource("OS::Heat::ResourceGroup", count={"get_param": "n"}, resource_def=server())
        hotseat.write("inner.yaml", stack(group=group) | {"parameters": {"n": {"type": "number"}}})
        template, fixes = self.fixes(hotseat, resource("inner.yaml", n={"get_param": "size"}))
        assert any(fix.endswith("3, not 5 (-P size=3)") for fix in fixes)
        assert hotseat.plan(template, "-P", "size=3")["status"] == "placed"

    def test_in_members_and_not_in_servers(self, hotseat):
        hotseat.write("pair.yaml", stack(a=server(), b=server()))
        _, fixes = self.fixes(
            hotseat, scaling_group({"type": "pair.yaml"}, {"get_param": "size"}, 9)
        )
        assert any(fix.endswith("(-P size=1)") for fix in fixes)

    def test_not_where_it_would_not_be_enough(self, hotseat):
        group = scaling_group(server(), {"get_param": "size"}, 9)
        group["properties"]["min_size"] = 4
        assert not any("-P" in fix for fix in self.fixes(hotseat, group)[1])


def test_one_run_reports_every_mistake(hotseat):
    hotseat.write(
        "inner.yaml", stack(it=probe(vlaue=1)) | {"parameters": {"p": {"type": "string"}}}
    )
    template = stack(
        vm=server(
            {"get_param": "flavour"}, metadta={}, name=ref("nobody"), key_name={"get_param": "k"}
        ),
        inner=resource("inner.yaml", p={"get_param": "lost"}),
    )
    said = hotseat.errors(template)
    named = ("'flavour'", "'metadta'", "'nobody'", "'k'", "'lost'", "'vlaue'")
    assert [sum(name in message for message in said) for name in named] == [1] * len(named)
    assert len(said) == len(named)


def test_an_outage_of_the_cloud_is_no_mistake_in_the_template(hotseat, intercepts):
    def stay_silent(*arguments):
        raise NoReply("Glance failed with status 503")

    intercepts["resolve"] = stay_silent
    result = hotseat.run("plan", hotseat.write("main.yaml", stack(vm=server("m1.tiny"))))
    assert result.status == 1
    assert "Glance failed with status 503" in result.stderr
    assert "main.yaml" not in result.stderr


@pytest.mark.parametrize("data", ['{"status": "DONE"}', "[1]"])
def test_a_signal_that_the_handle_would_ignore_is_refused(hotseat, data):
    hotseat.up(stack(handle=resource("OS::Heat::WaitConditionHandle")))
    assert hotseat.run("signal", "main", "handle", "--data", data).status == 2
    assert not any(event["status"].startswith("SIGNAL") for event in hotseat.events())
