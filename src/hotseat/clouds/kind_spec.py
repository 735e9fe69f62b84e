"""What is said of a kind of cloud object, so that both back ends can serve it."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class KindSpec:
    """A kind that has no code of its own in a back end is served from this alone."""

    service: str = ""
    """Such as `neutron`; or the type under which the catalogue lists any other."""
    path: str = ""
    """Of its collection in that service's API. It may hold `{parent}`."""
    envelope: str = ""
    """The key around one object in a request or a reply, if there is one."""
    _: KW_ONLY
    plural: str = ""
    """The key around a listing, where that is not the envelope with an s."""
    extension: str = ""
    """The one that Neutron must have."""
    collection: str = ""
    """As `module:Class`, what serves it on OpenStack where the service has ways of its own."""
    constraints: tuple[str, ...] = ()
    """Heat's custom constraints that mean one of these."""
    token_in: str | None = "description"
    """The field by which it is found before its id is recorded. None where there is none."""
    token_displaced_by: str = ""
    """A field that, once it is set, leaves no place for the token."""
    unique: tuple[str, ...] = ()
    """The fields in which no two are alike, the most particular last."""
    references: Mapping[str, str] = field(default_factory=dict)
    """By field, the kind of the object whose id it holds, which cannot be deleted meanwhile."""
    parent: str = ""
    """The one of those fields whose object can be deleted, and then takes this one along."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """The fields that the embedded cloud fills in."""
    bears_label: bool = False
    """It says whose it is, in tags or metadata by which its service can list it."""
    is_irreplaceable: bool = False
    """It has something that a new one would not: data, a public address, an identity."""
    holds_data: bool = False
    """A plan that deletes it says what is lost. That makes it irreplaceable too."""
    has_dependents: bool = False
    """Its service deletes it whatever it holds, so hotseat deletes it only once it is empty."""
    for_admins: bool = False
    """By default, only an admin may make, change or delete one."""

    @property
    def is_nested(self) -> bool:
        """Its id is then `PARENT/OWN`, since a call needs both."""
        return "{parent}" in self.path
