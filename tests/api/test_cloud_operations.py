"""Moves and maintenances that go on at the service, after the reply."""

import os
import threading

import pytest

from hotseat.clouds.interface import NoReply
from hotseat.engine.results.hosts import COMMAND_BEGUN
from support.busy_cloud import busy, disabled, listed, standing
from support.cloud_operations import (
    CLOUD,
    HOSTS,
    NOTE,
    Gate,
    Operations,
    patched,
    service_process,
    three_on_one_host,
)
from support.service import eventually, serving
from support.stacks import server, stack

pytestmark = [pytest.mark.usefixtures("quick_polls"), pytest.mark.in_process("it has a service")]


@pytest.fixture(autouse=True)
def gate(hotseat, intercepts):
    """It is open, unless a test calls it."""
    hotseat.cloud(three_on_one_host())
    return lambda: Gate(intercepts)


@pytest.fixture
def service(hotseat):
    return lambda **more: serving(hotseat.home, os.environ.get("HOTSEAT_DATABASE_URL"), **more)


@pytest.fixture
def api(service):
    with service() as client:
        yield Operations(client)


def arrive_on(hotseat, host):
    hotseat.up(stack(late=server(availability_zone=f"az1:{host}")))


def test_an_evacuation_is_seen_from_another_service_until_it_is_dismissed(
    hotseat, api, service, gate
):
    held, plan = gate(), api.plan("evacuation", place="r1h1")
    api.begin(plan)
    with service() as second:
        other = Operations(second)
        assert held.reached.wait(60)
        [running] = other.all()
        assert (running["id"], running["state"], running["moved"]) == (plan["id"], "running", 0)
        assert running["waits"] == [f"a: moving to {plan['moves'][0]['to']}"]
        other.steer("dismiss", running, 409)
        assert "being moved" in other.begin(other.plan("rebalance"), 409)["error"]["message"]
        held.open()
        ended = other.halted()
        assert (ended["state"], ended["moved"], ended["waits"]) == ("done", 3, [])
        assert standing(hotseat) == {move["server"]: move["to"] for move in plan["moves"]}
        other.steer("dismiss", ended, 200)
    assert api.all() == []
    with hotseat.workspace() as workspace:
        assert not workspace.store.entries.of("tickets of cloud operations")


def test_a_failure_is_kept_until_a_new_plan_takes_its_place(api, gate):
    (held := gate()).open("not today")
    failed = api.run("evacuation", place="r1h1")
    assert (failed["state"], failed["moved"]) == ("failed", 0)
    assert "not today" in failed["reason"]
    api.steer("go-on", failed, 409)
    held.open()
    assert [api.run("evacuation", place="r1h1")["state"]] == [one["state"] for one in api.all()]


@pytest.mark.parametrize(("what", "end"), [("evacuation", "done"), ("maintenance", "waiting")])
def test_a_pause_lets_begun_moves_end_and_the_rest_is_made_as_shown(hotseat, api, gate, what, end):
    held, plan = gate(), api.plan(what, place="r1h1")
    moves = plan.get("moves") or plan["waves"][0]["moves"]
    api.begin(plan)
    assert held.reached.wait(60)
    assert api.steer("pause", plan)["operations"][0]["state"] == "pausing"
    held.open()
    paused = api.halted()
    assert (paused["state"], paused["moved"]) == ("paused", 2)
    assert list(standing(hotseat).values()).count("r1h1") == 1
    api.steer("go-on", paused)
    assert (api.halted()["state"], api.halted()["moved"]) == (end, 3)
    assert standing(hotseat) == {move["server"]: move["to"] for move in moves}


@pytest.mark.parametrize("what", ["evacuation", "maintenance"])
def test_an_outdated_plan_touches_nothing(hotseat, api, what):
    plan = api.plan(what, place="r1h1")
    arrive_on(hotseat, "r1h1")
    assert api.begin(plan, 409)["error"]["type"] == "PlanOutdated"
    assert (set(standing(hotseat).values()), disabled(hotseat), api.all()) == ({"r1h1"}, {}, [])


