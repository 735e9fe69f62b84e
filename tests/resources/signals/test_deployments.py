import os

import pytest

from hotseat.engine.signals.polls import consult
from hotseat.store import codec
from support.guests import Agent, boot_metadata, building, call, told
from support.service import serving
from support.stacks import attr, ref, resource, scaling_group, server, stack

pytestmark = pytest.mark.usefixtures("quick_polls")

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


def test_an_agent_fetches_each_action_and_its_report_becomes_attributes(hotseat):
    outputs = {name: attr("deploy", name) for name in ("result", "deploy_stdout")}
    actions = ["CREATE", "UPDATE", "DELETE"]
    with building(hotseat, deployed("1", outputs=outputs, actions=actions)) as built:
        agent = Agent(hotseat)
        assert "--assume-signals" in told(hotseat, "waiting for web to report on CREATE")
        offer = agent.run(result="one")
        assert built.result(60).outputs == {"result": "one", "deploy_stdout": "done"}
    assert (offer["group"], offer["config"]) == ("script", "echo $release")
    expected = {"release": "1", "port": "80", "deploy_server_id": hotseat.ids()["web"]}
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


@pytest.mark.parametrize(
    "web", [server(), resource("AWS::EC2::Instance", ImageId="cirros", InstanceType="small")]
)
def test_the_plan_warns_of_a_server_whose_agent_cannot_know_where_to_look(hotseat, web):
    template = deployed()
    template["resources"]["web"] = web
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


def service_of(hotseat):
    return serving(hotseat.home, os.environ.get("HOTSEAT_DATABASE_URL"))


def offered(hotseat, template):
    """What the agent on `web` is served once the stack stands."""
    hotseat.up(template, "--assume-signals")
    with service_of(hotseat):
        return Agent(hotseat).poll()


def inputs_of(offer):
    return {one["name"]: one["value"] for one in offer["inputs"]}


def test_unnamed_deployments_run_in_the_order_of_their_configs_names(hotseat):
    def deployment(config, **more):
        return resource(
            "OS::Heat::SoftwareDeployment", config=ref(config), server=ref("web"), **more
        )

    template = stack(
        web=managed("web"),
        **{name: resource("OS::Heat::SoftwareConfig", config=name) for name in ("c1", "c2", "c3")},
        a=deployment("c2"),
        b=deployment("c1"),
        c=deployment("c3", name="0-first"),
    )
    assert [one["config"] for one in offered(hotseat, template)["deployments"]] == [
        "c3",
        "c1",
        "c2",
    ]


def test_a_default_is_converted_to_its_inputs_type_as_heat_does(hotseat):
    heats = [
        ("String", 80, "80"),
        ("String", True, "True"),
        ("Number", "1.5", 1.5),
        ("Number", "", ""),
        ("CommaDelimitedList", "a, b", ["a", " b"]),
        ("CommaDelimitedList", [1, "b"], [1, "b"]),
        ("Json", '{"a":1}', '{"a":1}'),
        ("Json", [1], "[1]"),
        ("Json", {"a": 1}, {"a": 1}),
        ("Boolean", "True", True),
        ("String", None, ""),
        ("Number", None, 0),
        ("CommaDelimitedList", None, []),
        ("Json", None, {}),
        ("Boolean", None, False),
    ]
    inputs = [{"name": f"i{n}", "type": t, "default": d} for n, (t, d, _) in enumerate(heats)]
    inputs.append({"name": "release", "type": "Number"})
    config = resource("OS::Heat::SoftwareConfig", inputs=inputs)
    got = inputs_of(offered(hotseat, deployed("7", config))["deployments"][0])
    assert repr([got[f"i{n}"] for n in range(len(heats))]) == repr([one[2] for one in heats])
    assert got["release"] == "7"


