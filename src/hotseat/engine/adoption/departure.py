"""A cloud on its way off Heat: its Heat, its projects, and whose rights imported stacks get."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hotseat.clouds.interface import Cloud, CloudError, CloudObject, NotFound
from hotseat.clouds.openstack.cloud import FROM_ENVIRONMENT, OpenStackCloud
from hotseat.clouds.openstack.heat import Heat
from hotseat.clouds.openstack.service import KEYSTONE, Query
from hotseat.diagnostics import InvalidInput, did_you_mean
from hotseat.engine.access.delegations import SERVICE_CLOUD, Credentials
from hotseat.engine.access.keyring import Keyring, change_keyring, keyring_of
from hotseat.engine.access.tenants import ProjectWorkspace
from hotseat.engine.home import HomeWorkspace
from hotseat.engine.results.imports import HeatOrders, HeatStackView
from hotseat.engine.workspace import Workspace
from hotseat.store.model import MADE_BY, Stack

_HEAT_URLS = "heat"
"""The topic under which the store keeps where each cloud's Heat was found."""

Delegating = Callable[[Stack], AbstractContextManager[None]]
"""Around the storing of a stack, which is then carried on with the rights of a server's caller."""


class Departure:
    def __init__(
        self, workspace: Workspace, orders: HeatOrders, by_caller: Delegating | None
    ) -> None:
        self._by_caller = by_caller
        self.workspace, self.orders = workspace, orders
        cloud = workspace.cloud(orders.cloud or FROM_ENVIRONMENT)
        if not isinstance(cloud, OpenStackCloud):
            hint = "name one with --cloud"
            raise InvalidInput.because("the embedded cloud has no Heat", hint=hint)
        self.cloud, self._account = cloud, cloud.account
        if orders.heat_url and not workspace.rights.is_admin:
            raise InvalidInput.because("only an admin may tell a server where Heat is")
        if orders.is_for_all and not cloud.account.is_admin:
            raise InvalidInput.because("--all needs an admin", hint="name one stack instead")

    @cached_property
    def heat(self) -> Heat:
        """Where it was last found, before the catalogue could lead elsewhere."""
        stored = self.workspace.store.entries.of(_HEAT_URLS) if self.workspace.has_store else {}
        try:
            return Heat.find(self._account, self.orders.heat_url, stored.get(self.cloud.site))
        except NotFound as absence:
            raise InvalidInput.because(str(absence), hint="give its URL with --heat") from None

    def remember_heat(self) -> None:
        self.workspace.store.entries.put(_HEAT_URLS, self.cloud.site, self.heat.url)

    def stack_named(self, name_or_id: str) -> CloudObject:
        try:
            return self.heat.named(name_or_id)
        except NotFound as absence:
            raise InvalidInput.because(str(absence)) from None

    def project_ids(self, names_or_ids: Sequence[str]) -> set[str]:
        known, found = self._project_names, set[str]()
        for given in names_or_ids:
            meant = {one for one, name in known.items() if given in (one, name)}
            if len(meant) != 1:
                hint = (
                    f"use {', '.join(sorted(meant))}"
                    if meant
                    else did_you_mean(given, known.values())
                )
                said = "several projects are named" if meant else "there is no project"
                raise InvalidInput.because(f"{said} {given!r}", hint=hint)
            found |= meant
        return found

    def view_of(self, name: str, stack_id: str, project_id: str) -> HeatStackView:
        project = self._project_names.get(project_id, project_id)
        return {"id": stack_id, "name": name, "project": project, "project_id": project_id}

    def new_stack(self, listed: CloudObject) -> Stack:
        """It is its project's, so that the service shows it to that project's users."""
        project = listed["project"]
        cloud = self.cloud.name if project == self.cloud.project_id else FROM_ENVIRONMENT
        stack = Stack(listed["id"], listed["stack_name"], project, cloud, self.cloud.site, project)
        stack.notes[MADE_BY] = listed["stack_owner"]
        return stack

    @contextmanager
    def within(self, stack: Stack, *, is_survey: bool = False) -> Iterator[Workspace]:
        """The stack's project, seen with this user's rights. A survey gets a store of its own."""
        cloud, owner = self.cloud, self.key_owner(stack)
        project = None if stack.project_id == cloud.project_id else stack.project_id
        if project or owner not in (None, self._account.user_id):
            settings = replace(cloud.settings, project_id=project, key_owner=owner)
            cloud = OpenStackCloud(stack.cloud, self._account.session, settings=settings)

        def connect(name: str) -> Cloud:
            return cloud

        if not is_survey:
            yield ProjectWorkspace(self.workspace, stack.owner, connect, self.workspace.rights)
            return
        with TemporaryDirectory() as home, HomeWorkspace(Path(home)) as scratch:
            yield ProjectWorkspace(scratch, stack.owner, connect, self.workspace.rights)

    def key_owner(self, stack: Stack) -> str | None:
        """The user who gave Heat the stack, whose key pairs its template names."""
        if (name := stack.notes.get(MADE_BY)) == self._account.access.username:
            return self._account.user_id
        query = {"scope.project.id": stack.project_id, "effective": True, "include_names": True}
        users = (one["user"] for one in self._ask_keystone("role_assignments", query))
        return next((str(user["id"]) for user in users if user["name"] == name), None)

    @cached_property
    def credentials(self) -> Credentials:
        return Credentials()

    def is_own(self, stack: Stack) -> bool:
        """Whether the user imports it as theirs, and not as an admin who moves it for others."""
        return not self.orders.is_for_all and stack.project_id == self.cloud.project_id

    def why_unattended(self, stack: Stack, *, has_keys: bool) -> str | None:
        """Why the service could not act for the stack's owner, until they next update it."""
        if self.is_own(stack):
            return None
        if not self.credentials.has_service_user:
            return f"{SERVICE_CLOUD} names no service user"
        if "member" not in (roles := self.credentials.service_roles(stack.project_id)):
            return "the service user is no member of its project"
        if has_keys and not ("admin" in roles and self.key_owner(stack)):
            return "the service user cannot read its owner's key pair"
        return None

    def delegating(self, stack: Stack) -> AbstractContextManager[None]:
        """Around its storing."""
        if self._by_caller and self.is_own(stack):
            return self._by_caller(stack)
        self.stand_in_for_owner(stack)
        return nullcontext()

    def stand_in_for_owner(self, stack: Stack) -> None:
        """Without any keyring, a stack goes on with the credentials that have imported it."""
        store = self.workspace.store
        if not ((keyring := keyring_of(store, stack.id)) and keyring.standing):
            made = self.credentials.stand_in(stack.project_id, self.key_owner(stack))
            if made or not self.is_own(stack):
                with store.database.writing() as connection:
                    change_keyring(store, connection, stack.id, lambda _: Keyring(made))

    @cached_property
    def _project_names(self) -> dict[str, str]:
        own = {self.cloud.project_id: self._account.access.project_name}
        return own | {one["id"]: one["name"] for one in self._ask_keystone("projects", {})}

    def _ask_keystone(self, collection: str, query: Query) -> list[dict[str, Any]]:
        """Only an admin is told."""
        if self._account.is_admin:
            with suppress(CloudError):
                return list(
                    self._account.service(KEYSTONE).get(f"/{collection}", query)[collection]
                )
        return []
