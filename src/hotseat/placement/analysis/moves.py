"""Which servers to move where, and in what order, to empty hosts or to mend what is broken.

A quick method finds steps. Where they are more than a lower bound says, or it finds none, a full
search settles the matter, as far as the cloud is small enough for one.
"""

import math
import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from hotseat.placement.analysis import faults
from hotseat.placement.analysis.board import Board
from hotseat.placement.analysis.levelling import ease_soft_rules, even_out_load
from hotseat.placement.analysis.mending import TooLarge, mend_greedily, search, walk_to
from hotseat.placement.analysis.steps import (
    UNRESTRAINED,
    Move,
    OutOfTime,
    Restraints,
    Step,
    Stepper,
    count_moves,
)
from hotseat.placement.model import Infeasible, Placed, Problem, Rule, Together
from hotseat.placement.solve import place
from hotseat.placement.verify import violations

__all__ = ["Itinerary", "Move", "Restraints", "Step", "evacuate", "is_safe", "rebalance", "repairs"]

_BYSTANDER_DEPTH = 2


@dataclass(frozen=True, slots=True)
class Itinerary:
    steps: Sequence[Step]
    stuck: Mapping[str, str] = field(default_factory=dict)
    """The servers that ought to move and do not, each with the reason."""
    proved: bool = True
    """That no fewer moves would do; or, if some servers are stuck, that no moves would."""
    conflict: Infeasible | None = None
    """Why there is no room for all, even if every other server could be moved too."""
    purposes: Sequence[str] = ()
    """Of a rebalancing, what each step is for."""

    @property
    def moves(self) -> list[Move]:
        return [move for step in self.steps for move in step]


def evacuate(
    problem: Problem,
    hosts: Collection[str],
    *,
    restraints: Restraints = UNRESTRAINED,
    time_limit: float = 20.0,
) -> Itinerary:
    """Empty the hosts. If some servers are stuck, the steps move as many others as was found."""
    hosts = frozenset(hosts)
    board = Board(problem)
    stepper = Stepper(board, restraints, _after(time_limit), closed=hosts)
    leaving = stepper.largest_first(key for host in hosts for key in board.occupants(host))
    pinned = {key: why for key in leaving if (why := why_pinned(stepper, key, hosts))}
    movable = [key for key in leaving if key not in pinned]
    probes = faults.on_hosts(board, movable, hosts)

    closed = [replace(h, enabled=False) if h.name in hosts else h for h in problem.hosts]
    after = replace(problem, hosts=closed)
    direct = place(_freed(after, movable), time_limit=time_limit / 3, explain=False)
    conflict = None
    if isinstance(direct, Placed):
        with suppress(OutOfTime):
            if not walk_to(stepper, direct.hosts):
                stepper.rewind()
    else:
        conflict = _conflict(after, hosts, {*pinned, *restraints.fixed}, time_limit / 3)

    if conflict:
        with suppress(OutOfTime):
            mend_greedily(stepper, probes, depth=0)
        proved = True
    else:
        proved = _mend(stepper, probes, len(movable) + isinstance(direct, Infeasible))
    stuck = {key: why for key, why in pinned.items() if board.where[key] in hosts}
    stuck |= _stuck(stepper, probes)
    return _checked(problem, Itinerary(stepper.taken, stuck, proved, conflict))


def repairs(
    problem: Problem, *, restraints: Restraints = UNRESTRAINED, time_limit: float = 10.0
) -> list[Move]:
    """The fewest moves that mend the broken hard rules and overfilled hosts that can be mended."""
    stepper = Stepper(Board(problem), restraints, _after(time_limit))
    probes = faults.broken(stepper.board)
    _mend(stepper, probes, faults.fewest_moves(probes))
    return _checked(problem, Itinerary(stepper.taken)).moves


def rebalance(
    problem: Problem,
    *,
    tolerance: float | None = 0.2,
    restraints: Restraints = UNRESTRAINED,
    time_limit: float = 20.0,
) -> Itinerary:
    """Mend what is broken, even out soft rules, and then, unless `tolerance` is None, load.

    `proved` speaks of the mending alone.
    """
    deadline = _after(time_limit)
    stepper = Stepper(Board(problem), restraints, _after(time_limit / 2))
    probes = faults.broken(stepper.board)
    proved = _mend(stepper, probes, faults.fewest_moves(probes))
    purposes = ["repair"] * len(stepper.taken)
    stepper.deadline = deadline
    with suppress(OutOfTime):
        ease_soft_rules(stepper)
    purposes += ["soft rule"] * (len(stepper.taken) - len(purposes))
    if tolerance is not None:
        with suppress(OutOfTime):
            even_out_load(stepper, tolerance)
    purposes += ["load"] * (len(stepper.taken) - len(purposes))
    stuck = _stuck(stepper, probes)
    return _checked(problem, Itinerary(stepper.taken, stuck, proved, purposes=purposes))


