"""Places a plan's servers, and the way there: old and new stand together for a while."""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from hotseat.address import Address
from hotseat.diagnostics import Problems
from hotseat.placement.analysis.explain import demand_of
from hotseat.placement.model import (
    Allowed,
    Answer,
    Infeasible,
    Objective,
    Origin,
    Placed,
    Problem,
    Undecided,
)
from hotseat.placement.solve import place
from hotseat.placement.standing import cells_now
from hotseat.placement.verify import Violation, violations
from hotseat.plan.graph import Action, Cause, Node, Succession
from hotseat.plan.planner import Plan
from hotseat.plan.rules.seats import Restriction, Seat, problem_of
from hotseat.plan.schedule.batches import Roll, batches_of, outermost
from hotseat.plan.schedule.boot_order import by_host, successions, turns_of
from hotseat.plan.schedule.capacity import Capacity
from hotseat.plan.schedule.eligibility import Eligibility, Setbacks
from hotseat.plan.schedule.nova_choices import NovaChoices
from hotseat.resources.base import Effect
from hotseat.resources.record import Record


@dataclass(frozen=True, slots=True)
class Preferences:
    objective: Objective = Objective.SPREAD
    time_limit: float = 20.0
    may_move: bool = False
    """Whether standing servers may migrate to meet a new rule."""
    prefer: Mapping[str, str] = field(default_factory=dict)
    """Hosts by address, from an earlier plan."""
    pin: Mapping[str, str] = field(default_factory=dict)
    """The same, where no other host will do."""
    keeps_promise: bool = False
    """The stack's reserved hosts, whatever others have reserved around them and not yet built."""
    setbacks: Setbacks = field(default_factory=dict)
    """What the operation that is planned again has been through."""


