"""Barbican's kinds. An object's id is its URL, of which a call uses only the last part."""

import base64
from collections.abc import Collection as Ids
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, ClassVar

from hotseat.clouds.interface import Busy, CloudObject, NotFound, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.collection import looks_like_an_id
from hotseat.clouds.openstack.plain import Plain
from hotseat.clouds.openstack.service import Query
from hotseat.clouds.payloads import as_text

_PAGE = 100


class Referenced(Plain):
    filters: ClassVar[tuple[str, ...]] = ("name",)
    ref: ClassVar[str]
    """The field with its URL."""
    shown_as_given: ClassVar[tuple[str, ...]] = ("name",)

    def at(self, object_id: str, *below: str) -> str:
        return super().at(_uuid(object_id), *below)

    def post(self, fields: Spec) -> CloudObject:
        return self.get(super().post(fields)[self.ref])

    def get(self, object_id: str) -> CloudObject:
        if not looks_like_an_id(_uuid(object_id)):
            raise NotFound(f"there is no {self.noun} {object_id!r}")
        raw = super().get(object_id)
        return raw | {"id": object_id if "/" in object_id else raw[self.ref]}

    def read(self, ids: Ids[str]) -> dict[str, CloudObject]:
        return {one: self.view(raw) for one in ids if (raw := self.fetch(one))}

    def resolve(self, name_or_id: str) -> CloudObject:
        raw = self.fetch(name_or_id)
        return self.view(raw) if raw else self.only(self.named(name_or_id), name_or_id)

    def looks(self, spec: Spec) -> dict[str, Any]:
        return {name: spec[name] for name in self.shown_as_given if name in spec}

    def listing(self, query: Query) -> list[CloudObject]:
        return [raw | {"id": raw[self.ref]} for page in self._pages(query) for raw in page]

    def _pages(self, query: Query) -> Iterator[list[CloudObject]]:
        offset = 0
        while True:
            page = self.service.get(self.root, {**query, "limit": _PAGE, "offset": offset})
            yield page[self.many]
            offset += len(page[self.many])
            if not (page.get("next") and page[self.many]):
                return


class Secrets(Referenced):
    kind = Kind.SECRET
    ref = "secret_ref"
    shown_as_given = ("name", "secret_type", "algorithm", "bit_length", "mode")

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        given = spec.get("payload")
        if given is not None:
            given = (
                base64.b64decode(given) if "payload_content_encoding" in spec else given.encode()
            )
        return [one for one in super().find(spec, token) if self.payload(one) == given]

    def payload(self, found: CloudObject) -> bytes | None:
        if not (types := found.get("content_types")):
            return None
        where = self.at(found["id"], "payload")
        return self.service.exchange("GET", where, headers={"Accept": types["default"]}).content


class Certificates(Secrets):
    kind = Kind.CERTIFICATE

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        """Its name is made up, and says what it holds."""
        return Referenced.find(self, spec, token)


class Payloads(Secrets):
    kind = Kind.SECRET_PAYLOAD

    def view(self, raw: CloudObject) -> CloudObject:
        payload = self.payload(raw)
        return raw | {"payload": None if payload is None else as_text(payload)}


class Containers(Referenced):
    kind = Kind.SECRET_CONTAINER
    ref = "container_ref"
    shown_as_given = ("name", "type")

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        return [one for one in super().find(spec, token) if _held_by(one) == _held_by(spec)]


class Orders(Referenced):
    kind = Kind.KEY_ORDER
    ref = "order_ref"
    filters = ()

    def looks(self, spec: Spec) -> dict[str, Any]:
        return {"type": spec["type"], "name": spec["meta"]["name"]}

    def view(self, raw: CloudObject) -> CloudObject:
        return raw | {"name": raw["meta"].get("name")}

    def delete(self, object_id: str) -> None:
        """With the keys that it made, which Barbican would leave. It goes last, to find them by."""
        if (raw := self.fetch(object_id)) is None:
            return
        if raw["status"] == "PENDING":
            raise Busy(f"Barbican is still working on the order {object_id}")
        secrets = Secrets(self.account, self.operator)
        containers = Containers(self.account, self.operator)
        if container := raw.get("container_ref"):
            with suppress(NotFound):
                for held in containers.get(container)["secret_refs"]:
                    secrets.delete(held["secret_ref"])
            containers.delete(container)
        if secret := raw.get("secret_ref"):
            secrets.delete(secret)
        super().delete(object_id)


def _uuid(reference: str) -> str:
    return reference.rstrip("/").rpartition("/")[2]


def _held_by(container: Spec) -> set[tuple[str, str]]:
    return {(one["name"], _uuid(one["secret_ref"])) for one in container["secret_refs"]}
