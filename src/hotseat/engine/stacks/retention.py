"""Refuses to delete a stack if what it is to retain rests on something that would go."""

from collections.abc import Sequence

from hotseat.clouds.interface import Cloud
from hotseat.diagnostics import InvalidInput, Problems
from hotseat.engine.cloud.drift import find_drifts
from hotseat.inventory.model import Inventory
from hotseat.plan.evaluate.lookups import Catalog, StackLookups
from hotseat.plan.evaluate.regions import records_in, regions_of
from hotseat.plan.goal import CurrentState
from hotseat.plan.handover.contests import Handovers
from hotseat.plan.handover.holders import Holders
from hotseat.plan.handover.refusals import Refusals
from hotseat.plan.rights import Rights
from hotseat.resources.record import Record


def refuse_undermining_retained(cloud: Cloud, records: Sequence[Record], rights: Rights) -> None:
    """The cloud would delete some of those without a word, as it does a network's subnets."""
    if all(record.deletion_policy != "Retain" for record in records):
        return

    def catalog_of(region: str | None) -> Catalog:
        there = cloud.in_region(region)
        return Catalog(Inventory([], {}), there.resolve, there.lacks, rights)

    problems, drifts = Problems(), find_drifts(cloud, records)
    for region in regions_of(records):
        state = CurrentState(records_in(region, records), drifts)
        lookups = StackLookups(catalog_of).in_region(region)
        holders = Holders([], state.records, state, lookups, {})
        Refusals(Handovers(holders), state, lookups, problems).report_deletions(of_outsiders=False)
    for found in problems:
        hint = "retain both or neither in an update, and delete the stack then"
        raise InvalidInput.because(found.message, hint=hint)