class Transition:
    def __init__(
        self,
        plan: Plan,
        capacity: Capacity,
        rolls: Sequence[Roll],
        preferences: Preferences,
        problems: Problems,
    ) -> None:
        self._plan, self._preferences, self._problems = plan, preferences, problems
        self._capacity = capacity
        self.has_wishes = False
        """Whether the servers were kept to anything that is not known to be needed."""
        self._inventory, self._names_hosts = (
            capacity.inventory,
            plan.lookups.catalog.rights.sees_all,
        )
        self._deadline = time.monotonic() + preferences.time_limit
        self._in_roll = outermost(rolls)
        self._records = {record.token: record for record in plan.state.records}
        self._nodes = {seat: node for node, seat in plan.seats.items()}
        stack_id = plan.request.stack_id
        own = (seat for seat in capacity.seats if seat.stack_id == stack_id and seat.host)
        self._before = {seat.token: replace(seat) for seat in own}
        self._standing = [seat for seat in capacity.seats if seat.stack_id != stack_id]
        self._arriving: list[Seat] = []
        self._leaving: list[Seat] = []
        self._predecessors: dict[Seat, Seat] = {}
        self._prefer = {seat.address: seat.host for seat in capacity.promised} | {
            **preferences.prefer
        }
        self.in_the_way: defaultdict[Node, list[Record]] = defaultdict(list)
        """The old servers that must go before each new one finds room."""
        self._rolls = rolls
        self._steps: list[list[Seat]] = []
        """The new servers that are bound to cells, in the order in which they were placed."""
        self._sort_seats()

    def _sort_seats(self) -> None:
        unclaimed = dict(self._before)
        going = {record.token for record in self._plan.removed}
        for node, seat in self._plan.seats.items():
            earlier = unclaimed.pop(seat.token, None)
            if earlier and seat.guest and not earlier.server_id and node.action is Action.CREATE:
                # It has not booted, and needs a place in its host's order again.
                self._prefer[node.address], earlier = self._before.pop(seat.token).host, None
            if earlier and not seat.demand:
                seat.guest = earlier.guest
                seat.demand, seat.profile = earlier.demand, earlier.profile
            if earlier and not (node.interrupts and _asks_otherwise(node, seat, earlier)):
                # It has what its flavor and image asked for then, whatever they have become.
                seat.host, seat.demand, seat.profile = earlier.host, earlier.demand, earlier.profile
                seat.guest, seat.claim = (
                    earlier.guest or (earlier.claim and seat.guest),
                    earlier.claim,
                )
                self._standing.append(seat)
                continue
            seat.prefer = earlier.host if earlier else self._prefer.get(node.address)
            self._arriving.append(seat)
        for node, seat in self._plan.seats.items():
            if node.record and node.replaces and node.record.token in unclaimed:
                going.add(node.record.token)
                self._predecessors[seat] = unclaimed[node.record.token]
        for token, seat in unclaimed.items():
            seat.key = f"{seat.address} (old {token[:6]})"
            (self._leaving if token in going else self._standing).append(seat)

    def find(self, *, with_wishes: bool) -> Answer:
        if refusal := self._mend_standing():
            return refusal
        if not self._arriving:
            return Placed({})
        self._give_turns()
        staying = {(seat.token, seat.host) for seat in self._standing}
        vacated = {s.host for s in self._before.values() if (s.token, s.host) not in staying}
        nodes, region = self._plan.lookups.nodes, self._plan.lookups.region
        setbacks = {
            address: past
            for address, past in self._preferences.setbacks.items()
            if address not in nodes or nodes[address].planned.region == region
        }
        eligibility = Eligibility(self._capacity, self._arriving, vacated, setbacks)
        self._inventory = eligibility.inventory()
        self.has_wishes = eligibility.narrow(self._standing, self._fits if with_wishes else None)
        answer = self._at_once(self._standing, self._arriving, self._leaving)
        if not isinstance(answer, Placed) and self._leaving:
            answer = self._solve(self._standing, self._arriving, explain=True)
            if isinstance(answer, Placed):
                answer = self._step_by_step(answer)
        if isinstance(answer, Placed):
            if refusal := self._check_resizes():
                return refusal
            if not self._steps:
                self._seat(self._arriving, answer)
            eligibility.conclude(
                self._problems, checks_pins=not self._plan.lookups.lacks("checked-pins")
            )
            self._note_moves()
        return answer

    def _give_turns(self) -> None:
        guests = [self._nodes[seat] for seat in self._arriving if seat.guest]
        if len(guests) > 1:
            nodes = [node for root in self._plan.roots for node in root.walk()]
            for node, turn in turns_of(nodes, guests, batches_of(nodes, self._rolls)).items():
                self._plan.seats[node].turn = turn

    def _seat(self, seats: Sequence[Seat], answer: Placed) -> None:
        for seat in seats:
            seat.host, seat.claim = answer.hosts[seat.key], answer.claims.get(seat.key)
        by_key = {seat.key: seat for seat in seats} if answer.claims else {}
        self._steps.append([by_key[key] for key in answer.claims])

    def keep_boot_order(self) -> dict[str, list[Address]]:
        """Have each guest wait for the one before it on its host. Gives each host's order."""
        steps = [[seat for seat in step if seat.is_pinned] for step in self._steps]
        if not (orders := by_host(seat for step in steps for seat in step)):
            return {}
        arriving = set(self._arriving)
        taken_up = [
            s
            for s, node in self._nodes.items()
            if s.claim and node.action is Action.CREATE and s not in arriving
        ]
        firsts = [(seat, orders[seat.host][0]) for seat in taken_up if seat.host in orders]
        for earlier, later in (*firsts, *successions(steps)):
            node = self._nodes[later]
            node.after = [*node.after, earlier.address]
        for seat in self._arriving:
            if seat.host in orders and seat.is_pinned and not seat.claim:
                orders[seat.host].append(seat)
        return {host: [seat.address for seat in order] for host, order in orders.items()}

    def _fits(self) -> bool:
        return isinstance(self._solve(self._standing, self._arriving), Placed)

    def choices_for_nova(self) -> NovaChoices | None:
        if all(seat.is_pinned for seat in self._arriving):
            return None
        return NovaChoices(self._inventory, dict.fromkeys((*self._standing, *self._arriving)))

    def _check_resizes(self) -> Infeasible | None:
        """By default Nova takes a server to another host to resize it, even if it is to return."""
        resized = {
            seat: earlier
            for seat in self._arriving
            if (earlier := self._before.get(seat.token))
            and _is_resized(self._nodes[seat], seat, earlier)
        }
        lacks = self._plan.lookups.lacks
        if not resized or not lacks("resize-in-place"):
            return None
        found: dict[Hashable, str] = {}
        for seat, now in resized.items():
            by_nova = tuple(m for m in seat.memberships if m.group_rule.by_nova)
            rules = (*seat.restrictions, *(m.group_rule for m in by_nova))
            likeness = (*seat.demand.items(), seat.profile, seat.guest, *rules)
            if found.get(likeness, now.host) != now.host:
                continue
            elsewhere = Restriction("the move of a resize", never=(str(now.host),))
            restrictions = (*seat.restrictions, elsewhere)
            moving = replace(
                seat, host=None, memberships=by_nova, restrictions=restrictions, conditions=()
            )
            others = [
                replace(one, key=f"{one.key} now") for one in resized.values() if one is not now
            ]
            answer = self._solve([*self._standing, *others], [moving], is_promised=False)
            if isinstance(answer, Placed):
                found[likeness] = answer.hosts[moving.key]
            elif isinstance(answer, Infeasible) and (doubt := lacks("known-resize-policy")):
                message = f"no other host can take {seat.address}, so Nova may refuse to resize it"
                self._problems.warn(seat.origin.location, message, doubt)
            elif isinstance(answer, Infeasible):
                reason = f"Nova resizes {seat.address} onto another host, and none can take it"
                return Infeasible(
                    f"{reason}; flavor_update_policy: REPLACE needs no such host",
                    answer.rules,
                    answer.servers,
                )
        return None

    def _solve(
        self,
        standing: Sequence[Seat],
        arriving: Sequence[Seat],
        leaving: Sequence[Seat] = (),
        *,
        beside: bool = False,
        explain: bool = False,
        is_promised: bool = True,
    ) -> Answer:
        seats = [*standing, *arriving]
        problem = problem_of(
            self._inventory, seats, leaving, expected=self._arriving, beside=beside
        )
        if is_promised and (pin := self._preferences.pin):
            by_host = defaultdict(list)
            for seat in arriving:
                if seat.address in pin:
                    by_host[pin[seat.address]].append(seat.key)
            pins = [Allowed(frozenset([h]), k, Origin(""), "the plan") for h, k in by_host.items()]
            problem = replace(problem, rules=[*problem.rules, *pins])
        problem = replace(problem, names_hosts=self._names_hosts)
        left = max(self._deadline - time.monotonic(), 0.01)
        # A try that may fail leaves time for the next.
        time_limit = left if explain else left / 3
        objective = self._preferences.objective
        return place(problem, objective=objective, time_limit=time_limit, explain=explain)

    def _at_once(
        self, standing: Sequence[Seat], arriving: Sequence[Seat], leaving: Sequence[Seat]
    ) -> Answer:
        """Place the new while all the old still stand, each near its predecessor if it can be."""
        if not leaving:
            return self._solve(standing, arriving, explain=arriving is self._arriving)
        if any(not m.group_rule.by_nova for seat in leaving for m in seat.memberships):
            answer = self._solve(standing, arriving, leaving, beside=True)
            if isinstance(answer, Placed):
                return answer
        return self._solve(standing, arriving, leaving)

    def _note_moves(self) -> None:
        for seat in self._arriving:
            earlier = self._before.get(seat.token)
            if earlier and earlier.host != seat.host and seat.is_pinned:
                self._note_move(self._nodes[seat], earlier.host, seat.host)

    def _note_move(self, node: Node, source: str | None, target: str | None) -> None:
        if self._names_hosts:
            cause = Cause(Effect.UPDATE, "host", source, target)
        else:
            cause = Cause(Effect.UPDATE, "host", note="it moves to another host")
        node.causes = [*node.causes, cause]
        for address in node.address.lineage():
            enclosing = self._plan.lookups.nodes[address]
            if enclosing.action is Action.KEEP:
                enclosing.action = Action.UPDATE

    def _step_by_step(self, final: Placed) -> Answer:
        """There is no room for all at once: first what is in no roll, then each roll's batches.

        A roll counts on no room that another roll frees, since the two may run in either order.
        """
        for seat, predecessor in self._predecessors.items():
            seat.prefer = seat.prefer or predecessor.host
        rolling = [seat for seat in self._arriving if self._nodes[seat] in self._in_roll]
        first = [seat for seat in self._arriving if self._nodes[seat] not in self._in_roll]
        protected = {self._predecessors[seat] for seat in rolling if seat in self._predecessors}
        protected |= {self._before[s.token] for s in rolling if s.token in self._before}
        self._leaving += [seat for seat in protected if seat not in self._leaving]
        for seat in protected:
            seat.key = f"{seat.address} (old {seat.token[:6]})"
        free = [seat for seat in self._leaving if seat not in protected]
        if first and not self._step(first, free):
            return Undecided("the stack fits, but no order was found in which to get there")
        by_member: dict[Node, list[Seat]] = defaultdict(list)
        for seat in rolling:
            by_member[self._in_roll[self._nodes[seat]][1]].append(seat)
        for roll in dict.fromkeys(self._in_roll[self._nodes[seat]][0] for seat in rolling):
            if refusal := self._roll(roll, by_member, free):
                return refusal
        return replace(final, hosts={seat.key: seat.host or "" for seat in self._arriving})

    def _step(self, arriving: Sequence[Seat], expendable: Sequence[Seat]) -> bool:
        """Seat these, deleting first as few of the expendable as it takes."""
        answer = self._at_once(self._standing, arriving, self._leaving)
        if not isinstance(answer, Placed) and expendable:
            gone = set(expendable)
            rest = [seat for seat in self._leaving if seat not in gone]
            answer = self._at_once(self._standing, arriving, rest)
            if isinstance(answer, Placed):
                self._clear_way(arriving, answer, expendable, rest)
        if not isinstance(answer, Placed):
            return False
        self._seat(arriving, answer)
        self._standing += arriving
        return True

    def _clear_way(
        self,
        arriving: Sequence[Seat],
        answer: Placed,
        expendable: Sequence[Seat],
        rest: Sequence[Seat],
    ) -> None:
        """Have each new server wait for the old ones that stand in its way."""
        old = {seat.key: seat for seat in expendable}
        new = {seat.key: seat for seat in arriving}
        successors = {before: seat for seat, before in self._predecessors.items()}
        seats, leaving = [*self._standing, *arriving], [*rest, *expendable]
        problem = problem_of(self._inventory, seats, leaving, expected=self._arriving)
        resized = {seat.token for seat in self._arriving}
        clashes = [broken.servers for broken in violations(problem, answer.hosts)]
        for keys in (*clashes, *_clashes_in_cells(problem, answer)):
            blocked = [new[key] for key in keys if key in new]
            hosts = {answer.hosts[seat.key] for seat in blocked}
            blocking = [old[key] for key in keys if key in old]
            blocking = blocking or [seat for seat in expendable if seat.host in hosts]
            for blocker in blocking:
                if blocker.token in resized:
                    continue
                for seat in blocked:
                    self.in_the_way[self._nodes[seat]].append(self._records[blocker.token])
                successor = self._nodes.get(successors.get(blocker, blocker))
                if successor and successor.succession is not Succession.DELETE_FIRST:
                    successor.delete_first("there is no room for old and new together")

    def _roll(
        self, roll: Roll, by_member: Mapping[Node, list[Seat]], free: Sequence[Seat]
    ) -> Answer | None:
        roll.batches, waiting = None, [m for batch in roll.divided() for m in batch]
        batches: list[list[Node]] = []
        replaced: list[Seat] = []
        while waiting:
            planned = replace(roll, members=waiting[: roll.batch_size]).divided()[0]
            tries = [(planned, False), (planned[:1], False), (planned[: roll.slack], True)]
            for batch, may_stop in tries:
                seats = [seat for member in batch for seat in by_member.get(member, ())]
                old = [self._predecessors.get(s) or self._before.get(s.token) for s in seats]
                own = [seat for seat in old if seat]
                # A resized server, and one that is deleted first anyway, makes its own room.
                stopping = [
                    before
                    for seat, before in zip(seats, old, strict=True)
                    if before and (may_stop or self._makes_own_room(seat, before))
                ]
                if batch and (not seats or self._step(seats, [*stopping, *free])):
                    break
            else:
                return self._stuck(roll, waiting[0], first=not batches)
            batches.append(batch)
            waiting = waiting[len(batch) :]
            self._leaving = [seat for seat in self._leaving if seat not in own]
            for seat, before in zip(seats, old, strict=True):
                node = self._nodes[seat]
                if before and node.replaces:
                    node.causes = [replace(cause, certain=True) for cause in node.causes]
                if before and (before.host != seat.host or before.demand != seat.demand):
                    replaced.append(before)
        self._leaving += replaced
        roll.batches = batches
        return None

    def _makes_own_room(self, seat: Seat, before: Seat) -> bool:
        return seat.token == before.token or self._nodes[seat].succession is Succession.DELETE_FIRST

    def _stuck(self, roll: Roll, member: Node, *, first: bool) -> Answer:
        group, floor = roll.group.address, len(roll.group.children) - roll.slack
        if roll.slack or not first:
            return Undecided(f"the stack fits, but no order was found in which to roll {group}")
        seats = [self._plan.seats[node] for node in member.walk() if node in self._plan.seats]
        seats = [seat for seat in seats if seat.host is None]
        answer = self._solve(self._standing, seats, self._leaving, beside=True, explain=True)
        if not isinstance(answer, Infeasible):
            return Undecided(f"no room was found in time for a spare member of {group}")
        own = {self._predecessors.get(seat) for seat in seats}
        rest = [seat for seat in self._leaving if seat not in own]
        fixes = list(answer.fixes)
        if isinstance(self._at_once(self._standing, seats, rest), Placed):
            fixes.insert(0, f"lower min_in_service of {group} to {floor - 1}")
        reason = f"{group} must keep {floor} in service, so it needs room for one more"
        return replace(answer, reason=f"{reason}: {answer.reason}", fixes=fixes)

    def _mend_standing(self) -> Answer | None:
        """Move servers back into their rules if they were moved out; refuse a rule that is new."""
        own = {seat.key: seat for seat in self._standing if seat in self._nodes}
        changed = {key for key, seat in own.items() if self._has_new_rules(seat)}
        strayed = {key for key, seat in own.items() if self._before[seat.token].reserved_host}
        if self._plan.rollback:
            # It mends only the rules that it puts back, and cannot refuse them.
            changed, strayed = set(), changed
        suspects = own.keys() if self._preferences.may_move else changed | strayed
        if self._plan.request.sizes or not suspects:
            return None

        def is_new(broken: Violation) -> bool:
            return strayed.isdisjoint(broken.servers) and not changed.isdisjoint(broken.servers)

        def standing(*, presuming: bool = False) -> Problem:
            seats, later = self._standing, self._arriving
            return problem_of(self._inventory, seats, expected=later, presuming=presuming)

        def breaches() -> list[Violation]:
            found = violations(standing(), {}, strict=True)
            return [v for v in found if v.rule and not suspects.isdisjoint(v.servers)]

        if not (broken := breaches()):
            return None
        if (new_rules := list(filter(is_new, broken))) and not self._preferences.may_move:
            return self._refuse_rule(new_rules[0])
        from hotseat.plan.schedule.repairs import mending_moves

        for presuming in (True, False):
            for move in mending_moves(standing(presuming=presuming), self._standing, only=own):
                if seat := own.get(move.server):
                    seat.host, seat.claim = move.target, None
                    self._note_move(self._nodes[seat], move.source, move.target)
            if not (broken := breaches()):
                break
        for left in broken:
            assert left.rule
            if is_new(left):
                return self._refuse_rule(left)
            self._problems.warn(left.rule.origin.location, f"still broken: {self._told(left)}")
        return None

    def _has_new_rules(self, seat: Seat) -> bool:
        before = self._before[seat.token]
        return (seat.memberships, seat.restrictions) != (before.memberships, before.restrictions)

    def _told(self, broken: Violation) -> str:
        assert broken.rule is not None
        return broken.message if self._names_hosts else f"it asks for {demand_of(broken.rule)}"

    def _refuse_rule(self, broken: Violation) -> Infeasible:
        assert broken.rule is not None
        rule = broken.rule.origin.address
        reason = f"servers that stand already break {rule}: {self._told(broken)}"
        if not self._preferences.may_move:
            reason += ". They stay where they are unless --rebalance lets them migrate"
        return Infeasible(reason, [broken.rule])


def _clashes_in_cells(problem: Problem, answer: Placed) -> Iterator[list[str]]:
    """For each host on which the standing servers would have Nova choose otherwise, its guests."""
    cells, claims = cells_now(problem.hosts, problem.servers)
    servers = {server.key: server for server in problem.servers}
    strayed = set()
    for key, planned in answer.claims.items():
        host, guest = answer.hosts[key], servers[key].guest
        if guest and (claim := cells[host].land(guest)) and claim.cells == planned.cells:
            cells[host] = cells[host].after(claim)
        else:
            strayed.add(host)
    for host in sorted(strayed):
        guests = (*claims, *answer.claims)
        yield [key for key in guests if (servers[key].host or answer.hosts[key]) == host]


def _is_resized(node: Node, seat: Seat, earlier: Seat) -> bool:
    return seat.demand != earlier.demand or any(c.property == "flavor" for c in node.causes)


def _asks_otherwise(node: Node, seat: Seat, earlier: Seat) -> bool:
    """Whether its host may no longer suit it, after a resize or with another image."""
    is_renewed = any(cause.property in ("flavor", "image") for cause in node.causes)
    return seat.demand != earlier.demand or (
        is_renewed and (seat.profile, seat.guest) != (earlier.profile, earlier.guest)
    )
