"""The hosts that Nova's scheduler may choose for a server, by the rules that it does not know."""

from collections.abc import Iterable
from dataclasses import replace

from hotseat.inventory.model import Inventory
from hotseat.placement.analysis.board import Board
from hotseat.plan.rules.seats import Seat, problem_of


class NovaChoices:
    """Pinned servers count where they are planned, and the others once they have landed."""

    def __init__(self, inventory: Inventory, seats: Iterable[Seat]) -> None:
        self.seats = {seat.key: seat for seat in seats}
        self._board = Board(problem_of(inventory, map(_beyond_nova, self.seats.values())))

    def forbidden(self, seat: Seat) -> dict[str, str]:
        """For each host that would break a rule, the rule's address."""
        board = self._board
        return {
            host: rule.origin.address
            for host in board.hosts
            for rule in [next((o.rule for o in board.obstacles(seat.key, host) if o.rule), None)]
            if rule
        }

    def permitted(self, seat: Seat) -> set[str]:
        return self._board.hosts.keys() - self.forbidden(seat).keys()

    def standing_on(self, host: str) -> list[Seat]:
        return [self.seats[key] for key in sorted(self._board.occupants(host))]

    def land(self, seat: Seat, host: str) -> None:
        self._board.put(seat.key, host)


def _beyond_nova(seat: Seat) -> Seat:
    return replace(
        seat,
        host=seat.host if seat.is_pinned else None,
        memberships=tuple(m for m in seat.memberships if not m.group_rule.by_nova),
        restrictions=tuple(one for one in seat.restrictions if one.zone is None),
        profile=None,
        guest=None,
        conditions=(),
    )
