"""Gets a new server to where the plan wants it, and checks that it stands there."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any
from weakref import WeakKeyDictionary, proxy

from hotseat.clouds.interface import CloudError, CloudObject, HostRefused, NoReply
from hotseat.clouds.kinds import Kind
from hotseat.execution.cloud_calls import CloudCalls
from hotseat.execution.run import Run
from hotseat.execution.step import EngineStep
from hotseat.plan.graph import Node
from hotseat.plan.schedule.nova_hints import HostRule, NovaHints, Peer
from hotseat.plan.schedule.scheduler import Schedule
from hotseat.resources.step import ResourceFailed
from hotseat.store.lease import is_running


@asynccontextmanager
async def seating(
    run: Run, schedule: Schedule, node: Node, step: EngineStep
) -> AsyncIterator[None]:
    """Surrounds the creation or update of a server."""
    nova_hints = schedule.hints.get(node)
    if isinstance(nova_hints, NovaHints) and step.record.never_created:
        if run not in _TRACKERS:
            _TRACKERS[run] = _HintTracker(proxy(run))
        async with _TRACKERS[run].booting(node, step, nova_hints):
            yield
        return
    yield
    if step.host and step.record.host not in (None, step.host):
        raise HostRefused(f"the cloud put it on {step.record.host} instead")


class _HintTracker:
    """What the servers of one operation share, where Nova chooses their hosts."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._groups: dict[HostRule, CloudObject] = {}
        self._hinted: set[HostRule] = set()
        self._preparing = asyncio.Lock()
        self._turns: defaultdict[HostRule, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._host_ids: dict[str, str] = {}

    @asynccontextmanager
    async def booting(
        self, node: Node, step: EngineStep, nova_hints: NovaHints
    ) -> AsyncIterator[None]:
        hints: dict[str, Any] = {}
        async with AsyncExitStack() as turns:
            # Always in the same order, so that no two servers wait for each other.
            for rule in sorted(nova_hints.rules, key=lambda rule: rule.group_rule.key):
                await self._prepare(rule, node.planned.region)
                if rule in self._groups:
                    hints["group"] = self._groups[rule]["id"]
                if rule in self._hinted:
                    # A hint can only name servers that stand, so they boot one at a time.
                    await turns.enter_async_context(self._turns[rule])
                    hosts = await self._hosts(rule, node, patient=True)
                    for hint, peers in rule.hints(nova_hints.rules[rule], hosts).items():
                        hints.setdefault(hint, []).extend(map(self._id_of, peers))
            step.hints = {
                "availability_zone": nova_hints.zone,
                "scheduler_hints": {name: value for name, value in hints.items() if value},
            }
            yield
            await self._verify(node, step, nova_hints)

    async def _verify(self, node: Node, step: EngineStep, nova_hints: NovaHints) -> None:
        host_id = step.record.attributes["show"].get("hostId")
        if not host_id:
            step.note("the cloud gives no hostId, so its rules cannot be verified")
            return
        self._host_ids[str(step.record.physical_id)] = host_id
        for rule, member in nova_hints.rules.items():
            if rule.is_hard and not rule.is_kept(member, host_id, await self._hosts(rule, node)):
                # If it stayed, the next `up` would find it sound and take it.
                await step.unmake()
                step.record.physical_id = None
                raise ResourceFailed(
                    f"Nova put it on a host that breaks {rule.group_rule.origin.address}, "
                    "so it was deleted; this cloud's scheduler lacks the filter for that rule"
                )

    async def _prepare(self, rule: HostRule, region: str | None) -> None:
        """Find or make the rule's group, before any of this pass's servers joins it."""
        async with self._preparing:
            if rule in self._groups or rule in self._hinted:
                return
            if rule.group is None:
                self._hinted.add(rule)
                return
            group = self._groups[rule] = await self._group(rule, self._run.calls.in_region(region))
            # Nobody can join a group later, so hints must name those that stood before it.
            outside = {self._id_of(peer) for peer in rule.peers} - {None, *group["members"]}
            if outside and rule.is_hard:
                self._hinted.add(rule)

    async def _group(self, rule: HostRule, calls: CloudCalls) -> CloudObject:
        """Its name is its token. A duplicate stays empty, and `tidy` takes it."""
        cloud = calls.cloud
        assert rule.group_rule.policy and rule.group
        spec: dict[str, Any] = {"name": rule.group, "policy": rule.group_rule.policy.nova_name}
        spec |= {"rules": {"max_server_per_host": rule.limit}} if rule.limit > 1 else {}
        named = {"name": rule.group}
        if not (found := await calls.call(cloud.search, Kind.SERVER_GROUP, named)):
            try:
                return await calls.call(cloud.create, Kind.SERVER_GROUP, spec, rule.group)
            except NoReply:
                if not (found := await calls.call(cloud.search, Kind.SERVER_GROUP, named)):
                    raise
        return max(found, key=lambda group: (len(group["members"]), group["id"]))

    def _id_of(self, peer: Peer) -> str | None:
        record = None if peer.address is None else self._run.view.records.get(peer.address)
        server_id = record.physical_id if record else peer.server_id
        return server_id if isinstance(server_id, str) else None

    async def _hosts(self, rule: HostRule, own: Node, *, patient: bool = False) -> dict[Peer, str]:
        """The `hostId` of each other server of the rule that has one."""
        ids = {peer: self._id_of(peer) or "" for peer in rule.peers if peer.address != own.address}

        async def learn(server_id: str) -> None:
            calls = self._run.calls.in_region(own.planned.region)
            while server := await calls.poll(Kind.SERVER, server_id):
                if server["status"] not in ("BUILD", "ERROR") and server.get("hostId"):
                    self._host_ids[server_id] = server["hostId"]
                if not patient or server["status"] != "BUILD" or time.monotonic() > deadline:
                    return

        waits, record = self._run.waits, self._run.view.records[own.address]
        deadline = time.monotonic() + waits.seconds_for(Kind.SERVER)
        with waits.naming(record, "for the other servers of its rule to have hosts"):
            await asyncio.gather(*map(learn, set(ids.values()) - {"", *self._host_ids}))
        return {peer: self._host_ids[one] for peer, one in ids.items() if one in self._host_ids}


_TRACKERS: WeakKeyDictionary[Run, _HintTracker] = WeakKeyDictionary()


async def tidy(run: Run) -> None:
    """Delete the server groups that were made for rules, once their last member has gone."""
    for region in run.regions:
        with suppress(CloudError):  # The next operation tries again.
            await _tidy(run, region)


async def _tidy(run: Run, region: str | None) -> None:
    calls = run.calls.in_region(region)
    if not await calls.call(calls.cloud.lacks, "hosts"):
        return
    owners: list[str | None] = [run.stack.id]
    stacks = await asyncio.to_thread(run.store.stacks_not_idle)
    # Another stack may be about to boot the first member of a group that it shares.
    if not any(is_running(other) for other in stacks if other.id != run.stack.id):
        owners.append(None)
    for group in await calls.call(calls.cloud.search, Kind.SERVER_GROUP, {}):
        for owner in owners:
            await run.gate.delete_rule_group(region, group, owner)
