"""Answers what types and constraints ask about the rest of the stack and about the cloud."""

from collections.abc import Callable, Hashable, Mapping
from copy import copy

from hotseat.address import Address
from hotseat.clouds.interface import (
    Ambiguous,
    Busy,
    CloudError,
    CloudObject,
    NoReply,
    NotFound,
    Spec,
)
from hotseat.clouds.kinds import CONSTRAINT_KINDS, Kind
from hotseat.diagnostics import did_you_mean
from hotseat.inventory.matching import DEFAULT_ZONE
from hotseat.inventory.model import Flavor, Inventory, assumed_flavor
from hotseat.plan.evaluate.regions import RegionalIndex
from hotseat.plan.graph import Node
from hotseat.plan.rights import Rights
from hotseat.resources.record import Record
from hotseat.template.values import Unknown, Value

_ANSWERS = NotFound, Ambiguous
"""Any other error is the cloud's trouble, and says nothing about the template."""
_OUTAGES = NoReply, Busy


class Catalog:
    """The cloud's things by name. Each is asked for once, so a plan sees one answer."""

    def __init__(
        self,
        inventory: Inventory,
        resolve: Callable[[Kind, str], CloudObject],
        lacks: Callable[[str], str | None],
        rights: Rights,
        search: Callable[[Kind, Spec], list[CloudObject]] | None = None,
    ) -> None:
        self._search = search
        self.inventory, self.lacks, self.rights = inventory, lacks, rights
        self._resolve = resolve
        self._answers: dict[tuple[Kind, str], CloudObject | CloudError] = {}
        self.assumed: dict[tuple[str, str], None] = {}
        """The kinds and names of things that nothing is known of, and that are taken to exist."""

    @property
    def zones(self) -> list[str]:
        zones = sorted({host.zone or DEFAULT_ZONE for host in self.inventory.hosts})
        return zones or [zone["name"] for zone in self.inventory.listed.get("zone", ())]

    def resolve(self, kind: Kind, name: str) -> CloudObject | CloudError:
        if (kind, name) not in self._answers:
            try:
                found = self._answers[kind, name] = self._resolve(kind, name)
            except _ANSWERS as error:
                self._answers[kind, name] = error
            else:
                if found.get("assumed") and kind is not Kind.FLAVOR:
                    self.assumed[kind.replace("_", " "), name] = None
        return self._answers[kind, name]

    def existing(self, kind: Kind, name: str) -> CloudObject | None:
        """The object of this name, if one is known to exist."""
        try:
            found = self._resolve(kind, name)
        except _OUTAGES:
            raise
        except CloudError:
            return None
        return None if found.get("assumed") else found

    def search(self, kind: Kind, filters: Spec) -> list[CloudObject]:
        """As far as the cloud has such objects, and this user may list them."""
        try:
            return self._search(kind, filters) if self._search and not self.lacks(kind) else []
        except _OUTAGES:
            raise
        except CloudError:
            return []


class StackLookups:
    """As seen from one region."""

    def __init__(self, catalog_of: Callable[[str | None], Catalog]) -> None:
        self._catalog_of, self.catalog = catalog_of, catalog_of(None)
        self.region: str | None = None
        self.nodes: dict[Address, Node] = {}
        """Those of every region."""
        self._index = RegionalIndex[Node]()

    def in_region(self, region: str | None) -> "StackLookups":
        if region == self.region:
            return self
        other = copy(self)
        other.region, other.catalog = region, self._catalog_of(region)
        return other

    def lacks(self, feature: str) -> str | None:
        return self.catalog.lacks(feature)

    def add(self, node: Node) -> None:
        self.nodes[node.address] = node
        planned, kind = node.planned, node.type.kind
        if isinstance(planned.physical_id, str):
            self._index.add(planned.region, kind, planned.physical_id, node)
        # A region has an id that the user gives, and no name.
        name = planned.properties.get("name") or planned.properties.get("id")
        if kind and isinstance(name, str):
            self._index.add(planned.region, kind, (kind, name), node)

    def over(self, copies: Mapping[Node, Node]) -> "StackLookups":
        """The same, for a copy of the graph."""
        other = StackLookups(self._catalog_of)
        other.nodes = {address: copies.get(node, node) for address, node in self.nodes.items()}
        other._index.items = {key: copies.get(n, n) for key, n in self._index.items.items()}
        return other

    def owner(self, reference: Value, kind: Kind | None = None) -> Node | None:
        """The node that this id, or with a kind also this name, refers to."""
        if isinstance(reference, Unknown):
            return self.nodes.get(reference.id_of) if reference.id_of else None
        if not isinstance(reference, str):
            return None
        return self._index.get(self.region, reference) or (
            self._index.get(self.region, (kind, reference)) if kind else None
        )

    def lookup(self, reference: Value) -> Record | None:
        node = self.owner(reference)
        return node.planned if node else None

    def find(self, kind: Kind, reference: Value) -> CloudObject | None:
        if not isinstance(reference, str) or not reference:
            return None
        node = self.owner(reference, kind)
        if node and not node.planned.external:
            return None
        found = self.catalog.resolve(kind, reference)
        return None if isinstance(found, CloudError) else found

    def identity(self, kind: Kind, reference: Value) -> Hashable:
        if node := self.owner(reference, kind):
            return node.planned.physical_id
        if kind is Kind.FLAVOR and (flavor := self.flavor(reference)):
            return flavor.name
        found = self.find(kind, reference)
        return found["id"] if found else str(reference)

    def flavor(self, reference: Value) -> Flavor | None:
        if node := self.owner(reference, Kind.FLAVOR):
            return node.type.as_flavor(node.planned.properties)
        if not isinstance(reference, str):
            return None
        inventory = self.catalog.inventory
        found = inventory.flavor(reference)
        return assumed_flavor(reference) if not found and inventory.assumes_unknown else found

    def objection(self, constraint: str, value: str) -> str | None:
        if constraint == "nova.host":
            if not self.catalog.rights.is_admin:
                return "only an admin may name hosts"
            hosts = self.catalog.inventory.hosts
            known = not hosts or any(host.name == value for host in hosts)
            return None if known else f"there is no host {value!r}"
        kind = CONSTRAINT_KINDS.get(constraint)
        if kind is None or not value or self.owner(value, kind):
            return None
        if kind is Kind.FLAVOR:
            if self.flavor(value):
                return None
            hint = did_you_mean(value, self.catalog.inventory.flavors)
            return f"there is no flavor {value!r}" + (f"; {hint}" if hint else "")
        found = self.catalog.resolve(kind, value)
        return str(found) if isinstance(found, CloudError) else None
