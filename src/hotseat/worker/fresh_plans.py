"""The plans that requests have just made, for a worker in the same process."""

import time

FRESH_SECONDS = 1.0
"""An operation that has waited longer is planned again, since the cloud may have changed."""


class FreshPlans:
    def __init__(self) -> None:
        self._kept: dict[str, tuple[float, object]] = {}

    def keep(self, stack_id: str, plan: object) -> None:
        self._kept[stack_id] = time.monotonic() + FRESH_SECONDS, plan

    def take(self, stack_id: str) -> object:
        until, plan = self._kept.pop(stack_id, (0, None))
        return plan if time.monotonic() < until else None

    def drop_old(self) -> None:
        for stack_id, (until, _) in self._kept.copy().items():
            if time.monotonic() >= until:
                self._kept.pop(stack_id, None)
