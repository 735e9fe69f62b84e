"""Checks a template with no regard to any stack. It opens no store, so that it starts quickly."""

from collections.abc import Callable

from hotseat.diagnostics import Problems
from hotseat.engine.workspace import Workspace
from hotseat.plan.evaluate.lookups import Catalog
from hotseat.plan.goal import CurrentState, Goal, Request
from hotseat.plan.planner import Plan, Surroundings, make_plan
from hotseat.store.model import LOCAL
from hotseat.template.library import Library

_NO_ID = "00000000-0000-0000-0000-000000000000"


def validate(
    workspace: Workspace,
    goal: Goal,
    fetch: Callable[[str], bytes] | None = None,
    cloud_name: str | None = None,
) -> tuple[Plan, Problems]:
    """Raises InvalidInput. Parameters may be left without a value."""
    cloud, problems = workspace.cloud(cloud_name or LOCAL), Problems()
    library = Library(goal.files, fetch)
    request = Request(
        goal,
        library,
        "stack",
        _NO_ID,
        cloud.project_id,
        _NO_ID,
        lenient=True,
        own_region=cloud.region,
        regions=cloud.other_regions(),
    )

    def look_at(region: str | None) -> Surroundings:
        there = cloud.in_region(region)
        return Surroundings(
            Catalog(there.inventory(), there.resolve, there.lacks, workspace.rights)
        )

    return make_plan(request, CurrentState(), look_at, problems), problems
