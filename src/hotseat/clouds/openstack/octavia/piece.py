"""What all of Octavia's objects have in common."""

import re
from collections import defaultdict
from collections.abc import Collection as Ids
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar

from hotseat.clouds.interface import Busy, CloudObject, Frozen, Label, NotFound, Spec
from hotseat.clouds.openstack.collection import MARK, oldest_first, without
from hotseat.clouds.openstack.label_tags import stack_tag, tags_of
from hotseat.clouds.openstack.labelling import Labelling
from hotseat.clouds.openstack.service import Query, path
from hotseat.clouds.statuses import is_being_deleted

OWN = "hotseat-"
"""What the other tags that only hotseat reads begin with."""

# Balancers that share a virtual IP are one balancer to Octavia. Each later one gets the id
# `BALANCER~SHARE`, and tags its listeners and pools with that share.
SHARES = "~"
_SHARE = f"{OWN}share:"


def tag_value(raw: CloudObject, prefix: str) -> str | None:
    tags: list[str] = raw.get("tags") or []
    return next((tag.removeprefix(prefix) for tag in tags if tag.startswith(prefix)), None)


def _is_own(tag: str) -> bool:
    return tag.startswith((MARK, OWN))


class Piece(Labelling):
    """The token is a tag, which every kind takes when it is made."""

    filters: ClassVar[Ids[str] | None] = ("name",)
    beyond: ClassVar[tuple[str, ...]] = ()
    """The model's fields that Octavia lacks. A plan has named those that are in use."""

    def fields(self, spec: Spec) -> dict[str, Any]:
        """A spec, or some changes, in Octavia's words."""
        return without(spec, *self.beyond)

    def marked(self, spec: Spec, token: str) -> dict[str, Any]:
        fields = self.fields(spec)
        return fields | {"tags": [*fields.get("tags", ()), MARK + token]}

    def create(self, spec: Spec, token: str) -> CloudObject:
        return self.view(self.post(self.marked(spec, token)))

    def create_labelled(self, spec: Spec, token: str, label: Label) -> CloudObject:
        return self.create({**spec, "tags": [*spec.get("tags", ()), *tags_of(label)]}, token)

    def put_tags(self, object_id: str, tags: Sequence[str]) -> None:
        self.service.call("PUT", self.at(object_id), {self.one: {"tags": tags}})

    def standing_with(self, stack_name: str) -> list[CloudObject]:
        listed = self.listing(
            {"tags": stack_tag(stack_name), "project_id": self.account.project_id}
        )
        return [raw for raw in listed if not is_being_deleted(raw)]

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        listed = self.listing({"tags": MARK + token})
        return [self.view(raw) for raw in oldest_first(listed) if MARK + token in raw["tags"]]

    def listing(self, query: Query) -> list[CloudObject]:
        """An admin is shown every project's, unless the query names one.

        A token or a balancer narrows it enough, and `tenant_id` may have put those in another.
        """
        is_narrow = "tags" in query or "loadbalancer_id" in query
        own = {} if is_narrow else {"project_id": self.account.project_id}
        return super().listing({**query, **own})

    def update(self, object_id: str, changes: Spec) -> CloudObject:
        """Only what differs is sent, since each change locks the whole balancer for a while."""
        raw, fields = self.get(object_id), self.fields(changes)
        if "tags" in fields:
            fields["tags"] = sorted({*fields["tags"], *filter(_is_own, raw["tags"])})
            raw["tags"].sort()
        if all(raw.get(name) == value for name, value in fields.items()):
            return self.view(raw)
        raw |= self.service.call("PUT", self.at(object_id), {self.one: fields})[self.one]
        return self.view(raw | {"id": object_id})

    def raise_if_frozen(self, busy: Busy) -> None:
        """Octavia has one refusal for a balancer that is changing, and for one in ERROR."""
        if named := re.search(r"(\S+) is immutable", str(busy)):
            with suppress(NotFound):
                raw = self.service.get(path("lbaas", "loadbalancers", named[1]))["loadbalancer"]
                if raw["provisioning_status"] == "ERROR":
                    raise Frozen(
                        f"the load balancer {raw['id']} is in status ERROR, and takes no change: "
                        "have an admin fail it over, or mark it unhealthy to replace it",
                        raw["id"],
                    )

    def view(self, raw: CloudObject) -> CloudObject:
        seen = raw | {"tags": [tag for tag in raw.get("tags") or () if not _is_own(tag)]}
        if raw["provisioning_status"] == "ERROR" and raw["id"] in self.deleted:
            seen["status"] = "error_deleting"
        return seen


class OfBalancer(Piece):
    """A listener or a pool, which may belong to a share of its balancer."""

    filters = ("name", "loadbalancer_id")

    def marked(self, spec: Spec, token: str) -> dict[str, Any]:
        fields = super().marked(spec, token)
        balancer_id, _, share = fields.get("loadbalancer_id", "").partition(SHARES)
        if share:
            fields |= {"loadbalancer_id": balancer_id, "tags": [*fields["tags"], _SHARE + share]}
        return fields

    def listing(self, query: Query) -> list[CloudObject]:
        if "loadbalancer_id" in query:
            query = {**query, "loadbalancer_id": query["loadbalancer_id"].partition(SHARES)[0]}
        return super().listing(query)

    def view(self, raw: CloudObject) -> CloudObject:
        parts = (raw["loadbalancers"][0]["id"], tag_value(raw, _SHARE))
        return super().view(raw) | {"loadbalancer_id": SHARES.join(filter(None, parts))}


class Nested(Piece):
    """An object that can only be reached below its parent. Its id is `PARENT:OWN`."""

    parent: ClassVar[str]
    """The field that names the parent, whose collection is at `root`."""

    def below(self, parent_id: str) -> str:
        return self.root + path(parent_id, self.many)

    def at(self, object_id: str, *below: str) -> str:
        parent_id, _, own_id = object_id.partition(":")
        return self.below(parent_id) + path(own_id, *below)

    def children(self, parent_id: str) -> list[CloudObject]:
        with suppress(NotFound):
            listed = self.service.pages(self.below(parent_id), self.many)
            return [self._placed(parent_id, raw) for raw in listed]
        return []

    def post(self, fields: Spec) -> CloudObject:
        body = {self.one: without(fields, self.parent)}
        made = self.service.call("POST", self.below(fields[self.parent]), body)[self.one]
        return self._placed(fields[self.parent], made)

    def get(self, object_id: str) -> CloudObject:
        return self._placed(object_id.partition(":")[0], super().get(object_id))

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        listed = oldest_first(self.children(spec[self.parent]))
        return [self.view(raw) for raw in listed if MARK + token in raw["tags"]]

    def read(self, ids: Ids[str]) -> dict[str, CloudObject]:
        by_parent = defaultdict(set)
        for object_id in ids:
            by_parent[object_id.partition(":")[0]].add(object_id)
        return {
            raw["id"]: self.view(raw)
            for parent_id, wanted in by_parent.items()
            for raw in self.confirmed(sorted(wanted), self.children(parent_id))
        }

    def listing(self, query: Query) -> list[CloudObject]:
        return self.children(query[self.parent]) if self.parent in query else []

    def _placed(self, parent_id: str, raw: CloudObject) -> CloudObject:
        return raw | {"id": f"{parent_id}:{raw['id']}", self.parent: parent_id}
