"""Pinned servers on the reference cloud, started `--with numa`. `TELCO_RUNS=10` builds more."""

import os

import pytest

from hotseat.clouds.kinds import Kind
from support.openstack import reference_cloud, reference_environment
from support.shared import SHARED
from support.stacks import eventually, stack
from support.telco import setbacks, vm, with_vf

pytestmark = pytest.mark.system
REFERENCE = SHARED / "reference"
ON = ("--cloud", "ref-operator")


@pytest.fixture(autouse=True)
def cloud(hotseat, monkeypatch):
    settings = {"HOTSEAT_POLL_SECONDS": "0.3", "HOTSEAT_HARDWARE": REFERENCE / "numa-hosts.json"}
    for name, value in (reference_environment() | settings).items():
        monkeypatch.setenv(name, str(value))
    found = reference_cloud("ref-operator")
    if not found.search(Kind.FLAVOR, {"name": "pin8.wide"}):
        pytest.skip("the reference cloud runs without `--with numa`")
    yield found
    for one in hotseat.json("list")["stacks"]:
        hotseat.json("down", one["name"], "--yes")
    # Placement frees a server's room a moment after Nova has stopped showing it.
    eventually(lambda: not any(host.used for host in found.inventory().hosts))


@pytest.mark.parametrize("run", range(int(os.environ.get("TELCO_RUNS", 1))))
def test_servers_that_take_every_dedicated_cpu_all_land_as_planned(hotseat, cloud, run):
    hotseat.json("up", REFERENCE / "telco-fits.yaml", "--stack", "main", *ON)
    assert len(hotseat.hosts()) == 15
    assert not setbacks(hotseat)
    more = stack(one=vm("pin1", availability_zone="az1"))
    hotseat.plan(more, *ON, stack="more", status=3)


def test_what_no_order_lands_is_refused_before_anything_is_made(hotseat, cloud):
    refusal = hotseat.json("up", REFERENCE / "telco-does-not-fit.yaml", *ON, status=3)
    assert "cell" in refusal["reason"]
    assert not cloud.search(Kind.SERVER, {})


def test_what_stands_is_read_from_nova_by_a_home_that_did_not_make_it(hotseat, monkeypatch):
    on_one = {"availability_zone": "az1:r1h1"}
    resources = with_vf("a", "pin4.emulator", "sriov1") | {"b": vm("pin4", **on_one)}
    resources["a"]["properties"] |= on_one
    hotseat.up(stack(**resources), *ON)
    with monkeypatch.context() as patch:
        patch.setenv("HOTSEAT_HOME", str(hotseat.folder / "another"))
        reason = hotseat.plan(stack(c=vm("pin5", **on_one)), *ON, stack="more", status=3)["reason"]
        assert "7 pinned CPUs are free, and no cell has 5" in reason
        hotseat.up(stack(c=vm("pin4", **on_one), d=vm("pin3", **on_one)), *ON, stack="more")
        assert not setbacks(hotseat, "more")
        hotseat.json("down", "more", "--yes")


def test_a_resize_and_an_evacuation_find_cells(hotseat):
    hotseat.up(stack(a=vm("pin4"), **with_vf("b", "pin5", "sriov0")), *ON)
    hotseat.up(stack(a=vm("pin8"), **with_vf("b", "pin5", "sriov0")), *ON)
    home = hotseat.hosts()["b"]
    try:
        hotseat.json("evacuate", home, "--yes", *ON)
    finally:
        hotseat.json("cloud", "enable", home, *ON)
    assert home not in hotseat.hosts().values()
    assert not setbacks(hotseat)


def test_without_the_hardware_file_pinned_cpus_are_still_counted(hotseat, monkeypatch):
    monkeypatch.delenv("HOTSEAT_HARDWARE")
    planned = hotseat.json("plan", REFERENCE / "telco-fits.yaml", *ON)
    assert ["cells are not known" in one["message"] for one in planned["warnings"]] == [True]
    wide = {f"vm{n}": vm("pin8", availability_zone="az1") for n in range(9)}
    assert "72 PCPU" in hotseat.plan(stack(**wide), *ON, status=3)["reason"]
