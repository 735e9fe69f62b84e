"""Whole stacks on the reference cloud, with the hosts confirmed through Nova. CI runs these."""

from pathlib import Path

import pytest

from hotseat.clouds.kinds import Kind
from support.shared import SHARED

pytestmark = pytest.mark.system
STACKS = Path(__file__).with_name("stacks")


def test_the_stack_that_nova_fails_on_stands_where_a_saved_inventory_fits_it(operator, tmp_path):
    template, saved = SHARED / "reference" / "fits-but-nova-fails.yaml", tmp_path / "hosts.json"
    operator.run("inventory", "--out", saved)
    assert len(operator.run("plan", template, "--inventory", saved)["placements"]) == 12

    stack = operator.run("up", template)
    hosts = operator.hosts(stack)
    assert hosts == {
        entry["address"]: entry["host"] for entry in stack["resources"] if entry["host"]
    }
    assert all(hosts[f"{pair}1"] == hosts[f"{pair}2"] for pair in ("alpha", "beta", "gamma"))
    assert len({hosts[f"db{n}"] for n in (1, 2, 3)}) == 3
    assert operator.run("plan", template)["changes"] == []


def test_a_user_who_cannot_see_hosts_has_host_and_zone_rules_kept(tenant):
    stack = tenant.run("up", STACKS / "tenant.yaml")
    assert "capacity is unknown" in tenant.said
    hosts, servers = tenant.hosts(stack), tenant.servers(stack)
    assert hosts["primary"] == hosts["cache"]
    assert len({hosts["primary"], hosts["standby"], hosts["witness"]}) == 3
    zones = {servers[name]["OS-EXT-AZ:availability_zone"] for name in ("primary", "standby")}
    assert zones == {"az1", "az2"}
    assert [group["policy"] for group in tenant.cloud.search(Kind.SERVER_GROUP, {})] == ["affinity"]
