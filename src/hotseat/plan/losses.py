"""Which of the records that stand a plan would give up."""

from collections.abc import Iterator

from hotseat.plan.consent import Consent
from hotseat.plan.graph import Action
from hotseat.plan.planner import Plan
from hotseat.resources.base import Effect
from hotseat.resources.record import MAIN, Record


def consent_to(plan: Plan) -> Consent:
    """What it means to accept the plan."""
    delete = {record.token for record in (*plan.removed, *undecided(plan))}
    forget, interrupt = set[str](), set[str]()
    for node in plan.nodes:
        if node.spare:
            delete.update(inner.record.token for inner in node.spare.walk() if inner.record)
        if (record := node.record) is None or node.action is Action.KEEP:
            continue
        drift = plan.state.drifts.get(record.token)
        if node.replaces:
            (forget if drift and drift.missing else delete).add(record.token)
        elif record.never_created and not record.is_irreplaceable:
            delete.add(record.token)  # Its creation is taken up, and a host may yet refuse it.
        if node.deferred or any(cause.effect is Effect.INTERRUPT for cause in node.causes):
            interrupt.add(record.token)
    return Consent(frozenset(delete), frozenset(forget), frozenset(interrupt))


def undecided(plan: Plan) -> Iterator[Record]:
    """Those in a part that is planned only later, and may then be replaced or deleted."""
    deferred = {node.address for node in plan.nodes if node.deferred}
    for record in plan.state.records if deferred else ():
        if not deferred.isdisjoint(record.address.lineage()):
            yield record


def beyond(consent: Consent, plan: Plan, operation_id: str | None) -> list[Record]:
    """What a later plan of one operation gives up, though the accepted one did not show it."""
    asked = consent_to(plan)
    # What is missing now was perhaps deleted by the operation; and the reverse is only forgotten.
    unshown = (asked.forget - consent.forget | asked.delete) - consent.delete
    return [
        record
        for record in plan.state.records
        if record.token in unshown and record.made_in != operation_id and not record.is_empty
        if record.token not in consent.forget or MAIN in record.parts
    ]
