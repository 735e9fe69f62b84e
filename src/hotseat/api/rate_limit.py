"""Limits how often one project, or one unknown client, may ask."""

import threading
import time
from collections.abc import Callable

from hotseat.api.errors import TooOften

READ_COST = 1 / 50
BURST_SECONDS = 10.0
_MOST_KEYS = 10_000


class RateLimiter:
    """For each key, the moment until which its allowance has been spent."""

    def __init__(self, per_second: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_second, self._clock = per_second, clock
        self._spent_until: dict[str, float] = {}
        self._lock = threading.Lock()

    def spend(self, key: str, cost: float = 1.0) -> None:
        """Raises TooOften, and then spends nothing."""
        now = self._clock()
        with self._lock:
            until = max(self._spent_until.get(key, now), now)
            if until - now >= BURST_SECONDS:
                raise TooOften(f"too many requests; the limit is {self._per_second:g} a second")
            if len(self._spent_until) >= _MOST_KEYS:
                self._spent_until = {k: at for k, at in self._spent_until.items() if at > now}
            self._spent_until[key] = until + cost / self._per_second
