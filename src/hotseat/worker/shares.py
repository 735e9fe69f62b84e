"""Shares one process's CPU among projects. Its threads run Python one at a time, in no fair order.

So a project that has lately used more than another rests between its steps. It also rests while
the other is only about, since a step in C cannot be interrupted when that one's next request comes.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from hotseat.budget import Budget, metering

_HALF_LIFE_SECONDS = 5.0
_FORGET_SECONDS = 60.0
_OVERHEAD_SECONDS = 0.001
"""About what a request or a job costs outside its own thread."""
_LONGEST_REST, _NAP_SECONDS = 1.0, 0.01


class _Courtesy(NamedTuple):
    """To a project that was heard of `within` so many seconds, and used `lead` seconds less."""

    within: float
    lead: float
    rest: float
    """For each second of work."""


_COURTESIES = _Courtesy(within=0.02, lead=0.05, rest=9), _Courtesy(within=1.0, lead=0.5, rest=2)


@dataclass(eq=False, slots=True)
class Work:
    heard: float = field(default_factory=time.monotonic)
    """When it began, or last used the CPU."""


@dataclass(eq=False, slots=True)
class _Project:
    heard: float = 0.0
    used: float = 0.0
    """Up to then. Older use counts for less."""
    unrested: float = 0.0

    def recent_use(self, now: float) -> float:
        return float(self.used * 0.5 ** ((now - self.heard) / _HALF_LIFE_SECONDS))


class Shares:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._projects: dict[str, _Project] = {}
        """The one that was heard of longest ago comes first."""

    @contextmanager
    def working(self, project_id: str, budget: Budget, work: Work | None = None) -> Iterator[None]:
        work = work or Work()
        self._charge(project_id, work, _OVERHEAD_SECONDS)
        charge, rest = (
            partial(self._charge, project_id, work),
            partial(self._rest, project_id, work),
        )
        with metering(budget, charge, rest):
            yield

    def _charge(self, project_id: str, work: Work, seconds: float) -> None:
        with self._lock:
            now, project = time.monotonic(), self._projects.pop(project_id, None) or _Project()
            project.used, project.unrested = (
                project.recent_use(now) + seconds,
                project.unrested + seconds,
            )
            project.heard = work.heard = now
            self._projects[project_id] = project
            oldest = next(iter(self._projects))
            if now - self._projects[oldest].heard > _FORGET_SECONDS:
                del self._projects[oldest]

    def _rest(self, project_id: str, work: Work) -> None:
        deadline = time.monotonic() + _LONGEST_REST
        while (left := min(self._rest_owed(project_id), deadline - time.monotonic())) > 0:
            time.sleep(min(left, _NAP_SECONDS))
            work.heard = time.monotonic()

    def _rest_owed(self, project_id: str) -> float:
        with self._lock:
            now, project = time.monotonic(), self._projects[project_id]
            rate = next((c.rest for c in _COURTESIES if self._is_due(c, project, now)), 0)
            if (left := project.heard + rate * project.unrested - now) <= 0:
                project.unrested = 0
            return left

    def _is_due(self, courtesy: _Courtesy, project: _Project, now: float) -> bool:
        most = project.recent_use(now) - courtesy.lead
        for other in reversed(self._projects.values()) if most > 0 else ():
            if now - other.heard > courtesy.within:
                break
            if other.recent_use(now) < most:
                return True
        return False
