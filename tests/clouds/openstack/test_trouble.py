"""Whole commands against a cloud that is silent, fails, throttles, or loses a reply."""

import pytest

from support.cloud_stacks import resource
from support.scripted_hosts import ON, sign_in
from support.scripted_openstack import HANG_UP, SILENCE, Reply

NETWORKS = "/neutron/v2.0/networks"
SIGN_IN = "POST /v3/auth/tokens"
TEMPLATE = {"resources": {"lan": resource("Neutron::Net", name="lan")}}


class Neutron:
    """Holds networks, and answers as a sound Neutron would."""

    def __init__(self, remote):
        self._remote, self._made = remote, 0
        self.networks = {}
        self.heal()

    def heal(self):
        self._remote.on(f"POST {NETWORKS}", self.create)
        self._remote.on(f"GET {NETWORKS}", self.list)

    def list(self, _):
        return {"networks": list(self.networks.values())}

    def create(self, request):
        self._made += 1
        network = {"id": f"n{self._made}", "status": "ACTIVE"} | request.body["network"]
        self.networks[network["id"]] = network
        self._remote.on(
            f"DELETE {NETWORKS}/{network['id']}", lambda _: self.networks.pop(network["id"])
        )
        return {"network": network}

    def create_but_answer(self, answer):
        return lambda request: self.create(request) and answer


@pytest.fixture
def neutron(remote, hotseat, monkeypatch, tmp_path):
    sign_in(remote, monkeypatch, tmp_path)
    return Neutron(remote)


def said(document):
    return document.get("status_reason") or document["errors"][0]["message"]


def assert_it_stands_once_and_goes(hotseat, neutron):
    assert list(neutron.networks) == [hotseat.ids()["lan"]]
    hotseat.json("down", "main", "--yes")
    assert neutron.networks == {}


@pytest.mark.parametrize("answer", [HANG_UP, Reply(504, "<h1>Gateway Timeout</h1>")])
def test_a_create_whose_reply_is_lost_makes_one_object(remote, hotseat, neutron, answer):
    remote.on(f"POST {NETWORKS}", neutron.create_but_answer(answer))
    hotseat.up(TEMPLATE, *ON)
    assert_it_stands_once_and_goes(hotseat, neutron)


def test_a_create_that_takes_effect_late_has_its_duplicate_swept_up(remote, hotseat, neutron):
    def both(request):
        neutron.create(request)
        return neutron.create(request)

    remote.on(f"POST {NETWORKS}", HANG_UP, both)
    hotseat.up(TEMPLATE, *ON)
    assert_it_stands_once_and_goes(hotseat, neutron)


def test_a_throttled_create_waits_its_turn(remote, hotseat, neutron):
    remote.on(f"POST {NETWORKS}", *[Reply(429)] * 8, neutron.create)
    hotseat.up(TEMPLATE, *ON)
    assert_it_stands_once_and_goes(hotseat, neutron)


@pytest.mark.parametrize("finish", ["up", "down"])
def test_what_was_made_as_an_outage_began_is_found_after_it(remote, hotseat, neutron, finish):
    outage = Reply(500, {"NeutronError": {"message": "the database is gone"}})

    def last_act(request):
        remote.on(f"GET {NETWORKS}", outage)
        return neutron.create_but_answer(outage)(request)

    remote.on(f"POST {NETWORKS}", last_act)
    failed = hotseat.up(TEMPLATE, *ON, status=1)
    assert said(failed) == "lan: Neutron failed with status 500: the database is gone"
    assert "status 500" in said(hotseat.json("down", "main", "--yes", status=1))

    neutron.heal()
    if finish == "up":
        hotseat.up(TEMPLATE, *ON)
        assert list(neutron.networks) == [hotseat.ids()["lan"]]
    hotseat.json("down", "main", "--yes")
    assert neutron.networks == {}


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Reply(503, "<h1>Service Unavailable</h1>"), "Neutron failed with status 503: Service"),
        (Reply(429, "Slow down"), "Neutron limits the rate of calls: Slow down"),
        (Reply(200, "<h1>Maintenance</h1>"), "Neutron sent a reply that is not JSON"),
        (Reply(200, ""), "Neutron sent a reply that is not JSON"),
        (HANG_UP, "no answer from Neutron"),
    ],
)
def test_what_cannot_be_read_is_not_taken_to_be_gone(remote, hotseat, neutron, answer, message):
    hotseat.up(TEMPLATE, *ON)
    remote.on(f"GET {NETWORKS}", answer)
    assert message in said(hotseat.up(TEMPLATE, *ON, status=1))
    neutron.heal()
    assert_it_stands_once_and_goes(hotseat, neutron)


def test_a_cloud_that_times_out_is_named(remote, hotseat, neutron, monkeypatch):
    remote.on(SIGN_IN, SILENCE)
    monkeypatch.setenv("OS_API_TIMEOUT", "0.05")
    message = said(hotseat.up(TEMPLATE, *ON, status=1))
    assert f"cannot sign in: Request to {remote.url}/v3/auth/tokens timed out" in message
    assert hotseat.json("list")["stacks"] == []


@pytest.mark.parametrize("answer", [HANG_UP, Reply(429), Reply(503)])
def test_signing_in_is_tried_again(remote, hotseat, neutron, answer):
    token = Reply(201, remote.token("u1", "demo"), {"X-Subject-Token": "secret"})
    remote.on(SIGN_IN, answer, answer, token)
    assert hotseat.changes(TEMPLATE, *ON) == {"lan": "create"}


def test_a_token_that_is_revoked_on_the_way_is_renewed(remote, hotseat, neutron):
    remote.on(f"POST {NETWORKS}", Reply(401), neutron.create)
    hotseat.up(TEMPLATE, *ON)
    assert len(remote.asked(SIGN_IN)) == 2
    assert_it_stands_once_and_goes(hotseat, neutron)
