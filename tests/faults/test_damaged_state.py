"""A fault in the home is named, and once it is mended, all is as it was."""

import json
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from support import stacks

pytestmark = pytest.mark.skipif(
    bool(os.environ.get("TEST_ON_POSTGRESQL")), reason="these damage SQLite's files"
)
STORE, CLOUD = "store.sqlite", "cloud/cloud.sqlite3"


def networks(number):
    return stacks.stack(**{f"n{n}": stacks.resource("OS::Neutron::Net") for n in range(number)})


def complaint(hotseat, *words, status=1):
    (error,) = hotseat.json(*words, status=status)["errors"]
    return error["message"]


def garbage(file):
    file.write_bytes(bytes(range(256)) * 40)


def halved(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def edited(statement):
    def edit(file):
        with closing(sqlite3.connect(file)) as connection:
            connection.executescript(statement)

    return edit


@pytest.mark.parametrize(
    ("name", "damage", "said"),
    [
        (STORE, garbage, "it is damaged: restore it"),
        (STORE, halved, "it is damaged: restore it"),
        (STORE, edited("DELETE FROM alembic_version"), "is damaged"),
        (STORE, edited("UPDATE records SET body = '{x'"), "a record in the store is damaged"),
        (STORE, edited("UPDATE goals SET current = 'gcm:é'"), "or it is damaged"),
        (STORE, edited("UPDATE alembic_version SET version_num = '9999'"), "a newer hotseat"),
        (STORE, edited("UPDATE records SET body = json_object('x', 1)"), "a newer hotseat"),
        (CLOUD, edited("PRAGMA user_version = 99"), "a newer hotseat"),
        (CLOUD, garbage, "it is damaged: restore it"),
        (CLOUD, halved, "it is damaged: restore it"),
        (CLOUD, lambda file: file.write_bytes(b""), "it is damaged: restore it"),
        (CLOUD, edited("UPDATE objects SET body = '{x'"), "it is damaged: restore it"),
        ("key", halved, "restore the one that the store was made with"),
        ("key", lambda file: file.write_text("A" * 43 + "="), "not encrypted with the key"),
    ],
)
def test_a_damaged_file_is_named_and_left_as_it_is(hotseat, name, damage, said):
    hotseat.up(networks(1))
    file = hotseat.home / name
    sound = file.read_bytes()
    damage(file)
    damaged = file.read_bytes()
    assert said in complaint(hotseat, "up", hotseat.write("main.yaml", networks(2)))
    assert file.read_bytes() == damaged
    file.write_bytes(sound)
    assert hotseat.changes(networks(2)) == {"n1": "create"}


def test_a_lost_key_is_not_replaced_by_a_new_one(hotseat):
    hotseat.up(networks(1))
    (hotseat.home / "key").unlink()
    for words in (["list"], ["up", "main.yaml", "--stack", "other"]):
        assert "restore the file, or set HOTSEAT_KEY" in complaint(hotseat, *words)
    assert not (hotseat.home / "key").exists()


def test_a_stack_is_built_again_in_an_embedded_cloud_that_was_removed(hotseat):
    hotseat.up(networks(2))
    shutil.rmtree(hotseat.home / "cloud")
    hotseat.up(networks(2))
    assert len(hotseat.objects("network")) == 2


@pytest.mark.parametrize("below", ["", "/home"])
def test_a_home_that_is_a_file_is_not_taken_for_an_empty_one(hotseat, monkeypatch, below):
    monkeypatch.setenv("HOTSEAT_HOME", hotseat.write("notes", "mine") + below)
    assert "notes is a file" in complaint(hotseat, "list", status=2)


def test_a_read_only_home_is_named(hotseat):
    # Root writes anywhere, unless it gives up the right.
    humbly = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if humbly and (not shutil.which("setpriv") or subprocess.call([*humbly, "true"])):
        pytest.skip("root cannot be kept from writing here")
    hotseat.up(networks(1))
    hotseat.home.chmod(0o500)
    command = [*humbly, sys.executable, "-m", "hotseat", "down", "main", "--yes", "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    hotseat.home.chmod(0o700)
    assert done.returncode == 1
    assert "must be writable" in json.loads(done.stdout)["errors"][0]["message"]
    assert hotseat.changes(networks(1)) == {}


@contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("kilobytes", [0, 120, 200])
def test_a_run_that_fills_the_disk_is_finished_once_there_is_room(hotseat, kilobytes):
    chain = networks(25)
    for number in range(1, 25):
        chain["resources"][f"n{number}"]["depends_on"] = f"n{number - 1}"
    file = hotseat.write("main.yaml", chain)
    with files_of_at_most(kilobytes * 1024):
        stopped = hotseat.run("up", file)
    assert stopped.status == 1
    assert "has room" in stopped.stderr + stopped.stdout
    built = hotseat.up(chain)
    made = sorted(thing["id"] for thing in hotseat.objects("network"))
    assert made == sorted(entry["physical_id"] for entry in built["resources"])


def test_a_plan_that_cannot_be_saved_whole_leaves_the_earlier_one(hotseat):
    hotseat.plan(networks(1), "--out", "saved.plan")
    hotseat.write("main.yaml", networks(2))
    before = {file: file.read_bytes() for file in hotseat.folder.glob("*plan*")}
    with files_of_at_most(100):
        said = complaint(hotseat, "plan", "main.yaml", "--out", "saved.plan", status=2)
    assert "cannot write it" in said
    assert {file: file.read_bytes() for file in hotseat.folder.glob("*plan*")} == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "[" * 100_000,
        lambda text: text.replace('"hotseat_plan": 1', '"hotseat_plan": 2'),
        lambda text: text.replace("gcm:", "gcm:AAAA"),
        lambda text: text.replace("gcm:", ""),
    ],
)
def test_a_damaged_plan_is_refused(hotseat, damage):
    hotseat.plan(networks(1), "--out", "saved.plan")
    file = hotseat.folder / "saved.plan"
    file.write_text(damage(file.read_text()))
    assert "cannot use this plan" in complaint(hotseat, "up", "--plan", file, status=2)
    assert hotseat.objects() == []


def test_a_store_that_was_cut_to_nothing_is_not_taken_for_a_new_one(hotseat):
    template = {"resources": {"value": {"type": "OS::Heat::Value", "properties": {"value": 1}}}}
    hotseat.up(template)
    (hotseat.home / "store.sqlite").write_bytes(b"")
    assert "is an empty file" in hotseat.up(template, status=1)["errors"][0]["message"]
