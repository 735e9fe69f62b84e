"""Nova's kinds other than servers. None has a field for a token."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from hotseat.clouds.interface import UNSEEN, CloudObject, Conflict, NoReply, NotFound, Spec
from hotseat.clouds.kinds import NAMESAKES, Kind
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.collection import Collection, without
from hotseat.clouds.openstack.faults import Forbidden
from hotseat.clouds.openstack.service import Query, path
from hotseat.inventory.model import Flavor

SOFT_POLICIES = (2, 15)
GROUP_RULES = (2, 64)


class ServerGroups(Collection):
    """A lost group is known only by its looks: the name, the policy, and no members yet.

    A name that hotseat made up is unique. For one that the user gave, the spec's `namesakes` are
    the groups that had it before.
    """

    kind = Kind.SERVER_GROUP

    def __init__(self, account: Account, operator: Account) -> None:
        super().__init__(account, operator)
        self._tokens: dict[str, str] = {}
        self._unanswered: set[str] = set()

    def create(self, spec: Spec, token: str) -> CloudObject:
        fields = {"name": spec["name"]}
        if spec["policy"].startswith("soft-"):
            self.service.require(f"the policy {spec['policy']}", SOFT_POLICIES)
        if spec.get("rules"):
            self.service.require("max_server_per_host", GROUP_RULES)
            fields["rules"] = spec["rules"]
        if self.service.newest >= GROUP_RULES:
            fields["policy"] = spec["policy"]
        else:
            fields["policies"] = [spec["policy"]]
        try:
            made = self.view(self.post(fields))
        except NoReply:
            self._unanswered.add(token)
            raise
        self._tokens[made["id"]] = token
        return made

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        groups = self.search({"name": spec["name"], "policy": spec["policy"]})
        made = dict(self._tokens)
        if token in made.values() and token not in self._unanswered:
            return [group for group in groups if made.get(group["id"]) == token]
        return [
            group
            for group in groups
            if made.get(group["id"], token) == token
            and (group["id"] in made or not group["members"])
            and group["id"] not in spec.get(NAMESAKES, ())
        ]

    def view(self, raw: CloudObject) -> CloudObject:
        policy = raw.get("policy") or raw["policies"][0]
        return without(raw, "policies", "metadata") | {
            "policy": policy,
            "rules": raw.get("rules") or {},
        }

    def listing(self, query: Query) -> list[CloudObject]:
        """These are paged by offset, with no link to the next page, at a size that is not told."""
        groups: dict[str, CloudObject] = {}
        project = None if query.get("all_projects") else self.account.settings.project_id
        everyones = True if project else query.get("all_projects")
        while True:
            asked = {"all_projects": everyones, "offset": len(groups) or None}
            page = self.service.get(self.root, asked)[self.many]
            if all(group["id"] in groups for group in page):
                return [g for g in groups.values() if not project or g["project_id"] == project]
            groups |= {group["id"]: group for group in page}


class KeyPairs(Collection):
    """The id is `name/user`, or the name alone for a key pair of whoever is signed in."""

    kind = Kind.KEYPAIR

    def create(self, spec: Spec, token: str) -> CloudObject:
        return self.view(self._identified(self.post(spec)))

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        raw = self.fetch(self._identified(dict(spec))["id"])
        same = raw and raw["public_key"].strip() == spec["public_key"].strip()
        return [self.view(raw)] if raw and same else []

    def resolve(self, name_or_id: str) -> CloudObject:
        return self.only(list(self.read([name_or_id]).values()), name_or_id)

    def delete(self, object_id: str) -> None:
        try:
            super().delete(object_id)
        except Forbidden:
            if not self._other_owner(object_id):
                raise
            raise Conflict(f"{self._whose(object_id)}, who or an admin must delete it") from None

    def at(self, object_id: str, *below: str) -> str:
        name, user = object_id.partition("/")[0], self._other_owner(object_id)
        return super().at(name) + (f"?user_id={path(user)[1:]}" if user else "")

    def get(self, object_id: str) -> CloudObject:
        if (owner := self.account.settings.key_owner) and "/" not in object_id:
            reply = self.operator.service(self.api).get(self.at(f"{object_id}/{owner}"))
            return dict(reply[self.one], id=object_id)
        try:
            return super().get(object_id) | {"id": object_id}
        except (Forbidden, NotFound):
            if not self._other_owner(object_id):
                raise
            return {"id": object_id, UNSEEN: self._whose(object_id)}

    def fetch_all(self, ids: Sequence[str]) -> list[CloudObject]:
        return [raw for raw in map(self.fetch, ids) if raw]

    def listing(self, query: Query) -> list[CloudObject]:
        return [self._identified(item["keypair"]) for item in super().listing({})]

    def _other_owner(self, object_id: str) -> str:
        user = object_id.partition("/")[2]
        return "" if user == self.account.user_id else user

    def _whose(self, object_id: str) -> str:
        name, _, user = object_id.partition("/")
        return f"the key pair {name} belongs to the user {user}"

    def _identified(self, raw: CloudObject) -> CloudObject:
        own = raw.get("user_id") in (None, self.account.user_id)
        return raw | {"id": raw["name"] if own else f"{raw['name']}/{raw['user_id']}"}


class Flavors(Collection):
    """The id is derived from the token, unless the user chose one."""

    kind = Kind.FLAVOR
    details = "/detail"

    def create(self, spec: Spec, token: str) -> CloudObject:
        fields = without(spec, "extra_specs", "tenants") | {"id": _flavor_id(spec, token)}
        return self.view({"extra_specs": {}} | self.post(fields))

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        found = self.read([_flavor_id(spec, token)]).values()
        return [flavor for flavor in found if flavor["name"] == spec["name"]]

    def settle(self, spec: Spec, made: CloudObject) -> CloudObject:
        """These take calls of their own, which must not make a create fail half way."""
        rest = {name: spec[name] for name in ("extra_specs", "tenants") if spec.get(name)}
        return self.update(made["id"], rest) if rest else made

    def resolve(self, name_or_id: str) -> CloudObject:
        """An id need not look like one."""
        listed = self.listing({})
        matches = [raw for raw in listed if raw["id"] == name_or_id]
        matches = matches or [raw for raw in listed if raw["name"] == name_or_id]
        return self.view(self.only(matches, name_or_id))

    def update(self, object_id: str, changes: Spec) -> CloudObject:
        flavor = self.view(self.get(object_id))
        if (wanted := changes.get("extra_specs")) is not None:
            for key in flavor["extra_specs"].keys() - wanted.keys():
                with suppress(NotFound):
                    self.service.call("DELETE", self.at(object_id, "os-extra_specs", key))
            flavor["extra_specs"] = {key: str(value) for key, value in wanted.items()}
            if wanted:
                where = self.at(object_id, "os-extra_specs")
                body = {"extra_specs": flavor["extra_specs"]}
                self.service.call("POST", where, body, repeatable=True)
        if "tenants" in changes and not flavor["os-flavor-access:is_public"]:
            self._share(object_id, set(changes["tenants"]))
        return flavor

    def view(self, raw: CloudObject) -> CloudObject:
        if "extra_specs" not in raw:  # They come with the flavor from 2.61.
            raw = raw | self.service.get(self.at(raw["id"], "os-extra_specs"))
        return super().view(raw) | {"swap": raw.get("swap") or 0}

    def listing(self, query: Query) -> list[CloudObject]:
        return super().listing({"is_public": "None"})

    def _share(self, flavor_id: str, tenants: set[str]) -> None:
        access = self.service.get(self.at(flavor_id, "os-flavor-access"))["flavor_access"]
        present = {entry["tenant_id"] for entry in access}
        for tenant in sorted(tenants ^ present):
            action = "addTenantAccess" if tenant in tenants else "removeTenantAccess"
            self.service.call("POST", self.at(flavor_id, "action"), {action: {"tenant": tenant}})


class Aggregates(Collection):
    """Their names are unique."""

    kind = Kind.AGGREGATE

    def create(self, spec: Spec, token: str) -> CloudObject:
        return self.view(self.post(spec))

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        return self.search({"name": spec["name"], "hosts": [], "metadata": {}})

    def resolve(self, name_or_id: str) -> CloudObject:
        matches = [one for one in self.search({}) if name_or_id in (one["id"], one["name"])]
        return self.only(matches, name_or_id)

    def update(self, object_id: str, changes: Spec) -> CloudObject:
        def act(action: str, **arguments: Any) -> None:
            where = self.at(object_id, "action")
            self.service.call("POST", where, {action: arguments}, repeatable=True)

        old = self.view(self.get(object_id))
        hosts = set(changes.get("hosts", old["hosts"]))
        for host in sorted(set(old["hosts"]) - hosts):
            with suppress(NotFound):
                act("remove_host", host=host)
        if fields := without(changes, "hosts", "metadata"):
            super().update(object_id, fields)
        if changes.get("metadata", old["metadata"]) != old["metadata"]:
            act("set_metadata", metadata=dict.fromkeys(old["metadata"]) | changes["metadata"])
        for host in sorted(hosts - set(old["hosts"])):
            try:
                act("add_host", host=host)
            except Conflict:  # Either a repeat of this call, or a host of another zone.
                if host not in self.get(object_id)["hosts"]:
                    raise
        return self.view(self.get(object_id))

    def view(self, raw: CloudObject) -> CloudObject:
        return raw | {
            "id": str(raw["id"]),
            "hosts": raw.get("hosts") or [],
            "metadata": without(raw.get("metadata") or {}, "availability_zone"),
        }

    def fetch_all(self, ids: Sequence[str]) -> list[CloudObject]:
        return [one for one in self.search({}) if one["id"] in ids] if ids else []


def _flavor_id(spec: Spec, token: str) -> str:
    return str(spec.get("id") or uuid.uuid5(uuid.NAMESPACE_OID, token))


def as_flavor(name: str, fields: CloudObject) -> Flavor:
    """From a flavor, or from the copy of one that a server holds."""
    return Flavor(
        name,
        vcpus=fields.get("vcpus", 0),
        ram_mb=fields.get("ram", 0),
        disk_gb=fields.get("disk", 0),
        ephemeral_gb=fields.get("OS-FLV-EXT-DATA:ephemeral") or fields.get("ephemeral") or 0,
        swap_mb=fields.get("swap") or 0,
        extra_specs=fields.get("extra_specs", {}),
        id=fields.get("id"),
    )
