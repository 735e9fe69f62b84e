"""Every host gets the operator's command once, while it is empty and disabled."""

import json
import shlex
import sys

import pytest

from hotseat.clouds.interface import Busy, HostRefused
from hotseat.clouds.kinds import Kind
from support.busy_cloud import busy, disabled, listed, standing
from support.stacks import eventually, rule, scaling_group, server, stack

pytestmark = pytest.mark.usefixtures("quick_polls")

ALL = ["r1h1", "r1h2", "r1h3", "r1h4"]
NOTE = 'echo "$HOTSEAT_HOST" >> patched'


@pytest.fixture(autouse=True)
def cloud(hotseat):
    apart = [listed(f"db{n}", f"r1h{n}", "medium", server_group="apart") for n in (1, 2, 3)]
    others = [listed("asleep", "r1h4", status="SHUTOFF"), listed("web", "r1h4")]
    hotseat.cloud(busy(*apart, *others, per_rack=4, groups={"apart": "anti-affinity"}))


def patched(hotseat):
    file = hotseat.folder / "patched"
    return sorted(file.read_text().split()) if file.exists() else []


def test_each_host_is_empty_and_disabled_for_its_command_and_enabled_afterwards(hotseat):
    hotseat.up(stack(own=scaling_group(server(), 2), apart=rule("diversity", "host", "own")))
    look = f'{shlex.quote(sys.executable)} -m hotseat cloud map --json > "$HOTSEAT_HOST.json"'
    done = hotseat.json("maintain", "--run", f"{look}; {NOTE}", "--yes")
    assert patched(hotseat) == done["done"] == ALL
    for name in ALL:
        seen = json.loads((hotseat.folder / f"{name}.json").read_text())["hosts"]
        assert [(h["enabled"], h["servers"]) for h in seen if h["name"] == name] == [(False, [])]
    assert disabled(hotseat) == {}
    assert hotseat.json("check", "main")["drift"] == []


def test_a_dry_run_touches_nothing_and_says_the_same_of_the_saved_inventory(hotseat):
    before, saved = standing(hotseat), hotseat.write("saved.json", hotseat.json("inventory"))
    planned = hotseat.json("maintain", "--dry-run", "--run", NOTE)
    assert planned == hotseat.json("maintain", "--dry-run", "--inventory", saved)
    assert (standing(hotseat), patched(hotseat), disabled(hotseat)) == (before, [], {})
    hotseat.json("maintain", "--inventory", saved, "--yes", status=2)


def test_a_wave_takes_no_more_hosts_than_asked(hotseat):
    hotseat.cloud(busy(listed("a", "r1h1"), per_rack=6))
    for words, sizes in (((), [5, 1]), (("--at-once", 2), [2, 2, 2])):
        waves = hotseat.json("maintain", "--dry-run", *words)["waves"]
        assert [len(wave["hosts"]) for wave in waves] == sizes


def test_a_host_that_someone_else_had_disabled_stays_so(hotseat):
    hotseat.cloud(busy(listed("a", "r1h1"), per_rack=4))
    hotseat.json("cloud", "disable", "r1h1")
    mine = (
        f"[ $HOTSEAT_HOST != r1h2 ] || {shlex.quote(sys.executable)} -m hotseat cloud disable r1h2"
    )
    hotseat.json("maintain", "--run", f"{NOTE}; {mine}", "--yes")
    assert (patched(hotseat), disabled(hotseat).keys()) == (ALL, {"r1h1", "r1h2"})


def test_hosts_that_cannot_be_emptied_are_named_beforehand_and_the_rest_are_done(hotseat):
    pair = [listed(name, "r1h1", server_group="near") for name in "ab"]
    servers = [*pair, listed("c", "r1h2", status="SUSPENDED"), listed("d", "r1h3")]
    hotseat.cloud(busy(*servers, per_rack=4, groups={"near": "affinity"}))
    left_out = hotseat.json("maintain", "--dry-run", status=3)["left_out"]
    assert [(one["host"], len(one["stuck"])) for one in left_out] == [("r1h1", 2), ("r1h2", 1)]
    assert "resume it" in left_out[1]["stuck"][0]["reason"]
    hotseat.json("maintain", "--run", NOTE, "--yes", status=1)
    hotseat.json("maintain", "--run", NOTE, "--yes", status=1)
    assert (patched(hotseat), disabled(hotseat)) == (["r1h3", "r1h4"], {})
    assert len(hotseat.json("maintain", "--run", "true", "--dry-run", status=3)["done"]) == 0


def test_a_command_that_fails_stops_it_with_that_host_disabled(hotseat):
    failing = f"[ $HOTSEAT_HOST != r1h2 ] || {{ echo no space left; exit 7; }}; {NOTE}"
    (error,) = hotseat.json("maintain", "--run", failing, "--yes", status=1)["errors"]
    assert error["message"] == "the command for r1h2 exited with status 7: no space left"
    assert disabled(hotseat) == {"r1h2": "hotseat maintain: its command has not succeeded"}
    assert "r1h2" not in standing(hotseat).values()
    hotseat.json("maintain", "--run", NOTE, "--yes")
    assert (patched(hotseat), disabled(hotseat)) == (ALL, {})
    hotseat.json("maintain", "--run", NOTE, "--yes")
    assert patched(hotseat) == sorted(ALL * 2)


