"""What a stack is doing, or did last, and every way in which that can change.

An operation is a value: each transition gives a new one. Heat's status is derived from it, and
nothing is ever inferred from that status or from the wording of a reason.
"""

import uuid
from dataclasses import dataclass, field, replace
from typing import Self

from hotseat.resources.record import State, Verb

_BUILDS = (Verb.CREATE, Verb.UPDATE, Verb.RESTORE)


@dataclass(frozen=True, slots=True)
class Scaling:
    """The one group that an update resizes."""

    address: str
    size: int
    cooldown: float = 0
    only_adds: bool = False
    """Whether its plan left the standing members unread."""

    def describe(self, *, is_done: bool) -> str:
        return f"{self.address} {'has' if is_done else 'goes to'} {self.size} members"


@dataclass(frozen=True, slots=True)
class Operation:
    verb: Verb = Verb.CREATE
    """What was asked for."""
    state: State = State.IN_PROGRESS
    failure: str = ""
    """Why what was asked for was not done."""
    remark: str = ""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    is_undoable: bool = False
    """Whether the store keeps the goal and the records as they were when it began."""
    rolls_back: bool = False
    """Whether it has turned to undoing itself. `state` is then that of the rollback."""
    rollback_failure: str = ""
    abandons: bool = False
    """A deletion that leaves everything in the cloud."""
    scaling: Scaling | None = None
    before: "Operation | None" = None
    """What the stack returns to after a scaling, since one group's new size mends nothing."""

    @property
    def is_unfinished(self) -> bool:
        return self.state is State.IN_PROGRESS

    @property
    def has_succeeded(self) -> bool:
        return self.state is State.COMPLETE and not self.rolls_back

    @property
    def follows_goal(self) -> bool:
        """Whether it brings the whole stack to a goal, and so is of a kind that is rolled back."""
        return self.verb in _BUILDS and not self.scaling

    @property
    def leaves_suspended(self) -> bool:
        """Whether some of the stack's resources may be suspended."""
        resumed = self.state is State.COMPLETE
        return self.verb is Verb.SUSPEND or (self.verb is Verb.RESUME and not resumed)

    @property
    def heat_verb(self) -> Verb:
        return Verb.ROLLBACK if self.rolls_back else self.verb

    @property
    def reason(self) -> str:
        if self.rollback_failure:
            causes = (self.failure, f"the rollback failed too: {self.rollback_failure}")
            return "; ".join(causes) if self.failure else self.rollback_failure
        if self.scaling and self.failure:
            return f"scaling failed: {self.failure}"
        return "; ".join(filter(None, (self.failure, self.remark)))

    # What may follow it.

    def then_build(self, verb: Verb | None = None) -> "Operation":
        """An unfinished creation that is begun again is still a creation."""
        is_creating = self.heat_verb is Verb.CREATE and self.is_unfinished
        return Operation(verb or (Verb.CREATE if is_creating else Verb.UPDATE), is_undoable=True)

    def then_scale(self, scaling: Scaling) -> "Operation":
        return Operation(Verb.UPDATE, scaling=scaling, before=self.before or self)

    def then(self, verb: Verb, *, abandons: bool = False) -> "Operation":
        """One that needs no plan. Whoever abandoned the stack holds its resources by now."""
        return Operation(verb, abandons=abandons or (self.abandons and self.is_unfinished))

    # How it goes on, and ends.

    def roll_back(self) -> Self:
        return replace(self, state=State.IN_PROGRESS, rolls_back=True)

    def complete(self, remark: str = "") -> "Operation":
        return self.before or replace(self, state=State.COMPLETE, remark=remark)

    def fail(self, why: str) -> Self:
        if self.rolls_back:
            return replace(self, state=State.FAILED, rollback_failure=why)
        return replace(self, state=State.FAILED, failure=why)
