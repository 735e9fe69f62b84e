"""Deals units out like cards: the most constrained first, each to the best host for it.

Hard rules are kept. Capacity is not, where no open host has room; repair sees to that.
"""

from collections.abc import Sequence

import numpy as np

from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.fleet import Mask, how_many
from hotseat.placement.solver.instance import Instance, Tie, UnitClass, knots
from hotseat.placement.solver.layout import Layout
from hotseat.placement.solver.scoring import Scorer


def deal(
    layout: Layout, kinds: Sequence[UnitClass], opened: Mask, closed: Mask, deadline: Deadline
) -> list[list[UnitClass]]:
    """Seat the units that the kinds list, and return the knots in which one had nowhere to go.

    One of the `closed` hosts is taken only where a rule asks for it; it is then set in `opened`.
    """
    kind_of = layout.instance.kind_of
    ordered = _by_urgency(layout.instance, kinds, opened)
    scorer = Scorer(layout, ordered, opened, closed)
    stuck: list[list[UnitClass]] = []
    given_up: set[UnitClass] = set()
    for kind in ordered:
        deadline.check()
        whole = kind_of[kind.units[0]]
        if whole not in given_up and not _seat_all(scorer, kind):
            whole.setbacks += 1
            stuck += knots([whole])
            given_up.update(stuck[-1])
    return stuck


def _seat_all(scorer: Scorer, kind: UnitClass) -> bool:
    sheet, layout = scorer.sheet(kind), scorer.layout
    for dealt, unit in enumerate(kind.units, 1):
        while (host := sheet.best()) is not None and (objection := layout.put(unit, host)):
            sheet.strike(objection.hosts_in(objection.of[host]))
        if host is None:
            return False
        if not scorer.opened[host]:
            sheet.opened(host)
        if dealt < len(kind.units):
            sheet.seated(host, dealt)
    return True


def _by_urgency(instance: Instance, kinds: Sequence[UnitClass], opened: Mask) -> list[UnitClass]:
    sizes = (np.array([kind.demand for kind in kinds]) / instance.scale).sum(axis=1).tolist()
    choice = {
        hosts: how_many(instance.fleet.mask(hosts) & opened)
        for hosts in {kind.hosts for kind in kinds}
    }
    most = max(choice.values())
    groups: dict[Tie, int] = {}

    def urgency(kind: UnitClass, size: float) -> tuple[float, ...]:
        group_rules = [tie for tie, _ in kind.ties if tie.together]
        # The kinds of a `Together` follow each other, while the room that it chose is still there.
        group_rule = max(group_rules, key=lambda tie: tie.size) if group_rules else None
        return (
            -kind.setbacks,
            kind.prefer is None,
            choice[kind.hosts] * 2 > most,
            -group_rule.size if group_rule else 0,
            groups.setdefault(group_rule, len(groups)) if group_rule else 0,
            not any(tie.soft for tie, _ in kind.ties),
            choice[kind.hosts] * 4 // (most + 1),
            -size,
        )

    urgencies = dict(zip(kinds, map(urgency, kinds, sizes), strict=True))
    return sorted(kinds, key=urgencies.__getitem__)
