"""Plans and places a stack against what the store and the cloud hold, and touches nothing."""

import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from typing import Any, cast

from hotseat.address import Address
from hotseat.clouds.interface import Cloud, CloudObject, NotFound
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Diagnostic, InvalidInput, Problems
from hotseat.engine.cloud.capacity import survey_for_plan, survey_regions
from hotseat.engine.cloud.drift import (
    refuse_touching_unreachable,
)
from hotseat.engine.cloud.named_groups import refuse_dropping_used
from hotseat.engine.cloud.unmanaged import listed_capacity
from hotseat.engine.files import FileContents, read_file_or_url, read_inventory_file
from hotseat.engine.results.hosts import Verdict, origin_view, verdict_of
from hotseat.engine.results.plans import HeadroomView, PlanView, change_view, difference_views
from hotseat.engine.samples import lacks_with_metrics
from hotseat.engine.stacks.guests import check_guests
from hotseat.engine.stacks.ownership import OwnershipCheck
from hotseat.engine.stacks.standing import (
    current_state,
    has_rules_among,
    members_to_leave,
    records_for_plan,
)
from hotseat.engine.stacks.withheld import WITHHELD, fill_in, with_supplied
from hotseat.engine.workspace import Workspace
from hotseat.inventory.model import Inventory
from hotseat.placement.model import FOREIGN, Answer, Infeasible, Objective, Placed
from hotseat.plan.changes import Change, list_changes
from hotseat.plan.evaluate.lookups import Catalog
from hotseat.plan.evaluate.regions import regions_of
from hotseat.plan.evaluate.secrets import mark_older
from hotseat.plan.foresight import Foresight
from hotseat.plan.goal import Goal, Request
from hotseat.plan.planner import Plan, Surroundings, make_plan
from hotseat.plan.rights import Rights
from hotseat.plan.rules.grouping import OtherStacks
from hotseat.plan.rules.permissions import refuse_deleting_from_the_cloud
from hotseat.plan.schedule.batches import check_delays, check_pauses
from hotseat.plan.schedule.capacity import Capacities, Capacity
from hotseat.plan.schedule.headroom import GroupHeadroom, headroom_warnings, measure_headroom
from hotseat.plan.schedule.scheduler import Schedule, make_schedule
from hotseat.plan.schedule.transition import Preferences
from hotseat.plan.stack_changes import output_changes, parameter_changes
from hotseat.plan.unread import MembersNeeded, UnreadMembers
from hotseat.resources.record import Record
from hotseat.store.model import LOCAL, Options, Stack
from hotseat.template.library import Library
from hotseat.template.secrecy import HIDDEN

Fetch = Callable[[str], bytes]
_STACK_NAME = re.compile(r"\w[\w.-]{0,254}")


@dataclass
class Proposal:
    """A plan for a stack, with all that is needed to show it or to carry it out."""

    stack: Stack
    """As it is stored; with revision 0 if it is new."""
    options: Options
    schedule: Schedule
    capacities: Capacities
    preferences: Preferences
    problems: Problems
    fetch: Fetch | None
    is_trial: bool = False
    """Placed on the hosts of an inventory file, which no cloud need have."""

    @property
    def plan(self) -> Plan:
        return self.schedule.plan

    @property
    def capacity(self) -> Capacity:
        """Of the stack's own region."""
        return self.capacities[None]

    @property
    def answer(self) -> Answer:
        return self.schedule.answer

    @property
    def rights(self) -> Rights:
        return self.plan.lookups.catalog.rights

    @property
    def goal(self) -> Goal:
        files = dict(self.plan.request.library.files)
        return replace(self.plan.request.goal, files=files, by_admin=self.rights.is_admin)

    @property
    def status(self) -> Verdict:
        return verdict_of(self.answer)

    @property
    def is_placed(self) -> bool:
        return isinstance(self.answer, Placed)

    @cached_property
    def changes(self) -> list[Change]:
        return list_changes(self.schedule)

    @cached_property
    def headroom(self) -> list[GroupHeadroom]:
        """It may take seconds, so it is measured only for a plan that is shown."""
        return measure_headroom(self.plan, self.capacities) if self.is_placed else []

    def diagnostics(self) -> list[Diagnostic]:
        return [*self.problems, *headroom_warnings(self.plan, self.headroom)]

    @property
    def placements(self) -> dict[str, str]:
        seats = self.plan.seats.values() if self.is_placed else ()
        return {seat.address: seat.host for seat in seats if seat.host and seat.is_pinned}

    def _boot_order(self) -> dict[str, list[str]]:
        return {host: list(order) for host, order in self.schedule.boot_order.items()}

    def to_json(self) -> PlanView:
        answer, outputs, sees_all = self.answer, self.plan.outputs, self.rights.sees_all
        plan, stack, is_update = self.plan, self.stack, self.plan.state.goal is not None
        parameters = parameter_changes(plan, stack.hidden_parameters) if is_update else ()
        results = output_changes(plan, stack.outputs, stack.hidden_outputs) if is_update else ()
        view: PlanView = {
            "stack": self.stack.name,
            "status": self.status,
            "solve_seconds": round(self.schedule.seconds, 4),
            "conflict": [],
            "changes": [change_view(change, with_host=sees_all) for change in self.changes],
            "parameter_changes": difference_views(parameters),
            "output_changes": difference_views(results),
            "headroom": [cast(HeadroomView, asdict(group)) for group in self.headroom],
            "outputs": Foresight(plan).shown(outputs.values)
            | dict.fromkeys(outputs.hidden, HIDDEN),
            "capacity_known": all(one.inventory.hosts for one in self.capacities.values()),
        }
        if sees_all:
            view["placements"] = self.placements
            if self.schedule.boot_order:
                view["boot_order"] = self._boot_order()
        if not isinstance(answer, Placed):
            view["reason"] = answer.reason
        elif sees_all:
            view["hosts_opened"], view["lower_bound"] = answer.hosts_opened, answer.lower_bound
        if isinstance(answer, Infeasible):
            origins = dict.fromkeys(part.origin for part in (*answer.rules, *answer.servers))
            origins.pop(FOREIGN, None)
            view["conflict"] = list(dict.fromkeys(origin.address for origin in origins))
            view["conflict_locations"] = [origin_view(one) for one in origins if one.location]
            view["fixes"] = list(answer.fixes)
        return view


