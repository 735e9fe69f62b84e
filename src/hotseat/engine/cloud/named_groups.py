"""Valet's named groups: rules that are kept apart from any stack, and joined by name."""

import re
import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from hotseat.address import natural_order
from hotseat.budget import OverBudget
from hotseat.clouds.interface import Cloud
from hotseat.diagnostics import InvalidInput, did_you_mean
from hotseat.engine.results.hosts import NamedGroupView
from hotseat.engine.workspace import Workspace
from hotseat.placement.model import Level
from hotseat.plan.rules.permissions import NotPermitted, refuse_sharing
from hotseat.plan.rules.seats import DESCRIPTION_CHARACTERS, GROUPS_PER_PROJECT, NamedGroup
from hotseat.resources.seating import Policy
from hotseat.resources.valet.groups import POLICIES
from hotseat.store.model import Stale
from hotseat.store.seats import Reservations

# Valet's rule: what can stand in a URL as it is.
_NAME = re.compile(r"[A-Za-z0-9._~-]{1,255}")


class GroupNotFound(InvalidInput):
    pass


class GroupConflict(InvalidInput):
    """The name is taken, or the group is in use or belongs to a stack."""


class Groups:
    """The named groups of one project on one cloud."""

    def __init__(self, workspace: Workspace, cloud: Cloud, project_id: str | None = None) -> None:
        self._workspace, self._site = workspace, cloud.site
        self._project_id = project_id or cloud.project_id

    def all(self) -> list[NamedGroupView]:
        """Its own, and those that other projects share with it."""
        reservations = self._reservations()
        return self._described(reservations, self._usable(reservations))

    def show(self, name_or_id: str) -> NamedGroupView:
        reservations = self._reservations()
        return self._described(reservations, [self._find(reservations, name_or_id)])[0]

    def create(
        self, name: str, policy: str, level: str, description: str = "", members: Sequence[str] = ()
    ) -> NamedGroupView:
        if not _NAME.fullmatch(name):
            hint = "use letters, digits, '-', '.', '_' and '~'"
            raise InvalidInput.because(f"{name!r} cannot be a group's name", hint=hint)
        for field, value, choices in (("type", policy, POLICIES), ("level", level, tuple(Level))):
            if value not in choices:
                hint = f"it is one of {', '.join(choices)}"
                raise InvalidInput.because(f"{value!r} is no {field} of group", hint=hint)
        own = [g for g in self._reservations().groups if g.project_id == self._project_id]
        if len(own) >= GROUPS_PER_PROJECT:
            raise OverBudget.because(f"a project may have at most {GROUPS_PER_PROJECT:,} groups")
        rule = Policy(policy), Level(level)
        group = NamedGroup(str(uuid.uuid4()), self._project_id, name, *rule, description)
        if self._workspace.rights.is_admin or members:
            group = self._granted(group, members)
        elif group.policy is Policy.EXCLUSIVITY:
            hint = f"ask an admin to create it for the project {self._project_id}"
            raise NotPermitted.because("only an admin may create an exclusivity group", hint=hint)
        return self._save(group)

    def update(
        self, name_or_id: str, description: str | None = None, members: Sequence[str] | None = None
    ) -> NamedGroupView:
        """`members` are the other projects that may use it."""
        group = self._own(self._reservations(), name_or_id)
        if description is not None:
            group = replace(group, description=description)
        if members is not None:
            group = self._granted(group, members)
        return self._save(group)

    def delete(self, name_or_id: str) -> NamedGroupView:
        reservations = self._reservations()
        group = self._own(reservations, name_or_id)
        _refuse_in_use(self._workspace, reservations, [group])
        self._workspace.store.seats.delete_group(group.id)
        return self._described(reservations, [group])[0]

    def _granted(self, group: NamedGroup, members: Sequence[str]) -> NamedGroup:
        if not self._workspace.rights.is_admin:
            refuse_sharing()
        return replace(group, projects=tuple(dict.fromkeys(members)), by_admin=True)

    def _described(
        self, reservations: Reservations, groups: Sequence[NamedGroup]
    ) -> list[NamedGroupView]:
        sees_all = self._workspace.rights.sees_all
        hosts = _servers(reservations) if groups and sees_all else {}
        return [
            {
                "id": group.id,
                "name": group.name,
                "type": group.policy.value,
                "level": group.level.value,
                "description": group.description,
                "members": [p for p in group.projects if sees_all or p == self._project_id],
                "stack": reservations.name_of(group.stack_id) if sees_all else None,
                "servers": hosts.get(group.key, {}),
            }
            for group in groups
        ]

    def _reservations(self) -> Reservations:
        return (
            self._workspace.store.seats.on(self._site)
            if self._workspace.has_store
            else Reservations()
        )

    def _usable(self, reservations: Reservations) -> list[NamedGroup]:
        usable = (g for g in reservations.groups if self._project_id in (g.project_id, *g.projects))
        return sorted(usable, key=lambda group: group.project_id != self._project_id)

    def _find(self, reservations: Reservations, name_or_id: str) -> NamedGroup:
        usable = self._usable(reservations)
        for group in usable:
            if name_or_id in (group.name, group.id):
                return group
        hint = did_you_mean(name_or_id, [group.name for group in usable])
        raise GroupNotFound.because(f"there is no group {name_or_id!r}", hint=hint)

    def _own(self, reservations: Reservations, name_or_id: str) -> NamedGroup:
        group = self._find(reservations, name_or_id)
        if group.project_id != self._project_id:
            raise GroupConflict.because(f"the group {group.name!r} is another project's")
        if group.stack_id:
            stack = reservations.name_of(group.stack_id)
            message = f"the group {group.name!r} belongs to the stack {stack}"
            raise GroupConflict.because(message, hint="change its template instead")
        return group

    def _save(self, group: NamedGroup) -> NamedGroupView:
        if group.projects and group.policy is not Policy.EXCLUSIVITY:
            raise InvalidInput.because("only an exclusivity group is shared with other projects")
        if len(group.description) > DESCRIPTION_CHARACTERS:
            raise OverBudget.because(
                f"a description has at most {DESCRIPTION_CHARACTERS:,} characters"
            )
        try:
            self._workspace.store.seats.save_group(self._site, group)
        except Stale:
            raise GroupConflict.because(f"there is already a group named {group.name!r}") from None
        return self.show(group.id)


