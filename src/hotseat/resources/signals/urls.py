"""The path of a signal URL. It names one life of one resource, and holds that resource's key."""

import re
from dataclasses import dataclass
from typing import Self

URL = "signal_url"
"""The key under which a record's data holds its URL."""

_PATH = re.compile(r"/signal/([\w-]{1,64})/([0-9a-f]{32})/([0-9a-f]{40})(?:\?.*)?\Z", re.ASCII)


@dataclass(frozen=True, slots=True)
class SignalPath:
    stack_id: str
    token: str
    key: str

    def __str__(self) -> str:
        return f"/signal/{self.stack_id}/{self.token}/{self.key}"

    @classmethod
    def within(cls, url: str) -> Self | None:
        """Whatever scheme, host or prefix stands before it."""
        found = _PATH.search(url)
        return cls(*found.groups()) if found else None
