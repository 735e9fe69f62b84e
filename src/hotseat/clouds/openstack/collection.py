"""The cloud's verbs for one kind of object, as most of OpenStack's APIs have them."""

import re
from collections.abc import Collection as Ids
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar, TypeVar

from hotseat.clouds.interface import Ambiguous, CloudError, CloudObject, NotFound, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.service import Api, Query, api_of, path

FEW = 3
"""Up to this many objects are read one by one: a listing may hold the whole project."""
MARK = "hotseat:"
"""What a token begins with, in a tag or a description."""
TOKEN_KEY = "hotseat_token"
"""A token's key in metadata."""

_IDS_PER_URL = 80
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_Item = TypeVar("_Item")


def chunks(items: Sequence[_Item], size: int) -> Iterator[Sequence[_Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def without(fields: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}


def looks_like_an_id(text: str) -> bool:
    return bool(_UUID.fullmatch(text))


def oldest_first(raw: list[CloudObject]) -> list[CloudObject]:
    return sorted(raw, key=lambda one: one.get("created_at") or one.get("created") or "")


class Collection:
    """A subclass names its kind, and says where the service departs from the usual ways.

    A "raw" object is as the service sent it; `view` makes it what the interface promises.
    """

    kind: ClassVar[Kind]
    api: ClassVar[Api]
    root: ClassVar[str]
    one: ClassVar[str]
    many: ClassVar[str]
    details: ClassVar[str] = ""
    """What is added to `root` to list whole objects."""
    filters: ClassVar[Ids[str] | None] = ()
    """The fields that the service can filter a listing by; None for all."""
    update_method: ClassVar[str] = "PUT"

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            spec = cls.kind.spec
            cls.api, cls.root = api_of(spec.service), spec.path
            cls.one, cls.many = spec.envelope, spec.plural or f"{spec.envelope}s"

    @property
    def settles(self) -> bool:
        """Whether `settle` has work to do."""
        return type(self).settle is not Collection.settle

    def __init__(self, account: Account, operator: Account) -> None:
        """`operator` has the rights over hosts, if anyone has. It may be `account` itself."""
        self.account = account
        self.operator = operator
        self.service = account.service(self.api)
        self.deleted: set[str] = set()
        """The ids whose deletion the service has accepted."""

    @property
    def noun(self) -> str:
        return self.kind.noun

    def absence(self) -> str | None:
        """Why the cloud has no such objects, if it has none."""
        return self.service.absence(self.kind.spec.extension)

    def create(self, spec: Spec, token: str) -> CloudObject:
        raise CloudError(f"hotseat does not make a {self.noun}")

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        return []

    def settle(self, spec: Spec, made: CloudObject) -> CloudObject:
        return made

    def read(self, ids: Ids[str]) -> dict[str, CloudObject]:
        return {raw["id"]: self.view(raw) for raw in self.fetch_all(list(ids))}

    def search(self, filters: Spec) -> list[CloudObject]:
        # Services ignore the filters that they do not know, so each is checked here too.
        return [
            found
            for found in map(self.view, self.listing(self.query_for(filters)))
            if all(found.get(name) == value for name, value in filters.items())
        ]

    def resolve(self, name_or_id: str) -> CloudObject:
        if looks_like_an_id(name_or_id) and (raw := self.fetch(name_or_id)):
            return self.view(raw)
        return self.only(self.named(name_or_id) if name_or_id else [], name_or_id)

    def update(self, object_id: str, changes: Spec) -> CloudObject:
        return self.view(self.put(object_id, changes))

    def act(self, object_id: str, action: str, arguments: Spec) -> None:
        raise CloudError(f"a {self.noun} has no action {action!r}")

    def delete(self, object_id: str) -> None:
        with suppress(NotFound):
            self.service.call("DELETE", self.at(object_id))
        self.deleted.add(object_id)

    def view(self, raw: CloudObject) -> CloudObject:
        return without(raw, "links")

    def at(self, object_id: str, *below: str) -> str:
        return self.root + path(object_id, *below)

    def wrapped(self, fields: Spec) -> Spec:
        return {self.one: fields} if self.one else fields

    def unwrapped(self, reply: Any) -> CloudObject:
        raw: CloudObject = reply[self.one] if self.one else reply
        return raw

    def post(self, fields: Spec) -> CloudObject:
        return self.unwrapped(self.service.call("POST", self.root, self.wrapped(fields)))

    def get(self, object_id: str) -> CloudObject:
        return self.unwrapped(self.service.get(self.at(object_id)))

    def put(self, object_id: str, changes: Spec) -> CloudObject:
        where = self.at(object_id)
        return self.unwrapped(self.service.call(self.update_method, where, self.wrapped(changes)))

    def fetch(self, object_id: str) -> CloudObject | None:
        try:
            return self.get(object_id)
        except NotFound:
            return None

    def fetch_all(self, ids: Sequence[str]) -> list[CloudObject]:
        if self.filters is not None:
            return self.completed(ids, self.listing({}) if len(ids) > FEW else [])
        return self.confirmed(ids, self.listing_any("id", ids))

    def completed(self, ids: Sequence[str], listed: Iterable[CloudObject]) -> list[CloudObject]:
        """What a listing leaves out is asked for by id, since what is gone gets made again.

        Nova's leave out a cell that is down, Glance's hidden and community images, and Neutron's
        what its policy hides.
        """
        by_id = {raw["id"]: raw for raw in listed}
        return [raw for one in ids if (raw := by_id.get(one) or self.fetch(one))]

    def confirmed(self, ids: Sequence[str], listed: Sequence[CloudObject]) -> list[CloudObject]:
        """The same for a listing that should hold them all: what was deleted takes no call."""
        seen = {raw["id"] for raw in listed}
        return self.completed([i for i in ids if i in seen or i not in self.deleted], listed)

    def query_for(self, filters: Spec) -> Query:
        known = filters if self.filters is None else self.filters
        return {name: value for name, value in filters.items() if name in known and value}

    def listing(self, query: Query) -> list[CloudObject]:
        return self.service.pages(self.root + self.details, self.many, query)

    def listing_any(self, field: str, values: Sequence[str]) -> list[CloudObject]:
        """Those whose field has one of these values, where the service can filter by several."""
        asked = set(values) - {""}
        listed = (self.listing({field: some}) for some in chunks(sorted(asked), _IDS_PER_URL))
        return [raw for page in listed for raw in page if raw[field] in asked]

    def named(self, name: str) -> list[CloudObject]:
        return self.search({"name": name})

    def only(self, matches: Sequence[CloudObject], name: str) -> CloudObject:
        if not matches:
            raise NotFound(f"there is no {self.noun} with the name or id {name!r}")
        if len(matches) > 1:
            ids = ", ".join(sorted(match["id"] for match in matches)[:5])
            raise Ambiguous(
                f"{len(matches)} {self.noun}s are named {name!r}; use the id of one: {ids}"
            )
        return matches[0]


class Borrowing(Collection):
    """The token borrows a text field. It stays there if the user gave none, to save a call."""

    @property
    def _field(self) -> str:
        return str(self.kind.spec.token_in)

    def create(self, spec: Spec, token: str) -> CloudObject:
        return self.view(self.post({**spec, self._field: MARK + token}))

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        query = {self._field: MARK + token} if self.filters is None else {}
        marked = [raw for raw in self.listing(query) if raw.get(self._field) == MARK + token]
        return list(map(self.view, oldest_first(marked)))

    def settle(self, spec: Spec, made: CloudObject) -> CloudObject:
        wanted = spec.get(self._field)
        if not wanted or made.get(self._field) == wanted:
            return made
        return self.update(made["id"], {self._field: wanted})

    def view(self, raw: CloudObject) -> CloudObject:
        borrowed = (raw.get(self._field) or "").startswith(MARK)
        return super().view(raw) | ({self._field: ""} if borrowed else {})
