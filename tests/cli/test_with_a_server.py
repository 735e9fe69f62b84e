"""What only a command line with a server meets. TEST_ON_SERVER=1 runs the other tests that way."""

import json
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from click.shell_completion import ShellComplete

from hotseat.cli.main import hotseat as root
from hotseat.cli.render.screen import Screen
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.client import wire
from hotseat.engine.client.connection import Connection
from hotseat.engine.client.jobs import Job, JobClient
from hotseat.engine.client.protocol import PlanRequest
from hotseat.engine.client.remote import RemoteClient
from hotseat.engine.client.sign_in import servers_token
from hotseat.engine.client.sources import Sources
from hotseat.engine.home import HomeWorkspace
from support.busy_cloud import busy, disabled, listed
from support.certificates import self_signed
from support.harness import hosts
from support.service import serving
from support.stacks import (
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

pytestmark = [
    pytest.mark.in_process("these start their own servers"),
    pytest.mark.usefixtures("quick_polls"),
]
HOOKED = {"resource_registry": {"resources": {"one": {"hooks": "pre-create"}}}}


@pytest.fixture
def served(hotseat, monkeypatch):
    """A server with a home of its own. The command's home must never be made."""
    with serving(hotseat.folder / "elsewhere") as client:
        monkeypatch.setenv("HOTSEAT_SERVER", client.url)
        monkeypatch.setenv("HOTSEAT_TOKEN", client.headers["X-Auth-Token"])
        yield client
    assert not hotseat.home.exists()


@pytest.fixture
def beside(hotseat, monkeypatch):
    """A server on the command's own home."""
    with serving(hotseat.home) as client:
        monkeypatch.setenv("HOTSEAT_SERVER", client.url)
        yield client


def remote(url):
    return RemoteClient(Connection(url, None, lambda said: None))


def offer(client, hotseat, template, *environments):
    sources = Sources.named(hotseat.write("main.yaml", template), environments, {})
    return client.plans.make(PlanRequest("main", client.gather(sources)))


def when_shown(monkeypatch, words, act):
    """Act once, when the command has printed these words about its progress."""
    say, pending = Screen.say, [act]

    def saying(screen, *lines):
        say(screen, *lines)
        if pending and words in "".join(lines):
            pending.pop()()

    monkeypatch.setattr(Screen, "say", saying)


def up_to_hook(hotseat):
    template = hotseat.write("main.yaml", stack(one=probe()))
    return hotseat.run("up", template, "-e", hotseat.write("hooks.json", HOOKED))


def interrupt():
    raise KeyboardInterrupt


def test_every_method_of_the_protocol_declares_who_may_call_it():
    assert {(one.part, one.name) for one in wire.all_methods()} == set(wire.METHODS)


def test_a_stack_is_built_with_its_files_and_shown_as_in_process(hotseat, served, monkeypatch):
    (hotseat.folder / "logo.bin").write_bytes(b"\xff\xfe\x00\x80\x81")
    hotseat.write("parts/inner.yaml", stack(logo=probe(value={"get_file": "../logo.bin"})))
    template = stack(inner=resource("parts/inner.yaml"), web=scaling_group(server(), 1, 3))
    template["resources"]["grow"] = policy(1)
    file = hotseat.write("main.yaml", template)
    hotseat.write("binary.yaml", stack(one=resource("logo.bin.yaml"), two=resource("absent.yaml")))
    (hotseat.folder / "logo.bin.yaml").write_bytes(b"\xff\xfe\x00\xd8\x81")
    refusal = hotseat.run("plan", "binary.yaml")
    assert "CREATE_COMPLETE  inner/logo" in hotseat.run("up", file).stderr
    assert hotseat.json("signal", "main", "grow")["message"] == "web has 2 members"
    shown = hotseat.run("show", "main")
    with monkeypatch.context() as here:
        here.delenv("HOTSEAT_SERVER")
        here.setenv("HOTSEAT_HOME", str(hotseat.folder / "elsewhere"))
        assert hotseat.run("show", "main") == shown
        assert hotseat.run("plan", "binary.yaml") == refusal
    assert (refusal.status, refusal.stderr.count("error")) == (2, 2)
    completions = ShellComplete(root, {}, "hotseat", "").get_completions(["down"], "m")
    assert [one.value for one in completions] == ["main"]
    assert hotseat.json("down", "main", "--yes")["status"] == "DELETE_COMPLETE"


def test_a_colleague_without_the_files_can_change_some_inputs(hotseat, served):
    hotseat.write("mine/part.yaml", stack(inner=probe()))
    mapping = hotseat.write("mine/env.json", {"resource_registry": {"My::Part": "part.yaml"}})
    template = stack({"n": {"get_param": "n"}}, part=resource("My::Part"))
    template["parameters"] = {"n": {"type": "string", "default": "1"}}
    hotseat.json("up", hotseat.write("mine/main.yaml", template), "-e", mapping)
    (hotseat.folder / "mine").rename("gone")
    theirs = hotseat.write("theirs/env.json", {"parameters": {"n": "2"}})
    assert hotseat.json("up", "--stack", "main", "--existing", "-e", theirs)["outputs"] == {
        "n": "2"
    }
    newer = hotseat.write("theirs/main.yaml", template | {"description": "newer"})
    assert hotseat.json("up", newer, "--existing")["description"] == "newer"


def test_the_server_reads_no_file_that_was_not_sent(hotseat, served):
    sources = Sources.named(hotseat.write("main.yaml", stack(one=probe())), (), {})
    with pytest.raises(InvalidInput, match="it is not among the files that were sent"):
        remote(served.url).clouds.validate(sources, None)


def test_an_offer_is_planned_again_but_never_destroys_more_than_it_showed(hotseat, served):
    client = remote(served.url)
    hotseat.up(stack(one=probe()))
    shown = offer(client, hotseat, stack(one=probe(), two=probe()))
    hotseat.up(stack(one=probe(value="changed")))
    assert not client.plans.apply(shown.id, lambda event: None).failed
    hotseat.up(stack(one=probe(), theirs=probe()))
    with pytest.raises(CannotProceed, match="did not show that theirs would go"):
        client.plans.apply(shown.id, lambda event: None)


def test_a_worker_may_move_the_servers_that_the_plan_showed_as_moving(hotseat, beside):
    hotseat.cloud(hosts())
    pair = {"a": server(), "b": server()}
    hotseat.up(stack(**pair), "--objective", "pack")
    hotseat.up(stack(**pair, apart=rule("diversity", "host", "a", "b")), "--rebalance")
    assert len(set(hotseat.hosts().values())) == 2


def test_an_operation_that_is_superseded_has_failed_though_the_stack_is_complete(
    hotseat, served, monkeypatch
):
    client = remote(served.url)

    def supersede():
        assert not client.plans.apply(offer(client, hotseat, stack()).id, lambda _: None).failed

    when_shown(monkeypatch, "pre-create", supersede)
    result = up_to_hook(hotseat)
    assert result.status == 1
    assert "a newer operation has taken the stack main over" in result.stderr


def test_after_ctrl_c_the_operation_goes_on_and_can_be_cancelled(hotseat, served, monkeypatch):
    when_shown(monkeypatch, "pre-create", interrupt)
    result = up_to_hook(hotseat)
    assert (result.status, "the operation goes on at the server" in result.stderr) == (130, True)
    assert hotseat.json("show", "main")["status"] == "CREATE_IN_PROGRESS"
    assert hotseat.json("cancel", "main")["status"] == "CREATE_FAILED"


def test_a_server_cancels_an_operation_whose_runner_has_died(hotseat, beside):
    hotseat.up(stack(one=probe()))
    slow = hotseat.write(
        "main.yaml", stack(one=probe(), two=probe(action_wait_secs={"create": 600}))
    )
    with hotseat.workspace() as workspace:
        workspace.store.let_go(enqueue(workspace, proposal_for(workspace, slow)))
    assert hotseat.json("cancel", "main")["status"] == "ROLLBACK_COMPLETE"


def test_a_scaling_that_fails_is_told_as_in_process(hotseat, beside):
    hotseat.up(stack(web=scaling_group(probe(fail=True), 0, 1), grow=policy(1)))
    assert hotseat.json("signal", "main", "grow", status=1)["message"].startswith("scaling failed")


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_command_outlasts_a_restart_of_its_server(hotseat, monkeypatch, is_killed):
    with ExitStack() as servers:
        url = servers.enter_context(serving(hotseat.home)).url
        monkeypatch.setenv("HOTSEAT_SERVER", url)

        def stop():
            servers.close()
            with HomeWorkspace(hotseat.home) as workspace:
                if is_killed:  # Its runner is gone, and has not handed the stack back.
                    workspace.store.let_go(workspace.stack("main"))

        def start():
            servers.enter_context(serving(hotseat.home, port=int(url.rpartition(":")[2])))
            remote(url).operations.clear_hook("main", "one")

        when_shown(monkeypatch, "pre-create", stop)
        when_shown(monkeypatch, "trying again", start)
        result = up_to_hook(hotseat)
    assert (result.status, "main is CREATE_COMPLETE" in result.stdout) == (0, True), result.stderr


def test_the_command_line_and_not_the_server_runs_the_command_for_each_host(
    hotseat, beside, monkeypatch
):
    hotseat.cloud(busy(listed("a", "r1h1"), per_rack=2))
    popen, threads = subprocess.Popen, []

    def noting(*arguments, **options):
        threads.append(threading.current_thread())
        return popen(*arguments, **options)

    monkeypatch.setattr(subprocess, "Popen", noting)
    done = hotseat.json("maintain", "--run", "touch $HOTSEAT_HOST", "--yes")["done"]
    assert done == sorted(file.name for file in hotseat.folder.glob("r1h*")) == ["r1h1", "r1h2"]
    assert threads == [threading.current_thread()] * 2


@pytest.mark.parametrize("is_silent", [False, True])
def test_a_maintenance_stops_safely_when_its_client_is_gone(
    hotseat, beside, monkeypatch, is_silent
):
    hotseat.cloud(busy(per_rack=2))
    store = beside.service.tenants.store

    def ended():
        return [job["reply"] for job in store.entries.of("jobs").values() if "reply" in job]

    def leave(hosts):
        if not is_silent:
            raise KeyboardInterrupt
        monkeypatch.setattr("hotseat.engine.client.jobs.SILENT_SECONDS", -1)
        raise CannotProceed("the laptop is asleep")

    monkeypatch.setattr("hotseat.cli.commands.maintain.shell_commands", lambda *_: leave)
    hotseat.json(
        "maintain", "--at-once", 1, "--run", "true", "--yes", status=1 if is_silent else 130
    )
    why = eventually(lambda: [reply["result"][2] for reply in ended() if reply["result"]])[0]
    assert ("silent" if is_silent else "cancelled") in why
    assert list(disabled(hotseat).values()) == ["hotseat maintain: its command has not succeeded"]


def test_a_job_goes_on_with_the_newest_token_of_whoever_began_it(hotseat, monkeypatch):
    monkeypatch.setattr("hotseat.engine.client.jobs._BEAT_SECONDS", 0.01)
    tokens = []
    with hotseat.workspace() as workspace:
        job = Job(workspace, workspace.cloud(), "ann")
        job.start(lambda *_: wire.Reply(eventually(lambda: tokens)[0]), tokens.append)
        with pytest.raises(InvalidInput, match="no such job"):
            JobClient(workspace, job.id, "bob")
        reply = eventually(lambda: JobClient(workspace, job.id, "ann").page(0, {}, "newer").reply)
        assert reply.result == "newer"
        eventually(lambda: not workspace.store.entries.of("clients of jobs"))


def test_the_server_may_be_named_before_or_after_the_command(hotseat, served, monkeypatch):
    hotseat.up(stack(one=probe()))
    monkeypatch.delenv("HOTSEAT_SERVER")
    assert hotseat.json("--server", served.url, "list") == hotseat.json(
        "list", "--server", served.url
    )
    push = ("metric", "push", "main", "cpu", 1, "--server", served.url, "--server", "one")
    assert hotseat.json(*push, status=2)["errors"][0]["message"] == "one is no server"
    assert hotseat.json("list") == {"stacks": []}


def test_a_command_about_this_machine_says_so_and_ui_opens_the_server(hotseat, served):
    assert "is about this machine" in hotseat.run("cloud", "objects").stderr
    link = hotseat.json("ui", "--no-browser")["url"]
    assert link == f"{served.url}/ui#token={served.headers['X-Auth-Token']}"


def test_a_client_loads_neither_the_store_nor_the_service(hotseat, served):
    heavy = {"sqlalchemy", "cryptography", "starlette", "requests", "openstack", "numpy"}
    program = (
        "import sys; from hotseat.cli.main import run; "
        f"assert run(['up', {hotseat.write('main.yaml', stack(one=probe()))!r}]) == 0; "
        f"assert not {heavy!r} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


def test_the_homes_token_is_only_for_a_server_on_this_machine(hotseat, beside, monkeypatch):
    assert hotseat.json("list") == {"stacks": []}
    with pytest.raises(CannotProceed, match="set HOTSEAT_TOKEN"):
        servers_token("https://hotseat.example")
    monkeypatch.setenv("HOTSEAT_TOKEN", "wrong")
    assert "does not accept the token" in hotseat.json("list", status=1)["errors"][0]["message"]


@contextmanager
def answering(*replies):
    """A stand-in for a server, which gives these in turn. It lists the paths that it was asked."""
    waiting, asked = list(replies), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            asked.append(self.path)
            status, body = waiting.pop(0)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as stand_in:
        threading.Thread(target=stand_in.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{stand_in.server_port}", asked
        finally:
            stand_in.shutdown()


HELLO = (200, {"version": wire.own_version(), "sign_in": "none"})
BUSY, DONE = (503, "<html>"), (200, {"result": 1})


@pytest.mark.parametrize(
    ("replies", "status", "words"),
    [
        ([(200, "<html>Sign in</html>")], 1, "is no hotseat of this version"),
        ([(502, "<html>Bad Gateway</html>")], 1, "answers with the status 502"),
        ([(200, {"version": "99", "sign_in": "none"})], 1, "is hotseat 99, and this is"),
        ([HELLO, (302, "")], 1, "answers with the status 302"),
        ([HELLO, (403, {"error": {"message": "not you"}})], 1, "refuses: not you"),
        ([HELLO, (413, {"error": {"message": "too much"}})], 2, "refuses: too much"),
        ([HELLO, (200, {"result": "one"})], 1, "answer is not of this version"),
        ([HELLO, BUSY], 1, "it may have begun the work all the same"),
        ([HELLO, (429, {"error": {"message": "slowly"}}), DONE], 0, "slowly; trying again"),
    ],
)
def test_what_goes_wrong_on_the_way_is_said_and_a_change_is_not_repeated_blindly(
    hotseat, replies, status, words
):
    with answering(*replies) as (url, asked):
        result = hotseat.run("rename", "main", "a", "b", "--server", url)
    assert (result.status, len(asked)) == (status, len(replies))
    assert words in result.stderr


def test_a_read_is_repeated(hotseat):
    with answering(HELLO, BUSY, (200, {"result": []})) as (url, _):
        assert hotseat.json("list", "--server", url) == {"stacks": []}


def test_a_server_that_is_not_there_is_not_waited_for(hotseat, monkeypatch):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HOTSEAT_SERVER", f"http://127.0.0.1:{unserved.getsockname()[1]}")
        result = hotseat.run("list")
        assert ShellComplete(root, {}, "hotseat", "").get_completions(["down"], "") == []
    assert (result.status, result.stderr.endswith("Connection refused\n")) == (1, True)
    for url in ("", "hotseat.example", "http://", "http://host:port", "http://me:secret@host"):
        assert (
            "no plain HTTP URL"
            in hotseat.json("list", "--server", url, status=2)["errors"][0]["message"]
        )


def test_a_certificate_must_be_trusted(hotseat, monkeypatch):
    file = self_signed(hotseat.folder / "server.pem")
    with serving(hotseat.home, tls=(file, file)) as client:
        monkeypatch.setenv("HOTSEAT_SERVER", client.url)
        assert "cannot trust the server" in hotseat.run("list").stderr
        monkeypatch.setenv("OS_CACERT", str(file))
        assert hotseat.json("list") == {"stacks": []}
