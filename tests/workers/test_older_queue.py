"""A PostgreSQL store in which 0.1.0's queue still has a job."""

import pytest
import sqlalchemy as sql

from hotseat.store.database import Database
from hotseat.store.jobs import Jobs
from hotseat.store.schema import migrate

pytestmark = pytest.mark.system

OLDER = """
    CREATE TYPE procrastinate_job_status AS ENUM ('doing');
    CREATE TABLE procrastinate_jobs (args jsonb, status procrastinate_job_status);
    INSERT INTO procrastinate_jobs VALUES ('{"stack_id": "queued"}', 'doing');
    INSERT INTO stacks (id, owner, name, cloud, site, project_id, verb, state, reason, created_at,
        epoch, revision, runner, heartbeat, details)
    SELECT id, 'local', id, '', '', '', 'CREATE', 'IN_PROGRESS', '', 0, 1, 1, 'gone', 0, ''
    FROM unnest(ARRAY['queued', 'interrupted by hand']) AS id
"""


def test_its_job_is_kept_and_its_tables_are_dropped(database_url):
    engine = sql.create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        migrate(connection, "0001")
        connection.exec_driver_sql(OLDER)
    database = Database(database_url)
    assert [job.stack_id for job in Jobs(database, "worker", 30).free(9)] == ["queued"]
    assert "procrastinate_jobs" not in sql.inspect(engine).get_table_names()
    database.close()
    engine.dispose()
