"""Users' regular expressions, under a time limit: `(a|aa)+$` would run for years."""

import re
import warnings
from functools import lru_cache
from typing import Any

from hotseat import budget
from hotseat.template import limits

_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{(\d+)(?:,\d*)?\}|.", re.DOTALL)


class Pattern:
    """Its methods are those of `re.Pattern`, and raise TimeoutError."""

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled

    def fullmatch(self, text: str) -> Any:
        return self._compiled.fullmatch(text, timeout=_timeout())

    def search(self, text: str) -> Any:
        return self._compiled.search(text, timeout=_timeout())

    def finditer(self, text: str) -> Any:
        return list(self._compiled.finditer(text, timeout=_timeout()))

    def split(self, text: str, most: int = 0) -> Any:
        return self._compiled.split(text, most, timeout=_timeout())

    def sub(self, replacement: Any, text: str, most: int = 0) -> Any:
        return self._compiled.sub(replacement, text, most, timeout=_timeout())


def _timeout() -> float:
    budget.check()
    return limits.PATTERN_SECONDS


@lru_cache(maxsize=256)
def compile_pattern(pattern: str, flags: int = 0) -> Pattern:
    """Raises ValueError. The syntax is Python's, as in Heat."""
    import regex

    budget.check()
    if _unrolled_length(pattern) > limits.PATTERN_LENGTH:
        raise ValueError(f"it repeats more than the limit of {limits.PATTERN_LENGTH:,} items")
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern, flags)
        return Pattern(regex.compile(pattern, flags))
    except (re.error, regex.error, RecursionError, OverflowError) as fault:
        raise ValueError(f"it is no regular expression: {fault}") from None


def _unrolled_length(pattern: str) -> int:
    """The library writes out `x{1000}` in full, and so also `((x{1000}){1000}){1000}`."""
    groups, last = [0], 0
    for token in _TOKEN.finditer(pattern[: limits.PATTERN_LENGTH * 10]):
        if token[0] == "(":
            groups.append(0)
            continue
        if token[1]:
            last *= max(int(token[1][:12]) - 1, 0)
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
        groups[-1] += last
    return sum(groups)
