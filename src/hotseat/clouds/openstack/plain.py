"""Serves a kind from its row, where its service keeps to OpenStack's usual ways."""

from collections.abc import Collection as Ids
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from hotseat.clouds.interface import CloudObject, NotFound, Spec
from hotseat.clouds.kinds import NAMESAKES, bears_token
from hotseat.clouds.openstack.collection import MARK, Borrowing, oldest_first, without
from hotseat.clouds.openstack.service import Query, path


class Plain(Borrowing):
    """Without a place for a token, an object is found by its unique fields or by all of them."""

    @property
    def settles(self) -> bool:
        return self.kind.spec.token_in is not None

    def create(self, spec: Spec, token: str) -> CloudObject:
        fields = without(spec, NAMESAKES)
        if bears_token(self.kind, spec):
            return super().create(fields, token)
        return self.view(self.post(fields))

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        row = self.kind.spec
        known = {name: spec[name] for name in (row.parent, *row.unique) if name in spec}
        if not bears_token(self.kind, spec):
            alike = self.search(known or self.looks(spec))
            return [one for one in alike if one["id"] not in spec.get(NAMESAKES, ())]
        mark = {str(row.token_in): MARK + token}
        listed = self.listing(self.query_for(known | mark))
        return [self.view(raw) for raw in oldest_first(listed) if mark.items() <= raw.items()]

    def looks(self, spec: Spec) -> dict[str, Any]:
        """The fields that the object shows as they were given."""
        return without(spec, NAMESAKES)

    def read(self, ids: Ids[str]) -> dict[str, CloudObject]:
        found = super().read(ids)
        for one in list(found):
            try:
                found[one] |= self.further(found[one])
            except NotFound:  # It was being deleted.
                del found[one]
        return found

    def further(self, found: CloudObject) -> dict[str, Any]:
        """The fields that take calls of their own, which only `read` makes."""
        return {}

    def act(self, object_id: str, action: str, arguments: Spec) -> None:
        """`add_NAME` and `remove_NAME` change one of the lists among the further fields."""
        verb, _, name = action.partition("_")
        if verb not in ("add", "remove"):
            super().act(object_id, action, arguments)
        for item in arguments[name]:
            with suppress(*[NotFound] * (verb == "remove")):
                self.list_item(object_id, name, item, is_listed=verb == "add")

    def list_item(self, object_id: str, name: str, item: Any, *, is_listed: bool) -> None:
        raise NotImplementedError

    def at(self, object_id: str, *below: str) -> str:
        if not self.kind.spec.is_nested:
            return super().at(object_id, *below)
        parent, _, own = object_id.rpartition("/")
        return self._under(parent) + path(own, *below)

    def post(self, fields: Spec) -> CloudObject:
        if not self.kind.spec.is_nested:
            return super().post(fields)
        parent = fields[self.kind.spec.parent]
        body = self.wrapped(without(fields, self.kind.spec.parent))
        return self._of(
            parent, self.unwrapped(self.service.call("POST", self._under(parent), body))
        )

    def get(self, object_id: str) -> CloudObject:
        return self._of(object_id.rpartition("/")[0], super().get(object_id))

    def put(self, object_id: str, changes: Spec) -> CloudObject:
        return self._of(object_id.rpartition("/")[0], super().put(object_id, changes))

    def fetch_all(self, ids: Sequence[str]) -> list[CloudObject]:
        return self.completed(ids, []) if self.kind.spec.is_nested else super().fetch_all(ids)

    def query_for(self, filters: Spec) -> Query:
        parent = self.kind.spec.parent
        if self.kind.spec.is_nested:
            return {parent: filters.get(parent, "")}
        return super().query_for(filters)

    def listing(self, query: Query) -> list[CloudObject]:
        if not self.kind.spec.is_nested:
            return super().listing(query)
        parent = query.get(self.kind.spec.parent, "")
        try:
            listed = self.service.pages(self._under(parent), self.many)
        except NotFound:
            return []
        return [self._of(parent, raw) for raw in listed]

    def _under(self, parent: str) -> str:
        return self.root.replace("/{parent}", path(parent))

    def _of(self, parent: str, raw: CloudObject) -> CloudObject:
        row = self.kind.spec
        return raw | {"id": f"{parent}/{raw['id']}", row.parent: parent} if row.is_nested else raw
