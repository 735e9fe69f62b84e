"""For a server: operations on the cloud that admins see and steer, until one dismisses them.

Each run of one is a job. Between two, it is only entries in the store, and needs no process.
"""

import time
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, replace
from typing import Any

from hotseat.clouds.interface import Cloud, CloudError
from hotseat.diagnostics import CannotProceed
from hotseat.engine.client.jobs import Job, JobClient, JobReport, Renew, forget_job, report_of
from hotseat.engine.client.wire import Reply
from hotseat.engine.moves import tickets
from hotseat.engine.moves.journal import cancel_moves, refuse_if_busy, stored_moves
from hotseat.engine.moves.operation_run import OperationRun
from hotseat.engine.moves.planned_operations import BY_HAND, Maintaining, PlannedOperation
from hotseat.engine.results.operations import CloudOperation, OperationOutline, OperationProgress
from hotseat.engine.views.stack import timestamp
from hotseat.engine.workspace import Workspace
from hotseat.placement.wording import listed

_TICKETS = "tickets of cloud operations"
"""Apart from the operations, which every open page reads, since a plan may be large."""
_AT_WORK, _HALTED = ("running", "pausing"), ("paused", "waiting", "interrupted")
_OVERTAKEN = "this operation is no longer as it was shown; look at it again"


@dataclass(frozen=True, slots=True)
class _Entry:
    id: str
    user: str
    began: float
    outline: OperationOutline
    job: str = ""

    def view(self, report: JobReport) -> CloudOperation:
        progress: OperationProgress = report.result or report.progress
        if not (report.result or report.is_running):
            progress = {**progress, "state": "interrupted", "waits": []}
        elif report.is_running and report.is_left:
            progress = {**progress, "state": "pausing"}
        return {
            "id": self.id,
            "user": self.user,
            "began_at": timestamp(self.began),
            "seen_at": timestamp(report.heartbeat),
            **self.outline,
            **progress,
        }


@dataclass(frozen=True)
class CloudOperations:
    workspace: Workspace
    cloud: Cloud
    user: str
    """With their project, since jobs are told apart by it."""
    renew: Renew | None
    command: str | None
    """The operator's, for each host of a maintenance."""
    explain: Callable[[Exception], object]
    """Gives what an admin is told of a failure."""

    def all(self, token: str | None = None) -> list[CloudOperation]:
        """Oldest first. The token passes to the user's own jobs, since theirs may run out."""
        found = self._stored()
        for entry, report in found:
            if token and report.is_running and report.user == self.user:
                JobClient(self.workspace, entry.job, self.user).renew(token)
        return [self._as_it_is(entry.view(report)) for entry, report in found]

    def begin(self, sealed: str, user_name: str) -> None:
        """It takes the place of earlier ones of its kind for the same places."""
        ticket = tickets.opened(self.workspace, sealed)
        self._refuse_unless_able(ticket.operation)
        ticket.check(self.workspace, self.cloud)
        new, earlier = ticket.operation.outline(), self.all()
        self.workspace.store.entries.put(_TICKETS, ticket.id, sealed)
        self._start(_Entry(ticket.id, user_name, time.time(), new), ticket.operation, None)
        for old in earlier:
            is_alike = old["kind"] == new["kind"] and set(old["places"]) == set(new["places"])
            if is_alike and old["state"] not in _AT_WORK:
                self.dismiss(old["id"])

    def pause(self, operation_id: str) -> None:
        entry, report = self._find(operation_id, _AT_WORK)
        JobClient(self.workspace, entry.job, report.user).leave()
        cancel_moves(self.workspace, self.cloud)  # Sooner than the job would, at its next beat.

    def go_on(self, operation_id: str, done: Collection[str]) -> None:
        """`done` are the hosts for which it waits, so that a late answer counts for no others."""
        entry, report = self._find(operation_id, _HALTED)
        before = self._as_it_is(entry.view(report))
        sealed = self.workspace.store.entries.get(_TICKETS, entry.id)
        if sealed is None or set(done) != set(before["awaited"]):
            raise CannotProceed(_OVERTAKEN)
        operation = tickets.opened(self.workspace, sealed).operation
        self._refuse_unless_able(operation)
        self._start(entry, operation, before)
        forget_job(self.workspace, entry.job)

    def dismiss(self, operation_id: str) -> None:
        for entry, report in self._stored(operation_id):
            if report.is_running:
                raise CannotProceed("this operation is at work; pause it first")
            for topic in (self._topic, _TICKETS):
                self.workspace.store.entries.put(topic, entry.id, None)
            forget_job(self.workspace, entry.job)

    def _as_it_is(self, operation: CloudOperation) -> CloudOperation:
        """Nobody watches the hosts of one that waits, and an admin may be about to reboot them."""
        try:
            switches = self.cloud.administration().switches() if operation["awaited"] else {}
        except CloudError as error:
            return {**operation, "reason": f"they may have been enabled since: {error}"}
        if on := [h for h in operation["awaited"] if h in switches and switches[h].is_on]:
            reason = f"someone has enabled {listed(on)} meanwhile"
            return {**operation, "state": "paused", "reason": reason, "awaited": []}
        return operation

    def _refuse_unless_able(self, operation: PlannedOperation) -> None:
        refuse_if_busy(stored_moves(self.workspace, self.cloud))
        own = self.command or BY_HAND
        if isinstance(operation, Maintaining) and operation.planned.orders.command != own:
            raise tickets.Outdated("the service's command for hosts")

    def _start(
        self, entry: _Entry, operation: PlannedOperation, before: OperationProgress | None
    ) -> None:
        job = Job(self.workspace, self.cloud, self.user)
        run = OperationRun(
            self.workspace, self.cloud, self.command, before, job.is_left, job.report
        )

        def work(*callbacks: object) -> Reply:
            try:
                return Reply(run.carry_out(operation))
            except Exception as error:  # noqa: BLE001 - the edge of a job
                return Reply(run.progress("failed", str(self.explain(error))))

        job.report(run.progress("running"))
        try:
            self._hand_over(entry, job)
        except CannotProceed:
            forget_job(self.workspace, job.id)
            raise
        job.start(work, self.renew)

    def _hand_over(self, entry: _Entry, job: Job) -> None:
        """Of two admins who press at once, only one gets a job."""

        def change(stored: Any) -> object:
            if (stored["job"] if stored else "") != entry.job:
                raise CannotProceed(_OVERTAKEN)
            return asdict(replace(entry, job=job.id))

        with self.workspace.store.database.writing() as connection:
            self.workspace.store.entries.change(connection, self._topic, entry.id, change)

    def _find(self, operation_id: str, states: Collection[str]) -> tuple[_Entry, JobReport]:
        for entry, report in self._stored(operation_id):
            if entry.view(report)["state"] in states:
                return entry, report
        raise CannotProceed(_OVERTAKEN)

    def _stored(self, operation_id: str | None = None) -> list[tuple[_Entry, JobReport]]:
        """One that passes to another job between the two readings is read again."""
        store, found = self.workspace.store, []
        everyones = store.entries.of(self._topic)
        for stored in (one for key, one in everyones.items() if operation_id in (None, key)):
            entry = _Entry(**stored)
            if report := report_of(self.workspace, entry.job):
                found.append((entry, report))
            elif store.entries.get(self._topic, entry.id) != stored:
                found += self._stored(entry.id)
        return sorted(found, key=lambda pair: pair[0].began)

    @property
    def _topic(self) -> str:
        return f"cloud operations {self.cloud.site}"
