import os
import runpy
import signal
import subprocess
from contextlib import closing

import pytest
from serve_cluster import running

from hotseat.api.settings import Limits
from hotseat.store.database import Database
from hotseat.store.model import StoreError
from support.harness import hosts
from support.service import serving
from support.shared import REPOSITORY
from support.stacks import eventually, probe, server, stack

pytestmark = pytest.mark.system


def test_every_stack_completes_through_a_pause_a_restart_and_a_kill():
    workers = runpy.run_path(str(REPOSITORY / "benchmarks" / "workers.py"))
    blows = [workers["RESTART"], signal.SIGSTOP, signal.SIGKILL]
    assert len(workers["endure"](90, blows)) == 2


def test_and_through_a_stock_pgbouncer_in_transaction_mode():
    workers = runpy.run_path(str(REPOSITORY / "benchmarks" / "workers.py"))
    assert len(workers["endure"](30, [signal.SIGKILL], pooled=True)) == 1


def test_a_copied_store_goes_on_where_the_first_left_off(hotseat, database_url, monkeypatch):
    monkeypatch.delenv("HOTSEAT_DATABASE_URL", raising=False)
    hotseat.cloud(hosts())
    before = hotseat.up(stack(a=server()))
    assert hotseat.json("db", "copy", database_url)["stack_count"] == 1
    assert "not empty" in hotseat.json("db", "copy", database_url, status=1)["errors"][0]["message"]
    monkeypatch.setenv("HOTSEAT_DATABASE_URL", database_url)
    assert hotseat.json("show", "main")["resources"] == before["resources"]
    assert hotseat.changes(stack(a=server(), b=server())) == {"b": "create"}
    assert hotseat.up(stack(a=server(), b=server()))["status"] == "UPDATE_COMPLETE"


def test_a_worker_that_is_asked_to_stop_hands_its_work_back(hotseat, database_url, monkeypatch):
    monkeypatch.setenv("HOTSEAT_DATABASE_URL", database_url)
    template = {"heat_template_version": "2021-04-16"} | stack(
        slow=probe(action_wait_secs={"create": 600})
    )

    def runner():
        with hotseat.workspace() as workspace:
            return workspace.stack("main").runner

    def worker():
        return running(os.environ, "worker", stdout=subprocess.DEVNULL)

    with serving(
        hotseat.home, database_url, no_auth=True, limits=Limits(operations_at_once=0)
    ) as client:
        client.ask("POST", "/v1/demo/stacks", {"stack_name": "main", "template": template}, 201)
        assert "hotseat_operations_waiting 1.0" in client.get("/metrics").text
        with worker() as first:
            eventually(lambda: runner().startswith(f"{first.pid} "))
        assert (first.returncode, runner()) == (0, "the queue")
        with worker() as second:
            eventually(lambda: runner().startswith(f"{second.pid} "))
            assert hotseat.json("cancel", "main")["status"] == "CREATE_FAILED"


def test_a_writer_that_is_paused_between_two_rows_loses_its_locks(database_url):
    paused, other = Database(database_url), Database(database_url)
    paused.place.begin_writing = paused.place.begin_writing.replace("10s", "100ms")
    paused.run("INSERT INTO sites VALUES ('one', 1)")
    raising = "UPDATE sites SET generation = generation + ?"

    class Pausing(list):
        def __len__(self):
            with other.writing() as connection:
                connection.run("SET LOCAL lock_timeout = '20s'")
                connection.run("UPDATE sites SET generation = 7")
            return 1

    with closing(paused), closing(other):
        with pytest.raises(StoreError), paused.writing() as connection:
            connection.run(raising, 1)
            connection.run_for_each(raising, [[1], Pausing([1])])
        assert other.value("SELECT generation FROM sites") == 7
