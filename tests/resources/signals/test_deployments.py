import json
from email import message_from_string

import pytest

from support.guests import building, call, told, user_data
from support.stacks import attr, eventually, ref, resource, server, stack

OK = {"deploy_status_code": 0, "deploy_stdout": "done", "deploy_stderr": ""}
SCRIPT = resource(
    "OS::Heat::SoftwareConfig",
    group="script",
    config="echo $release",
    inputs=[{"name": "release"}, {"name": "port", "default": 80}],
    outputs=[{"name": "result"}, {"name": "trouble", "error_output": True}],
)


def managed(name):
    return server(name=name, user_data_format="SOFTWARE_CONFIG")


def deployed(release="1", config=SCRIPT, kind="SoftwareDeployment", outputs=None, **more):
    given = {"config": ref("config"), "server": ref("web"), "input_values": {"release": release}}
    return stack(
        outputs,
        web=managed("web"),
        config=config,
        deploy=resource(f"OS::Heat::{kind}", **given | more),
    )


class Agent:
    """Does what os-collect-config does, from the settings in its server's user data."""

    def __init__(self, hotseat, name="web"):
        *_, part = message_from_string(user_data(hotseat, name)).walk()
        files = json.loads(part.get_payload().removeprefix("#cloud-config"))["write_files"]
        self.url = json.loads(files[0]["content"])["os-collect-config"]["request"]["metadata_url"]
        self.seen = set()

    def fetch(self):
        """The next deployment that it has not run, with its inputs by name."""

        def poll():
            try:
                offers = call(self.url, method="GET")[1]["deployments"]
            except OSError:
                return None
            return next((offer for offer in offers if offer["id"] not in self.seen), None)

        offer = eventually(poll)
        self.seen.add(offer["id"])
        return offer | {"inputs": {one["name"]: one["value"] for one in offer["inputs"]}}

    def run(self, **report):
        offer = self.fetch()
        assert call(offer["inputs"]["deploy_signal_id"], OK | report)[0] == 200
        return offer


def test_an_agent_fetches_each_action_and_its_report_becomes_attributes(hotseat):
    outputs = {name: attr("deploy", name) for name in ("result", "deploy_stdout")}
    actions = ["CREATE", "UPDATE", "DELETE"]
    with building(hotseat, deployed("1", outputs=outputs, actions=actions)) as built:
        agent = Agent(hotseat)
        assert "--assume-signals" in told(hotseat, "waiting for web to report on CREATE")
        offer = agent.run(result="one")
        assert built.result(60).outputs == {"result": "one", "deploy_stdout": "done"}
    assert (offer["group"], offer["config"]) == ("script", "echo $release")
    expected = {"release": "1", "port": 80, "deploy_server_id": hotseat.ids()["web"]}
    assert offer["inputs"].items() >= (expected | {"deploy_action": "CREATE"}).items()
    assert hotseat.changes(deployed("1", outputs=outputs, actions=actions)) == {}

    with building(hotseat, deployed("2", outputs=outputs, actions=actions)) as built:
        inputs = agent.run(result="two")["inputs"]
        assert (inputs["deploy_action"], inputs["release"]) == ("UPDATE", "2")
        assert built.result(60).outputs["result"] == "two"

    with building(hotseat, stack(web=managed("web"))) as built:
        assert agent.run()["inputs"]["deploy_action"] == "DELETE"
        assert built.result(60).status == "UPDATE_COMPLETE"


@pytest.mark.parametrize(
    ("report", "reason"),
    [
        ({"deploy_status_code": 3, "deploy_stderr": "no disk"}, "exited with status 3: no disk"),
        ({"trouble": "no licence"}, "trouble: no licence"),
    ],
)
def test_a_bad_report_fails_the_stack_and_the_next_up_runs_it_again(hotseat, report, reason):
    with building(hotseat, deployed()) as built:
        agent = Agent(hotseat)
        agent.run(**report)
        assert reason in built.result(60).reason
    with building(hotseat, deployed()) as built:
        agent.run()
        assert built.result(60).status.endswith("_COMPLETE")


@pytest.mark.system
def test_after_a_kill_the_agent_is_not_made_to_run_the_action_again(hotseat):
    with hotseat.start("up", hotseat.write("main.yaml", deployed())) as first:
        try:
            offer = Agent(hotseat).fetch()
        finally:
            first.kill()
    with building(hotseat, deployed()) as built:
        assert Agent(hotseat).run()["id"] == offer["id"]
        assert built.result(60).status == "CREATE_COMPLETE"


