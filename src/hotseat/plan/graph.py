"""The flat graph: every resource at every depth, with what is to be done to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from hotseat.address import Address
from hotseat.clouds.kinds import Kind
from hotseat.copying import shallow_copy
from hotseat.diagnostics import Location
from hotseat.plan.definition import Definition
from hotseat.resources.base import Effect, ResourceType
from hotseat.resources.container import Roster, ScalingGroup
from hotseat.resources.record import Record
from hotseat.template.model import Template
from hotseat.template.positions import locate
from hotseat.template.values import Path, Value


class Action(StrEnum):
    KEEP = "keep"
    CREATE = "create"
    UPDATE = "update"
    REPLACE = "replace"
    DELETE = "delete"


class Succession(StrEnum):
    """How a replacement follows the resource that it replaces."""

    CREATE_FIRST = "create first"
    HAND_OVER = "hand over"
    """The old one lets go of what has one holder, and goes once the new one stands."""
    DELETE_FIRST = "delete first"


@dataclass(frozen=True, slots=True)
class Cause:
    """Why a resource changes: a property that differs, or else a `note`."""

    effect: Effect
    property: str | None = None
    old: Value = None
    new: Value = None
    certain: bool = True
    """False where the new value is not known yet, and may turn out to be the old one."""
    note: str | None = None


class Source(NamedTuple):
    """Where a resource is written. A group's members are written in the group."""

    location: Location
    type_location: Location
    properties: Value = None
    prefix: tuple[str, ...] = ()

    def locate(self, path: Path) -> Location:
        return locate(self.properties, [*self.prefix, *path], self.location, key=True)


@dataclass(slots=True, eq=False)
class Node:
    address: Address
    type: ResourceType
    source: Source
    planned: Record
    """The record that it is expected to have afterwards."""
    record: Record | None = None
    """The one that stands at this address now."""
    action: Action = Action.KEEP
    causes: Sequence[Cause] = ()
    after: Sequence[Address] = ()
    """It starts when these are done, and when its parent has started."""
    reads: Sequence[Address] = ()
    """Those of `after` whose values it uses."""
    succession: Succession = Succession.CREATE_FIRST
    why_deleted_first: str = "old and new cannot exist together"
    lets_go: bool = False
    """It stays, but gives something up before its update takes what it asks for."""
    revives: Record | None = None
    """A replaced resource that fits again, and so comes back."""
    deferred: str | None = None
    """What must be known before it can be planned."""
    held: bool = False
    """It stays as it is, since a signal or a rollback may not make the change that it needs."""
    waiting: bool = False
    """It is held although it should follow, so the next `up` will change it."""
    follows_change: bool = False
    """It is, holds or reads a group that a signal is resizing, or what a rollback makes anew."""
    pinned: Definition | None = None
    """In a rollback, the definition that it had, which takes the place of the template's."""
    template: Template | None = None
    children: Sequence["Node"] = ()
    """In an order that respects their dependencies."""
    roster: Roster | None = None
    sample: "Node | None" = None
    """In a group, a member to learn from. That of an empty group is never built."""
    spare: "Node | None" = None
    """A member that stands in during a roll and is then deleted. It is among the children."""

    def copy(self, copies: dict["Node", "Node"]) -> "Node":
        """Of it and all inside it. `copies` gains each node's copy."""
        if self not in copies:
            copies[self] = own = shallow_copy(self)
            own.children = [child.copy(copies) for child in self.children]
            own.sample = self.sample and self.sample.copy(copies)
            own.spare = self.spare and self.spare.copy(copies)
        return copies[self]

    @property
    def effect(self) -> Effect:
        return max((cause.effect for cause in self.causes), default=Effect.NONE)

    @property
    def replaces(self) -> bool:
        """Whether the record that stands is, or may be, given up for another."""
        return self.record is not None and self.record.token != self.planned.token

    @property
    def certain(self) -> bool:
        return any(cause.certain for cause in self.causes if cause.effect is self.effect)

    @property
    def interrupts(self) -> bool:
        """Whether it is out of service for a while."""
        if self.action is Action.REPLACE:
            return self.succession is not Succession.CREATE_FIRST
        return self.action is Action.UPDATE and (self.lets_go or self.effect is Effect.INTERRUPT)

    @property
    def is_interrupted(self) -> bool:
        """Whether a server in it is out of service for a while."""
        return any(node.interrupts and node.is_server for node in self.walk())

    @property
    def is_server(self) -> bool:
        return self.type.kind is Kind.SERVER

    @property
    def in_service(self) -> bool:
        """Whether, before any change, it stands and nothing in it is broken."""
        return self.record is not None and not any(
            node.record.failed or node.record.never_created or node.action is Action.CREATE
            for node in self.walk()
            if node.record and not node.children
        )

    def delete_first(self, why: str, *, for_sure: bool = True) -> None:
        """`for_sure` has it replaced even if its unknown values turn out to be the old ones."""
        self.succession, self.why_deleted_first = Succession.DELETE_FIRST, why
        if for_sure:
            self.causes = [*self.causes, Cause(Effect.REPLACE)]

    @property
    def members_or_sample(self) -> Sequence["Node"]:
        """Its children; for an empty scaling group, the member that it would have."""
        empty = not self.children and isinstance(self.type, ScalingGroup)
        return [self.sample] if empty and self.sample else self.children

    def walk(self, *, samples: bool = False) -> Iterator["Node"]:
        """This node and all inside it, each before its children."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.members_or_sample if samples else node.children))


@dataclass(frozen=True, slots=True)
class Drift:
    """How a resource differs from its record."""

    missing: bool = False
    fault: str | None = None
    """Why it is dead."""
    trouble: str | None = None
    """What is wrong with one that may still serve."""
    unseen: str | None = None
    """Why this user cannot tell how it is."""
    changed: dict[str, Value] = field(default_factory=dict)
    """The real values of properties."""
    host: str | None = None
    """Where a server stands, if not where its record says."""

    @property
    def is_lost(self) -> bool:
        return self.missing or self.fault is not None


def deferred_around(address: Address, nodes: Mapping[Address, Node]) -> Node | None:
    """The node at or around this address that is planned only later, if there is one."""
    around = (nodes.get(enclosing) for enclosing in address.lineage())
    return next((node for node in around if node and node.deferred), None)
