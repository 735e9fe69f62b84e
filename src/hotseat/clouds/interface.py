"""What the engine asks of a cloud: a few verbs, the same for every kind of object.

Specs and objects are plain maps with the field names of OpenStack's own APIs, so a resource type
is written once, and tokens, batching and retries are written once per back end.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

from hotseat.clouds.checkup import Observation
from hotseat.clouds.kinds import Kind
from hotseat.inventory.model import Inventory
from hotseat.inventory.profile import Profile
from hotseat.placement.model import Amounts
from hotseat.placement.numa.model import Claim, Guest

Spec: TypeAlias = Mapping[str, Any]
CloudObject: TypeAlias = dict[str, Any]
"""Always has an `id`."""

Candidates: TypeAlias = Callable[[Amounts, Profile, str | None], frozenset[str] | None]
"""Asks which hosts, of a zone if one is given, could take one such server now. None: unknown."""

UNSEEN = "unseen"
"""The only other field of an object that may exist but is not shown to this user. It says why."""
IN_USE = "in_use"
"""A field of an object that cannot change in every way while others rest on it."""
DEPENDENTS = "dependents"
"""A field that `read` gives for some kinds: the kind and id of each object that the cloud would
delete or strand along with this one, without objecting."""
UNLABELLED = "unlabelled"
"""A field of what `create` gives, if the label that it was given has yet to be put on."""


class Label(NamedTuple):
    """Whose a cloud object is."""

    stack_name: str
    stack_id: str
    token: str
    """The record's, which for a side part is not the one that the object is found by."""
    address: str
    part: str


class Labelled(NamedTuple):
    kind: Kind
    id: str
    label: Label


class CloudError(Exception):
    """The cloud refused a call, which therefore had no effect."""


class NotFound(CloudError):
    pass


class Ambiguous(CloudError):
    """Several objects have that name."""


class Conflict(CloudError):
    """In use, or already taken."""


class Busy(CloudError):
    """Not now; the same call may succeed shortly."""


class Frozen(CloudError):
    """It belongs to a balancer in ERROR, whose parts cannot change, and go only with it."""

    def __init__(self, message: str, balancer_id: str) -> None:
        super().__init__(message)
        self.balancer_id = balancer_id


class OverQuota(CloudError):
    pass


class Unsupported(CloudError):
    """The service, or the driver behind it, has no such feature."""


class HostRefused(CloudError):
    """The host that was named does not take the server; another one might."""


class BuildFailed(HostRefused):
    """The scheduler had found it a host, which then did not build it."""


class NoReply(CloudError):
    """Unlike other faults, the call may have taken effect."""


class OutOfReach(NoReply):
    """The part of the cloud that holds these objects is down. The rest may work."""

    def __init__(self, message: str, ids: Collection[str]) -> None:
        super().__init__(message)
        self.ids = ids


@dataclass(frozen=True, slots=True)
class Particulars:
    """What it takes to name and to move a server that no stack knows."""

    name: str
    project: str | None
    flavor: str | None
    status: str
    zone: str | None = None
    """The one that it may not leave."""
    profile: Profile | None = None
    guest: Guest | None = None
    is_dead: bool = False
    ips: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Occupant:
    """A server as the cloud sees it."""

    id: str
    token: str | None
    host: str | None
    demand: Amounts
    server_group: str | None = None
    claim: Claim | None = None
    particulars: Particulars | None = None
    """Only an administration's survey has them."""


class Hold(NamedTuple):
    """A host's spare memory, which is allocated so that nobody else's server lands there."""

    tenant: str
    """A digest that stands for the exclusivity group."""
    ram_mb: int


class Switch(NamedTuple):
    """Of a host's compute service."""

    is_on: bool
    reason: str | None
    is_up: bool


@dataclass(frozen=True, slots=True)
class CloudUsage:
    """A cloud's room at one moment."""

    inventory: Inventory
    """Its hosts' `used` leaves out the occupants. Without the right to see hosts, it has none."""
    occupants: Sequence[Occupant] = ()
    quota_used: Mapping[str, int] = field(default_factory=dict)
    presumed_quotas: Mapping[str, int] = field(default_factory=dict)
    """Limits that are set, but that the cloud may not enforce."""
    candidates: Candidates | None = None
    """Set where the hosts have more to them than the inventory says."""
    has_everyone: bool = False
    """Whether the occupants are those of every project."""
    holds: Mapping[str, Hold] = field(default_factory=dict)
    """By host. They do not count as `used`."""


