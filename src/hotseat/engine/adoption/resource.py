"""Makes the record of a resource that exists already, and changes nothing in the cloud.

The type's own `create` runs against a step that hands it the standing objects and drops every
write. So a type needs no code for adoption, and its record is as building would have left it.
"""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from hotseat.clouds.interface import (
    Ambiguous,
    CloudError,
    CloudObject,
    HostRefused,
    NoReply,
    NotFound,
    Spec,
)
from hotseat.clouds.kinds import Kind, named, own_id
from hotseat.engine.adoption.source import Source, Standing
from hotseat.engine.workspace import Workspace
from hotseat.execution.journal import Journal
from hotseat.execution.run import Run
from hotseat.execution.step import EngineStep
from hotseat.placement.wording import listed
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.graph import Node
from hotseat.resources.cloud_resource import agrees
from hotseat.resources.container import Container, Group
from hotseat.resources.record import MAIN, Part, Record, State, Verb, id_from
from hotseat.resources.signals.agent import AGENT
from hotseat.resources.signals.urls import URL
from hotseat.resources.step import ResourceFailed
from hotseat.store.model import Stack
from hotseat.template.values import is_known
from hotseat.template.withheld import could_be, is_withheld

_KNOWN_BY_ITS_ENDS = {
    Kind.ROUTER_INTERFACE: ("router_id", "subnet_id", "port_id"),
    Kind.VOLUME_ATTACHMENT: ("serverId", "volumeId"),
    Kind.VOLUME_ENCRYPTION: ("volume_type_id",),
}
"""These have no id in OpenStack, so whoever made one has made its id up."""
_KNOWN_TO_ITS_PARENT = (Kind.POOL_MEMBER, Kind.L7_RULE)
_LEAD_TO_PORTS = (Kind.NETWORK, Kind.SUBNET, Kind.PORT)
_STATUSES = ("status", "provisioning_status")


class _Draft(Journal):
    """Writes nothing: an adoption stores all its records together, once it has them."""

    async def commit(self) -> None: ...


class _Gone(ResourceFailed):
    pass


@asynccontextmanager
async def drafting(workspace: Workspace, stack: Stack) -> AsyncIterator[Run]:
    """A run that stores nothing, and listens for no signal."""
    run = Run(workspace, stack, workspace.cloud_of(stack), None)
    run.journal = _Draft(workspace.store, stack, None)
    try:
        yield run
    finally:
        await run.calls.drain()
        for stop in filter(None, run.listening.values()):
            stop()


async def adopt(run: Run, node: Node, theirs: Standing, source: Source) -> None:
    """Add the node's record to the run. Raises ResourceFailed or CloudError."""
    if theirs.replaces:
        await adopt(run, node, theirs.replaces, source)
    if theirs.record:
        run.add(theirs.record)
        run.mark(theirs.record, theirs.record.verb, theirs.record.state, theirs.record.reason)
        return
    planned = node.planned
    record = replace(
        planned,
        token=theirs.token or planned.token,
        properties={name: one for name, one in planned.properties.items() if is_known(one)},
        metadata=planned.metadata if is_known(planned.metadata) else {},
        created_at=theirs.created_at or time.time(),
    )
    if record.properties != planned.properties and theirs.state is State.COMPLETE:
        reason = "it reads a resource that was never made"
        theirs = replace(theirs, verb=Verb.UPDATE, state=State.FAILED, reason=reason)
    if isinstance(node.type, Container):
        record.physical_id = theirs.physical_id or id_from(record.token)
        record.attributes, record.data = {}, await _inner_data(run, node, theirs, source)
    elif not record.external:
        try:
            await _describe(_AdoptingStep(run, record, theirs), node, source)
        except _Gone as absence:
            if theirs.must_exist:
                raise
            theirs = replace(theirs, verb=Verb.CREATE, state=State.FAILED, reason=str(absence))
    record.parts |= {n: one for n, one in theirs.parts.items() if one.id not in _ids_of(record)}
    run.add(record)
    run.mark(
        record, theirs.verb, theirs.state, theirs.reason if theirs.state is State.FAILED else ""
    )
    record.updated_at, record.failed_check = theirs.updated_at, record.status == "CHECK_FAILED"


async def _inner_data(run: Run, node: Node, theirs: Standing, source: Source) -> dict[str, Any]:
    if not isinstance(node.type, Group):
        return {"stack_name": theirs.nested_name}
    data: dict[str, Any] = {"members": source.members(node.address)}
    if "removed_rsrc_list" in node.type.attributes:
        attributes = await run.calls.call(source.attributes, node.address)
        data["removed"] = attributes.get("removed_rsrc_list") or []
    return data


