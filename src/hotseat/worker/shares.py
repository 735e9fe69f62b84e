"""Shares one process's CPU among projects. Its threads run Python one at a time, in no fair order.

So a project's work pauses while one that has used less lately has work going on.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from hotseat.budget import Budget, metering

_HALF_LIFE_SECONDS = 5.0
_ACTIVE_SECONDS = 0.05
"""Work that has not been heard of for longer is waiting for something else than the CPU."""
_TURN_SECONDS, _LONGEST_PAUSE = 0.005, 0.045
"""However busy the others are, a project gets a turn after each pause."""
_MARGIN_SECONDS = 0.05
"""Projects that have used about the same do not pause for one another."""


@dataclass(eq=False, slots=True)
class Work:
    heard: float = field(default_factory=time.monotonic)
    """When it began, or last used the CPU."""


@dataclass(eq=False, slots=True)
class _Project:
    running: set[Work] = field(default_factory=set)
    latest: Work | None = None
    used: float = 0.0
    used_at: float = 0.0
    paused_at: float = 0.0

    def recent_use(self, now: float) -> float:
        return float(self.used * 0.5 ** ((now - self.used_at) / _HALF_LIFE_SECONDS))


class Shares:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._projects: dict[str, _Project] = {}
        self._active: set[_Project] = set()

    @contextmanager
    def working(self, project_id: str, budget: Budget, work: Work | None = None) -> Iterator[None]:
        work = work or Work()
        with self._changed:
            project = self._projects.setdefault(project_id, _Project())
            project.running.add(work)
            project.latest = work
            self._active.add(project)
        try:
            with metering(budget, partial(self._charge, project, work)):
                yield
        finally:
            with self._changed:
                project.running.remove(work)
                if project.latest is work:
                    project.latest = max(project.running, key=lambda w: w.heard, default=None)
                if not project.running and project.used < _MARGIN_SECONDS:
                    del self._projects[project_id]
                self._changed.notify_all()

    def _charge(self, project: _Project, work: Work, seconds: float) -> None:
        with self._changed:
            now = work.heard = time.monotonic()
            project.used, project.used_at = project.recent_use(now) + seconds, now
            project.latest = work
            self._active.add(project)
            while self._owes_a_pause(project, now):
                if now > project.paused_at + _LONGEST_PAUSE + _TURN_SECONDS:
                    project.paused_at = now
                if (left := project.paused_at + _LONGEST_PAUSE - now) <= 0:
                    break
                self._changed.wait(left)
                now = work.heard = time.monotonic()

    def _owes_a_pause(self, project: _Project, now: float) -> bool:
        self._active = {
            one for one in self._active if one.latest and now - one.latest.heard < _ACTIVE_SECONDS
        }
        return any(one.recent_use(now) + _MARGIN_SECONDS < project.used for one in self._active)
