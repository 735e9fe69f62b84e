"""Asks the solver whether a changed problem has a placement, within a budget of work."""

from collections.abc import Sequence
from dataclasses import dataclass

from hotseat.placement.model import Apart, Objective, Rule, Server, Together
from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.fleet import Fleet
from hotseat.placement.solver.fold import fold
from hotseat.placement.solver.instance import Instance
from hotseat.placement.solver.numa.search import CellSearch, has_guests
from hotseat.placement.solver.proofs import Proof
from hotseat.placement.solver.search import Refuted, Search

_OVERHEAD = 60
"""The work of a trial, beyond one for each server."""
_UNDECIDED = 40_000
"""The work that is charged for a trial that fails, since it fails slowly."""
_LARGE = 300
"""Servers, beyond which a trial gets only the first round of the search."""


@dataclass(frozen=True, slots=True)
class Refutation:
    reason: str
    servers: Sequence[Server]
    by_counting: bool

    @classmethod
    def of(cls, instance: Instance, proof: Proof) -> "Refutation":
        return cls(proof.reason, instance.servers(proof.kinds), proof.by_counting)


class Trials:
    def __init__(self, work: int, deadline: Deadline) -> None:
        self._work, self._deadline = work, deadline
        self.all_decided = True

    @property
    def spent(self) -> bool:
        return self._work <= 0

    def run(
        self, fleet: Fleet, servers: Sequence[Server], rules: Sequence[Rule]
    ) -> dict[str, str] | Refutation | None:
        """A placement of the new `servers`, a refutation, or None if it cannot tell."""
        if not servers:
            return {}
        self._deadline.check()
        size = len(servers) + _OVERHEAD
        instance = fold(fleet, servers, [rule for rule in rules if not is_soft(rule)])
        plain = Search(instance, Objective.SPREAD, self._deadline)
        search = CellSearch(plain) if has_guests(instance) else plain
        self._work -= size // 4
        try:
            search.weigh()
            for number in range(1 if len(servers) > _LARGE else 3):
                self._work -= size
                if attempt := search.round(number):
                    return attempt.layout.hosts()
        except Refuted as refuted:
            return Refutation.of(instance, refuted.proof)
        self._work -= _UNDECIDED
        self.all_decided = False
        return None


def is_soft(rule: Rule) -> bool:
    return isinstance(rule, Apart | Together) and rule.soft
