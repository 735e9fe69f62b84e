"""A plan that was shown, sealed so that its holder can have exactly that carried out."""

import hashlib
import json
from dataclasses import asdict, replace
from typing import Any

from hotseat.address import Address
from hotseat.diagnostics import InvalidInput
from hotseat.engine.applying import PlanOutdated
from hotseat.engine.planning import Proposal, propose, stack_named
from hotseat.engine.workspace import Workspace
from hotseat.plan.goal import Goal
from hotseat.plan.way import Preferences
from hotseat.store.model import Options, Stack, StoreError


class BadTicket(InvalidInput):
    """It is damaged, or was issued elsewhere or to someone else."""


def issue(workspace: Workspace, proposal: Proposal) -> str:
    """It is encrypted, since it holds parameters and hosts."""
    stack, request = proposal.stack, proposal.plan.request
    inputs = {
        "holder": workspace.owner,
        "stack": {"id": stack.id, "name": stack.name, "cloud": stack.cloud},
        "revision": stack.revision,
        "goal": asdict(proposal.goal),
        "options": asdict(proposal.options),
        "may_move": proposal.preferences.may_move,
        "seed": request.seed,
        "sizes": dict(request.sizes),
        "placements": proposal.placements,
        "changes": _digest(proposal),
    }
    return workspace.cipher.encrypt(json.dumps({"ticket": inputs}))


def redeem(workspace: Workspace, ticket: str) -> Proposal:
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
