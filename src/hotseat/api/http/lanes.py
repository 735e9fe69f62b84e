"""Limits how many requests of one project are worked on at once. The rest wait without a thread."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from math import inf
from typing import TypeVar

from anyio import CapacityLimiter, to_thread

from hotseat.api.errors import TooOften

T = TypeVar("T")
MOST_WAITING = 1000


@dataclass(slots=True)
class _Lane:
    turns: asyncio.Semaphore
    requests: int = 0


class Lanes:
    """For one event loop."""

    def __init__(self, width: int) -> None:
        self._width, self._lanes = width, dict[Hashable, _Lane]()
        self._threads = CapacityLimiter(inf)

    @asynccontextmanager
    async def entering(self, key: Hashable) -> AsyncIterator[None]:
        lane = self._lanes.setdefault(key, _Lane(asyncio.Semaphore(self._width)))
        if lane.requests >= self._width + MOST_WAITING:
            raise TooOften(f"too many requests; {MOST_WAITING:,} are waiting already")
        lane.requests += 1
        try:
            async with lane.turns:
                yield
        finally:
            lane.requests -= 1
            if not lane.requests:
                del self._lanes[key]

    async def run(self, work: Callable[[], T]) -> T:
        """In a thread that no other lane's request can keep from it."""
        return await to_thread.run_sync(work, limiter=self._threads)
