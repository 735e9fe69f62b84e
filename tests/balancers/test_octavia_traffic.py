"""What the Octavia and Neutron dialects can say beyond Rackspace's, with real traffic."""

import json
from collections import Counter
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from support.balancers import (
    HTTP,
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
    is_refused,
    member,
    octavia,
    place,
    ref,
    resource,
    trusting,
)

pytestmark = pytest.mark.system


def members(names, **more):
    return {f"member-{name}": member(address_of(name), **more) for name in names}


def monitor(**properties):
    usual = {"pool": ref("pool"), "type": "HTTP", "delay": 1, "timeout": 1, "max_retries": 1}
    usual["max_retries_down"] = 1
    return {"monitor": resource("OS::Octavia::HealthMonitor", **usual | properties)}


def endpoint(trio, resources):
    return trio.up(resources)["lb"]["endpoints"][0]


def policy(name, action, *rules, **more):
    made = {
        name: resource("OS::Octavia::L7Policy", listener=ref("listener"), action=action, **more)
    }
    for number, (kind, compare, value, *rest) in enumerate(rules):
        properties = {"l7policy": ref(name), "type": kind, "compare_type": compare, "value": value}
        made[f"{name}-{number}"] = resource("OS::Octavia::L7Rule", **properties, **dict(*rest))
    return made


def test_weights_and_switches_change_in_place(trio):
    front = endpoint(trio, octavia() | members("a", weight=2) | members("bc"))
    answers(front, 4)
    assert answers(front, 8) == {"a": 4, "b": 2, "c": 2}
    off = members("a", weight=0) | members("b", admin_state_up=False) | members("c")
    assert answers(endpoint(trio, octavia() | off)) == {"c": 6}
    assert trio.up(octavia(listener={"admin_state_up": False}) | off)["lb"]["endpoints"] == []
    assert is_refused(front)


def test_a_client_that_keeps_its_connection_keeps_one_to_each_member_however_it_joined(trio):
    endpoint(trio, octavia() | members("a"))
    front = endpoint(trio, octavia() | members("ab"))
    peers = set()
    with closing(HTTPConnection(*place(front), timeout=10)) as client:
        for _ in range(20):
            client.request("GET", "/peer")
            peers.add(client.getresponse().read().decode())
    connections = Counter(peer.split()[0] for peer in peers)
    assert connections.keys() == {"a", "b"}
    assert max(connections.values()) <= 3, "an idle one may be purged, but not after each request"


def test_policies_route_refuse_and_redirect(trio):
    odd_name, plain = "X-a'#$%", NASTY.replace("é", "e")
    other = {
        "other": resource(
            "OS::Octavia::Pool", loadbalancer=ref("lb"), protocol="HTTP", lb_algorithm="ROUND_ROBIN"
        ),
        "other-c": member(address_of("c"), pool=ref("other")),
    }
    to_other = {"redirect_pool": ref("other")}
    routed = (
        policy("host", "REDIRECT_TO_POOL", ("HOST_NAME", "EQUAL_TO", "API.example"), **to_other)
        | policy("file", "REDIRECT_TO_POOL", ("FILE_TYPE", "REGEX", "^jpe?g$"), **to_other)
        | policy("head", "REJECT", ("HEADER", "CONTAINS", plain, {"key": odd_name}))
        | policy(
            "away",
            "REDIRECT_TO_URL",
            ("PATH", "STARTS_WITH", "/old"),
            ("COOKIE", "ENDS_WITH", "stay", {"key": "mood", "invert": True}),
            redirect_url="https://example.test/100%25?a=$b#c'%[src]",
        )
    )
    front = endpoint(trio, octavia() | members("a") | other | routed)
    asked = {
        "plain": get(front),
        "host": get(front, headers={"Host": "api.example:8080"}),
        "file": get(front, "/x/y.jpeg"),
        "stay": get(front, "/old", {"Cookie": "mood=please-stay"}),
    }
    assert {what: got.text for what, got in asked.items()} == {
        "plain": "a",
        "host": "c",
        "file": "c",
        "stay": "a",
    }
    assert get(front, headers={odd_name: f"x{plain}x"}).status == 403
    assert get(front, "/old").headers["Location"] == "https://example.test/100%25?a=$b#c'%[src]"
    changed = policy("away", "REDIRECT_TO_POOL", ("PATH", "STARTS_WITH", "/old"), **to_other)
    trio.up(octavia() | members("a") | other | changed)
    assert (get(front, "/old").text, get(front, "/x/y.jpeg").text) == ("c", "a")


