"""Each property of the Rackspace balancer, with real traffic.

One balancer serves all of these, and each test takes away what the one before it set. So they
also show that every setting changes in place.
"""

import json
import re
import socket
import time
from collections import Counter
from contextlib import ExitStack
from itertools import pairwise

import pytest

from support.balancers import (
    NASTY,
    TCP,
    TLS,
    UDP,
    address_of,
    answers,
    ask,
    connect,
    datagram_client,
    eventually,
    get,
    heard,
    is_refused,
    load,
    nodes,
    place,
    rackspace,
    ref,
    resource,
    slow_post,
    trusting,
)

pytestmark = pytest.mark.system

CONNECT = {"type": "CONNECT", "delay": 1, "timeout": 1, "attemptsBeforeDeactivation": 1}
EVEN = {"a": 2, "b": 2, "c": 2}


def http_monitor(path, **more):
    return CONNECT | {"type": "HTTP", "path": path, "statusRegex": "^2"} | more


class Front:
    def __init__(self, trio):
        self.trio, self.id = trio, None

    def __call__(self, beside=(), **properties):
        """Set exactly these properties, and give the first endpoint."""
        properties.setdefault("nodes", [nodes(*"abc")])
        attributes = {
            name: {"value": {"get_attr": ["front", name]}}
            for name in ("PublicIp", "virtualIps", "show")
        }
        self.entries = self.trio.up(
            {"front": rackspace(**properties), **dict(beside)}, outputs=attributes
        )
        entry = self.entries["front"]
        assert (self.id or entry["physical_id"]) == entry["physical_id"]
        self.id, self.endpoints = entry["physical_id"], entry["endpoints"]
        self.outputs = self.trio.document["outputs"]
        return self.endpoints[0]

    def health(self):
        members = self.trio.hotseat.resources()["front"]["members"]
        return {member["name"].split("-")[1]: member["health"] for member in members}

    def await_down(self, *names):
        wanted = {name: "ERROR" if name in names else "ONLINE" for name in "abc"}
        eventually(lambda: self.health() == wanted)


@pytest.fixture(scope="module")
def front(trio):
    return Front(trio)


def held(stack, endpoint, **how):
    """Begin a request that never ends, and give the name of the server that has it."""
    connection = stack.enter_context(connect(endpoint, **how))
    connection.sendall(b"GET /hold HTTP/1.1\r\nHost: x\r\n\r\n")
    head = connection.recv(1000).decode()
    return (re.search(r"(?i)x-name: (\w)", head) or head.split())[1]


def test_name_and_metadata_are_kept_as_text(front):
    endpoint = front(name=f"{NASTY}\nlisten x", metadata={NASTY: NASTY})
    assert answers(endpoint) == EVEN
    assert front.outputs["show"]["name"] == f"{NASTY}\nlisten x"
    assert front.outputs["show"]["metadata"] == {NASTY: NASTY}
    front()
    assert front.outputs["show"]["metadata"] == {}


def test_a_new_port_opens_and_the_old_one_closes(front):
    old, new = front(port=18080), front(port=18081)
    assert place(new) == (place(old)[0], 18081)
    assert answers(new) == EVEN
    assert is_refused(old)


def test_http_tells_the_node_who_asked(front):
    headers = heard(endpoint := front(), source="127.0.0.9")
    assert headers["x-forwarded-for"] == "127.0.0.9"
    assert headers["x-forwarded-proto"] == "http"
    assert headers["x-forwarded-port"] == str(place(endpoint)[1])


@pytest.mark.parametrize(
    "protocol", ["TCP", "DNS_TCP", "FTP", "IMAPv4", "LDAP", "MYSQL", "POP3", "SFTP", "SMTP"]
)
def test_a_stream_protocol_lets_the_node_greet_first(front, protocol):
    with connect(front(protocol=protocol, nodes=[nodes("a", port=TCP)])) as connection:
        assert connection.recv(10) == b"a\n"
        assert ask(connection, b"\x00 not HTTP") == "a"


