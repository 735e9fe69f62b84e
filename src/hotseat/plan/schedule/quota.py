"""Keeps a plan within the project's quotas, at its peak as well as at its end."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Problems
from hotseat.placement.model import Infeasible, Origin, Server
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.graph import Action, Node, Succession
from hotseat.plan.planner import Plan
from hotseat.plan.schedule.batches import Roll, outermost
from hotseat.plan.schedule.capacity import Capacity
from hotseat.resources.record import Record


class QuotaFit(NamedTuple):
    refusal: Infeasible | None = None
    removes_first: bool = False


def fit_quotas(
    plan: Plan, rolls: Sequence[Roll], limits: Mapping[str, int], used: Mapping[str, int]
) -> QuotaFit:
    """Take ever more care until the peak fits: smaller batches, then deleting before making."""
    limits = {name: limit for name, limit in {**limits, **_own_limits(plan)}.items() if limit >= 0}
    if not limits:
        return QuotaFit()
    ledger = _Ledger(plan, rolls)
    for name, limit in limits.items():
        room = max(limit - used.get(name, 0), 0)
        for measure in (ledger.shrink_batches, ledger.remove_first, ledger.delete_first):
            if ledger.peak(name) > room:
                measure(name)
        if ledger.peak(name) > room:
            return QuotaFit(ledger.refusal(name, limit, used.get(name, 0)))
    return QuotaFit(removes_first=ledger.removes_first)


def _own_limits(plan: Plan) -> dict[str, int]:
    """Those that the stack sets for its own project. One that is not known yet holds nothing up."""
    return {
        name: limit if isinstance(limit, int) else -1
        for node in plan.nodes
        if node.action is not Action.KEEP and not node.deferred
        for name, limit in node.type.limits(node.planned.properties).items()
        if plan.lookups.identity(Kind.PROJECT, node.planned.properties["project"])
        == plan.request.project_id
    }


def warn_of_quotas(
    plan: Plan, rolls: Sequence[Roll], capacity: Capacity, problems: Problems
) -> None:
    """Of limits that the plan exceeds, and that the cloud may not enforce."""
    if not capacity.presumed_quotas:
        return
    ledger = _Ledger(plan, rolls)
    for name, limit in capacity.presumed_quotas.items():
        used = capacity.quota_used.get(name, 0)
        if ledger.peak(name) > max(limit - used, 0):
            hint = "state unified_limits in the cloud's settings, and the plan will know"
            reason = ledger.refusal(name, limit, used).reason
            problems.warn(None, f"{reason}. Nova refuses that if it uses unified limits", hint)


class _Ledger:
    def __init__(self, plan: Plan, rolls: Sequence[Roll]) -> None:
        self._plan, self.removes_first = plan, False
        self._in_roll = outermost(rolls)
        self._rolls = list(dict.fromkeys(roll for roll, _ in self._in_roll.values()))
        changing = [n for n in plan.nodes if n.action is not Action.KEEP and not n.deferred]
        self._new = {
            node: Counter(node.type.quota(node.planned.properties, plan.lookups))
            for node in changing
            if not node.planned.external and not node.revives
        }
        self._old = {node: self._held_by(node.record) for node in self._new}
        self._freed = sum(map(self._held_by, plan.removed), Counter[str]())

    def _held_by(self, record: Record | None) -> Counter[str]:
        if record is None or record.external or record.physical_id is None:
            return Counter()
        drift = self._plan.state.drifts.get(record.token)
        if (drift and drift.missing) or record.deletion_policy == "Retain":
            return Counter()
        return Counter(type_of(record).quota(record.properties, self._plan.lookups))

    def _growth(self, node: Node, name: str) -> int:
        return max(self._new[node][name] - self._old[node][name], 0)

    def _overlap(self, nodes: Iterable[Node], name: str) -> int:
        """What old resources hold while their successors stand already."""
        return sum(
            min(self._new[node][name], self._old[node][name])
            for node in nodes
            if node in self._new
            and node.replaces
            and node.succession is not Succession.DELETE_FIRST
        )

    def peak(self, name: str) -> int:
        """The most that the plan takes at any moment, beyond what is used now."""
        peak = sum(self._growth(node, name) for node in self._new)
        peak += self._overlap((node for node in self._new if node not in self._in_roll), name)
        for roll in self._rolls:
            peak += max(
                self._overlap((node for member in batch for node in member.walk()), name)
                for batch in roll.divided()
            )
        return peak - (self._freed[name] if self.removes_first else 0)

    def shrink_batches(self, name: str) -> None:
        for roll in self._rolls:
            roll.batch_size = 1

    def remove_first(self, name: str) -> None:
        self.removes_first |= self._freed[name] > 0

    def delete_first(self, name: str) -> None:
        """Not a volume or a public address, which a rollback could then not bring back."""
        for node in self._new:
            may_stop = node not in self._in_roll or self._in_roll[node][0].slack > 0
            if (
                may_stop
                and self._overlap([node], name)
                and not (node.record and node.record.is_irreplaceable)
            ):
                node.delete_first(f"the quota of {name} has no room for old and new together")

    def refusal(self, name: str, limit: int, used: int) -> Infeasible:
        peak = self.peak(name)
        takers = [n for n in self._new if self._growth(n, name) or self._overlap([n], name)]
        origins = {node.address.partition("/")[0]: node.source.location for node in takers}
        more = f"{peak} more at its peak" if self._overlap(takers, name) else f"{peak} more"
        return Infeasible(
            f"the quota of {name} is {limit}, {used} are in use, and the plan needs {more}",
            servers=[Server(at, {}, Origin(at, location)) for at, location in origins.items()],
            fixes=[f"raise the quota of {name} to {used + peak}"],
        )
