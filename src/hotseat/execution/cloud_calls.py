"""Calls to a cloud: bounded, retried while it is busy, and polled in batches."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

from hotseat.clouds.interface import Busy, Cloud, CloudError, CloudObject, NoReply
from hotseat.clouds.kinds import Kind

T = TypeVar("T")
BUSY_SECONDS = 600.0
"""How long a call is retried while the cloud says that it is busy."""
_LONGEST_PAUSE = 2.0
_SILENT_POLLS = 10


class CloudCalls:
    def __init__(self, cloud: Cloud) -> None:
        self.cloud = cloud
        self._threads = ThreadPoolExecutor(cloud.calls_at_once, "cloud")
        self._watchers: defaultdict[Kind, list[tuple[str, asyncio.Future[Any]]]] = defaultdict(list)
        self._pollers: dict[Kind, asyncio.Task[None]] = {}
        self._answers: dict[tuple[Kind, Hashable], asyncio.Future[Any]] = {}
        self._port_askers: set[str] = set()
        self._port_lookups: list[asyncio.Task[dict[str, list[CloudObject]]]] = []
        self._elsewhere: dict[str, CloudCalls] = {}

    def in_region(self, region: str | None) -> "CloudCalls":
        """Raises CloudError if the cloud no longer has it."""
        if region is None:
            return self
        if region not in self._elsewhere:
            self._elsewhere[region] = CloudCalls(self.cloud.in_region(region))
        return self._elsewhere[region]

    async def call(
        self,
        function: Callable[..., T],
        *arguments: Any,
        waiting: Callable[[str], AbstractContextManager[object]] = nullcontext,
        patience: float | None = None,
    ) -> T:
        """`waiting` is told why, if the cloud is busy. `patience` is in seconds."""
        loop = asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(self._threads, function, *arguments)
        except Busy as busy:
            why = str(busy)
        pause, deadline = 0.05, loop.time() + (patience or BUSY_SECONDS)
        with waiting(f"for the cloud, which says: {why}"):
            while True:
                await asyncio.sleep(pause)
                pause = min(pause * 2, _LONGEST_PAUSE)
                try:
                    return await loop.run_in_executor(self._threads, function, *arguments)
                except Busy:
                    if loop.time() > deadline:
                        raise

    async def resolve(self, kind: Kind, name_or_id: str) -> str:
        """A thousand servers with one image ask for it once."""
        return str((await self._once(self.cloud.resolve, kind, name_or_id))["id"])

    async def read_once(self, kind: Kind, object_id: str) -> CloudObject | None:
        """And a thousand on one network read it once."""
        return (await self._once(self.cloud.read, kind, (object_id,))).get(object_id)

    async def _once(self, function: Callable[..., T], kind: Kind, argument: Hashable) -> T:
        key = kind, argument
        if key not in self._answers:
            self._answers[key] = asyncio.ensure_future(self.call(function, *key))
        try:
            answer: T = await asyncio.shield(self._answers[key])
        except CloudError:
            self._answers.pop(key, None)
            raise
        return answer

    def forget_name(self, kind: Kind, name: object) -> None:
        """Something with this name has just been made."""
        self._answers.pop((kind, str(name)), None)

    async def ports_of(self, server_id: str) -> list[CloudObject]:
        """Servers that one poll has found ready ask in one call."""
        if not self._port_askers:
            self._port_lookups = [task for task in self._port_lookups if not task.done()]
            self._port_lookups.append(asyncio.create_task(self._look_up_ports()))
        self._port_askers.add(server_id)
        return (await asyncio.shield(self._port_lookups[-1]))[server_id]

    async def _look_up_ports(self) -> dict[str, list[CloudObject]]:
        askers, self._port_askers = self._port_askers, set()
        by_server = defaultdict(list)
        for port in await self.call(self.cloud.ports_of, askers):
            by_server[port["device_id"]].append(port)
        return by_server

    async def poll(self, kind: Kind, object_id: str) -> CloudObject | None:
        """The object as the next poll of its kind finds it."""
        found: asyncio.Future[CloudObject | None] = asyncio.get_running_loop().create_future()
        self._watchers[kind].append((object_id, found))
        if kind not in self._pollers or self._pollers[kind].done():
            self._pollers[kind] = asyncio.create_task(self._poll(kind))
        return await found

    async def _poll(self, kind: Kind) -> None:
        silences = 0
        while watchers := [pair for pair in self._watchers.pop(kind, ()) if not pair[1].done()]:
            try:
                objects = await self.call(self.cloud.read, kind, {pair[0] for pair in watchers})
            except BaseException as error:
                if isinstance(error, asyncio.CancelledError):
                    raise
                silences += 1
                if isinstance(error, NoReply) and silences < _SILENT_POLLS:
                    self._watchers[kind] += watchers
                else:
                    for _, found in (pair for pair in watchers if not pair[1].done()):
                        found.set_exception(error)
            else:
                silences = 0
                for object_id, found in watchers:
                    if not found.done():
                        found.set_result(objects.get(object_id))
            await asyncio.sleep(self.cloud.poll_seconds)

    async def drain(self) -> None:
        """Wait out the calls that cancelling their callers could not stop."""
        pending: list[asyncio.Future[Any]] = [*self._pollers.values(), *self._answers.values()]
        for task in (*pending, *self._port_lookups):
            task.cancel()
        self._answers.clear()
        self._port_askers = set()
        threads = self._threads
        self._threads = ThreadPoolExecutor(self.cloud.calls_at_once, "cloud")
        others = (calls.drain() for calls in self._elsewhere.values())
        await asyncio.gather(asyncio.to_thread(threads.shutdown, cancel_futures=True), *others)
