"""What one project may use of a shared service. `benchmarks/` has how long the others wait."""

import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from hotseat.api.settings import Limits
from hotseat.engine.stacks.plan import propose
from hotseat.worker.periodic import look_after
from support.heat_api import HeatApi
from support.keystone import behind_keystone
from support.service import eventually, serving
from support.stacks import attr, probe, ref, resource, stack

pytestmark = pytest.mark.usefixtures("quick_polls")

HANDLE = resource("OS::Heat::WaitConditionHandle")
WAITS = stack(
    {"url": attr("handle", "endpoint")},
    handle=HANDLE,
    wait=resource("OS::Heat::WaitCondition", handle=ref("handle"), timeout=600),
)


def text_of(size, seed="a"):
    return {"str_replace": {"template": "b" * size, "params": {"b": seed}}}


def values(count, value):
    return {f"v{n}": resource("OS::Heat::Value", value=value) for n in range(count)}


def test_operations_that_only_wait_keep_no_other_from_running(hotseat, monkeypatch):
    monkeypatch.setattr("hotseat.worker.queue._BUSY_SECONDS", 0.05)
    with serving(hotseat.home, limits=Limits(operations_at_once=1)) as client:
        alice, bob = HeatApi(client, "alice"), HeatApi(client, "bob")
        waiting = [alice.create(WAITS, f"w{number}", until=None) for number in range(3)]
        for path in waiting:
            eventually(lambda path=path: "waiting" in str(alice.get(f"{path}/events")))
        bob.delete(bob.create(stack(it=probe())))
        for path in waiting:
            alice.ask("POST", f"{path}/resources/handle/signal")
            alice.settled(path, "CREATE_COMPLETE")


def test_a_project_with_all_its_operations_under_way_holds_up_only_itself(hotseat, monkeypatch):
    monkeypatch.setattr("hotseat.worker.queue.OPERATIONS_PER_PROJECT", 1)
    with serving(hotseat.home) as client:
        alice, bob = HeatApi(client, "alice"), HeatApi(client, "bob")
        first = alice.create(WAITS, "first", until=None)
        second = alice.create(stack(it=probe()), "second", until=None)
        bob.create(stack(it=probe()))
        assert alice.get(f"{second}/events")["events"] == []
        alice.delete(first)
        alice.settled(second, "CREATE_COMPLETE")


def test_a_projects_requests_wait_their_turn_and_nobody_elses_do(hotseat, monkeypatch):
    entered, release = [], threading.Event()

    def held_up(workspace, planned, *more, **options):
        if planned.owner == "alice":
            entered.append(planned.name)
            release.wait()
        return propose(workspace, planned, *more, **options)

    monkeypatch.setattr("hotseat.api.heat.stack_writes.propose", held_up)
    with serving(hotseat.home) as client, ThreadPoolExecutor(45) as senders:
        own = client.headers["X-Auth-Token"]
        try:
            sent = [
                senders.submit(HeatApi(client.with_token(own), "alice").create, {}, f"s{n}", None)
                for n in range(45)
            ]
            eventually(lambda: len(entered) == Limits().changes_at_once)
            client.ask("GET", "/healthz")
            assert HeatApi(client, "alice").get("/stacks") == {"stacks": []}
            HeatApi(client, "bob").create({})
            assert len(entered) == Limits().changes_at_once
        finally:
            release.set()
        assert all(one.result() for one in sent)


def test_the_health_check_is_never_rate_limited(hotseat):
    with serving(hotseat.home, limits=Limits(changes_per_second=1)) as client:
        eventually(lambda: client.post("/signal/a/b/c").status_code == 429)
        assert {client.get("/healthz").status_code for _ in range(100)} == {200}


def test_a_request_has_one_budget_of_cpu_for_all_its_patterns(hotseat, monkeypatch):
    monkeypatch.setattr("hotseat.template.limits.PATTERN_SECONDS", 0.02)
    rule = {"type": "string", "constraints": [{"allowed_pattern": "(a|aa)+"}]}
    slow = {"parameters": {f"p{n}": rule | {"default": "a" * 60 + f"!{n}"} for n in range(600)}}
    with behind_keystone(hotseat.home, limits=Limits(cpu_seconds=0.1)) as (client, _):
        member = HeatApi(client.with_token("u.a.member"), "a")
        refusal = member.ask("POST", "/validate", member.body(slow), 413)
    assert refusal["error"]["message"] == "the request takes more than its 0.1 seconds of CPU"


@pytest.mark.parametrize(
    ("limits", "template", "words"),
    [
        (
            Limits(value_bytes=1 << 20),
            stack(**values(20, text_of(1000, "a" * 100))),
            "functions make",
        ),
        (
            Limits(stack_bytes=1 << 20),
            stack(
                copies=resource(
                    "OS::Heat::ResourceGroup", count=200, resource_def=probe(value="a" * 10_000)
                )
            ),
            "properties and outputs hold",
        ),
    ],
)
def test_values_that_add_up_past_a_limit_are_refused(hotseat, limits, template, words):
    with serving(hotseat.home, limits=limits) as client:
        assert words in HeatApi(client).refusal(template, 413)["error"]["message"]


