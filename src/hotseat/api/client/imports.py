"""`protocol.Imports` as one caller gets it."""

from contextlib import AbstractContextManager

from hotseat.api.http.request import Call
from hotseat.engine.client.imports import LocalImports
from hotseat.resources.record import Verb
from hotseat.store.model import FROM_HEAT, Stack, Watch


class ServedImports(LocalImports):
    def __init__(self, call: Call) -> None:
        super().__init__(call.workspace, None if call.caller.is_operator else self._by_caller)
        self._call = call

    def _by_caller(self, stack: Stack) -> AbstractContextManager[None]:
        self._call.admit_stack(stack, len(stack.notes[FROM_HEAT]["ids"]))
        return self._call.adopting(stack)

    def _abandon(self, stack: Stack, watch: Watch) -> Stack:
        return self._call.begin(stack, Verb.DELETE, abandons=True)
