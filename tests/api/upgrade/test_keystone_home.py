"""A home from before projects were kept apart, and before exclusivity took a grant."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.handlers import SERVED


@pytest.fixture
def old_home(hotseat, monkeypatch):
    monkeypatch.delenv("HOTSEAT_DATABASE_URL", raising=False)
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # From Python 3.11.4.
        archive.extractall(hotseat.folder)


def path_of(heat, name):
    return f"/stacks/{name}/{heat.get(f'/stacks/{name}')['stack']['id']}"


def test_each_object_opens_in_its_project(old_home, hotseat):
    seen = []
    with hotseat.workspace() as workspace:
        for project, volumes in (("a", 3), ("b", 2), ("local", 2)):
            cloud = workspace.local_cloud(project)
            found = [one for kind in SERVED for one in cloud.search(kind, {})]
            assert {one.get("name") or project for one in found} == {project}
            assert len(cloud.search(Kind.VOLUME, {})) == volumes
            assert cloud.survey().quota_used["volumes"] == volumes
            seen += [one["id"] for one in found]
    assert sorted(seen) == sorted(one["id"] for one in hotseat.objects())


def test_stacks_are_unchanged_and_can_be_deleted(old_home, hotseat, as_user):
    for project in "ab":
        member = as_user(f"user.{project}.member")
        wish = {"stack": "main", "existing": True}
        assert member.client.ask("POST", "/hotseat/v1/plans", wish)["changes"] == []
        for stack in member.get("/stacks")["stacks"]:
            member.delete(path_of(member, stack["stack_name"]))
    hotseat.json("down", "main", "--yes")
    assert [(one["kind"], one["name"]) for one in hotseat.objects()] == [("volume", "a")]


@pytest.mark.parametrize("granter", ["user.a.admin", "user.c.admin"])
def test_an_exclusive_stack_stands_still_until_it_is_granted(old_home, hotseat, as_user, granter):
    member, before = as_user("user.a.member"), hotseat.hosts("alone")
    path = path_of(member, "alone")
    member.ask("PATCH", path, {}, 403)
    assert "ask an admin" in str(member.ask("POST", f"{path}/resources/grow/signal", status=400))
    assert hotseat.hosts("alone") == before

    ask, groups = as_user(granter).client.ask, "/valet/v1/groups"
    group = ask("POST", groups, {"name": "own", "type": "exclusivity", "level": "host"}, 201)
    ask("PUT", f"{groups}/{group['id']}/members", {"members": ["a"]}, 201)
    member.change("POST", f"{path}/resources/grow/signal", status=200, until="CREATE_COMPLETE")
    member.change("PATCH", path, {})
    assert hotseat.hosts("alone").items() > before.items()


def test_an_old_event_names_its_host_only_to_an_admin(old_home, hotseat, request):
    with closing(sqlite3.connect(hotseat.home / "store.sqlite")) as store, store:
        store.execute("UPDATE events SET reason = 'moving to r1h2'")
    as_user = request.getfixturevalue("as_user")
    for role, is_told in (("admin", True), ("member", False)):
        heat = as_user(f"user.a.{role}")
        assert ("r1h2" in str(heat.get(f"{path_of(heat, 'main')}/events"))) == is_told
