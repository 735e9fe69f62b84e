"""The one way to a cloud call that destroys something.

It lets through what the stack made or took over, and of that only what the accepted plan showed as
going or what this very operation made. It is shut until an operation opens it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from hotseat.clouds.interface import CloudObject, Spec
from hotseat.clouds.kinds import Kind, bears_token, is_irreplaceable, named
from hotseat.execution.cloud_calls import CloudCalls
from hotseat.execution.waits import Waits
from hotseat.plan.consent import Consent
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.schedule.nova_hints import group_prefix
from hotseat.resources.record import MAIN, Part, Record
from hotseat.resources.step import ResourceFailed

FROZEN_PARTS = "frozen parts"
"""In a balancer's `data`: the ids of the stack's objects that can go only together with it."""

_OVERWRITE_A_DISK = ((Kind.SERVER, "rebuild"), (Kind.VOLUME, "restore"))
_ONLY_SETTINGS = (Kind.SECURITY_GROUP_RULE, Kind.POOL_MEMBER, Kind.ROUTER_INTERFACE)
"""Entries in a list that a resource keeps, as a group's rules are. They hold nothing."""


class NotAllowed(ResourceFailed):
    """The gate stopped a call, which was not made."""


class Gate:
    def __init__(self, calls: CloudCalls, waits: Waits) -> None:
        self._calls, self._waits = calls, waits
        self.operation_id = ""
        self.consent = Consent()

    def open(self, operation_id: str, consent: Consent) -> None:
        self.operation_id, self.consent = operation_id, consent

    def may_delete(self, record: Record) -> bool:
        is_own = bool(self.operation_id) and record.made_in == self.operation_id
        return is_own or record.token in self.consent.delete

    def admit_removal(self, record: Record) -> None:
        """Before anything is done toward a resource's removal, such as draining it."""
        if self.may_delete(record) or record.is_empty or _is_spoilt(record):
            return
        if record.token not in self.consent.forget:
            raise NotAllowed("the plan did not show that it would go, so it stays; plan again")
        record.parts.pop(MAIN, None)

    async def delete_part(self, record: Record, name: str) -> bool:
        """False for an object that the resource only watches, which stays."""
        part = record.parts[name]
        if name == MAIN and not type_of(record).owns_object:
            return False
        if name == MAIN or is_irreplaceable(part.kind) or part.kind == Kind.SERVER:
            self._admit_deletion(record, part.kind, part.id)
        kind, object_id = Kind(part.kind), str(part.id)
        cloud = self._calls.in_region(record.region).cloud
        if kind is Kind.LOAD_BALANCER and (own := record.data.get(FROZEN_PARTS)):
            action = "delete_with_parts"
            await self._call(record, cloud.act, kind, object_id, action, {"own": own})
        else:
            await self._call(record, cloud.delete, kind, object_id)
        return True

    def _admit_deletion(self, record: Record, kind: str, object_id: str | None) -> None:
        if record.external or (record.deletion_policy == "Retain" and not record.never_created):
            raise NotAllowed("it would have to be deleted, but is to be retained")
        if not self.may_delete(record):
            raise NotAllowed(f"the plan did not show that the {named(kind, object_id)} would go")

    async def delete_setting(self, region: str | None, kind: Kind, object_id: str) -> bool:
        if kind not in _ONLY_SETTINGS:
            raise NotAllowed(f"the {kind.replace('_', ' ')} {object_id} is no part of it")
        await self._delete(region, kind, object_id)
        return True

    async def delete_duplicate(self, region: str | None, part: Part, found: CloudObject) -> bool:
        """False where it only looks alike, or is a volume that someone has put to use."""
        kind = Kind(part.kind)
        if not bears_token(kind, part.spec or {}) or found.get("attachments"):
            return False
        await self._delete(region, kind, found["id"])
        return True

    async def delete_unrecorded(self, region: str | None, kind: Kind, object_id: str) -> None:
        """For an object that this runner has just made, and could not write down."""
        await self._delete(region, kind, object_id)

    async def delete_rule_group(
        self, region: str | None, group: CloudObject, stack_id: str | None
    ) -> None:
        """A server group that was made for a rule of this stack, or a shared one, once empty."""
        if group["name"].startswith(group_prefix(stack_id)) and not group["members"]:
            await self._delete(region, Kind.SERVER_GROUP, group["id"])

    async def act(
        self, record: Record, kind: Kind, object_id: str, action: str, arguments: Spec
    ) -> None:
        if action == "delete_with_parts":
            raise NotAllowed("a balancer is deleted as a part")
        if action == "purge":
            self._admit_deletion(record, kind, object_id)
        if (kind, action) in _OVERWRITE_A_DISK:
            is_own = any(part.id == object_id for part in record.parts.values())
            is_shown = record.token in self.consent.interrupt or self.may_delete(record)
            if not (is_own and is_shown):
                raise NotAllowed(f"the plan did not show a {action}, which overwrites a disk")
        cloud = self._calls.in_region(record.region).cloud
        await self._call(record, cloud.act, kind, object_id, action, arguments)

    async def _delete(self, region: str | None, kind: Kind, object_id: str) -> None:
        calls = self._calls.in_region(region)
        await calls.call(calls.cloud.delete, kind, object_id)

    async def _call(self, record: Record, function: Callable[..., None], *arguments: Any) -> None:
        calls = self._calls.in_region(record.region)
        await calls.call(function, *arguments, waiting=partial(self._waits.naming, record))


def _is_spoilt(record: Record) -> bool:
    return record.failed and type_of(record).is_disposable
