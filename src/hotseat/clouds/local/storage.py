"""Shares and Swift's containers. They are only kept track of, and hold nothing."""

from urllib.parse import quote

from hotseat.clouds.interface import CloudObject, Conflict, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import Body, label
from hotseat.clouds.local.ledger import Handler
from hotseat.clouds.local.plain import Plain


class Shares(Plain):
    kind = Kind.SHARE
    building = "creating"
    defaults = {"status": "available", "availability_zone": "nova", "metadata": {}}

    def build(self, object_id: str, spec: Spec) -> Body:
        where = {"export_locations": [f"shares.invalid:/{object_id}"]}
        return super().build(object_id, spec) | where | {"project_id": self.ledger.project_id}


class SecurityServices(Plain):
    kind = Kind.SECURITY_SERVICE

    def view(self, body: Body) -> CloudObject:
        return {name: value for name, value in super().view(body).items() if name != "password"}


class Containers(Handler):
    kind = Kind.SWIFT_CONTAINER
    names_its_id = True
    defaults = {"headers": {"x-container-object-count": "0", "x-container-bytes-used": "0"}}

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(spec["name"], {"name": spec["name"]})
        if self.ledger.stored(self.kind, body["id"]):
            raise Conflict(f"the container {label(body)} already exists")
        self.change(body, spec)
        return body

    def change(self, body: Body, changes: Spec) -> None:
        headers = body["headers"] | changes.get("headers", {})
        body["headers"] = {name: value for name, value in headers.items() if value}

    def act(self, body: Body, action: str, arguments: Spec) -> None:
        if action not in ("purge", "set_on_account"):
            super().act(body, action, arguments)

    def view(self, body: Body) -> CloudObject:
        url = f"http://swift.invalid/v1/AUTH_{body['_project']}/{quote(body['id'], safe='')}"
        return super().view(body) | {"url": url}


HANDLERS = {handler.kind: handler for handler in (Shares, SecurityServices, Containers)}
