"""Checked access to the maps of an inventory file, whatever format they were read from."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

from hotseat.diagnostics import Location, Problems, did_you_mean
from hotseat.inventory.invisibles import CONTROL, as_seen
from hotseat.inventory.units import BadUnit, is_size, size_of, split_unit, worth
from hotseat.template.positions import spelling

LARGEST = 10**12
"""Keeps the sum over every host of a cloud within the solver's 64-bit integers."""

REMARKS = frozenset({"description", "comment", "notes"})
"""Keys that any map may carry for its human readers."""

TWO_READINGS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
"""Thousands in one country, and a fraction in another."""

_SPACED = re.compile(r"[1-9]\d{0,2}( \d{3})+")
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
                hint = self.spelling_hint(key, known) or hints[-1] or f"known: {', '.join(known)}"
                self.error(key, f"unknown key {key!r}", hint)
        for key in required:
            # A misspelt key is one mistake, not two.
            if key not in self and did_you_mean(key, [key]) not in hints:
                self.error(key, f"{key} is missing")

    def spelling_hint(self, key: Any, known: Collection[str]) -> str | None:
        """Where "did you mean" would mislead: `ram_gb: 64` must not become `ram_mb: 64`."""
        if as_seen(str(key)) != str(key):
            return "it holds a no-break space or an invisible character"
        stem, _, unit = str(key).rpartition("_")
        meant = next((one for one in known if one.startswith(f"{stem}_") and size_of(one)), None)
        if meant and is_size(unit) and _decimal(self.get(key)) is not None:
            return f"the unit goes with the value, as in {meant}: {self.get(key)} {unit.upper()}"
        return None

    def get(self, key: Any) -> Any:
        return _as_written(self.values, key) if key in self.values else None

    def text(self, key: Any) -> str | None:
        value = self.get(key)
        if value is not None and not is_text(value):
            self.expect(key, "text", "put it in quotes" if isinstance(value, bool) else None)
            return None
        if isinstance(value, str) and (found := CONTROL.search(value)):
            self.error(key, f"{key} holds the invisible character U+{ord(found[0]):04X}")
        return None if value is None else str(value).strip() or None

    def flag(self, key: str, default: bool) -> bool:
        if key not in self:
            return default
        flag = _FLAGS.get(as_seen(str(self.values[key])).strip().lower())
        if flag is None:
            self.expect(key, "true or false")
        return bool(flag)

    def whole(self, key: Any, least: int = 0) -> int | None:
        value = self.get(key)
        if value is None or (type(value) is int and least <= value <= LARGEST):
            return value
        try:
            number = _amount(value, key)
        except BadUnit as bad:
            self.error(key, f"{key} cannot be {describe(value)}: {bad.cause}", bad.hint)
            return None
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
            labels[as_seen(str(name)).strip()] = text or ""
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
            listing, names = self.section(key), set()
            for name in things:
                if things[name] is None or isinstance(things[name], Mapping):
                    seen = as_seen(str(name)).strip()
                    if seen in names:
                        listing.error(
                            name, f"{seen!r} is listed twice, but for invisible characters"
                        )
                    names.add(seen)
                    yield seen, self._entry(things, name, f"{noun} {seen!r}")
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
            name = str(thing).strip() if is_text(thing) else entry.text("name")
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
    value = spelling(container, key) or container[key]
    return as_seen(value) if isinstance(value, str) else value  # An escape may hide one.


def _amount(value: object, key: object) -> Fraction | None:
    """In the key's own unit. Raises BadUnit."""
    written, unit = split_unit(value) if isinstance(value, str) else (value, None)
    if isinstance(written, str) and _SPACED.fullmatch(written.strip()):
        written = written.replace(" ", "")
    if unit is None:
        return _decimal(written)
    factor = worth(unit, key)
    if TWO_READINGS.fullmatch(str(written)):
        digits = re.sub(r"\D", "", str(written))
        raise BadUnit(f"it could be {digits} or a decimal number", "write it in digits alone")
    if (number := _decimal(written)) is None:
        return None
    if (number * factor).denominator != 1 and (size := size_of(key)):
        raise BadUnit(f"that is {float(number * factor):,.10g} {size.unit}, and no whole number")
    return number * factor


def _decimal(value: object) -> Fraction | None:
    # `str` of a float is the shortest text that reads as it, which is the text that was written.
    return _parse_decimal(str(value).strip()) if is_text(value) else None


@lru_cache(maxsize=256)
def _parse_decimal(text: str) -> Fraction | None:
    match = _DECIMAL.fullmatch(text)
    return Fraction(match[1]) / (100 if match[2] else 1) if match else None