async def _describe(step: "_AdoptingStep", node: Node, source: Source) -> None:
    record, theirs, kind = step.record, step.theirs, node.type.kind
    record.physical_id, record.state = None, State.IN_PROGRESS
    record.attributes, record.data, record.parts = {}, {}, {}
    if theirs.never_worked:
        if kind and theirs.physical_id:
            with suppress(ResourceFailed, HostRefused):
                await _pretend_to_create(step, node, source)
            await step.own_if_there(kind)
    elif record.properties == node.planned.properties:
        await _pretend_to_create(step, node, source)
        record.physical_id = record.physical_id or theirs.physical_id or id_from(record.token)
    elif kind and (found := await step.own_if_there(kind)):
        record.attributes = node.type.attributes_of(found)
    if record.data.pop(AGENT, None):  # It goes on polling wherever it was told to at its boot.
        del record.data[URL]
        record.attributes["os_collect_config"] = {}


async def _pretend_to_create(step: "_AdoptingStep", node: Node, source: Source) -> None:
    record, resource_type, predicted = step.record, node.type, node.planned.attributes
    # Such as a random string, which is neither in the cloud nor in the template.
    private = [
        name
        for name, attribute in resource_type.attributes.items()
        if name not in predicted and (resource_type.kind is None or attribute.secret)
    ]
    known = await step.call(source.attributes, node.address) if private else {}
    record.attributes = {name: value for name, value in known.items() if name != "user_data"}
    await resource_type.create(step)
    for name in [*record.attributes] if resource_type.has_open_attributes else private:
        # The former URLs would signal the former orchestrator.
        if known.get(name) is not None and not (URL in record.data and record.attributes.get(name)):
            record.attributes[name] = known[name]
    if seat := resource_type.seat(step.properties):  # Or a wrong flavor would never be drift.
        asked = await step.resolve(Kind.FLAVOR, seat.flavor)
        if flavor := await step.read_once(Kind.FLAVOR, asked):
            record.data["flavor"] = flavor["name"]
    record.shown.update(step.failures.get(str(record.shown.get("id")), {}))


