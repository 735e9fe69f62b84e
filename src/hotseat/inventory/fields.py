"""Checked access to the maps of an inventory file, whatever format they were read from."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

from hotseat.diagnostics import Location, Problems, did_you_mean
from hotseat.template.positions import spelling

LARGEST = 10**12
"""Keeps the sum over every host of a cloud within the solver's 64-bit integers."""

REMARKS = frozenset({"description", "comment", "notes"})
"""Keys that any map may carry for its human readers."""

_DECIMAL = re.compile(r"([-+]?(?:\d{1,20}\.?\d{0,20}|\.\d{1,20})(?:[eE][-+]?\d{1,2})?) ?(%?)")
_FLAGS = dict.fromkeys(("true", "yes", "y", "on", "1", "enabled"), True) | dict.fromkeys(
    ("false", "no", "n", "off", "0", "disabled"), False
)


@dataclass(frozen=True, slots=True)
class Fields:
    """One map. A bad value is reported and read as None, so that reading can go on."""

    values: Mapping[Any, Any]
    subject: str
    """What messages call it: `host 'r1h1'`."""
    problems: Problems
    locate: Callable[[Any, Any], Location]
    """Where a key or index of a map or list stands; for the key None, the whole of it."""

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def about(self, subject: str, values: Mapping[Any, Any] | None = None) -> "Fields":
        return Fields(
            self.values if values is None else values, subject, self.problems, self.locate
        )

    def error(self, key: Any, message: str, hint: str | None = None) -> None:
        where = self.locate(self.values, key if key in self.values else None)
        self.problems.error(where, f"{self.subject}: {message}", hint)

    def warn(self, key: Any, message: str) -> None:
        self.problems.warn(self.locate(self.values, key), f"{self.subject}: {message}")

    def expect(self, key: Any, wanted: str, hint: str | None = None) -> None:
        self.error(key, f"{key} must be {wanted}, not {describe(self.get(key))}", hint)

    def check_keys(self, known: Collection[str], required: Collection[str] = ()) -> None:
        hints = []
        for key in self.values:
            if key not in known and key not in REMARKS:
                hints.append(did_you_mean(key, known))
                self.error(key, f"unknown key {key!r}", hints[-1] or f"known: {', '.join(known)}")
        for key in required:
            # A misspelt key is one mistake, not two.
            if key not in self and did_you_mean(key, [key]) not in hints:
                self.error(key, f"{key} is missing")

    def get(self, key: Any) -> Any:
        return _as_written(self.values, key) if key in self.values else None

    def text(self, key: Any) -> str | None:
        value = self.get(key)
        if value is not None and not is_text(value):
            self.expect(key, "text", "put it in quotes" if isinstance(value, bool) else None)
            return None
        return None if value is None else str(value).strip() or None

    def flag(self, key: str, default: bool) -> bool:
        if key not in self:
            return default
        flag = _FLAGS.get(str(self.values[key]).lower())
        if flag is None:
            self.expect(key, "true or false")
        return bool(flag)

    def whole(self, key: Any, least: int = 0) -> int | None:
        value = self.get(key)
        if value is None or (type(value) is int and least <= value <= LARGEST):
            return value
        number = _decimal(value)
        if number is None or number.denominator != 1 or number < least or "%" in str(value):
            self.expect(key, "a whole number" + (f", {least} or more" if least >= 0 else ""))
        elif number > LARGEST:
            self.expect(key, f"at most {LARGEST:,}")
        else:
            return int(number)
        return None

    def ratio(self, key: Any, wanted: str, is_valid: Callable[[Fraction], bool]) -> Fraction | None:
        """Exactly the decimal that was written: 100 x 1.15 is 115, where floats give 114."""
        if key not in self:
            return None
        number = _decimal(self.get(key))
        if number is None or not is_valid(number):
            self.expect(key, wanted)
            return None
        return number

    def section(self, key: Any, example: str | None = None) -> "Fields":
        """The map under a key; an empty one if there is none."""
        value = self.values.get(key)
        if value is not None and not isinstance(value, Mapping):
            self.expect(key, "a map", example and f"such as {example}")
        return self.about(f"{self.subject}, {key}", value if isinstance(value, Mapping) else {})

    def labels(self, key: str) -> dict[str, str]:
        """A map of text to text, as Nova keeps metadata: `true` and 4 are text too."""
        section = self.section(key)
        labels = {}
        for name in section.values:
            value = section.get(name)
            text = str(value).lower() if isinstance(value, bool) else section.text(name)
            labels[str(name)] = text or ""
        return labels

    def names(self, key: str) -> list[str]:
        """A list of names, or one text that holds them with commas between."""
        value = self.get(key)
        if is_text(value):
            value = re.split(r"[,;|]", str(value))
        elif isinstance(value, list):
            value = [_as_written(value, index) for index in range(len(value))]
        if isinstance(value, list) and all(map(is_text, value)):
            return [name for item in value if (name := str(item).strip())]
        if value is not None:
            self.expect(key, "a list of names")
        return []

    def entries(self, key: str, noun: str) -> Iterator[tuple[str, "Fields"]]:
        """Named things: a map by name, a list of maps with a name, or a list of names."""
        things = self.values.get(key)
        if isinstance(things, Mapping):
            listing = self.section(key)
            for name in things:
                if things[name] is None or isinstance(things[name], Mapping):
                    subject = f"{noun} {str(name)!r}"
                    yield str(name), self._entry(things, name, subject)
                else:
                    listing.expect(name, "a map")
        elif isinstance(things, list):
            yield from self._listed_entries(things, noun)
        elif things is not None:
            self.expect(key, "a list or a map")

    def _listed_entries(self, things: list[Any], noun: str) -> Iterator[tuple[str, "Fields"]]:
        seen: dict[str, int] = {}
        for index in range(len(things)):
            thing = _as_written(things, index)
            entry = self._entry(things, index, f"{noun} number {index + 1}")
            name = str(thing) if is_text(thing) else entry.text("name")
            if not is_text(thing) and not isinstance(thing, Mapping):
                entry.error(None, f"it must be a map, not {describe(thing)}")
            elif not name:
                if entry.values.get("name") is None or is_text(entry.values["name"]):
                    entry.error(None, "name is missing")
            elif seen.setdefault(name, index) != index:
                first = self.locate(things, seen[name]).line
                entry.about(f"{noun} {name!r}").error("name", f"already listed on line {first}")
            else:
                yield name, entry.about(f"{noun} {name!r}")

    def _entry(self, things: Any, key: Any, subject: str) -> "Fields":
        if isinstance(things[key], Mapping) and things[key]:
            return self.about(subject, things[key])
        return Fields({}, subject, self.problems, lambda *_: self.locate(things, key))


def is_text(value: object) -> bool:
    """Numbers count, as in `rack: 5`."""
    return isinstance(value, str | int | float) and not isinstance(value, bool)


def describe(value: object) -> str:
    if isinstance(value, Mapping | list):
        return "a list" if isinstance(value, list) else "a map"
    if value is None or isinstance(value, bool):
        return {None: "empty", True: "true", False: "false"}[value]
    text = repr(value)
    return text if len(text) <= 40 else f"{text[:37]}..."


def _as_written(container: Any, key: Any) -> Any:
    """YAML would make 8 of rack `010`, and false of zone `NO`."""
    return spelling(container, key) or container[key]


def _decimal(value: object) -> Fraction | None:
    # `str` of a float is the shortest text that reads as it, which is the text that was written.
    return _parse_decimal(str(value).strip()) if is_text(value) else None


@lru_cache(maxsize=256)
def _parse_decimal(text: str) -> Fraction | None:
    match = _DECIMAL.fullmatch(text)
    return Fraction(match[1]) / (100 if match[2] else 1) if match else None
