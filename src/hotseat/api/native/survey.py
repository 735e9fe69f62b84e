"""What an import would make of the stacks in the cloud's Heat, for admins alone."""

from typing import TYPE_CHECKING, Annotated, TypedDict

from msgspec import Meta, Struct

from hotseat.api.errors import BadRequest
from hotseat.api.http.request import Call
from hotseat.api.http.routing import Access
from hotseat.api.native.routing import route
from hotseat.engine.extras import require_extra
from hotseat.engine.results.imports import HeatStackView, ImportView
from hotseat.store.model import LOCAL

if TYPE_CHECKING:
    from hotseat.engine.adoption.by_catalogue import CatalogueSurvey


class SurveyQuery(Struct):
    id: Annotated[str, Meta(min_length=1)]


class HeatStacks(TypedDict):
    stacks: list[HeatStackView]


def _survey(call: Call) -> "CatalogueSurvey":
    if (cloud := call.service.settings.cloud) == LOCAL:
        raise BadRequest("the embedded cloud has no Heat")
    require_extra("openstack", "surveying Heat")
    from hotseat.engine.adoption.by_catalogue import CatalogueSurvey

    return CatalogueSurvey(call.workspace, cloud)


@route("GET", "/cloud/heat/stacks", access=Access.ADMIN)
def list_heat_stacks(call: Call) -> HeatStacks:
    """Every project's stacks in the Heat of the cloud's catalogue."""
    return {"stacks": _survey(call).stacks()}


@route("GET", "/cloud/heat/survey", access=Access.ADMIN)
def survey_heat_stack(call: Call, query: SurveyQuery) -> ImportView:
    """Whether one of them could be imported, and what would differ. Nothing is changed."""
    return _survey(call).of(query.id)
