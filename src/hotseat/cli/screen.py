"""Where commands write: JSON or text on standard output, all else on standard error."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any

import click

from hotseat.diagnostics import Diagnostic, InvalidInput, Location, Severity

MOST_DIAGNOSTICS = 50
_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTICE: "cyan"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_WIDEST_SOURCE = 120


class Status(IntEnum):
    DONE = 0
    FAILED = 1
    INVALID = 2
    INFEASIBLE = 3
    UNDECIDED = 4


def plain(value: object) -> str:
    """Users' text, with whatever a terminal would obey spelt out."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(value))


def styled(value: object, colour: str | None = None, **style: Any) -> str:
    return click.style(plain(value), fg=colour, **style)


def status_text(status: str) -> str:
    colour = "red" if "FAILED" in status else "yellow" if "PROGRESS" in status else "green"
    return styled(status, "yellow" if status == "ROLLBACK_COMPLETE" else colour)


def shortened(text: str) -> str:
    """With files under the working directory named as the user would name them."""
    if "/" not in text:
        return text
    return re.sub(rf"(?<![\w/.:-]){re.escape(str(Path.cwd()))}/", "", text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def can_ask() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


class Screen:
    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json
        self.status = Status.DONE
        self.advice: str | None = None
        """What to say if the user interrupts."""
        self._unwritten: OSError | None = None

    def answer(self, document: dict[str, Any], render: Callable[[], object]) -> None:
        """The command's result, in the form that was asked for."""
        if self.as_json:
            on_terminal = sys.stdout and sys.stdout.isatty()
            self._put(json.dumps(document, indent=2 if on_terminal else None), err=False)
        else:
            render()

    def write(self, text: str = "") -> None:
        """Text for people. Under --json it goes beside the document, to standard error."""
        self._put(text, err=self.as_json)

    def say(self, text: str = "") -> None:
        self._put(text, err=True)

    def _put(self, text: str, *, err: bool) -> None:
        """A reader that has gone, or a log on a full disk, is no reason to leave work half done."""
        try:
            click.echo(text, err=err)
        except UnicodeEncodeError:
            self._put(text.encode("ascii", "replace").decode(), err=err)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())
            if not (err or isinstance(error, BrokenPipeError)):
                self._unwritten = error

    def finish(self) -> Status:
        """The exit status. An answer that was wanted, and could not be written, is a failure."""
        if self._unwritten is None:
            return self.status
        message = f"cannot write to standard output: {self._unwritten.strerror}"
        self.diagnostics([Diagnostic(Severity.ERROR, message)])
        return self.status or Status.FAILED

    def table(
        self, headers: Sequence[str], rows: Iterable[Sequence[str]], indent: str = ""
    ) -> None:
        """Cells may be styled. A column that is empty throughout is left out."""
        body = [list(row) for row in rows]
        used = (
            [index for index in range(len(body[0])) if any(r[index] for r in body)] if body else []
        )
        lines = ([[styled(header, bold=True) for header in headers]] if headers else []) + body
        widths = {i: max(len(click.unstyle(line[i])) for line in lines) for i in used}
        for line in lines if body else ():
            cells = (line[i] + " " * (widths[i] - len(click.unstyle(line[i]))) for i in used)
            self.write(indent + "  ".join(cells).rstrip())

    def diagnostics(self, found: Iterable[Diagnostic]) -> None:
        """Errors last, where the eye is."""
        ordered = sorted(found, key=lambda each: list(Severity).index(each.severity))
        for each in sorted(ordered[:MOST_DIAGNOSTICS], key=_reading_order):
            self.say(_rendered(each))
        if (more := len(ordered) - MOST_DIAGNOSTICS) > 0:
            self.say(f"... and {more:,} more; --json lists all")

    def confirm(self, question: str, *, yes: bool) -> None:
        """Go on only if the user agrees. Without a terminal that takes --yes."""
        if yes:
            return
        if not can_ask():
            hint = "nothing was touched; add --yes to go ahead"
            raise InvalidInput.because(
                f"there is no terminal on which to ask: {question}", hint=hint
            )
        try:
            agreed = click.confirm(plain(question), err=True)
        except click.Abort:
            self.say()  # Ctrl-C and Ctrl-D leave the cursor behind the question.
            raise
        if not agreed:
            raise click.Abort


def diagnostics_json(found: Iterable[Diagnostic]) -> dict[str, Any]:
    document: dict[str, Any] = {f"{severity}s": [] for severity in Severity}
    for each in found:
        entry = each.to_json()
        entry["message"] = shortened(entry["message"])
        for place in (entry, *entry["included_from"]):
            place["file"] = place["file"] and shortened(place["file"])
        document[f"{each.severity}s"].append(entry)
    return document


def _reading_order(found: Diagnostic) -> tuple[int, str, int]:
    at = found.location or Location("")
    return -list(Severity).index(found.severity), at.file, at.line


def _rendered(found: Diagnostic) -> str:
    colour, at = _COLOURS[found.severity], found.location
    where = f"{styled(shortened(str(at)), bold=True)}: " if at else ""
    lines = [
        f"{where}{styled(found.severity, colour, bold=True)}: {plain(shortened(found.message))}"
    ]
    if at and (source := at.source_line) is not None:
        start = max(at.column - _WIDEST_SOURCE // 2, 0) if len(source) > _WIDEST_SOURCE else 0
        excerpt = source.rstrip()[start : start + _WIDEST_SOURCE].replace("\t", " ")
        lines.append(f"{styled(f'{at.line:>5} |', dim=True)} {plain(excerpt)}")
        if at.column:
            caret = " " * (at.column - 1 - start) + styled("^", colour)
            lines.append(f"{styled('      |', dim=True)} {caret}")
    lines += [styled(f"      = used at {shortened(str(step))}", dim=True) for step in found.trail]
    if found.hint:
        lines.append(f"      = {plain(shortened(found.hint))}")
    return "\n".join(lines)
