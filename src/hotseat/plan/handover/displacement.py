"""Remembers which resources must change only since others do, for the plan's next round.

What reads such a resource may change in turn, so the stack is expanded until no more turn up.
"""

from collections import defaultdict

from hotseat.plan.evaluate.records import type_of
from hotseat.plan.graph import Cause
from hotseat.plan.handover.contests import Handovers
from hotseat.plan.handover.releases import Releases
from hotseat.resources.base import Effect
from hotseat.resources.holdings import Holding


class Displacement:
    def __init__(self) -> None:
        self.causes: defaultdict[str, list[Cause]] = defaultdict(list)
        """By token."""
        self.released: defaultdict[str, set[Holding]] = defaultdict(set)
        self.has_grown = False

    def learn(self, handovers: Handovers, releases: Releases) -> None:
        holders = handovers.holders
        for token, release in releases.by_token.items():
            if not (release.is_for_good or release.deletes or release.is_for_successor):
                self.has_grown |= not self.released[token].issuperset(release.holdings)
                self.released[token].update(release.holdings)
                for holding in release.holdings:
                    self._add(token, Cause(Effect.UPDATE, holding.properties[0]))
        for token in releases.remade:
            self._add(token, Cause(Effect.REPLACE, note="it is made again as it was"))
        for (record, holding), going in handovers.stranded:
            name, properties = holding.properties[0], record.properties
            by_type = (
                None
                if holding.can_release
                else type_of(record).effect(name, properties, properties)
            )
            note = f"its {name} refers to {going.address}, which goes"
            self._add(record.token, Cause(by_type or Effect.UPDATE, name, note=note))
        for token, going in holders.going.items():
            for record in holders.taken_along_by(going) if token not in holders.retained else ():
                if record.token not in holders.going:
                    note = f"the cloud deletes it together with {going.address}"
                    self._add(record.token, Cause(Effect.REPLACE, note=note))

    def _add(self, token: str, cause: Cause) -> None:
        if not any(
            (c.effect, c.property) == (cause.effect, cause.property) for c in self.causes[token]
        ):
            self.causes[token].append(cause)
            self.has_grown = True
