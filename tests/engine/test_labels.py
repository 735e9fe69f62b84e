"""The cloud says whose a stack is: labels follow the truth, and a second home is told."""

import shutil
from contextlib import contextmanager

import pytest

from hotseat.clouds.interface import Conflict, NoReply
from hotseat.clouds.kinds import LABELLED, Kind
from hotseat.engine.home import HomeWorkspace
from hotseat.engine.stacks import actions
from hotseat.engine.stacks.relabel import relabel
from hotseat.resources.record import Verb
from support.cloud_stacks import behind, failing_after, lan, resource, server, stack
from support.faulty_cloud import Crash
from support.harness import hosts
from support.heat_api import HeatApi
from support.service import serving
from support.stacks import bring_up, policy, probe, proposal_for, ref, scaling_group

DISK = resource("Cinder::Volume", size=1)
RETAINED = DISK | {"deletion_policy": "Retain"}


def labels(hotseat, name="main"):
    """By id, the address that each object says it has."""
    with behind(hotseat) as cloud:
        found = [one for kind in LABELLED for one in cloud.labelled(kind, name)]
    return {one.id: one.label.address for one in found}


def as_recorded(hotseat, *addresses):
    return {hotseat.ids()[address]: address for address in addresses}


def noted(intercepts, *verbs):
    calls = []
    for verb in verbs:
        intercepts[verb] = lambda real, kind, *rest: calls.append(kind) or real(kind, *rest)
    return calls


def refuse(intercepts, verb, fault):
    def refusing(*_):
        raise fault

    intercepts[verb] = refusing


@pytest.fixture
def second(hotseat, monkeypatch):
    """Makes another home on the same embedded cloud, empty or a copy, and gives a way into it."""

    def make(*, is_copy=False):
        home = hotseat.folder / "second"
        if is_copy:
            shutil.copytree(hotseat.home, home, ignore=shutil.ignore_patterns("cloud"))
        home.mkdir(exist_ok=True)
        (home / "cloud").symlink_to(hotseat.home / "cloud")

        @contextmanager
        def inside():
            with monkeypatch.context() as patch:
                patch.setenv("HOTSEAT_HOME", str(home))
                patch.delenv("HOTSEAT_DATABASE_URL", raising=False)
                yield home

        return inside

    return make


class TestANewStack:
    def test_is_refused_where_its_name_stands(self, hotseat, second):
        template = stack(lan() | {"key": resource("Nova::KeyPair", name="key"), "vm": server()})
        built, objects = hotseat.up(template), hotseat.objects()
        with second()():
            [error] = hotseat.up(template, status=2)["errors"]
            assert f"({built['id']}) already stands in this project, with 3" in error["message"]
            for way in ("HOTSEAT_SERVER", "hotseat recover TEMPLATE --stack main", "--stack name"):
                assert way in error["hint"]
            assert (hotseat.objects(), hotseat.json("list")["stacks"]) == (objects, [])
            hotseat.plan(stack({"disk": DISK}), "--inventory", hotseat.write("hosts.json", hosts()))
            hotseat.plan(stack({"disk": DISK}), stack="Main")

    def test_heats_api_says_that_it_exists(self, hotseat, second):
        template = stack({"disk": DISK})
        with serving(hotseat.home) as client:
            HeatApi(client).create(template)
        with second()() as home, serving(home) as client:
            reply = HeatApi(client).refusal(template, 409)
        assert reply["error"]["type"] == "StackExists"

    def test_another_owner_in_the_same_store_is_no_other_home(self, hotseat):
        hotseat.up(stack({"disk": DISK}))
        with hotseat.workspace() as first:
            url = first.database_url
        with HomeWorkspace(hotseat.home, database_url=url, owner="ann") as ann:
            assert bring_up(ann, "main.yaml").status == "CREATE_COMPLETE"
        assert list(labels(hotseat).values()) == ["disk", "disk"]


class TestAStandingStack:
    def test_an_old_copy_of_the_store_builds_nothing_twice(self, hotseat, second):
        hotseat.up(stack({"vm": server()}))
        in_copy = second(is_copy=True)
        later = stack({"vm": server(key_name="other"), "disk": DISK})
        hotseat.up(later)
        with in_copy():
            [error] = hotseat.up(later, status=2)["errors"]
        assert "already has disk, vm in the cloud, unknown to this home" in error["message"]
        assert "hotseat recover TEMPLATE --stack main" in error["hint"]

    def test_what_an_interrupted_operation_made_is_its_own(self, hotseat, watched):
        workspace, cloud = watched

        def die(*_):
            raise Crash

        cloud.after = die
        with pytest.raises(Crash):
            bring_up(workspace, hotseat.write("main.yaml", stack({"disk": DISK})))
        cloud.behave()
        assert bring_up(workspace, "main.yaml").status == "CREATE_COMPLETE"
        assert labels(hotseat) == as_recorded(hotseat, "disk")

    def test_and_so_is_what_an_operation_makes_during_the_plan(self, hotseat, watched, monkeypatch):
        workspace, cloud = watched
        hotseat.up(stack({"vm": server()}))
        survey, later = cloud.survey, stack({"vm": server(), "disk": DISK})
        monkeypatch.setattr(cloud, "survey", lambda _: hotseat.up(later) and survey())
        proposal = proposal_for(workspace, hotseat.write("main.yaml", later))
        assert [change.address for change in proposal.changes] == ["disk"]

    def test_only_the_kinds_that_a_users_plan_makes_are_searched(self, hotseat, intercepts):
        resources = {"web": scaling_group(server(), 1, 2), "grow": policy(1)}
        calls = noted(intercepts, "label", "unlabel")
        hotseat.up(stack(resources))
        searches = noted(intercepts, "labelled")
        hotseat.up(stack(resources))
        hotseat.json("signal", "main", "grow")
        assert (searches, len(hotseat.objects("server"))) == ([], 2)
        hotseat.up(stack(resources | {"disk": DISK}))
        assert (searches, calls) == ([Kind.VOLUME], [])


