"""Who is working on a stack, and whether they still are."""

import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hotseat.diagnostics import CannotProceed
from hotseat.resources.record import State
from hotseat.store.model import Stack
from hotseat.store.operation import Operation

QUEUED = "the queue"
"""The runner of an operation that waits for a worker."""
SILENT_SECONDS = 30.0
"""A runner whose process cannot be seen is taken for dead after this long without a heartbeat."""


class StackBusy(CannotProceed):
    def __init__(self, stack: Stack) -> None:
        self.fact = f"the stack {stack.name} is busy ({stack.status}, run by {describe(stack)})"
        super().__init__(f"{self.fact}; wait, or stop that with `hotseat cancel {stack.name}`")


def this_runner() -> str:
    return f"{os.getpid()} {_started(os.getpid())} {_namespace()} {os.uname().nodename}"


def describe(stack: Stack) -> str:
    if stack.runner in (None, QUEUED):
        return stack.runner or "nobody"
    pid, *_, host = str(stack.runner).split(" ", 3)
    return f"process {pid} on {host}"


def is_running(stack: Stack) -> bool:
    if stack.runner == QUEUED:
        return stack.state is State.IN_PROGRESS
    return is_alive(stack.runner, stack.heartbeat)


def is_alive(runner: str | None, heartbeat: float) -> bool:
    lives = _process_lives(runner)
    return time.time() - heartbeat < SILENT_SECONDS if lives is None else lives


def has_died(stack: Stack) -> bool:
    """Whether its runner is known to be gone, with no need to wait for its heartbeat to age."""
    return stack.runner != QUEUED and is_dead(stack.runner)


def is_dead(runner: str | None) -> bool:
    return _process_lives(runner) is False


def was_interrupted(stack: Stack) -> bool:
    return stack.state is State.IN_PROGRESS and not is_running(stack)


def as_it_is(stack: Stack) -> Stack:
    """For showing: a stack whose runner has died is not in progress."""
    if not was_interrupted(stack):
        return stack
    how = "`hotseat cancel`" if stack.operation.rolls_back else "the same command again"
    reason = f"it was interrupted; run {how} to finish it"
    return replace(stack, operation=Operation(stack.verb).fail(reason))


def _process_lives(runner: str | None) -> bool | None:
    """None where its process cannot be seen from here."""
    if runner is None:
        return False
    pid, started, *where = runner.split(" ", 3)
    if where != [_namespace(), os.uname().nodename] or started == "-":
        return None
    return _started(int(pid)) == started


def _namespace() -> str:
    """Containers on a host's network share its name, but do not see one another's processes."""
    with suppress(OSError):
        return str(Path("/proc/self/ns/pid").stat().st_ino)
    return "-"


def _started(pid: int) -> str:
    """When a live process began, which tells it from a later one with its number; else "-"."""
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return "-" if fields[0] in "ZX" else fields[19]
    return "-"
