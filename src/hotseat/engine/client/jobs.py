"""For a server: moves that run in a thread of its own, and that any server can tell of.

A job is two entries in the store. Its thread writes one, and the polls of its client the other.
"""

import json
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from contextvars import copy_context
from dataclasses import asdict, dataclass
from typing import Any

import msgspec

from hotseat.clouds.interface import Cloud
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.client.wire import Failure, JobPage, Reply, encode
from hotseat.engine.moves.journal import Cancelled, Stopped, stored_moves
from hotseat.engine.moves.planned import CommandState, HostCommands
from hotseat.engine.workspace import Workspace
from hotseat.store.lease import SILENT_SECONDS, is_alive, this_runner
from hotseat.store.model import Event, Stack, StoreError, Watch

_JOBS, _CLIENTS = "jobs", "clients of jobs"
_BEAT_SECONDS = 1.0
_KEPT_SECONDS = 24 * 3600
_STOPPED = "the server has stopped this work; the same command takes up the rest"

Work = Callable[[Watch, HostCommands], Reply]
Renew = Callable[[str], None]


class Job:
    def __init__(self, workspace: Workspace, cloud: Cloud, user: str) -> None:
        self.id, self._workspace, self._cloud = uuid.uuid4().hex, workspace, cloud
        self._store, self._lock = workspace.store, threading.Lock()
        self._state: dict[str, Any] = {"user": user, "runner": this_runner(), "awaited": []}

    def start(self, work: Work, renew: Renew | None) -> None:
        """`renew` is given the latest token that the client has sent."""
        _forget_old_jobs(self._workspace)
        self._store.entries.put(_CLIENTS, self.id, {"heard": time.time(), "reports": {}})
        journal = stored_moves(self._workspace, self._cloud)
        last = self._store.events.of(journal.id, last=1) if journal else []
        self._save(journal=journal and journal.id, after=last[0].id if last else 0)
        _in_background(lambda: self._attend(work, renew))

    def report(self, progress: object) -> None:
        """A JSON value, for whoever looks. A job that reports is kept until it is forgotten."""
        self._save(progress=progress)

    def is_left(self) -> bool:
        return bool(self._client().get("has_left"))

    def _attend(self, work: Work, renew: Renew | None) -> None:
        replies = [Reply(failure=Failure(_STOPPED))]
        worker = _in_background(lambda: replies.append(work(self._watch, self._commands)))
        worker.join(_BEAT_SECONDS)
        while worker.is_alive():
            with suppress(StoreError):
                self._save()
                client = self._client()
                if renew and (token := client.get("token")):
                    renew(token)
                if client.get("has_left") and (journal := self._own_journal()):
                    self._store.ask_to_cancel(journal, "stop")
            worker.join(_BEAT_SECONDS)
        self._save(reply=json.loads(encode(replies[-1])), awaited=[])
        self._store.entries.put(_CLIENTS, self.id, None)

    def _own_journal(self) -> Stack | None:
        journal = stored_moves(self._workspace, self._cloud)
        return journal if journal and journal.runner == this_runner() else None

    def _watch(self, event: Event) -> None:
        """A cloud's first moves make its journal."""
        if not self._state["journal"] and (journal := stored_moves(self._workspace, self._cloud)):
            self._save(journal=journal.id)

    def _commands(self, hosts: Sequence[str]) -> Mapping[str, CommandState]:
        client = self._client()
        if client.get("has_left"):
            raise Cancelled
        if time.time() - client["heard"] > SILENT_SECONDS:
            raise Stopped(f"whoever runs the commands has been silent for {SILENT_SECONDS:g} s")
        if list(hosts) != self._state["awaited"]:
            self._save(awaited=list(hosts))
        reports = client["reports"]
        return {host: CommandState(**reports[host]) for host in hosts if host in reports}

    def _client(self) -> Any:
        """One that has been told that the job has stopped is gone, even if it had only stalled."""
        return self._store.entries.get(_CLIENTS, self.id, {"has_left": True})

    def _save(self, **changes: object) -> None:
        with self._lock:
            self._state |= changes | {"heartbeat": time.time()}
            self._store.entries.put(_JOBS, self.id, self._state)


def _in_background(work: Callable[[], None]) -> threading.Thread:
    """A server that stops leaves its moves as a killed command does."""
    thread = threading.Thread(target=copy_context().run, args=(work,), name="moves", daemon=True)
    thread.start()
    return thread


def _forget_old_jobs(workspace: Workspace) -> None:
    for job_id, state in workspace.store.entries.of(_JOBS).items():
        if time.time() - state["heartbeat"] > _KEPT_SECONDS and "progress" not in state:
            forget_job(workspace, job_id)


def forget_job(workspace: Workspace, job_id: str) -> None:
    for topic in (_CLIENTS, _JOBS):
        workspace.store.entries.put(topic, job_id, None)


@dataclass(frozen=True, slots=True)
class JobReport:
    """What can be seen of a job from any server."""

    user: str
    progress: Any
    result: Any
    """Of one that has come to its end."""
    is_running: bool
    is_left: bool
    heartbeat: float


def report_of(workspace: Workspace, job_id: str) -> JobReport | None:
    if (state := workspace.store.entries.get(_JOBS, job_id)) is None:
        return None
    client = workspace.store.entries.get(_CLIENTS, job_id, {})
    return JobReport(
        state["user"],
        state.get("progress"),
        state.get("reply", {}).get("result"),
        "reply" not in state and _lives(state),
        client.get("has_left", False),
        state["heartbeat"],
    )


def _lives(state: Mapping[str, Any]) -> bool:
    is_silent = time.time() - state["heartbeat"] > SILENT_SECONDS
    return not is_silent and is_alive(state["runner"], state["heartbeat"])


class JobClient:
    """What the user who began a job may ask of it."""

    def __init__(self, workspace: Workspace, job_id: str, user: str) -> None:
        self._store, self._id = workspace.store, job_id
        self._state: Any = self._store.entries.get(_JOBS, job_id)
        if self._state is None or self._state["user"] != user:
            raise InvalidInput.because("there is no such job")

    def page(self, after: int, reports: Mapping[str, CommandState], token: str | None) -> JobPage:
        state = self._state
        after = max(after, state["after"])
        events = self._store.events.of(state["journal"], after=after) if state["journal"] else []
        if "reply" in state:
            return JobPage(events, (), msgspec.convert(state["reply"], Reply))
        if not _lives(state):
            self._store.entries.put(_CLIENTS, self._id, None)
            raise CannotProceed(_STOPPED)
        told = {host: asdict(report) for host, report in reports.items()}
        self._say({"heard": time.time(), "reports": told, "token": token})
        return JobPage(events, state["awaited"], None)

    def renew(self, token: str) -> None:
        self._say({"token": token})

    def leave(self) -> None:
        self._say({"has_left": True})

    def _say(self, said: Mapping[str, object]) -> None:
        """The entry holds a token, so it is not made again once the job has ended."""
        with self._store.database.writing() as connection:
            self._store.entries.change(
                connection, _CLIENTS, self._id, lambda was: was and was | said
            )
