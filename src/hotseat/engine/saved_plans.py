"""A plan in a file, to be carried out exactly, later."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from hotseat.diagnostics import InvalidInput, Location
from hotseat.engine.applying import PlanOutdated
from hotseat.engine.planning import Proposal, propose, stack_named
from hotseat.engine.workspace import Workspace
from hotseat.plan.goal import Goal
from hotseat.plan.way import Preferences
from hotseat.store.model import Options, StoreError

FORMAT = 1


def save_plan(workspace: Workspace, proposal: Proposal, file: Path) -> None:
    """The plan can be read by anyone. Its inputs may hold secrets, so they are encrypted."""
    stack = proposal.stack
    inputs = {
        "stack": {"id": stack.id, "name": stack.name, "cloud": stack.cloud},
        "revision": stack.revision,
        "goal": asdict(proposal.goal),
        "options": asdict(proposal.options),
        "may_move": proposal.preferences.may_move,
        "seed": proposal.plan.request.seed,
        "placements": proposal.placements,
        "changes": _changes(proposal),
    }
    sealed = workspace.seal.close(json.dumps(inputs))
    document = {"hotseat_plan": FORMAT, **proposal.to_json(), "inputs": sealed}
    draft = file.parent / f".{file.name}.{os.getpid()}"
    try:
        draft.write_text(json.dumps(document, indent=1) + "\n")
        draft.replace(file)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise InvalidInput.because(
            f"cannot write it: {error.strerror}", Location(str(file))
        ) from None


def load_plan(workspace: Workspace, file: Path) -> Proposal:
    """Raises PlanOutdated unless the same changes, on the same hosts, would still be made."""
    inputs = _read(workspace, file)
    saved = inputs["stack"]
    stack = stack_named(workspace, saved["name"], saved["cloud"])
    if stack.revision != inputs["revision"] or (stack.revision and stack.id != saved["id"]):
        raise PlanOutdated(f"the stack {stack.name} has changed since this plan was made")
    if not stack.revision and workspace.has_store and workspace.store.stack(saved["id"]):
        raise PlanOutdated("this plan has been carried out before")
    proposal = propose(
        workspace,
        replace(stack, id=saved["id"]),
        Goal(**inputs["goal"]),
        options=Options(**inputs["options"]),
        preferences=Preferences(may_move=inputs["may_move"], pin=inputs["placements"]),
        seed=inputs["seed"],
    )
    if not proposal.is_placed or _changes(proposal) != inputs["changes"]:
        raise PlanOutdated("the cloud has changed since this plan was made")
    proposal.preferences = replace(proposal.preferences, pin={})
    return proposal


def _changes(proposal: Proposal) -> list[Any]:
    return [json.loads(json.dumps(change.to_json())) for change in proposal.changes]


def _read(workspace: Workspace, file: Path) -> dict[str, Any]:
    try:
        document = json.loads(file.read_bytes())
        if document["hotseat_plan"] != FORMAT:
            cause = "another version of hotseat saved it"
        elif not workspace.seal.is_closed(document["inputs"]):
            cause = "its inputs are damaged"
        else:
            inputs: dict[str, Any] = json.loads(workspace.seal.open(document["inputs"]))
            return inputs
    except OSError as error:
        cause = error.strerror or str(error)
    except StoreError as error:
        cause = str(error)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        cause = "it is not a file that `hotseat plan --out` wrote"
    raise InvalidInput.because(f"cannot use this plan: {cause}", Location(str(file)))
