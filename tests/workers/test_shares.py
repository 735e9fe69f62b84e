"""How projects share a process's CPU, on a clock that only work and rest move."""

import pytest

from hotseat import budget
from hotseat.budget import Budget, give_way
from hotseat.worker import shares


class Clock:
    def __init__(self):
        self.now, self.worked, self.rested = 100.0, 0.0, 0.0
        self.meanwhile = lambda: None

    def monotonic(self):
        return self.now

    def thread_time(self):
        return self.worked

    def sleep(self, seconds):
        self.now, self.rested = self.now + seconds + 1e-9, self.rested + seconds
        self.meanwhile()


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    for module in (shares, budget):
        monkeypatch.setattr(module, "time", clock)
    return clock


def rest_per_second(clock, *, other_asks_every, step=0.002):
    """Of a project that works for three seconds, during the last."""
    process, asked = shares.Shares(), [0.0]

    def ask():
        if clock.now - asked[0] >= other_asks_every:
            asked[0] = clock.now
            with process.working("calm", Budget()):
                pass

    with process.working("loud", Budget()):
        clock.meanwhile = ask
        for number in range(steps := round(3 / step)):
            clock.rested *= number > steps * 2 // 3
            clock.now, clock.worked = clock.now + step, clock.worked + step
            give_way()
            ask()
    return clock.rested


def test_a_project_that_is_alone_never_rests(clock):
    assert rest_per_second(clock, other_asks_every=1000) == 0


def test_a_heavy_one_works_a_third_of_the_time_while_another_is_about(clock):
    assert rest_per_second(clock, other_asks_every=0.5, step=0.1) == pytest.approx(2, abs=0.3)


def test_and_still_a_tenth_while_that_one_is_at_work(clock):
    assert rest_per_second(clock, other_asks_every=0.01) == pytest.approx(9, abs=0.5)
