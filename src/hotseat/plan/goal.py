"""What a stack is meant to be, and what stands of it."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from hotseat.address import Address
from hotseat.clouds.interface import CloudObject
from hotseat.plan.unread import UnreadMembers
from hotseat.resources.record import Record

if TYPE_CHECKING:
    from hotseat.plan.graph import Cause, Drift
    from hotseat.template.library import Library


@dataclass(frozen=True, slots=True)
class Goal:
    """Complete in itself, so a stack can be scaled long after its files are gone."""

    template: str
    """The name, among the files, of the root template."""
    files: Mapping[str, str] = field(default_factory=dict)
    environments: Sequence[str] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    inherited: Sequence[str] = ()
    """Parameters kept from an earlier goal, which the template may no longer declare."""
    by_admin: bool | None = None
    """Whether an admin gave it, and so what later plans for it may do. None until it is planned."""

    def amended(self, given: "Goal") -> "Goal":
        """This goal with whatever else is given: a template (if it has a name), and more inputs.

        Files that are not given are dropped where they are to be read anew.
        """
        kept = [name for name in self.environments if name not in given.environments]
        stale = set(self.files).difference(kept) if given.template else set(given.environments)
        files = {name: text for name, text in self.files.items() if name not in stale}
        return Goal(
            given.template or self.template,
            {**files, **given.files},
            [*kept, *given.environments],
            {**self.parameters, **given.parameters},
            inherited=[name for name in self.parameters if name not in given.parameters],
        )


NOTHING = Goal("nothing.yaml", {"nothing.yaml": "heat_template_version: 2021-04-16\n"})


@dataclass(frozen=True, slots=True)
class Request:
    goal: Goal
    library: "Library"
    stack_name: str
    stack_id: str
    project_id: str
    seed: str
    """New resources' tokens follow from it, so the same request gives the same plan."""
    adopts: bool = False
    """The objects stand already, and the plan is only to say what each resource is."""
    template_at: Callable[[Address], str | None] = lambda address: None
    """The text from which a nested stack that stands was made, whatever its URL gives now."""
    lenient: bool = False
    """Parameters without a value are taken as unknown."""
    sizes: Mapping[Address, int] = field(default_factory=dict)
    """Scaling groups to resize. If there are any, all else only follows, and only in place."""
    prior: Sequence[Record] | None = None
    """For a rollback, the records that stood when its operation began."""
    own_region: str | None = None
    """None where it has no name, and stands for any that is not among `regions`."""
    regions: Collection[str] = ()
    """The others that the stack may reach."""


@dataclass(frozen=True, slots=True)
class CurrentState:
    records: Sequence[Record] = ()
    drifts: Mapping[str, "Drift"] = field(default_factory=dict)
    """By token, for the records that the cloud no longer agrees with."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    domains: Mapping[Address, Sequence[Hashable]] = field(default_factory=dict)
    """For each server, the domains in which it counts for a `spread` rule."""
    crowd: Counter[Hashable] = field(default_factory=Counter)
    goal: Goal | None = None
    """The one that the stack was last given."""
    unsettled: Mapping[str, CloudObject] = field(default_factory=dict)
    """By token, the objects that may not be as their records show them."""
    displaced: Mapping[str, Sequence["Cause"]] = field(default_factory=dict)
    """By token, why a resource must change although its definition does not."""
    promised: Mapping[Address, str] = field(default_factory=dict)
    """The tokens of seats that the stack has reserved, and not begun to build."""
    unread: UnreadMembers | None = None
    """They are not among the `records`."""