def test_a_setting_that_only_haproxy_can_refuse_fails_and_can_be_taken_back(trio):
    resources = octavia() | members("a")
    front = endpoint(trio, resources)
    bad = policy("odd", "REJECT", ("PATH", "REGEX", "\\p{Nonsense}"))
    failed = trio.hotseat.up({"resources": trio.servers | resources | bad}, status=1)
    assert "the proxy refused a setting" in failed["status_reason"]
    assert get(front).text == "a"
    trio.up(resources | policy("odd", "REJECT", ("PATH", "REGEX", "^/\\p{Lu}")))
    assert (get(front, "/A").status, get(front, "/a").status) == (403, 200)


def test_the_applications_cookie_keeps_a_client_with_its_member(trio):
    name = "s'#$%"
    persistence = {"session_persistence": {"type": "APP_COOKIE", "cookie_name": name}}
    front = endpoint(trio, octavia(pool=persistence) | members("abc"))
    login = get(front, f"/login/{name.encode().hex()}")
    assert answers(front, headers={"Cookie": login.headers["Set-Cookie"]}) == {login.text: 6}


@pytest.mark.parametrize(("algorithm", "per_source"), [("SOURCE_IP", 1), ("SOURCE_IP_PORT", 3)])
def test_a_hash_chooses_the_member(trio, algorithm, per_source):
    front = endpoint(trio, octavia(pool={"lb_algorithm": algorithm}) | members("abc"))
    assert len(answers(front, 60, source="127.0.0.9")) == per_source


def test_a_listener_limits_its_clients(trio):
    limits = {"allowed_cidrs": ["127.0.0.0/29"], "connection_limit": 1}
    front = endpoint(trio, octavia(listener=limits) | members("a"))
    assert is_refused(front, source="127.0.0.9")
    with connect(front) as first:
        ask(first, b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
        with pytest.raises(TimeoutError):
            get(front, timeout=0.5)
    assert get(front).text == "a"


def test_a_monitor_expects_its_codes_at_the_members_monitor_port(trio):
    resources = octavia(protocol="TCP") | members("abc", protocol_port=TCP, monitor_port=HTTP)
    trio.up(resources | monitor())
    front = endpoint(trio, resources | monitor(url_path="/only/a,b", expected_codes="404, 500"))

    def health():
        return [trio.hotseat.resources()[f"member-{name}"]["health"] for name in "abc"]

    eventually(lambda: health() == ["ERROR", "ERROR", "ONLINE"])
    with connect(front) as connection:
        assert connection.recv(10) == b"c\n"


def test_tls_ends_at_the_listener_and_begins_again_towards_the_members(trio):
    secure = {"protocol": "TERMINATED_HTTPS", "default_tls_container_ref": "https://barbican/1"}
    resources = octavia(listener=secure, pool={"tls_enabled": True})
    front = endpoint(trio, resources | members("b", protocol_port=TLS))
    assert get(front, tls=trusting()).text == "b"


def test_a_udp_monitor_takes_out_a_member_whose_port_is_closed(trio, monkeypatch):
    monkeypatch.setenv("HOTSEAT_HEALTH_SECONDS", "1")
    resources = octavia(protocol="UDP") | monitor(type="UDP-CONNECT")
    resources |= members("ab", protocol_port=UDP)
    front = endpoint(trio, resources)
    template = {"resources": trio.servers | resources | members("c", protocol_port=9)}
    assert ":9) did not turn healthy" in json.dumps(trio.hotseat.up(template, status=1))
    heard = Counter()
    with ExitStack() as stack:
        for _ in range(6):
            heard[ask(stack.enter_context(datagram_client(front)))] += 1
    assert heard == {"a": 3, "b": 3}


def test_a_first_generation_monitor_changes_in_the_pool_that_lists_it(trio):
    def resources(path):
        vip = {"protocol_port": 80}
        return {
            "check": resource(
                "OS::Neutron::HealthMonitor",
                type="HTTP",
                delay=1,
                timeout=1,
                max_retries=1,
                url_path=path,
            ),
            "old": resource(
                "OS::Neutron::Pool",
                protocol="HTTP",
                subnet_id="private-subnet",
                lb_method="ROUND_ROBIN",
                monitors=[ref("check")],
                vip=vip,
            ),
            "servers": resource(
                "OS::Neutron::LoadBalancer",
                pool_id=ref("old"),
                protocol_port=HTTP,
                members=[ref("a"), ref("b")],
            ),
            "one": resource(
                "OS::Neutron::PoolMember",
                pool_id=ref("old"),
                protocol_port=HTTP,
                address=address_of("c"),
            ),
        }

    entries = trio.up(resources("/"))
    (front,) = entries["old"]["endpoints"]
    assert entries["servers"]["endpoints"] == [front]
    assert answers(front) == {"a": 2, "b": 2, "c": 2}
    trio.up(resources("/only/b"))
    eventually(lambda: answers(front) == {"b": 6})