@pytest.mark.parametrize("protocol", ["HTTPS", "IMAPS", "LDAPS", "POP3S"])
def test_an_encrypted_protocol_passes_the_nodes_own_tls(front, chain, protocol):
    endpoint = front(protocol=protocol, nodes=[nodes("a", port=TLS)])
    assert "x-forwarded-for" not in map(
        str.lower, heard(endpoint, tls=trusting(chain[0] + chain[1]))
    )


def test_client_first_reaches_no_node_until_the_client_speaks(front):
    endpoint = front(protocol="TCP_CLIENT_FIRST", nodes=[nodes("a", port=TCP)])
    with connect(endpoint, timeout=0.4) as connection:
        with pytest.raises(TimeoutError):
            connection.recv(10)
        connection.settimeout(10)
        assert ask(connection).startswith("a")


@pytest.mark.parametrize("protocol", ["UDP", "DNS_UDP"])
def test_udp_balances_each_datagram(front, protocol):
    with datagram_client(front(protocol=protocol, nodes=[nodes(*"abc", port=UDP)])) as client:
        assert Counter(ask(client) for _ in range(6)) == EVEN


def test_a_udp_stream_keeps_its_node_and_gets_every_reply(front):
    with datagram_client(front(protocol="UDP_STREAM", nodes=[nodes(*"abc", port=UDP)])) as client:
        replies = [
            ask(client, b"thrice"),
            *(client.recv(9).decode() for _ in range(2)),
            ask(client),
        ]
    assert len(set(replies)) == 1


def test_udp_honours_weights_access_logging_and_persistence(front, trio):
    weighted = [nodes("a", port=UDP, weight=3), nodes("b", port=UDP)]
    settings = {"protocol": "UDP", "nodes": weighted, "algorithm": "WEIGHTED_ROUND_ROBIN"}
    endpoint = front(
        **settings, connectionLogging=True, accessList=[{"address": "127.0.0.8", "type": "DENY"}]
    )
    with datagram_client(endpoint, "127.0.0.77") as client:
        assert Counter(ask(client) for _ in range(8)) == {"a": 6, "b": 2}
    with datagram_client(endpoint, "127.0.0.8", 0.3) as client, pytest.raises(TimeoutError):
        ask(client)
    eventually(lambda: any(line.startswith("127.0.0.77 ") for line in trio.log("front")))
    with datagram_client(front(**settings, sessionPersistence="SOURCE_IP")) as client:
        assert len({ask(client) for _ in range(8)}) == 1


def test_udp_nodes_change_without_losing_a_reply(front):
    endpoint = front(protocol="UDP", nodes=[nodes("a", port=UDP)])

    def request():
        with datagram_client(endpoint) as client:
            return ask(client, b"slow")

    with load(request) as answered:
        front(protocol="UDP", nodes=[nodes("b", port=UDP)])
        eventually(lambda: "b" in answered)


def test_random_is_the_default_and_takes_no_turns(front):
    endpoint = front(algorithm=None)
    order = [get(endpoint).text for _ in range(90)]
    assert set(order) == set("abc")
    assert any(first == second for first, second in pairwise(order))


@pytest.mark.parametrize(
    ("algorithm", "shares"),
    [("ROUND_ROBIN", {"a": 6, "b": 6}), ("WEIGHTED_ROUND_ROBIN", {"a": 9, "b": 3})],
)
def test_weights_count_only_under_a_weighted_algorithm(front, algorithm, shares):
    endpoint = front(algorithm=algorithm, nodes=[nodes("a", weight=3), nodes("b")])
    answers(endpoint, 4)
    assert answers(endpoint, 12) == shares


def test_dropping_a_weight_resets_it(front):
    front(algorithm="WEIGHTED_ROUND_ROBIN", nodes=[nodes("a", weight=3), nodes("b")])
    endpoint = front(algorithm="WEIGHTED_ROUND_ROBIN", nodes=[nodes("a"), nodes("b")])
    answers(endpoint, 4)
    assert answers(endpoint) == {"a": 3, "b": 3}


def test_least_connections_passes_over_a_busy_node(front):
    endpoint = front(algorithm="LEAST_CONNECTIONS")
    with ExitStack() as stack:
        busy = held(stack, endpoint)
        assert busy not in answers(endpoint)


