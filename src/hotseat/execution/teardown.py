"""Deletes a whole stack, or abandons it."""

import asyncio
import time

from hotseat.execution import nova_hints
from hotseat.execution.host_holds import HostHolds
from hotseat.execution.labels import unlabel
from hotseat.execution.removal import Removal
from hotseat.execution.run import Run
from hotseat.execution.supervision import announce, conclude, deadline_of, supervise
from hotseat.plan.consent import Consent
from hotseat.resources.record import State, Verb
from hotseat.store.model import FROM_HEAT


async def tear_down(run: Run) -> None:
    stack = run.stack
    announce(run)
    await run.load_stored()
    everything = list(run.records.values())
    if stack.operation.abandons:
        # Not even an outage fails it, or a later `down` would delete what has been handed on.
        await asyncio.gather(*(unlabel(run, record) for record in everything))
        # Nothing more is awaited, so that no stack is ever left half abandoned.
        for record in everything:
            run.mark(record, Verb.DELETE, State.COMPLETE, "it stays in the cloud")
            run.forget(record)
    else:
        run.gate.open(stack.operation.id, Consent(delete=frozenset(run.records)))
        await supervise(run, Removal(run).remove(everything), deadline_of(stack))
        await nova_hints.tidy(run)
    await HostHolds(run).keep(is_final=True)
    conclude(run)
    if not run.failures:
        stack.deleted_at = time.time()
        stack.parameters, stack.outputs, stack.output_errors = {}, {}, {}
        # Heat may still have the stack, and has yet to forget it too.
        stack.notes = {name: note for name, note in stack.notes.items() if name == FROM_HEAT}
