"""What an operator chooses about the service."""

from dataclasses import dataclass

from hotseat.store.model import LOCAL

DEFAULT_PORT = 8004


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    body_bytes: int = 8 << 20
    signal_bytes: int = 1 << 20
    """For the body of a request that carries no token."""
    changes_per_second: int = 50
    """For each project, with ten seconds' worth at once. Fifty reads count as one change."""
    stacks_per_project: int = 1000
    resources_per_stack: int = 20_000
    configs_per_project: int = 4096
    snapshots_per_stack: int = 32
    operations_at_once: int = 64
    """Of a server that runs them itself. Any more wait their turn."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    no_auth: bool = False
    keystone_url: str | None = None
    cloud: str = LOCAL
    """Where new stacks are built."""
    allowed_origins: tuple[str, ...] = ()
    """From which templates and their files may be fetched."""
    limits: Limits = Limits()
