"""The queue's tables, where another release of procrastinate has made them."""

import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from procrastinate.schema import SchemaManager

from hotseat.engine.access.tenants import Tenants
from hotseat.engine.home import HomeWorkspace
from hotseat.worker.postgres_queue import PostgresQueue
from support.service import eventually, serving
from support.shared import REPOSITORY
from support.stacks import enqueue, probe, proposal_for, stack

pytestmark = pytest.mark.system


@pytest.fixture
def database(database_url):
    """As procrastinate 2 left it."""
    with psycopg.connect(database_url, autocommit=True) as connection:
        for migration in sorted(Path(SchemaManager.get_migrations_path()).glob("0[012].*.sql")):
            connection.execute(migration.read_text())
        yield connection


def test_processes_that_start_together_through_pgbouncer_renew_it_once_and_lose_no_work(
    hotseat, database, database_url
):
    pgbouncer = runpy.run_path(str(REPOSITORY / "benchmarks" / "workers.py"))["pgbouncer"]
    with pgbouncer(database_url) as url, HomeWorkspace(hotseat.home, database_url=url) as shared:
        enqueue(shared, proposal_for(shared, hotseat.write("main.yaml", stack(one=probe()))))

        def start(_=None):
            PostgresQueue(Tenants(shared), at_once=0)
            jobs = "SELECT tableoid, args ->> 'stack_id' FROM procrastinate_jobs"
            return tuple(database.execute(jobs).fetchall())

        with ThreadPoolExecutor(4) as processes:
            ((job,),) = set(processes.map(start, range(4)))
        assert job[1] == shared.stack("main").id
        with serving(hotseat.home, url):
            eventually(lambda: shared.stack("main").status == "CREATE_COMPLETE")
