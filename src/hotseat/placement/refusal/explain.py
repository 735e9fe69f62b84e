"""Puts a refusal together: the conflict, its arithmetic, and the fixes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from hotseat.placement.model import Infeasible, Origin, Problem
from hotseat.placement.refusal.conflict import Conflict
from hotseat.placement.refusal.remedies import Remedy, only, remedies
from hotseat.placement.refusal.trials import Refutation, Trials
from hotseat.placement.solver.deadline import Deadline, OutOfTime
from hotseat.placement.solver.fleet import Fleet
from hotseat.placement.verify import violations

_WORK_TO_SHRINK = 80_000
_WORK_TO_DOSE = 80_000
"""For each remedy. Work is about the number of servers placed in trials."""
_SERVERS_TO_FIX = 60_000
"""Remedies times servers that are tried on the whole problem; but three remedies at least."""


def refuse(problem: Problem, fleet: Fleet, refutation: Refutation) -> Infeasible:
    """A refusal as the proof stands, with whatever rules bear on its servers."""
    conflict = Conflict(fleet, problem.rules, refutation)
    return Infeasible(conflict.reason, conflict.rules, conflict.servers)


def explain_refusal(
    problem: Problem, fleet: Fleet, refutation: Refutation, deadline: Deadline
) -> Infeasible:
    """If time runs out, the conflict may be larger than it must, and fixes may be missing."""
    conflict = Conflict(fleet, problem.rules, refutation)
    reason = None
    fixes: list[str] = []
    fewer: dict[str, tuple[Origin, int]] = {}
    with suppress(OutOfTime):
        trials = Trials(_WORK_TO_SHRINK, deadline)
        conflict.shrink(trials)
        if refutation.by_counting:
            # Count what the user asked for: "6 members need 6 hosts", though 4 are too many.
            in_full = trials.run(fleet, refutation.servers, conflict.rules)
            reason = in_full.reason if isinstance(in_full, Refutation) else None
        nearby = only(problem, refutation.servers, conflict.rules)
        candidates = list(remedies(problem, conflict.rules, conflict.servers))
        fixes.extend(_fixes(problem, nearby, candidates, deadline, fewer))
    return Infeasible(reason or conflict.reason, conflict.rules, conflict.servers, fixes, fewer)


def _fixes(
    problem: Problem,
    nearby: Problem,
    candidates: Sequence[Remedy],
    deadline: Deadline,
    fewer: dict[str, tuple[Origin, int]],
) -> Iterator[str]:
    """Each size is found on the conflict's own servers, which is quick, then on the whole."""
    partial, cured = [], False
    affordable = max(_SERVERS_TO_FIX // len(problem.servers), 3)
    for remedy in candidates:
        trials = Trials(_WORK_TO_DOSE, deadline)
        if (local := _least_size(nearby, remedy, 1, trials)) is None:
            continue
        if size := _least_size(problem, remedy, local, trials):
            cured = True
            if remedy.shrinks:
                fewer[remedy.describe(size)] = remedy.shrinks[0], remedy.shrinks[1] - size
            yield remedy.describe(size)
        elif trials.all_decided:
            partial.append(f"{remedy.describe(local)} (another conflict remains)")
        affordable -= 1
        if not affordable:
            break
    if not cured:
        yield from partial


def _least_size(problem: Problem, remedy: Remedy, first: int, trials: Trials) -> int | None:
    """Double the step until a size cures, then halve the gap while the budget lasts."""

    def cures(size: int) -> bool:
        changed = remedy.apply(problem, size)
        new = [server for server in changed.servers if server.host is None]
        hosts = trials.run(Fleet(changed), new, changed.rules)
        return isinstance(hosts, dict) and not violations(changed, hosts)

    too_little, step = first - 1, 1
    while too_little < remedy.most:
        enough = min(too_little + step, remedy.most)
        if cures(enough):
            break
        too_little, step = enough, 2 * step
    else:
        return None
    while enough - too_little > 1 and not trials.spent:
        middle = (too_little + enough) // 2
        too_little, enough = (too_little, middle) if cures(middle) else (middle, enough)
    return enough
