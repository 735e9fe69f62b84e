"""What one piece of work may use as a whole, and the points at which it lets others go first.

Python cannot stop a thread, so long loops call `check` or `give_way` as they go.
"""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from hotseat.diagnostics import InvalidInput

T = TypeVar("T")
_LOOK_SECONDS = 0.001
"""Reading a thread's CPU time takes a system call, so it is done no more often."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Budget:
    """By default, that of a command."""

    cpu_seconds: float = math.inf
    resources: int = 500_000
    value_bytes: int = 512 << 20
    """All that a stack's functions make."""
    bytes_per_resource: int = 16 << 10
    """What each resource adds to that."""
    stack_bytes: float = math.inf
    """All that its resources and outputs hold."""


class OverBudget(InvalidInput):
    pass


@dataclass(slots=True)
class _Meter:
    budget: Budget
    report: Callable[[float], None]
    rest: Callable[[], None]
    used: float = 0.0
    next_look: float = 0.0

    def look(self) -> None:
        if time.monotonic() >= self.next_look:
            spent = _spent_since_last_look()
            self.used += spent
            self.report(spent)
            self.rest()
            self.next_look = time.monotonic() + _LOOK_SECONDS


_meter: ContextVar[_Meter | None] = ContextVar("meter", default=None)
_thread = threading.local()
_OF_A_COMMAND = Budget()


def _spent_since_last_look() -> float:
    before, _thread.seconds = getattr(_thread, "seconds", 0.0), time.thread_time()
    return float(_thread.seconds - before)


@contextmanager
def metering(
    budget: Budget,
    report: Callable[[float], None] = lambda seconds: None,
    rest: Callable[[], None] = lambda: None,
) -> Iterator[None]:
    """`report` is told the seconds of CPU as they are used, and `rest` may make the work wait."""
    _spent_since_last_look()
    reset = _meter.set(_Meter(budget, report, rest))
    try:
        yield
    finally:
        _meter.reset(reset)
        report(_spent_since_last_look())


def current() -> Budget:
    return meter.budget if (meter := _meter.get()) else _OF_A_COMMAND


def give_way() -> None:
    if meter := _meter.get():
        meter.look()


def giving_way(items: Iterable[T]) -> Iterator[T]:
    for item in items:
        give_way()
        yield item


def check() -> None:
    """The same where nothing has been changed yet, so that it may raise OverBudget."""
    if meter := _meter.get():
        meter.look()
        if meter.used > (most := meter.budget.cpu_seconds):
            raise OverBudget.because(f"the request takes more than its {most:g} seconds of CPU")
