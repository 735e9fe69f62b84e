"""What each release stored opens whole, and its stacks can be carried on."""

import asyncio
import json
import os
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sql

from hotseat.clouds.kinds import Kind
from hotseat.engine.access.tenants import Tenants
from hotseat.execution.step import EngineStep
from hotseat.store.schema import migrate
from support.cloud_stacks import behind
from support.service import eventually, serving

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
OF_THE_MOMENT = {"endpoints", "members", "trouble", "links", "runner"}
"""What is read from running processes, or depends on the address asked."""


def unpack(file, folder):
    with tarfile.open(file) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # From Python 3.11.4.
        archive.extractall(folder)


def delete_every_stack(hotseat):
    for entry in hotseat.json("list")["stacks"]:
        hotseat.json("down", entry["name"], "--yes")


def move_to_postgresql(file, url):
    """As that release would have stored it there: its own schema, and its rows as they are."""
    source = sql.create_engine(f"sqlite:///{file}")
    target = sql.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    with source.connect() as old, target.begin() as new:
        migrate(new, old.scalar(sql.text("SELECT version_num FROM alembic_version")))
        schema = sql.MetaData()
        schema.reflect(new, only=lambda name, _: name != "alembic_version")
        for name, table in schema.tables.items():
            new.execute(table.insert(), old.execute(table.select()).mappings().all())
            if table.autoincrement_column is not None:
                sequence = sql.func.pg_get_serial_sequence(name, "id")
                new.execute(sql.select(sql.func.setval(sequence, sql.func.max(table.c.id))))
    source.dispose()
    target.dispose()
    file.unlink()


def _release(archive):
    return archive.name.removesuffix(".tar.xz")


@pytest.fixture(params=ARCHIVES, ids=_release)
def seen(request, hotseat):
    unpack(request.param, hotseat.folder)
    if url := os.environ.get("HOTSEAT_DATABASE_URL"):
        move_to_postgresql(hotseat.home / "store.sqlite", url)
    yield json.loads((hotseat.folder / "seen.json").read_text())
    # Even reading the home starts its balancer again.
    delete_every_stack(hotseat)


def as_far_as(then, now):
    """`now` without the fields that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: as_far_as(then[key], now.get(key)) for key in then.keys() - OF_THE_MOMENT}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


def test_the_newest_home_has_something_in_every_table(tmp_path):
    unpack(ARCHIVES[-1], tmp_path)
    with closing(sqlite3.connect(tmp_path / ".home" / "store.sqlite")) as store:
        for (table,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            assert store.execute(f"SELECT count(*) FROM {table}").fetchone()[0], table


def test_everything_reads_as_it_did(hotseat, seen):
    for words, then in seen["commands"]:
        assert as_far_as(then, hotseat.json(*words)) == as_far_as(then, then), words
    with serving(hotseat.home, database_url=os.environ.get("HOTSEAT_DATABASE_URL")) as client:
        for path, then in seen["api"].items():
            assert as_far_as(then, client.ask("GET", path)) == as_far_as(then, then), path


def test_every_stack_can_be_carried_on_and_deleted(hotseat, seen):
    def again(name, *words):
        return hotseat.json("up", "--stack", name, "--existing", "--yes", *words)

    assert hotseat.json("up", "--plan", "saved.plan")["status"] == "CREATE_COMPLETE"
    assert hotseat.json("resume", "suspended")["status"] == "RESUME_COMPLETE"
    for name, parameter in (("failed", "fail=false"), ("interrupted", "seconds=0")):
        standing = hotseat.ids(name)["vm"]
        assert again(name, "-P", parameter)["status"] == "UPDATE_COMPLETE"
        assert hotseat.ids(name)["vm"] == standing

    before, outputs = hotseat.ids("shop"), hotseat.json("show", "shop")["outputs"]
    assert again("shop")["outputs"] == outputs
    assert hotseat.ids("shop") == before
    with behind(hotseat) as cloud:
        labelled = {one.label.address: one.id for one in cloud.labelled(Kind.SERVER, "shop")}
    assert {"web/1", "web/2"} <= labelled.keys()
    assert labelled.items() <= before.items()
    assert again("shop", "-P", "release=2")["outputs"] == outputs | {"web": 2}
    replaced = {at for at, now in hotseat.ids("shop").items() if before.get(at) != now}
    assert replaced == {"web/1", "web/2"}
    hotseat.json("signal", "shop", "grow")
    assert hotseat.json("show", "shop")["outputs"]["web"] == 3
    hotseat.json("check", "shop")

    delete_every_stack(hotseat)
    assert hotseat.objects() == []


@pytest.mark.parametrize("seen", ARCHIVES[1:], indirect=True, ids=_release)
def test_an_interrupted_operation_is_rolled_back(hotseat, seen):
    new, servers = hotseat.ids("interrupted")["vm"], len(hotseat.objects("server"))
    assert hotseat.json("cancel", "interrupted")["status"] == "ROLLBACK_COMPLETE"
    assert hotseat.ids("interrupted")["vm"] != new
    assert len(hotseat.objects("server")) == servers - 1


@pytest.mark.parametrize("seen", ARCHIVES[1:], indirect=True, ids=_release)
def test_a_queued_operation_is_run_by_the_next_service(hotseat, seen):
    with serving(hotseat.home, database_url=os.environ.get("HOTSEAT_DATABASE_URL")):
        eventually(lambda: hotseat.json("show", "queued")["status"] == "CREATE_COMPLETE")


@pytest.mark.parametrize("seen", ARCHIVES[:1], indirect=True, ids=_release)
def test_an_operation_that_did_not_record_what_stood_is_not_rolled_back(hotseat, seen):
    before = hotseat.objects()
    [error] = hotseat.json("cancel", "interrupted", status=2)["errors"]
    assert "did not record what stood" in error["message"]
    assert hotseat.json("cancel", "interrupted", "--no-rollback")["status"] == "UPDATE_FAILED"
    assert hotseat.objects() == before


def test_whoever_takes_up_an_interrupted_operation_finishes_it(hotseat, seen, monkeypatch):
    monkeypatch.setattr(EngineStep, "sleep", lambda step, seconds: asyncio.sleep(0))
    new, servers = hotseat.ids("interrupted")["vm"], len(hotseat.objects("server"))
    with hotseat.workspace() as workspace:
        ended = Tenants(workspace).run(workspace.stack("interrupted").id)
    assert (ended.status, hotseat.ids("interrupted")["vm"]) == ("UPDATE_COMPLETE", new)
    assert len(hotseat.objects("server")) == servers - 1
