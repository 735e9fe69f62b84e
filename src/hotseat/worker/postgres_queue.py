"""Operations as jobs on PostgreSQL. All use of procrastinate stays in this module."""

import asyncio
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import sqlalchemy as sql
from procrastinate import App, PsycopgConnector
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import JobDeferrer, Status
from procrastinate.schema import SchemaManager

from hotseat.engine.access.tenants import Tenants
from hotseat.engine.dispatch import Queue
from hotseat.store.postgresql import CONNECTION_OPTIONS
from hotseat.worker import queue_schema
from hotseat.worker.logs import note
from hotseat.worker.periodic import PERIOD_SECONDS, run_periodic_work
from hotseat.worker.takeover import STALL_SECONDS, Supervisor, unfinished

# A job whose task name is unknown fails, so these never change.
RECONCILE, PERIODIC = "reconcile_v1", "chores_v1"
_PAUSE_SECONDS = 1.0


class PostgresQueue(Queue):
    """Unless `at_once` is 0, it also works on jobs between `start` and `stop`."""

    def __init__(
        self, tenants: Tenants, at_once: int, stall_seconds: float = STALL_SECONDS
    ) -> None:
        self._tenants, self._at_once, self._stall_seconds = tenants, at_once, stall_seconds
        self._supervisor = Supervisor(tenants, stall_seconds)
        self._thread = threading.Thread(target=lambda: asyncio.run(self._work()), name="worker")
        # Jobs that a lost connection has orphaned run on, beside those that are fetched anew.
        self._threads = ThreadPoolExecutor(2 * at_once + 1, "operation")
        database = tenants.store.database
        assert database.server is not None
        self._conninfo = database.server.conninfo
        self._deferring = self._new_app()
        waiting = unfinished(tenants.store)
        with database.writing() as connection:
            if queue_schema.renew(connection, SchemaManager.get_schema()):
                for stack in waiting:
                    self.enqueue(stack.id, connection)

    def start(self) -> None:
        if self._at_once:
            self._thread.start()

    def enqueue(self, stack_id: str, connection: sql.Connection) -> None:
        driver = connection.connection.driver_connection
        with suppress(AlreadyEnqueued), connection.begin_nested():
            _reconciling(self._deferring, stack_id, connection=driver).defer(stack_id=stack_id)

    def wake(self, stack_id: str) -> None:
        """The workers poll, since a pooler would lose their notifications."""

    def stop(self) -> None:
        self._supervisor.end()
        self._supervisor.hand_back_until_ended(self._thread)
        self._threads.shutdown()

    def is_working(self) -> bool:
        return self._thread.is_alive()

    def _new_app(self) -> App:
        pool: dict[str, Any] = {"conninfo": self._conninfo, "min_size": 1, "max_size": 4}
        app = App(connector=PsycopgConnector(**pool, kwargs=dict(CONNECTION_OPTIONS)))

        # Planning blocks for seconds, and would stop the loop's heartbeats.
        @app.task(name=RECONCILE)
        async def reconcile(stack_id: str) -> None:
            loop = asyncio.get_running_loop()
            if not await loop.run_in_executor(
                self._threads, self._supervisor.see_through, stack_id
            ):
                await _queue_again(app, stack_id)

        @app.periodic(cron=f"* * * * * */{PERIOD_SECONDS}")
        @app.task(name=PERIODIC, lock=PERIODIC, queueing_lock=PERIODIC)
        async def periodic_work(timestamp: int) -> None:
            loop = asyncio.get_running_loop()
            await loop.run_in_executor(self._threads, run_periodic_work, self._tenants, self)

        return app

    async def _work(self) -> None:
        """A worker ends when PostgreSQL restarts, or when others have taken it for dead."""
        while not self._supervisor.is_over:
            try:
                async with self._new_app().open_async() as app:
                    await self._work_while_connected(app)
            except (ConnectorException, sql.exc.DBAPIError, OSError, TimeoutError) as error:
                note(
                    "the worker lost its queue",
                    logging.WARNING,
                    cause=str(error.__cause__ or error),
                )
            await asyncio.sleep(0 if self._supervisor.is_over else _PAUSE_SECONDS)

    async def _work_while_connected(self, app: App) -> None:
        worker = asyncio.create_task(
            app.run_worker_async(
                concurrency=self._at_once,
                update_heartbeat_interval=min(self._stall_seconds / 5, 5),
                stalled_worker_timeout=self._stall_seconds,
                fetch_job_polling_interval=0.25,
                listen_notify=False,
                shutdown_graceful_timeout=5,
                delete_jobs="always",
                install_signal_handlers=False,
            )
        )
        try:
            while not (self._supervisor.is_over or worker.done()):
                await self._reap(app)
                await asyncio.wait([worker], timeout=_PAUSE_SECONDS)
        finally:
            worker.cancel()
            with suppress(asyncio.CancelledError):
                await worker

    async def _reap(self, app: App) -> None:
        """Give a silent worker's stacks new jobs.

        Retrying the old job would let that worker, if it only paused, free the new owner's lock.
        """
        jobs = app.job_manager
        for job in await jobs.get_stalled_jobs(seconds_since_heartbeat=self._stall_seconds):
            if job.task_name == RECONCILE:
                await _queue_again(app, str(job.task_kwargs["stack_id"]))
            with suppress(ConnectorException):  # Another worker was quicker.
                await jobs.finish_job(job, Status.FAILED, delete_job=True)


def _reconciling(app: App, stack_id: str, **options: Any) -> JobDeferrer:
    return app.configure_task(RECONCILE, lock=stack_id, queueing_lock=stack_id, **options)


async def _queue_again(app: App, stack_id: str) -> None:
    with suppress(AlreadyEnqueued):
        await _reconciling(app, stack_id, priority=1).defer_async(stack_id=stack_id)
