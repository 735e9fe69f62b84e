"""Users, groups, roles, and who has which."""

from collections.abc import Collection, Iterable
from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import CloudResource, either, entries, same, within
from hotseat.resources.keystone.projects import FIELDS, IN_A_DOMAIN, InDomain
from hotseat.resources.lists import SharedList
from hotseat.resources.setting import ListSetting
from hotseat.resources.shorthand import CHANGEABLE_TEXT, ENABLED, naming
from hotseat.resources.step import Step
from hotseat.template.schema import LIST, MAP, STRING, Attribute, Finding, Property

_GRANT = {
    "role": naming(Kind.ROLE, required=True),
    "project": naming(Kind.PROJECT),
    "domain": naming(Kind.DOMAIN),
}
_ROLES = Property(
    LIST, "Each in a project or a domain.", updatable=True, items=Property(MAP, keys=_GRANT)
)


def _check_roles(properties: Properties) -> Iterable[Finding]:
    for at, grant in enumerate(entries(properties.get("roles"))):
        yield from within(("roles", at), either(grant, "project", "domain", needed=True))


class Role(CloudResource):
    """A name for some rights."""

    name = "OS::Keystone::Role"
    kind = Kind.ROLE
    properties = {"name": CHANGEABLE_TEXT, "domain": naming(Kind.DOMAIN)}
    fields = {"name": "name", "domain": "domain_id"}
    references = {"domain": Kind.DOMAIN}


class Group(InDomain):
    """Users who share its roles."""

    name = "OS::Keystone::Group"
    kind = Kind.USER_GROUP
    properties = IN_A_DOMAIN | {"roles": _ROLES}
    fields = FIELDS
    lists = ("roles",)

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        return _check_roles(properties)


class User(InDomain):
    """Someone who can sign in."""

    name = "OS::Keystone::User"
    kind = Kind.USER
    properties = IN_A_DOMAIN | {
        "enabled": ENABLED,
        "email": CHANGEABLE_TEXT,
        "password": Property(STRING, updatable=True, secret=True),
        "default_project": naming(Kind.PROJECT, updatable=True),
        "groups": Property(LIST, updatable=True, items=naming(Kind.USER_GROUP)),
        "roles": _ROLES,
    }
    attributes = {
        **dict.fromkeys(("name", "domain_id", "enabled"), Attribute()),
        "default_project_id": Attribute(changes_with=("default_project",)),
        "password_expires_at": Attribute(changes_with=("password",)),
    }
    fields = FIELDS | same("enabled", "email", "password")
    fields |= {"default_project": "default_project_id"}
    references = {**InDomain.references, "default_project": Kind.PROJECT}
    loose_references = ("default_project",)
    lists = ("groups", "roles")

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        return _check_roles(properties)

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        """An empty password would be one to sign in with."""
        changes = await super().changes(step, changed)
        return changes | {"password": None} if changes.get("password") == "" else changes


class RoleAssignment(ListSetting):
    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        return _check_roles(properties)


class UserRoleAssignment(RoleAssignment):
    """Gives roles to a user. Those that the user had already outlast it."""

    name = "OS::Keystone::UserRoleAssignment"
    subject, holder = Kind.USER, "user"
    shared_list = SharedList(subject, "roles")
    properties = {holder: naming(subject, required=True, updatable=True), "roles": _ROLES}


class GroupRoleAssignment(RoleAssignment):
    """Gives roles to a group. Those that the group had already outlast it."""

    name = "OS::Keystone::GroupRoleAssignment"
    subject, holder = Kind.USER_GROUP, "group"
    shared_list = SharedList(subject, "roles")
    properties = {holder: naming(subject, required=True, updatable=True), "roles": _ROLES}
