"""Runs yaql expressions within limits of time and memory."""

import collections.abc  # noqa: F401  (yaql uses it without importing it)
import json
import re
import threading
import time
from functools import cache, lru_cache
from typing import Any

import yaql
from yaql.language import contexts, conventions, exceptions

from hotseat.template import limits
from hotseat.template.functions.base import Misuse
from hotseat.template.values import Value

_parser_lock = threading.Lock()
_running = threading.local()


class _TimedContext(contexts.Context):  # type: ignore[misc]
    """Every step of an expression looks up a function, so that is where time is checked."""

    def collect_functions(self, *arguments: Any, **options: Any) -> Any:
        if time.thread_time() > _running.deadline:
            raise Misuse(f"the expression runs longer than the limit of {limits.YAQL_SECONDS} s")
        return super().collect_functions(*arguments, **options)


@cache
def _engine() -> Any:
    options = {"yaql.limitIterators": limits.YAQL_ITEMS, "yaql.memoryQuota": limits.YAQL_BYTES}
    return yaql.YaqlFactory().create(options=options)


@cache
def _library() -> Any:
    return yaql.create_context(context=_TimedContext(convention=conventions.CamelCaseConvention()))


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
        return json.loads(json.dumps(statement.evaluate({"data": data}, context), default=_as_json))
    except Misuse:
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
        return f"a value is larger than the limit of {limits.YAQL_BYTES >> 20} MiB"
    if isinstance(error, exceptions.ResolutionError) and (name := re.search('"(.*?)"', str(error))):
        called = name[1].removeprefix("#operator_")
        if "Registered" in type(error).__name__:
            return f"there is no function {called!r}"
        return f"{called!r} does not take arguments of these types"
    if isinstance(error, KeyError):
        named = error.args and str(error.args[0]) in expression
        return f"the data has no key {error.args[0]!r}" if named else "the data lacks a key"
    causes = {
        ZeroDivisionError: "division by zero",
        IndexError: "an index is out of range",
        StopIteration: "a collection has too few or too many items",
        RecursionError: "the expression is nested too deeply",
    }
    return causes.get(type(error), f"the expression fails on its data ({type(error).__name__})")