class _AdoptingStep(EngineStep):
    is_adopting = True

    def __init__(self, run: Run, record: Record, theirs: Standing) -> None:
        super().__init__(run, record)
        self.theirs, self.call, self.assume_signals = theirs, self._calls.call, True
        self.failures: dict[str, dict[str, str]] = {}
        """By id, the statuses that `create` was not shown, since it would have given up."""

    async def resolve(self, kind: Kind, name_or_id: str) -> str:
        """What an object was made from may have been retired since."""
        try:
            return await super().resolve(kind, name_or_id)
        except (NotFound, Ambiguous):
            if kind in _LEAD_TO_PORTS:
                raise
            return name_or_id

    async def make(self, kind: Kind, spec: Spec, part: str = MAIN) -> CloudObject:
        if known := self.theirs.parts.get(part):
            found = await self.read(kind, str(known.id))
        elif part == MAIN and (kind in _KNOWN_BY_ITS_ENDS or not self.theirs.by_looks):
            found = await self._main(kind, spec)
        else:
            found = await self._lookalike(kind, spec)
        if found:
            self._own(kind, found, part)
            return self._as_if_sound(found)
        if kind is Kind.SECURITY_GROUP_RULE and part != MAIN:
            return {}  # The group's drift will show that it is missing.
        noun = kind.replace("_", " ")
        if part != MAIN and await self._has_main():
            raise ResourceFailed(f"a {noun} of it is not in the cloud, or not as its template says")
        if self.theirs.by_looks:
            raise _Gone(f"no {noun} in the cloud can be told to be this one")
        raise _Gone(f"the {named(kind, self.theirs.physical_id or 'of it')} is not in the cloud")

    async def own_if_there(self, kind: Kind) -> CloudObject | None:
        """Its main object, by the id alone."""
        found = None
        if self.theirs.physical_id and MAIN not in self.record.parts:
            try:
                found = await self.read(kind, self.theirs.physical_id)
            except NoReply:
                raise
            except CloudError:  # The id is not one of the cloud's.
                return None
        if found:
            self._own(kind, found, MAIN)
        return found

    def _own(self, kind: Kind, found: CloudObject, part: str) -> None:
        self.record.parts[part] = self.theirs.parts.get(part) or Part(
            kind, self.record.token, found["id"]
        )
        if part == MAIN:
            self.record.physical_id = own_id(kind, found["id"])
            self.record.host = found.get("host") if kind is Kind.SERVER else None

    async def _has_main(self) -> bool:
        kind, main = type_of(self.record).kind, self.theirs.physical_id
        return bool(kind and main and await self.read(kind, main))

    async def _main(self, kind: Kind, spec: Spec) -> CloudObject | None:
        given = self.theirs.physical_id
        if kind in _KNOWN_BY_ITS_ENDS:
            found = await self.call(self._cloud.find, kind, spec, self.record.token)
            found = found or await self.search(kind, **_fields(spec, *_KNOWN_BY_ITS_ENDS[kind]))
        elif kind in _KNOWN_TO_ITS_PARENT:
            siblings = await self.search(kind, **_fields(spec, "pool_id", "l7policy_id"))
            found = [one for one in siblings if given and given in one["id"]]
        elif kind.spec.is_nested and given:
            return await self.read(kind, f"{spec[kind.spec.parent]}/{given}")
        else:
            return await self.read(kind, given) if given else None
        return found[0] if found else None

    async def _lookalike(self, kind: Kind, spec: Spec) -> CloudObject | None:
        """One whose id is told nowhere, such as a server's port or a security group's rule."""
        holders = _fields(spec, "network_id", "security_group_id", "pool_id", "l7policy_id")
        holders |= _fields(spec, kind.spec.parent, *kind.spec.unique) if "name" not in spec else {}
        if kind is Kind.KEYPAIR:
            return await self._key_pair(spec["name"])
        if not (holders or "name" in spec):
            return None
        taken, looks = (
            _ids_of(self.record),
            {k: v for k, v in spec.items() if k not in ("name", "description")},
        )
        if kind is Kind.POOL_MEMBER:  # A new one's spec has the weight of its first check.
            looks = _fields(spec, "address", "protocol_port")
        fitting = [
            found
            for found in await self.search(kind, **holders | _fields(spec, kind.spec.parent))
            if found["id"] not in taken and not self.lookup(found["id"])
            if agrees({k: v for k, v in looks.items() if k in found}, found)
            if (
                self._is_own(found) if kind is Kind.PORT else holders or self._is_named(found, spec)
            )
        ]
        if ownership := self.theirs.by_looks:
            fitting = [found for found in fitting if not ownership.is_anothers(kind, found)]
            used = [found for found in fitting if ownership.uses(kind, found)]
            # With a lost secret in it, the name would fit that of any stack from this template.
            fitting = used if used or (is_withheld(spec.get("name")) and not holders) else fitting
        if len(fitting) > 1 and not holders:
            ids = listed(found["id"] for found in fitting)
            raise ResourceFailed(f"it could be any of {ids}; delete or rename the others")
        return fitting[0] if fitting else None

    async def _key_pair(self, name: str | None) -> CloudObject | None:
        ownership, given = self.theirs.by_looks, self.properties.get("public_key")
        if ownership and name and is_withheld(name):
            name = ownership.key_name_for(name)
        found = await self.read(Kind.KEYPAIR, name) if name else None
        if found is None or (ownership and ownership.is_anothers(Kind.KEYPAIR, found)):
            return None
        return found if not given or found["public_key"].split() == given.split() else None

    def _is_named(self, found: CloudObject, spec: Spec) -> bool:
        """A name that hotseat has made up ends in a token, which may not be known."""
        if spec["name"] != self.name:
            return could_be(spec["name"], str(found.get("name")))
        return bool(str(found.get("name")).rpartition("-")[0] == self.name.rpartition("-")[0])

    def _is_own(self, port: CloudObject) -> bool:
        """Nova unbinds the ports of a server that it fails to build."""
        if port["device_id"] or not self.theirs.name_prefix:
            return bool(port["device_id"] and port["device_id"] == self.theirs.physical_id)
        return bool(port["name"].startswith(self.theirs.name_prefix) and "-port-" in port["name"])

    def _as_if_sound(self, found: CloudObject) -> CloudObject:
        """One that has once worked is not dead for being in ERROR."""
        failed = {k: found[k] for k in _STATUSES if str(found.get(k)).lower().startswith("error")}
        if not failed or self.theirs.never_worked:
            return found
        self.failures[found["id"]] = failed
        return found | dict.fromkeys(failed, "ACTIVE")

    async def update(self, kind: Kind, object_id: str, changes: Spec) -> CloudObject:
        return await self.until(kind, object_id, lambda _: True)

    async def until(
        self, kind: Kind, object_id: str, done: Callable[[CloudObject], bool], what: str = ""
    ) -> CloudObject:
        if (found := await self.read(kind, object_id)) is None:
            raise _Gone(f"the {named(kind, object_id)} is not in the cloud")
        return self._as_if_sound(found)

    async def signals(self, target: Record, seen: int, seconds: float) -> list[Any]:
        return []

    async def sleep(self, seconds: float) -> None: ...

    async def act(self, kind: Kind, object_id: str, action: str, **arguments: Any) -> None: ...

    async def delete(self, kind: Kind, object_id: str) -> None: ...


def _fields(spec: Spec, *names: str) -> dict[str, Any]:
    return {name: spec[name] for name in names if name in spec}


def _ids_of(record: Record) -> set[str | None]:
    return {part.id for part in record.parts.values()}