class TestWhatLeavesLosesItsLabel:
    def test_retained_so_that_another_home_may_use_the_name(self, hotseat, second):
        hotseat.write("inner.yaml", stack({"disk": DISK}))
        nested = {"type": "inner.yaml", "deletion_policy": "Retain"}
        hotseat.up(stack({"disk": RETAINED, "nested": nested}))
        hotseat.json("down", "main", "--yes")
        with second()():
            hotseat.up(stack({"disk": DISK}))
            assert labels(hotseat) == as_recorded(hotseat, "disk")
        assert len(hotseat.objects()) == 3

    def test_replaced_and_retained_unless_a_rollback_brings_it_back(self, hotseat):
        hotseat.up(stack({"vm": server() | {"deletion_policy": "Retain"}}))
        before = labels(hotseat)
        other = {"vm": server(key_name="other") | {"deletion_policy": "Retain"}}
        hotseat.up(stack(other | failing_after("vm")), "--rollback", status=1)
        assert labels(hotseat) == before
        hotseat.up(stack(other))
        assert labels(hotseat) == as_recorded(hotseat, "vm") != before

    def test_dropped_and_then_wanted_back_by_a_rollback(self, hotseat, intercepts):
        hotseat.up(stack({"disk": RETAINED | {"depends_on": "net"}} | lan()))
        before, removals = labels(hotseat), noted(intercepts, "unlabel")
        refuse(intercepts, "delete", Conflict("in use"))
        failed = hotseat.up(stack({"other": probe()}), "--rollback", status=1)
        assert (failed["status"], removals) == ("ROLLBACK_COMPLETE", [Kind.VOLUME])
        assert labels(hotseat) == before

    def test_external_until_it_is_taken_back(self, hotseat):
        hotseat.up(stack({"disk": DISK}))
        before = labels(hotseat)
        hotseat.up(stack({"disk": DISK | {"external_id": hotseat.ids()["disk"]}}))
        assert labels(hotseat) == {}
        hotseat.up(stack({"disk": DISK}))
        assert labels(hotseat) == before

    def test_abandoned(self, hotseat):
        hotseat.up(stack({"disk": DISK}))
        with hotseat.workspace() as workspace:
            actions.perform(workspace, workspace.stack("main"), Verb.DELETE, abandons=True)
        assert (labels(hotseat), len(hotseat.objects())) == ({}, 1)

    def test_an_outage_leaves_it_in_the_stack_and_a_refusal_does_not(self, hotseat, intercepts):
        hotseat.up(stack({"disk": RETAINED}))
        refuse(intercepts, "unlabel", NoReply("down"))
        hotseat.json("down", "main", "--yes", status=1)
        assert hotseat.resources()["disk"]["status"] == "CREATE_COMPLETE"
        refuse(intercepts, "unlabel", Conflict("in error"))
        assert "keeps this stack's label: in error" in hotseat.run("down", "main", "--yes").stderr
        assert (hotseat.json("list")["stacks"], len(hotseat.objects())) == ([], 1)


class TestRelabelling:
    def test_the_update_after_a_rename_moves_the_label(self, hotseat):
        hotseat.up(stack({"disk": DISK}))
        hotseat.json("rename", "main", "disk", "data")
        hotseat.up(stack({"data": DISK}))
        assert labels(hotseat) == as_recorded(hotseat, "data")

    def test_outside_an_operation_it_leaves_the_status(self, hotseat, intercepts):
        hotseat.up(stack({"disk": DISK}))
        hotseat.json("rename", "main", "disk", "data")
        calls = noted(intercepts, "label")
        with hotseat.workspace() as workspace:
            for _ in range(2):
                assert relabel(workspace, workspace.stack("main")).status == "CREATE_COMPLETE"
        assert (calls, labels(hotseat)) == ([Kind.VOLUME], as_recorded(hotseat, "data"))

    def test_a_volume_is_labelled_again_after_a_restore(self, hotseat, intercepts):
        hotseat.up(stack({"disk": DISK}))
        with behind(hotseat) as cloud:
            backup = cloud.create(Kind.VOLUME_BACKUP, {"volume_id": hotseat.ids()["disk"]}, "t")
        calls = noted(intercepts, "label")
        hotseat.up(stack({"disk": resource("Cinder::Volume", size=1, backup_id=backup["id"])}))
        assert calls == [Kind.VOLUME]

    def test_what_a_resource_only_watches_keeps_its_owners_label(self, hotseat):
        gateway = resource("Neutron::RouterGateway", router_id=ref("router"), network="public")
        hotseat.up(stack({"router": resource("Neutron::Router"), "gateway": gateway}))
        assert labels(hotseat) == as_recorded(hotseat, "router")
