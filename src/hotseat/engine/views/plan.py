"""A plan as it is shown."""

from hotseat.engine.results.plans import DrawnPlan, diagnostics_view
from hotseat.engine.stacks.plan import Proposal
from hotseat.engine.views.map import placed_map, redacted_map, refused_map


def drawn_plan(proposal: Proposal) -> DrawnPlan:
    """What `plan --json` says, with a map of the stack as the plan leaves it."""
    drawn = placed_map(proposal) if proposal.is_placed else refused_map(proposal)
    secrets = proposal.plan.context.view.secrets
    return {
        **proposal.to_json(),
        **diagnostics_view(proposal.diagnostics()),
        "cloud": proposal.stack.cloud,
        "exists": bool(proposal.stack.revision),
        "description": secrets.redact(proposal.plan.template.description or ""),
        "destroys": sum(change.destroys for change in proposal.changes),
        "map": redacted_map(drawn, secrets),
    }
