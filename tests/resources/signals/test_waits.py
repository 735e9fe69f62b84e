import json
import re
import shutil
import socket
import subprocess

import pytest

from support.guests import building, call, told, url_in, user_data
from support.service import serving
from support.stacks import attr, eventually, probe, ref, resource, server, stack

pytestmark = pytest.mark.usefixtures("quick_polls")

CURL_CLI = attr("handle", "curl_cli")
CFN = "AWS::CloudFormation::"


def waiting(script=CURL_CLI, handle="OS::Heat::WaitConditionHandle", name="web", **wait):
    kind = handle.removesuffix("Handle")
    return stack(
        {"data": attr("wait", "data")},
        handle=resource(handle),
        web=server(name=name, user_data=script),
        wait=resource(kind, **{"handle": ref("handle"), "timeout": 600} | wait)
        | {"depends_on": "web"},
    )


def data_of(built):
    assert built.result(60).status.endswith("_COMPLETE"), built.result().reason
    return json.loads(built.result().outputs["data"])


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
@pytest.mark.parametrize("handle", ["WaitConditionHandle", "SwiftSignalHandle"])
def test_curl_cli_reaches_an_up_that_listens_by_itself(hotseat, handle):
    with building(hotseat, waiting(handle=f"OS::Heat::{handle}", count=2)) as built:
        curl_cli = user_data(hotseat, "web")
        assert "--assume-signals" in told(hotseat, "0 of 2 signals to handle")
        for more in ("", """--data-binary '{"id": "db", "data": "it is up"}'"""):
            command = f"{curl_cli} --noproxy '*' {more}"
            answer = subprocess.run(command, shell=True, capture_output=True, check=True)
            assert b"200 OK" in answer.stdout
        assert data_of(built) == {"1": None, "db": "it is up"}


@pytest.mark.system
def test_the_url_outlives_a_kill_and_so_do_the_signals_that_came_before(hotseat):
    template = waiting(count=2)
    with hotseat.start("up", hotseat.write("main.yaml", template)) as first:
        try:
            url = url_in(user_data(hotseat, "web"))
            assert call(url, {"id": "a", "data": 1})[0] == 200
        finally:
            first.kill()
    with building(hotseat, template) as built:
        eventually(lambda: is_listening(url))
        assert call(url, {"id": "b", "data": 2}, "PUT")[0] == 200
        assert data_of(built) == {"a": 1, "b": 2}
    assert len(hotseat.objects("server")) == 1
    assert not is_listening(url)


def is_listening(url):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", int(re.search(r":(\d+)/", url)[1]))) == 0


def test_a_request_that_is_no_signal_is_refused_and_does_not_count(hotseat):
    with building(hotseat, waiting(count=2)) as built:
        url = url_in(user_data(hotseat, "web"))
        for body, complaint in [
            (b"done", "not JSON"),
            (b'{"data": NaN}', "not JSON"),
            ([1], "JSON object"),
            ({"status": "DONE"}, "SUCCESS or FAILURE"),
            ({"unset_hook": "pre-create"}, "cannot clear a hook"),
        ]:
            status, answer = call(url, body)
            assert (status, complaint in answer["error"]) == (400, True), answer
        assert call(url[:-40] + "0" * 40)[0] == call(url, method="GET")[0] == 404
        for signal_id, data in (("a", "first"), ("a", "again"), ("b", "é")):
            call(url, {"id": signal_id, "data": data})
        assert data_of(built) == {"a": "again", "b": "é"}


def test_a_failure_fails_one_wait_and_a_mended_guest_can_still_succeed(hotseat):
    with building(hotseat, waiting(count=2)) as built:
        url = url_in(user_data(hotseat, "web"))
        call(url, {"id": "db"})
        call(url, {"status": "FAILURE", "reason": "no such package"})
        assert built.result(60).status == "CREATE_FAILED"
        assert "FAILURE: no such package" in built.result().reason
    mended = {"list_join": ["\n", ["# mended", CURL_CLI]]}
    with building(hotseat, waiting(mended, name="mended", count=2)) as built:
        call(url_in(user_data(hotseat, "mended")), {"id": "web"})
        assert data_of(built) == {"db": None, "web": None}


def test_a_timeout_says_what_came_and_how_to_rehearse(hotseat):
    failed = hotseat.up(waiting(timeout=1), status=1)
    assert "after 1 s only 0 of 1 signals to handle have come; --assume-signals" in str(failed)
    assert hotseat.up(waiting(timeout=1), "--assume-signals")["outputs"] == {"data": '{"1": null}'}


def test_a_higher_count_waits_again_and_another_timeout_does_not(hotseat):
    hotseat.up(waiting(), "--assume-signals")
    before = hotseat.ids()
    hotseat.json("signal", "main", "handle", "--data", '{"data": "by hand"}')
    hotseat.up(waiting(timeout=5))
    assert hotseat.up(waiting(timeout=5, count=2), "--assume-signals")["outputs"] == {
        "data": '{"1": "by hand", "2": null}'
    }
    assert hotseat.ids() == before


