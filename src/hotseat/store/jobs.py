"""The operations that a service has accepted, and which worker sees each of them through.

A job only points at a stack, since the stack says what is to be done.
"""

import time
from collections.abc import Collection
from typing import NamedTuple

from hotseat.store.connection import Connection
from hotseat.store.database import Database


class Job(NamedTuple):
    stack_id: str
    owner: str


class Jobs:
    """As one worker sees them."""

    def __init__(self, database: Database, worker: str, stall_seconds: float) -> None:
        self._database, self._worker, self._stall_seconds = database, worker, stall_seconds

    def add(self, connection: Connection, stack_id: str) -> None:
        """A worker that has the stack's job already keeps it, so that two never work at once."""
        connection.run(
            """INSERT INTO jobs (stack_id, owner, added_at, heartbeat)
            SELECT id, owner, ?, 0 FROM stacks WHERE id = ?
            ON CONFLICT (stack_id) DO UPDATE SET added_at = excluded.added_at""",
            time.time(),
            stack_id,
        )

    def free(self, each: int) -> list[Job]:
        """Each project's oldest few that no live worker has, the very oldest of each first."""
        query = """SELECT stack_id, owner FROM (
            SELECT *, row_number() OVER (PARTITION BY owner ORDER BY added_at) AS place
            FROM jobs WHERE heartbeat < ?
        ) AS ranked WHERE place <= ? ORDER BY place, added_at"""
        return [Job(*row) for row in self._database.rows(query, self._stalled_before(), each)]

    def claim(self, stack_id: str) -> float | None:
        """When it was last added. None if another worker was quicker."""
        change = "UPDATE jobs SET worker = ?, heartbeat = ? WHERE stack_id = ? AND heartbeat < ?"
        with self._database.writing() as connection:
            if connection.run(change, self._worker, time.time(), stack_id, self._stalled_before()):
                return self._added_at(connection, stack_id)
        return None

    def finish(self, stack_id: str, added_at: float) -> float | None:
        """If it has been added again meanwhile, it stays this worker's, and that time is given."""
        done = "DELETE FROM jobs WHERE stack_id = ? AND worker = ? AND added_at = ?"
        with self._database.writing() as connection:
            is_over = connection.run(done, stack_id, self._worker, added_at)
            return None if is_over else self._added_at(connection, stack_id)

    def keep(self, stack_ids: Collection[str]) -> None:
        """A heartbeat. Any other job of this worker's is left to stall."""
        with self._database.writing() as connection:
            connection.run_for_each(
                "UPDATE jobs SET heartbeat = ? WHERE stack_id = ? AND worker = ?",
                ((time.time(), stack_id, self._worker) for stack_id in sorted(stack_ids)),
            )

    def workers(self) -> set[str]:
        named = self._database.column("SELECT worker FROM jobs UNION SELECT worker FROM leases")
        return set(filter(None, named))

    def release_all_of(self, worker: str) -> None:
        with self._database.writing() as connection:
            connection.run("UPDATE jobs SET heartbeat = 0 WHERE worker = ?", worker)
            connection.run("DELETE FROM leases WHERE worker = ?", worker)

    def lease(self, name: str, seconds: float) -> bool:
        """Whether this worker is the one to do it, until then. It may renew its own lease."""
        statement = """INSERT INTO leases (name, worker, until) VALUES (?, ?, ?)
            ON CONFLICT (name) DO UPDATE SET worker = excluded.worker, until = excluded.until
            WHERE leases.until < ? OR leases.worker = excluded.worker"""
        now = time.time()
        return bool(self._database.run(statement, name, self._worker, now + seconds, now))

    def _stalled_before(self) -> float:
        return time.time() - self._stall_seconds

    def _added_at(self, connection: Connection, stack_id: str) -> float | None:
        query = "SELECT added_at FROM jobs WHERE stack_id = ? AND worker = ?"
        added_at: float | None = connection.value(query, stack_id, self._worker)
        return added_at