def test_values_that_grow_only_while_building_fail_the_stack_and_nothing_else(hotseat):
    word = resource("OS::Heat::RandomString", length=512)
    template = stack(word=word, **values(20, text_of(1000, attr("word", "value"))))
    with serving(hotseat.home, limits=Limits(value_bytes=1 << 20)) as client:
        heat = HeatApi(client)
        failed = heat.settled(heat.create(template, until=None), "CREATE_FAILED")
    assert "more than the limit of 1 MiB" in failed["stack_status_reason"]


def test_a_handle_keeps_only_so_much_and_a_repeated_signal_once(hotseat):
    with serving(hotseat.home) as client:
        heat = HeatApi(client)
        path = heat.create(stack({"url": attr("handle", "endpoint")}, handle=HANDLE))
        url, data = urlsplit(heat.outputs(path)["url"]).path, "x" * 1_000_000

        def answers(ids):
            return [client.post(url, json={"id": one, "data": data}).status_code for one in ids]

        assert answers("aaaaa") == [200] * 5
        assert answers("bcd") == [200, 200, 413]


def test_a_deployments_reports_are_dropped_once_they_are_used(hotseat):
    def version(word):
        config = resource("OS::Heat::SoftwareConfig", config="true")
        given = {"config": ref("config"), "server": ref("machine"), "input_values": {"word": word}}
        return stack(
            machine=resource("OS::Heat::DeployedServer"),
            config=config,
            it=resource("OS::Heat::SoftwareDeployment", **given),
        )

    with serving(hotseat.home) as client:
        heat = HeatApi(client)
        path = heat.create(version(0), until=None)
        for number in range(1, 6):
            eventually(lambda n=number: str(heat.get(f"{path}/events")).count("to report on") == n)
            report = {"deploy_status_code": 0, "deploy_stdout": "x" * 1_000_000}
            heat.ask("POST", f"{path}/resources/it/signal", report)
            heat.settled(path, "CREATE_COMPLETE" if number == 1 else "UPDATE_COMPLETE")
            heat.ask("PUT", path, heat.body(version(number)), 202)


def test_groups_and_configs_have_limits(hotseat):
    with serving(hotseat.home, limits=Limits(config_bytes_per_project=3000)) as client:
        group = {"name": "g", "type": "diversity", "level": "host", "description": "x" * 1001}
        client.ask("POST", "/valet/v1/groups", group, 413)
        config = {"name": "c", "config": "x" * 1500}
        HeatApi(client, "alice").ask("POST", "/software_configs", config)
        HeatApi(client, "alice").ask("POST", "/software_configs", config, 413)
        HeatApi(client, "bob").ask("POST", "/software_configs", config)


def test_periodic_work_leaves_a_stack_alone_until_it_changes_unless_it_has_some(hotseat):
    with serving(hotseat.home) as client:
        heat, tenants = HeatApi(client), client.service.tenants
        plain = heat.create({}, "plain")
        heat.create({}, "healed", tags="hotseat:heal")

        def after_a_round():
            for one in tenants.store.stacks_not_idle():
                look_after(tenants, client.service.dispatcher, one)
            return [one.name for one in tenants.store.stacks_not_idle()]

        assert after_a_round() == ["healed"]
        heat.change("PATCH", plain, {"tags": "hotseat:heal"})
        assert sorted(after_a_round()) == ["healed", "plain"]


def test_pages_of_events_add_up_to_the_whole_in_either_order_and_at_any_depth(hotseat, monkeypatch):
    monkeypatch.setattr("hotseat.store.events._FIRST_READ", 2)

    def nested(count):
        inner = resource("OS::Heat::ResourceGroup", count=1, resource_def=probe())
        return stack(it=resource("OS::Heat::ResourceGroup", count=count, resource_def=inner))

    with serving(hotseat.home) as client:
        heat = HeatApi(client)
        path = heat.create(nested(2))
        heat.change("PUT", path, heat.body(nested(1)))
        group = heat.linked(heat.resources(path)["it"], "nested")
        for where, depth, direction in [
            *((path, depth, way) for depth in (0, 1, 2) for way in ("asc", "desc")),
            (group, 0, "desc"),
            (group, 1, "asc"),
        ]:
            query, paged = {"nested_depth": depth, "sort_dir": direction}, []
            while page := heat.get(f"{where}/events", limit=3, **query)["events"]:
                paged += page
                query["marker"] = page[-1]["id"]
            del query["marker"]
            assert paged == heat.get(f"{where}/events", **query)["events"]
