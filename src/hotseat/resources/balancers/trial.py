"""A joining member's trial, on a cloud that counts it as healthy before it has checked it.

An amphora sends it requests at once, and Octavia calls it ONLINE. So it joins with weight 0, at
which it is checked all the same, and gets its weight after the first verdict, good or bad: from
then on the amphora itself keeps requests from it for as long as it fails. Other providers can only
be kept from being believed too soon, which would have the old members drained.

Nothing is recorded. A member that a crash has left at weight 0 is simply tried again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from hotseat.clouds.balancer_model import FIRST_CHECK, TRIAL, Option
from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources.balancers.health import await_all, is_serving, listed
from hotseat.resources.record import Verb
from hotseat.resources.step import Step

_VERDICTS = ("DRAINING", "ERROR", "NO_MONITOR")
"""At weight 0. There, ONLINE is what a member is between two verdicts, or before the first."""
_REPORTS_MISSED = 3
_MOST_MINUTES = 10


@dataclass(frozen=True, slots=True)
class Trial:
    step: Step
    pool: CloudObject
    monitor: CloudObject
    holds_back: bool

    @classmethod
    async def for_pool(cls, step: Step, pool_id: str) -> "Trial | None":
        """None where it would save no request: nothing checks, or no other member serves."""
        pool = step.lacks(f"balancer:{FIRST_CHECK}") and await step.read(Kind.POOL, pool_id)
        if not (pool and pool.get("healthmonitor_id") and any(map(is_serving, pool["members"]))):
            return None
        monitor = await step.read(Kind.HEALTH_MONITOR, pool["healthmonitor_id"])
        balancer = await step.read_once(Kind.LOAD_BALANCER, pool["loadbalancer_id"])
        if not (balancer and monitor and monitor["admin_state_up"]):
            return None
        holds_back = not step.lacks(Option(balancer["provider"], TRIAL).feature)
        may_replace = step.stack_verb not in (Verb.CREATE, Verb.ADOPT)
        return cls(step, pool, monitor, holds_back) if holds_back or may_replace else None

    @property
    def settings(self) -> dict[str, int]:
        """What a member has meanwhile."""
        return {"weight": 0} if self.holds_back else {}

    async def run(self, members: Sequence[CloudObject]) -> None:
        """Returns when their operating status can be believed. Any with a weight is past it."""
        members = [one for one in members if not (self.holds_back and one["weight"])]
        if not members:
            return
        step, lag = self.step, members[0]["patience"]["report_seconds"]
        seconds = max(map(self._seconds_to_verdict, members)) + lag
        with step.waiting(f"for the first health check of {listed(members)}"):
            await step.sleep(min(seconds, step.patience(_MOST_MINUTES)))
        if self.holds_back:
            await self._await_verdicts(members, _REPORTS_MISSED * lag)

    def _seconds_to_verdict(self, member: CloudObject) -> float:
        """One failure takes out a member that is new to HAProxy. Any other gets its retries."""
        is_new = member["operating_status"] == "OFFLINE"
        is_haproxy = self.holds_back and self.pool["protocol"] not in ("UDP", "SCTP")
        checks = 1 if is_new and is_haproxy else self.monitor["max_retries_down"] + 1
        delay = self.monitor["delay"]
        return float(checks * (delay + max(delay, self.monitor["timeout"])))

    async def _await_verdicts(self, members: Sequence[CloudObject], seconds: float) -> None:
        tried = {member["id"] for member in members}
        pool = await self.step.read(Kind.POOL, self.pool["id"]) or {"members": []}
        now = [member for member in pool["members"] if member["id"] in tried]
        if late := await await_all(self.step, now, _has_verdict, seconds, "to be checked"):
            self.step.note(f"the balancer has reported no health check of {listed(late)}")


def _has_verdict(member: CloudObject) -> bool:
    return member["operating_status"] in _VERDICTS
