"""Keeps the service from being a relay for guessing passwords."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hotseat.api.errors import TooOften, Unauthorized

MINUTES = 5
PER_ACCOUNT, PER_CLIENT, IN_ALL = 5, 20, 1000
"""How many attempts may fail in that time."""


@dataclass(frozen=True, slots=True, eq=False)
class _Guess:
    time: float
    client: str
    account: int
    """A hash, since people type their password in place of their name."""


class Guesses:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._recent: list[_Guess] = []

    @contextmanager
    def counting(self, client: str, account: str) -> Iterator[None]:
        """Around an attempt. It counts as wrong until it has proved not to be, so none slips by."""
        guess = _Guess(self._clock(), client, hash(account.strip().casefold()))
        self._admit(guess)
        was_wrong = False
        try:
            yield
        except Unauthorized:
            was_wrong = True
            raise
        finally:
            with self._lock:
                self._recent = [one for one in self._recent if was_wrong or one is not guess]

    def _admit(self, guess: _Guess) -> None:
        with self._lock:
            recent = [one for one in self._recent if guess.time - one.time < 60 * MINUTES]
            if (
                sum(one.account == guess.account for one in recent) >= PER_ACCOUNT
                or sum(one.client == guess.client for one in recent) >= PER_CLIENT
                or len(recent) >= IN_ALL
            ):
                raise TooOften(f"too many attempts have failed; try again in {MINUTES} minutes")
            self._recent = [*recent, guess]