def test_a_default_of_another_type_is_warned_of_and_passed_on(hotseat):
    inputs = [{"name": "port", "type": "Number", "default": "http"}]
    template = deployed(config=resource("OS::Heat::SoftwareConfig", inputs=inputs))
    said = [warning["message"] for warning in hotseat.plan(template)["warnings"]]
    assert "inputs[0].default is passed on as it is, since it is not a number" in said
    assert inputs_of(offered(hotseat, template)["deployments"][0])["port"] == "http"


def test_a_deployment_is_told_the_name_and_id_of_the_stack_that_holds_it(hotseat):
    inner = stack(
        {"name": {"get_param": "OS::stack_name"}},
        deploy=resource("OS::Heat::SoftwareDeployment", name="1", server={"get_param": "on"}),
    )
    hotseat.write("inner.yaml", inner | {"parameters": {"on": {"type": "string"}}})
    template = deployed(outputs={"inner": attr("inner", "name")})
    template["resources"]["inner"] = resource("inner.yaml", on=ref("web"))
    nested, own = map(inputs_of, offered(hotseat, template)["deployments"])
    shown = hotseat.json("show", "main")
    assert own["deploy_stack_id"] == f"main/{shown['id']}"
    assert nested["deploy_stack_id"] == f"{shown['outputs']['inner']}/{hotseat.ids()['inner']}"


def test_the_agent_keeps_the_templates_own_settings_at_boot_and_after_an_update(hotseat):
    def tuned(**settings):
        return stack(web=managed("web") | {"metadata": {"os-collect-config": settings}})

    first = tuned(command="refresh", splay=5, collectors=["cfn"])
    said = [warning["message"] for warning in hotseat.plan(first)["warnings"]]
    assert any("os-collect-config.collectors in its metadata has no effect" in one for one in said)
    polled = offered(hotseat, first)["os-collect-config"]
    ours = {
        "collectors": ["ec2", "request", "local"],
        "request": {"metadata_url": Agent(hotseat).url},
    }
    booted = boot_metadata(hotseat, "web")["os-collect-config"]
    assert booted == polled == {"command": "refresh", "splay": 5, **ours}
    later = offered(hotseat, tuned(polling_interval=2))["os-collect-config"]
    assert later == {"polling_interval": 2, **ours}


class TestWithoutASignal:
    @pytest.fixture
    def guests_expected(self, monkeypatch):
        monkeypatch.setenv("HOTSEAT_SIGNAL_LISTEN", "127.0.0.1")

    def silent(self, release="1", **more):
        return deployed(release, signal_transport="NO_SIGNAL", **more)

    def test_up_listens_until_the_agent_has_fetched_each_action(self, hotseat, guests_expected):
        actions = ["CREATE", "UPDATE", "DELETE"]
        goals = self.silent("1", actions=actions), self.silent("2", actions=actions)
        agent = None
        for action, goal in zip(actions, (*goals, stack(web=managed("web"))), strict=True):
            with building(hotseat, goal) as built:
                agent = agent or Agent(hotseat)
                told(hotseat, f"for web to fetch {action}")
                assert agent.fetch()["inputs"]["deploy_action"] == action
                assert built.result(60).status.endswith("_COMPLETE")

    def test_the_wait_has_a_deadline_and_asking_for_headers_does_not_end_it(
        self, hotseat, guests_expected, monkeypatch
    ):
        monkeypatch.setattr("hotseat.resources.signals.deployment.LOOK_SECONDS", 0.0)
        monkeypatch.setattr("hotseat.execution.step.EngineStep.patience", lambda *_: 0)
        failed = hotseat.up(self.silent(), status=1)
        assert "deploy: web did not fetch CREATE within" in failed["status_reason"]
        with service_of(hotseat) as service:
            own = Agent(hotseat).url
            for url in (own, service.url + own[own.index("/signal/") :]):
                assert call(url, method="HEAD")[0] == 200
        assert not any("fetched" in event["reason"] for event in hotseat.events())

    def test_with_a_service_nothing_is_awaited(self, hotseat, monkeypatch):
        with service_of(hotseat):
            hotseat.up(stack(web=managed("web")))
            monkeypatch.setenv("HOTSEAT_SIGNAL_LISTEN", "127.0.0.1")
            assert hotseat.up(self.silent())["status"] == "UPDATE_COMPLETE"
            assert Agent(hotseat).fetch()["config"] == "echo $release"

    def test_a_scaling_does_not_wait_for_guests_who_cannot_call(self, hotseat, monkeypatch):
        monkeypatch.setattr("hotseat.clouds.local.cloud.LocalCloud.site", "a real one")
        hotseat.write("member.yaml", self.silent())
        hotseat.up(stack(group=scaling_group({"type": "member.yaml"}, 0, most=1)))
        hotseat.json("scale", "main", "group", 1)
        assert hotseat.resources()["group/0/deploy"]["status"] == "CREATE_COMPLETE"


