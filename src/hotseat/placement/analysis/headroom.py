"""How far a group can grow."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from hotseat.placement.model import Answer, Infeasible, Placed, Problem
from hotseat.placement.solve import place

# Most groups can reach their maximum, so that is tried first, unless it is so far off
# that merely stating the problem would take long.
_FIRST_TRY = 256
_GROWTH = 8


@dataclass(frozen=True, slots=True)
class Headroom:
    extra: int
    """This many further members were placed."""
    exact: bool
    """Whether that is all that was asked for, or one more is proved not to fit."""
    limited_by: str | None = None
    """Why one more does not fit."""


def headroom(grown: Callable[[int], Problem], most: int, *, time_limit: float) -> Headroom:
    """The most further members, up to `most`, that fit. `grown(n)` is the problem with n more."""
    deadline = time.monotonic() + time_limit

    def attempt(extra: int, *, explain: bool = False) -> Answer:
        # Half of what is left, so that one hard size does not use up the time for easy ones.
        share = max(deadline - time.monotonic(), 0) / 2
        return place(grown(extra), time_limit=share, explain=explain)

    fits, fails = 0, most + 1
    refusal: Answer | None = None
    while fits + 1 < fails and time.monotonic() < deadline:
        extra = (fits + fails) // 2 if refusal else min(most, max(_FIRST_TRY, fits * _GROWTH))
        answer = attempt(extra)
        if isinstance(answer, Placed):
            fits = extra
        else:
            fails, refusal = extra, answer

    if fits + 1 < fails or not isinstance(refusal, Infeasible):
        return Headroom(fits, exact=fits >= most)
    explained = attempt(fails, explain=True)
    reason = explained.reason if isinstance(explained, Infeasible) else refusal.reason
    return Headroom(fits, exact=True, limited_by=reason)
