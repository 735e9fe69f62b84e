"""Updates of a server that are cut off after any call, or whose calls get no reply."""

from itertools import count

import pytest

from hotseat.clouds.interface import CloudError, NoReply
from support.cloud_stacks import found, lan, resource, server, stack
from support.harness import hosts
from support.stacks import ref


def version(number):
    networks = [
        {"port": ref(f"port{number}")},
        {"network": ref("net" if number == 1 else "side")},
        {"subnet": ref("back_subnet"), "fixed_ip": f"10.1.0.{number}0"},
    ]
    ports = {
        f"port{n}": resource("Neutron::Port", network=ref("net"), name=f"given{n}") for n in (1, 2)
    }
    vm = server(networks=networks, security_groups=["web"])
    return stack(
        lan() | lan("back", "10.1.0.0/24") | lan("side", "10.2.0.0/24") | ports | {"vm": vm}
    )


def ports(hotseat):
    return sorted(
        (port["name"], port["network_id"], port["security_groups"], port["device_id"])
        for port in found(hotseat, "port")
    )


@pytest.mark.parametrize("goal", [1, 2])
def test_the_ports_end_as_if_nothing_had_gone_wrong(hotseat, intercepts, goal):
    hotseat.up(version(goal))
    wanted = ports(hotseat)
    for last in count(1):
        hotseat.up(version(1))

        calls = count(1)

        def act_then_fail(act, *arguments, calls=calls, last=last):
            act(*arguments)
            if next(calls) == last:
                raise CloudError("cut off")

        intercepts["act"] = act_then_fail
        status = hotseat.run("up", hotseat.write("main.yaml", version(2))).status
        intercepts.clear()
        if status == 0:
            break
        hotseat.up(version(goal))
        assert ports(hotseat) == wanted, f"after call {last}"
    assert last == 7


@pytest.mark.parametrize("arrives", [True, False])
def test_an_action_whose_reply_is_lost_is_done_exactly_once(hotseat, intercepts, arrives):
    asked, done = set(), []

    def lose_each_first_reply(act, kind, server_id, action, arguments):
        if arrives or action in asked:
            act(kind, server_id, action, arguments)
            done.append(action)
        if action not in asked:
            asked.add(action)
            raise NoReply("it timed out")

    hotseat.cloud(hosts(1, 2))
    hotseat.up(stack({"vm": server(flavor="small")}))
    intercepts["act"] = lose_each_first_reply
    hotseat.up(stack({"vm": server(flavor="medium", image="other")}))
    hotseat.json("evacuate", hotseat.hosts()["vm"], "--yes")
    hotseat.json("suspend", "main")
    hotseat.json("resume", "main")
    assert done == ["resize", "confirmResize", "rebuild", "migrate", "suspend", "resume"]


def test_an_action_that_never_gets_a_reply_fails_the_operation(hotseat, intercepts):
    def stay_silent(*arguments):
        raise NoReply("it timed out")

    hotseat.up(stack({"vm": server()}))
    intercepts["act"] = stay_silent
    assert hotseat.json("suspend", "main", status=1)["status_reason"] == "vm: it timed out"
