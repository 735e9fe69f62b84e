"""The signals of a stack that is being worked on. Waiting for one costs nothing."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

from hotseat.store.signals import Signal, Signals


class Inbox:
    def __init__(self, signals: Signals, stack_id: str) -> None:
        self._signals, self._stack_id = signals, stack_id
        self._by_token: defaultdict[str, list[Signal]] = defaultdict(list)
        self._latest, self._has_been_asked = 0, False
        self._next_read: asyncio.Task[None] | None = None
        self._reading = asyncio.Lock()
        self._waiting: dict[str, asyncio.Event] = {}

    def of(self, token: str) -> list[Signal]:
        """As of the last `refresh`."""
        return self._by_token.get(token, [])

    async def refresh(self) -> None:
        """All who ask at about one time share one query."""
        self._has_been_asked = True
        if self._next_read is None:
            self._next_read = asyncio.create_task(self._read())
        await asyncio.shield(self._next_read)

    async def _read(self) -> None:
        async with self._reading:
            self._next_read = None
            new = await asyncio.to_thread(self._signals.of, self._stack_id, after=self._latest)
            for signal in new:
                self._by_token[signal.token].append(signal)
                self._latest = signal.number
                if arrival := self._waiting.pop(signal.token, None):
                    arrival.set()

    async def hear_news(self) -> None:
        """Whoever asks first reads for themselves, so a stack that never asks never reads."""
        if self._has_been_asked:
            await self.refresh()

    async def wait(self, token: str, seconds: float | None) -> None:
        """Until it has a further signal, the time is up, or all are roused."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._waiting.setdefault(token, asyncio.Event()).wait()

    def rouse(self) -> None:
        while self._waiting:
            self._waiting.popitem()[1].set()

    def forget(self, token: str, numbers: Collection[int]) -> None:
        self._by_token[token] = [one for one in self.of(token) if one.number not in numbers]
