"""Where commands write: JSON or text on standard output, all else on standard error."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any

import click

from hotseat.diagnostics import Diagnostic, DiagnosticView, InvalidInput, Location, Severity

MOST_DIAGNOSTICS = 50
_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTICE: "cyan"}
# Controls, separators of lines, surrogates, and what Unicode lets a terminal show as nothing.
_HIDDEN = (
    r"\x00-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b\u200e\u200f"
    r"\u2028-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufeff\uffa0\ufff0-\ufffb\U00013430-\U0001343f"
    r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
# These are spelling in Persian, Indic scripts and emoji. After ASCII they only hide.
_JOINERS = r"\u200c\u200d\ufe00-\ufe0f"
_SPELT_OUT = re.compile(rf"[{_HIDDEN}][{_HIDDEN}{_JOINERS}]*|(?<![^\x00-\x7f])[{_JOINERS}]+")
_STYLE = re.compile(r"(\x1b\[(?:[012]|22|3[1-6])m)")
_WIDEST_SOURCE = 120


class Status(IntEnum):
    DONE = 0
    FAILED = 1
    INVALID = 2
    INFEASIBLE = 3
    UNDECIDED = 4


def plain(value: object) -> str:
    """Users' text on one line, with whatever a terminal would obey or hide spelt out."""
    return _SPELT_OUT.sub(lambda found: ascii(found[0])[1:-1], str(value))


def one_line(text: str) -> str:
    """Plain but for what `styled` adds, so text that missed `plain` can at most colour itself."""
    pieces = _STYLE.split(text)
    pieces[::2] = map(plain, pieces[::2])
    return "".join(pieces)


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


def on_terminal() -> bool:
    return bool(sys.stdout and sys.stdout.isatty())


class Screen:
    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json
        self.status = Status.DONE
        self.advice: str | None = None
        """What to say if the user interrupts."""
        self._unwritten: OSError | None = None

    def answer(self, document: Mapping[str, object], render: Callable[[], object]) -> None:
        """The command's result, in the form that was asked for."""
        if self.as_json:
            self.write_exactly(json.dumps(document, indent=2 if on_terminal() else None))
        else:
            render()

    def write(self, *lines: str) -> None:
        """Lines for people. Under --json they go beside the document, to standard error."""
        self._put("\n".join(map(one_line, lines)), err=self.as_json)

    def say(self, *lines: str) -> None:
        self._put("\n".join(map(one_line, lines)), err=True)

    def write_exactly(self, text: str) -> None:
        """For programs: JSON, a script, or a value that goes into a pipe."""
        self._put(text, err=False, color=True)  # Otherwise click strips what looks like a style.

    def _put(self, text: str, *, err: bool, color: bool | None = None) -> None:
        """A reader that has gone, or a log on a full disk, is no reason to leave work half done."""
        try:
            click.echo(text, err=err, color=color)
        except UnicodeEncodeError:
            self._put(text.encode("ascii", "replace").decode(), err=err, color=color)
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
            self.say(*_rendered(each))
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


def diagnostics_json(found: Iterable[Diagnostic]) -> dict[str, list[DiagnosticView]]:
    document: dict[str, list[DiagnosticView]] = {f"{severity}s": [] for severity in Severity}
    for each in found:
        entry = each.to_json()
        entry["message"] = shortened(entry["message"])
        entry["file"] = entry["file"] and shortened(entry["file"])
        for place in entry["included_from"]:
            place["file"] = shortened(place["file"])
        document[f"{each.severity}s"].append(entry)
    return document


def _reading_order(found: Diagnostic) -> tuple[int, str, int]:
    at = found.location or Location("")
    return -list(Severity).index(found.severity), at.file, at.line


def _rendered(found: Diagnostic) -> list[str]:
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
            before = at.column - 1 - start
            caret = " " * len(plain(excerpt[:before].ljust(before))) + styled("^", colour)
            lines.append(f"{styled('      |', dim=True)} {caret}")
    lines += [styled(f"      = used at {shortened(str(step))}", dim=True) for step in found.trail]
    if found.hint:
        lines.append(f"      = {plain(shortened(found.hint))}")
    return lines


def place_of(resource: Mapping[str, Any]) -> str:
    """Its host, after its region if that is not the stack's own."""
    return "/".join(filter(None, (resource.get("region"), resource.get("host"))))
