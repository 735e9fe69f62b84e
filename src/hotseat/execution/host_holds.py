"""Keeps other people's servers off a stack's exclusive hosts, by holding their spare memory.

Nova respects a hold even against the stack's own server, so it shrinks for each that arrives.
"""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cached_property

from hotseat.clouds.interface import Administration, Cloud, CloudError, CloudUsage
from hotseat.execution.cloud_calls import CloudCalls
from hotseat.execution.run import Run
from hotseat.plan.rules.exclusive_hosts import exclusive_hosts, tenancies_of
from hotseat.plan.rules.seats import Role, Seat
from hotseat.store.model import Stack
from hotseat.store.store import Store

_HELD = "held hosts"
"""The store's topic of the hosts that a stack may have held, which only it then releases."""
_FREEING_SECONDS = 5.0


def may_hold(store: Store, cloud: Cloud, stack: Stack, seats: Iterable[Seat] = ()) -> bool:
    is_exclusive = any(True for seat in seats for _ in tenancies_of(seat))
    has_any = is_exclusive or bool(store.entries.get(_HELD, _key(cloud, stack)))
    return has_any and not cloud.lacks("holds")


def _key(cloud: Cloud, stack: Stack) -> str:
    return stack.id if cloud.site == stack.site else f"{stack.id} {cloud.region}"


def keep_holds(
    store: Store, cloud: Cloud, stack: Stack, tokens: Collection[str] | None = None
) -> tuple[dict[str, str], list[str]]:
    """Gives the tenant of each of the stack's exclusive hosts, and those that were open to others.

    With `tokens`, the stack's other seats count as given up.
    """
    key = _key(cloud, stack)
    before: list[str] = store.entries.get(_HELD, key, [])
    survey = _settled_survey(cloud, before)
    actual = {occupant.token: occupant.host for occupant in survey.occupants if occupant.host}
    seats = [
        replace(seat, host=actual.get(seat.token, seat.host))
        for seat in store.seats.on(cloud.site).seats
        if seat.role is Role.SERVER
        if seat.stack_id != stack.id or tokens is None or seat.token in tokens
    ]
    hosts, administration = survey.inventory.hosts, cloud.administration()
    own = exclusive_hosts(hosts, (seat for seat in seats if seat.stack_id == stack.id))
    store.entries.put(_HELD, key, sorted({*before, *own}) or None, stack.id)
    were_open = [host for host, tenant in own.items() if administration.hold(host, tenant)]
    everyones = exclusive_hosts(hosts, seats)
    for host in (host for host in before if host not in own):
        if host in everyones:  # Another stack of the group stays there.
            administration.hold(host, everyones[host])
        elif host in survey.holds:
            administration.release(host)
    store.entries.put(_HELD, key, sorted(own) or None, stack.id)
    return own, were_open


def _settled_survey(cloud: Cloud, hosts: Sequence[str]) -> CloudUsage:
    """Placement frees a server's memory a moment after Nova has stopped showing it."""
    deadline = time.monotonic() + _FREEING_SECONDS
    while True:
        survey = cloud.survey()
        is_settled = not any(
            h.used.get("ram_mb") for h in survey.inventory.hosts if h.name in hosts
        )
        if is_settled or time.monotonic() > deadline:
            return survey
        time.sleep(cloud.poll_seconds)


class HostHolds:
    """Of one operation."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._regions: dict[str | None, _Holds] = {}

    async def keep(self, seats: Collection[Seat] = (), *, is_final: bool = False) -> None:
        run = self._run
        for region in run.regions:
            if region and region not in run.cloud.other_regions():
                continue
            try:
                holds = self._regions.setdefault(region, _Holds(run, run.calls.in_region(region)))
                await holds.keep(seats, is_final=is_final)
            except CloudError as error:
                why = f"Placement: {error}"
                run.give_up("its exclusive hosts could not be held or released", why)

    @asynccontextmanager
    async def room_for(self, seat: Seat | None, region: str | None) -> AsyncIterator[None]:
        holds = self._regions.get(region)
        if seat is None or holds is None or seat.host not in holds.tenants:
            yield
            return
        try:
            await holds.leave_spare(str(seat.host), seat.demand.get("ram_mb", 0))
            yield
        finally:
            await holds.leave_spare(str(seat.host), -seat.demand.get("ram_mb", 0))


class _Holds:
    """In one region."""

    def __init__(self, run: Run, calls: CloudCalls) -> None:
        self._run, self._calls, self._cloud = run, calls, calls.cloud
        self.tenants: dict[str, str] = {}
        self._arriving = Counter[str]()
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def keep(self, seats: Iterable[Seat], *, is_final: bool) -> None:
        run, cloud = self._run, self._cloud
        here = (seat for seat in seats if seat.site == cloud.site)
        if await asyncio.to_thread(may_hold, run.store, cloud, run.stack, here):
            await run.journal.commit()
            kept = {record.token for record in run.every_record()} if is_final else None
            self.tenants, _ = await asyncio.to_thread(keep_holds, run.store, cloud, run.stack, kept)

    async def leave_spare(self, host: str, more: int) -> None:
        self._arriving[host] += more
        async with self._turns[host]:
            hold, tenant = self._administration.hold, self.tenants[host]
            await self._calls.call(hold, host, tenant, self._arriving[host])

    @cached_property
    def _administration(self) -> Administration:
        return self._cloud.administration()
