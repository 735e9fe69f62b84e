"""A plan in a file, to be carried out exactly, later."""

import json
from pathlib import Path

from hotseat.diagnostics import InvalidInput, Location
from hotseat.engine import tickets
from hotseat.engine.files import write_private
from hotseat.engine.planning import Proposal
from hotseat.engine.workspace import Workspace

FORMAT = 1


def save_plan(workspace: Workspace, proposal: Proposal, file: Path) -> None:
    """The plan can be read, but only its ticket is carried out."""
    ticket = tickets.issue(workspace, proposal)
    document = {"hotseat_plan": FORMAT, **proposal.to_json(), "ticket": ticket}
    write_private(file, json.dumps(document, indent=1) + "\n")


def load_plan(workspace: Workspace, file: Path) -> Proposal:
    """Raises PlanOutdated unless the same changes, on the same hosts, would still be made."""
    try:
        return tickets.redeem(workspace, _ticket_in(file))
    except tickets.BadTicket as refusal:
        raise InvalidInput.because(
            f"cannot use this plan: {refusal}", Location(str(file))
        ) from None


def _ticket_in(file: Path) -> str:
    try:
        document = json.loads(file.read_bytes())
        if document["hotseat_plan"] == FORMAT:
            return str(document["ticket"])
        cause = "another version of hotseat saved it"
    except OSError as error:
        cause = error.strerror or str(error)
    except (ValueError, LookupError, TypeError, RecursionError):
        cause = "it is not a file that `hotseat plan --out` wrote"
    raise tickets.BadTicket.because(cause)
