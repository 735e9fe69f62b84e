"""Shows an operation's events as they happen: with a bar on a terminal, as lines in a pipe."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hotseat.cli.render.screen import Screen, one_line, plain, status_text, styled
from hotseat.store.model import Event, EventCode

EVERY_EVENT_UP_TO = 100
"""With more resources than this, only failures and remarks get a line."""
_PIPE_SECONDS = 5.0


@contextmanager
def progress(screen: Screen, total: int | None = None) -> Iterator[Callable[[Event], None]]:
    lines = _Lines(total)
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda event: _to_pipe(screen, lines, event)
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn
    from rich.text import Text

    columns = SpinnerColumn(), BarColumn(24), MofNCompleteColumn()
    waiting = TextColumn("{task.description}", style="dim", markup=False)
    with Progress(*columns, waiting, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=total)

        def watch(event: Event) -> None:
            if line := lines.take(event):
                bar.console.print(Text.from_ansi(one_line(line)), soft_wrap=True)
            bar.update(task, completed=len(lines.done), description=lines.under_way)

        yield watch


def _to_pipe(screen: Screen, lines: "_Lines", event: Event) -> None:
    if line := lines.take(event):
        screen.say(line)
    elif lines.terse and time.monotonic() - lines.last_said > _PIPE_SECONDS:
        waits = f"; {lines.under_way}" if lines.waiting else ""
        screen.say(f"  {len(lines.done):,} of {lines.total:,} done{waits}")
        lines.last_said = time.monotonic()


class _Lines:
    def __init__(self, total: int | None) -> None:
        self.total = total or 0
        self.terse = self.total > EVERY_EVENT_UP_TO
        self.done: set[str] = set()
        self.last_said = time.monotonic()
        self.waiting: dict[str, str] = {}
        self._made: dict[str, str | None] = {}
        self._begun: dict[str, tuple[str, float]] = {}

    @property
    def under_way(self) -> str:
        """The longest wait, or else what has begun last."""
        waits = (f"{address}: {what}" for address, what in self.waiting.items())
        first = next(waits, None) or next(reversed(self._begun), "")
        return plain(first) + (
            f", and {len(self._begun) - 1:,} more" if len(self._begun) > 1 else ""
        )

    def take(self, event: Event) -> str | None:
        """The line for this event, if it is worth one."""
        address, status = event.address, event.status
        if not address:
            cause = f": {plain(event.reason)}" if event.reason else "."
            return f"Rolling back{cause}" if status == "ROLLBACK_IN_PROGRESS" else None
        if event.code is EventCode.WAITING:
            self.waiting[address] = event.reason
            return None if self.terse else f"  {plain(address)}: {styled(event.reason, 'cyan')}"
        self.waiting.pop(address, None)
        begun = self._begun.get(address)
        if status.endswith("IN_PROGRESS"):
            self._begun[address] = begun if begun and begun[0] == status else (status, event.time)
            is_remark = begun is not None and begun[0] == status and event.reason
            return f"  {plain(address)}: {styled(event.reason, 'cyan')}" if is_remark else None
        if status == "CREATE_COMPLETE" and event.reason and not begun:
            return f"  {plain(address)}: {styled(event.reason, 'cyan')}"
        self._begun.pop(address, None)
        self.done.add(address)
        if event.code is EventCode.STOPPED:
            return None
        if self.terse and not status.endswith("FAILED"):
            return None
        took = event.time - begun[1] if begun else 0
        remarks = [f"{took:.0f} s"] * (took >= 1) + [event.reason] * bool(event.reason)
        if status == "CREATE_COMPLETE":
            self._made[address] = event.physical_id
        elif status.startswith("DELETE") and address in self._made:
            remarks[:0] = ["the old one"] * (self._made[address] != event.physical_id)
        remark = (
            styled(f"  {'; '.join(remarks)}", dim=not status.endswith("FAILED")) if remarks else ""
        )
        return f"  {status_text(status)}  {plain(address)}{remark}"
