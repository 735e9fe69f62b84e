"""Says what will not be as it was, once a stack has come from Heat."""

from collections.abc import Sequence

from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.heat import HeatStack
from hotseat.diagnostics import Problems
from hotseat.engine.access.keyring import UNATTENDED
from hotseat.engine.adoption.departure import Departure
from hotseat.engine.adoption.stack import Adoption
from hotseat.engine.results.imports import ImportView
from hotseat.engine.results.plans import change_view
from hotseat.engine.signal_reach import Reachability, signal_reach
from hotseat.placement.wording import listed
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.container import Container, Scaler
from hotseat.resources.record import Record
from hotseat.resources.signals.agent import has_lost_agent
from hotseat.resources.signals.urls import URL
from hotseat.store.model import HEAL_TAG
from hotseat.template.secrecy import found_in


def report(
    adoption: Adoption, heat: HeatStack, departure: Departure, view: ImportView, problems: Problems
) -> None:
    ours = {record.address for record in adoption.records}
    for address, theirs in heat.resources.items():
        if theirs.exists and address not in ours:
            problems.warn(None, f"{address} is no longer in the template, and is not taken over")
    for object_id, name in heat.replaced.items():
        said = f"Heat was replacing {name}, and the old one, {object_id}, is not taken over"
        problems.warn(None, said, "delete it by hand once the new one works")
    for name in view["missing_secrets"]:
        said = f"Heat does not show the hidden parameter {name!r}, so what needs it is refused"
        problems.warn(None, said, "give its value in another import, or in an update")
    view["polling_heat"] = [one.address for one in adoption.records if has_lost_agent(one)]
    if view["polling_heat"]:
        said = f"the agent on {listed(view['polling_heat'])} polls Heat"
        remedy = "`hotseat mark-unhealthy` has a server replaced by one that polls hotseat"
        problems.warn(None, f"{said}, so a new deployment there is refused", remedy)
    _warn_of_signals(adoption, departure, problems)
    changes = adoption.changes()
    view["changes"] = list(map(change_view, changes))
    for change in changes:
        if not isinstance(adoption.plan.lookups.nodes.get(change.address, change).type, Container):
            why = "; ".join([*change.notes, *(one.property for one in change.differences)])
            said = f"the next update would {change.action} {change.address}"
            problems.warn(None, f"{said}: {why}" if why else said)


def _warn_of_signals(adoption: Adoption, departure: Departure, problems: Problems) -> None:
    records, stack = adoption.records, adoption.stack
    scalers = [record for record in records if isinstance(type_of(record), Scaler)]
    if urls := [record.data[URL] for record in scalers if URL in record.data]:
        reach = signal_reach(departure.workspace)
        if reach.verdict in (Reachability.UNREACHABLE, Reachability.DOUBTFUL):
            problems.warn(None, str(reach.trouble), f"a policy keeps its URL: {reach.remedy}")
        if guests := _guests_that_hold(urls, records):
            said = f"{listed(guests)} gave a guest Heat's URL of a scaling policy"
            problems.warn(None, f"{said}, which will no longer answer")
    if scalers or HEAL_TAG in stack.options.tags:
        has_keys = any(record.shown.get("key_name") for record in records)
        if why := departure.why_unattended(stack, has_keys=has_keys):
            problems.warn(None, f"{why}, so {UNATTENDED}")


def _guests_that_hold(urls: Sequence[str], records: Sequence[Record]) -> list[str]:
    """The records have hotseat's URLs wherever Heat had its own."""
    return [
        record.address
        for record in records
        if type_of(record).kind is Kind.SERVER or "config" in record.attributes
        if found_in([record.properties.get("user_data"), record.attributes.get("config")], urls)
    ]
