"""Everyone's servers on the reference cloud. These tests need it to themselves.

`MAINTAIN_KILLS=10` kills a maintenance at that many random moments.
"""

import json
import os
import shlex
import sys
import time
from contextlib import ExitStack, suppress
from random import Random
from subprocess import TimeoutExpired

import pytest

from hotseat.clouds.interface import CloudError
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.holds import PROJECT
from hotseat.clouds.openstack.migrations import migrate
from hotseat.clouds.openstack.service import HEAT, NOVA, PLACEMENT
from support.cloud_stacks import server
from support.openstack import reference_cloud, reference_environment
from support.stacks import eventually, rule, scaling_group, stack

pytestmark = pytest.mark.system
ON = ("--cloud", "ref-operator")
KILLS = int(os.environ.get("MAINTAIN_KILLS", 2))
NO_NETWORK = [{"allocate_network": "none"}]
LOOK = """
import json, os, openstack
host, nova = os.environ["HOTSEAT_HOST"], openstack.connect("ref-admin").compute
(service,) = nova.services(host=host, binary="nova-compute")
servers = [one.name for one in nova.servers(all_projects=True) if one.compute_host == host]
with open("patched", "a") as file:
    print(json.dumps([host, service.status, servers]), file=file)
"""


class Tenants(ExitStack):
    """Boots servers by hand, and deletes them afterwards."""

    def __init__(self):
        super().__init__()
        self.admin = reference_cloud("ref-admin")
        self.administration = self.admin.administration()

    def group(self, project, policy):
        cloud = reference_cloud(project)
        made = cloud.create(Kind.SERVER_GROUP, {"name": policy, "policy": policy}, policy)["id"]
        self.callback(cloud.delete, Kind.SERVER_GROUP, made)
        return made

    def boot(self, project, name, flavor="m1.small", group=None, **more):
        cloud = reference_cloud(project)
        spec = {
            "name": name,
            "flavorRef": cloud.resolve(Kind.FLAVOR, flavor)["id"],
            "imageRef": cloud.resolve(Kind.IMAGE, "cirros")["id"],
            "networks": "none",
        }
        hints = {"os:scheduler_hints": {"group": group}} if group else {}
        made = cloud.account.service(NOVA).call("POST", "/servers", {"server": spec | more} | hints)
        server_id = made["server"]["id"]
        self.callback(eventually, lambda: not self.administration.locate(server_id))
        self.callback(cloud.delete, Kind.SERVER, server_id)
        return self.settled(server_id, "ACTIVE", "ERROR")

    def settled(self, server_id, *statuses):
        while (found := self.administration.locate(server_id))["status"] not in statuses:
            time.sleep(0.2)
        return found

    def build_with_heat(self, project, template):
        heat = reference_cloud(project).account.service(HEAT)
        body = {
            "stack_name": "theirs",
            "template": {"heat_template_version": "2021-04-16"} | template,
        }
        where = "/stacks/theirs/" + heat.call("POST", "/stacks", body)["stack"]["id"]

        def has(status):
            time.sleep(0.5)
            return heat.get(where)["stack"]["stack_status"] == status

        self.callback(eventually, lambda: has("DELETE_COMPLETE"))
        self.callback(heat.call, "DELETE", where)
        eventually(lambda: has("CREATE_COMPLETE"))


@pytest.fixture
def tenants(hotseat, monkeypatch):
    for name, value in (reference_environment() | {"HOTSEAT_POLL_SECONDS": "0.3"}).items():
        monkeypatch.setenv(name, value)
    with Tenants() as found:
        yield found
        for host in found.administration.switches():
            found.administration.set_switch(host, is_on=True)
        for one in hotseat.json("list")["stacks"]:
            hotseat.json("down", one["name"], "--yes")


def held(tenants):
    usages = tenants.admin.account.service(PLACEMENT).get("/usages", {"project_id": PROJECT})
    return usages["usages"].get("MEMORY_MB", 0)


