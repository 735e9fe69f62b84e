"""What `capacity` promises is what the cloud then takes."""

from random import Random

import pytest

from hotseat.clouds.interface import HostRefused
from hotseat.clouds.kinds import Kind
from support.busy_cloud import busy, listed
from support.stacks import rule, server, stack
from support.telco import telco


def boots_until_refused(hotseat, flavor):
    with hotseat.workspace() as workspace:
        cloud, made = workspace.local_cloud(), []
        spec = {"name": "more", "flavorRef": flavor, "imageRef": "cirros", "networks": "none"}
        with pytest.raises(HostRefused):
            while True:
                made.append(cloud.create(Kind.SERVER, spec, str(len(made)))["id"])
        for one in made:
            cloud.delete(Kind.SERVER, one)
    return len(made)


@pytest.mark.parametrize("seed", range(12))
def test_as_many_fit_as_can_be_booted(hotseat, seed):
    draw = Random(seed)
    cloud = telco(draw.randint(1, 3))
    cloud["flavors"]["small"] = {
        **cloud["flavors"]["small"],
        "extra_specs": {"trait:CUSTOM_A": "required"},
    }
    for host in cloud["hosts"]:
        host |= {"enabled": draw.random() < 0.85, "traits": ["CUSTOM_A"] * draw.randint(0, 1)}
        host |= {"disk_gb": draw.choice([40, 320]), "overcommit": {"vcpus": draw.choice([1, 2])}}
    cloud["servers"] = [
        listed(f"{host['name']}-{n}", host["name"], draw.choice(["pin1", "pin3", "pin2.crypto"]))
        for host in cloud["hosts"]
        for n in range(draw.randint(0, 2))
    ]
    hotseat.cloud(cloud)
    names = ["small", *draw.sample(sorted(cloud["flavors"]), 3)]
    rooms = hotseat.json("capacity", *(word for name in names for word in ("--flavor", name)))
    assert {name: room["fits"] for name, room in rooms["flavors"].items()} == {
        name: boots_until_refused(hotseat, name) for name in names
    }


def test_it_counts_by_zone_and_leaves_out_exclusive_hosts(hotseat):
    hotseat.cloud(busy(listed("a", "r2h1"), racks=2, per_rack=2, zones=2))
    own = rule("exclusivity", "host", "vm")
    own["properties"]["group_name"] = "own"
    hotseat.up(stack(vm=server(availability_zone="az1"), own=own))
    room = hotseat.json("capacity", "--flavor", "medium")["flavors"]
    assert room == {"medium": {"fits": 5, "zones": {"az1": 2, "az2": 3}}}


def test_it_tells_what_strands_free_room(hotseat):
    greedy = {"name": "a", "host": "r1h1", "resources": {"vcpus": 1, "ram_mb": 4000}}
    hotseat.cloud(busy(greedy))
    (stranded,) = hotseat.json("capacity")["stranded"]
    assert (stranded["lack"], stranded["hosts"], stranded["free"]["vcpus"]) == (
        "ram_mb",
        ["r1h1"],
        3,
    )


def test_the_hosts_that_it_asks_for_are_enough(hotseat):
    servers = [listed(f"vm{r}{h}", f"r{r}h{h}", "large") for r in (1, 2) for h in (1, 2)]
    cloud = busy(*servers[:3], racks=2, per_rack=2)
    hotseat.cloud(cloud)
    of_host, of_rack = hotseat.json("capacity")["survival"]
    assert (of_host["status"], of_rack["status"], of_rack["worst"]) == (
        "placed",
        "infeasible",
        "r1",
    )
    assert of_rack["add"] == [{"like": "r1h1", "count": 1}]
    cloud["hosts"].append(cloud["hosts"][0] | {"name": "new", "rack": "new"})
    hotseat.cloud(cloud)
    assert {one["status"] for one in hotseat.json("capacity")["survival"]} == {"placed"}