def test_a_ticket_works_once_and_only_as_it_was_issued(hotseat, api):
    plan = api.plan("evacuation", place="r1h3")
    opened = api.client.service.tenants.shared.cipher.decrypt(plan["ticket"])
    for forged in ("", "{}", opened, plan["ticket"][:-8]):
        api.begin({"ticket": forged}, 400)
    api.begin(plan)
    api.steer("dismiss", api.halted(), 200)
    hotseat.json("cloud", "enable", "r1h3")
    api.begin(plan, 409)
    assert disabled(hotseat) == {}


def test_what_a_plan_leaves_out_is_no_success(hotseat, api):
    hotseat.cloud(busy(listed("a", "r1h1"), listed("asleep", "r1h1", status="SUSPENDED")))
    for what, reason in (("maintenance", "left out r1h1"), ("evacuation", "it holds asleep")):
        ended = api.run(what, place="r1h1")
        assert (ended["state"], reason in ended["reason"]) == ("incomplete", True)


def test_a_rebalance_makes_the_moves_of_its_tolerance(hotseat, api):
    assert api.plan("rebalance", rules_only=True)["moves"] == []
    assert api.plan("rebalance", tolerance=100)["moves"] == []
    assert api.run("rebalance")["state"] == "done"
    assert sorted(standing(hotseat).values()) == HOSTS


def test_waiting_for_done_holds_nothing_and_outlasts_the_service(hotseat, service, monkeypatch):
    with service() as client:
        waiting = Operations(client).run("maintenance", at_once=2)
        first, second = waiting["waves"]
        assert (waiting["state"], waiting["awaited"]) == ("waiting", first)
        eventually(lambda: all(thread.name != "moves" for thread in threading.enumerate()))
    assert disabled(hotseat) == dict.fromkeys(first, COMMAND_BEGUN)
    # Other moves may run meanwhile, and their jobs clear away old ones.
    monkeypatch.setattr("hotseat.engine.client.jobs._KEPT_SECONDS", -1)
    with service() as client:
        api = Operations(client)
        api.steer("dismiss", api.run("rebalance", rules_only=True), 200)
        api.steer("go-on", waiting, 409)
        api.steer("go-on", waiting, done=first)
        assert (api.halted()["awaited"], api.halted()["done"]) == (second, first)
        api.steer("go-on", waiting, 409, done=first)
        assert disabled(hotseat).keys() == set(second) - set(standing(hotseat).values())
        api.steer("go-on", waiting, done=second)
        assert (api.halted()["state"], disabled(hotseat)) == ("done", {})


def test_a_host_that_someone_has_enabled_is_no_longer_offered_for_work(hotseat, api, monkeypatch):
    waiting = api.run("maintenance", place="r1h2")
    hotseat.json("cloud", "enable", "r1h2")
    [paused] = api.all()
    assert (paused["state"], paused["awaited"]) == ("paused", [])
    assert paused["reason"] == "someone has enabled r1h2 meanwhile"
    api.steer("go-on", waiting, 409, done=["r1h2"])
    api.steer("go-on", paused)
    assert (api.halted()["awaited"], list(disabled(hotseat))) == (["r1h2"], ["r1h2"])

    def fail(administration):
        raise NoReply("Nova is away")

    monkeypatch.setattr("hotseat.clouds.local.administration.LocalAdministration.switches", fail)
    assert api.halted()["reason"] == "they may have been enabled since: Nova is away"


def test_a_later_wave_that_is_no_longer_as_shown_is_not_planned_anew(hotseat, api):
    waiting = api.run("maintenance", at_once=1)
    first, second, _ = waiting["waves"]
    arrive_on(hotseat, second[0])
    before = standing(hotseat)
    api.steer("go-on", waiting, done=first)
    failed = api.halted()
    assert (failed["state"], failed["done"]) == ("failed", first)
    assert "cannot be emptied as shown" in failed["reason"]
    assert (standing(hotseat), disabled(hotseat)) == (before, {})
    assert api.plan("maintenance")["done"] == first
    assert api.plan("maintenance", restart=True)["done"] == []