class Refused(Exception):
    """The stack cannot be placed, or that could not be decided. Nothing was touched."""

    def __init__(self, proposal: Proposal) -> None:
        answer = proposal.answer
        super().__init__("" if isinstance(answer, Placed) else answer.reason)
        self.proposal = proposal


def stack_named(workspace: Workspace, name: str, cloud_name: str | None = None) -> Stack:
    """The owner's stack of this name, or a new one that is not stored yet."""
    if stack := workspace.own_stack(name):
        if cloud_name and workspace.cloud(cloud_name).site != stack.site:
            raise InvalidInput.because(f"the stack {name} is on the cloud {stack.cloud!r}")
        return replace(stack, cloud=cloud_name or stack.cloud)
    if not _STACK_NAME.fullmatch(name):
        hint = "use letters, digits, '_', '.' and '-'"
        raise InvalidInput.because(f"{name!r} cannot be a stack's name", hint=hint)
    cloud = workspace.cloud(cloud_name or LOCAL)
    where = cloud_name or LOCAL, cloud.site, cloud.project_id
    return Stack(str(uuid.uuid4()), name, workspace.owner, *where)


def propose(
    workspace: Workspace,
    stack: Stack,
    goal: Goal,
    *,
    fetch: Fetch | None = None,
    options: Options | None = None,
    preferences: Preferences | None = None,
    sizes: Mapping[Address, int] | None = None,
    inventory_file: FileContents | None = None,
    seed: str | None = None,
    prior: Sequence[Record] | None = None,
    reads_all: bool = False,
) -> Proposal:
    """Plan and place. Raises InvalidInput; a stack that does not fit is an answer.

    With an `inventory_file`, a new stack is tried on those hosts alone, whatever else is stored.
    Unless it `reads_all`, a plan that only adds to a group leaves out the members that stand.
    """
    given = workspace, stack, goal, fetch, options, preferences, sizes, inventory_file, seed, prior
    if sizes and not reads_all and (unread := members_to_leave(workspace.store, stack, sizes)):
        with suppress(MembersNeeded):
            return _propose(*given, unread)
    return _propose(*given, None)