class Administration(Protocol):
    """What an admin may do to hosts, and to the servers of any project."""

    def survey(self) -> CloudUsage:
        """With everyone's servers and server groups, if this user may see them."""

    def switches(self) -> Mapping[str, Switch]: ...

    def set_switch(self, host: str, *, is_on: bool, reason: str | None = None) -> None: ...

    def locate(self, server_id: str) -> CloudObject | None:
        """A server with its `host`, status and task. None if it is gone."""

    def act(self, server_id: str, action: str, arguments: Spec) -> None:
        """Begin a `migrate`, `migrate_cold` or `confirmResize`."""

    def hold(self, host: str, tenant: str, spare_mb: int = 0) -> bool:
        """Hold all of its free memory but `spare_mb`. Tells whether that changed anything."""

    def release(self, host: str) -> None: ...


class Cloud(Protocol):
    """Every method may block, and may be called from `calls_at_once` threads together."""

    name: str
    site: str
    """The same for every way of reaching this cloud and region, and for no other."""
    project_id: str
    calls_at_once: int
    poll_seconds: float
    region: str | None
    """None if it has no name, and stands for any that is not among the `other_regions`."""

    def other_regions(self) -> Collection[str]: ...

    def in_region(self, name: str | None) -> "Cloud":
        """The same project in another region, or for None in this one."""

    def borrows_a_field(self, kind: Kind) -> bool:
        """Whether `settle` must follow `create`."""

    def inventory(self) -> Inventory:
        """The hosts and flavors, where it does not matter what is in use."""

    def survey(self, singled_out: Collection[str] | None = None) -> CloudUsage:
        """Given some servers' ids or tokens, others may count only as their hosts' `used`.

        Those that are in a server group, or hold cells, are always among the occupants.
        """

    def administration(self) -> Administration:
        """Of use only where the cloud does not lack `hosts`."""

    def lacks(self, feature: str) -> str | None:
        """Why the cloud cannot do this (a kind, or such as `soft-policies`), or None if it can."""

    def examine(self) -> list[Observation]:
        """What it has, what these credentials may do there, and what must be assumed."""

    def create(self, kind: Kind, spec: Spec, token: str, label: Label | None = None) -> CloudObject:
        """Begin making an object that carries `token`. A second call makes a second object.

        Only a kind that bears labels takes one, and it is never the cause of a fault.
        """

    def find(self, kind: Kind, spec: Spec, token: str) -> list[CloudObject]:
        """What `create` made with this token, oldest first."""

    def settle(self, kind: Kind, spec: Spec, made: CloudObject) -> CloudObject:
        """Give back any field that the token borrowed, now that the id is recorded."""

    def label(self, kind: Kind, object_id: str, label: Label) -> None:
        """In the place of any other. Raises Unsupported if no object of the kind would take one."""

    def unlabel(self, kind: Kind, object_id: str, label: Label) -> None:
        """Take off any label of the same stack. That of a stack which has taken it over stays."""

    def labelled(self, kind: Kind, stack_name: str) -> list[Labelled]:
        """This project's objects of any stack with this name, but for those being deleted."""

    def read(self, kind: Kind, ids: Collection[str]) -> dict[str, CloudObject]:
        """Those of the objects that exist, by id, in as few calls as the cloud allows."""

    def search(self, kind: Kind, filters: Spec) -> list[CloudObject]:
        """The objects whose fields equal these."""

    def ports_of(self, server_ids: Collection[str]) -> list[CloudObject]:
        """Those attached to these servers, in as few calls as the cloud allows."""

    def resolve(self, kind: Kind, name_or_id: str) -> CloudObject:
        """The one object meant. One that is only assumed to exist has `assumed` set."""

    def update(self, kind: Kind, object_id: str, changes: Spec) -> CloudObject: ...

    def act(self, kind: Kind, object_id: str, action: str, arguments: Spec) -> None:
        """Begin something that is no plain change of fields, such as `rebuild` or `migrate`."""

    def delete(self, kind: Kind, object_id: str) -> None:
        """Begin deleting. Safe to repeat; something already gone counts as success."""

    def cells_of(self, server_id: str) -> Sequence[int] | None:
        """The host's cell for each of a server's own. None if the cloud does not tell."""

    def failure_of(self, server_id: str, action: str) -> str | None:
        """Why the last such action on a server failed after it was accepted, if it did."""

    def log(self, kind: Kind, object_id: str) -> str:
        """What a server has printed, or a balancer has logged."""

    def close(self) -> None: ...
