"""Whether guests can reach their signal URLs, and what a plan for a real cloud makes of that."""

import pytest

from hotseat.address import Address
from hotseat.engine.signal_reach import Reachability, signal_reach
from hotseat.engine.signals.listener import serving
from hotseat.engine.stacks.plan import propose
from support.stacks import attr, policy, ref, resource, scaling_group, server, stack

pytestmark = pytest.mark.in_process("where no server runs, the command listens for signals")
LISTEN, URL = "HOTSEAT_SIGNAL_LISTEN", "HOTSEAT_SIGNAL_URL"
MANAGED = server(user_data_format="SOFTWARE_CONFIG")


def waiting(handle="OS::Heat::WaitConditionHandle"):
    return stack(
        handle=resource(handle),
        web=server(metadata={"handle": ref("handle")}),
        wait=resource("OS::Heat::WaitCondition", handle=ref("handle"), timeout=60),
    )


def deploying(web=MANAGED, **more):
    return stack(web=web, wait=resource("OS::Heat::SoftwareDeployment", server=ref("web"), **more))


def on_a_later_group():
    servers = {"yaql": {"expression": "$.data", "data": {"one": ref("web")}}}
    return stack(web=MANAGED, wait=resource("OS::Heat::SoftwareDeploymentGroup", servers=servers))


def warnings(answer):
    return " ".join(f"{one['message']} {one['hint']}" for one in answer["warnings"])


@pytest.fixture(autouse=True)
def on_a_real_cloud(monkeypatch):
    monkeypatch.setattr("hotseat.clouds.local.cloud.LocalCloud.site", "a real one")
    for name in (LISTEN, URL):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("settings", "verdict", "base", "names"),
    [
        ({}, "unreachable", "http://127.0.0.1:PORT", LISTEN),
        ({LISTEN: "127.0.0.1:9"}, "loopback as asked", "http://127.0.0.1:9", LISTEN),
        ({URL: "http://localhost:9/"}, "loopback as asked", "http://localhost:9", URL),
        ({URL: "https://hotseat.test"}, "doubtful", "https://hotseat.test", LISTEN),
        ({LISTEN: "192.0.2.1"}, "doubtful", "http://192.0.2.1:PORT", URL),
        ({LISTEN: "0.0.0.0"}, "misconfigured", None, URL),
        ({LISTEN: "127.0.0.1", URL: "http://192.0.2.1"}, "fine", "http://192.0.2.1", ""),
    ],
)
def test_it_says_where_urls_would_point_and_makes_no_file(
    hotseat, monkeypatch, settings, verdict, base, names
):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with hotseat.workspace() as workspace:
        reach = signal_reach(workspace)
    assert (reach.verdict, reach.base) == (verdict, base)
    assert names in f"{reach.trouble} {reach.remedy}"
    assert not hotseat.home.exists()


def test_a_service_on_loopback_is_out_of_reach_and_another_is_preferred(hotseat):
    with hotseat.workspace() as workspace, serving(workspace, "http://127.0.0.1:8004"):
        reach = signal_reach(workspace)
        assert (reach.verdict, "--host" in reach.remedy) == (Reachability.UNREACHABLE, True)
        with serving(workspace, "https://hotseat.test"):
            reach = signal_reach(workspace)
            assert (reach.verdict, reach.base) == (Reachability.FINE, "https://hotseat.test")


@pytest.mark.parametrize(
    "template",
    [
        waiting(),
        waiting("AWS::CloudFormation::WaitConditionHandle"),
        deploying(),
        deploying(signal_transport="NO_SIGNAL"),
        on_a_later_group(),
    ],
    ids=["wait", "cfn", "deployment", "no signal", "deferred"],
)
def test_a_wait_for_guests_who_would_call_loopback_is_refused_at_its_line(hotseat, template):
    (error,) = hotseat.up(template, status=2)["errors"]
    assert "it would wait in vain: signal URLs would begin with http://127." in error["message"]
    assert LISTEN in error["hint"]
    assert '"wait":' in (hotseat.folder / "main.yaml").read_text().split("\n")[error["line"] - 1]
    assert (hotseat.objects(), (hotseat.home / "signal-port").exists()) == ([], False)


def test_a_deployment_on_a_server_without_an_agent_is_refused(hotseat, monkeypatch):
    monkeypatch.setenv(LISTEN, "127.0.0.1")
    (error,) = hotseat.plan(deploying(server()), status=2)["errors"]
    assert "user_data_format: SOFTWARE_CONFIG" in error["hint"]


def test_loopback_that_the_user_has_asked_for_is_honoured(hotseat, monkeypatch):
    monkeypatch.setenv(LISTEN, "127.0.0.1")
    assert "signal URL" not in warnings(hotseat.plan(deploying()))


@pytest.mark.parametrize(
    "template",
    [
        stack(web=scaling_group(server(), 1), grow=policy(1)),
        stack(web=MANAGED),
        deploying(actions=["DELETE"]),
        stack(
            {"approve": attr("handle", "curl_cli")},
            **{name: waiting()["resources"][name] for name in ("handle", "wait")},
        ),
    ],
    ids=["a policy", "an idle agent", "no action now", "a wait for a person"],
)
def test_a_url_that_no_guest_must_answer_now_is_only_warned_of(hotseat, template):
    assert f"keeps its URL for life: set {LISTEN}" in warnings(hotseat.plan(template))


def test_a_rehearsal_goes_ahead_and_a_stack_that_stands_is_left_in_peace(hotseat):
    hotseat.write("member.yaml", waiting())
    template = stack(web=scaling_group({"type": "member.yaml"}, 1, most=2), grow=policy(1))
    hotseat.up(template, "--assume-signals")
    with hotseat.workspace() as workspace:
        standing = workspace.stack("main")
        standing.options.assume_signals = False
        goal, options = workspace.goal_of(standing), standing.options

        def said(**how):
            proposal = propose(workspace, standing, goal, **how)
            return [one.message for one in proposal.problems if "signal URL" in one.message]

        assert said(options=options) == []
        assert len(said(options=options, sizes={Address("web"): 2})) == 1
        hotseat.json("mark-unhealthy", "main", "web/0/handle")
        assert len(said()) == 1
    hotseat.json("down", "main", "--yes")


def test_a_new_setting_does_not_mend_a_url_that_a_guest_already_has(hotseat, monkeypatch):
    hotseat.up(stack(web=MANAGED))
    monkeypatch.setenv(URL, "https://hotseat.test")
    (error,) = hotseat.plan(deploying(), status=2)["errors"]
    assert "web has a signal URL on loopback" in error["message"]
    hotseat.json("mark-unhealthy", "main", "web")
    assert hotseat.changes(deploying()) == {"web": "replace", "wait": "create"}
