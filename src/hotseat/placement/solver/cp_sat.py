"""Runs CP-SAT so that the same model always gives the same answer. Slow to import."""

from ortools.sat.python import cp_model

from hotseat.placement.solver.deadline import Deadline

_WORKERS = 8
"""Fixed, since the answer depends on it. They take turns on fewer cores."""
_ALONE_UP_TO = 2.0
"""Effort, up to which one worker is quicker than starting them all."""
_GRACE = 0.5
"""CP-SAT stops a little ahead of its clock, which must not change an answer that is in time."""


class Run:
    def __init__(self, model: cp_model.CpModel, effort: float, deadline: Deadline) -> None:
        """`effort` is in CP-SAT's deterministic seconds: a count of work."""
        solver = cp_model.CpSolver()
        parameters = solver.parameters
        parameters.interleave_search = effort > _ALONE_UP_TO
        parameters.num_workers = _WORKERS if parameters.interleave_search else 1
        parameters.linearization_level = 2
        parameters.max_deterministic_time = effort
        parameters.max_time_in_seconds = deadline.remaining() + _GRACE
        parameters.catch_sigint_signal = False
        status = solver.solve(model)
        self.impossible = status == cp_model.INFEASIBLE
        self.optimal = status == cp_model.OPTIMAL
        self.found = self.optimal or status == cp_model.FEASIBLE
        if not (self.impossible or self.optimal):
            deadline.check()
        self.value = solver.value
        self.bound = solver.best_objective_bound
