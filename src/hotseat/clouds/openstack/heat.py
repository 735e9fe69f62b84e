"""Finds a cloud's Heat, and reads its stacks. Every call is a GET."""

import json
from base64 import b64decode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from hotseat.address import ROOT, Address
from hotseat.clouds.interface import Ambiguous, CloudError, CloudObject, NoReply, NotFound
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.service import HEAT, KEYSTONE, Query, Service, path

_PAGE = 200
_REMOTE_STACK = "OS::Heat::Stack"


class StackName(NamedTuple):
    name: str
    id: str

    @property
    def path(self) -> str:
        return path("stacks", self.name, self.id)


@dataclass(frozen=True, slots=True)
class HeatResource:
    name: str
    stack: StackName
    physical_id: str | None
    nested: StackName | None
    """The stack that it stands for, if it is a nested stack or a group."""
    status: str
    reason: str
    created_at: float | None
    updated_at: float | None
    required_by: Sequence[str]

    @property
    def path(self) -> str:
        return self.stack.path + path("resources", self.name)

    @property
    def exists(self) -> bool:
        """Whether Heat has begun to make it, and has not deleted it."""
        return self.status not in ("INIT_COMPLETE", "DELETE_COMPLETE")


class Heat:
    def __init__(self, account: Account, url: str) -> None:
        """`url` is as in a catalogue, with or without the version and the project."""
        self.account, self.url = account, url.rstrip("/").partition("/v1")[0]
        endpoint = f"{self.url}/v1/{account.access.project_id}"
        self.service: Service = account.with_settings(endpoints={HEAT.type: endpoint}).service(HEAT)

    @classmethod
    def find(cls, account: Account, given: str | None, earlier: str | None) -> "Heat":
        """At the URL that is given; else the first of those known at which hotseat is not."""
        failure = "the cloud's catalogue has none, or only hotseat"
        for url in [given] if given else _candidates(account, earlier):
            try:
                if not (heat := cls(account, url))._is_hotseat():
                    return heat
                failure = f"{heat.url} is hotseat" if given else failure
            except NoReply as silence:
                failure = str(silence)
        raise NotFound(f"Heat was not found: {failure}")

    def _is_hotseat(self) -> bool:
        return str(self.service.get("/build_info")["api"]["revision"]).startswith("hotseat")

    def listing(self, query: Query | None = None) -> list[CloudObject]:
        """An admin is shown every project's, each with its `project`."""
        stacks: list[CloudObject] = []
        while True:
            asked = {
                **(query or {}),
                "limit": _PAGE,
                "marker": stacks[-1]["id"] if stacks else None,
            }
            page = self.service.get("/stacks", {"show_hidden": True} | asked)["stacks"]
            stacks += ({"project": self.account.access.project_id} | one for one in page)
            if len(page) < _PAGE:
                return stacks

    def whole_stacks(self) -> list[CloudObject]:
        """Oldest first. Heat lists what an `OS::Heat::Stack` has made as if it stood alone."""
        stacks, inner = self.listing({"sort_dir": "asc"}), set[str]()
        names = {(one["project"], one["stack_name"]) for one in stacks}
        begins = {(p, name[:at]) for p, name in names for at, c in enumerate(name) if c == "-"}
        for outer in (one for one in stacks if (one["project"], one["stack_name"]) in begins):
            where = StackName(outer["stack_name"], outer["id"]).path + "/resources"
            with suppress(NotFound):
                remote = self.service.get(where, {"type": _REMOTE_STACK, "nested_depth": "MAX"})
                inner.update(one["physical_resource_id"] for one in remote["resources"])
        return [one for one in stacks if one["id"] not in inner]

    def named(self, name_or_id: str) -> CloudObject:
        """A name means the stack of the token's project, if that has one."""
        found = self.listing({"id": name_or_id, "show_nested": True})
        found = found or self.listing({"name": name_or_id, "show_nested": True})
        found = [one for one in found if one["project"] == self.account.project_id] or found
        if len(found) > 1:
            ids = ", ".join(one["id"] for one in found)
            raise Ambiguous(f"several projects have a stack {name_or_id!r}; use one of {ids}")
        if not found:
            raise NotFound(f"Heat has no stack {name_or_id!r}")
        return found[0]

    def state_of(self, stack: StackName) -> CloudObject | None:
        """None once it is deleted."""
        with suppress(NotFound):
            found = self.service.get(stack.path, {"resolve_outputs": False})["stack"]
            return None if found["stack_status"] == "DELETE_COMPLETE" else dict(found)
        return None

    def resources_in(self, stack: StackName) -> list[HeatResource]:
        """Oldest first."""
        listed = self.service.get(f"{stack.path}/resources")["resources"]
        return [
            HeatResource(
                raw["resource_name"],
                stack,
                raw["physical_resource_id"] or None,
                self._nested(raw),
                raw["resource_status"],
                raw["resource_status_reason"] or "",
                moment(raw["creation_time"]),
                moment(raw["updated_time"]),
                raw["required_by"],
            )
            for raw in sorted(listed, key=lambda r: (r["creation_time"] or "", r["resource_name"]))
        ]

    def resources_under(self, root: StackName) -> dict[Address, HeatResource]:
        """One call for each nested stack, since Heat caps the depth of a single listing."""
        found, pending = {}, [(ROOT, root)]
        while pending:
            scope, stack = pending.pop()
            for resource in self.resources_in(stack):
                found[address := scope.child(resource.name)] = resource
                pending += [(address, resource.nested)] if resource.nested else []
        return found

    def _nested(self, resource: CloudObject) -> StackName | None:
        if resource["resource_type"] == _REMOTE_STACK and resource["physical_resource_id"]:
            remote = self.listing({"id": resource["physical_resource_id"]})  # It has no link.
            return StackName(remote[0]["stack_name"], remote[0]["id"]) if remote else None
        links = [link["href"] for link in resource["links"] if link["rel"] == "nested"]
        return StackName(*urlsplit(links[0]).path.split("/")[-2:]) if links else None


