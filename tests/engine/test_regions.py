"""A stack with a part in another region, on the embedded cloud."""

import itertools
import json
from collections import Counter
from contextlib import suppress

import pytest

from hotseat.clouds.kinds import Kind
from hotseat.engine.stacks.actions import perform
from hotseat.engine.stacks.plan import Refused
from hotseat.engine.stacks.submit import apply
from hotseat.engine.views.map import stack_map
from hotseat.resources.record import Verb
from support.faulty_cloud import Crash, Fuse, watched_workspace
from support.harness import hosts
from support.stacks import (
    attr,
    bring_up,
    policy,
    probe,
    proposal_for,
    ref,
    resource,
    rule,
    scaling_group,
    server,
    stack,
)

pytestmark = pytest.mark.usefixtures("quick_polls")


@pytest.fixture
def hotseat(hotseat):
    """Both regions have a host `r1h1`. Only the second has the flavor `far`."""
    hotseat.cloud(hosts(per_rack=2))
    inventory = hosts(racks=3, per_rack=1, zones=3, vcpus=4)
    inventory["flavors"]["far"] = {"vcpus": 4, "ram_mb": 1024, "disk_gb": 1}
    hotseat.cloud(inventory, "--region", "Two")
    return hotseat


def remote(template, region="Two", **parameters):
    declared = {name: {"type": "string"} for name in parameters}
    text = json.dumps({"heat_template_version": "2021-04-16", "parameters": declared} | template)
    return resource(
        "OS::Heat::Stack", template=text, context={"region_name": region}, parameters=parameters
    )


def site(flavor="small", count=2):
    key = resource("OS::Nova::KeyPair", name="main")
    servers = {f"s{n}": server(flavor, key_name=ref("key")) for n in range(count)}
    return {"key": key, **servers, "apart": rule("diversity", "host", *servers)}


def census(hotseat):
    return Counter((thing.get("region"), thing["kind"]) for thing in hotseat.objects())


def test_each_part_stands_on_its_own_regions_hosts(hotseat):
    template = stack(**site(), far=remote(stack(**site("far", 3))))
    planned = {change["address"]: change for change in hotseat.plan(template)["changes"]}
    assert (planned["far/s0"]["region"], "region" in planned["s0"]) == ("Two", False)
    assert "Two/r3h1" in hotseat.run("plan", "main.yaml").stdout

    hotseat.up(template)
    servers = {(one.get("region"), one["host"]) for one in hotseat.objects("server")}
    assert servers == {(None, "r1h1"), (None, "r1h2"), *(("Two", f"r{n}h1") for n in (1, 2, 3))}
    assert census(hotseat)[None, "keypair"] == census(hotseat)["Two", "keypair"] == 1
    assert hotseat.changes(template) == {}
    assert hotseat.run("check", "main").status == 0
    assert hotseat.json("explain", "main", "far/s2")["host"] == hotseat.hosts()["far/s2"]
    with hotseat.workspace() as workspace:
        drawn = stack_map(workspace, workspace.stack("main"))
    assert {one["host"] for one in drawn["servers"]} == {one["name"] for one in drawn["hosts"]}
    assert len(drawn["hosts"]) == 5

    hotseat.json("down", "main", "--yes")
    assert hotseat.objects() == []


def test_a_region_without_room_refuses_the_whole_stack(hotseat):
    refusal = hotseat.up(stack(**site(), far=remote(stack(**site(count=4)))), status=3)
    assert refusal["reason"].startswith("in the region Two, ")
    assert "far/apart" in refusal["conflict"]
    assert hotseat.objects() == []


def test_names_zones_and_quotas_are_each_regions_own(hotseat):
    hotseat.cloud(hosts(quotas={"instances": 1}))
    assert "no flavor 'far'" in hotseat.errors(stack(near=server("far")))[0]
    zones = {"outputs": {"zones": {"value": {"Fn::GetAZs": ""}}}}
    inner = stack(**site()) | zones | {"heat_template_version": "2013-05-23"}
    outputs = {"zones": attr("far", "outputs", "zones")}
    built = hotseat.up(stack(outputs, near=server(), far=remote(inner)))
    assert built["outputs"] == {"zones": ["az1", "az2", "az3"]}


def test_room_that_is_reserved_in_another_region_is_not_given_twice(hotseat):
    file = hotseat.write("full.yaml", stack(far=remote(stack(web=scaling_group(server("far"), 3)))))
    with hotseat.workspace() as workspace:
        first, second = (proposal_for(workspace, file, name) for name in ("first", "second"))
        assert first.is_placed and second.is_placed
        apply(workspace, first)
        with pytest.raises(Refused, match="in the region Two"):
            apply(workspace, second)
    assert len(hotseat.objects("server")) == 3


def test_a_part_that_changes_its_region_is_made_there_and_deleted_here(hotseat):
    def version(region, **more):
        data = {"disk": resource("OS::Cinder::Volume", size=1)}
        return stack(part=remote(stack(**site(), **data), region), **more)

    hotseat.up(version("One"))
    before, ids = census(hotseat), hotseat.ids()
    planned = hotseat.plan(version("Two"))["changes"]
    assert {(c["action"], c.get("region")) for c in planned if c["address"] == "part/disk"} == {
        ("create", "Two"),
        ("delete", None),
    }
    assert "all data on the volume would be lost" in json.dumps(planned)

    failing = version("Two", last=probe(fail=True) | {"depends_on": "part"})
    hotseat.up(failing, "--rollback", status=1)
    assert (census(hotseat), hotseat.ids()) == (before, ids)
    assert hotseat.changes(version("One")) == {}

    hotseat.up(version("Two"))
    assert census(hotseat) == {("Two", kind): count for (_, kind), count in before.items()}
    assert hotseat.changes(version("Two")) == {}