def test_no_later_run_enables_a_host_whose_command_has_failed(hotseat):
    hotseat.cloud(busy(per_rack=4))
    for words in (["r1h2"], ["r1h1"], ["--at-once", 1], ["--at-once", 1, "--restart"]):
        hotseat.json("maintain", *words, "--run", "false", "--yes", status=1)
    assert disabled(hotseat).keys() == {"r1h1", "r1h2"}


def test_a_run_without_a_command_neither_enables_a_failed_host_nor_counts_as_patching(hotseat):
    hotseat.cloud(busy(per_rack=4))
    failing = f"[ $HOTSEAT_HOST != r1h2 ] && {NOTE}"
    hotseat.json("maintain", "--at-once", 1, "--run", failing, "--yes", status=1)
    hotseat.json("maintain", "--yes", status=1)
    assert disabled(hotseat).keys() == {"r1h2"}
    hotseat.json("maintain", "--run", NOTE, "--yes")
    assert (patched(hotseat), disabled(hotseat)) == (ALL, {})


def test_a_host_that_is_retried_alone_counts_for_the_run_that_stopped_at_it(hotseat):
    command = f"[ $HOTSEAT_HOST != r1h2 -o -e mended ] && {NOTE}"
    hotseat.json("maintain", "--run", command, "--yes", status=1)
    (hotseat.folder / "mended").touch()
    hotseat.json("maintain", "r1h2", "--run", command, "--yes")
    hotseat.json("maintain", "--run", command, "--yes")
    assert patched(hotseat) == ALL


def test_another_maintenance_waits_for_a_command_that_still_runs(hotseat):
    waiting = "until [ -e go ]; do sleep 0.05; done; echo first >> order"
    brief = ("--timeout", 0.005, "--yes")
    hotseat.json("maintain", "r1h1", "--run", waiting, *brief, status=1)
    hotseat.json("maintain", "--run", "echo $HOTSEAT_HOST >> order", *brief, status=1)
    assert "r1h1" in disabled(hotseat).keys() - standing(hotseat).values()
    (hotseat.folder / "go").touch()
    hotseat.json("maintain", "--run", "echo $HOTSEAT_HOST >> order", "--yes")
    order = (hotseat.folder / "order").read_text().split()
    assert order.index("first") < order.index("r1h1")


def test_a_migration_that_fails_stops_it_with_every_host_enabled(hotseat, intercepts):
    calls = []

    def refuse_the_third(act, *words):
        calls.append(words)
        if len(calls) >= 3:
            raise HostRefused("not today")
        act(*words)

    intercepts["act"] = refuse_the_third
    (error,) = hotseat.json("maintain", "--run", NOTE, "--yes", status=1)["errors"]
    assert ("not today" in error["message"], disabled(hotseat)) == (True, {})
    del intercepts["act"]
    hotseat.json("maintain", "--run", NOTE, "--yes")
    assert patched(hotseat) == ALL


def test_a_move_that_the_cloud_puts_off_says_why_and_is_made_later(hotseat, intercepts):
    reasons = ["it counts one that has left"] * 2

    def put_off(act, *words):
        if reasons:
            raise Busy(reasons.pop())
        act(*words)

    intercepts["act"] = put_off
    result = hotseat.run("maintain", "--run", NOTE, "--yes")
    assert "it counts one that has left" in result.stderr
    assert (result.status, patched(hotseat)) == (0, ALL)


def test_it_plans_again_when_the_cloud_has_changed(hotseat):
    template = hotseat.write("late.yaml", stack(vm=scaling_group(server(), 2)))
    up = f"{shlex.quote(sys.executable)} -m hotseat up {template}"
    result = hotseat.run("maintain", "--run", f"[ -e patched ] || {up}; {NOTE}", "--yes")
    assert (result.status, patched(hotseat)) == (0, ALL), result.stderr
    assert "planned anew" in result.stderr


@pytest.mark.in_process("a server waits half a minute for a killed command line")
def test_a_command_outlives_a_kill_and_is_not_run_again(hotseat):
    waiting = f"{NOTE}; until [ -e go ]; do sleep 0.05; done"
    with hotseat.start("maintain", "--run", waiting, "--yes") as process:
        eventually(lambda: patched(hotseat))
        process.kill()
    (hotseat.folder / "go").touch()
    hotseat.json("maintain", "--run", waiting, "--yes")
    assert (patched(hotseat), disabled(hotseat)) == (ALL, {})


class Killed(BaseException):
    pass


@pytest.mark.in_process("the process that moves the servers dies")
@pytest.mark.parametrize("number", range(1, 6))
def test_it_goes_on_after_any_action_was_its_last(hotseat, intercepts, number):
    calls = []

    def die(act, *words):
        calls.append(act(*words))
        if len(calls) == number:
            raise Killed

    intercepts["act"] = die
    with pytest.raises(Killed):
        hotseat.run("maintain", "--run", NOTE, "--yes")
    hotseat.json("maintain", "--run", NOTE, "--yes")
    assert (patched(hotseat), disabled(hotseat)) == (ALL, {})
    with hotseat.workspace() as workspace:
        assert (
            workspace.local_cloud().read(Kind.SERVER, ["asleep"])["asleep"]["status"] == "SHUTOFF"
        )
