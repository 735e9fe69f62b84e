"""Why a server is on its host, and what rules out the others."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import assert_never

from hotseat.placement.analysis.board import Board
from hotseat.placement.model import Allowed, Apart, Exclusive, Problem, Rule, Together


@dataclass(frozen=True, slots=True)
class RuledOut:
    reason: str
    rule: Rule | None
    hosts: Sequence[str]


@dataclass(frozen=True, slots=True)
class Explanation:
    host: str
    why: str
    rules: Sequence[Rule]
    ruled_out: Sequence[RuledOut]
    """Each host is counted under the first reason that applies to it. The commonest is first."""
    alternatives: Sequence[str]
    """The other hosts that would take the server now, best first."""


def explain(problem: Problem, key: str) -> Explanation:
    """As the cloud is now, which may not be as it was when the server was placed."""
    board = Board(problem)
    home = board.where[key]
    board.lift(key)
    refusals: dict[tuple[str, Rule | None], list[str]] = defaultdict(list)
    alternatives = []
    for host in board.hosts:
        if host == home:
            continue
        if obstacle := next(board.obstacles(key, host), None):
            refusals[obstacle.reason, obstacle.rule].append(host)
        else:
            alternatives.append(host)
    alternatives.sort(key=lambda host: (board.strain(key, host), board.fullness(host)))
    ruled_out = [RuledOut(reason, rule, hosts) for (reason, rule), hosts in refusals.items()]
    return Explanation(
        host=home,
        why=_why(board, key, home, alternatives),
        rules=list(dict.fromkeys(rule for rule, _ in board.seats[key])),
        ruled_out=sorted(ruled_out, key=lambda refusal: -len(refusal.hosts)),
        alternatives=alternatives,
    )


def demand_of(rule: Rule) -> str:
    """What a rule asks for, in a phrase."""
    match rule:
        case Together():
            wish = f"{len(rule.servers)} servers in one {rule.level}"
            return f"{wish}, as far as room allows" if rule.soft else wish
        case Apart() if rule.soft:
            return f"{len(rule.members)} members spread evenly over {rule.level}s"
        case Apart() if rule.partitions:
            return f"{len(rule.members)} partitions that share no {rule.level}"
        case Apart():
            return f"at most {rule.limit} of {len(rule.members)} members per {rule.level}"
        case Exclusive():
            return f"{rule.level}s for the group {rule.name} alone"
        case Allowed():
            count = len(rule.hosts)
            return f"{rule.reason}, which allows {count} host{'' if count == 1 else 's'}"
        case _:
            assert_never(rule)


def _why(board: Board, key: str, home: str, alternatives: list[str]) -> str:
    if home not in board.hosts:
        return f"{home} is no longer in the inventory"
    if obstacle := next(board.obstacles(key, home), None):
        return (
            f"it would not be put on {home} today ({obstacle.reason}); it stays until it is moved"
        )
    if not alternatives:
        return f"{home} is the only host that can take it"
    among = f"of the {len(alternatives) + 1} hosts that can take it"
    strain = board.strain(key, home)
    if board.strain(key, alternatives[0]) < strain:
        return f"{alternatives[0]} would now suit its soft rules better; it stays until it is moved"
    equals = [host for host in alternatives if board.strain(key, host) == strain]
    if not equals:
        return f"{among}, {home} suits its soft rules best"
    if len(equals) < len(alternatives):
        among = f"{among}, {len(equals) + 1} suit its soft rules best, and of those"
    if emptier := sum(board.fullness(host) < board.fullness(home) for host in equals):
        are = "is" if emptier == 1 else "are"
        return f"{among}, {emptier} {are} now less loaded than {home}; it stays until it is moved"
    return f"{among}, none is less loaded than {home}"
