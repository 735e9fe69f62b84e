"""Runs yaql expressions within limits of time and memory."""

import json
import re
import threading
import time
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import yaql
from yaql.language import contexts, conventions, exceptions
from yaql.standard_library import regex

from hotseat import budget
from hotseat.template import limits, tally
from hotseat.template.functions.base import Misuse
from hotseat.template.patterns import compile_pattern
from hotseat.template.values import Value

_parser_lock = threading.Lock()
_running = threading.local()
_BYTES_PER_CHARACTER = 4
"""What JSON takes once it is read."""
_DIGIT = 100
"""What a bit of a number counts for, in bytes: arithmetic slows long before memory runs out."""


class _TimedContext(contexts.Context):  # type: ignore[misc]
    """Every step of an expression looks up a function, so that is where time is checked."""

    def collect_functions(self, *arguments: Any, **options: Any) -> Any:
        budget.check()
        if time.thread_time() > _running.deadline:
            raise Misuse(f"the expression runs longer than the limit of {limits.YAQL_SECONDS} s")
        return super().collect_functions(*arguments, **options)


@cache
def _engine() -> Any:
    options = {"yaql.limitIterators": limits.YAQL_ITEMS, "yaql.memoryQuota": limits.YAQL_BYTES}
    return yaql.YaqlFactory().create(options=options)


def _bits(number: Any) -> int:
    return number.bit_length() if isinstance(number, int) else 0


def _whole(number: Any) -> int:
    return number if isinstance(number, int) else 0


def _replaced_size(text: Any, old: Any, new: Any, *rest: Any) -> int:
    if not isinstance(text, str):
        return 0
    if isinstance(new, Mapping):  # `old` is then the function that makes text of a value.
        for key, value in new.items():
            if (size := _replaced_size(text, old(key), old(value))) > limits.YAQL_BYTES:
                return size
            text = text.replace(old(key), old(value), *rest)
        return len(text)
    return text.count(old) * len(new) if isinstance(old, str) and isinstance(new, str) else 0


# The library checks a result's size once it is made. These could take too long to make.
_COSTS: Mapping[str, Callable[..., int]] = {
    "pow": lambda a, b, c=None: _DIGIT * (_bits(b) * _bits(c) if c else _whole(b) * (_bits(a) - 1)),
    "round": lambda number, digits=0: _DIGIT * -_whole(digits),
    "shiftBitsLeft": lambda number, bits: _DIGIT * _whole(bits),
    "#operator_*": lambda a, b, *rest: _DIGIT * (_bits(a) + _bits(b)),
    "replace": _replaced_size,
}


def _guarded(function: Callable[..., Any], cost: Callable[..., int]) -> Callable[..., Any]:
    def guarded(*arguments: Any) -> Any:
        if cost(*arguments) > limits.YAQL_BYTES:
            raise MemoryError
        return function(*arguments)

    return guarded


def _timed(function: Callable[..., Any]) -> Callable[..., Any]:
    """Hand the library's function a pattern with a time limit in place of its own."""

    def timed(*arguments: Any) -> Any:
        return function(
            *(
                compile_pattern(each.pattern, each.flags) if isinstance(each, re.Pattern) else each
                for each in arguments
            )
        )

    return timed


def _matches(text: str, pattern: str) -> bool:
    return compile_pattern(pattern).search(text) is not None


_WITH_PATTERNS = (
    "matches",
    "search",
    "searchAll",
    "split",
    "replace",
    "replaceBy",
    "#operator_=~",
    "#operator_!~",
)
_WITH_PATTERNS_AS_TEXT = {
    regex.matches_: _matches,
    regex.matches_operator_string: _matches,
    regex.not_matches_operator_string: lambda text, pattern: not _matches(text, pattern),
}


@cache
def _library() -> Any:
    root = _TimedContext(convention=conventions.CamelCaseConvention())
    context = yaql.create_context(context=root)
    for name in {*_COSTS, *_WITH_PATTERNS}:
        for definition in chain(*contexts.Context.collect_functions(context, name)):
            function = definition.payload
            if name in _WITH_PATTERNS:
                function = _WITH_PATTERNS_AS_TEXT.get(function) or _timed(function)
            definition.payload = _guarded(function, _COSTS[name]) if name in _COSTS else function
    return context


@lru_cache(maxsize=1024)
def parse(expression: str) -> Any:
    if len(expression) > limits.YAQL_CHARACTERS:
        raise Misuse(f"the expression is longer than {limits.YAQL_CHARACTERS:,} characters")
    try:
        with _parser_lock:
            return _engine()(expression)
    except exceptions.YaqlParsingException as error:
        where = "its end" if error.position is None else f"character {error.position + 1}"
        raise Misuse(f"the expression has a syntax error at {where}") from None
    except (ValueError, RecursionError):
        raise Misuse("the expression cannot be read") from None


def run(expression: str, data: Value) -> Value:
    statement = parse(expression)
    context = _library().create_child_context()
    _running.deadline = time.thread_time() + limits.YAQL_SECONDS
    try:
        text = json.dumps(statement.evaluate({"data": data}, context), default=_as_json)
        tally.count_made(len(text) * _BYTES_PER_CHARACTER)
        return json.loads(text)
    except (Misuse, budget.OverBudget):
        raise
    except Exception as error:  # noqa: BLE001  (an expression can raise whatever Python can)
        raise Misuse(_explain(error, expression)) from None


def _as_json(value: Any) -> Value:
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    return value.strftime("%Y-%m-%dT%H:%M:%S.%f") if hasattr(value, "strftime") else str(value)


def _explain(error: Exception, expression: str) -> str:
    """The library's own messages quote the data, which may be secret."""
    if isinstance(error, exceptions.CollectionTooLargeException):
        return f"a collection is longer than the limit of {limits.YAQL_ITEMS:,} items"
    if isinstance(error, exceptions.MemoryQuotaExceededException | MemoryError):
        size = f"{limits.YAQL_BYTES >> 20} MiB, or {limits.YAQL_BYTES // _DIGIT:,} bits"
        return f"a value is larger than the limit of {size}"
    if isinstance(error, exceptions.ResolutionError) and (name := re.search('"(.*?)"', str(error))):
        called = name[1].removeprefix("#operator_")
        if "Registered" in type(error).__name__:
            return f"there is no function {called!r}"
        return f"{called!r} does not take arguments of these types"
    if isinstance(error, KeyError):
        named = error.args and str(error.args[0]) in expression
        return f"the data has no key {error.args[0]!r}" if named else "the data lacks a key"
    causes = {
        TimeoutError: f"a pattern runs longer than the limit of {limits.PATTERN_SECONDS} s",
        ZeroDivisionError: "division by zero",
        IndexError: "an index is out of range",
        StopIteration: "a collection has too few or too many items",
        RecursionError: "the expression is nested too deeply",
    }
    return causes.get(type(error), f"the expression fails on its data ({type(error).__name__})")
