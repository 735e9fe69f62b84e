"""Where a service user boots servers, their ports are made first, and live as long as Nova's."""

import itertools
from contextlib import suppress

import pytest

from hotseat.clouds.interface import CloudError, HostRefused, NoReply
from hotseat.clouds.kinds import Kind
from hotseat.engine.stacks.actions import perform
from hotseat.resources.record import Verb
from support.cloud_stacks import behind, failing_after, found, lan, resource, server, settles, stack
from support.heat_api import HeatApi
from support.service import serving
from support.stacks import bring_up, ref

pytestmark = pytest.mark.usefixtures("quick_polls")

FRONT, BACK = {"network": ref("net"), "fixed_ip": "10.0.0.5"}, {"network": ref("back")}


def template(*networks, release=1, **more):
    vm = server(networks=list(networks), user_data=f"#!{release}", security_groups=[ref("group")])
    vm["depends_on"] = "back_subnet"
    group = resource("Neutron::SecurityGroup")
    return stack(lan() | lan("back", "10.1.0.0/24") | {"group": group, "vm": vm} | more)


@pytest.fixture
def boots(intercepts):
    """The `networks` of each boot, on an embedded cloud that acts as if it had a service user."""
    asked = []

    def noting(create, kind, spec, *rest):
        asked.extend([spec.get("networks")] * (kind is Kind.SERVER))
        return create(kind, spec, *rest)

    intercepts["create"] = noting
    intercepts["lacks"] = lambda lacks, it: "no" if it == "ports-by-nova" else lacks(it)
    intercepts["search"] = lambda search, kind, by: search(kind, {} if "usable" in by else by)
    return asked


def ports(hotseat):
    """By address. All are the server's."""
    held = found(hotseat, "port")
    assert {port["device_id"] for port in held} == {hotseat.ids()["vm"]}
    return {port["fixed_ips"][0]["ip_address"]: port["id"] for port in held}


def test_the_boot_names_only_ports_which_have_the_servers_groups(hotseat, boots):
    hotseat.up(template(FRONT, BACK, BACK))
    assert boots == [[{"port": port_id} for port_id in ports(hotseat).values()]]
    assert [p["security_groups"] for p in found(hotseat, "port")] == [[hotseat.ids()["group"]]] * 3
    assert settles(hotseat, template(FRONT, BACK, BACK))


def test_without_networks_the_only_usable_one_is_taken(hotseat, boots):
    hotseat.up(stack(lan() | {"vm": server() | {"depends_on": "net_subnet"}}))
    assert boots == [[{"port": port_id} for port_id in ports(hotseat).values()]]
    hotseat.up(stack(lan("back", "10.1.0.0/24")), stack="second")
    shown = hotseat.up(stack({"vm": server()}), stack="third", status=1)
    assert "2 networks could be meant" in shown["status_reason"]


@pytest.mark.parametrize("built_with_boot_ports", [True, False])
def test_an_update_keeps_the_ports_that_fit_and_leaves_no_other(
    hotseat, request, built_with_boot_ports
):
    if built_with_boot_ports:
        request.getfixturevalue("boots")
    hotseat.up(template(BACK, FRONT))
    request.getfixturevalue("boots")
    assert hotseat.changes(template(BACK, FRONT)) == {}
    kept = {"10.0.0.5": ports(hotseat)["10.0.0.5"]}
    hotseat.up(template(FRONT))
    assert ports(hotseat) == kept
    hotseat.up(template(FRONT, BACK))
    assert len(ports(hotseat)) == 2
    assert settles(hotseat, template(FRONT, BACK))


def test_an_address_is_handed_over_and_back_also_by_a_broken_server(hotseat, boots):
    hotseat.up(template(FRONT))
    hotseat.up(template(FRONT, release=2, **failing_after("vm")), "--rollback", status=1)
    assert list(ports(hotseat)) == ["10.0.0.5"]
    for _ in range(2):
        with behind(hotseat) as cloud:
            cloud.act(Kind.SERVER, hotseat.ids()["vm"], "os-resetState", {"state": "error"})
        hotseat.up(template(FRONT))
        assert list(ports(hotseat)) == ["10.0.0.5"]
    assert settles(hotseat, template(FRONT))


@pytest.mark.parametrize(
    ("when", "kind", "fault"),
    [
        ("after", Kind.PORT, NoReply),
        ("after", Kind.SERVER, NoReply),
        ("before", Kind.SERVER, HostRefused),
        ("before", Kind.SERVER, CloudError),
    ],
)
def test_a_lost_reply_or_a_refusal_leaves_one_port(hotseat, boots, watched, when, kind, fault):
    (workspace, cloud), faults = watched, [fault("trouble")]

    def fail_once(verb, its_kind, subject):
        if (verb, its_kind) == ("create", kind) and faults:
            raise faults.pop()

    setattr(cloud, when, fail_once)
    for _ in range(2):
        bring_up(workspace, hotseat.write("main.yaml", template(BACK)))
    assert (faults, len(ports(hotseat))) == ([], 1)
    assert settles(hotseat, template(BACK))


def test_an_adopted_server_still_takes_its_ports_with_it(hotseat, boots):
    with serving(hotseat.home) as client:
        heat = HeatApi(client)
        path = heat.create(template(BACK))
        abandoned = heat.ask("DELETE", f"{path}/abandon")
        heat.settled(path, "DELETE_COMPLETE")
        path = heat.create(template(BACK), until="ADOPT_COMPLETE", adopt_stack_data=abandoned)
        heat.delete(path)
    assert hotseat.objects() == []


class Crash(Exception):
    pass


@pytest.mark.parametrize("resumes", [True, False])
def test_a_crash_at_any_call_leaks_no_port(hotseat, boots, watched, resumes):
    workspace, cloud = watched
    for moment in itertools.count():
        calls = itertools.count()

        def crash(verb, kind, subject, moment=moment, calls=calls):
            if kind in (Kind.PORT, Kind.SERVER) and next(calls) >= moment:
                raise Crash

        cloud.before = cloud.after = crash
        with suppress(Crash, ExceptionGroup):
            for networks in ((FRONT, BACK), (FRONT,)):
                bring_up(workspace, hotseat.write("main.yaml", template(*networks)))
        cloud.before = cloud.after = lambda *call: None
        if resumes:
            bring_up(workspace, hotseat.write("main.yaml", template(*networks)))
            assert len(ports(hotseat)) == len(networks)
        perform(workspace, workspace.stack("main"), Verb.DELETE)
        assert cloud.objects() == []
        if next(calls) <= moment:
            break
    assert moment >= 10
