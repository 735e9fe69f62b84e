"""A stack, as text."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from hotseat.cli.render.screen import Screen, Status, plain, shortened, status_text, styled
from hotseat.engine.views.stack import stack_view
from hotseat.engine.workspace import Workspace
from hotseat.resources.record import State, Verb
from hotseat.store.model import Stack
from hotseat.template.secrecy import HIDDEN


def answer_with_stack(
    screen: Screen, workspace: Workspace, stack: Stack, extra: Mapping[str, Any] | None = None
) -> None:
    """The result of an operation. It has failed unless the stack reached the goal it was given."""
    if stack.state is not State.COMPLETE or stack.verb is Verb.ROLLBACK:
        screen.status = Status.FAILED
    document = stack_view(workspace, stack) | dict(extra or {})

    def render() -> None:
        screen.write()
        show_heading(screen, document)
        show_balancers(screen, document)
        show_outputs(screen, stack, heading=True)

    screen.answer(document, render)


def show_heading(screen: Screen, document: Mapping[str, Any]) -> None:
    reason = f": {plain(shortened(document['status_reason']))}" if document["status_reason"] else ""
    screen.write(
        f"{styled(document['name'], bold=True)} is {status_text(document['status'])}{reason}"
    )


def show_resources(screen: Screen, document: Mapping[str, Any]) -> None:
    rows = [
        [
            plain(entry["address"]),
            plain(shortened(entry["type"])),
            status_text(entry["status"]),
            plain(entry["host"] or ""),
            styled(entry["physical_id"], dim=True) if entry["physical_id"] else "",
            plain(f"at the hook {entry['hook']}" if entry["hook"] else entry["status_reason"]),
        ]
        for entry in document["resources"]
    ]
    screen.table(["ADDRESS", "TYPE", "STATUS", "HOST", "ID", "REMARK"], rows)


def show_balancers(screen: Screen, document: Mapping[str, Any]) -> None:
    for entry in document["resources"]:
        if entry.get("endpoints"):
            screen.write(
                "", plain(f"{entry['address']} listens on {', '.join(entry['endpoints'])}")
            )
            rows = [
                [
                    plain(f"{m['address']}:{m['port']}"),
                    plain(m.get("name") or ""),
                    plain(m["health"]),
                ]
                for m in entry.get("members", ())
            ]
            screen.table([], rows, indent="  ")


def show_outputs(screen: Screen, stack: Stack, *, heading: bool = False) -> None:
    """Secrets stay off the screen until they are asked for by name."""
    rows = [
        [
            plain(name),
            styled(HIDDEN, dim=True) if name in stack.hidden_outputs else plain(as_text(value)),
        ]
        for name, value in stack.outputs.items()
    ]
    rows += [[plain(n), styled(f"error: {why}", "red")] for n, why in stack.output_errors.items()]
    if rows and heading:
        screen.write("", "Outputs:")
    screen.table([], rows, indent="  " * heading)
    if stack.hidden_outputs and heading:
        example = shlex.join(["hotseat", "outputs", stack.name, stack.hidden_outputs[0]])
        screen.write(styled(f"  `{example}` shows a hidden one.", dim=True))


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
