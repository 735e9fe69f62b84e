"""A survey of the Heat that the cloud's own catalogue names, and of no other address."""

from functools import cached_property

from hotseat.clouds.interface import NotFound
from hotseat.clouds.openstack.heat import Heat
from hotseat.diagnostics import CannotProceed
from hotseat.engine.adoption.departure import Departure
from hotseat.engine.adoption.from_heat import Import
from hotseat.engine.results.imports import HeatOrders, HeatStackView, ImportView
from hotseat.engine.workspace import Workspace


class CatalogueSurvey(Departure):
    def __init__(self, workspace: Workspace, cloud: str) -> None:
        super().__init__(workspace, HeatOrders(stack=None, cloud=cloud), by_caller=None)

    @cached_property
    def heat(self) -> Heat:
        """Not even where an import last found it, since that address may be from a request."""
        try:
            return Heat.find(self.cloud.account, given=None, earlier=None)
        except NotFound as absence:
            raise CannotProceed(str(absence)) from None

    def stacks(self) -> list[HeatStackView]:
        found = self.heat.whole_stacks()
        return [self.view_of(one["stack_name"], one["id"], one["project"]) for one in found]

    def of(self, stack_id: str) -> ImportView:
        return Import(self, self.stack_named(stack_id)).run({}, is_survey=True)
