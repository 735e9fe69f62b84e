"""Makes a plan: the graph, its seats and what is deleted. `schedule/` then finds it room."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from hotseat.address import Address
from hotseat.copying import shallow_copy
from hotseat.diagnostics import Diagnostic, InvalidInput, Location, Problems, Severity
from hotseat.inventory.model import Inventory
from hotseat.plan.evaluate.containers import open_root
from hotseat.plan.evaluate.lookups import Catalog, StackLookups
from hotseat.plan.evaluate.records import View
from hotseat.plan.evaluate.regions import is_keystones, records_in, regions_of
from hotseat.plan.evaluate.scope import EvalContext, Outputs
from hotseat.plan.evaluate.secrets import secrets_of
from hotseat.plan.expand.expansion import Expansion, Lineage, TooLarge
from hotseat.plan.expand.registry_files import check_registry_files
from hotseat.plan.expand.templates import expand_template
from hotseat.plan.goal import CurrentState, Request
from hotseat.plan.graph import Node
from hotseat.plan.handover.contests import Handovers, find_handovers
from hotseat.plan.handover.displacement import Displacement
from hotseat.plan.handover.holders import Holders
from hotseat.plan.handover.refusals import Refusals
from hotseat.plan.handover.releases import Releases
from hotseat.plan.order import Order, infer_dependencies, keep_needs_of
from hotseat.plan.rollback import Rollback
from hotseat.plan.rules.aggregates import with_aggregates
from hotseat.plan.rules.crossings import refuse_crossings
from hotseat.plan.rules.grouping import OtherStacks
from hotseat.plan.rules.seating import Seating
from hotseat.plan.rules.seats import NamedGroup, Seat
from hotseat.plan.unread import MembersNeeded
from hotseat.plan.withheld import refuse_needing_withheld
from hotseat.resources.container import Container
from hotseat.resources.record import Record
from hotseat.resources.registry import find_type
from hotseat.template.model import Template
from hotseat.template.parameters import bind_parameters
from hotseat.template.tally import Tally
from hotseat.template.values import is_known
from hotseat.template.withheld import is_withheld


class Surroundings(NamedTuple):
    """What a plan is told of one region."""

    catalog: Catalog
    other_stacks: OtherStacks = OtherStacks()


@dataclass(frozen=True, slots=True)
class Part:
    """What is planned for one region alone."""

    inventory: Inventory
    """The cloud's, with the aggregates that the stack itself declares."""
    groups: Sequence[NamedGroup]
    handovers: Handovers


@dataclass(frozen=True, slots=True)
class Plan:
    """What is to change. Nothing alters a plan: scheduling and running work on copies."""

    request: Request
    state: CurrentState
    context: EvalContext
    """Its view holds the predicted records."""
    lookups: StackLookups
    template: Template
    parameters: dict[str, Any]
    roots: Sequence[Node]
    nodes: Sequence[Node]
    """At every depth, each container before what it holds."""
    removed: Sequence[Record]
    """Deleted besides those that are replaced."""
    outputs: Outputs
    seats: Mapping[Node, Seat]
    sample_seats: Mapping[Node, Seat]
    parts: Mapping[str | None, Part]
    """By region, the stack's own first."""
    rollback: Rollback | None = None

    def in_region(self, region: str | None) -> "Plan":
        """A view, with the same nodes and seats. Its `roots` are still those of the whole."""
        if len(self.parts) == 1:
            return self
        return replace(
            self,
            lookups=self.lookups.in_region(region),
            nodes=_nodes_in(region, self.nodes),
            removed=[record for record in self.removed if record.region == region],
            seats={n: seat for n, seat in self.seats.items() if n.planned.region == region},
            sample_seats={n: s for n, s in self.sample_seats.items() if n.planned.region == region},
            parts={region: self.parts[region]},
        )

    def copy(self) -> "Plan":
        """With nodes and seats of its own."""
        copies: dict[Node, Node] = {}
        roots = [node.copy(copies) for node in self.roots]
        return replace(
            self,
            lookups=self.lookups.over(copies),
            roots=roots,
            nodes=[copies[node] for node in self.nodes],
            seats={copies[node]: shallow_copy(seat) for node, seat in self.seats.items()},
            sample_seats={copies[node]: seat for node, seat in self.sample_seats.items()},
        )

    @property
    def hidden_parameters(self) -> list[str]:
        return list(self.context.secret_parameters(self.template, self.parameters))

    def held_back(self) -> list[Diagnostic]:
        """A warning for each reader of a resized group that a signal may not change."""
        return [
            Diagnostic(
                Severity.WARNING,
                f"{node.address} reads the group, but cannot follow it in place",
                node.source.location,
                "the next `hotseat up` changes it",
            )
            for node in self.nodes
            if node.waiting
        ]


