"""What a plan refuses or warns of, before anything is touched."""

import json

import pytest

from support.balancers import member, octavia, rackspace, ref, resource

CONNECT = {"type": "CONNECT", "delay": 1, "timeout": 1, "attemptsBeforeDeactivation": 1}
HTTP = CONNECT | {"type": "HTTP", "path": "/", "statusRegex": "200"}
NODE = {"addresses": ["192.0.2.1"], "port": 80}
PUBLIC = {"type": "PUBLIC", "ipVersion": "IPV4"}


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"halfClosed": True}, "halfClosed goes only with TCP or TCP_CLIENT_FIRST"),
        ({"halfClosed": True, "protocol": "MYSQL"}, "halfClosed goes only with TCP"),
        ({"healthMonitor": CONNECT | {"path": "/"}}, "path does not go with a CONNECT monitor"),
        ({"healthMonitor": CONNECT | {"bodyRegex": "x"}}, "bodyRegex does not go with a CONNECT"),
        ({"healthMonitor": HTTP | {"path": None}}, "an HTTP monitor needs path"),
        ({"healthMonitor": HTTP | {"statusRegex": "(2"}}, "statusRegex must be a regular expr"),
        ({"healthMonitor": HTTP | {"path": "/a b"}}, "path must begin with / and have no spaces"),
        ({"healthMonitor": HTTP | {"hostHeader": "a\r\nX: y"}}, "hostHeader must not be empty or"),
        ({"healthMonitor": CONNECT, "protocol": "UDP"}, "healthMonitor does not go with UDP"),
        ({"virtualIps": [PUBLIC | {"id": 7}]}, "needs either id, or both type and ipVersion"),
        ({"virtualIps": [{"type": "PUBLIC"}]}, "needs either id, or both type and ipVersion"),
        ({"virtualIps": [{}]}, "needs either id, or both type and ipVersion"),
        ({"port": 65536}, "port: "),
        ({"nodes": [NODE | {"port": 80.5}]}, "nodes[0].port: "),
        ({"nodes": [NODE | {"weight": 1.5}]}, "nodes[0].weight: "),
        ({"nodes": [NODE | {"addresses": ["unix@x"]}]}, "addresses[0] must be an IP address"),
        ({"nodes": [NODE | {"addresses": ["::1%a;b"]}]}, "addresses[0] must be an IP address"),
        (
            {"accessList": [{"address": "all", "type": "DENY"}]},
            "must be an IP address or a network",
        ),
        ({"protocol": "TCP", "sessionPersistence": "HTTP_COOKIE"}, "HTTP_COOKIE goes only with"),
        ({"protocol": "TCP", "contentCaching": "ENABLED"}, "contentCaching goes only with HTTP"),
        ({"protocol": "HTTPS", "errorPage": "sorry"}, "errorPage goes only with HTTP"),
        ({"httpsRedirect": True}, "httpsRedirect needs HTTPS, or HTTP with"),
    ],
)
def test_a_rackspace_balancer_is_refused(hotseat, properties, message):
    (error,) = hotseat.errors({"resources": {"lb": rackspace(**properties)}})
    assert message in error


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda tls, chain: {"certificate": chain[0]}, "privatekey is not the certificate's key"),
        (
            lambda tls, chain: {"privatekey": chain[3].replace("\n", " ")},
            "privatekey cannot be read",
        ),
        (lambda tls, chain: {"intermediateCertificate": "x"}, "intermediateCertificate cannot be"),
        (lambda tls, chain: {"securePort": 80}, "securePort must differ from port"),
    ],
)
def test_bad_tls_is_refused_without_showing_the_key(hotseat, chain, spoil, message):
    tls = {"certificate": chain[2], "privatekey": chain[3]}
    file = hotseat.write(
        "t.yaml", {"resources": {"lb": rackspace(sslTermination=tls | spoil(tls, chain))}}
    )
    result = hotseat.run("validate", file)
    assert result.status == 2
    assert message in result.stderr
    assert chain[3].splitlines()[1][:20] not in result.stdout + result.stderr