def test_weighted_least_connections_fills_nodes_by_weight(front):
    endpoint = front(
        algorithm="WEIGHTED_LEAST_CONNECTIONS", nodes=[nodes("a", weight=3), nodes("b")]
    )
    with ExitStack() as stack:
        assert Counter(held(stack, endpoint) for _ in range(8)) == {"a": 6, "b": 2}


@pytest.mark.parametrize(("condition", "later"), [("DRAINING", "a"), ("DISABLED", "")])
def test_a_draining_node_keeps_its_connections_and_a_disabled_one_does_not(front, condition, later):
    with connect(endpoint := front(protocol="TCP", nodes=[nodes("a", port=TCP)])) as connection:
        assert connection.recv(10) == b"a\n"
        front(
            protocol="TCP", nodes=[nodes("a", port=TCP, condition=condition), nodes("b", port=TCP)]
        )
        for _ in range(3):
            with connect(endpoint) as fresh:
                assert fresh.recv(10) == b"b\n"
        assert (ask(connection) if later else connection.recv(10).decode()) == later


def test_a_secondary_serves_only_while_no_primary_can(front):
    layers = [nodes("a"), nodes("b", "c", type="SECONDARY")]
    assert answers(front(nodes=layers, healthMonitor=http_monitor("/"))) == {"a": 6}
    endpoint = front(nodes=layers, healthMonitor=http_monitor("/only/b,c"))
    front.await_down("a")
    assert answers(endpoint) == {"b": 3, "c": 3}


def test_allow_beats_deny_and_the_unlisted_pass(front):
    rules = {"127.0.1.0/24": "DENY", "127.0.1.7": "ALLOW", "::/0": "DENY"}
    endpoint = front(accessList=[{"address": at, "type": verdict} for at, verdict in rules.items()])
    sources = ("127.0.1.6", "127.0.1.7", "127.0.2.6")
    assert [is_refused(endpoint, source=source) for source in sources] == [True, False, False]
    assert is_refused(front(accessList=[{"address": "0.0.0.0/0", "type": "DENY"}]))
    assert not is_refused(front(), source="127.0.1.6")


@pytest.mark.parametrize(("half_closed", "last"), [(True, b"goodbye\n"), (None, b"")])
def test_half_closed_lets_a_node_answer_a_client_that_has_finished(front, half_closed, last):
    endpoint = front(protocol="TCP", halfClosed=half_closed, nodes=[nodes("a", port=TCP)])
    with connect(endpoint) as connection:
        connection.recv(10)
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(10) == last


def test_requests_are_logged_only_while_that_is_on(front, trio):
    get(front(), "/unlogged")
    get(front(connectionLogging=True), "/logged", source="127.0.0.9")
    common = re.compile(r'127\.0\.0\.9 - - \[.*\] "GET /logged HTTP/1.1" 200 ')
    eventually(lambda: any(map(common.match, trio.log("front"))))
    assert not any("/unlogged" in line for line in trio.log("front"))


def test_a_node_that_is_silent_past_the_timeout_gives_504(front):
    assert get(front(timeout=1), "/slow/1.4").status == 504
    assert get(front(), "/slow/1.1").status == 200


def test_the_throttle_limits_each_client(front):
    retired = {"maxConnectionRate": 1, "rateInterval": 60, "minConnections": 1}
    endpoint = front(connectionThrottle={"maxConnections": 2, **retired})
    with ExitStack() as stack:
        assert [held(stack, endpoint) in "abc" for _ in range(2)] == [True, True]
        assert get(endpoint).status == 503
        assert get(endpoint, source="127.0.0.9").status == 200
    endpoint = front(connectionThrottle={"maxConnections": 0})
    with ExitStack() as stack:
        assert {held(stack, endpoint) for _ in range(3)} == set("abc")


def test_a_cookie_keeps_a_client_with_its_node_through_other_changes(front):
    first = get(front(sessionPersistence="HTTP_COOKIE"))
    cookie = {"Cookie": first.headers["Set-Cookie"].partition(";")[0]}
    endpoint = front(sessionPersistence="HTTP_COOKIE", timeout=20)
    assert answers(endpoint, headers=cookie) == {first.text: 6}
    assert answers(front(), headers=cookie) == EVEN


