"""The engine's side of `Step`: intent, action and result, in that order, in one place."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import AbstractContextManager
from functools import partial
from hashlib import blake2b
from typing import Any

from hotseat.clouds.interface import (
    UNLABELLED,
    UNSEEN,
    Cloud,
    CloudError,
    CloudObject,
    Conflict,
    NoReply,
    Spec,
)
from hotseat.clouds.kinds import NAMESAKES, Kind, bears_token, may_repeat, named, own_id
from hotseat.clouds.statuses import condition, has_stopped_deleting
from hotseat.execution.cloud_calls import CloudCalls
from hotseat.execution.labels import label_for, unlabel_part
from hotseat.execution.run import Run
from hotseat.execution.signal_urls import answer_agent, listen_for, signal_url
from hotseat.plan.evaluate.regions import is_seen_from
from hotseat.resources.holdings import Slot
from hotseat.resources.record import MAIN, Part, Record, physical_name
from hotseat.resources.step import Polling, ResourceFailed
from hotseat.store.model import EventCode
from hotseat.store.signals import Signal

_LOST_REPLIES = 3
_SEARCHES_AFTER_LOSS = 3
_DELETIONS, _IDLE_POLLS = 3, 3
"""How often a deletion is asked for, each time after that many polls saw none under way."""
UNSET_HOOK = "unset_hook"


class EngineStep:
    is_adopting = False

    def __init__(
        self,
        run: Run,
        record: Record,
        properties: Mapping[str, Any] | None = None,
        host: str | None = None,
    ) -> None:
        self._run = run
        self.record, self.host = record, host
        self.hints: Mapping[str, Any] = {}
        self.properties = record.properties if properties is None else properties
        stack = run.stack
        self.name = physical_name(stack.name, record)
        self.stack_id, self.stack_verb = stack.id, stack.verb
        self.operation_id = run.gate.operation_id
        self.assume_signals = stack.options.assume_signals
        self.run_servers = stack.options.run_servers

    @property
    def _calls(self) -> CloudCalls:
        return self._run.calls.in_region(self.record.region)

    @property
    def _cloud(self) -> Cloud:
        return self._calls.cloud

    def lacks(self, feature: str) -> str | None:
        return self._cloud.lacks(feature)

    async def make(self, kind: Kind, spec: Spec, part: str = MAIN) -> CloudObject:
        record, run = self.record, self._run
        known = record.parts.get(part)
        made = await self._recover(known) if known else None
        # Once an intent has outlived its runner, a duplicate may turn up at any time.
        contested = known is not None and known.spec is not None
        if known is None or made is None:
            token = known.token if known else _part_token(record, part)
            spec = await self._beside_lookalikes(kind, spec, token, known)
            if record.never_created and all(other is known for other in record.parts.values()):
                record.made_in = self.operation_id  # An earlier one had only meant to make it.
            known = record.parts[part] = Part(kind, token, None, dict(spec))
            await self.save()
            made, lost = await self._create(part, contested)
            contested |= lost
            self._calls.forget_name(kind, spec.get("name"))
        known.id = made["id"]
        if part == MAIN:
            record.physical_id = own_id(kind, made["id"])
        if known.spec is not None and self._cloud.borrows_a_field(kind):
            await self.save()
            made = await self._calls.call(self._cloud.settle, kind, known.spec, made)
        known.spec = known.spec if contested else None
        run.journal.note(record)
        return made

    async def _recover(self, part: Part) -> CloudObject | None:
        kind = Kind(part.kind)
        if part.id is not None:
            return await self.read(kind, part.id)
        found = await self._find(kind, part.spec or {}, part.token, part)
        return found[0] if found else None

    async def _find(self, kind: Kind, spec: Spec, token: str, own: Part) -> list[CloudObject]:
        found = await self._calls.call(self._cloud.find, kind, spec, token)
        if bears_token(kind, spec) or not may_repeat(kind):
            return found
        parts = (part for record in self.records() for part in record.parts.values())
        taken = {part.id for part in parts if part is not own}
        return [one for one in found if one["id"] not in taken]

    async def _beside_lookalikes(
        self, kind: Kind, spec: Spec, token: str, earlier: Part | None
    ) -> Spec:
        """Once the intent is written, such an object would be taken for ours, and deleted."""
        if bears_token(kind, spec) or NAMESAKES in spec:
            return spec
        if earlier and earlier.spec and NAMESAKES in earlier.spec:
            return {**spec, NAMESAKES: earlier.spec[NAMESAKES]}
        alike = [one["id"] for one in await self._calls.call(self._cloud.find, kind, spec, token)]
        if may_repeat(kind):
            return {**spec, NAMESAKES: alike}
        if alike:
            raise Conflict(f"the {named(kind, alike[0])} already exists, and is not this one's")
        return spec

    async def _create(self, name: str, contested: bool) -> tuple[CloudObject, bool]:
        """The part's object, and whether a reply was lost on the way to it."""
        part = self.record.parts[name]
        kind, spec, token = Kind(part.kind), part.spec or {}, part.token
        label = label_for(self._run.stack, self.record, name) if kind.spec.bears_label else None

        def create() -> CloudObject:
            made = self._cloud.create(kind, spec, token, label)
            self._run.journal.unconfirmed[token] = self.record.region, kind, made["id"]
            return made

        for attempt in range(_LOST_REPLIES):
            try:
                made = await self._calls.call(create, waiting=self.waiting)
                part.label = None if made.pop(UNLABELLED, False) else label
                return made, attempt > 0
            except NoReply as error:
                lost = error
            except CloudError:
                if not (attempt or contested):
                    del self.record.parts[name]  # Nothing was made, so nothing is to be found.
                raise
            for _ in range(_SEARCHES_AFTER_LOSS):
                await asyncio.sleep(self._cloud.poll_seconds)
                if found := await self._find(kind, spec, token, part):
                    return found[0], True
        raise lost

    async def find_lost_parts(self) -> None:
        """Learn the ids of what an earlier runner may have made, and delete its duplicates."""
        for name, part in list(self.record.parts.items()):
            if part.spec is None:
                continue
            kind = Kind(part.kind)
            found = await self._find(kind, part.spec, part.token, part)
            part.id = part.id or (found[0]["id"] if found else None)
            if name == MAIN and part.id:
                self.record.physical_id = self.record.physical_id or own_id(kind, part.id)
            for duplicate in (other for other in found if other["id"] != part.id):
                await self.save()
                delete = partial(
                    self._run.gate.delete_duplicate, self.record.region, part, duplicate
                )
                if await self._see_deleted(kind, duplicate["id"], delete):
                    self.note(f"deleted {duplicate['id']}, which an interrupted run had made twice")
                elif kind.spec.bears_label:
                    await unlabel_part(self._run, self.record, name, duplicate["id"])

    async def unmake(self, part: str = MAIN) -> None:
        if known := self.record.parts.get(part):
            if known.id is None:
                await self.find_lost_parts()
            if known.id is not None:
                await self.save()
                delete = partial(self._run.gate.delete_part, self.record, part)
                await self._see_deleted(Kind(known.kind), known.id, delete)
            self.record.parts.pop(part, None)
            self._run.journal.note(self.record)

    async def read(self, kind: Kind, object_id: str) -> CloudObject | None:
        return (await self._calls.call(self._cloud.read, kind, [object_id])).get(object_id)

    async def read_once(self, kind: Kind, object_id: str) -> CloudObject | None:
        return await self._calls.read_once(kind, object_id)

    async def search(self, kind: Kind, **filters: Any) -> list[CloudObject]:
        return await self._calls.call(self._cloud.search, kind, filters)

    async def ports_of(self, server_id: str) -> list[CloudObject]:
        return await self._calls.ports_of(server_id)

    async def resolve(self, kind: Kind, name_or_id: str) -> str:
        record = self.lookup(name_or_id)
        if (
            record
            and (main := record.parts.get(MAIN))
            and (main.kind, main.id) == (kind, name_or_id)
        ):
            return name_or_id
        successor = self._run.successors.get((self.record.region, kind, name_or_id))
        if successor and (record := self._run.view.records.get(successor)) and record.physical_id:
            return str(record.physical_id)
        return await self._calls.resolve(kind, name_or_id)

    async def update(self, kind: Kind, object_id: str, changes: Spec) -> CloudObject:
        await self.save()
        return await self._calls.call(
            self._cloud.update, kind, object_id, changes, waiting=self.waiting
        )

    async def act(self, kind: Kind, object_id: str, action: str, **arguments: Any) -> None:
        if (kind, action) == (Kind.VOLUME, "restore"):  # That replaces its metadata too.
            for part in (part for part in self.record.parts.values() if part.id == object_id):
                part.label = None
        await self.save()
        await self._run.gate.act(self.record, kind, object_id, action, arguments)

    async def delete(self, kind: Kind, object_id: str) -> None:
        await self.save()
        await self._see_deleted(
            kind,
            object_id,
            partial(self._run.gate.delete_setting, self.record.region, kind, object_id),
        )

    async def _see_deleted(
        self, kind: Kind, object_id: str, delete: Callable[[], Awaitable[bool]]
    ) -> bool:
        """Ask again where the cloud has stopped short. False if `delete` leaves the object be."""
        for _ in range(_DELETIONS):
            if not await delete():
                return False
            idle = 0

            def is_over(found: CloudObject | None) -> bool:
                nonlocal idle
                if found is None or UNSEEN in found:
                    return True
                idle = idle + 1 if has_stopped_deleting(kind, found) else 0
                return idle >= _IDLE_POLLS

            found = await self._poll(kind, object_id, is_over, "to be gone")
            if found is None or UNSEEN in found:
                return True
            why = condition(found)
        raise CloudError(f"the cloud did not delete the {named(kind, object_id)}: {why}")

    async def _poll(
        self,
        kind: Kind,
        object_id: str,
        is_over: Callable[[CloudObject | None], bool],
        what: str,
    ) -> CloudObject | None:
        seconds = self._run.waits.seconds_for(kind)
        what, deadline = f"for the {named(kind, object_id)} {what}", time.monotonic() + seconds
        with self.waiting(what):
            while not is_over(found := await self._calls.poll(kind, object_id)):
                if found and time.monotonic() > deadline:
                    waited = f"it waited {seconds / 60:g} minutes {what}"
                    raise ResourceFailed(f"{waited}, and {condition(found)}; --timeout allows more")
        return found

    async def until(
        self,
        kind: Kind,
        object_id: str,
        done: Callable[[CloudObject], bool],
        what: str = "to be ready",
    ) -> CloudObject:
        found = await self._poll(kind, object_id, lambda seen: seen is None or done(seen), what)
        if found is None:
            raise ResourceFailed(f"the {named(kind, object_id)} has vanished")
        return found

    def waiting(self, what: str, *, at_once: bool = False) -> AbstractContextManager[None]:
        return self._run.waits.naming(self.record, what, at_once=at_once)

    def patience(self, minutes: float) -> float:
        return self._run.waits.seconds(minutes)

    async def failure_of(self, server_id: str, action: str) -> str | None:
        return await self._calls.call(self._cloud.failure_of, server_id, action)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def save(self) -> None:
        self._run.journal.note(self.record)
        await self._run.journal.commit()

    def amend(self, other: Record) -> None:
        self._run.journal.note(other)

    def note(self, message: str, admin_message: str = "") -> None:
        record, redact = self.record, self._run.view.secrets.redact
        self._run.journal.tell(record, record.status, redact(message), redact(admin_message))

    def is_spoken_for(self, slot: Slot) -> bool:
        index = self._run.final_holders.get(self.record.region)
        holders = index.matching(slot) if index else ()
        return any(held.record.address != self.record.address for held in holders)

    def lookup(self, physical_id: str) -> Record | None:
        return self._run.lookup(physical_id, self.record.region)

    def records(self) -> Collection[Record]:
        records = self._run.every_record()
        if len(self._run.regions) == 1:
            return records
        return [record for record in records if is_seen_from(self.record.region, record)]

    def name_of(self, other: Record) -> str:
        return physical_name(self._run.stack.name, other)

    def enclosing_stack(self) -> tuple[str, str]:
        if parent := self._run.view.records.get(self.record.address.parent):
            return parent.data.get("stack_name") or self.name_of(parent), str(parent.physical_id)
        return self._run.stack.name, self.stack_id

    async def answer_agent(self, server_id: str) -> Polling:
        return await answer_agent(self._run, server_id, self.record)

    async def signal_url(self) -> str:
        return await signal_url(self._run, self.record)

    async def signals(self, target: Record, seen: int, seconds: float) -> list[Any]:
        deadline = time.monotonic() + seconds
        listen_for(self._run, target)
        await self.save()
        await self._run.inbox.refresh()
        while True:
            sent = [one.details for one in self._sent(target, hook=None)]
            if len(sent) > seen or (left := deadline - time.monotonic()) <= 0:
                return sent
            await self._run.await_signal(target, left)

    def use_up_signals(self) -> None:
        self._run.use_up(self.record, {one.number for one in self._sent(self.record, hook=None)})

    def _sent(self, target: Record, hook: str | None) -> list[Signal]:
        return [one for one in self._run.inbox.of(target.token) if _hook_in(one.details) == hook]

    async def pass_hook(self, hook: str) -> None:
        """Wait here until the hook is cleared, if the environment sets it."""
        run, record = self._run, self.record
        if run.environment is None or hook not in run.environment.hooks(record.address):
            return
        if (record.address, hook) in run.cleared:
            return
        record.hook = hook
        command = f"hotseat hook {run.stack.name} {record.address}"
        said = f"paused at the hook {hook}: `{command}` goes on"
        run.journal.tell(record, record.status, said, code=EventCode.PAUSED, hook=hook)
        await self.save()
        try:
            await run.inbox.refresh()
            while not (cleared := self._sent(record, hook)):
                await run.await_signal(record)
        finally:
            record.hook = None
            run.journal.note(record)
        run.use_up(record, {one.number for one in cleared})
        run.cleared.add((record.address, hook))
        said = f"the hook {hook} is cleared"
        run.journal.tell(record, record.status, said, code=EventCode.CLEARED, hook=hook)


def _hook_in(details: Any) -> Any:
    return details.get(UNSET_HOOK) if isinstance(details, dict) else None


def _part_token(record: Record, part: str) -> str:
    if part == MAIN:
        return record.token
    return blake2b(f"{record.token}/{part}".encode(), digest_size=16).hexdigest()