def test_every_host_that_can_be_emptied_is_patched_once_through_kills_and_a_failure(
    hotseat, tenants
):
    apart, near = tenants.group("ref-demo", "anti-affinity"), tenants.group("ref-other", "affinity")
    for number in range(2):
        tenants.boot("ref-demo", f"db{number}", group=apart, availability_zone="az1")
        stuck_on = tenants.boot("ref-other", f"pair{number}", group=near)["host"]
    asleep = tenants.boot("ref-admin", "asleep")
    tenants.admin.act(Kind.SERVER, asleep["id"], "os-stop", {})
    tenants.settled(asleep["id"], "SHUTOFF")
    if not tenants.admin.account.service(HEAT).absence():
        tenants.build_with_heat("ref-other", stack(by_heat=server(networks=NO_NETWORK)))
    own = scaling_group(server(networks=NO_NETWORK), 2)
    hotseat.up(stack(own=own, racks=rule("diversity", "rack", "own")), *ON)

    planned = hotseat.json("maintain", "--dry-run", *ON, status=3)
    assert [one["host"] for one in planned["left_out"]] == [stuck_on]
    assert {planned["projects"][name] for name in ("db0", "pair0")} == {"demo", "other"}
    look = f"{shlex.quote(sys.executable)} -c {shlex.quote(LOOK)}"
    words = ("maintain", "--run", look, "--at-once", 2, "--yes", *ON)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hotseat.clouds.openstack.administration.migrate", to_a_host_that_refuses)
        (error,) = hotseat.json(*words, status=1)["errors"]
    assert "did not reach" in error["message"]
    assert all(switch.is_on for switch in tenants.administration.switches().values())

    draw = Random(KILLS)
    for _ in range(KILLS):
        with hotseat.start(*words) as process:
            with suppress(TimeoutExpired):
                process.wait(draw.uniform(1, 5))
                pytest.fail(f"it ended before it could be killed: {process.communicate()}")
            process.kill()
    (error,) = hotseat.json(*words, status=1)["errors"]
    assert error["message"] == f"left out: {stuck_on}"

    switches = tenants.administration.switches()
    patched = sorted(map(json.loads, (hotseat.folder / "patched").read_text().splitlines()))
    assert patched == [[host, "disabled", []] for host in sorted(switches) if host != stuck_on]
    assert all(switch.is_on for switch in switches.values())
    assert tenants.administration.locate(asleep["id"])["status"] == "SHUTOFF"
    assert hotseat.json("check", "main")["drift"] == []


def to_a_host_that_refuses(nova, server_id, host, *, is_live):
    own = nova.get(f"/servers/{server_id}")["server"]["OS-EXT-SRV-ATTR:host"]
    migrate(nova, server_id, own, is_live=is_live)


def test_another_project_fills_the_cloud_and_lands_on_no_exclusive_host(hotseat, tenants):
    def exclusive(size):
        own = rule("exclusivity", "host", "web")
        own["properties"]["group_name"] = "own"
        return stack(web=scaling_group(server(networks=NO_NETWORK), size), own=own)

    hotseat.up(exclusive(2), "--objective", "pack", *ON)
    (home,) = set(hotseat.hosts().values())
    hotseat.json("evacuate", home, "--yes", *ON)
    hotseat.json("cloud", "enable", home, *ON)
    homes = set(hotseat.hosts().values())
    assert home not in homes

    with Tenants() as others:
        landed = []
        for flavor in ("m1.xlarge", "m1.tiny"):
            fits = hotseat.json("capacity", "--flavor", flavor, *ON)["flavors"][flavor]["fits"]
            landed += [others.boot("ref-other", flavor, flavor) for _ in range(fits)]
            assert others.boot("ref-other", "too many", flavor)["status"] == "ERROR"
        assert {one["host"] for one in landed} == tenants.administration.switches().keys() - homes
        with pytest.raises(CloudError):
            tenants.administration.act(landed[-1]["id"], "migrate", {"host": min(homes)})
        hotseat.up(exclusive(3), *ON)
        hotseat.up(exclusive(2), *ON)
        assert not [one for one in hotseat.events() if "placed again" in one["reason"]]
        assert others.boot("ref-other", "still too many", "m1.tiny")["status"] == "ERROR"

    hotseat.json("check", "main")
    whole = held(tenants)
    tenants.administration.release(min(hotseat.hosts().values()))
    assert [one["kind"] for one in hotseat.json("check", "main", status=1)["drift"]] == ["unheld"]
    assert held(tenants) == whole > 0
    hotseat.json("down", "main", "--yes")
    assert held(tenants) == 0


def test_a_member_gets_no_all_clear(hotseat, tenants):
    for words in (("what-if",), ("capacity",), ("evacuate", "r1h1", "--yes")):
        hotseat.json(*words, "--cloud", "ref-demo", status=2)
