"""Refuses a plan that would build again what stands in the cloud, unknown to this store."""

from collections import Counter
from collections.abc import Collection, Iterable

from hotseat.address import Address, natural_order
from hotseat.clouds.interface import Cloud, Labelled
from hotseat.clouds.kinds import LABELLED, Kind
from hotseat.diagnostics import InvalidInput, Problems
from hotseat.engine.cloud.label_search import Findings, LabelSearch
from hotseat.engine.workspace import Workspace
from hotseat.plan.graph import Action, Node
from hotseat.plan.planner import Plan
from hotseat.store.model import Stack

_MOST_LISTED = 3


class StackStands(InvalidInput):
    """A stack of this name stands in the project, and another home has it."""


class OwnershipCheck:
    def __init__(self, workspace: Workspace, stack: Stack, cloud: Cloud) -> None:
        self._workspace, self._stack, self._cloud = workspace, stack, cloud
        self._namesakes = None if stack.revision else LabelSearch(cloud, stack.name)

    def before_planning(self) -> None:
        """Or the user would first hear that the other stack's addresses and names are taken."""
        if self._namesakes:
            self._refuse_namesake(self._namesakes.findings(needed=()).objects)

    def after_planning(self, plan: Plan, problems: Problems) -> None:
        for region in plan.parts:
            making = [n for n in plan.nodes if n.planned.region == region and _may_make(n)]
            needed = [kind for kind in LABELLED if any(node.type.kind is kind for node in making)]
            if not (search := None if region else self._namesakes):
                kinds = LABELLED if any(node.deferred for node in making) else needed
                search = LabelSearch(self._cloud.in_region(region), self._stack.name, kinds)
            findings = search.findings(needed)
            if self._namesakes:
                self._refuse_namesake(findings.objects)
            else:
                self._refuse_unknown(findings.objects, making, plan)
            _note_unsearched(findings, self._stack.name, problems)

    def _refuse_namesake(self, objects: Iterable[Labelled]) -> None:
        workspace, name = self._workspace, self._stack.name
        for stack_id, count in Counter(one.label.stack_id for one in objects).most_common():
            # One that the store knows is another owner's, who shares the project.
            if not (workspace.has_store and workspace.store.stack(stack_id)):
                raise StackStands.because(
                    f"the stack {name} ({stack_id}) already stands in this project, "
                    f"with {count} object{'s' * (count > 1)}, and this home does not have it",
                    hint=f"use the home or server (HOTSEAT_SERVER) that has it, {_recover(name)}, "
                    "or choose another --stack name",
                )

    def _refuse_unknown(
        self, objects: Iterable[Labelled], making: Collection[Node], plan: Plan
    ) -> None:
        stack = self._stack
        # A token is stored before its object is made, and a duplicate has the same one.
        known = {record.token for record in plan.state.records}
        made_at = {node.address for node in making}
        deferred = {node.address for node in making if node.deferred}
        addresses = {
            label.address
            for _, _, label in objects
            if label.stack_id == stack.id and label.token not in known
            if label.address in made_at or deferred.intersection(Address(label.address).lineage())
        }
        # An operation may have made them since the records were read. The plan is then made again.
        if addresses and not self._has_changed():
            first = sorted(addresses, key=natural_order)[:_MOST_LISTED]
            listed = ", ".join(first) + (", ..." if len(addresses) > len(first) else "")
            raise InvalidInput.because(
                f"the stack {stack.name} ({stack.id}) already has {listed} in the cloud, unknown "
                "to this home: its store is an old backup, or a copy of it is in use elsewhere",
                hint="use the home or server (HOTSEAT_SERVER) that is up to date, "
                f"or {_recover(stack.name)}",
            )

    def _has_changed(self) -> bool:
        now = self._workspace.store.stack(self._stack.id)
        return now is None or now.revision != self._stack.revision


def _may_make(node: Node) -> bool:
    is_new = node.action in (Action.CREATE, Action.REPLACE) and not node.planned.external
    return is_new or node.deferred is not None


def _recover(name: str) -> str:
    return f"rebuild its records here with `hotseat recover TEMPLATE --stack {name}`"


def _note_unsearched(findings: Findings, name: str, problems: Problems) -> None:
    by_service: dict[str, Kind] = {kind.spec.service: kind for kind in findings.unsearched}
    for service, kind in by_service.items():
        why = findings.unsearched[kind]
        problems.notice(None, f"{service.title()} was not searched for the stack {name}: {why}")
