import pytest

from hotseat.clouds.kinds import Kind
from hotseat.engine.access.tenants import Tenants
from hotseat.worker.periodic import look_after
from hotseat.worker.queue import StoreQueue
from support.harness import hosts
from support.stacks import attr, eventually, rule, scaling_group, server, stack

GROUP = {"web": scaling_group(server(), 2), "apart": rule("diversity", "host", "web")}


@pytest.fixture
def chores(hotseat, watched):
    """Does one round of a service's chores, and waits for what they began."""
    hotseat.cloud(hosts())
    tenants = Tenants(watched[0])
    threads = StoreQueue(tenants, 1)
    threads.start()

    def one_round():
        for one in tenants.store.stacks_not_idle():
            look_after(tenants, threads, one)
        eventually(lambda: hotseat.json("show", "main")["status"].endswith("COMPLETE"))

    yield one_round
    threads.stop()


@pytest.mark.parametrize(("flag", "servers"), [("--heal", 2), ("--no-heal", 1)])
def test_a_vanished_member_is_replaced_if_the_stack_asks(hotseat, watched, chores, flag, servers):
    hotseat.up(stack(**GROUP), flag)
    watched[1].delete(Kind.SERVER, hotseat.ids()["web/0"])
    chores()
    assert len({found["host"] for found in hotseat.objects("server")}) == servers


def test_a_broken_rule_is_restored(hotseat, watched, chores):
    hotseat.up(stack(**GROUP), "--heal")
    watched[1].act(
        Kind.SERVER, hotseat.ids()["web/0"], "migrate", {"host": hotseat.hosts()["web/1"]}
    )
    chores()
    assert len({found["host"] for found in hotseat.objects("server")}) == 2


def test_nothing_outside_a_broken_member_is_replaced_and_that_is_said_once(
    hotseat, watched, chores
):
    proxy = server(user_data={"list_join": [",", attr("web", "refs")]})
    hotseat.up(stack(**GROUP, proxy=proxy), "--heal")
    watched[1].delete(Kind.SERVER, hotseat.ids()["web/0"])
    chores()
    chores()
    assert len(hotseat.objects("server")) == 2
    assert [e["reason"] for e in hotseat.events() if e["status"] == "CHECK_FAILED"] == [
        "not healed: that would replace proxy, which is in no broken member"
    ]
