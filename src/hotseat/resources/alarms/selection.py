"""Which servers' samples an alarm counts: Gnocchi's search filters, on what Nova shows."""

import json
import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from hotseat.resources.alarms.samples import COMPARISONS

Facts = Mapping[str, Any]
Filter = Callable[[Facts], bool]

_SYMBOLS = {"=": "eq", "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_METADATA = re.compile(r"(?:metadata\.)?(?:user_metadata\.|metering\.)?")
_MAX_DEPTH = 20


def facts_of(server: Facts) -> Facts:
    """Ceilometer passes `metering.server_group` on as `server_group`, and other keys likewise."""
    own = {
        "display_name": server.get("name"),
        "project_id": server.get("tenant_id"),
        "host": server.get("host"),
        "flavor_name": (server.get("flavor") or {}).get("original_name"),
        **dict.fromkeys(("id", "resource_id", "original_resource_id"), server["id"]),
    }
    return {_plain(key): value for key, value in (server.get("metadata") or {}).items()} | own


def metadata_field(key: str) -> str:
    """Ceilometer's name for a key of a server's metadata, however it was written."""
    return f"metadata.user_metadata.{_plain(str(key))}"


def parse_filter(text: str) -> Filter:
    """Raises ValueError."""
    try:
        return filter_of(json.loads(text))
    except (json.JSONDecodeError, RecursionError):
        raise ValueError('it must be JSON, such as {"=": {"server_group": "ID"}}') from None


def filter_of(search: Any, depth: int = 0) -> Filter:
    if search == {}:
        return lambda facts: True
    if not isinstance(search, dict) or len(search) > 1 or depth > _MAX_DEPTH:
        raise ValueError("each part must be a map with one operator")
    ((operator, operand),) = search.items()
    if operator in ("and", "or") and isinstance(operand, list):
        parts, combine = (
            [filter_of(p, depth + 1) for p in operand],
            {"and": all, "or": any}[operator],
        )
        return lambda facts: combine(part(facts) for part in parts)
    if operator == "not":
        inner = filter_of(operand, depth + 1)
        return lambda facts: not inner(facts)
    if not isinstance(operand, dict) or len(operand) != 1:
        raise ValueError(f"{operator!r} needs a map of one attribute to a value")
    ((name, wanted),) = operand.items()
    test = _test(_SYMBOLS.get(operator, str(operator)), wanted)
    return lambda facts: test(facts.get(_plain(name)))


def _test(operator: str, wanted: Any) -> Callable[[Any], bool]:
    if operator == "in" and isinstance(wanted, list):
        return lambda value: value in wanted
    if operator == "like":
        pattern = str(wanted).translate(str.maketrans("%_", "*?"))
        return lambda value: value is not None and fnmatchcase(str(value), pattern)
    if operator not in COMPARISONS:
        raise ValueError(f"the operator {operator!r} is not supported")
    return partial(_compares, operator, wanted)


def _compares(operator: str, wanted: Any, value: Any) -> bool:
    """Metadata is text, but `10` is still more than `9`."""
    if operator in ("eq", "ne"):
        return COMPARISONS[operator](str(value), str(wanted))
    try:
        return COMPARISONS[operator](float(value), float(wanted))
    except (TypeError, ValueError, OverflowError):
        return value is not None and COMPARISONS[operator](str(value), str(wanted))


def _plain(name: str) -> str:
    return _METADATA.sub("", name, count=1)
