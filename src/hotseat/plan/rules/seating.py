"""Translates a graph's servers and groups into seats, through every nested stack and group."""

from collections.abc import Iterator, Sequence

from hotseat.diagnostics import Problems, did_you_mean
from hotseat.inventory.matching import DEFAULT_ZONE, hosts_in_zone
from hotseat.inventory.model import Inventory
from hotseat.inventory.profile import Profile
from hotseat.placement.model import Level, Origin
from hotseat.plan.evaluate.lookups import StackLookups
from hotseat.plan.graph import Action, Node
from hotseat.plan.rules.boot_checks import BootChecks
from hotseat.plan.rules.grouping import TOGETHER, Grouping, OtherStacks
from hotseat.plan.rules.permissions import (
    refuse_changing_the_cloud,
    refuse_naming_hosts,
)
from hotseat.plan.rules.seats import (
    Restriction,
    Seat,
)
from hotseat.plan.rules.shapes import Shape, Shapes
from hotseat.resources.container import Container, Group
from hotseat.resources.seating import GroupSpec, SeatRequest
from hotseat.template.values import Unknown, Value, is_known


class Seating:
    """Of one region: `seats` for its servers and samples, and the `declared` named groups."""

    def __init__(
        self,
        roots: Sequence[Node],
        lookups: StackLookups,
        inventory: Inventory,
        stack_id: str,
        project_id: str,
        other_stacks: OtherStacks,
        problems: Problems,
        *,
        adopts: bool = False,
    ) -> None:
        self._adopts = adopts
        self._lookups, self.inventory, self._problems = lookups, inventory, problems
        self._stack_id, self._site = stack_id, other_stacks.site
        self._rights = lookups.catalog.rights
        self.seats: dict[Node, Seat] = {}
        self._requests: dict[Node, SeatRequest] = {}
        self._groupings: dict[Node, GroupSpec] = {}
        self._shapes = Shapes(lookups, inventory, project_id)
        self._alike: dict[tuple[int, Origin], tuple[Shape, tuple[Restriction, ...]] | None] = {}
        self._samples: set[Node] = set()
        self._bare_metal: list[Node] = []
        self._checks = BootChecks(problems)
        for root in roots:
            self._gather(root, None)
        self._checks.finish()
        ids = stack_id, project_id
        grouping = Grouping(
            self.seats, self._groupings, lookups, inventory, *ids, other_stacks, problems
        )
        grouping.join_all(self._requests)
        self.declared = grouping.declared
        for node in self._bare_metal:
            self._check_bare_metal(node, self.seats.pop(node))

    def _gather(self, node: Node, group: Node | None) -> None:
        if not self._rights.is_admin:
            refuse_changing_the_cloud(node)
        if isinstance(node.type, Container):
            outermost = group or (node if isinstance(node.type, Group) else None)
            for child in node.members_or_sample:
                if not node.children or node in self._samples:
                    self._samples.add(child)
                self._gather(child, outermost)
        elif (
            node.deferred
            or node.planned.external
            or (node.held and node.record is None)
            or node.planned.region != self._lookups.region
        ):
            return
        elif request := node.type.seat(node.planned.properties):
            owner = group or node
            self._seat(node, request, Origin(owner.address, owner.source.location))
        elif grouping := node.type.grouping(node.planned.properties):
            self._groupings[node] = grouping

    def _seat(self, node: Node, request: SeatRequest, origin: Origin) -> None:
        if not self._rights.is_admin:
            refuse_naming_hosts(node, request)
        alike = id(node.planned.properties), origin
        if alike not in self._alike:
            self._alike[alike] = self._shape(node, request)
        if (known := self._alike[alike]) is None:
            node.deferred = "its flavor, zone or scheduler hints"
            node.action = Action.UPDATE if node.action is Action.KEEP else node.action
            return
        shape, restrictions = known
        self._requests[node] = request
        self.seats[node] = Seat(
            node.planned.token,
            self._stack_id,
            node.address,
            shape.demand,
            origin,
            restrictions=restrictions,
            key=node.address,
            site=self._site,
            profile=shape.profile,
            guest=shape.guest,
            unmodelled=tuple(need for _, need in (*shape.unmodelled, *shape.unchecked)),
        )
        if shape.is_bare_metal:
            self._bare_metal.append(node)
        if (shape.mismatch or shape.unusable) and not self._adopts:
            self._checks.refuse_unbootable(node, shape, is_sample=node in self._samples)
        if node.record and node.action is Action.UPDATE and node.interrupts:
            before, flavor = (
                node.type.seat(node.record.properties),
                self._lookups.flavor(request.flavor),
            )
            if before and flavor and self._shapes.changes_cells(before, request, flavor):
                self._checks.refuse_rebuild(node)

    def _shape(
        self, node: Node, request: SeatRequest
    ) -> tuple[Shape, tuple[Restriction, ...]] | None:
        """What a server asks of a host, and the hosts that it may have; None while unknown."""
        flavor = self._lookups.flavor(request.flavor)
        stands = node.record is not None or self._adopts
        has_outlived_flavor = isinstance(request.flavor, str) and stands
        references = [request.server_group, *request.same_host, *request.different_host]
        references += request.named_groups
        if (
            not (flavor or has_outlived_flavor)
            or not is_known([request.availability_zone, list(request.locations)])
            or any(isinstance(r, Unknown) and not self._is_planned(r) for r in references)
        ):
            return None
        shape = self._shapes.of(request, flavor) if flavor else Shape({}, Profile())
        if flavor and not (
            self.inventory.flavor(flavor.name) or self._lookups.owner(request.flavor)
        ):
            self._checks.warn_of_assumed(node, flavor)
        if flavor and not shape.is_bare_metal:
            self._checks.warn_of_needs(node, flavor, shape)
        restrictions = [] if shape.is_bare_metal else list(self._by_zone(node, request))
        if request.locations:
            only = tuple(map(str, request.locations))
            restrictions.append(Restriction("the scheduler hint locations", only=only))
        return shape, tuple(restrictions)

    def _check_bare_metal(self, node: Node, seat: Seat) -> None:
        """Each has a machine to itself, and nothing else is known of where that stands."""
        asking = [restriction.reason for restriction in seat.restrictions if restriction.only]
        for group_rule in (membership.group_rule for membership in seat.memberships):
            is_met = group_rule.level is Level.HOST and group_rule.policy not in TOGETHER
            asking += [] if is_met or group_rule.by_nova else [group_rule.origin.address]
        for what in asking:
            message = f"{what} cannot be kept: {seat.origin.address} is bare metal"
            self._problems.error(seat.origin.location, message, "only Nova can place bare metal")
        if node.action is not Action.KEEP:
            message = f"{seat.origin.address} is bare metal, and is left to Nova's scheduler"
            self._problems.notice(seat.origin.location, message)

    def _is_planned(self, reference: Value) -> bool:
        owner = self._lookups.owner(reference)
        if owner is None or owner.deferred:
            return False
        return owner.is_server or owner.type.grouping(owner.planned.properties) is not None

    def _by_zone(self, node: Node, request: SeatRequest) -> Iterator[Restriction]:
        if not request.availability_zone:
            return
        at, hosts = node.source.locate(["availability_zone"]), self.inventory.hosts
        zone, _, host = str(request.availability_zone).partition(":")
        reason = f"availability_zone {request.availability_zone}"
        # After the host may come its node, which stands for it where it is left out.
        if host := host.strip(":").partition(":")[0]:
            zones = {known.zone or DEFAULT_ZONE for known in hosts if known.name == host}
            if self._rights.sees_all and zones and zone not in ("", DEFAULT_ZONE, *zones):
                self._problems.warn(at, f"{host} is in the zone {min(zones)}, not in {zone}")
            if zones or not hosts:
                yield Restriction(reason, only=(host,))
                return
            unknown = f"host {host!r}"
            choices = [known.name for known in hosts if self._rights.sees_all]
        elif not hosts or not zone or hosts_in_zone(self.inventory, zone):
            yield from [Restriction(reason, zone=zone)] if zone else []
            return
        else:
            unknown, choices = f"zone {zone!r}", sorted({h.zone for h in hosts if h.zone})
        if self.inventory.assumes_unknown:
            self._problems.warn(at, f"the {unknown} is unknown, so any host will do")
        else:
            self._problems.error(at, f"there is no {unknown}", did_you_mean(host or zone, choices))