def test_a_private_key_reaches_no_plan_event_or_record(hotseat, chain):
    tls = {"certificate": chain[2], "privatekey": chain[3]}
    seen = []
    for port in (443, 8443):
        balancer = rackspace(sslTermination=tls | {"securePort": port})
        outputs = {"all": {"value": {"get_attr": ["lb", "show"]}}}
        file = hotseat.write("main.yaml", {"resources": {"lb": balancer}, "outputs": outputs})
        seen += [
            hotseat.run(*words, file) for words in (["plan"], ["plan", "--json"], ["up", "-y"])
        ]
    seen += [hotseat.run(word, "main", "--json") for word in ("show", "events", "check")]
    seen.append(hotseat.run("logs", "main", "lb"))
    assert [result.status for result in seen] == [0] * len(seen)
    secret = chain[3].splitlines()[1][:20]
    assert not any(secret in result.stdout + result.stderr for result in seen)
    for path in hotseat.home.glob("cloud/balancers/*/*"):
        assert path.parent.stat().st_mode & 0o077 == 0
        if path.suffix in (".log", ".stderr", ".cfg") or path.name == "stderr":
            assert secret not in path.read_text()


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"connectionThrottle": {"rateInterval": 5}}, "rateInterval has no effect"),
        ({"nodes": [NODE | {"weight": 5}]}, "weight has no effect unless"),
        ({"nodes": [NODE | {"type": "SECONDARY"}]}, "without a healthMonitor"),
        ({"protocol": "FTP"}, "only the control connection"),
    ],
)
def test_what_has_no_effect_is_named(hotseat, properties, message):
    result = hotseat.run(
        "validate", hotseat.write("t.yaml", {"resources": {"lb": rackspace(**properties)}})
    )
    assert (result.status, message in result.stderr) == (0, True)


def l7(action="REJECT", rule=(), **more):
    test = {"l7policy": ref("policy"), "type": "PATH", "compare_type": "EQUAL_TO", "value": "/"}
    return {
        "policy": resource(
            "OS::Octavia::L7Policy", listener=ref("listener"), action=action, **more
        ),
        "rule": resource("OS::Octavia::L7Rule", **test | dict(rule)),
    }


def check(**more):
    usual = {"pool": ref("pool"), "type": "HTTP", "delay": 1, "timeout": 1, "max_retries": 1}
    return {"check": resource("OS::Octavia::HealthMonitor", **usual | more)}


@pytest.mark.parametrize(
    ("resources", "message"),
    [
        (octavia(pool={"protocol": "TCP"}), "a listener for HTTP cannot use a pool for TCP"),
        (octavia(pool={"listener": None}), "a pool needs listener or loadbalancer"),
        (octavia(pool={"session_persistence": {"type": "APP_COOKIE"}}), "needs cookie_name"),
        (octavia(listener={"protocol": "TERMINATED_HTTPS"}), "needs default_tls_container_ref"),
        (octavia() | {"member": member("web.example")}, "address: "),
        (octavia() | check(expected_codes="2xx"), "expected_codes must be a status"),
        (octavia() | check(url_path="/\nGET"), "url_path must begin with /"),
        (octavia(protocol="TCP") | l7(), "a listener for TCP cannot have L7 policies"),
        (octavia() | l7("REDIRECT_TO_URL"), "REDIRECT_TO_URL needs redirect_url"),
        (octavia() | l7(redirect_url="http://x"), "redirect_url goes only with the action"),
        (octavia() | l7("REDIRECT_TO_URL", redirect_url="http://x\nA: b"), "must be an http or"),
        (octavia() | l7(rule={"type": "HEADER"}), "a HEADER rule needs key"),
        (octavia() | l7(rule={"type": "COOKIE", "key": 'a")'}), "key must be a name that HTTP"),
        (octavia() | l7(rule={"compare_type": "REGEX", "value": "["}), "must be a regular expr"),
    ],
)
def test_an_octavia_balancer_is_refused(hotseat, resources, message):
    (error,) = hotseat.errors({"resources": resources})
    assert message in error


def test_an_update_may_not_take_away_the_last_nodes(hotseat):
    hotseat.up({"resources": {"lb": rackspace(nodes=[NODE])}})
    failed = hotseat.up({"resources": {"lb": rackspace(nodes=[])}}, status=1)
    assert "may not take away a balancer's last nodes" in json.dumps(failed)
    assert len(hotseat.objects("pool_member")) == 1


LATE = {"get_attr": ["word", "value"]}


@pytest.mark.parametrize(
    "properties",
    [
        {"accessList": [{"address": LATE, "type": "DENY"}]},
        {"nodes": [NODE | {"addresses": [LATE]}]},
        {"healthMonitor": HTTP | {"path": LATE}},
    ],
    ids=lambda properties: next(iter(properties)),
)
def test_a_bad_value_that_no_plan_could_know_fails_before_anything_is_made(hotseat, properties):
    resources = {"word": resource("OS::Heat::RandomString"), "lb": rackspace(**properties)}
    assert " must " in hotseat.up({"resources": resources}, status=1)["status_reason"]
    assert hotseat.objects() == []
