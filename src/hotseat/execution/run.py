"""What all the steps of one operation share."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterable

from hotseat.address import Address
from hotseat.clouds.interface import Cloud
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Problems
from hotseat.execution.cloud_calls import CloudCalls
from hotseat.execution.context import Context
from hotseat.execution.gate import Gate
from hotseat.execution.inbox import Inbox
from hotseat.execution.journal import Journal
from hotseat.execution.waits import Waits
from hotseat.plan.evaluate.records import View, type_of
from hotseat.plan.evaluate.regions import RegionalIndex
from hotseat.plan.evaluate.secrets import secrets_of
from hotseat.plan.handover.holders import Held
from hotseat.plan.handover.index import SlotIndex
from hotseat.plan.schedule.eligibility import Setback
from hotseat.plan.unread import UnreadMembers
from hotseat.resources.record import Record, State, Verb
from hotseat.store.model import LOCAL, REGIONS, EventCode, Stack, Watch
from hotseat.template.environment import Environment
from hotseat.template.library import Library


class Halted(Exception):
    """A wait for something from outside was given up, because this pass is ending."""


class Unbuildable(Exception):
    """With its real values, a resource's definition cannot be used."""


class Run:
    def __init__(self, context: Context, stack: Stack, cloud: Cloud, watch: Watch | None) -> None:
        self.context, self.stack, self.cloud = context, stack, cloud
        self.store = context.store
        self.journal = Journal(self.store, stack, watch)
        self.calls = CloudCalls(cloud)
        self.inbox = Inbox(self.store.signals, stack.id)
        self.view = View()
        self.waits = Waits(stack, self.journal, self.view)
        self.gate = Gate(self.calls, self.waits)
        self.environment: Environment | None = None
        """For its hooks."""
        self.records: dict[str, Record] = {}
        """By token, the replaced ones included."""
        self.failures: list[str] = []
        self.failed = asyncio.Event()
        self.setbacks: dict[Address, Setback] = {}
        """Those of the servers that got no fitting host in this pass."""
        self.surprising: set[str] = set()
        """The hosts that gave a server other cells than planned, so that their order is void."""
        self.cleared: set[tuple[Address, str]] = set()
        """Hooks that were passed; a later pass does not stop at them again."""
        self.left_behind: set[Address] = set()
        """Resources that read a value which has changed, and that may not be replaced for it."""
        self.spared: list[Address] = []
        """What a rollback leaves, since something that stood before would be deleted with it."""
        self.listening: dict[str, Callable[[], None] | None] = {}
        """For each address at which signals are taken meanwhile, what stops that."""
        self.successors: dict[tuple[str | None, Kind, str], Address] = {}
        """Where an object that goes has the name of one that stays, the resource that is meant."""
        self.final_holders: dict[str | None, SlotIndex[Held]] = {}
        """In each region, who holds what once this pass is done."""
        self._by_id = RegionalIndex[Record]()
        self._loaded: dict[str, Record] = {}
        self._set_aside: set[str] = set()
        self._unread: UnreadMembers | None = None

    def load(self, records: Iterable[Record], unread: UnreadMembers | None = None) -> None:
        """Begin a pass."""
        self._unread = self.view.unread = unread
        self.records = {record.token: record for record in records}
        self._loaded = dict(self.records)
        self.view.records = {r.address: r for r in self.records.values() if not r.retired}
        self.view.secrets = secrets_of(self.records.values(), self.stack.hidden_values)
        self._by_id = RegionalIndex()
        for record in self.records.values():
            self._index(record)
        self.failures, self.setbacks, self.surprising = [], {}, set()
        self.failed.clear()

    async def load_stored(self) -> None:
        """Begin a pass that has no plan."""
        self.load(await asyncio.to_thread(self.store.records, self.stack.id))
        goal = await asyncio.to_thread(self.store.goal, self.stack.id)
        if goal and goal.environments:
            library, ignored = Library(goal.files), Problems()
            if template := library.template(goal.template, ignored):
                self.environment = library.environment(goal.environments, template, ignored)

    def every_record(self) -> Collection[Record]:
        """With those of members that the plan left unread."""
        known = self.records.values()
        return [*known, *self._unread.records] if self._unread else known

    def own(self, record: Record) -> Record:
        """This pass's own copy of a record that a plan holds."""
        return self._loaded[record.token]

    def add(self, record: Record) -> None:
        """Make this the current record at its address, and retire any other."""
        former = self.view.records.get(record.address)
        if former is not None and former is not record:
            former.retired = True
            self.journal.note(former)
        record.retired = False
        self.records[record.token] = self.view.records[record.address] = record
        self.journal.note(record)

    def forget(self, record: Record) -> None:
        del self.records[record.token]
        if self.view.records.get(record.address) is record:
            del self.view.records[record.address]
        self.journal.forget(record)

    @property
    def may_roll_back(self) -> bool:
        return self.stack.operation.is_undoable and not self.stack.operation.rolls_back

    def set_aside(self, record: Record) -> None:
        """Keep the record of a retained object for as long as a rollback may want it back."""
        if self.view.records.get(record.address) is record:
            del self.view.records[record.address]
        # It may be retained only as part of a nested stack, which could come back without it.
        record.retired, record.deletion_policy = True, "Retain"
        self.journal.note(record)
        self._set_aside.add(record.token)

    def forget_set_aside(self) -> None:
        for token in self._set_aside & self.records.keys():
            self.forget(self.records[token])

    @property
    def regions(self) -> list[str | None]:
        """Those in which the stack may have anything, even if no record says so any more."""
        return [None, *self.stack.notes.get(REGIONS, ())]

    def lookup(self, physical_id: str, region: str | None = None) -> Record | None:
        return self._by_id.get(region, physical_id)

    def _index(self, record: Record) -> None:
        if isinstance(record.physical_id, str):
            kind = type_of(record).kind if len(self.regions) > 1 else None
            self._by_id.add(record.region, kind, record.physical_id, record)

    def mark(
        self,
        record: Record,
        verb: Verb,
        state: State,
        reason: str = "",
        code: EventCode | None = None,
    ) -> None:
        record.verb, record.state, record.failed_check = verb, state, False
        record.reason = self.view.secrets.redact(reason) if reason else ""
        if verb is not Verb.CREATE:
            record.updated_at = time.time()
        self._index(record)
        self.journal.note(record)
        self.journal.tell(record, record.status, record.reason, code=code)

    def fail(self, record: Record, reason: str) -> None:
        self.mark(record, record.verb, State.FAILED, reason)
        self.give_up(f"{record.address}: {record.reason}")

    def leave_behind(self, record: Record) -> None:
        why = "it cannot follow in place, and waits for the next update"
        self.journal.tell(record, record.status, why)
        self.left_behind.add(record.address)

    def give_up(self, reason: str, admin_reason: str = "") -> None:
        """Start nothing more in this pass. `admin_reason` is the same with the names of hosts."""
        if admin_reason and self.stack.owner == LOCAL:
            reason = admin_reason  # Only the operator sees the command line's stacks.
        elif admin_reason:
            redact = self.view.secrets.redact
            self.journal.tell(None, self.stack.status, redact(reason), redact(admin_reason))
        self.failures.append(self.view.secrets.redact(reason))
        self.failed.set()
        self.inbox.rouse()

    def use_up(self, record: Record, numbers: Collection[int]) -> None:
        """These signals of its go with the next commit."""
        self.inbox.forget(record.token, numbers)
        self.journal.note_used_signals(numbers)

    @property
    def must_plan_again(self) -> bool:
        return bool(self.setbacks or self.surprising)

    async def await_signal(self, record: Record, seconds: float | None = None) -> None:
        """It may also return without one. None might ever come from a stack that is stuck."""
        if self.failures or self.must_plan_again:
            raise Halted
        await self.inbox.wait(record.token, seconds)
