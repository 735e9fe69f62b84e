"""Works out what else must let go, or be deleted, before a slot is free.

A release waits only for other releases, and never for something to be made. So there is always an
order, also for a swap: each lets go, and then each takes.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from hotseat.address import Address
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.graph import Action, Node, Succession, deferred_around
from hotseat.plan.handover.holders import Held, Holders, slots_in
from hotseat.plan.order import without_cycles
from hotseat.resources.container import Container
from hotseat.resources.holdings import Holding, Slot
from hotseat.resources.record import Record
from hotseat.template.secrecy import scalars


@dataclass(eq=False, slots=True)
class Release:
    """One resource lets go of some things, or is deleted sooner than it otherwise would be."""

    record: Record
    why: str
    """Completes "since"."""
    is_for_good: bool
    """Whether the resource goes afterwards. Otherwise its update takes again what it asks for."""
    holdings: list[Holding] = field(default_factory=list)
    deletes: bool = False
    first: list["Release"] = field(default_factory=list)
    taken_along: list[Record] = field(default_factory=list)
    """What the cloud deletes together with it. Its record goes at once, or it would seem whole."""
    is_for_successor: bool = True
    """Only its own replacement needs it, so it is left out if that proves unnecessary."""


class Releases:
    def __init__(self, holders: Holders, nodes: Mapping[Address, Node]) -> None:
        self.holders, self._nodes = holders, nodes
        self.by_token: dict[str, Release] = {}
        self.before: defaultdict[Address, list[Release]] = defaultdict(list)
        """What must be done before the resource at each address is made or updated."""
        self.remade: set[str] = set()
        """The tokens of what was to stay, and must be deleted and made again."""
        self.blocked: list[tuple[Held, str]] = []
        """What is in the way, stays, and cannot let go."""

    def node_of(self, record: Record) -> Node | None:
        node = self._nodes.get(record.address)
        is_its_own = node and any(
            r and r.token == record.token for r in (node.record, node.revives)
        )
        return node if is_its_own else None

    def let_go(self, held: Held, why: str, asker: Address | None = None) -> list[Release]:
        """The release that frees this holding, if there can be one."""
        record, holding = held
        node, is_going = self.node_of(record), record.token in self.holders.going
        is_replaced = bool(node and node.replaces and record is not node.revives)
        is_deleted = bool(node and is_replaced and node.succession is Succession.DELETE_FIRST)
        if holding.can_release and not (is_deleted and is_going):
            release = self._release_of(record, why, asker)
            if holding not in release.holdings:
                release.holdings.append(holding)
                release.first += self.clear(record, slots_in(holding))
            return [release]
        is_expendable = type_of(record).is_stateless and self._is_undecided(record)
        if (is_going or is_replaced or is_expendable) and not self._is_retained(record):
            return [self.delete(record, why, asker)]
        if type_of(record).is_stateless and node and record.deletion_policy != "Retain":
            self.remade.add(record.token)
        else:
            self.blocked.append((held, why))
        return []

    def delete(self, record: Record, why: str, asker: Address | None = None) -> Release:
        release = self._release_of(record, why, asker)
        if not release.deletes:
            release.deletes = True
            along = self.holders.taken_along_by(record)
            release.taken_along = [one for one in along if one.token in self.holders.going]
            release.first += self.clear(record, self.holders.slots_of(record), besides_own=True)
            if record.token in self.holders.standing and not record.never_created:
                why = f"it depends on the old {record.address}"
                release.first += [self.delete(one, why) for one in self._dependents(record)]
        return release

    def clear(
        self, holder: Record, slots: Iterable[Slot], fate: str = "", *, besides_own: bool = False
    ) -> list[Release]:
        """The releases without which `holder` cannot give these up."""
        fate = fate or ("goes" if holder.token in self.holders.going else "changes")
        why = f"it depends on {holder.address}, which {fate}"
        users = [
            u for u in self.holders.users_of(slots) if not besides_own or u.record is not holder
        ]
        return [release for user in users for release in self.let_go(user, why)]

    def finish(self) -> None:
        """Tell each node its part."""
        for release in self.in_order(list(self.by_token.values())):
            if node := self.node_of(release.record):
                self._tell(node, release)
        for releases in self.before.values():
            releases[:] = [one for one in dict.fromkeys(releases) if self._is_allowed(one)]

    def in_order(self, releases: Sequence[Release]) -> list[Release]:
        """Those of them that may be carried out, now that none waits for itself."""
        allowed = filter(self._is_allowed, self.by_token.values())
        first = {one: list(filter(self._is_allowed, one.first)) for one in allowed}
        for release, earlier in without_cycles(first).items():
            release.first = list(dict.fromkeys(earlier))
        return [one for one in releases if one in first]

    def _is_allowed(self, release: Release) -> bool:
        """Not where a signal or a rollback must leave the resource as it is."""
        node = self.node_of(release.record)
        is_changing = node is not None and node.action is not Action.KEEP
        return release.is_for_good or is_changing or self._is_undecided(release.record)

    def _is_undecided(self, record: Record) -> bool:
        """In a part that is planned later, which then has it take again what it asks for."""
        return deferred_around(record.address, self._nodes) is not None

    def _tell(self, node: Node, release: Release) -> None:
        is_old = node.replaces and release.record is not node.revives
        if not release.is_for_good:
            self.before[node.address].append(release)
        if not is_old:
            node.lets_go = True
        elif not release.deletes:
            node.succession = Succession.HAND_OVER
        else:
            self.before[node.address].append(release)
            if node.succession is not Succession.DELETE_FIRST:
                node.delete_first(release.why, for_sure=not release.is_for_successor)

    def _release_of(self, record: Record, why: str, asker: Address | None) -> Release:
        is_going = record.token in self.holders.going
        release = self.by_token.setdefault(record.token, Release(record, why, is_going))
        node = self.node_of(record)
        if release.is_for_successor and not (node and node.replaces and asker == node.address):
            release.is_for_successor, release.why = False, release.why if asker else why
        return release

    def _is_retained(self, record: Record) -> bool:
        return record.token in self.holders.retained or record.deletion_policy == "Retain"

    def _dependents(self, record: Record) -> Iterable[Record]:
        """What goes anyway, and in the usual order of deletion would go before this record."""
        declared = {u.record.token for u in self.holders.users_of(self.holders.slots_of(record))}
        by_address, by_id = self._going_by_need
        naming = by_id.get(record.physical_id, {})
        for token, user in (by_address.get(record.address, {}) | naming).items():
            if token == record.token or token in declared or self._is_retained(user):
                continue
            if token in naming or self._may_go_sooner(user, record):
                yield user

    def _may_go_sooner(self, user: Record, needed: Record) -> bool:
        """That something merely comes after another is no reason to interrupt a service."""
        for member in user.address.lineage():
            roster = group.roster if (group := self._nodes.get(member.parent)) else None
            if roster and roster.rolling and not needed.address.within(member):
                return False
        node = self.node_of(user)
        if user.is_irreplaceable or (node and node.is_server):
            return False
        users = self.holders.users_of(self.holders.slots_of(user))
        return all(other.record.token in self.holders.going for other in users)

    @cached_property
    def _going_by_need(
        self,
    ) -> tuple[Mapping[Address, dict[str, Record]], Mapping[object, dict[str, Record]]]:
        by_address: defaultdict[Address, dict[str, Record]] = defaultdict(dict)
        by_id: defaultdict[object, dict[str, Record]] = defaultdict(dict)
        for token, record in self.holders.going.items():
            if not isinstance(type_of(record), Container):
                for address in record.needs:
                    by_address[address][token] = record
                for value in filter(None, scalars(record.properties)):
                    by_id[value][token] = record
        return by_address, by_id
