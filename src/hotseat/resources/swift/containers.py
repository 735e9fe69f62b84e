"""`OS::Swift::Container`."""

import re
import time
from collections.abc import Collection, Iterable, Mapping
from typing import Any
from urllib.parse import urlsplit

from hotseat.clouds.interface import CloudObject, Conflict
from hotseat.clouds.kinds import Kind
from hotseat.resources.base import Effect, Lookups, Properties
from hotseat.resources.cloud_resource import CloudResource, is_set, same
from hotseat.resources.record import MAIN, Record
from hotseat.resources.shorthand import TEXT
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.schema import BOOLEAN, MAP, STRING, Attribute, Finding, Property
from hotseat.template.values import Value, is_known

PURGE_MINUTES = 50
_ACLS = ("X-Container-Read", "X-Container-Write")
_OWN = (*_ACLS, "X-Container-Meta")
_ACCOUNT = "X-Account-Meta"
_KEY = re.compile(r"[\w!#$%&'*+.^`|~-]{1,128}", re.ASCII)
_VALUE = re.compile(r"[^\x00-\x1f\x7f]*")
_SIGNS = re.compile(r"temp[-_]url[-_]key([-_]2)?", re.IGNORECASE)
_MARK = "hotseat_token"
_TAKEN = "another container has taken its name"


class Container(CloudResource):
    """A place for objects. Only a new name replaces it."""

    name = "OS::Swift::Container"
    kind = Kind.SWIFT_CONTAINER
    is_shared = True
    properties = {
        "name": TEXT,
        "X-Container-Read": Property(STRING, "Who else may read, as Swift's ACL."),
        "X-Container-Write": Property(STRING, "Who else may write."),
        "X-Container-Meta": Property(MAP, default={}),
        _ACCOUNT: Property(MAP, "It is set on the whole account, and stays there.", default={}),
        "PurgeOnDelete": Property(
            BOOLEAN, "Its objects are deleted with it. Otherwise it must be empty.", default=False
        ),
    }
    attributes = {
        **dict.fromkeys(
            ("DomainName", "WebsiteURL", "RootURL", "ObjectCount", "BytesUsed"), Attribute()
        ),
        "HeadContainer": Attribute("Its headers.", changes_with=_OWN),
    }
    fields = same("name")

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        name = properties.get("name")
        if isinstance(name, str) and ("/" in name or name in (".", "..") or name.encode()[256:]):
            yield Finding(["name"], "a container's name has no slash, and at most 256 bytes")
        for setting in (one for one in (*_OWN, _ACCOUNT) if is_known(properties.get(one))):
            for key, value in _headers(properties, setting).items():
                if not (_KEY.fullmatch(key) and _VALUE.fullmatch(value)):
                    yield Finding([setting], f"{setting} holds what cannot be in a header")
                elif key == "x-container-meta-hotseat-token":
                    yield Finding([setting], "hotseat-token is the mark by which hotseat knows it")

    def secrets_in(self, properties: Properties) -> Mapping[str, list[Value]]:
        """The keys that sign temporary URLs."""
        found = {
            name: [value for key, value in given.items() if _SIGNS.fullmatch(str(key))]
            for name in ("X-Container-Meta", _ACCOUNT)
            if isinstance(given := properties.get(name), dict)
        }
        return {name: keys for name, keys in found.items() if keys}

    def effect(self, name: str, old: Properties, new: Properties) -> Effect:
        """Heat replaces it with itself, and then deletes it."""
        return Effect.REPLACE if name == "name" else Effect.UPDATE

    def attributes_of(self, found: CloudObject) -> dict[str, Any]:
        account, headers = found["url"].rpartition("/")[0], found["headers"]
        return {
            "show": found,
            "DomainName": urlsplit(account).hostname,
            "WebsiteURL": f"{account}/{found['id']}",
            "RootURL": account,
            "ObjectCount": headers.get("x-container-object-count"),
            "BytesUsed": headers.get("x-container-bytes-used"),
            "HeadContainer": headers,
        }

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        """Swift respells a list of who may, so that is compared with what it last showed."""
        now, before = found["headers"], record.shown.get("headers", {})
        changed = {}
        for setting in _OWN:
            wanted = _headers(record.properties, setting)
            if setting in _ACLS:
                key = setting.lower()
                wanted = {key: (before.get(key) or wanted[key]) if wanted else ""}
            if any(now.get(key, "") != value for key, value in wanted.items()):
                changed[setting] = {key: now.get(key) for key in wanted}
        return changed

    def is_anothers(self, record: Record, found: CloudObject) -> bool:
        return bool(record.shown) and record.shown.get(_MARK) != found.get(_MARK)

    async def current(self, step: Step) -> CloudObject:
        if self.is_anothers(step.record, found := await super().current(step)):
            raise ResourceFailed(_TAKEN)
        return found

    async def spec(self, step: Step) -> dict[str, Any]:
        return await super().spec(step) | {"headers": _headers(step.properties, *_OWN)}

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        await self.current(step)
        earlier = (*step.record.data.get("headers", ()), *map(str.lower, _ACLS))
        return {"headers": dict.fromkeys(earlier, "") | _headers(step.properties, *_OWN)}

    async def complete(
        self, step: Step, found: CloudObject, changed: Collection[str]
    ) -> CloudObject:
        step.record.data["headers"] = list(_headers(step.properties, *_OWN))
        if _ACCOUNT in changed and (headers := _headers(step.properties, _ACCOUNT)):
            await step.act(self.kind, found["id"], "set_on_account", headers=headers)
        return found

    async def delete(self, step: Step) -> None:
        record = step.record
        main = record.parts.get(MAIN)
        found = await step.read(self.kind, main.id) if main and main.id else None
        if found and self.is_anothers(record, found):
            step.note(f"{_TAKEN}, and stays")
            del record.parts[MAIN]
        elif found and record.properties["PurgeOnDelete"]:
            await self._purge(step, found["id"])
        await step.unmake()

    async def _purge(self, step: Step, name: str) -> None:
        """Swift's counts lag, so only the deletion of the container tells that it is empty."""
        deadline = time.monotonic() + step.patience(PURGE_MINUTES)
        with step.waiting("for its objects to be deleted"):
            while True:
                await step.act(self.kind, name, "purge")
                try:
                    return await step.unmake()
                except Conflict:
                    if time.monotonic() > deadline:
                        raise
                await step.sleep(0.2)


def _headers(properties: Properties, *settings: str) -> dict[str, str]:
    headers = {}
    for setting in settings:
        given = properties.get(setting)
        pairs = given.items() if isinstance(given, dict) else [("", given)] * is_set(given)
        for key, value in pairs:
            # Swift's servers read an underscore in a header's name as a hyphen.
            name = f"{setting}-{key}".removesuffix("-").lower().replace("_", "-")
            headers[name] = str(value).strip()
    return headers
