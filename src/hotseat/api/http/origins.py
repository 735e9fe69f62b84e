"""Fetches a file for a template, but only from an origin that the operator has allowed."""

from collections.abc import Collection
from urllib.parse import urlsplit

from hotseat.engine.fetching import fetch

SECONDS = 20.0
MOST_BYTES = 8 << 20
_PORTS = {"http": 80, "https": 443}


def origin_of(url: str) -> tuple[str, str, int] | None:
    """Scheme, host and port. None for all but a plain HTTP URL."""
    try:
        parts = urlsplit(url)
        if parts.scheme in _PORTS and parts.hostname and "@" not in parts.netloc:
            return parts.scheme, parts.hostname, parts.port or _PORTS[parts.scheme]
    except ValueError:
        pass
    return None


def fetch_allowed(allowed: Collection[str], name: str) -> bytes:
    """Raises OSError. It follows no redirect, which could lead anywhere."""
    origin = origin_of(name)
    if origin is None:
        raise OSError("it is not among the files that were sent")
    if origin not in map(origin_of, allowed):
        raise OSError("it was not sent, and the operator has not allowed fetching from there")
    return fetch(name, SECONDS, MOST_BYTES, direct=True)
