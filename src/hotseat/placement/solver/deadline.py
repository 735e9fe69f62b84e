"""The only clock that the solver reads."""

import time


class OutOfTime(Exception):
    """Unwinds a search to whoever holds the best answer so far."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def remaining(self) -> float:
        return max(self._end - time.monotonic(), 0.0)

    def check(self) -> None:
        if time.monotonic() >= self._end:
            raise OutOfTime