def _candidates(account: Account, earlier: str | None) -> Iterator[str]:
    """An endpoint that was disabled in favour of hotseat's is still known to an admin."""
    yield from filter(None, (account.service(HEAT).endpoint, earlier))
    with suppress(CloudError):
        keystone = account.service(KEYSTONE)
        for service in keystone.get("/services", {"type": HEAT.type})["services"]:
            query = {"service_id": service["id"], "region_id": account.region}
            endpoints = keystone.get("/endpoints", query)["endpoints"]
            yield from dict.fromkeys(one["url"] for one in endpoints)


class HeatStack:
    """One reading of a stack, with all that is nested in it."""

    def __init__(self, heat: Heat, listed: CloudObject) -> None:
        self._heat, self.name = heat, StackName(listed["stack_name"], listed["id"])
        self.project_id: str = listed["project"]
        self.shown: CloudObject = self._get("")["stack"]
        self.status: str = self.shown["stack_status"]
        self.template: dict[str, Any] = self._get("/template")
        self.environment: dict[str, Any] = self._get("/environment")
        self.files: dict[str, str] = self._get("/files")
        self.resources = heat.resources_under(self.name)
        """At every depth; the members of a group oldest first."""
        self._attributes: dict[Address, dict[str, Any]] = {}

    @property
    def has_failed_update(self) -> bool:
        return self.status in ("UPDATE_FAILED", "ROLLBACK_FAILED", "RESTORE_FAILED")

    def attributes(self, address: Address) -> dict[str, Any]:
        """An admin also gets a server's `user_data`."""
        if address not in self._attributes:
            shown = self._heat.service.get(self.resources[address].path)["resource"]
            found = self._attributes[address] = shown.get("attributes") or {}
            found |= found.get("output_values") or {}  # Those of a deployment.
            if encoded := found.get("OS-EXT-SRV-ATTR:user_data"):
                found["user_data"] = b64decode(encoded).decode(errors="replace")
        return self._attributes[address]

    def nested_template(self, address: Address) -> str | None:
        nested = self.resources[address].nested if address in self.resources else None
        return json.dumps(self._heat.service.get(f"{nested.path}/template")) if nested else None

    @cached_property
    def unmasked_environment(self) -> dict[str, Any]:
        """Heat exports only where it may abandon. Elsewhere this is empty."""
        try:
            return dict(self._get("/export")["environment"])
        except NoReply:
            raise
        except CloudError:
            return {}

    @cached_property
    def replaced(self) -> dict[str, str]:
        """By id, the names of those that a failed update was replacing. Only events tell."""
        found: dict[str, str] = {}
        stacks = {one.stack for one in self.resources.values()} if self.has_failed_update else ()
        for stack in stacks:
            for event in self._heat.service.get(f"{stack.path}/events")["events"]:
                if event["resource_status"] == "DELETE_COMPLETE":
                    found.pop(event["physical_resource_id"], None)
                elif event["resource_status"] == "CREATE_COMPLETE":
                    found[event["physical_resource_id"]] = event["resource_name"]
        current = {None, "", self.name.id, *(one.physical_id for one in self.resources.values())}
        return {object_id: name for object_id, name in found.items() if object_id not in current}

    def _get(self, below: str) -> Any:
        return self._heat.service.get(self.name.path + below)


def moment(text: str | None) -> float | None:
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() if text else None