def _propose(
    workspace: Workspace,
    stack: Stack,
    goal: Goal,
    fetch: Fetch | None,
    options: Options | None,
    preferences: Preferences | None,
    sizes: Mapping[Address, int] | None,
    inventory_file: FileContents | None,
    seed: str | None,
    prior: Sequence[Record] | None,
    unread: UnreadMembers | None,
) -> Proposal:
    is_users_own = options is not None and not sizes  # Not a scaling, a repair or a later pass.
    options, problems = options or stack.options, Problems()
    inventory = read_inventory_file(inventory_file, problems) if inventory_file else None
    cloud = workspace.cloud_of(stack)
    ownership = OwnershipCheck(workspace, stack, cloud) if is_users_own and not inventory else None
    if ownership:
        ownership.before_planning()
    records = records_for_plan(workspace.store, stack, unread) if stack.revision else []

    def survey(region: str | None) -> Capacity:
        return survey_for_plan(workspace, cloud.in_region(region), stack.id, records, unread)

    if inventory is None:
        capacities = {region: survey(region) for region in regions_of(records)}
    elif records:
        capacities = survey_regions(workspace, cloud, stack.id, records)
        tried = replace(capacities[None], inventory=inventory)
        capacities[None] = _beside_listed(tried) if inventory.servers else tried
    else:
        capacities = {None: listed_capacity(inventory)}
    library = Library(goal.files, fetch)
    if WITHHELD in stack.notes:
        stack = with_supplied(stack, goal, library, problems)
        goal = fill_in(stack, goal, [*records, *(prior or ())])
    mark_older(prior or (), stack.hidden_values)
    request = Request(
        goal,
        library,
        stack.name,
        stack.id,
        stack.project_id,
        seed or uuid.uuid4().hex,
        sizes=sizes or {},
        prior=prior,
        own_region=None if inventory else cloud.region,
        regions={*(() if inventory else cloud.other_regions()), *filter(None, capacities)},
    )
    earlier = workspace.store.goal(stack.id) if stack.revision else None
    rights = workspace.rights_for(goal)

    def look_at(region: str | None) -> Surroundings:
        there = cloud.in_region(region)
        if region not in capacities:
            capacities[region] = survey(region)
        found, lacks = capacities[region], lacks_with_metrics(workspace, stack, there, rights)
        if inventory and not region:
            catalog = Catalog(found.inventory, _resolver(inventory), lacks, rights)
        else:
            catalog = Catalog(found.inventory, there.resolve, lacks, rights, there.search)
        host_of = _host_finder(found, None if inventory else there)
        return Surroundings(catalog, OtherStacks(found.groups, host_of, there.site))

    state = replace(current_state(stack, cloud, records, capacities), goal=earlier, unread=unread)
    plan = make_plan(request, state, look_at, problems)
    if ownership:
        ownership.after_planning(plan, problems)
    refuse_touching_unreachable(plan)
    if not rights.is_admin and prior is None:
        refuse_deleting_from_the_cloud(plan.removed)
    check_guests(workspace, stack, plan, options, problems, may_refuse=is_users_own)
    if unread and has_rules_among(unread, plan, capacities):
        raise MembersNeeded
    if any(group.stack_id == stack.id for group in capacities[None].groups):
        refuse_dropping_used(workspace, stack.site, stack.id, plan.parts[None].groups)
    preferences = replace(
        preferences or Preferences(),
        objective=Objective(options.objective),
        time_limit=options.time_limit,
    )
    if options.run_servers and (why := cloud.lacks("run-servers")):
        problems.notice(None, f"user_data is not run, and stand-ins answer for the servers: {why}")
    capacities = {r: replace(capacities[r], inventory=p.inventory) for r, p in plan.parts.items()}
    schedule = make_schedule(plan, capacities, preferences, problems)
    check_pauses(schedule.batches, options.minutes_allowed, problems)
    check_delays(plan.nodes, options.minutes_allowed, problems)
    problems.raise_errors()
    return Proposal(
        stack, options, schedule, capacities, preferences, problems, fetch, bool(inventory_file)
    )


def plan_stack(
    workspace: Workspace, name: str, goal: Goal, *, cloud: str | None = None, **options: Any
) -> Proposal:
    """`propose` for the stack of this name, new or not, reading the goal's files and URLs."""
    stack = stack_named(workspace, name, cloud)
    chosen = replace(stack.options, **{"rollback": False, **options})
    return propose(workspace, stack, goal, fetch=read_file_or_url, options=chosen)


def _host_finder(capacity: Capacity, cloud: Cloud | None) -> Callable[[str], str | None]:
    """By a server's id. The capacity may know it only as load."""
    seated = {seat.server_id: seat.host for seat in capacity.seats if seat.server_id}

    @cache
    def host_of(server_id: str) -> str | None:
        if server_id in seated or cloud is None:
            return seated.get(server_id)
        return next(
            (o.host for o in cloud.survey([server_id]).occupants if o.id == server_id), None
        )

    return host_of


def _resolver(inventory: Inventory) -> Callable[[Kind, str], CloudObject]:
    """What an inventory lists is checked against it; all else is assumed."""

    def resolve(kind: Kind, name: str) -> CloudObject:
        if kind not in inventory.listed:
            return {"id": name, "name": name, "assumed": True}
        for thing in inventory.listed[kind]:
            if name in (thing.get("name"), thing.get("id")):
                return {"id": thing["name"], **thing}
        raise NotFound(f"the inventory has no {kind.replace('_', ' ')} {name!r}")

    return resolve


def _beside_listed(capacity: Capacity) -> Capacity:
    """The inventory's servers stand in for those that the cloud has outside the stacks."""
    managed = [seat for seat in capacity.seats if seat.stack_id]
    return replace(capacity, seats=[*managed, *listed_capacity(capacity.inventory).seats])
