"""Law 4 on the real scheduler: a server is planned exactly when Nova alone can boot it.

Each seed reshapes the hosts, and then draws five flavors and images. `NOVA_SEEDS=0:40` makes 200
draws. The test needs the cloud to itself.
"""

import os
import random
from contextlib import ExitStack

import pytest

from support.cloud_stacks import server
from support.openstack import reference_cloud, reference_environment
from support.random_hosts import LICENCE, RandomHosts
from support.stacks import stack

pytestmark = pytest.mark.system
SEEDS = range(*map(int, os.environ.get("NOVA_SEEDS", "0:2").split(":")))
DRAWS = 5
ON = ("--cloud", "ref-admin")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_server_is_planned_exactly_when_nova_boots_it(hotseat, monkeypatch, seed):
    for name, value in (reference_environment() | {"HOTSEAT_POLL_SECONDS": "0.2"}).items():
        monkeypatch.setenv(name, value)
    # Only where this filter is stated may a plan refuse an architecture that no host has.
    if is_stated := seed % 2:
        monkeypatch.setenv("HOTSEAT_ENABLED_FILTERS", "ComputeFilter,ImagePropertiesFilter")
    draw = random.Random(seed)
    with RandomHosts(reference_cloud("ref-admin"), draw) as hosts:
        hosts.reshape()
        for _ in range(DRAWS):
            with ExitStack() as cleanup:
                flavor = hosts.flavor(cleanup)
                image = hosts.image(cleanup, any_architecture=is_stated)
                compare(hotseat, hosts, flavor, image, draw.choice([None, None, "az1", "az2"]))


def compare(hotseat, hosts, flavor, image, zone):
    boots = hosts.nova_alone_boots(flavor, image, zone)
    nics = [{"allocate_network": "none"}]
    vm = server(flavor=flavor["name"], image=image["name"], availability_zone=zone, networks=nics)
    planned = hotseat.run("plan", hotseat.write("main.yaml", stack(vm=vm)), *ON, "--json")
    drawn = f"{flavor} {image} {zone} {planned.stdout}"
    assert planned.status in ((0,) if boots else (2, 3)), drawn
    if not boots:
        return
    try:
        hotseat.up(stack(vm=vm), *ON)
        assert not [one for one in hotseat.events() if "placed again" in one["reason"]], drawn
        is_for_nova = f"resources:{LICENCE}" in flavor["extra_specs"]  # It cannot be given a host.
        assert planned.json["placements"] == ({} if is_for_nova else hotseat.hosts()), drawn
    finally:
        server_id = hotseat.ids().get("vm")
        hotseat.json("down", "main", "--yes")
        hosts.wait_for_allocations_of(server_id)