def is_safe(problem: Problem, steps: Iterable[Step], restraints: Restraints) -> bool:
    """Whether steps that were planned earlier can still be taken."""
    stepper = Stepper(Board(problem), restraints, math.inf)
    board = stepper.board
    for step in steps:
        if any(board.where.get(m.server) != m.source or m.target not in board.hosts for m in step):
            return False
        if stepper.obstacle(step):
            return False
        stepper.take(step)
    return True


def _after(seconds: float) -> float:
    return time.monotonic() + seconds


def _mend(stepper: Stepper, probes: Sequence[faults.Probe], least: int) -> bool:
    """Leave the best steps found taken. Says whether there are provably no better."""
    with suppress(OutOfTime):
        mend_greedily(stepper, probes, _BYSTANDER_DEPTH)
    cost = math.inf if any(probe() for probe in probes) else count_moves(stepper.taken)
    if cost <= least:
        return True
    steps, proved = stepper.rewind(), False
    with suppress(OutOfTime, TooLarge):
        steps, proved = search(stepper, probes, below=cost) or steps, True
    for step in steps:
        stepper.take(step)
    return proved


def _freed(problem: Problem, keys: Collection[str]) -> Problem:
    free = frozenset(keys)
    servers = [replace(s, host=None) if s.key in free else s for s in problem.servers]
    return replace(problem, servers=servers)


def why_pinned(stepper: Stepper, key: str, closed: Collection[str]) -> str | None:
    """Why the cloud will never move this server, if it will not."""
    board = stepper.board
    if key in stepper.fixed:
        return stepper.fixed[key]
    for other in stepper.mates(key):
        if other in stepper.fixed and board.where[other] in closed:
            return f"it stays with {other}, which cannot move"
        for rule, _ in board.seats[other]:
            if rule in stepper.enforced and isinstance(rule, Together):
                holders = set(rule.servers)
                if len(holders) > 1 and all(board.where[holder] in closed for holder in holders):
                    return (
                        f"Nova moves no server of the affinity group {rule.origin.address}; "
                        "delete or shelve all but one, or delete the group"
                    )
    return None


def _conflict(
    problem: Problem, closed: Collection[str], pinned: Collection[str], time_limit: float
) -> Infeasible | None:
    """A proof that the hosts cannot be emptied, whatever else is moved.

    What is borne today may stay as it is, so it is left out of the question.
    """
    borne = {violation.rule for violation in violations(problem, {}, strict=True)}
    if None in borne:
        return None
    in_use = {server.host for server in problem.servers}
    if not in_use <= {host.name for host in problem.hosts}:
        return None
    relaxed = Problem(
        [
            replace(host, enabled=True) if host.name in in_use and host.name not in closed else host
            for host in problem.hosts
        ],
        problem.servers,
        [rule for rule in problem.rules if rule not in borne],
    )
    everyone = [server.key for server in problem.servers if server.key not in pinned]
    answer = place(_freed(relaxed, everyone), time_limit=time_limit)
    return answer if isinstance(answer, Infeasible) else None


def _stuck(stepper: Stepper, probes: Sequence[faults.Probe]) -> dict[str, str]:
    unmended = filter(None, (probe() for probe in probes))
    keys = dict.fromkeys(key for fault in unmended for key in fault.servers[: fault.needed])
    return {key: _why_stuck(stepper, key) for key in keys}


def _why_stuck(stepper: Stepper, key: str) -> str:
    """The commonest reasons for which the other hosts do not take a server."""
    if why := why_pinned(stepper, key, [stepper.board.where[key]]):
        return why
    stepper.deadline = math.inf
    reasons: Counter[str] = Counter()
    for host in stepper.open_hosts:
        if host != stepper.board.where[key]:
            obstacle = stepper.obstacle(stepper.step_to(dict.fromkeys(stepper.mates(key), host)))
            reason = obstacle.reason if obstacle else "not tried in time"
            rule = obstacle.rule if obstacle else None
            reasons[f"{reason} ({rule.origin.address})" if rule else reason] += 1
    counts = (f"{n} host{'s' * (n > 1)}: {reason}" for reason, n in reasons.most_common(3))
    return "; ".join(counts) or "no other host is enabled"


def _checked(problem: Problem, itinerary: Itinerary) -> Itinerary:
    """Have the verifier confirm that the moves break nothing that was whole."""

    def breaches(servers: Problem) -> set[Rule | None]:
        return {violation.rule for violation in violations(servers, {}, strict=True)}

    if ends := {move.server: move.target for move in itinerary.moves}:
        servers = [replace(s, host=ends[s.key]) if s.key in ends else s for s in problem.servers]
        if new := breaches(replace(problem, servers=servers)) - breaches(problem):
            raise AssertionError(f"these moves would break {new}: {itinerary.moves}")
    return itinerary
