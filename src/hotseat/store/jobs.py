"""The operations that a service has accepted, and which worker sees each of them through.

A job only points at a stack, since the stack says what is to be done.
"""

import time
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from hotseat.store.database import Database
from hotseat.store.tables import jobs, leases, stacks


class Job(NamedTuple):
    stack_id: str
    owner: str


class Jobs:
    """As one worker sees them."""

    def __init__(self, database: Database, worker: str, stall_seconds: float) -> None:
        self._database, self._worker, self._stall_seconds = database, worker, stall_seconds

    def add(self, connection: Connection, stack_id: str) -> None:
        """A worker that has the stack's job already keeps it, so that two never work at once."""
        now = time.time()
        renewal = jobs.update().filter_by(stack_id=stack_id).values(added_at=now)
        if not connection.execute(renewal).rowcount:
            columns = sql.select(stacks.c.id, stacks.c.owner, sql.literal(now), sql.literal(0.0))
            names = ["stack_id", "owner", "added_at", "heartbeat"]
            connection.execute(jobs.insert().from_select(names, columns.filter_by(id=stack_id)))

    def free(self, each: int) -> list[Job]:
        """Each project's oldest few that no live worker has, the very oldest of each first."""
        place = sql.func.row_number().over(partition_by=jobs.c.owner, order_by=jobs.c.added_at)
        ranked = sql.select(jobs, place.label("place")).where(self._is_free()).subquery()
        query = sql.select(ranked.c.stack_id, ranked.c.owner).where(ranked.c.place <= each)
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(ranked.c.place, ranked.c.added_at))
            return [Job(*row) for row in rows]

    def claim(self, stack_id: str) -> float | None:
        """When it was last added. None if another worker was quicker."""
        change = jobs.update().filter_by(stack_id=stack_id).where(self._is_free())
        with self._database.writing() as connection:
            taken = connection.execute(change.values(worker=self._worker, heartbeat=time.time()))
            return self._added_at(connection, stack_id) if taken.rowcount else None

    def finish(self, stack_id: str, added_at: float) -> float | None:
        """If it has been added again meanwhile, it stays this worker's, and that time is given."""
        done = jobs.delete().filter_by(stack_id=stack_id, worker=self._worker, added_at=added_at)
        with self._database.writing() as connection:
            is_over = connection.execute(done).rowcount
            return None if is_over else self._added_at(connection, stack_id)

    def keep(self, stack_ids: Collection[str]) -> None:
        """A heartbeat. Any other job of this worker's is left to stall."""
        own = jobs.update().filter_by(worker=self._worker).where(jobs.c.stack_id.in_(stack_ids))
        with self._database.writing() as connection:
            connection.execute(own.values(heartbeat=time.time()))

    def workers(self) -> set[str]:
        with self._database.reading() as connection:
            named = sql.union(sql.select(jobs.c.worker), sql.select(leases.c.worker))
            return set(filter(None, connection.scalars(named)))

    def release_all_of(self, worker: str) -> None:
        with self._database.writing() as connection:
            connection.execute(jobs.update().filter_by(worker=worker).values(heartbeat=0))
            connection.execute(leases.delete().filter_by(worker=worker))

    def lease(self, name: str, seconds: float) -> bool:
        """Whether this worker is the one to do it, until then. It may renew its own lease."""
        now = time.time()
        is_open = (leases.c.until < now) | (leases.c.worker == self._worker)
        change = leases.update().filter_by(name=name).where(is_open)
        with self._database.writing() as connection:
            self._database.insert_if_absent(connection, leases, {"name": name, "until": 0})
            changed = connection.execute(change.values(worker=self._worker, until=now + seconds))
            return bool(changed.rowcount)

    def _is_free(self) -> sql.ColumnElement[bool]:
        return jobs.c.heartbeat < time.time() - self._stall_seconds

    def _added_at(self, connection: Connection, stack_id: str) -> float | None:
        query = sql.select(jobs.c.added_at).filter_by(stack_id=stack_id, worker=self._worker)
        added_at: float | None = connection.scalar(query)
        return added_at
