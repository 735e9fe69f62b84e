"""A balancer that does not serve, or cannot be seen, is never shown as merely idle."""

from hotseat.clouds.interface import CloudError
from support.balancers import eventually, kill_processes_in, rackspace

TEMPLATE = {"resources": {"lb": rackspace()}}


def test_show_says_that_the_proxy_has_ended(hotseat):
    hotseat.up(TEMPLATE)
    assert "trouble" not in hotseat.resources()["lb"]
    kill_processes_in(hotseat.home)
    assert "not running" in eventually(lambda: hotseat.resources()["lb"].get("trouble"))
    assert "lb: the balancer is not running" in hotseat.run("show", "main").stdout
    hotseat.up(TEMPLATE)
    assert "trouble" not in hotseat.resources()["lb"]


def test_a_balancer_that_is_gone_is_told_from_one_that_is_not_seen(hotseat, intercepts):
    def out_of_reach(*_):
        raise CloudError("Octavia does not answer")

    hotseat.up(TEMPLATE)
    intercepts["read"] = out_of_reach
    shown = hotseat.resources()["lb"]
    assert (shown.get("trouble"), shown["unseen"]) == (None, "Octavia does not answer")
    intercepts["read"] = lambda *_: {}
    assert hotseat.resources()["lb"]["trouble"] == "it is gone from the cloud"
