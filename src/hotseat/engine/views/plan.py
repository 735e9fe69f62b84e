"""A plan as it is shown."""

from collections.abc import Iterable
from typing import Any

from hotseat.diagnostics import Diagnostic, Severity
from hotseat.engine.stacks.plan import Proposal
from hotseat.engine.views.map import placed_map, redacted_map, refused_map


def plan_document(proposal: Proposal) -> dict[str, Any]:
    """What `plan --json` says, with a map of the stack as the plan leaves it."""
    document = proposal.to_json() | diagnostics_document(proposal.diagnostics())
    drawn = placed_map(proposal) if proposal.is_placed else refused_map(proposal)
    return document | {
        "cloud": proposal.stack.cloud,
        "exists": bool(proposal.stack.revision),
        "description": proposal.plan.context.view.secrets.redact(
            proposal.plan.template.description or ""
        ),
        "destroys": sum(change.destroys for change in proposal.changes),
        "map": redacted_map(drawn, proposal.plan.context.view.secrets),
    }


def diagnostics_document(diagnostics: Iterable[Diagnostic]) -> dict[str, Any]:
    document: dict[str, Any] = {f"{severity}s": [] for severity in Severity}
    for found in diagnostics:
        source = found.location.source_line if found.location else None
        document[f"{found.severity}s"].append(found.to_json() | {"source": source})
    return document