def test_an_input_that_replaces_on_change_runs_delete_and_then_create(hotseat):
    config = resource(
        "OS::Heat::SoftwareConfig", inputs=[{"name": "release", "replace_on_change": True}]
    )
    actions = ["CREATE", "DELETE"]
    with building(hotseat, deployed("1", config, actions=actions)):
        agent = Agent(hotseat)
        agent.run()
    with building(hotseat, deployed("2", config, actions=actions)):
        runs = [agent.run()["inputs"] for _ in actions]
    assert [(run["deploy_action"], run["release"]) for run in runs] == [
        ("DELETE", "1"),
        ("CREATE", "2"),
    ]


def structured(name="release", **more):
    config = resource("OS::Heat::StructuredConfig", config={"run": [{"get_input": name}]})
    return deployed("7", config, "StructuredDeployment", **more)


def test_a_structured_deployment_fills_its_inputs_in(hotseat):
    with building(hotseat, structured()):
        assert Agent(hotseat).run()["config"] == {"run": ["7"]}


def test_strict_refuses_an_input_without_a_value(hotseat):
    failed = hotseat.up(structured("other", input_values_validate="STRICT"), status=1)
    assert "reads the input 'other', which has no value" in str(failed)


@pytest.mark.parametrize("given", [{"signal_transport": "NO_SIGNAL"}, {"actions": ["SUSPEND"]}])
def test_nothing_is_awaited_where_nothing_will_report(hotseat, given):
    built = hotseat.up(deployed(outputs={"result": attr("deploy", "result")}, **given))
    assert (built["status"], built["outputs"]) == ("CREATE_COMPLETE", {"result": None})


def test_an_output_that_the_config_lacks_is_an_error(hotseat):
    built = hotseat.up(deployed(outputs={"typo": attr("deploy", "reslut")}), "--assume-signals")
    assert "has no output 'reslut'" in built["output_errors"]["typo"]


def test_a_server_that_never_reported_does_not_hold_up_down(hotseat):
    with building(hotseat, deployed(actions=["CREATE", "DELETE"])):
        told(hotseat, "waiting for web")
        hotseat.json("cancel", "main", "--no-rollback")
    hotseat.json("down", "main", "--yes")
    assert hotseat.objects() == []


def test_the_plan_warns_of_a_server_whose_agent_cannot_know_where_to_look(hotseat):
    template = deployed()
    template["resources"]["web"] = server()
    (warning,) = [w for w in hotseat.plan(template)["warnings"] if "agent" in w["message"]]
    assert "user_data_format: SOFTWARE_CONFIG" in warning["hint"]


def on_each(*names):
    servers = {name: ref(name) for name in names}
    return stack(
        {"results": attr("all", "result"), "codes": attr("all", "deploy_status_codes")},
        **{name: managed(name) for name in names},
        config=SCRIPT,
        all=resource("OS::Heat::SoftwareDeploymentGroup", config=ref("config"), servers=servers),
    )


def test_a_group_deploys_to_each_server_and_later_only_to_a_new_one(hotseat):
    with building(hotseat, on_each("a", "b")) as built:
        for name in "ab":
            Agent(hotseat, name).run(result=name.upper())
        assert built.result(60).outputs == {
            "results": {"a": "A", "b": "B"},
            "codes": {"a": 0, "b": 0},
        }
    with building(hotseat, on_each("b", "c")) as built:
        Agent(hotseat, "c").run(result="C")
        assert built.result(60).outputs["results"] == {"b": "B", "c": "C"}


@pytest.mark.parametrize("kind", ["SoftwareDeployments", "StructuredDeploymentGroup"])
def test_a_deployment_group_follows_a_scaling_group(hotseat, kind):
    member = server(user_data_format="SOFTWARE_CONFIG")
    template = stack(
        {"codes": attr("all", "deploy_status_codes")},
        web=resource("OS::Heat::AutoScalingGroup", min_size=1, max_size=3, resource=member),
        config=SCRIPT,
        all=resource(f"OS::Heat::{kind}", config=ref("config"), servers=attr("web", "refs_map")),
    )
    assert hotseat.up(template, "--assume-signals")["outputs"] == {"codes": {"0": 0}}
    assert hotseat.json("scale", "main", "web", 2)["outputs"] == {"codes": {"0": 0, "1": 0}}
    assert hotseat.json("scale", "main", "web", 1)["outputs"] == {"codes": {"1": 0}}
    assert hotseat.changes(template) == {}
