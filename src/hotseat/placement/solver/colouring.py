"""Chooses a domain for each unit of a knot of `Apart` ties that dealing could not keep.

This is graph colouring. A focused random walk does it, started on large knots from the guess of
belief propagation. The result is only a hint for the next deal, so it may ignore other levels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

import numpy as np

from hotseat.placement.model import Level
from hotseat.placement.solver.counting import vacancies
from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.fleet import Fleet, HostSet
from hotseat.placement.solver.instance import ALONE, Tie, UnitClass, hard_ties

_NOISE = 0.16
"""The odds of a step that makes one more conflict."""
_STEPS_PER_NODE = 200
_MOST_STEPS = 1_000_000
_LARGE = 300
"""Nodes, from which the walk needs a good start."""
_MOST_BELIEFS = 500_000
_SWEEPS = 400
_TRUST = 0.3
"""The weight of a node's past beliefs, by the last sweep."""
_INERTIA = 0.35


@dataclass(slots=True)
class _Node:
    """Units that must share a domain."""

    colours: list[int]
    units: list[int] = field(default_factory=list)
    ties: list[int] = field(default_factory=list)
    """An `Apart` appears once for each of its members in the node."""


def colour(
    fleet: Fleet, knot: Sequence[UnitClass], chance: Random, deadline: Deadline
) -> dict[int, HostSet] | None:
    """By unit, the hosts of its domain, at the level where the knot has the fewest domains."""
    apart = [tie for tie in hard_ties(knot) if not tie.together]
    if not apart:
        return None
    level = min(apart, key=lambda tie: tie.domains.outside).level
    domains = fleet.domains(level)
    ties = [tie for tie in apart if tie.level is level]
    nodes = _nodes(fleet, knot, level, ties)
    beliefs = sum(len(node.ties) for node in nodes) * domains.outside
    if beliefs > 20 * _MOST_BELIEFS or not all(node.colours for node in nodes):
        return None
    room = [vacancies(tie).astype(int).tolist() for tie in ties]
    if len(nodes) > _LARGE and beliefs <= _MOST_BELIEFS:
        colours = _guess(nodes, room, chance, deadline)
    else:
        colours = [chance.choice(node.colours) for node in nodes]
    if not _walk(nodes, room, colours, chance, deadline):
        return None
    hosts = {domain: domains.host_set([domain]) for domain in set(colours)}
    return {unit: hosts[c] for node, c in zip(nodes, colours, strict=True) for unit in node.units}


def _nodes(
    fleet: Fleet, knot: Sequence[UnitClass], level: Level, ties: Sequence[Tie]
) -> list[_Node]:
    domains, number = fleet.domains(level), {tie: index for index, tie in enumerate(ties)}
    choices = {
        hosts: np.flatnonzero(domains.total(fleet.mask(hosts))[:-1]).tolist()
        for hosts in {kind.hosts for kind in knot}
    }
    nodes: dict[Tie | int, _Node] = {}
    counted: set[tuple[Tie | int, Tie, int]] = set()
    for kind in knot:
        group_rules = [
            tie for tie in hard_ties([kind]) if tie.together and tie.domains.nests_in(domains)
        ]
        group_rule = min(group_rules, key=lambda tie: tie.domains.outside, default=None)
        for unit in kind.units:
            node = nodes.setdefault(group_rule or unit, _Node(choices[kind.hosts]))
            if node.colours is not choices[kind.hosts]:
                node.colours = sorted(set(node.colours) & set(choices[kind.hosts]))
            node.units.append(unit)
            for tie, member in kind.ties:
                if tie in number and (
                    member == ALONE or (group_rule or unit, tie, member) not in counted
                ):
                    counted.add((group_rule or unit, tie, member))
                    node.ties.append(number[tie])
    return list(nodes.values())


def _walk(
    nodes: Sequence[_Node],
    vacant: Sequence[Sequence[int]],
    colours: list[int],
    chance: Random,
    deadline: Deadline,
) -> bool:
    """Recolour nodes that are in conflict: always if that is no worse, and otherwise seldom."""
    room = [list(row) for row in vacant]
    holders: list[list[int]] = [[] for _ in room]
    for index, node in enumerate(nodes):
        for tie in node.ties:
            room[tie][colours[index]] -= 1
            holders[tie].append(index)
    suspects, suspected = list(range(len(nodes))), [True] * len(nodes)
    draw = chance.random
    for step in range(min(_STEPS_PER_NODE * len(nodes), _MOST_STEPS + len(nodes))):
        if not suspects:
            return True
        if step % 1024 == 0:
            deadline.check()
        at = int(draw() * len(suspects))
        index = suspects[at]
        node, old = nodes[index], colours[index]
        conflicts = sum([room[tie][old] < 0 for tie in node.ties])
        if not conflicts:
            suspects[at], suspected[index] = suspects[-1], False
            suspects.pop()
            continue
        new = node.colours[int(draw() * len(node.colours))]
        worse = sum([room[tie][new] <= 0 for tie in node.ties]) - conflicts
        if new == old or (worse > 0 and draw() >= _NOISE**worse):
            continue
        colours[index] = new
        for tie in node.ties:
            room[tie][old] += 1
            room[tie][new] -= 1
            if room[tie][new] < 0:
                for other in holders[tie]:
                    if colours[other] == new and not suspected[other]:
                        suspects.append(other)
                        suspected[other] = True
    return False


def _guess(
    nodes: Sequence[_Node], vacant: Sequence[Sequence[int]], chance: Random, deadline: Deadline
) -> list[int]:
    """Belief propagation in which each node comes to trust its own past beliefs, ever more.

    Arrays have a row for each colour. An edge joins a node to a tie that admits one member.
    """
    edges = [(i, tie) for i, node in enumerate(nodes) for tie in node.ties if max(vacant[tie]) == 1]
    node_of, tie_of = np.array(edges, np.intp).reshape(-1, 2).T.copy()
    prior = np.full((len(vacant[0]) - 1, len(nodes)), -np.inf, np.float32)
    for index, node in enumerate(nodes):
        prior[node.colours, index] = 0

    def summed(by_edge: np.ndarray, groups: np.ndarray, size: int) -> np.ndarray:
        return np.array([np.bincount(groups, row, size) for row in by_edge], np.float32)

    noise = np.random.default_rng(chance.getrandbits(32))
    claim = noise.uniform(0.1, 1, (len(prior), len(edges))).astype(np.float32) / len(prior)
    belief = np.zeros_like(prior)
    for sweep in range(_SWEEPS):
        deadline.check()
        leaves_free = np.log1p(claim * -0.9999)
        left_free = summed(leaves_free, tie_of, len(vacant)).take(tie_of, axis=1) - leaves_free
        belief = (
            prior + summed(left_free, node_of, len(nodes)) + belief * (_TRUST * sweep / _SWEEPS)
        )
        belief = np.maximum(belief - belief.max(axis=0), -40)
        odds = np.exp(np.minimum(belief.take(node_of, axis=1) - left_free, 60))
        claim = _INERTIA * claim + odds * ((1 - _INERTIA) / odds.sum(axis=0))
    guess: list[int] = (belief + prior).argmax(axis=0).tolist()
    return guess