def cloudformation(handle=f"{CFN}WaitConditionHandle", **more):
    return stack(
        {"data": attr("wait", "Data")},
        handle=resource(handle),
        web=server(name="web", user_data=ref("handle")),
        wait=resource(f"{CFN}WaitCondition", Handle=ref("handle"), Timeout="600"),
        **more,
    )


def test_a_cloudformation_handle_is_its_url_and_takes_what_cfn_signal_sends(hotseat):
    with building(hotseat, cloudformation()) as built:
        sent = {"Status": "SUCCESS", "Reason": "done", "UniqueId": "i-1", "Data": "ready"}
        call(user_data(hotseat, "web"), sent, "PUT")
        assert data_of(built) == {"i-1": "ready"}
    assert hotseat.changes(cloudformation()) == {}


def test_an_update_handle_is_new_after_any_change_and_only_then(hotseat):
    kind = "OS::Heat::UpdateWaitConditionHandle"
    hotseat.up(cloudformation(kind), "--assume-signals")
    assert hotseat.changes(cloudformation(kind)) == {}
    assert hotseat.changes(cloudformation(kind, other=probe())) == {
        "other": "create",
        **dict.fromkeys(("handle", "web", "wait"), "replace"),
    }


def test_each_member_has_a_url_of_its_own_that_no_plan_or_event_shows(hotseat):
    hotseat.write("member.yaml", waiting() | {"outputs": {"url": {"value": CURL_CLI}}})
    group = resource("OS::Heat::ResourceGroup", count=2, resource_def={"type": "member.yaml"})
    template = stack({"urls": attr("all", "url")}, all=group)
    keys = {url[-40:] for url in hotseat.up(template, "--assume-signals")["outputs"]["urls"]}
    hotseat.write("member.yaml", waiting("changed") | {"outputs": {"url": {"value": ""}}})
    shown = str([hotseat.events(), hotseat.plan(template)])
    assert len(keys) == 2
    assert not any(key in shown for key in keys)


@pytest.mark.in_process("it is about who listens for signals")
def test_a_running_service_takes_the_signals_instead(hotseat):
    with serving(hotseat.home) as service, building(hotseat, waiting()) as built:
        url = url_in(user_data(hotseat, "web"))
        assert url.startswith(f"{service.url}/signal/")
        assert call(url, b'{"data": "through the service"}')[0] == 200
        assert data_of(built) == {"1": "through the service"}


def test_a_port_that_is_taken_is_told_and_the_command_still_signals(hotseat, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        monkeypatch.setenv("HOTSEAT_SIGNAL_LISTEN", f"127.0.0.1:{other.getsockname()[1]}")
        with building(hotseat, waiting()) as built:
            told(hotseat, "cannot listen on 127.0.0.1")
            told(hotseat, "waiting up to")
            hotseat.json("signal", "main", "handle")
            assert data_of(built) == {"1": None}


@pytest.mark.parametrize(
    ("variable", "value", "complaint"),
    [
        ("HOTSEAT_SIGNAL_URL", "127.0.0.1:80", "must begin with http://"),
        ("HOTSEAT_SIGNAL_LISTEN", "127.0.0.1:web", "must be HOST or HOST:PORT"),
        ("HOTSEAT_SIGNAL_URL", "http://[::", "must name one host"),
    ],
)
def test_a_bad_setting_is_named(hotseat, monkeypatch, variable, value, complaint):
    monkeypatch.setenv(variable, value)
    assert f"{variable} {complaint}" in str(hotseat.up(waiting(), status=2))


@pytest.mark.parametrize("content", [b"", b"\xff\0", b"70000"])
@pytest.mark.in_process("it is about who listens for signals")
def test_a_damaged_port_file_is_named(hotseat, content):
    hotseat.up(stack(one=probe()))
    (hotseat.home / "signal-port").write_bytes(content)
    assert "signal-port is damaged" in str(hotseat.up(waiting(), status=2))


def test_a_wait_on_something_else_is_refused_before_anything_is_made(hotseat):
    template = waiting()
    template["resources"]["wait"]["properties"]["handle"] = ref("web")
    assert hotseat.errors(template) == ["web is no wait condition handle"]


@pytest.mark.parametrize("kind", ["WaitConditionHandle", "SwiftSignalHandle"])
def test_curl_cli_has_only_options_that_the_curl_of_centos_7_knows(hotseat, kind):
    template = stack({"command": attr("handle", "curl_cli")}, handle=resource(f"OS::Heat::{kind}"))
    words = hotseat.up(template)["outputs"]["command"].split()
    assert {word for word in words if word.startswith("-")} == {"-i", "--retry", "-X"}
