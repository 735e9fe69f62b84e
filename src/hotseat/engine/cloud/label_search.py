"""Asks a cloud which objects bear a stack's label, for several kinds at once."""

import threading
import time
from collections import deque
from collections.abc import Collection, Iterable
from concurrent.futures import Future, wait
from typing import NamedTuple

from hotseat.clouds.interface import Busy, Cloud, CloudError, Labelled, NoReply
from hotseat.clouds.kinds import LABELLED, Kind

PATIENCE_SECONDS = 10.0
"""How long a kind that is not needed is waited for."""


class Findings(NamedTuple):
    objects: list[Labelled]
    unsearched: dict[Kind, str]
    """Why some kinds could not be searched. One that the cloud lacks is not among them."""


class LabelSearch:
    """It begins at once."""

    def __init__(self, cloud: Cloud, stack_name: str, kinds: Iterable[Kind] = LABELLED) -> None:
        self._cloud, self._stack_name = cloud, stack_name
        self._deadline = time.monotonic() + PATIENCE_SECONDS
        self._answers = {kind: Future[list[Labelled]]() for kind in kinds}
        self._unasked = deque(self._answers)
        for _ in range(min(cloud.calls_at_once, len(self._answers))):
            # An executor's threads would keep the process alive while a service is silent.
            threading.Thread(target=self._ask_in_turn, daemon=True).start()

    def findings(self, needed: Collection[Kind] = LABELLED) -> Findings:
        """Raises CloudError if the service of a needed kind is down."""
        wait(answer for kind, answer in self._answers.items() if kind in needed)
        wait(self._answers.values(), timeout=self._deadline - time.monotonic())
        found = Findings([], {})
        for kind, answer in self._answers.items():
            try:
                found.objects.extend(answer.result(timeout=0))
            except TimeoutError:
                found.unsearched[kind] = f"no answer within {PATIENCE_SECONDS:g} s"
            except CloudError as error:
                if kind in needed and isinstance(error, NoReply | Busy):
                    raise
                found.unsearched[kind] = str(error)
        return found

    def _ask_in_turn(self) -> None:
        while True:
            try:
                kind = self._unasked.popleft()
            except IndexError:
                return
            self._ask(kind)

    def _ask(self, kind: Kind) -> None:
        cloud, answer = self._cloud, self._answers[kind]
        try:
            found = [] if cloud.lacks(kind) else cloud.labelled(kind, self._stack_name)
        except Exception as error:  # noqa: BLE001 - `findings` raises it again
            answer.set_exception(error)
        else:
            answer.set_result(found)
