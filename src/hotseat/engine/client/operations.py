"""`protocol.Operations`, in this process."""

from dataclasses import dataclass

from hotseat.engine.client.plans import offer_of
from hotseat.engine.client.protocol import NotPlaced, Outcome, SignalOutcome
from hotseat.engine.records import record_at_hook
from hotseat.engine.signals.receive import send_signal
from hotseat.engine.stacks import actions, edit
from hotseat.engine.stacks.plan import Refused
from hotseat.engine.views.stack import stack_view
from hotseat.engine.workspace import Workspace
from hotseat.resources.record import State, Verb
from hotseat.store.model import Stack, Watch
from hotseat.template.values import Value


@dataclass
class LocalOperations:
    workspace: Workspace

    def delete(self, stack: str, watch: Watch) -> Outcome:
        return self._perform(stack, Verb.DELETE, watch)

    def suspend(self, stack: str, watch: Watch) -> Outcome:
        return self._perform(stack, Verb.SUSPEND, watch)

    def resume(self, stack: str, watch: Watch) -> Outcome:
        return self._perform(stack, Verb.RESUME, watch)

    def _perform(self, stack: str, verb: Verb, watch: Watch) -> Outcome:
        ended = actions.perform(self.workspace, self.workspace.stack(stack), verb, watch)
        return Outcome(stack_view(self.workspace, ended), not ended.operation.has_succeeded)

    def cancel(self, stack: str, rollback: bool | None, watch: Watch) -> Outcome:
        found = self.workspace.stack(stack)
        rollback = found.verb in (Verb.UPDATE, Verb.ROLLBACK) if rollback is None else rollback
        ended = self._cancel(found, rollback, watch)
        failed = ended.operation.rolls_back and ended.state is State.FAILED
        return Outcome(stack_view(self.workspace, ended), failed)

    def _cancel(self, stack: Stack, rollback: bool, watch: Watch) -> Stack:
        return actions.cancel(self.workspace, stack, rollback=rollback, watch=watch)

    def signal(self, stack: str, address: str, details: Value, watch: Watch) -> SignalOutcome:
        try:
            done = send_signal(self.workspace, self.workspace.stack(stack), address, details, watch)
        except Refused as refusal:
            raise NotPlaced(offer_of(refusal.proposal)) from None
        return SignalOutcome(
            stack_view(self.workspace, done.stack),
            done.failed,
            done.message,
            done.ignored,
            scaled=done.proposal is not None,
            diagnostics=done.proposal.plan.held_back() if done.proposal else (),
        )

    def clear_hook(self, stack: str, address: str) -> str | None:
        found = self.workspace.stack(stack)
        there = self.workspace.store.records_at(found.id, address)
        hook = record_at_hook(found, there or self.workspace.store.records(found.id), address).hook
        send_signal(self.workspace, found, address, {"unset_hook": hook})
        return hook

    def mark(self, stack: str, address: str, reason: str, *, unhealthy: bool) -> None:
        found = self.workspace.stack(stack)
        edit.mark_unhealthy(self.workspace, found, address, reason, unhealthy=unhealthy)

    def rename(self, stack: str, old: str, new: str) -> int:
        return edit.rename(self.workspace, self.workspace.stack(stack), old, new)
