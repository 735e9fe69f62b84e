"""Editing a stack: reading its source, and outlining and planning a draft of it."""

from base64 import b64encode
from typing import TypedDict

from hotseat.api.http.request import Call
from hotseat.api.http.routing import Access
from hotseat.api.native.plans import InvalidPlan, OfferedPlan, Planning, planned
from hotseat.api.native.routing import route
from hotseat.api.native.stacks import changeable
from hotseat.engine.drafts import Draft, source_of
from hotseat.engine.results.drafts import Outline, StackSource
from hotseat.engine.views.scopes import StackTree


class DraftRequest(Planning, kw_only=True):
    """`template` and `environments` are paths. `files` has bytes, in Base64, by their exact paths.

    With `existing`, the stack's files and parameters stay unless they are given. A parameter that
    is null goes back to its default.
    """

    template: str
    environments: list[str] = []
    files: dict[str, bytes] = {}
    parameters: dict[str, str | None] = {}


class DraftKey(TypedDict):
    """32 bytes, in Base64."""

    key: str


def _draft(call: Call, body: DraftRequest) -> Draft:
    stored = StackTree(call.workspace, call.stack(body.stack)) if body.existing else None
    return Draft(stored, body.template, body.environments, body.files, body.parameters, call.fetch)


@route("GET", "/stacks/{stack}/source", access=Access.WRITE)
def show_source(call: Call) -> StackSource:
    """The stack's template and files, to be edited."""
    return source_of(StackTree(call.workspace, changeable(call)))


@route("POST", "/drafts/outline")
def outline_draft(call: Call, body: DraftRequest) -> Outline:
    """Which files and parameters a draft needs."""
    return _draft(call, body).outline()


@route("POST", "/drafts/plan")
def plan_draft(call: Call, body: DraftRequest) -> OfferedPlan | InvalidPlan:
    """As /plans, with files that are read as the command line reads them."""
    draft = _draft(call, body)
    return planned(call, body, lambda stack: (draft.goal(), draft.read))


@route("GET", "/drafts/key", access=Access.WRITE)
def show_draft_key(call: Call) -> DraftKey:
    """The key with which a browser encrypts the drafts of this user in this project."""
    whose = f"drafts of {call.caller.user_id} in {call.caller.project}"
    return {"key": b64encode(call.workspace.cipher.key_for(whose)).decode()}
