"""Three ways to find steps that mend faults: by a known goal, greedily, and by trying all."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count

from hotseat.placement.analysis.faults import Fault, Probe, fewest_moves
from hotseat.placement.analysis.steps import Step, Stepper, count_moves

_SEARCH_EFFORT = 50_000
"""How many moves the full search may weigh. A count, so that the answer is the same each time."""


class TooLarge(Exception):
    """The full search gave up."""


def walk_to(stepper: Stepper, goal: Mapping[str, str]) -> bool:
    """Take each server straight to its host in the goal, if there is an order for that."""
    board = stepper.board

    def step_for(key: str) -> Step | None:
        for keys in ([key], *(bound for _, bound in stepper.group_rules(key))):
            step = stepper.step_to({other: goal[other] for other in keys if other in goal})
            if stepper.obstacle(step) is None:
                return step
        return None

    # A step can only be held up by a server that has yet to leave, so no order is worse.
    while waiting := [key for key, host in goal.items() if board.where[key] != host]:
        length = len(stepper.taken)
        for key in waiting:
            if board.where[key] != goal[key] and (step := step_for(key)):
                stepper.take(step)
        if len(stepper.taken) == length:
            return False
    return True


def mend_greedily(stepper: Stepper, probes: Sequence[Probe], depth: int) -> None:
    """Mend what can be, with bystanders moved aside up to `depth` deep."""
    blame = Counter(key for probe in probes if (fault := probe()) for key in fault.servers)
    reach = 0
    while reach <= depth:
        length = len(stepper.taken)
        for probe in probes:
            while (fault := probe()) and (steps := _relief(stepper, probe, fault, blame, reach)):
                for step in steps:
                    stepper.take(step)
        # A step may have opened the way for a cheaper one.
        reach = 0 if len(stepper.taken) > length else reach + 1


def _relief(
    stepper: Stepper, probe: Probe, fault: Fault, blame: Counter[str], reach: int
) -> list[Step] | None:
    def is_progress() -> bool:
        now = probe()
        return now is None or now.size < fault.size

    def direct(key: str) -> list[Step] | None:
        for step in stepper.steps(key, stepper.ranked(key)):
            with stepper.trying(step):
                if is_progress():
                    return [step]
        return None

    best = None
    for key in sorted(fault.servers, key=lambda key: -blame[key]):
        steps = stepper.make_way(key, reach, is_progress) if reach else direct(key)
        if steps and (best is None or count_moves(steps) < count_moves(best)):
            best = steps
        if best and count_moves(best) <= reach + 1:
            break
    return best


def search(stepper: Stepper, probes: Sequence[Probe], below: float) -> list[Step] | None:
    """The fewest moves that mend everything, by A*; None if it takes `below` or more."""
    board = stepper.board
    start = dict(board.where)
    breadth = len(start) * len(stepper.open_hosts)
    effort, order = 0, count()
    cheapest: dict[frozenset[tuple[str, str]], int] = {frozenset(): 0}
    # Among equal estimates the longest path comes first, since it is nearest to its end.
    queue: list[tuple[int, int, int, list[Step]]] = [(fewest_moves(probes), 0, next(order), [])]

    def position() -> frozenset[tuple[str, str]]:
        moved = {move.server for step in stepper.taken for move in step}
        return frozenset((key, board.where[key]) for key in moved if board.where[key] != start[key])

    while queue:
        estimate, _, _, path = heapq.heappop(queue)
        if estimate == count_moves(path):
            return path
        with stepper.trying(*path):
            if cheapest[position()] < count_moves(path):
                continue
            effort += breadth
            if effort > _SEARCH_EFFORT:
                raise TooLarge
            steps = (s for key in start for s in stepper.steps(key, stepper.open_hosts, every=True))
            for step in dict.fromkeys(steps):
                with stepper.trying(step):
                    cost, reached = count_moves(stepper.taken), position()
                    if cost < cheapest.get(reached, below):
                        cheapest[reached] = cost
                        if (estimate := cost + fewest_moves(probes)) < below:
                            heapq.heappush(queue, (estimate, -cost, next(order), [*path, step]))
    return None