def refuse_dropping_used(
    workspace: Workspace, site: str, stack_id: str, kept: Iterable[NamedGroup] = ()
) -> None:
    """A stack may not delete a group of its own, or change its rule, while others are in it."""
    reservations = workspace.store.seats.shared_on(site)
    keys = {group.key for group in kept}
    dropped = [g for g in reservations.groups if g.stack_id == stack_id and g.key not in keys]
    others = [seat for seat in reservations.seats if seat.stack_id != stack_id]
    _refuse_in_use(workspace, replace(reservations, seats=others), dropped)


def _refuse_in_use(
    workspace: Workspace, reservations: Reservations, groups: Sequence[NamedGroup]
) -> None:
    used = {
        membership.group_rule.key for seat in reservations.seats for membership in seat.memberships
    }
    if (group := next((group for group in groups if group.key in used), None)) is None:
        return
    if not workspace.rights.sees_all:
        visible = {stack.id for stack in workspace.stacks()}
        reservations = replace(
            reservations, seats=[seat for seat in reservations.seats if seat.stack_id in visible]
        )
    servers = list(_servers(reservations)[group.key]) or ["another project's servers"]
    more = f" and {len(servers) - 3} more" if len(servers) > 3 else ""
    message = f"the group {group.name!r} is in use by {', '.join(servers[:3])}{more}"
    raise GroupConflict.because(message, hint="take them out of it first")


def _servers(reservations: Reservations) -> dict[str, dict[str, str | None]]:
    """By a group's key, the host of each server in it."""
    hosts: dict[str, dict[str, str | None]] = defaultdict(dict)
    for seat in sorted(reservations.seats, key=lambda seat: natural_order(seat.address)):
        server = f"{reservations.name_of(seat.stack_id)}:{seat.address}"
        for membership in seat.memberships:
            hosts[membership.group_rule.key][server] = seat.host
    return hosts
