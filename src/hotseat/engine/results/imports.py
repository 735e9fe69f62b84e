"""What is told of stacks on their way from Heat, or back to it."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from hotseat.engine.results.plans import ChangeView, Diagnostics

ImportVerdict = Literal["ready", "imported", "unchanged", "blocked"]


@dataclass(frozen=True, slots=True)
class HeatOrders:
    """Which of Heat's stacks are meant."""

    stack: str | None
    """A name or an id. None is every stack, of the `projects` if there are any."""
    projects: tuple[str, ...] = ()
    cloud: str | None = None
    heat_url: str | None = None

    @property
    def is_for_all(self) -> bool:
        return self.stack is None


class HeatStackView(TypedDict):
    id: str
    name: str
    project: str
    project_id: str


class ImportView(HeatStackView, Diagnostics):
    """A stack is `unchanged` if it was imported before, and Heat has done nothing to it since.

    `changes` are what its next update would do, and `polling_heat` the servers whose agents do so.
    """

    verdict: ImportVerdict
    heat_status: str
    resource_count: int
    unknown_types: list[str]
    missing_secrets: list[str]
    polling_heat: list[str]
    changes: list[ChangeView]


class ReleaseView(HeatStackView, Diagnostics):
    is_released: bool
