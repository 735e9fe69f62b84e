"""Fetches a file for a template, but only from an origin that the operator has allowed."""

import time
from collections.abc import Collection
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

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
    scheme, host, port = origin
    parts, deadline, data = urlsplit(name), time.monotonic() + SECONDS, bytearray()
    connect = HTTPSConnection if scheme == "https" else HTTPConnection
    connection = connect(host, port, timeout=SECONDS)
    try:
        connection.request("GET", parts._replace(scheme="", netloc="", fragment="").geturl())
        reply = connection.getresponse()
        if reply.status != HTTPStatus.OK:
            raise OSError(f"the answer was {reply.status}")
        while chunk := reply.read1(1 << 16):
            data += chunk
            if len(data) > MOST_BYTES or time.monotonic() > deadline:
                raise OSError(f"it is past the limit of {MOST_BYTES >> 20} MiB or {SECONDS:g} s")
    except (HTTPException, ValueError) as error:
        raise OSError(str(error)) from None
    finally:
        connection.close()
    return bytes(data)
