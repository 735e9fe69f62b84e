"""Several commands at once, on one stack or on one cloud."""

import json
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from types import SimpleNamespace

import pytest

from hotseat.clouds.interface import NoReply
from hotseat.clouds.kinds import Kind
from hotseat.engine.stacks.actions import carry_on
from hotseat.engine.stacks.submit import submit
from hotseat.execution.supervision import Superseded
from hotseat.store.lease import this_runner
from support.harness import hosts
from support.stacks import (
    bring_up,
    enqueue,
    eventually,
    policy,
    probe,
    proposal_for,
    resource,
    rule,
    scaling_group,
    server,
    stack,
)

SLOW = probe(action_wait_secs={"create": 600})


@pytest.fixture
def background(hotseat):
    """Starts `up` in another process, and returns once the resource `slow` is under way."""
    processes = []

    def start(template, *words):
        process = hotseat.start(
            "up", hotseat.write("main.yaml", template), "--yes", "--json", *words
        )
        processes.append(process)
        eventually(lambda: '"slow"' in hotseat.run("show", "main", "--json").stdout)
        return process

    hotseat.cloud(hosts())
    yield start
    for process in processes:
        process.kill()
        process.communicate()


def test_eight_processes_never_overfill_a_host_or_break_a_rule(hotseat):
    hotseat.cloud(hosts(3, 2, vcpus=7))
    group = resource("OS::Heat::ResourceGroup", count=3, resource_def=server("medium"))
    file = hotseat.write("main.yaml", stack(web=group, apart=rule("diversity", "rack", "web")))
    processes = [hotseat.start("up", file, "--stack", f"s{n}", "--json") for n in range(8)]
    answers = [json.loads(process.communicate()[0]) for process in processes]
    assert sorted(process.returncode for process in processes) == [0] * 6 + [3] * 2
    for built in (answer for answer in answers if "resources" in answer):
        assert sorted(r["host"][:2] for r in built["resources"] if r["host"]) == ["r1", "r2", "r3"]
    assert set(Counter(found["host"] for found in hotseat.objects("server")).values()) == {3}


@pytest.mark.in_process("a server goes on without the command")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_stack_is_not_in_progress_and_can_be_finished(hotseat, background, how):
    process = background(stack(vm=server(), slow=SLOW | {"depends_on": "vm"}))
    built = hotseat.ids()["vm"]
    process.send_signal(how)
    _, said = process.communicate()
    assert how == signal.SIGKILL or (process.returncode == 130 and "the same command" in said)
    shown = hotseat.json("show", "main")
    assert (shown["status"], "interrupted" in shown["status_reason"]) == ("CREATE_FAILED", True)
    assert hotseat.up(stack(vm=server(), slow=probe()))["status"] == "CREATE_COMPLETE"
    assert [found["id"] for found in hotseat.objects("server")] == [built]


def test_a_newer_update_supersedes_a_running_one(hotseat, background):
    process = background(stack(slow=SLOW))
    assert hotseat.up(stack(vm=server()))["status"] == "CREATE_COMPLETE"
    assert "a newer operation has taken" in process.communicate()[0]
    assert (process.returncode, list(hotseat.resources())) == (1, ["vm"])


@pytest.mark.in_process("the process that it names is the command's")
def test_other_commands_on_a_busy_stack_say_who_has_it(hotseat, background):
    process = background(
        stack(web=scaling_group(server(), 1, 3), slow=SLOW | {"depends_on": "web"})
    )
    for words in (
        ("scale", "main", "web", 2),
        ("rename", "main", "web", "www"),
        ("suspend", "main"),
    ):
        assert f"process {process.pid}" in hotseat.json(*words, status=1)["errors"][0]["message"]


def test_signals_while_a_member_boots_are_ignored_and_logged(hotseat):
    hotseat.cloud(hosts())
    hotseat.up(stack(web=scaling_group(server(), 1, 5), grow=policy(1, cooldown=0)))
    hotseat.cloud(hosts(), "--latency", 600)
    process = hotseat.start("signal", "main", "grow")
    try:
        eventually(lambda: len(hotseat.objects("server")) == 2)
        assert all(hotseat.json("signal", "main", "grow")["ignored"] for _ in range(2))
    finally:
        process.kill()
        process.communicate()
    assert len(hotseat.objects("server")) == 2
    assert sum(e["reason"] == "ignored: web is being scaled" for e in hotseat.events()) == 2


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize(
    ("words", "status", "left"),
    [([], "ROLLBACK_COMPLETE", 1), (["--no-rollback"], "UPDATE_FAILED", 2)],
)
def test_an_update_can_be_cancelled(hotseat, background, killed, words, status, left):
    hotseat.up(stack(a=server()))
    process = background(stack(a=server(), b=server(), slow=SLOW | {"depends_on": "b"}))
    if killed:
        process.kill()
        process.wait()
    assert hotseat.json("cancel", "main", *words)["status"] == status
    assert len(hotseat.objects("server")) == left
    assert process.wait() != 0


