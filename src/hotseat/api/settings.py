"""What an operator chooses about the service."""

from dataclasses import dataclass
from math import inf

from hotseat.budget import Budget
from hotseat.store.model import LOCAL

DEFAULT_PORT = 8004


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    body_bytes: int = 8 << 20
    signal_bytes: int = 1 << 20
    """For the body of a request that carries no token."""
    changes_per_second: int = 50
    """For each project, with ten seconds' worth at once. Fifty reads count as one change."""
    reads_at_once: int = 4
    changes_at_once: int = 4
    """For each project. Further requests wait their turn."""
    cpu_seconds: int = 30
    """For one request of a member or a reader."""
    value_bytes: int = 256 << 20
    stack_bytes: int = 64 << 20
    stacks_per_project: int = 1000
    resources_per_stack: int = 20_000
    configs_per_project: int = 4096
    config_bytes_per_project: int = 64 << 20
    snapshots_per_stack: int = 32
    operations_at_once: int = 64
    """That use the CPU, in a server that runs them itself. Any more wait their turn."""

    def budget(self, *, is_admin: bool) -> Budget:
        return Budget(
            cpu_seconds=inf if is_admin else self.cpu_seconds,
            resources=self.resources_per_stack,
            value_bytes=self.value_bytes,
            bytes_per_resource=0,
            stack_bytes=self.stack_bytes,
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    no_auth: bool = False
    keystone_url: str | None = None
    cloud: str = LOCAL
    """Where new stacks are built."""
    allowed_origins: tuple[str, ...] = ()
    """From which templates and their files may be fetched."""
    maintenance_command: str | None = None
    """For each host of a maintenance that is begun in a browser. Without it, an admin does that."""
    limits: Limits = Limits()
