"""A plan that was shown, kept in an encrypted ticket so that any process can carry it out later."""

import hashlib
import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hotseat.address import Address
from hotseat.diagnostics import InvalidInput
from hotseat.engine.stacks.plan import Proposal, propose, stack_named
from hotseat.engine.stacks.replan import PlanOutdated, keep_within
from hotseat.engine.workspace import Workspace
from hotseat.plan.goal import Goal
from hotseat.plan.losses import consent_to
from hotseat.plan.schedule.transition import Preferences
from hotseat.store.codec import GOAL, OPTIONS, consent_from, consent_text, fields_of
from hotseat.store.lease import StackBusy
from hotseat.store.model import Options, Stack, StoreError


class BadTicket(InvalidInput):
    """It is damaged, or was issued elsewhere or to someone else."""


def issue_ticket(workspace: Workspace, proposal: Proposal, *, exactly: bool = True) -> str:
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
        "consent": None if exactly else consent_text(consent_to(proposal.plan)),
    }
    return workspace.cipher.encrypt(json.dumps({"ticket": inputs}))


def redeem_ticket(workspace: Workspace, ticket: str) -> Proposal:
    """Raises PlanOutdated unless the same changes, on the same hosts, would still be made."""
    return _the_same(workspace, _opened(workspace, ticket))


def redeem_offer(workspace: Workspace, ticket: str) -> tuple[Proposal, bool]:
    """The plan, and whether it must be carried out exactly.

    If it need not be, and is outdated, this is a new one that destroys no more than was shown.
    """
    inputs = _opened(workspace, ticket)
    if not inputs.get("consent"):
        return _the_same(workspace, inputs), True
    with suppress(PlanOutdated):
        return _the_same(workspace, inputs), False
    stack = _stack_now(workspace, inputs["stack"], inputs["revision"])
    if inputs["sizes"] and stack.revision != inputs["revision"]:
        raise StackBusy(stack)
    proposal = _propose(workspace, stack, inputs, Preferences(prefer=inputs["placements"]))
    keep_within(consent_from(inputs["consent"]), proposal)
    return proposal, False


def _the_same(workspace: Workspace, inputs: dict[str, Any]) -> Proposal:
    stack = _stack(workspace, inputs["stack"], inputs["revision"])
    pins = Preferences(pin=inputs["placements"])
    proposal = _propose(workspace, stack, inputs, pins, inputs["seed"])
    if not proposal.is_placed or _digest(proposal) != inputs["changes"]:
        raise PlanOutdated("the cloud has changed since this plan was made")
    proposal.preferences = replace(proposal.preferences, pin={})
    return proposal


def _propose(
    workspace: Workspace,
    stack: Stack,
    inputs: dict[str, Any],
    preferences: Preferences,
    seed: str | None = None,
) -> Proposal:
    return propose(
        workspace,
        stack,
        Goal(**inputs["goal"]),
        options=Options(**inputs["options"]),
        preferences=replace(preferences, may_move=inputs["may_move"]),
        sizes={Address(address): size for address, size in inputs["sizes"].items()},
        seed=seed,
    )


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


def _stack_now(workspace: Workspace, planned: dict[str, str], revision: int) -> Stack:
    if not revision:
        return stack_named(workspace, planned["name"], planned["cloud"])
    if (stored := workspace.store.stack(planned["id"])) is None or stored.deleted_at:
        raise PlanOutdated(f"the stack {planned['name']} has been deleted since the plan")
    return replace(stored, cloud=planned["cloud"])


def _digest(proposal: Proposal) -> str:
    """Of what would be done, and not of its wording, which another version may change."""
    changes = [
        (one.address, one.action, one.host, [(d.property, d.old, d.new) for d in one.differences])
        for one in proposal.changes
    ]
    return hashlib.sha256(json.dumps(changes, sort_keys=True).encode()).hexdigest()
