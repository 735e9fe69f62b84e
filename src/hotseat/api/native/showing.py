"""The heading of a stack's documents, and the numbers that a request may give."""

from typing import Any

from hotseat.api.errors import BadRequest
from hotseat.api.http.request import Call
from hotseat.engine.views.stack import summary
from hotseat.store.model import Stack

PREFIX = "/hotseat/v1"


def heading(stack: Stack) -> dict[str, Any]:
    """Its `revision` rises with every change, so a client knows when to look again."""
    return summary(stack) | {
        "project": stack.owner,
        "description": stack.description,
        "revision": stack.revision,
    }


def whole_in_query(call: Call, name: str, default: int, allowed: range) -> int:
    text = call.query.get(name, str(default))
    if not (text.isdecimal() and len(text) <= len(str(allowed.stop)) and int(text) in allowed):
        raise BadRequest(f"{name} must be a whole number from {allowed[0]} to {allowed[-1]:,}")
    return int(text)


def number_in_body(call: Call, name: str) -> float:
    value = call.body.get(name)
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300:
        raise BadRequest(f"{name} must be a finite number")
    return value
