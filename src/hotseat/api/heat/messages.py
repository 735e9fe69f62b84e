"""Says things in Heat's words, where its clients and its test suite match on the text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hotseat.api.errors import BadRequest
from hotseat.api.heat.goals import TEMPLATE
from hotseat.budget import OverBudget
from hotseat.diagnostics import Code, Diagnostic, InvalidInput, Location, Problems
from hotseat.engine.stacks.ownership import StackStands
from hotseat.plan.goal import Goal
from hotseat.plan.rules.permissions import NotPermitted
from hotseat.resources.groups.nested import RemoteStack
from hotseat.store.model import Event, EventCode
from hotseat.template.document import load_document
from hotseat.template.positions import COLUMN_BITS, ListNode, MapNode
from hotseat.template.values import select

_NO_PARAMETER = re.compile(r"there is no parameter '([^']*)'")
_NESTED_OUTPUT = re.compile(r"output '([^']*)' of '(?:[^']*/)?([^']*)': ")
_MOST_ERRORS = 50
_ENDINGS = {"IN_PROGRESS": "started", "COMPLETE": "completed successfully", "FAILED": "failed"}


def stack_reason(status: str, reason: str) -> str:
    verb, _, state = status.partition("_")
    return reason or f"Stack {verb} {_ENDINGS[state]}"


def resource_state(event: Event) -> tuple[str, str]:
    """The status and the reason of a resource's event."""
    if not (hook := event.hook):
        return event.status, event.reason or "state changed"
    reason = f"Hook {hook} is cleared"
    if event.code is EventCode.PAUSED:
        reason = f"{hook.partition('-')[2].upper()} paused until {reason}"
    return "INIT_COMPLETE" if hook == "pre-create" else event.status, reason


def output_error(message: str) -> str:
    """An output's error is stored as text alone, so this only rewords what it recognises."""
    message = _NESTED_OUTPUT.sub(r"Error in \2 output \1: ", message)
    return _NO_PARAMETER.sub(r"The Parameter (\1) was not provided.", message)


@contextmanager
def in_heats_words(goal: Goal) -> Iterator[None]:
    """Clients rewrite a template before they send it, so a mistake is named by path, not line."""
    try:
        yield
    except (NotPermitted, StackStands, OverBudget):
        raise
    except InvalidInput as refusal:
        errors = refusal.errors[:_MOST_ERRORS]
        named = {at.file for one in errors for at in (one.location, *one.trail) if at}
        documents = {
            name: load_document(goal.files[name], name, Problems())
            for name in named.intersection(goal.files)
        }
        message = "\n".join(_sentence(one, documents) for one in errors)
        details = [one.to_json() for one in errors]
        raise BadRequest(message, "StackValidationFailed", errors=details) from None


def _sentence(found: Diagnostic, documents: dict[str, Any]) -> str:
    at, hint = found.location, f" ({found.hint})" if found.hint else ""
    path = ".".join(map(str, path_to(at, documents))) if at else ""
    file = "" if at is None or at.file == TEMPLATE else f"{at.file}: "
    if found.code is Code.UNKNOWN_PARAMETER and ".properties." in path:
        sentence = f"The Parameter ({found.subject}) was not provided."
        return f"{file}Property error: : {path.removesuffix('.get_param')}: : {sentence}{hint}"
    if found.code is Code.UNKNOWN_VERSION:
        return f"{file}The template version is invalid: {found.message}{hint}"
    if found.code is Code.UNKNOWN_SECTION:
        sentence = f"The template section is invalid: {found.subject}"
        if region := _region_around(found, documents):
            where = f'using Heat endpoint at region "{region}"'
            return f'Failed validating stack template {where} due to "ERROR: {sentence}"'
    return f"{file}{path}{': ' if path else ''}{found.message}{hint}"


def _region_around(found: Diagnostic, documents: dict[str, Any]) -> str | None:
    for at in found.trail[:1]:
        resource = select(documents.get(at.file), path_to(at, documents))
        if select(resource, ["type"]) == RemoteStack.name:
            region = select(resource, ["properties", "context", "region_name"])
            return region if isinstance(region, str) else None
    return None


def path_to(at: Location, documents: dict[str, Any]) -> list[str | int]:
    """The keys that lead to the last thing that begins at or before this place."""
    node, path = documents.get(at.file), list[str | int]()
    mark = (at.line - 1) << COLUMN_BITS | max(at.column - 1, 0)
    while at.column and isinstance(node, MapNode | ListNode):
        if isinstance(node, MapNode):
            starts: list[tuple[int, Any]] = [(both[0], key) for key, both in node.marks.items()]
        else:
            starts = [(start, index) for index, start in enumerate(node.marks)]
        if not (before := [start for start in starts if start[0] <= mark]):
            break
        path.append(max(before)[1])
        node = node[path[-1]]  # type: ignore[index]
    return path