def test_a_retained_part_keeps_its_objects_in_the_other_region(hotseat):
    hotseat.up(stack(far=remote(stack(**site())) | {"deletion_policy": "Retain"}))
    before = census(hotseat)
    hotseat.up(stack())
    assert census(hotseat) == before


def test_what_is_lost_in_another_region_is_found_and_made_again(hotseat):
    template = stack(far=remote(stack(**site())))
    hotseat.up(template)
    with hotseat.workspace() as workspace:
        workspace.local_cloud().in_region("Two").delete(Kind.SERVER, hotseat.ids()["far/s1"])
    assert hotseat.changes(template)["far/s1"] == "create"
    hotseat.up(template)
    assert census(hotseat)["Two", "server"] == 2


def test_a_group_scales_in_its_own_region(hotseat):
    inner = stack(web=scaling_group(server("far"), 1, 5), out=policy(1))
    [headroom] = hotseat.plan(stack(far=remote(inner)))["headroom"]
    assert headroom["reachable"] == 3
    hotseat.up(stack(far=remote(inner)))
    hotseat.json("signal", "main", "far/out")
    assert census(hotseat)["Two", "server"] == 2


def test_a_group_rolls_across_regions(hotseat):
    def version(flavor):
        sites = stack(near=server(flavor), far=remote(stack(it=server(flavor))))
        member = {"type": hotseat.write("member.yaml", sites)}
        return stack(web=scaling_group(member, 3, max_batch_size=2, min_in_service=1))

    hotseat.up(version("small"))
    hotseat.up(version("large"))
    assert (census(hotseat)[None, "server"], census(hotseat)["Two", "server"]) == (3, 3)
    assert hotseat.run("check", "main").status == 0


@pytest.mark.parametrize(
    ("resources", "message"),
    [
        (
            {
                "net": resource("OS::Neutron::Net"),
                "far": remote(
                    stack(port=resource("OS::Neutron::Port", network={"get_param": "net"})),
                    net=ref("net"),
                ),
            },
            "far/port refers to net, which is in the stack's own region",
        ),
        (
            {
                "near": server(),
                "far": remote(stack(it=server())),
                "apart": rule("diversity", "host", "near", "far"),
            },
            "apart refers to far/it, which is in Two",
        ),
    ],
)
def test_nothing_reaches_across_regions(hotseat, resources, message):
    assert hotseat.errors(stack(**resources)) == [message]


def test_a_region_that_was_not_set_up_is_the_clouds_own_and_the_plan_says_so(hotseat):
    planned = hotseat.plan(stack(far=remote(stack(it=server()), "Three")))
    assert "region 'Three'" in json.dumps(planned)
    assert not any("region" in change for change in planned["changes"])


def test_a_kill_at_any_moment_leaves_nothing_in_either_region(hotseat):
    file = hotseat.write("main.yaml", stack(**site(), far=remote(stack(**site()))))
    workspace, cloud = watched_workspace(hotseat.home)

    def down():
        for one in workspace.stacks():
            perform(workspace, one, Verb.DELETE)

    with workspace:
        for operation, servers in ((lambda: bring_up(workspace, file), 2), (down, 0)):
            for moments in itertools.count(3):
                fuse = Fuse(workspace, cloud, moments)
                with suppress(Crash):
                    operation()
                fuse.remove()
                for one in workspace.stacks():
                    workspace.store.let_go(one)
                if fuse.left >= 0:
                    break
            assert census(hotseat)[None, "server"] == census(hotseat)["Two", "server"] == servers
    assert hotseat.objects() == []


def test_one_keystone_serves_every_region(hotseat):
    user = resource("OS::Keystone::User", name="ana")
    [error] = hotseat.plan(stack(it=user, far=remote(stack(it=user))), status=2)["errors"]
    assert "asks for too" in error["message"]

    late = resource("OS::Keystone::Project", name="shop") | {"depends_on": "first"}
    quota = resource("OS::Nova::Quota", project="shop", cores=3)
    hotseat.up(stack(first=probe(wait_secs=0.1), project=late, far=remote(stack(it=quota))))
    with hotseat.workspace() as workspace:
        project = hotseat.ids()["project"]
        limits = workspace.local_cloud().in_region("Two").read(Kind.NOVA_QUOTA, [project])
    assert limits[project]["cores"] == 3


def test_a_hidden_name_of_a_region_is_refused_and_not_shown(hotseat):
    hidden = {"parameters": {"where": {"type": "string", "hidden": True, "default": "Two"}}}
    template = stack(far=remote(stack(it=server()), {"get_param": "where"})) | hidden
    assert hotseat.errors(template) == [
        "a region's name cannot be a secret, since plans and maps show it"
    ]


def test_nothing_is_renamed_into_another_region_or_forgotten_with_one(hotseat):
    hotseat.up(stack(near=server(), far=remote(stack(it=server()))))
    hotseat.json("rename", "main", "near", "far/near", status=2)
    folder = hotseat.home / "cloud" / "regions" / "Two"
    away = folder.rename(hotseat.folder / "away")
    hotseat.json("down", "main", "--yes", status=1)
    away.rename(folder)
    hotseat.json("down", "main", "--yes")
    assert hotseat.objects() == []
