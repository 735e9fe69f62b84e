"""Keystone's kinds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, ClassVar

from hotseat.clouds.interface import DEPENDENTS, CloudObject, NotFound
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.collection import looks_like_an_id
from hotseat.clouds.openstack.faults import Forbidden
from hotseat.clouds.openstack.plain import Plain
from hotseat.clouds.openstack.service import api_of, path

_FEW = 50
_IN_A_DOMAIN = re.compile(r"(.+)\{(.+)\}")
"""Heat's way to tell namesakes apart: `name{domain}`."""


class Identities(Plain):
    filters: ClassVar[tuple[str, ...]] = ("name", "domain_id")
    update_method = "PATCH"
    contents: ClassVar[tuple[tuple[Kind, str], ...]] = ()
    """What Keystone would delete along with one, each with the field that names that one."""

    def resolve(self, name_or_id: str) -> CloudObject:
        try:
            raw = self.fetch(name_or_id)
            return self.view(raw) if raw else self.only(self.named(name_or_id), name_or_id)
        except Forbidden:
            return self._unverified(name_or_id)

    def _unverified(self, name_or_id: str) -> CloudObject:
        """A member may name what they may not look up."""
        access = self.account.access
        own = {
            Kind.PROJECT: (access.project_name, access.project_id),
            Kind.USER: (access.username, access.user_id),
            Kind.DOMAIN: (access.project_domain_name, access.project_domain_id),
        }
        name, own_id = own.get(self.kind, (None, None))
        if name_or_id in (name, own_id):
            return {"id": own_id, "name": name}
        if looks_like_an_id(name_or_id) or name_or_id == "default":
            return {"id": name_or_id}
        raise NotFound(f"this user may not look up the {self.noun} {name_or_id!r}; give its id")

    def named(self, name: str) -> list[CloudObject]:
        if qualified := _IN_A_DOMAIN.fullmatch(name):
            domain = Domains(self.account, self.operator).resolve(qualified[2])
            return self.search({"name": qualified[1], "domain_id": domain["id"]})
        return super().named(name)

    def further(self, found: CloudObject) -> dict[str, Any]:
        with suppress(Forbidden):  # Whoever may not see them may not delete it either.
            if self.kind.spec.has_dependents:
                return {DEPENDENTS: list(self.dependents(found["id"]))}
        return {}

    def dependents(self, object_id: str) -> Iterator[tuple[Kind, str]]:
        for kind, field in self.contents:
            where, many = kind.spec.path, f"{kind.spec.envelope}s"
            listed = self.service.pages(where, many, {field: object_id})
            yield from ((kind, one["id"]) for one in listed if one.get(field) == object_id)


class Projects(Identities):
    kind = Kind.PROJECT

    def dependents(self, object_id: str) -> Iterator[tuple[Kind, str]]:
        """A few of the chief things that would be left without an owner."""
        query = {"project_id": object_id, "limit": _FEW}
        for kind in (Kind.SERVER, Kind.VOLUME, Kind.NETWORK):
            service = self.account.service(api_of(kind.spec.service))
            everyones = {} if kind is Kind.NETWORK else {"all_tenants": 1}
            listed = service.get(kind.spec.path, query | everyones) if service.endpoint else {}
            yield from ((kind, one["id"]) for one in listed.get(f"{kind}s", ()))


class Roles(Identities):
    kind = Kind.ROLE

    def dependents(self, object_id: str) -> Iterator[tuple[Kind, str]]:
        query = {"role.id": object_id}
        for one in self.service.pages("/role_assignments", "role_assignments", query):
            is_user = "user" in one
            yield (
                Kind.USER if is_user else Kind.USER_GROUP,
                one["user" if is_user else "group"]["id"],
            )


class Domains(Identities):
    kind = Kind.DOMAIN
    contents = tuple(
        (kind, "domain_id") for kind in (Kind.PROJECT, Kind.USER, Kind.USER_GROUP, Kind.ROLE)
    )

    def delete(self, object_id: str) -> None:
        with suppress(NotFound):
            self.put(object_id, {"enabled": False})  # Keystone deletes no other.
        super().delete(object_id)


class Regions(Identities):
    kind = Kind.REGION
    contents = ((Kind.REGION, "parent_region_id"),)

    def named(self, name: str) -> list[CloudObject]:
        return []


class Services(Identities):
    kind = Kind.SERVICE
    contents = ((Kind.ENDPOINT, "service_id"),)


class Actors(Identities):
    """Users and groups. Each of their `roles` is a `role` with a `project` or a `domain`."""

    def further(self, found: CloudObject) -> dict[str, Any]:
        listed = self.service.pages(
            "/role_assignments", "role_assignments", {f"{self.one}.id": found["id"]}
        )
        roles = [
            {"role": one["role"]["id"], target: one["scope"][target]["id"]}
            for one in listed
            for target in ("project", "domain")
            if one["scope"].keys() == {target}  # The others are inherited.
        ]
        return super().further(found) | {"roles": roles}

    def list_item(self, object_id: str, name: str, item: Any, *, is_listed: bool) -> None:
        if name == "groups":
            where = path("groups", item, "users", object_id)
        else:
            target = "project" if "project" in item else "domain"
            where = path(f"{target}s", item[target], self.many, object_id, "roles", item["role"])
        self.service.call("PUT" if is_listed else "DELETE", where)


class Groups(Actors):
    kind = Kind.USER_GROUP

    def dependents(self, object_id: str) -> Iterator[tuple[Kind, str]]:
        members = self.service.pages(self.at(object_id, "users"), "users")
        return ((Kind.USER, one["id"]) for one in members)


class Users(Actors):
    kind = Kind.USER

    def further(self, found: CloudObject) -> dict[str, Any]:
        groups = self.service.pages(self.at(found["id"], "groups"), "groups")
        return super().further(found) | {"groups": [group["id"] for group in groups]}