def test_a_resource_waits_at_its_hook_until_it_is_cleared(hotseat, background):
    hooks = {"resource_registry": {"resources": {"slow": {"hooks": "pre-create"}}}}
    process = background(stack(slow=server()), "-e", hotseat.write("env.json", hooks))
    eventually(lambda: hotseat.resources()["slow"]["hook"] == "pre-create")
    assert hotseat.objects() == []
    hotseat.json("hook", "main", "slow")
    assert (process.wait(), len(hotseat.objects("server"))) == (0, 1)


@pytest.mark.parametrize("successor", ["up", "down"])
def test_a_paused_runner_leaves_no_duplicate_when_it_wakes(hotseat, watched, successor):
    workspace, cloud = watched
    hotseat.cloud(hosts())
    paused, wake = threading.Event(), threading.Event()

    def pause(verb, kind, subject):
        paused.set()
        wake.wait()

    cloud.before = pause
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(bring_up, workspace, hotseat.write("main.yaml", stack(vm=server())))
        try:
            paused.wait()
            hotseat.json(successor, "main.yaml" if successor == "up" else "main", "--yes")
        finally:
            wake.set()
        assert isinstance(first.exception(), Superseded)
    assert cloud.made.total() == 1
    wanted = [hotseat.ids()["vm"]] if successor == "up" else []
    assert [found["id"] for found in hotseat.objects("server")] == wanted


def test_a_create_whose_reply_is_lost_is_found_and_not_made_again(hotseat, watched):
    workspace, cloud = watched
    hotseat.cloud(hosts())

    def lose_reply(verb, kind, subject):
        if (verb, kind) == ("create", Kind.SERVER):
            raise NoReply("timed out")

    cloud.after = lose_reply
    built = bring_up(workspace, hotseat.write("main.yaml", stack(vm=server())))
    assert (built.status, len(hotseat.objects("server"))) == ("CREATE_COMPLETE", 1)


def queue_two_that_fill_the_cloud(hotseat, workspace):
    hotseat.cloud(hosts(1, 1, vcpus=2))
    file = hotseat.write("main.yaml", stack(vm=server()))
    return [enqueue(workspace, proposal_for(workspace, file, name)) for name in "ab"]


def take_up(workspace, queued):
    return carry_on(workspace, workspace.store.take(queued.id, this_runner())).status


def test_a_server_made_while_another_runner_surveys_is_counted_once(hotseat, watched):
    workspace, cloud = watched
    first, second = queue_two_that_fill_the_cloud(hotseat, workspace)

    def late_survey(singled_out):
        del cloud.survey
        assert take_up(workspace, second) == "CREATE_COMPLETE"
        return cloud.survey(singled_out)

    cloud.survey = late_survey
    assert take_up(workspace, first) == "CREATE_COMPLETE"


@pytest.mark.parametrize(("vcpus", "is_kept"), [(2, True), (1, False)])
def test_a_plan_that_others_have_outdated_is_kept_while_it_fits(hotseat, watched, vcpus, is_kept):
    workspace, _ = watched
    hotseat.cloud(hosts(1, 2, vcpus=vcpus))
    slow = proposal_for(workspace, hotseat.write("main.yaml", stack(vm=server())))
    hotseat.up(stack(vm=server(availability_zone=f"az1:{slow.placements['vm']}")), stack="quick")
    done = submit(workspace, slow)
    assert (done.stack.status, done.proposal is slow) == ("CREATE_COMPLETE", is_kept)
    assert (hotseat.hosts() == hotseat.hosts("quick")) == is_kept


def test_a_reservation_holds_while_another_stack_has_one_place_reserved_twice(hotseat, watched):
    workspace, _ = watched
    hotseat.cloud(hosts(1, 1, vcpus=2))
    hotseat.up(stack(vm=server()), stack="old")
    new = enqueue(workspace, proposal_for(workspace, hotseat.write("new.yaml", stack(vm=server()))))
    renamed = hotseat.write("old.yaml", stack(successor=server()))
    replacing = enqueue(workspace, proposal_for(workspace, renamed, "old"))
    assert len(workspace.store.seats.on("local").seats) == 3
    assert take_up(workspace, new) == "CREATE_COMPLETE"
    assert take_up(workspace, replacing) == "UPDATE_COMPLETE"


def test_a_runner_waits_for_the_room_that_a_duplicate_holds(hotseat, watched, monkeypatch):
    workspace, cloud = watched
    first, second = queue_two_that_fill_the_cloud(hotseat, workspace)
    specs = []
    cloud.before = lambda verb, kind, subject: specs.append(subject)
    take_up(workspace, first)
    [(kind, token)] = cloud.made
    duplicate = cloud.create(kind, specs[0], token)

    sweep = SimpleNamespace(
        monotonic=monotonic, sleep=lambda _: cloud.delete(kind, duplicate["id"])
    )
    monkeypatch.setattr("hotseat.engine.stacks.replan.time", sweep)
    assert take_up(workspace, second) == "CREATE_COMPLETE"
