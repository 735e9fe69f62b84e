"""Glance's images. One that a stack makes is fetched by Glance itself, from a URL."""

from contextlib import suppress
from typing import Any

from hotseat.clouds.interface import CloudObject, NotFound, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.collection import MARK, TOKEN_KEY, without
from hotseat.clouds.openstack.faults import Forbidden
from hotseat.clouds.openstack.plain import Plain
from hotseat.clouds.openstack.service import Query

WEB_DOWNLOAD = "web-download"
_PATCH = {"Content-Type": "application/openstack-images-v2.1-json-patch"}


class Images(Plain):
    kind = Kind.IMAGE
    filters = ("name", TOKEN_KEY)

    def why_no_download(self) -> str | None:
        methods = self.service.get("/info/import")["import-methods"]["value"]
        return None if WEB_DOWNLOAD in methods else f"this cloud's Glance has no {WEB_DOWNLOAD}"

    def settle(self, spec: Spec, made: CloudObject) -> CloudObject:
        """The snapshots of its servers would inherit the token."""
        return self.update(made["id"], {TOKEN_KEY: None})

    def put(self, object_id: str, changes: Spec) -> CloudObject:
        """Null takes a property off."""
        raw = self.get(object_id)
        steps = [
            {"op": "remove" if value is None else "add", "path": _pointer(name), "value": value}
            for name, value in changes.items()
            if raw.get(name) != value
        ]
        if not steps:
            return raw
        changed: CloudObject = self.service.call("PATCH", self.at(object_id), steps, headers=_PATCH)
        return changed

    def act(self, object_id: str, action: str, arguments: Spec) -> None:
        if action == "import":
            method = {"name": WEB_DOWNLOAD, "uri": arguments["uri"]}
            self.service.call("POST", self.at(object_id, action), {"method": method})
        elif action in ("deactivate", "reactivate"):
            self.service.call("POST", self.at(object_id, "actions", action), repeatable=True)
        else:
            super().act(object_id, action, arguments)

    def list_item(self, object_id: str, name: str, item: Any, *, is_listed: bool) -> None:
        if is_listed:
            self.service.call("POST", self.at(object_id, name), {"member": item})
        else:
            self.service.call("DELETE", self.at(object_id, name, item), any_404=True)

    def further(self, found: CloudObject) -> dict[str, Any]:
        if found.get("visibility") == "shared":
            with suppress(Forbidden, NotFound):
                listed = self.service.get(self.at(found["id"], "members"))["members"]
                return {"members": [member["member_id"] for member in listed]}
        return {}

    def view(self, raw: CloudObject) -> CloudObject:
        return without(raw, TOKEN_KEY) if str(raw.get(TOKEN_KEY)).startswith(MARK) else raw

    def listing(self, query: Query) -> list[CloudObject]:
        # Glance takes what stands before a colon for an operator, as in the name `ubuntu:24.04`.
        exact = {"name": f"eq:{name}"} if ":" in (name := query.get("name", "")) else {}
        # By default it leaves out community images, and gives 25 a page.
        everyones = {"visibility": "all"} if TOKEN_KEY in query else {}
        return super().listing({"limit": 1000, **query, **exact, **everyones})

    def named(self, name: str) -> list[CloudObject]:
        """An admin is also shown other projects' private images, and means none of those."""
        return [
            image
            for image in super().named(name)
            if image.get("visibility") != "private" or image.get("owner") == self.account.project_id
        ]


def _pointer(name: str) -> str:
    return "/" + name.replace("~", "~0").replace("/", "~1")
