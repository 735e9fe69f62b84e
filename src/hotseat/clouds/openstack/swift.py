"""Swift's containers. One has its name for an id, and its settings in `headers`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import quote

from hotseat.clouds.interface import CloudObject, Conflict, NotFound, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.collection import TOKEN_KEY, Collection, without
from hotseat.clouds.openstack.service import Query

_TOKEN = "x-container-meta-hotseat-token"
_PAGE = 500


class Containers(Collection):
    kind = Kind.SWIFT_CONTAINER

    def create(self, spec: Spec, token: str) -> CloudObject:
        """Swift would take the same call for a change to one that exists."""
        name = spec["name"]
        if (raw := self.fetch(name)) and raw["headers"].get(_TOKEN) != token:
            raise Conflict(f"the container {name} already exists, and is not this one's")
        self._send("PUT", self.at(name), {**spec["headers"], _TOKEN: token})
        return self.view(self.get(name))

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        return [one for one in self.read([spec["name"]]).values() if one[TOKEN_KEY] == token]

    def resolve(self, name_or_id: str) -> CloudObject:
        return self.only(list(self.read([name_or_id]).values()), name_or_id)

    def put(self, object_id: str, changes: Spec) -> CloudObject:
        """Headers that are not named stay, and an empty one is taken off."""
        self._send("POST", self.at(object_id), changes["headers"])
        return self.get(object_id)

    def act(self, object_id: str, action: str, arguments: Spec) -> None:
        if action == "set_on_account":
            self._send("POST", "", arguments["headers"])
        elif action == "purge":
            with suppress(NotFound):
                self._purge(object_id)
        else:
            super().act(object_id, action, arguments)

    def delete(self, object_id: str) -> None:
        try:
            super().delete(object_id)
        except Conflict:
            raise Conflict(f"the container {object_id} is not empty") from None

    def get(self, object_id: str) -> CloudObject:
        # Any one replica may not have heard of it yet.
        reply = self.service.exchange("HEAD", self.at(object_id), headers={"X-Newest": "true"})
        headers = {
            name.lower(): value.encode("latin-1").decode(errors="replace")
            for name, value in reply.headers.items()
        }
        url = f"{self.service.endpoint}{self.at(object_id)}"
        return {"id": object_id, "name": object_id, "headers": headers, "url": url}

    def view(self, raw: CloudObject) -> CloudObject:
        headers = raw["headers"]
        return raw | {"headers": without(headers, _TOKEN), TOKEN_KEY: headers.get(_TOKEN)}

    def fetch_all(self, ids: Sequence[str]) -> list[CloudObject]:
        return self.completed(ids, [])

    def listing(self, query: Query) -> list[CloudObject]:
        names = self._names("", "")
        while names and (more := self._names("", names[-1])):
            names += more
        return self.fetch_all(names)

    def _purge(self, container: str) -> None:
        """One page of its objects."""
        # A client would resolve the dots in a name such as `../other/file`.
        for name in set(self._names(self.at(container), "")) - {".", ".."}:
            with suppress(NotFound):
                self.service.exchange("DELETE", f"{self.at(container)}/{quote(name, safe='')}")

    def _names(self, where: str, after: str) -> list[str]:
        query = {"format": "json", "marker": after, "limit": _PAGE}
        reply = self.service.exchange("GET", where, query=query)
        return [one["name"] for one in reply.json()] if reply.content else []

    def _send(self, method: str, where: str, headers: Mapping[str, str]) -> None:
        """Swift reads headers as UTF-8, and the library writes Latin-1."""
        encoded = {name: value.encode().decode("latin-1") for name, value in headers.items()}
        self.service.exchange(method, where, headers=encoded)