def test_a_source_address_keeps_its_node_through_other_changes(front):
    sources = [f"127.0.3.{number}" for number in range(1, 7)]
    endpoint = front(sessionPersistence="SOURCE_IP")
    chosen = {source: get(endpoint, source=source).text for source in sources}
    assert Counter(chosen.values()) == EVEN
    front(sessionPersistence="SOURCE_IP", timeout=20)
    for source in reversed(sources):
        assert answers(endpoint, 2, source=source) == {chosen[source]: 2}


def test_each_virtual_ip_is_an_endpoint(front):
    first = front()
    public = front.outputs["PublicIp"]
    kinds = [("PUBLIC", "IPV4"), ("SERVICENET", "IPV4"), ("PUBLIC", "IPV6")]
    front(virtualIps=[{"type": kind, "ipVersion": version} for kind, version in kinds])
    assert front.endpoints[0] == first
    assert [get(endpoint).status for endpoint in set(front.endpoints)] == [200] * 3
    listed = front.outputs["virtualIps"]
    assert [(one["type"], one["ip_version"]) for one in listed] == kinds
    assert (listed[0]["address"], ":" in listed[2]["address"]) == (public, True)
    second = front.endpoints[1]
    front()
    assert is_refused(second)


def test_another_balancer_can_share_a_virtual_ip(front):
    shared = [{"id": {"get_attr": ["front", "virtualIps", 0, "id"]}}]
    own = front({"other": rackspace(port=18082, virtualIps=shared, nodes=[nodes("c")])})
    (other,) = front.entries["other"]["endpoints"]
    assert place(other) == (place(own)[0], 18082)
    assert answers(other) == {"c": 6}


def test_caching_keeps_static_files_and_nothing_else(front):
    endpoint = front(contentCaching="ENABLED")
    assert len(answers(endpoint, 3, "/count/logo.png")) == 1
    assert len(answers(endpoint, 3, "/count/basket")) == 3
    assert len(answers(front(contentCaching="DISABLED"), 3, "/count/logo.png")) == 3


def test_a_connect_monitor_finds_a_closed_port(front, monkeypatch):
    front(nodes=[nodes("a", "b", "c", port=TLS)], protocol="TCP", healthMonitor=CONNECT)
    front.await_down()
    monkeypatch.setenv("HOTSEAT_HEALTH_SECONDS", "0.5")
    template = front.trio.servers | {
        "front": rackspace(nodes=[nodes("a", port=9)], protocol="TCP", healthMonitor=CONNECT)
    }
    failed = front.trio.hotseat.up({"resources": template}, "--run-servers", status=1)
    assert ":9) did not turn healthy" in json.dumps(failed)


@pytest.mark.parametrize(
    ("monitor", "down"),
    [
        (http_monitor("/only/a,b"), "c"),
        (http_monitor("/only/a,b", statusRegex="^5\\d\\d$|'\"#$x"), "ab"),
        (http_monitor("/late/b"), "b"),
        (http_monitor("/late/b", timeout=5), ""),
        (http_monitor(f"/body/{NASTY.encode().hex()}0a21", bodyRegex=f"^\\Q{NASTY}\\E\n!$"), "bc"),
        (http_monitor("/body/", bodyRegex=".*"), ""),
    ],
    ids=["path", "statusRegex", "timeout", "longer timeout", "bodyRegex", "empty body"],
)
def test_an_http_monitor_takes_out_the_nodes_that_fail_it(front, monitor, down):
    front()
    endpoint = front(healthMonitor=monitor)
    time.sleep(0 if down else 1.2)
    front.await_down(*down)
    assert set(answers(endpoint)) == set("abc") - set(down)


def test_an_https_monitor_speaks_tls(front):
    secure = {"protocol": "HTTPS", "nodes": [nodes(*"abc", port=TLS)]}
    front(**secure)
    endpoint = front(**secure, healthMonitor=http_monitor("/only/c", type="HTTPS"))
    front.await_down("a", "b")
    assert answers(endpoint, tls=trusting()) == {"c": 6}