def make_plan(
    request: Request,
    state: CurrentState,
    look_at: Callable[[str | None], Surroundings],
    problems: Problems,
) -> Plan:
    """Raises InvalidInput with all that is wrong, in which no secret appears.

    `look_at` is asked once for each region that the stack has, or is to have, anything in.
    """
    look_at = cache(look_at)
    written, displacement = set[str](), Displacement()
    while True:
        view, found = View(unread=state.unread), Problems()
        view.secrets = secrets_of([*state.records, *(request.prior or ())])
        view.secrets.written |= written
        view.secrets.learn(written)
        displacement.has_grown = False
        state = replace(state, displaced=dict(displacement.causes))
        try:
            with Tally().counting():
                plan = _expand(request, state, look_at, view, displacement, found)
        except TooLarge:
            plan = None
        # A value may prove to be secret only after others have read it.
        if view.secrets.written == written and not displacement.has_grown:
            break
        written = view.secrets.written
    # A rollback's goal was accepted once, and only guides it.
    if not (plan and plan.rollback):
        problems.merge(found)
    problems.rewrite(view.secrets.redact)
    if plan is None or problems.error_count:
        raise InvalidInput(problems)
    for warning in plan.held_back():
        problems.warn(warning.location, warning.message, warning.hint)
    return plan


def _expand(
    request: Request,
    state: CurrentState,
    look_at: Callable[[str | None], Surroundings],
    view: View,
    displacement: Displacement,
    problems: Problems,
) -> Plan | None:
    goal, library = request.goal, request.library
    template = library.template(goal.template, problems)
    if template is None:
        return None
    library.gather(goal.template, problems)
    environment = library.environment(goal.environments, template, problems, is_type=find_type)
    lookups = StackLookups(lambda region: look_at(region).catalog)
    names = request.stack_name, request.project_id
    context = EvalContext(library, environment, view, *names, lambda r: look_at(r).catalog.zones)
    expansion = Expansion(request, state, context, lookups, problems)
    dropped = set(goal.inherited).difference(template.parameters)
    given = {name: value for name, value in goal.parameters.items() if name not in dropped}
    parameters = bind_parameters(
        template,
        {**environment.parameters, **given},
        environment.parameter_defaults,
        problems,
        directory=expansion.directory,
        where=lambda name: None if name in goal.parameters else environment.where(name),
        lenient=request.lenient,
    )
    _refuse_changed_immutables(template, state, parameters, problems)
    root = open_root(context, template, parameters, request.stack_id, problems)
    roots, _ = expand_template(expansion, root, Lineage((template.file,)))
    if state.unread and not view.unread:
        raise MembersNeeded  # What has their ids will ask what they are.
    rollback = expansion.rollback
    roots = rollback.complete(roots) if rollback else roots
    check_registry_files(context, roots, problems, warn=not request.sizes)
    outputs = root.outputs()
    for name, error in outputs.errors.items():
        problems.warn(template.outputs[name].location, f"the output {name!r} fails: {error}")
    nodes = [node for top in roots for node in top.walk()]
    planned = (node.planned for node in lookups.nodes.values())
    regions = [lookups.in_region(one) for one in regions_of([*state.records, *planned])]
    if len(regions) > 1:
        refuse_crossings(nodes, regions, problems)
    for region, retired in expansion.names.items():
        retired.refuse_new_uses([] if request.adopts else _nodes_in(region, nodes), problems)
    seatings = [_seat(request, roots, one, look_at(one.region), problems) for one in regions]
    if not (rollback or request.lenient or request.sizes):
        _warn_of_trouble(nodes, state, problems)
    order = Order(lookups.nodes)
    for one in regions:
        near = [n for n in nodes if n.planned.region == one.region or is_keystones(n.type.kind)]
        infer_dependencies(near, one, order)
    if state.unread:
        keep_needs_of(state.unread, nodes)
    if assumed := dict.fromkeys(thing for one in regions for thing in one.catalog.assumed):
        things = ", ".join(f"{kind} {name!r}" for kind, name in assumed)
        problems.notice(None, f"not in the inventory, and assumed to exist: {things}")
    redact = view.secrets.redact
    samples = {node: seat for seating in seatings for node, seat in seating.seats.items()}
    for seat in samples.values() if view.secrets.known else ():
        seat.restrictions = tuple(replace(r, reason=redact(r.reason)) for r in seat.restrictions)
        if seat.profile and seat.profile.extra_specs:
            seat.profile = replace(seat.profile, flavor_label=redact(seat.profile.flavor_label))
    seats = {node: samples.pop(node) for node in nodes if node in samples}
    removed = list(rollback.removed(nodes) if rollback else _removed(request, state, nodes))
    built = [] if request.lenient or request.adopts else nodes
    if any(map(is_withheld, view.secrets.known)):
        refuse_needing_withheld(built, lookups, problems)
    parts = {}
    for one, seating in zip(regions, seatings, strict=True):
        own = replace(state, records=records_in(one.region, state.records))
        going, released = records_in(one.region, removed), displacement.released
        holders = Holders(_nodes_in(one.region, built), going, own, one, released)
        handovers, releases = _hand_over(holders, one, order, displacement)
        if not (rollback or request.sizes or displacement.has_grown):
            Refusals(handovers, own, one, problems).report(releases)
        groups = [replace(g, description=redact(g.description)) for g in seating.declared]
        parts[one.region] = Part(seating.inventory, groups, handovers)
    return Plan(
        request,
        state,
        context,
        lookups,
        template,
        parameters,
        roots,
        nodes,
        removed,
        outputs,
        seats,
        samples,
        parts,
        rollback,
    )


