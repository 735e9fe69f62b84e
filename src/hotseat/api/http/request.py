"""One request, as a route sees it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, NoReturn, TypeVar

from starlette.requests import Request

from hotseat import budget
from hotseat.api.auth.caller import Caller
from hotseat.api.errors import BadRequest, NotFound, StackExists, TooLarge
from hotseat.api.http.masking import without_signal_keys
from hotseat.api.http.origins import fetch_allowed
from hotseat.api.service import Service
from hotseat.clouds.interface import Cloud
from hotseat.engine.access.tenants import ProjectWorkspace
from hotseat.engine.dispatch import Dispatcher
from hotseat.engine.stacks.actions import perform
from hotseat.engine.stacks.budgets import keep_budget
from hotseat.engine.stacks.plan import Fetch, Proposal, Refused
from hotseat.engine.stacks.submit import NameTaken, submit
from hotseat.plan.rights import ADMIN, MEMBER
from hotseat.resources.record import Verb
from hotseat.store.model import LOCAL, MADE_BY, Stack

T = TypeVar("T")
_NOUNS = {dict: "an object", list: "a list", str: "a string", bool: "true or false"}


class PublicRequest:
    """A request from anybody."""

    def __init__(self, service: Service, request: Request, data: bytes) -> None:
        self.service, self.request, self.data = service, request, data
        self.tenants, self.query = service.tenants, request.query_params
        self.path: dict[str, str] = request.path_params

    @cached_property
    def json(self) -> Any:
        """The body, or None if it is empty."""
        try:
            value = json.loads(self.data, parse_constant=_no_constant) if self.data else None
            if b"\\ud" in self.data.lower():
                json.dumps(value, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            raise BadRequest(f"the body is not valid JSON: {error}") from None
        return value

    @property
    def body(self) -> dict[str, Any]:
        if not isinstance(self.json, dict | None):
            raise BadRequest("the body must be a JSON object")
        return self.json or {}

    def optional(self, name: str, kind: type[T]) -> T | None:
        """A field of the body."""
        value = self.body.get(name)
        if value is not None and not isinstance(value, kind):
            raise BadRequest(f"{name} must be {_NOUNS.get(kind, 'a number')}")
        return value

    def required(self, name: str, kind: type[T]) -> T:
        if (value := self.optional(name, kind)) is None:
            raise BadRequest(f"the body has no {name}")
        return value

    def strings(self, name: str, *, required: bool = False) -> list[str]:
        values = self.required(name, list) if required else self.optional(name, list) or []
        if not all(isinstance(value, str) for value in values):
            raise BadRequest(f"{name} must be a list of strings")
        return values


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


class Call(PublicRequest):
    """A request from a known caller, who has the right to use the route."""

    def __init__(
        self,
        service: Service,
        request: Request,
        data: bytes,
        caller: Caller,
        dispatcher: Dispatcher | None = None,
    ) -> None:
        super().__init__(service, request, data)
        self.caller, self._dispatcher = caller, dispatcher or service.dispatcher

    @cached_property
    def workspace(self) -> ProjectWorkspace:
        """The caller's stacks, and the cloud with the caller's rights."""
        shared, caller = self.tenants.shared, self.caller
        rights = ADMIN if caller.is_admin else MEMBER
        return ProjectWorkspace(shared, caller.project, caller.connect, rights, self._dispatcher)

    def whole_cloud(self, name: str) -> Cloud:
        """With an admin's rights over every project: on the embedded cloud, the operator's."""
        return self.tenants.shared.cloud(name) if name == LOCAL else self.workspace.cloud(name)

    @property
    def fetch(self) -> Fetch:
        """The only way in which a template may reach a file that was not sent with it."""
        return partial(fetch_allowed, self.service.settings.allowed_origins)

    def stacks(self, *, deleted: bool = False) -> list[Stack]:
        """The caller's, oldest first."""
        owner = None if self.caller.is_operator else self.caller.project
        return list(filter(self.caller.owns, self.tenants.stacks(owner=owner, deleted=deleted)))

    def find(self, name_or_id: str) -> Stack | None:
        """Another project's stack is as absent as one that never was."""
        stack = self.tenants.stack(name_or_id)
        if stack and self.caller.owns(stack) and not stack.deleted_at:
            return stack
        named = list(filter(self.caller.owns, self.tenants.stacks(name=name_or_id)))
        return min(named, key=lambda one: one.owner != self.caller.project, default=None)

    def stack(self, name_or_id: str) -> Stack:
        if stack := self.find(name_or_id):
            return stack
        raise NotFound(f"The Stack ({name_or_id}) could not be found.")

    def discreet(self, value: T) -> T:
        """Any JSON value, without signal URLs if the caller is a reader, who could use them."""
        return value if self.caller.may_write else without_signal_keys(value)

    @contextmanager
    def delegating(self, stack: Stack, *, gives_goal: bool = False) -> Iterator[None]:
        """An operation that is begun meanwhile will run with the caller's rights."""
        with self.caller.granting(stack, gives_goal) as grant, self.workspace.running_with(grant):
            yield

    @contextmanager
    def adopting(self, stack: Stack) -> Iterator[None]:
        """A stack that is taken over meanwhile will be carried on with the caller's rights."""
        with self.caller.granting(stack, True) as grant, self.workspace.adopting_with(grant, stack):
            yield

    def submit(self, proposal: Proposal, verb: Verb | None = None) -> Stack:
        """Store a plan and reserve its hosts. It is carried out after the reply."""
        with self.submitting(proposal):
            try:
                return submit(self.workspace, proposal, verb=verb, may_join=False).stack
            except NameTaken:
                raise StackExists(proposal.stack.name) from None

    @contextmanager
    def submitting(self, proposal: Proposal) -> Iterator[None]:
        """Around the storing of a plan: it is within the limits, and has the caller's rights."""
        stack, gives_goal = proposal.stack, not proposal.plan.request.sizes
        self.admit(proposal)
        if gives_goal:
            stack.notes.setdefault(MADE_BY, self.caller.user)
            keep_budget(stack, budget.current())
        with self.delegating(stack, gives_goal=gives_goal):
            yield

    def admit(self, proposal: Proposal) -> None:
        """Refuse a plan that is past a limit, or does not fit."""
        self.admit_stack(proposal.stack, len(proposal.plan.nodes))
        goal, most = proposal.goal, self.service.settings.limits.stack_bytes
        # An update may keep the earlier files and parameters, and add to them.
        if sum(map(len, goal.files.values())) + len(str(goal.parameters)) > most:
            raise TooLarge(f"a stack's files and parameters may hold at most {most:,} bytes")
        if not proposal.is_placed:
            raise Refused(proposal)

    def admit_stack(self, stack: Stack, resources: int) -> None:
        limits = self.service.settings.limits
        if resources > limits.resources_per_stack:
            raise TooLarge(f"a stack may have at most {limits.resources_per_stack:,} resources")
        if not stack.revision:
            self.admit_another_stack()

    def admit_another_stack(self) -> None:
        most = self.service.settings.limits.stacks_per_project
        if self.tenants.store.count_stacks(self.caller.project) >= most:
            raise TooLarge(f"a project may have at most {most:,} stacks")

    def begin(self, stack: Stack, verb: Verb, *, abandons: bool = False) -> Stack:
        """Have the stack deleted, suspended or resumed after the reply."""
        with self.delegating(stack):
            return perform(self.workspace, stack, verb, abandons=abandons)