def test_a_monitor_sends_its_path_and_host_as_written_after_each_delay(front, trio):
    path = "/tell/" + NASTY.replace(" ", "+").replace("é", "%C3%A9")
    host = NASTY.replace("é", "e")
    front(nodes=[nodes("a")], healthMonitor=http_monitor(path, hostHeader=host, delay=1.5))
    checks = eventually(lambda: len(lines := trio.log("a")) > 1 and list(map(json.loads, lines)))
    assert {(check["path"], check["host"]) for check in checks} == {(path, host)}
    assert checks[1]["at"] - checks[0]["at"] > 1.2


def test_a_node_stays_until_it_has_failed_so_many_attempts(front):
    endpoint = front(
        nodes=[nodes("a")], healthMonitor=http_monitor("/", attemptsBeforeDeactivation=10)
    )
    time.sleep(2.5)  # A node has to build up its credit of good checks.
    get(endpoint, "/turn/a/ill")
    time.sleep(1.2)
    assert get(endpoint).status == 500
    endpoint = front(nodes=[nodes("a")], healthMonitor=http_monitor("/"))
    eventually(lambda: get(endpoint).status == 503)
    get(front(nodes=[nodes("a")]), "/turn/a/well")


def termination(chain, **more):
    return {"certificate": chain[2], "privatekey": chain[3], "securePort": 18443} | more


def test_tls_is_terminated_with_the_whole_chain(front, chain):
    front(sslTermination=termination(chain, intermediateCertificate=chain[1].replace("\n", "\r\n")))
    plain, secure = front.endpoints
    assert place(secure)[1] == 18443
    assert heard(secure, tls=trusting(chain[0]))["x-forwarded-proto"] == "https"
    assert heard(plain)["x-forwarded-proto"] == "http"
    assert front(sslTermination=termination(chain, secureTrafficOnly=True)) == secure
    assert is_refused(plain)
    with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
        get(secure, tls=trusting(chain[0]))
    front()
    assert is_refused(secure)
    assert not list(front.trio.hotseat.home.rglob("kept-*.pem"))


def test_tls_is_also_terminated_before_a_plain_stream(front, chain):
    front(protocol="TCP", nodes=[nodes("a", port=TCP)], sslTermination=termination(chain))
    with connect(front.endpoints[1], tls=trusting()) as connection:
        assert connection.recv(10) == b"a\n"


def test_plain_http_is_redirected_to_https(front, chain):
    secure_only = termination(chain, secureTrafficOnly=True)
    response = get(
        front(sslTermination=secure_only, httpsRedirect=True), "/a?b=%25", {"Host": "x:81"}
    )
    assert (response.status, response.headers["Location"]) == (301, "https://x:18443/a?b=%25")
    front(protocol="HTTPS", port=18444, nodes=[nodes("a", port=TLS)], httpsRedirect=True)
    assert get(front.endpoints[1], "/", {"Host": "x"}).headers["Location"] == "https://x:18444/"


@pytest.mark.parametrize("page", [f"<p>{NASTY}\n\n</p>\r\n", "é" * 65536], ids=["nasty", "longest"])
def test_the_error_page_is_served_byte_for_byte(front, page):
    off = [nodes(*"abc", condition="DISABLED")]
    response = get(front(nodes=off, errorPage=page))
    assert (response.status, response.text) == (503, page)
    assert "Service Unavailable" in get(front(nodes=off)).text


def test_an_lbnode_joins_and_survives_an_update_of_nodes(front):
    node = resource(
        "Rackspace::Cloud::LBNode", load_balancer=ref("front"), address=address_of("c"), port=8080
    )
    assert set(answers(front({"node": node}, nodes=[nodes("a")]))) == {"a", "c"}
    assert set(answers(front({"node": node}, nodes=[nodes("b", "c")]))) == {"b", "c"}
    assert set(answers(front({"node": node}, nodes=[nodes("b")]))) == {"b", "c"}
    assert set(answers(front(nodes=[nodes("b")]))) == {"b"}


def test_settings_and_nodes_change_under_load_without_a_loss(front, chain):
    with load(slow_post(front(nodes=[nodes("a")]))) as answered:
        front(nodes=[nodes("b")], healthMonitor=CONNECT, timeout=20)
        front(nodes=[nodes("b")], sslTermination=termination(chain), algorithm="LEAST_CONNECTIONS")
        front(nodes=[nodes("c")], sessionPersistence="SOURCE_IP")
        eventually(lambda: "c" in answered)
