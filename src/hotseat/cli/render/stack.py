"""A stack, as text."""

import json
import shlex
from collections.abc import Mapping

from hotseat.cli.render.screen import (
    Screen,
    Status,
    place_of,
    plain,
    shortened,
    status_text,
    styled,
)
from hotseat.engine.client.protocol import Outcome
from hotseat.engine.results.stacks import OutputsView, StackView
from hotseat.template.secrecy import HIDDEN


def answer_with_outcome(
    screen: Screen, outcome: Outcome, extra: Mapping[str, object] | None = None
) -> None:
    stack, screen.status = outcome.stack, Status.FAILED if outcome.failed else Status.DONE

    def render() -> None:
        screen.write()
        show_heading(screen, stack)
        show_balancers(screen, stack)
        show_outputs(screen, stack, heading=True)

    screen.answer({**stack, **(extra or {})}, render)


def show_heading(screen: Screen, stack: StackView) -> None:
    reason = f": {plain(shortened(stack['status_reason']))}" if stack["status_reason"] else ""
    screen.write(f"{styled(stack['name'], bold=True)} is {status_text(stack['status'])}{reason}")


def show_resources(screen: Screen, stack: StackView) -> None:
    rows = [
        [
            plain(entry["address"]),
            plain(shortened(entry["type"])),
            status_text(entry["status"]),
            plain(place_of(entry)),
            styled(entry["physical_id"], dim=True) if entry["physical_id"] else "",
            plain(f"at the hook {entry['hook']}" if entry["hook"] else entry["status_reason"]),
        ]
        for entry in stack["resources"]
    ]
    screen.table(["ADDRESS", "TYPE", "STATUS", "HOST", "ID", "REMARK"], rows)


def show_balancers(screen: Screen, stack: StackView) -> None:
    for entry in stack["resources"]:
        if trouble := entry.get("trouble"):
            screen.write("", styled(f"{entry['address']}: {trouble}", "red"))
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


def show_outputs(screen: Screen, stack: OutputsView, *, heading: bool = False) -> None:
    """Secrets stay off the screen until they are asked for by name."""
    rows = [
        [
            plain(name),
            styled(HIDDEN, dim=True) if name in stack["hidden_outputs"] else plain(as_text(value)),
        ]
        for name, value in stack["outputs"].items()
    ]
    rows += [
        [plain(n), styled(f"error: {why}", "red")] for n, why in stack["output_errors"].items()
    ]
    if rows and heading:
        screen.write("", "Outputs:")
    screen.table([], rows, indent="  " * heading)
    if stack["hidden_outputs"] and heading:
        example = shlex.join(["hotseat", "outputs", stack["name"], stack["hidden_outputs"][0]])
        screen.write(styled(f"  `{example}` shows a hidden one.", dim=True))


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
