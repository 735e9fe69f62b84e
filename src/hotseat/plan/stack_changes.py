"""What a plan changes of the stack itself: its parameters and its outputs."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from hotseat.diagnostics import Problems
from hotseat.plan.changes import Difference
from hotseat.plan.evaluate.containers import open_root
from hotseat.plan.evaluate.records import View
from hotseat.plan.foresight import Foresight
from hotseat.plan.planner import Plan
from hotseat.template.library import Library
from hotseat.template.secrecy import HIDDEN, is_distinct, masked, texts
from hotseat.template.values import Value, identical


def parameter_changes(plan: Plan, were_hidden: list[str]) -> Iterator[Difference]:
    hidden = {*were_hidden, *plan.hidden_parameters}
    return _differences(plan, plan.state.parameters, plan.parameters, hidden)


def output_changes(
    plan: Plan, stored: Mapping[str, Value], were_hidden: list[str]
) -> Iterator[Difference]:
    planned, hidden = plan.outputs.values, {*were_hidden, *plan.outputs.hidden}
    found = list(_differences(plan, stored, planned, hidden))
    # A stored output was read afresh from the cloud, and a planned one comes from the records.
    recorded = _as_recorded(plan) if found else {}
    for difference in found:
        name = difference.property
        if not (name in recorded and name in planned and identical(recorded[name], planned[name])):
            yield difference


def _differences(
    plan: Plan, old: Mapping[str, Value], new: Mapping[str, Value], hidden: set[str]
) -> Iterator[Difference]:
    # A parameter that becomes hidden has its old value kept out of sight too.
    former = texts([plan.state.parameters.get(name) for name in plan.hidden_parameters])
    secrets = {*plan.context.view.secrets.known, *filter(is_distinct, former)}
    shown = Foresight(plan).shown
    for name in dict.fromkeys((*new, *old)):
        if name in old and name in new and identical(old[name], new[name]):
            continue
        before, after = (
            (HIDDEN if name in side else None)
            if name in hidden
            else masked(side.get(name), secrets)
            for side in (old, new)
        )
        effect = "update" if name in old and name in new else "add" if name in new else "remove"
        yield Difference(name, before, shown(after), effect)


def _as_recorded(plan: Plan) -> Mapping[str, Value]:
    """The outputs of the goal that the stack has now."""
    goal, ignored = plan.state.goal, Problems()
    library = Library(goal.files) if goal else None
    if not (goal and library and (template := library.template(goal.template, ignored))):
        return {}
    view = View((record for record in plan.state.records if not record.retired), plan.state.unread)
    context = replace(plan.context, library=library, view=view)
    return (
        open_root(context, template, plan.state.parameters, plan.request.stack_id).outputs().values
    )