class TestOnAnotherStacksServer:
    def on(self, server_id, **more):
        given = {"config": ref("config"), "server": server_id, **more}
        deploy = resource("OS::Heat::SoftwareDeployment", **given)
        return stack({"result": attr("deploy", "result")}, config=SCRIPT, deploy=deploy)

    def warnings(self, hotseat, template):
        return [one["message"] for one in hotseat.plan(template)["warnings"]]

    @pytest.fixture
    def web(self, hotseat):
        hotseat.up(stack(web=managed("web"), bare=server()), stack="base")
        return hotseat.ids("base")["web"]

    def test_it_reaches_the_agent_and_goes_with_its_stack(self, hotseat, web):
        assert not [said for said in self.warnings(hotseat, self.on(web)) if "agent" in said]
        with building(hotseat, self.on(web)) as built:
            Agent(hotseat).run(result="there")
            assert built.result(60).outputs == {"result": "there"}
        hotseat.json("down", "main", "--yes")
        with service_of(hotseat):
            assert Agent(hotseat).poll()["deployments"] == []

    def test_up_listens_where_that_agent_polls(self, hotseat, web, monkeypatch):
        monkeypatch.setenv("HOTSEAT_SIGNAL_LISTEN", "127.0.0.2")
        with building(hotseat, self.on(web, signal_transport="NO_SIGNAL")) as built:
            assert Agent(hotseat).fetch()["config"] == "echo $release"
            assert built.result(60).status == "CREATE_COMPLETE"

    def test_the_plan_names_a_server_that_will_never_poll(self, hotseat, web):
        bare = self.warnings(hotseat, self.on(hotseat.ids("base")["bare"]))
        assert "no agent on bare is told where to fetch its deployments" in bare
        foreign = self.warnings(hotseat, self.on("made-by-hand"))
        assert (
            "no stack of this project made its server, so no agent there polls hotseat" in foreign
        )

    def test_a_poll_decrypts_only_what_concerns_its_server(self, hotseat, web, monkeypatch):
        hotseat.up(self.on(web), "--assume-signals")
        read, record_from = set(), codec.record_from

        def noting(*stored):
            read.add((record := record_from(*stored)).address)
            return record

        monkeypatch.setattr(codec, "record_from", noting)
        with hotseat.workspace() as workspace:
            assert len(consult(workspace, Agent(hotseat).url).document["deployments"]) == 1
        assert read == {"web", "deploy"}

    def test_records_that_have_no_index_yet_are_still_found(self, hotseat):
        hotseat.up(deployed(), "--assume-signals")
        web = hotseat.ids()["web"]
        with hotseat.workspace() as workspace:
            with workspace.store.database.writing() as connection:
                connection.run("UPDATE records SET address = NULL, server = NULL")
            hotseat.up(self.on(web), "--assume-signals", stack="other")
            assert len(consult(workspace, Agent(hotseat).url).document["deployments"]) == 2
        assert "agent" not in str(hotseat.plan(self.on(web), stack="third")["warnings"])
