"""The service's rules hold for the command line, which signs in to Keystone."""

import re
from contextlib import contextmanager

import pytest

from hotseat.api.settings import Limits
from hotseat.clouds.kinds import Kind
from hotseat.engine.client import wire
from hotseat.engine.client.connection import Connection
from hotseat.engine.client.remote import RemoteClient
from support.alarms import alarm, scaled_by
from support.busy_cloud import disabled
from support.certificates import self_signed
from support.harness import hosts
from support.keystone import behind_keystone
from support.stacks import attr, probe, rule, server, stack

pytestmark = [
    pytest.mark.in_process("these start their own servers"),
    pytest.mark.usefixtures("quick_polls"),
]
SECRET = "correct-horse-battery"
SHOP = scaled_by(alarm(), a=server(), b=server(), apart=rule("diversity", "rack", "a", "b")) | {
    "parameters": {"password": {"type": "string", "hidden": True}},
    "outputs": {
        "password": {"value": {"get_param": "password"}},
        "url": {"value": attr("grow", "alarm_url")},
    },
}
USERS = {"ann": "a", "reader": "a", "bob": "b", "admin": "b"}


@contextmanager
def team(hotseat, monkeypatch, entry=(), **settings):
    """Gives a way to run a command as one of the users, each an entry of clouds.yaml."""
    hotseat.cloud(hosts(racks=2, per_rack=2))
    with behind_keystone(hotseat.home, **settings) as (client, keystone):
        login = {"auth_url": keystone.url, "password": "x"}
        login |= {"user_domain_id": "default", "project_domain_id": "default"}
        clouds = {
            user: {"auth": login | {"username": user, "project_name": project}, **dict(entry)}
            for user, project in USERS.items()
        }
        monkeypatch.setenv(
            "OS_CLIENT_CONFIG_FILE", hotseat.write("clouds.json", {"clouds": clouds})
        )
        monkeypatch.setenv("HOTSEAT_SERVER", client.url)

        def run(user, *words, status=0):
            monkeypatch.setenv("OS_CLOUD", user)
            result = hotseat.run(*words)
            assert result.status == status, result.stdout + result.stderr
            return result.stdout + result.stderr

        run.client, run.keystone = client, keystone
        yield run


@pytest.fixture
def run(hotseat, monkeypatch):
    with team(hotseat, monkeypatch) as run:
        run.built = run("ann", "up", hotseat.write("shop.yaml", SHOP), "-P", f"password={SECRET}")
        yield run


def test_a_member_learns_of_no_host_and_a_reader_of_no_secret(hotseat, run):
    own = {one["address"]: one for one in hotseat.json("show", "shop")["resources"]}
    store = run.client.service.tenants.store
    at = {r.address: r.host for r in store.records(store.stacks()[0].id)}
    cloud = run.client.service.tenants.shared.local_cloud()
    cloud.act(Kind.SERVER, own["a"]["physical_id"], "migrate", {"host": at["b"]})
    told = [
        run.built,
        run("ann", "check", "shop", "--json", status=1),
        run("ann", "plan", "--stack", "shop", "--existing", "--json"),
        *(run("ann", command, "shop", "--json") for command in ("show", "events")),
    ]
    assert "rule broken" in told[1]
    assert re.findall(r".{0,60}\br\d(?:h\d)?\b", "".join(told)) == []
    assert SECRET in run("ann", "outputs", "shop", "password")
    for command in ("show", "outputs", "events"):
        seen = run("reader", command, "shop", "--json")
        assert not re.search(rf"{SECRET}|/signal/\S*/[0-9a-f]{{40}}", seen)
    assert "a reader may not" in run("reader", "down", "shop", "--yes", status=1)


def test_another_project_finds_nothing_even_by_id_or_with_a_saved_plan(hotseat, run):
    stack_id = hotseat.json("show", "shop")["id"]
    run("ann", "plan", "--stack", "shop", "--existing", "--out", "shop.plan")
    for user in ("bob", "admin"):
        assert "There are no stacks" in run(user, "list")
        for words in (["show"], ["events"], ["down", "--yes"]):
            assert "there is no stack" in run(user, *words, stack_id, status=2)
        assert "not made by this project" in run(user, "up", "--plan", "shop.plan", status=2)
    assert "there is no stack" in run("admin", "explain", stack_id, "a", status=2)
    begun = wire.encode({"begun": wire.Begun(stack_id, "shop", "", 0), "after": 0})
    reply = run.client.with_token("bob.b.member").post(
        f"{wire.PREFIX}/following/operation", data=begun
    )
    assert reply.json()["failure"]["message"] == "there is no stack 'shop'"


def test_a_member_scales_but_gets_no_more_of_the_server_than_the_api_gives(hotseat, run):
    assert "web has 2 members" in run("ann", "signal", "shop", "grow")
    assert "web has 3 members" in run("ann", "metric", "push", "shop", "cpu_util", 99)
    again = ("--stack", "shop", "--existing")
    feed = ("metric", "source", "shop", "cpu_util", "--query", "up", "--url", run.client.url)
    for user, words, status, why in [
        ("ann", ("up", *again, "--run-servers"), 2, "would run code on the server"),
        ("ann", ("up", *again, "--rebalance"), 2, "only an admin may have servers migrate"),
        ("ann", ("plan", *again, "--inventory", "hosts.json"), 2, "only an admin may plan"),
        ("ann", ("plan", *again, "--time-limit", 301), 2, "at most 300 seconds"),
        ("ann", ("evacuate", "r1h1", "--yes"), 1, "only an admin"),
        ("ann", feed, 1, "only an admin"),
        ("admin", feed, 2, "asks only the Prometheus that its own"),
    ]:
        assert why in run(user, *words, status=status)
    run("admin", "evacuate", "r1h1", "--yes")
    assert disabled(hotseat).keys() == {"r1h1"}


def test_cloud_picks_the_entry_to_sign_in_with_and_never_the_servers_cloud(hotseat, monkeypatch):
    file = hotseat.write("main.yaml", stack(one=probe()))
    with team(hotseat, monkeypatch, cloud="openstack") as run:
        assert "the server chooses the cloud" in run(
            "admin", "up", file, "--cloud", "local", status=2
        )
        assert "only an admin" in run("admin", "inventory", "--cloud", "ann", status=1)
        monkeypatch.delenv("OS_CLOUD")
        assert "set OS_CLOUD" in hotseat.run("list").stderr


def test_limits_apply_and_the_entrys_certificates_are_trusted(hotseat, monkeypatch):
    pem, limits = self_signed(hotseat.folder / "server.pem"), Limits(stacks_per_project=1)
    file = hotseat.write("main.yaml", stack(one=probe()))
    with team(hotseat, monkeypatch, {"cacert": str(pem)}, tls=(pem, pem), limits=limits) as run:
        run("ann", "plan", file, "--stack", "second", "--out", "second.plan")
        run("ann", "up", file)
        for words in ((file, "--stack", "second"), ("--plan", "second.plan")):
            assert "at most 1 stacks" in run("ann", "up", *words, status=2)


def test_a_token_that_is_no_longer_accepted_is_renewed(hotseat, monkeypatch):
    with team(hotseat, monkeypatch) as run:
        connection = Connection(run.client.url, "ann", print)
        run.keystone.revoked.add(connection.token())
        assert RemoteClient(connection).stacks.all() == []
        assert connection.token() not in run.keystone.revoked
