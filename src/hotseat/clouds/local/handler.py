"""What the embedded cloud knows of one kind of object, and how it treats one by default."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, ClassVar

from hotseat.clouds.interface import CloudError, CloudObject, Conflict, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import QUOTA, Body, label

if TYPE_CHECKING:
    from hotseat.clouds.local.ledger import Ledger


class Handler:
    """Every method runs inside one transaction, so raising a CloudError undoes all of it."""

    kind: ClassVar[Kind]
    defaults: ClassVar[Spec] = {}
    required: ClassVar[tuple[str, ...]] = ()
    fixed: ClassVar[tuple[str, ...]] = ()
    """Fields that an update may not name."""
    linked: ClassVar[tuple[str, ...]] = ()
    """Fields by whose values it can be found: as a rule, the ids of other objects."""
    quota: ClassVar[str | None] = None
    """The quota that each one counts against."""
    building: ClassVar[str | None] = None
    """Its status until it is ready."""
    names_its_id: ClassVar[bool] = False
    """The caller may choose the id, so one that is gone looks like one that never was."""
    is_derived: ClassVar[bool] = False
    """It is not made, but comes with something else, so `assume` is asked for any id."""
    open_fields: ClassVar[tuple[str, ...]] = ()
    """What any project may change in a listed one, since using it does."""
    taken_by: ClassVar[str | None] = None
    """While this field is set, a listed one is seen only by the project that set it."""

    def __init__(self, ledger: "Ledger") -> None:
        self.ledger = ledger

    def build(self, object_id: str, spec: Spec) -> Body:
        """Check a spec and fill it in. The ledger stores the result."""
        for name in self.required:
            if spec.get(name) is None:
                raise CloudError(f"a {self.noun} needs '{name}'")
        return {**self.defaults, **spec, "id": object_id}

    def furnish(self, body: Body) -> None:
        """Make what a new object comes with, now that it is stored."""

    def assume(self, name: str) -> Body | None:
        """The object of this name, which the inventory says nothing about. Must not write."""
        return {**self.defaults, "id": name, "name": name}

    def adopt(self, entry: Body) -> Body:
        """The object that the inventory lists with these fields."""
        return {**self.defaults, **entry}

    def view(self, body: Body) -> CloudObject:
        seen = {key: value for key, value in body.items() if key[0] != "_"}
        if self.building and not self.is_ready(body):
            seen["status"] = body.get("_meanwhile", self.building)
        return seen

    def is_shared(self, body: Body, project: str) -> bool:
        """Whether a project that does not own it may see and use it."""
        return False

    def change(self, body: Body, changes: Spec) -> None:
        for name in changes:
            if name in self.fixed or name == "id":
                raise CloudError(f"'{name}' of a {self.noun} cannot be changed")
        body.update(changes)

    def act(self, body: Body, action: str, arguments: Spec) -> None:
        raise CloudError(f"a {self.noun} has no action '{action}'")

    def remove(self, body: Body) -> None:
        """Refuse the deletion, or see to what goes with it."""

    def log(self, body: Body) -> str:
        raise CloudError(f"a {self.noun} keeps no log")

    def links(self, body: Body) -> Iterable[str]:
        """What `Ledger.referrers` finds it by: ids, and labels for what only one may hold."""
        return [body[name] for name in self.linked if body.get(name)]

    def usage(self, body: Body) -> Mapping[str, Mapping[str, int]]:
        """What it adds to the ledger's tallies, by scope."""
        return {QUOTA: {self.quota: 1}} if self.quota else {}

    def given_usage(self, body: Body) -> Mapping[str, Mapping[str, int]]:
        """The same for one that is listed or assumed, which counts toward no quota."""
        return {}

    @property
    def noun(self) -> str:
        return self.kind.noun

    def is_ready(self, body: Body) -> bool:
        return bool(body.get("_ready_at", 0) <= self.ledger.now)

    def occupy(self, body: Body, meanwhile: str) -> None:
        """Show this status for as long as the cloud's latency."""
        body.update(_meanwhile=meanwhile, _ready_at=self.ledger.now + self.ledger.latency)

    def refuse_if_used(self, body: Body, by: Kind) -> None:
        for user in self.ledger.users(by, body, limit=1):
            holder = self.ledger.naming(by, user, f"{by.replace('_', ' ')} {label(user)}")
            raise Conflict(f"{self.noun} {label(body)} is in use by {holder}")
