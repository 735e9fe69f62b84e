"""The one way in: a problem to an answer."""

import time

from hotseat.placement.model import Answer, Objective, Placed, Problem, Undecided
from hotseat.placement.pools import place_within_pools
from hotseat.placement.solver.deadline import Deadline, OutOfTime
from hotseat.placement.verify import violations
from hotseat.placement.verify_cells import overfilled_cells
from hotseat.placement.wording import counted


def place(
    problem: Problem,
    *,
    objective: Objective = Objective.SPREAD,
    time_limit: float = 20.0,
    explain: bool = True,
) -> Answer:
    """Give a host to each server that has none, or prove that it cannot be done.

    The answer depends on the problem alone whenever it comes within `time_limit` seconds.
    Without `explain`, a refusal is not cut down to its cause, and has no fixes.
    """
    new = [server for server in problem.servers if server.host is None]
    if not new:
        return Placed({})
    if problem.pools:
        ends = time.monotonic() + time_limit
        return place_within_pools(
            problem,
            lambda part: place(
                part, objective=objective, time_limit=ends - time.monotonic(), explain=explain
            ),
        )

    from hotseat.placement.refusal.explain import explain_refusal, refuse
    from hotseat.placement.refusal.trials import Refutation
    from hotseat.placement.solver.fleet import Fleet
    from hotseat.placement.solver.fold import fold
    from hotseat.placement.solver.numa.search import CellSearch, has_guests
    from hotseat.placement.solver.optimise import optimise
    from hotseat.placement.solver.search import Refuted, Search

    deadline, fleet = Deadline(time_limit), Fleet(problem)
    instance = fold(fleet, new, problem.rules)
    search = Search(instance, objective, deadline)
    try:
        if has_guests(instance):
            solution = CellSearch(search).best()
        else:
            solution = optimise(search, search.first_placement())
    except OutOfTime:
        what = f"{counted(len(new), 'server')} on {counted(len(problem.hosts), 'host')}"
        return Undecided(f"neither a placement nor a proof for {what} within {time_limit:g} s")
    except Refuted as refuted:
        refutation = Refutation.of(instance, refuted.proof)
        if explain:
            return explain_refusal(problem, fleet, refutation, deadline)
        return refuse(problem, fleet, refutation)

    hosts = solution.layout.hosts()
    if wrong := [*violations(problem, hosts), *overfilled_cells(problem, hosts, solution.claims)]:
        raise AssertionError(f"the solver's placement is wrong: {wrong[0].message}")
    return Placed(hosts, solution.layout.hosts_opened(), solution.lower_bound, solution.claims)
