"""A user's mistakes: where they are, what is wrong, and what to try."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NotRequired, TypedDict


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTICE = "notice"


class Code(StrEnum):
    """The mistakes that a program tells apart. A message is for people, and may be reworded."""

    UNKNOWN_PARAMETER = "unknown parameter"
    UNKNOWN_SECTION = "unknown section"
    UNKNOWN_TYPE = "unknown type"
    UNKNOWN_VERSION = "unknown version"
    STRAY_PROPERTY = "stray property"
    """One that is given to a nested template, which has no such parameter."""
    SELF_INCLUSION = "self-inclusion"
    UNREADABLE_FILE = "unreadable file"


@dataclass(frozen=True, slots=True)
class Location:
    """A place in a file. Lines and columns count from 1; 0 means the file as a whole."""

    file: str
    line: int = 0
    column: int = 0
    source: str = field(default="", compare=False, repr=False)
    """The file's text. Leave it out where the line may hold a secret."""

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)

    @property
    def source_line(self) -> str | None:
        lines = self.source.split("\n", self.line)
        return lines[self.line - 1] if self.source and 0 < self.line <= len(lines) else None


class IncludedFrom(TypedDict):
    file: str
    line: int


class DiagnosticView(TypedDict):
    file: str | None
    line: int | None
    column: int | None
    message: str
    hint: str | None
    included_from: list[IncludedFrom]
    source: NotRequired[str | None]


@dataclass(frozen=True, slots=True)
class Diagnostic:
    severity: Severity
    message: str
    location: Location | None = None
    hint: str | None = None
    trail: tuple[Location, ...] = field(default=(), compare=False)
    """The resources that led to this file, innermost first."""
    code: Code | None = field(default=None, compare=False)
    subject: str = field(default="", compare=False)
    """The name that the code is about."""

    def __str__(self) -> str:
        text = f"{self.location}: {self.message}" if self.location else self.message
        return f"{text} ({self.hint})" if self.hint else text

    def to_json(self) -> DiagnosticView:
        where = self.location
        return {
            "file": where.file if where else None,
            "line": (where.line or None) if where else None,
            "column": (where.column or None) if where else None,
            "message": self.message,
            "hint": self.hint,
            "included_from": [{"file": step.file, "line": step.line} for step in self.trail],
        }


class InvalidInput(Exception):
    """The input was refused, and nothing was touched."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = list(diagnostics)
        super().__init__("; ".join(map(str, self.errors)))

    @classmethod
    def because(
        cls, message: str, location: Location | None = None, hint: str | None = None
    ) -> "InvalidInput":
        return cls([Diagnostic(Severity.ERROR, message, location, hint)])

    @property
    def errors(self) -> list[Diagnostic]:
        return [found for found in self.diagnostics if found.severity is Severity.ERROR]


class CannotProceed(Exception):
    """The input is sound, but the work cannot be done now. The message is for the user."""


class Problems:
    """Collects diagnostics so that one run reports them all, and each only once."""

    def __init__(self) -> None:
        self._found: dict[Diagnostic, None] = {}
        self._trail: tuple[Location, ...] = ()
        self._edit: Callable[[str], str] | None = None
        self.error_count = 0
        """Counts repeats too, so a rise shows that the work in between went wrong."""

    def __iter__(self) -> Iterator[Diagnostic]:
        return iter(self._found)

    def add(
        self,
        severity: Severity,
        location: Location | None,
        message: str,
        hint: str | None = None,
        code: Code | None = None,
        subject: str = "",
    ) -> None:
        self.error_count += severity is Severity.ERROR
        found = Diagnostic(severity, message, location, hint, self._trail, code, subject)
        self._found.setdefault(_edited(found, self._edit) if self._edit else found)

    def error(
        self,
        location: Location | None,
        message: str,
        hint: str | None = None,
        code: Code | None = None,
        subject: str = "",
    ) -> None:
        self.add(Severity.ERROR, location, message, hint, code, subject)

    def error_once(self, location: Location | None, message: str, code: Code | None = None) -> None:
        """For a fault that is met along several ways, and is best shown at the first."""
        if any(found.message == message and found.severity is Severity.ERROR for found in self):
            self.error_count += 1
        else:
            self.error(location, message, code=code)

    def warn(self, location: Location | None, message: str, hint: str | None = None) -> None:
        self.add(Severity.WARNING, location, message, hint)

    def notice(self, location: Location | None, message: str, hint: str | None = None) -> None:
        self.add(Severity.NOTICE, location, message, hint)

    @contextmanager
    def included_from(self, location: Location) -> Iterator[None]:
        """Mark what is found meanwhile as reached through the resource at `location`."""
        outer, self._trail = self._trail, (location, *self._trail)
        try:
            yield
        finally:
            self._trail = outer

    def rewrite(self, edit: Callable[[str], str]) -> None:
        """Pass every message and hint through `edit`, later ones too.

        A source line that it would change is not quoted.
        """
        self._edit = edit
        self._found = dict.fromkeys(_edited(found, edit) for found in self._found)

    def merge(self, other: "Problems") -> None:
        self._found |= other._found
        self.error_count += other.error_count

    def extend(self, diagnostics: Iterable[Diagnostic]) -> None:
        for found in diagnostics:
            self.error_count += found.severity is Severity.ERROR
            self._found.setdefault(found)

    def raise_errors(self) -> None:
        if self.error_count:
            raise InvalidInput(self)


def _edited(found: Diagnostic, edit: Callable[[str], str]) -> Diagnostic:
    at, hint = found.location, found.hint and edit(found.hint)
    if at and (line := at.source_line) and edit(line) != line:
        at = replace(at, source="")
    message, subject = edit(found.message), edit(found.subject)
    return replace(found, message=message, location=at, hint=hint, subject=subject)


def did_you_mean(word: object, choices: Iterable[str]) -> str | None:
    """A hint that names the closest choice, if one is close."""
    import difflib

    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(str(word).lower(), by_lower, n=1, cutoff=0.7)
    return f"did you mean {by_lower[close[0]]!r}?" if close else None
