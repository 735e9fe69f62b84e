"""Any line can be the last to run."""

import itertools
import os
import random
import shutil
from collections import Counter
from contextlib import suppress

import pytest

from hotseat.engine.stacks.actions import perform
from hotseat.engine.stacks.scale import propose_size, resize
from hotseat.resources.record import Verb
from hotseat.store.copying import copy_store
from hotseat.store.database import Database
from hotseat.store.tables import metadata
from support.faulty_cloud import Crash, Fuse, watched_workspace
from support.harness import hosts
from support.stacks import (
    attr,
    bring_up,
    probe,
    proposal_for,
    ref,
    resource,
    rule,
    scaling_group,
    server,
    stack,
)

SEEDS = range(int(os.environ.get("CRASH_SEEDS", "2")))


def generated(seed):
    """Three versions of one stack, drawn from parts that are replaced in different ways."""
    dice = random.Random(seed)
    with_disk, rolls_in_place = seed % 2 == 0, dice.random() < 0.4
    floor, release = dice.choice([0, 1, 2]), iter(range(3))

    def version():
        data = str(next(release))
        policy = {"user_data_update_policy": "REBUILD"} if rolls_in_place else {}
        parts = {"net": resource("OS::Neutron::Net")}
        parts["subnet"] = resource("OS::Neutron::Subnet", network=ref("net"), cidr="192.0.2.0/24")
        if with_disk:
            parts["port"] = resource("OS::Neutron::Port", network=ref("net"))
            parts["db"] = server(user_data=data, networks=[{"port": ref("port")}])
            parts["disk"] = resource("OS::Cinder::Volume", size=1)
            parts["link"] = resource(
                "OS::Cinder::VolumeAttachment", volume_id=ref("disk"), instance_uuid=ref("db")
            )
        else:
            member = server(
                group="apart", user_data=data, networks=[{"network": ref("net")}], **policy
            )
            parts["apart"] = resource("OS::Nova::ServerGroup")
            parts["web"] = scaling_group(member, 2, 3, min_in_service=floor)
            parts["reader"] = resource("OS::Heat::Value", value=attr("web", "refs"))
        if dice.random() < 0.5:
            parts["extra"] = server(dice.choice(["small", "medium"]))
            parts["pair"] = rule("affinity", "rack", "extra")
        parts["note"] = probe(update_replace_value=str(dice.randrange(2)))
        return stack(**parts)

    return [version() for _ in range(3)]


def census(cloud):
    return Counter(thing["kind"] for thing in cloud.objects())


def lasting(cloud):
    return {t["id"] for t in cloud.objects() if t["kind"] == "volume" or "-port-" in t["name"]}


def crash_everywhere(hotseat, operation, recovery=None):
    """Cut `operation` short at each moment in turn, recover, and compare with a whole run."""
    recovery, saved = recovery or operation, hotseat.folder / "saved"
    with hotseat.workspace() as workspace:
        workspace.cipher.encrypt("The key is made now, so that it is among what is saved.")
        backup = Database(saved / "store.sqlite")
        copy_store(workspace.store.database, backup)
        backup.close()
    others = shutil.ignore_patterns("store.*")
    shutil.copytree(hotseat.home, saved, ignore=others, dirs_exist_ok=True)

    def restored():
        shutil.rmtree(hotseat.home)
        shutil.copytree(saved, hotseat.home)
        workspace, cloud = watched_workspace(hotseat.home)
        if workspace.database_url:  # Otherwise the backup has come with the home, as its store.
            with workspace.store.database.writing() as connection:
                for table in metadata.sorted_tables:
                    connection.run(f"DELETE FROM {table.name}")
            copy_store(backup, workspace.store.database)
        return workspace, cloud

    workspace, cloud = restored()
    with workspace:
        before = lasting(cloud)
        recovery(workspace)
        wanted, kept = census(cloud), before & lasting(cloud)
    for moments in itertools.count():
        workspace, cloud = restored()
        with workspace:
            fuse = Fuse(workspace, cloud, moments)
            with suppress(Crash):
                operation(workspace)
            finished, fuse.left = fuse.left >= 0, float("inf")
            for found in workspace.stacks():
                workspace.store.let_go(found)  # As the end of the process would.
            recovery(workspace)
            where = f"after a crash at moment {moments}"
            assert census(cloud) == wanted, where
            assert kept <= lasting(cloud), where
            assert max(cloud.made.values(), default=1) == 1, where
            assert_store_agrees(workspace, cloud, where)
        if finished:
            assert moments > 5
            backup.close()
            return


def assert_store_agrees(workspace, cloud, where):
    records = [r for found in workspace.stacks() for r in workspace.store.records(found.id)]
    servers = {t["id"]: t["host"] for t in cloud.objects() if t["kind"] == "server"}
    assert {r.physical_id: r.host for r in records if r.host} == servers, where
    assert sorted(s.host for s in workspace.store.seats.on("local").seats) == sorted(
        servers.values()
    )
    assert all(r.status.endswith("COMPLETE") and not r.retired for r in records), where


def up(file):
    def operation(workspace):
        assert bring_up(workspace, file).status.endswith("_COMPLETE")
        assert not proposal_for(workspace, file).changes

    return operation


def down(workspace):
    for found in workspace.stacks():
        assert perform(workspace, found, Verb.DELETE).status == "DELETE_COMPLETE"


@pytest.fixture
def versions(hotseat, seed):
    hotseat.cloud(hosts(1, 3))
    return [hotseat.write(f"v{n}.yaml", text) for n, text in enumerate(generated(seed))]


@pytest.mark.parametrize("seed", SEEDS)
class TestNothingIsLostLeakedOrMadeTwice:
    def test_when_a_create_is_run_again(self, hotseat, versions):
        crash_everywhere(hotseat, up(versions[0]))

    def test_when_a_create_is_followed_by_a_delete(self, hotseat, versions):
        crash_everywhere(hotseat, up(versions[0]), down)

    @pytest.mark.parametrize("recovery", [1, 0, 2], ids=["run again", "reverted", "overtaken"])
    def test_when_an_update_is(self, hotseat, versions, recovery):
        hotseat.json("up", versions[0], "--stack", "main")
        crash_everywhere(hotseat, up(versions[1]), up(versions[recovery]))

    def test_when_a_delete_is_run_again(self, hotseat, versions):
        hotseat.json("up", versions[0], "--stack", "main")
        crash_everywhere(hotseat, down)


@pytest.mark.parametrize("size", [1, 3])
def test_an_interrupted_scaling_is_finished_by_the_same_command(hotseat, size):
    hotseat.cloud(hosts(1, 3))
    hotseat.up(stack(web=scaling_group(server(), 2, 3)))

    def scale(workspace):
        proposal = propose_size(workspace, workspace.stack("main"), "web", size)
        assert not resize(workspace, proposal).failed

    crash_everywhere(hotseat, scale)
