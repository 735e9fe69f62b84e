"""Turns what stopped a command into a message, a JSON document and an exit status."""

import sqlite3

import click

from hotseat.cli.render.screen import Screen, Status, diagnostics_json
from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import CannotProceed, Diagnostic, InvalidInput, Severity

_INTERRUPTED = 130


def report_failure(screen: Screen, error: BaseException) -> int | None:
    """None for a bug, which keeps its traceback."""
    match error:
        case click.exceptions.NoArgsIsHelpError():
            screen.say(*error.format_message().splitlines())
            return Status.INVALID
        case InvalidInput():
            return _report(screen, error.diagnostics, Status.INVALID)
        case click.UsageError():
            hint = f"see `{error.ctx.command_path} --help`" if error.ctx else None
            message = error.format_message().replace("\n\t", " ")  # click's list of choices.
            return _report(screen, [_error(message, hint)], Status.INVALID)
        case click.Abort() if not isinstance(error.__context__, KeyboardInterrupt):
            return _report(screen, [_error("declined; nothing was touched")], Status.FAILED)
        case click.Abort() | KeyboardInterrupt():
            _report(screen, [_error("interrupted", screen.advice)], Status.FAILED)
            return _INTERRUPTED
        case CannotProceed() | CloudError():
            return _report(screen, [_error(str(error))], Status.FAILED)
        case sqlite3.DatabaseError():
            return _report(screen, [_error(f"the embedded cloud failed: {error}")], Status.FAILED)
        case OSError() if error.errno is not None:
            where = f"{error.filename}: " if error.filename else ""
            return _report(screen, [_error(f"{where}{error.strerror}")], Status.FAILED)
    return None


def _error(message: str, hint: str | None = None) -> Diagnostic:
    return Diagnostic(Severity.ERROR, message, hint=hint)


def _report(screen: Screen, found: list[Diagnostic], status: Status) -> Status:
    screen.diagnostics(found)
    screen.answer(diagnostics_json(found), lambda: None)
    return status
