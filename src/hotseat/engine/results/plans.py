"""What is told of a plan, or of its refusal."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, NotRequired, TypedDict, cast

from hotseat.diagnostics import Diagnostic, DiagnosticView, Severity
from hotseat.engine.results.hosts import Map, OriginView, Verdict
from hotseat.template.values import Value

if TYPE_CHECKING:
    from hotseat.plan.changes import Change, Difference


class Diagnostics(TypedDict):
    errors: list[DiagnosticView]
    warnings: list[DiagnosticView]
    notices: list[DiagnosticView]


class DifferenceView(TypedDict):
    """Its `effect` is record, update, interrupt or replace; or else add or remove."""

    property: str
    old: Value
    new: Value
    effect: str
    follows: str | None


class ChangeView(TypedDict):
    """It is not `certain` where a value that is not known yet may turn out to be the same."""

    address: str
    action: str
    type: str
    certain: bool
    interrupts: bool
    host: NotRequired[str | None]
    region: NotRequired[str]
    differences: list[DifferenceView]
    notes: list[str]


class HeadroomView(TypedDict):
    address: str
    size: int
    max_size: int
    reachable: int
    exact: bool
    limited_by: str | None


class PlanView(TypedDict):
    """Only an admin is told of hosts. A plan that is not placed has a `reason`."""

    stack: str
    status: Verdict
    solve_seconds: float
    changes: list[ChangeView]
    parameter_changes: list[DifferenceView]
    output_changes: list[DifferenceView]
    headroom: list[HeadroomView]
    outputs: dict[str, Value]
    capacity_known: bool
    placements: NotRequired[dict[str, str]]
    boot_order: NotRequired[dict[str, list[str]]]
    hosts_opened: NotRequired[int]
    lower_bound: NotRequired[int]
    reason: NotRequired[str]
    conflict: list[str]
    conflict_locations: NotRequired[list[OriginView]]
    fixes: NotRequired[list[str]]


class DrawnPlan(PlanView, Diagnostics):
    """It `exists` if it updates a stack. `destroys` counts what is deleted or replaced."""

    cloud: str
    exists: bool
    description: str
    destroys: int
    map: Map


def diagnostics_view(diagnostics: Iterable[Diagnostic]) -> Diagnostics:
    """Each with the line of the template that it is about."""
    views: dict[Severity, list[DiagnosticView]] = {severity: [] for severity in Severity}
    for found in diagnostics:
        source = found.location.source_line if found.location else None
        views[found.severity].append(found.to_json() | {"source": source})
    return {
        "errors": views[Severity.ERROR],
        "warnings": views[Severity.WARNING],
        "notices": views[Severity.NOTICE],
    }


def difference_views(differences: Iterable["Difference"]) -> list[DifferenceView]:
    return [cast(DifferenceView, asdict(one)) for one in differences]


def change_view(change: "Change", *, with_host: bool = True) -> ChangeView:
    view: ChangeView = {
        "address": change.address,
        "action": change.action,
        "type": change.type,
        "certain": change.certain,
        "interrupts": change.interrupts,
        "host": change.host,
        "differences": difference_views(change.differences),
        "notes": change.notes,
    }
    if not with_host:
        del view["host"]
    if change.region:
        view["region"] = change.region
    return view
