"""A plan that was shown, kept so that exactly that is carried out later.

Its inputs travel in an encrypted ticket, which a saved plan's file holds beside the readable plan.
"""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from hotseat.address import Address
from hotseat.diagnostics import InvalidInput, Location
from hotseat.engine.files import write_private
from hotseat.engine.stacks.plan import Proposal, propose, stack_named
from hotseat.engine.stacks.replan import PlanOutdated
from hotseat.engine.workspace import Workspace
from hotseat.plan.goal import Goal
from hotseat.plan.schedule.transition import Preferences
from hotseat.store.codec import GOAL, OPTIONS, fields_of
from hotseat.store.model import Options, Stack, StoreError

FORMAT = 1


def save_plan(workspace: Workspace, proposal: Proposal, file: Path) -> None:
    """The plan can be read, but only its ticket is carried out."""
    ticket = issue_ticket(workspace, proposal)
    document = {"hotseat_plan": FORMAT, **proposal.to_json(), "ticket": ticket}
    write_private(file, json.dumps(document, indent=1) + "\n")


def load_plan(workspace: Workspace, file: Path) -> Proposal:
    """Raises PlanOutdated unless the same changes, on the same hosts, would still be made."""
    try:
        return redeem_ticket(workspace, _ticket_in(file))
    except BadTicket as refusal:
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
    raise BadTicket.because(cause)


class BadTicket(InvalidInput):
    """It is damaged, or was issued elsewhere or to someone else."""


def issue_ticket(workspace: Workspace, proposal: Proposal) -> str:
    """It is encrypted, since it holds parameters and hosts."""
    stack, request = proposal.stack, proposal.plan.request
    inputs = {
        "holder": workspace.owner,
        "stack": {"id": stack.id, "name": stack.name, "cloud": stack.cloud},
        "revision": stack.revision,
        "goal": fields_of(proposal.goal, GOAL),
        "options": fields_of(proposal.options, OPTIONS),
        "may_move": proposal.preferences.may_move,
        "seed": request.seed,
        "sizes": dict(request.sizes),
        "placements": proposal.placements,
        "changes": _digest(proposal),
    }
    return workspace.cipher.encrypt(json.dumps({"ticket": inputs}))


def redeem_ticket(workspace: Workspace, ticket: str) -> Proposal:
    """Raises PlanOutdated unless the same changes, on the same hosts, would still be made."""
    inputs = _opened(workspace, ticket)
    proposal = propose(
        workspace,
        _stack(workspace, inputs["stack"], inputs["revision"]),
        Goal(**inputs["goal"]),
        options=Options(**inputs["options"]),
        preferences=Preferences(may_move=inputs["may_move"], pin=inputs["placements"]),
        sizes={Address(address): size for address, size in inputs["sizes"].items()},
        seed=inputs["seed"],
    )
    if not proposal.is_placed or _digest(proposal) != inputs["changes"]:
        raise PlanOutdated("the cloud has changed since this plan was made")
    proposal.preferences = replace(proposal.preferences, pin={})
    return proposal


def _opened(workspace: Workspace, ticket: str) -> dict[str, Any]:
    cipher = workspace.cipher
    try:
        inputs: dict[str, Any] = json.loads(cipher.decrypt(ticket))["ticket"]
        if cipher.is_encrypted(ticket) and inputs["holder"] == workspace.owner:
            return inputs
    except (StoreError, ValueError, LookupError, TypeError, RecursionError):
        pass
    raise BadTicket.because("the ticket is damaged, or was not made by this project with this key")


def _stack(workspace: Workspace, planned: dict[str, str], revision: int) -> Stack:
    stack = workspace.store.stack(planned["id"]) if workspace.has_store else None
    if stack is None and not revision:
        stack = replace(stack_named(workspace, planned["name"], planned["cloud"]), id=planned["id"])
    elif not revision:
        raise PlanOutdated("this plan has been carried out before")
    if stack is None or stack.deleted_at or stack.revision != revision:
        raise PlanOutdated(f"the stack {planned['name']} has changed since this plan was made")
    return replace(stack, cloud=planned["cloud"])


def _digest(proposal: Proposal) -> str:
    """Of what would be done, and not of its wording, which another version may change."""
    changes = [
        (one.address, one.action, one.host, [(d.property, d.old, d.new) for d in one.differences])
        for one in proposal.changes
    ]
    return hashlib.sha256(json.dumps(changes, sort_keys=True).encode()).hexdigest()
