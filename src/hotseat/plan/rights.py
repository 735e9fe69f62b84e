"""What a plan may ask for, and what it may tell of."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Rights:
    is_admin: bool
    """May name hosts, take them exclusively, and change flavors and aggregates."""
    sees_all: bool
    """May be told of hosts, racks and clusters, and of other projects."""


ADMIN = Rights(is_admin=True, sees_all=True)
MEMBER = Rights(is_admin=False, sees_all=False)
