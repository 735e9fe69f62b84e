"""Finds an order in which one host can boot its new servers, so that Nova lands them all."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import permutations
from operator import or_, sub
from typing import NamedTuple, TypeAlias, TypeVar

from hotseat.placement.numa.fit import Cells
from hotseat.placement.numa.model import Claim, Guest, Turn
from hotseat.placement.numa.needs import Amounts

_State = TypeVar("_State", bound=Hashable)
_Step = TypeVar("_Step")
_Rooms: TypeAlias = tuple[tuple[int, ...], ...]
_Aim: TypeAlias = tuple[int, tuple[int, ...] | None]
"""A boot's number, and the cells that it is meant for."""


class Boot(NamedTuple):
    guest: Guest
    turn: Turn


class Order(NamedTuple):
    steps: Sequence[tuple[int, Claim]] | None
    """Each boot's number and what it gets. None if no order was found."""
    is_final: bool = True
    """False where more work might have found one."""


class _OutOfWork(Exception):
    pass


class Sequencer:
    """Servers that nothing tells apart have one number, and the largest have the lowest."""

    def __init__(self, boots: Iterable[Boot]) -> None:
        self.boots = sorted(dict.fromkeys(boots), key=_precedence)
        self.numbers = {boot: number for number, boot in enumerate(self.boots)}
        self.amounts = Amounts(boot.guest for boot in self.boots)
        self._parts = [self.amounts.parts(boot.guest) for boot in self.boots]
        self._has_turns = any(boot.turn.after for boot in self.boots)
        self._found: dict[tuple[Cells, tuple[int, ...]], tuple[Order, int]] = {}

    def order(self, cells: Cells, numbers: Iterable[int], work: int) -> Order:
        key = cells, tuple(sorted(numbers))
        known, spent = self._found.get(key) or (None, 0)
        if known is None or (not known.is_final and spent < work):
            self._found[key] = (known := self._order(*key, work)), work
        return known

    def _order(self, cells: Cells, numbers: tuple[int, ...], work: int) -> Order:
        """Largest first; then by a division among the cells that would fit; then every order."""
        aimless: tuple[_Aim, ...] = tuple((number, None) for number in numbers)
        if (steps := self._straight(cells, aimless)) is not None:
            return Order(steps)
        try:
            start = self.amounts.rooms(cells), numbers
            division = _depth_first(start, self._divisions, len(numbers), 10 * work)
            if division is None:
                return Order(None)
            steps = self._straight(cells, tuple(zip(numbers, division, strict=True)))
            return Order(steps or _depth_first((cells, aimless), self._boots, len(numbers), work))
        except _OutOfWork:
            return Order(None, is_final=False)

    def _straight(self, cells: Cells, aims: tuple[_Aim, ...]) -> list[tuple[int, Claim]] | None:
        steps, state = [], (cells, aims)
        for _ in aims:
            if (first := next(self._boots(state), None)) is None:
                return None
            steps.append(first[0])
            state = first[1]
        return steps

    def _boots(
        self, state: tuple[Cells, tuple[_Aim, ...]]
    ) -> Iterator[tuple[tuple[int, Claim], tuple[Cells, tuple[_Aim, ...]]]]:
        """Those that land where they are meant to come first.

        Once none does, the cell that Nova prefers has had all of its own, and may take any.
        """
        cells, aims = state
        waiting = reduce(or_, (self.boots[n].turn.own for n, _ in aims)) if self._has_turns else 0
        claims: dict[int, Claim | None] = {}
        for is_strict in (True, False):
            for aim in dict.fromkeys(aims):
                number, meant = aim
                guest, turn = self.boots[number]
                if number not in claims:
                    claims[number] = None if turn.after & waiting else cells.land(guest)
                claim = claims[number]
                if claim and (meant in (None, claim.cells)) == is_strict:
                    at = aims.index(aim)
                    yield (number, claim), (cells.after(claim), aims[:at] + aims[at + 1 :])

    def _divisions(
        self, state: tuple[_Rooms, tuple[int, ...]]
    ) -> Iterator[tuple[tuple[int, ...], tuple[_Rooms, tuple[int, ...]]]]:
        rooms, numbers = state
        parts = self._parts[numbers[0]]
        for chosen in permutations(range(len(rooms)), len(parts)):
            left = list(rooms)
            for cell, part in zip(chosen, parts, strict=True):
                left[cell] = tuple(map(sub, left[cell], part))
                if min(left[cell], default=0) < 0:
                    break
            else:
                yield chosen, (tuple(left), numbers[1:])


def _precedence(boot: Boot) -> tuple[int, ...]:
    cells = boot.guest.cells
    pinned, ram_mb = sum(cell.pinned for cell in cells), sum(cell.ram_mb for cell in cells)
    return boot.turn.after.bit_count(), -len(cells), -pinned, -ram_mb, -len(boot.guest.devices)


def _depth_first(
    start: _State,
    moves: Callable[[_State], Iterator[tuple[_Step, _State]]],
    depth: int,
    work: int,
) -> list[_Step] | None:
    path: list[_Step] = []
    pending, seen = [moves(start)], set[_State]()
    while pending:
        if (move := next(pending[-1], None)) is None:
            pending.pop()
            del path[-1:]
        elif len(path) + 1 == depth:
            return [*path, move[0]]
        elif move[1] not in seen:
            if len(seen) > work:
                raise _OutOfWork
            seen.add(move[1])
            path.append(move[0])
            pending.append(moves(move[1]))
    return None


def can_interleave(orders: Iterable[Sequence[Turn]]) -> bool:
    """Whether hosts that each keep their order never all wait for one another."""
    queues = [list(reversed(order)) for order in orders]
    left = Counter(turn.own for queue in queues for turn in queue)
    while queues:
        waiting, before = reduce(or_, +left, 0), left.total()
        for queue in queues:
            while queue and not queue[-1].after & waiting:
                left[queue.pop().own] -= 1
        if left.total() == before and before:
            return False
        queues = [queue for queue in queues if queue]
    return True


def in_stages(turn: Turn) -> Turn:
    """A stricter turn, under which no two hosts can wait for one another."""
    stage = 1 << turn.after.bit_count()
    return Turn(stage, stage - 1)
