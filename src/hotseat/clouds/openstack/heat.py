"""Reads a stack out of a running Heat. Every call is a GET."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from hotseat.address import ROOT, Address
from hotseat.clouds.interface import CloudObject
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.service import HEAT, path


@dataclass(frozen=True, slots=True)
class HeatResource:
    address: Address
    physical_id: str | None
    nested_name: str | None
    """The name of the stack that it stands for, if it is a nested stack or a group."""
    where: str


class HeatStack:
    def __init__(self, account: Account, name_or_id: str) -> None:
        self._heat = account.service(HEAT)
        stack = self._summary(name_or_id)
        self.id: str = stack["id"]
        self.name: str = stack["stack_name"]
        self.status: str = stack["stack_status"]
        self.is_nested = bool(stack.get("parent"))
        where = path("stacks", self.name, self.id)
        self.template: dict[str, Any] = self._heat.get(f"{where}/template")
        self.environment: dict[str, Any] = self._heat.get(f"{where}/environment")
        self.files: dict[str, str] = self._heat.get(f"{where}/files")
        self.resources = {found.address: found for found in self._walk(where)}
        """At every depth; the members of a group oldest first."""

    def attributes(self, address: Address) -> dict[str, Any]:
        return self._heat.get(self.resources[address].where)["resource"].get("attributes") or {}

    def _walk(self, root: str) -> Iterator[HeatResource]:
        """One call for each nested stack, since Heat caps the depth of a single listing."""
        pending = [(ROOT, root)]
        while pending:
            scope, where = pending.pop()
            listed = self._heat.get(f"{where}/resources")["resources"]
            for raw in sorted(listed, key=lambda r: (r["creation_time"] or "", r["resource_name"])):
                address, nested = scope.child(raw["resource_name"]), self._nested(raw)
                if nested:
                    pending.append((address, path("stacks", *nested)))
                yield HeatResource(
                    address,
                    raw["physical_resource_id"] or None,
                    nested[0] if nested else None,
                    where + path("resources", raw["resource_name"]),
                )

    def _nested(self, resource: CloudObject) -> list[str]:
        """The name and id of the stack inside a resource, if there is one."""
        if resource["resource_type"] == "OS::Heat::Stack":  # It has no link to its stack.
            remote = self._summary(resource["physical_resource_id"])
            return [remote["stack_name"], remote["id"]]
        links = [link["href"] for link in resource["links"] if link["rel"] == "nested"]
        return urlsplit(links[0]).path.split("/")[-2:] if links else []

    def _summary(self, name_or_id: str) -> CloudObject:
        reply = self._heat.get(path("stacks", name_or_id), {"resolve_outputs": False})
        return dict(reply["stack"])
