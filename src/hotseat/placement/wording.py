"""Numbers and lists as they stand in a sentence."""

from collections.abc import Iterable

_NAMES_SHOWN = 3


def counted(number: float, noun: str) -> str:
    """`1 rack`, `3 racks`."""
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def agreeing(number: float, singular: str, plural: str) -> str:
    """`1 has`, `3 have`, `none has`."""
    return f"{number:,.0f} {singular if number == 1 else plural}" if number else f"none {singular}"


def listed(names: Iterable[str]) -> str:
    """`a`, `a and b`, `a, b, c and 4 more`; each name once."""
    words = list(dict.fromkeys(names))
    if len(words) > _NAMES_SHOWN + 1:
        words[_NAMES_SHOWN:] = [f"{len(words) - _NAMES_SHOWN:,} more"]
    *most, last = words
    return f"{', '.join(most)} and {last}" if most else last
