"""What the expansion of one stack carries along, and its limits."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hotseat import budget
from hotseat.address import Address
from hotseat.budget import OverBudget
from hotseat.diagnostics import Location, Problems, Severity
from hotseat.plan import diff
from hotseat.plan.evaluate.lookups import StackLookups
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.evaluate.scope import EvalContext
from hotseat.plan.expand.retired import RetiredNames
from hotseat.plan.goal import CurrentState, Request
from hotseat.plan.graph import Node
from hotseat.plan.rollback import Rollback
from hotseat.resources.base import ResourceType
from hotseat.resources.groups.nested import Enclosure
from hotseat.resources.record import Record
from hotseat.template import tally
from hotseat.template.evaluation import EvaluationError
from hotseat.template.tally import Tally

MAX_NESTING = 32


class TooLarge(Exception):
    """The stack is past a limit. Expansion stops at once; the reason is among the problems."""


class _Placeholder(ResourceType):
    """Stands for a resource that cannot be planned, so that what follows is still checked."""

    name = "unknown"
    takes_anything = True


PLACEHOLDER = _Placeholder()


@dataclass(frozen=True, slots=True)
class Lineage:
    """What a resource inherits from the containers around it."""

    files: tuple[str, ...]
    depth: int = 0
    copies: int = 1
    """How many times over the stack holds this scope, as far as can be told."""
    needs: tuple[Address, ...] = ()
    region: str | None = None
    replaced: str | None = None
    """Why all that is inside is replaced."""
    joining: bool = False
    """Inside a member that is new to its group."""
    follows_change: bool = False


class Expansion:
    def __init__(
        self,
        request: Request,
        state: CurrentState,
        context: EvalContext,
        lookups: StackLookups,
        problems: Problems,
    ) -> None:
        self.request, self.state, self.context, self.lookups = request, state, context, lookups
        self.problems = problems
        self.names = {lookups.region: RetiredNames(lookups, state, request)}
        """For each region that has been entered."""
        self._count, self._tally = 0, tally.current() or Tally()
        self.validated: set[str] = set()
        """The templates whose expressions have been checked: once, however often they are used."""
        self.current = {r.address: r for r in state.records if not r.retired}
        self.retired: defaultdict[Address, list[Record]] = defaultdict(list)
        self.ailing: set[Address] = set()
        """What is broken, or holds something that is."""
        for record in state.records:
            drift = state.drifts.get(record.token, diff.NO_DRIFT)
            if record.retired:
                self.retired[record.address].append(record)
            elif record.failed or drift.is_lost:
                self.ailing.update(record.address.lineage())
        prior = request.prior
        self.rollback = None if prior is None else Rollback(prior, state, lookups, request.seed)
        self.domains: defaultdict[Address, list[object]] = defaultdict(list)
        for address, domains in state.domains.items():
            for enclosing in address.lineage():
                self.domains[enclosing].extend(domains)

    @property
    def directory(self) -> RetiredNames | None:
        """Against which values are checked. What was once accepted is not asked again."""
        return None if self.rollback else self.names[self.lookups.region]

    def region_meant(self, name: str) -> str | None:
        if name in self.request.regions:
            return name
        if self.request.own_region is None:
            self.lookups.catalog.assumed["region", name] = None
        return None

    @contextmanager
    def in_region(self, region: str | None) -> Iterator[None]:
        outer, self.lookups = self.lookups, self.lookups.in_region(region)
        if region not in self.names:
            self.names[region] = RetiredNames(self.lookups, self.state, self.request)
        try:
            yield
        finally:
            self.lookups = outer

    def standing_at(self, address: Address, region: str | None) -> Record | None:
        """Nothing moves between regions: one is made in the new, and the old one is deleted."""
        record = self.current.get(address)
        is_elsewhere = record and record.region != region
        return None if record and is_elsewhere and not _leads_to_region(record) else record

    def leaves_out(self, node: Node) -> bool:
        return self.rollback is not None and node.address in self.rollback.left_out

    def refuse(self, error: EvaluationError) -> None:
        error.report_to(self.problems)

    def refuse_once(self, error: EvaluationError) -> None:
        """A reference to what does not exist has been reported already, in better words."""
        told = (found for found in self.problems if found.severity is Severity.ERROR)
        if any(found.location == error.location for found in told):
            self.problems.error_count += 1
        else:
            self.refuse(error)

    def admit(self, count: int, lineage: Lineage, location: Location) -> None:
        self._count += count
        self._tally.admit(count)
        if max(self._count, count * lineage.copies) > (most := budget.current().resources):
            raise OverBudget.because(f"the stack has more than {most:,} resources", location)
        if lineage.depth > MAX_NESTING:
            self.problems.error(location, f"resources are nested more than {MAX_NESTING} deep")
            raise TooLarge

    @contextmanager
    def counting_for(self, members: int, expanded: int, group: Node) -> Iterator[None]:
        """Toward the limits, each member that is not expanded counts like those that are."""
        count, held = self._count, self._tally.held
        yield
        if 0 < expanded < members:
            times = (members - expanded) / expanded
            self._tally.held += round((self._tally.held - held) * times)
            self.admit(round((self._count - count) * times), Lineage(()), group.source.location)
            if excess := self._tally.excess:
                raise OverBudget.because(excess, group.source.location)

    def account_for(self, node: Node) -> None:
        budget.check()
        self._tally.hold(node.planned.properties)
        self._tally.hold(node.planned.metadata)
        if excess := self._tally.excess:
            raise OverBudget.because(excess, node.source.location)

    @contextmanager
    def only_warning(self, preface: str) -> Iterator[None]:
        """Errors that are found meanwhile become warnings, and nothing else is kept."""
        problems, validated = self.problems, set(self.validated)
        self.problems = Problems()
        try:
            yield
        finally:
            for found in self.problems:
                if found.severity is Severity.ERROR:
                    problems.warn(found.location, f"{preface}: {found.message}")
            self.problems, self.validated = problems, validated


def _leads_to_region(record: Record) -> bool:
    return isinstance(type_of(record), Enclosure)
