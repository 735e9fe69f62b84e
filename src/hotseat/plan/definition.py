"""What a template asks of one resource, once its functions have been evaluated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hotseat.resources.record import Record
from hotseat.template.values import Unknown, Value


@dataclass(slots=True)
class Definition:
    """A resource's definition, evaluated."""

    properties: dict[str, Any] | Unknown
    metadata: Value = None
    update_policy: Value = None
    deletion_policy: str = "Delete"
    external_id: Value = None
    timeout: Value = None
    """Minutes in which all inside must be built, where its group says so."""
    secrets: Mapping[str, set[str]] = field(default_factory=dict)
    """For each property that holds secrets, and each other part by its name in `marks`."""
    lenders: Sequence[Record] = ()
    """The resources with secrets whose ids it holds. Its type may copy from them."""
    inputs: Sequence[Value] = ()
    """The values of the plain parameters that went into it, those of outer templates too."""
    checked: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By type name: members that are alike share a definition, and are checked once."""

    @property
    def all_secrets(self) -> set[str]:
        return {one for held in self.secrets.values() for one in held}
