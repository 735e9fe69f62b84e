"""Makes the record of a resource that exists already, and changes nothing in the cloud.

The type's own `create` runs against a step that hands it Heat's objects and drops every write.
So a type needs no code for importing, and its record is the one that building would have left.
"""

import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, Protocol

from hotseat.address import Address
from hotseat.clouds.interface import CloudObject, Spec
from hotseat.clouds.kinds import Kind
from hotseat.engine.workspace import Workspace
from hotseat.execution.journal import Journal
from hotseat.execution.run import Run
from hotseat.execution.step import EngineStep
from hotseat.plan.graph import Node
from hotseat.resources.cloud_resource import agrees
from hotseat.resources.container import Container, Group
from hotseat.resources.record import MAIN, Part, Record, State, Verb, id_from
from hotseat.resources.step import ResourceFailed
from hotseat.store.model import Stack


class HeatResource(Protocol):
    @property
    def physical_id(self) -> str | None: ...

    @property
    def nested_name(self) -> str | None:
        """The name of the stack that it stands for, if it is a nested stack."""


class HeatResources(Protocol):
    """What Heat knows of a stack."""

    @property
    def resources(self) -> Mapping[Address, HeatResource]:
        """At every depth; the members of a group oldest first."""

    def attributes(self, address: Address) -> dict[str, Any]: ...


class _Draft(Journal):
    """Writes nothing: an import stores all its records together, once it has them."""

    async def commit(self) -> None: ...


@asynccontextmanager
async def drafting(workspace: Workspace, stack: Stack) -> AsyncIterator[Run]:
    """A run for a stack that is not stored yet."""
    run = Run(workspace, stack, workspace.cloud_of(stack), None)
    run.journal = _Draft(workspace.store, stack, None)
    try:
        yield run
    finally:
        await run.calls.drain()
        for stop in filter(None, run.listening.values()):
            stop()


async def adopt(run: Run, node: Node, heat: HeatResources) -> None:
    """Add the node's record to the run. Raises ResourceFailed or CloudError."""
    theirs = heat.resources.get(node.address)
    if theirs is None:
        raise ResourceFailed("the template has it, but Heat has not made it")
    record = replace(node.planned, created_at=time.time())
    if isinstance(node.type, Container):
        record.physical_id = theirs.physical_id or record.physical_id
        record.data = await _inner_data(run, node, heat, theirs)
    elif not record.external:
        await _pretend_to_create(run, node, record, heat, theirs)
    run.add(record)
    run.mark(record, Verb.ADOPT, State.COMPLETE)


async def _inner_data(
    run: Run, node: Node, heat: HeatResources, theirs: HeatResource
) -> dict[str, Any]:
    if not isinstance(node.type, Group):
        return {"stack_name": theirs.nested_name}
    data: dict[str, Any] = {
        "members": [at.name for at in heat.resources if at.parent == node.address]
    }
    if "removed_rsrc_list" in node.type.attributes:
        attributes = await run.calls.call(heat.attributes, node.address)
        data["removed"] = attributes.get("removed_rsrc_list") or []
    return data


async def _pretend_to_create(
    run: Run, node: Node, record: Record, heat: HeatResources, theirs: HeatResource
) -> None:
    resource_type, predicted = node.type, node.planned.attributes
    # What is neither in the cloud nor in the template, such as a random string, only Heat knows.
    private = [
        name
        for name, attribute in resource_type.attributes.items()
        if name not in predicted and (resource_type.kind is None or attribute.secret)
    ]
    known = await run.calls.call(heat.attributes, node.address) if private else {}
    record.physical_id, record.state = None, State.IN_PROGRESS
    record.attributes, record.data, record.parts = dict(known), {}, {}
    step = _AdoptingStep(run, record, theirs.physical_id or "")
    await resource_type.create(step)
    record.physical_id = record.physical_id or theirs.physical_id or id_from(record.token)
    for name in private:
        # Heat's URLs would signal Heat.
        if known.get(name) is not None and not (step.has_url and record.attributes.get(name)):
            record.attributes[name] = known[name]


class _AdoptingStep(EngineStep):
    def __init__(self, run: Run, record: Record, heats_id: str) -> None:
        super().__init__(run, record)
        self._heats_id = heats_id
        self.assume_signals, self.has_url = True, False

    async def make(self, kind: Kind, spec: Spec, part: str = MAIN) -> CloudObject:
        found = await (self._main(kind, spec) if part == MAIN else self._part(kind, spec))
        if found is None:
            what = f"{kind.replace('_', ' ')} {self._heats_id if part == MAIN else 'of it'}"
            raise ResourceFailed(f"the {what} is not in the cloud; update the stack in Heat first")
        self.record.parts[part] = Part(kind, self.record.token, found["id"])
        if part == MAIN:
            self.record.physical_id = found["id"]
        return found

    async def _main(self, kind: Kind, spec: Spec) -> CloudObject | None:
        if kind in (Kind.ROUTER_INTERFACE, Kind.VOLUME_ATTACHMENT):
            # These have no id in OpenStack, so Heat made one up. Their two ends identify them.
            found = await self._calls.call(self._cloud.find, kind, spec, self.record.token)
            if not found and (by_id := await self.read(kind, self._heats_id)):
                return by_id  # A stack that hotseat abandoned names them by its own ids.
        elif kind in (Kind.POOL_MEMBER, Kind.L7_RULE):
            # Octavia finds these only through what holds them.
            siblings = await self.search(kind, **_owners(spec, "pool_id", "l7policy_id"))
            found = [one for one in siblings if self._heats_id in one["id"]]
        else:
            return await self.read(kind, self._heats_id)
        return found[0] if found else None

    async def _part(self, kind: Kind, spec: Spec) -> CloudObject | None:
        """One that Heat made on the side, and names nowhere: a server's port, a group's rule."""
        filters = _owners(spec, "network_id", "security_group_id")
        filters |= {"device_id": self._heats_id} if kind is Kind.PORT else {}
        taken = {part.id for part in self.record.parts.values()}
        for found in await self.search(kind, **filters) if filters else ():
            alike = {
                k: v for k, v in spec.items() if k in found and k not in ("name", "description")
            }
            if found["id"] not in taken and not self.lookup(found["id"]) and agrees(alike, found):
                return found
        return None

    async def update(self, kind: Kind, object_id: str, changes: Spec) -> CloudObject:
        return await self.until(kind, object_id, lambda _: True)

    async def until(
        self, kind: Kind, object_id: str, done: Callable[[CloudObject], bool], what: str = ""
    ) -> CloudObject:
        if (found := await self.read(kind, object_id)) is None:
            raise ResourceFailed(f"the {kind.replace('_', ' ')} {object_id} is not in the cloud")
        return found

    async def signal_url(self) -> str:
        self.has_url = True
        return await super().signal_url()

    async def signals(self, target: Record, seen: int, seconds: float) -> list[Any]:
        return []

    async def act(self, kind: Kind, object_id: str, action: str, **arguments: Any) -> None: ...

    async def delete(self, kind: Kind, object_id: str) -> None: ...


def _owners(spec: Spec, *names: str) -> dict[str, Any]:
    return {name: spec[name] for name in names if name in spec}