def _nodes_in(region: str | None, nodes: Sequence[Node]) -> list[Node]:
    """With every container, since what one holds may be anywhere."""
    return [n for n in nodes if n.planned.region == region or isinstance(n.type, Container)]


def _seat(
    request: Request,
    roots: Sequence[Node],
    lookups: StackLookups,
    around: Surroundings,
    problems: Problems,
) -> Seating:
    own = (node for node in lookups.nodes.values() if node.planned.region == lookups.region)
    inventory = with_aggregates(around.catalog.inventory, own)
    ids = request.stack_id, request.project_id
    return Seating(
        roots, lookups, inventory, *ids, around.other_stacks, problems, adopts=request.adopts
    )


def _hand_over(
    holders: Holders,
    lookups: StackLookups,
    order: Order,
    displacement: Displacement,
) -> tuple[Handovers, Releases]:
    handovers = find_handovers(holders, lookups.nodes, order)
    releases = handovers.releases(lookups.nodes)
    displacement.learn(handovers, releases)
    releases.finish()
    return handovers, releases


def _warn_of_trouble(nodes: Sequence[Node], state: CurrentState, problems: Problems) -> None:
    for node in nodes if state.drifts else ():
        drift = node.record and state.drifts.get(node.record.token)
        if drift and not node.replaces and (why := drift.trouble or drift.unseen):
            hint = "`hotseat mark-unhealthy` has it replaced" if drift.trouble else None
            problems.warn(node.source.location, f"{node.address} is left as it is: {why}", hint)


def _refuse_changed_immutables(
    template: Template, state: CurrentState, parameters: dict[str, Any], problems: Problems
) -> None:
    for name, parameter in template.parameters.items():
        value = parameters.get(name)
        if parameter.immutable and is_known(value) and state.parameters.get(name, value) != value:
            at: Location = replace(parameter.location, source="")
            problems.error(at, f"the parameter {name!r} is immutable, and has another value")


def _removed(request: Request, state: CurrentState, nodes: Sequence[Node]) -> Iterator[Record]:
    by_address = {node.address: node for node in nodes}
    for record in state.records:
        node = by_address.get(record.address)
        if node and node.record is None and node.planned.region != record.region:
            node = None  # It is made anew in another region.
        if node and node.revives is not record and not record.retired:
            continue
        lineage = (by_address[at] for at in record.address.lineage() if at in by_address)
        nearest = next(lineage, None)
        if nearest and (nearest.deferred or nearest.held or nearest.revives is record):
            continue
        if not request.sizes or _has_left_its_group(record.address, nearest):
            yield record


def _has_left_its_group(address: Address, nearest: Node | None) -> bool:
    """Of a group that is being resized. Another's members wait for the `up` that showed them go."""
    return bool(
        nearest and nearest.roster and nearest.follows_change and address != nearest.address
    )
