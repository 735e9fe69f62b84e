"""Without --run-servers the balancer is still real, and stand-ins answer for its members."""

import shutil
import socket

import pytest

from hotseat.clouds.kinds import Kind
from support.balancers import (
    answers,
    ask,
    connect,
    datagram_client,
    eventually,
    get,
    member,
    nodes,
    octavia,
    place,
    processes_in,
    rackspace,
    server,
    trusting,
)

pytestmark = pytest.mark.system

SERVERS = {name: server("", name=f"{name} é") for name in ("one", "two")}


def front(hotseat, stack="main", **properties):
    properties.setdefault("nodes", [nodes("one", "two")])
    hotseat.up({"resources": SERVERS | {"lb": rackspace(**properties)}}, stack=stack)
    return hotseat.resources(stack)["lb"]["endpoints"][0]


def test_each_member_answers_with_its_servers_name_whatever_the_monitor_expects(live):
    check = {"type": "HTTP", "delay": 60, "timeout": 1, "attemptsBeforeDeactivation": 1}
    check |= {"path": "/health", "statusRegex": "^204$", "bodyRegex": "fine"}
    assert answers(front(live, healthMonitor=check)) == {"one é": 3, "two é": 3}
    shown = live.resources()["lb"]["members"]
    assert [(one["name"], one["health"]) for one in shown] == [
        ("one é", "ONLINE"),
        ("two é", "ONLINE"),
    ]


def test_a_stand_in_speaks_each_transport(live):
    only = {"nodes": [nodes("one")]}
    with connect(front(live, protocol="SMTP", **only)) as connection:
        assert connection.recv(20).decode() == "one é\n"
    assert get(front(live, protocol="HTTPS", **only), tls=trusting()).text == "one é\n"
    with datagram_client(front(live, protocol="UDP", **only)) as client:
        assert ask(client) == "one é"


@pytest.mark.parametrize("flags", [(), ("--run-servers",)])
def test_a_templates_address_is_never_tried_from_the_host(live, flags, monkeypatch):
    monkeypatch.setenv("HOTSEAT_HEALTH_SECONDS", "1")
    with socket.create_server(("127.0.0.1", 0)) as own:
        listed = member(
            "127.0.0.1", protocol_port=own.getsockname()[1], monitor_address="127.0.0.1"
        )
        live.up({"resources": octavia() | {"member": listed}}, *flags)
        response = get(live.resources()["lb"]["endpoints"][0])
        assert response.status == (503 if flags else 200)
        own.setblocking(False)
        with pytest.raises(BlockingIOError):
            own.accept()


def test_a_stand_in_goes_with_its_server(live):
    endpoint = front(live)
    with live.workspace() as workspace:
        workspace.local_cloud().delete(Kind.SERVER, live.ids()["one"])
    eventually(lambda: answers(endpoint) == {"two é": 6})


def test_balancers_that_want_the_same_port_each_get_an_endpoint(live, monkeypatch):
    one, two = (front(live, stack, port=18080) for stack in ("first", "second"))
    assert place(one)[1] == place(two)[1] == 18080
    monkeypatch.setenv("HOTSEAT_BALANCER_ADDRESS", place(one)[0])
    three = front(live, "third", port=18080)
    assert place(three)[0] == place(one)[0]
    assert [get(endpoint).status for endpoint in {one, two, three}] == [200] * 3


def test_the_proxy_outlives_its_command_and_leaves_with_its_home(live):
    file = live.write("main.yaml", {"resources": SERVERS | {"lb": rackspace(nodes=[nodes("one")])}})
    command = live.start("up", file)
    command.communicate(timeout=60)
    assert get(live.resources()["lb"]["endpoints"][0]).text == "one é\n"
    pids = set(processes_in(live.home))
    shutil.rmtree(live.home)
    eventually(lambda: not pids & set(processes_in("/")))