def test_a_maintenance_that_the_command_line_has_finished_is_not_run_again(hotseat, api):
    waiting = api.run("maintenance")
    hotseat.json("maintain", "--run", NOTE, "--yes")
    api.steer("go-on", waiting)
    assert "has taken its place" in api.halted()["reason"]
    assert disabled(hotseat) == {}


def test_only_the_operators_command_is_run_and_nobody_is_told_it(hotseat, api, service):
    by_hand = api.plan("maintenance", command="touch theirs", run="touch theirs")
    body = {"ticket": by_hand["ticket"], "command": "touch theirs"}
    api.client.ask("POST", f"{CLOUD}/operations", body, 400)
    with service(maintenance_command=NOTE) as client:
        configured = Operations(client)
        assert configured.begin(by_hand, 409)["error"]["type"] == "PlanOutdated"
        plan = configured.plan("maintenance")
        assert (by_hand["runs_command"], plan["runs_command"]) == (False, True)
        api.begin(plan, 409)
        configured.begin(plan)
        ended = configured.halted()
    assert (ended["state"], patched(hotseat), disabled(hotseat)) == ("done", HOSTS, {})
    assert "patched" not in str([plan, ended])
    assert not (hotseat.folder / "theirs").exists()


def test_a_command_that_fails_leaves_its_host_disabled(hotseat, service):
    with service(maintenance_command="echo no space left; exit 7") as client:
        failed = Operations(client).run("maintenance", place="r1h2")
    assert failed["reason"] == "the command for r1h2 exited with status 7: no space left"
    assert (failed["state"], disabled(hotseat)) == ("failed", {"r1h2": COMMAND_BEGUN})


def test_a_killed_service_is_said_and_its_command_is_not_run_again(hotseat, service):
    command = f"{NOTE}; until [ -e go ]; do sleep 0.05; done"
    with service(maintenance_command=command) as client:
        survivor = Operations(client)
        try:
            with service_process(hotseat, "--maintenance-command", command) as doomed:
                Operations(doomed).begin(survivor.plan("maintenance", at_once=1))
                eventually(lambda: patched(hotseat))
                assert survivor.all()[0]["state"] == "running"
        finally:
            (hotseat.folder / "go").touch()
        [interrupted] = survivor.all()
        assert (interrupted["state"], interrupted["waits"]) == ("interrupted", [])
        survivor.steer("go-on", interrupted)
        assert survivor.halted()["state"] == "done"
    assert (patched(hotseat), disabled(hotseat)) == (HOSTS, {})


def test_an_empty_command_is_refused(hotseat):
    assert hotseat.run("serve", "--maintenance-command", " ").status == 2


def test_a_job_is_given_the_token_only_of_the_admin_whose_rights_it_has(hotseat, as_user, gate):
    own, other = (Operations(as_user(f"{name}.a.admin").client) for name in ("eve", "bob"))
    held, store = gate(), own.client.service.tenants.store
    own.begin(own.plan("evacuation", place="r1h1"))
    other.all()
    tokens = [client["token"] for client in store.entries.of("clients of jobs").values()]
    held.open()
    assert (tokens, own.halted()["state"]) == (["eve.a.admin"], "done")
    eventually(lambda: not store.entries.of("clients of jobs"))


def test_members_and_readers_are_refused_and_any_admin_may_steer(hotseat, as_user):
    admin = Operations(as_user("eve.a.admin").client)
    waiting, plan = admin.run("maintenance"), admin.plan("rebalance")
    for token in ("ann.a.member", "rob.a.reader"):
        other = Operations(as_user(token).client)
        for what in ("operations", "rebalance", "maintenance", "heat/stacks", "heat/survey"):
            other.plan(what, 403)
        other.begin(plan, 403)
        for how in ("pause", "go-on", "dismiss"):
            other.steer(how, waiting, 403)
    assert admin.all() == [waiting]
    colleague = Operations(as_user("bob.b.admin").client)
    colleague.steer("go-on", waiting, done=waiting["awaited"])
    assert (colleague.halted()["user"], colleague.halted()["done"]) == (
        "eve",
        waiting["awaited"],
    )
