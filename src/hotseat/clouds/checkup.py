"""What `hotseat doctor` finds."""

from dataclasses import dataclass
from enum import StrEnum


class Topic(StrEnum):
    CREDENTIALS = "credentials"
    SERVICES = "services"
    HOSTS = "hosts"
    NOVA_SETTINGS = "settings of Nova"
    GUESTS = "guests"


class Verdict(StrEnum):
    OK = "ok"
    ASSUMED = "assumed"
    """No API shows it, and nobody has stated it."""
    LIMITED = "limited"
    """A plan that needs it is refused."""
    BROKEN = "broken"
    """It should work, and does not."""


@dataclass(frozen=True, slots=True)
class Observation:
    topic: Topic
    subject: str
    verdict: Verdict
    finding: str
    remedy: str | None = None
