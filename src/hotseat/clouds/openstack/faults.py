"""A service's refusal as a typed fault.

The status alone does not tell: over quota is 403 in Nova, 409 in Neutron and 413 in Cinder, and
Nova answers 400 both for an image that is missing and for an address that is taken. A 404 may be
a proxy's, or be about the route, and what is taken for gone gets made again.
"""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from hotseat.clouds.interface import (
    Busy,
    CloudError,
    Conflict,
    HostRefused,
    NoReply,
    NotFound,
    OverQuota,
    Unsupported,
)

_LONGEST_MESSAGE = 600
_MESSAGE_KEYS = ("message", "faultstring", "detail", "description")
_OWN_404 = {
    "Nova": r'"itemNotFound"',
    "Cinder": r'"itemNotFound"',
    "Neutron": r'"NeutronError"|Extension with alias',
    "Glance": r"No image found with ID|Failed to find image",  # As JSON, HTML or text.
    "Octavia": r'"faultstring"|"description": *"(Pool|L7 ?Policy) ',
    "Aodh": r'"faultstring"',
    "Placement": r'"request_id"',
    "Heat": r'"explanation"',
    "Keystone": r"Could not find|not found in group",
}
"""What is in the body when the service itself has answered."""
_NO_PAGE = r"^\s*[^<\s]"
"""The same for a plug-in's service, of which no more is known."""
_NAMING_NO_ID = {
    "Barbican": r"(Secret|Container|Order)s? (container )?not found|Sorry but your",
    "Designate": r'"(zone|recordset)_not_found"',
    "Manila": r'"itemNotFound"',
}
"""These do not say which object they miss, only that it is one."""
_ABOUT_THE_ROUTE = re.compile(r"The resource could not be found\.?|API version .* not supported.*")


class Forbidden(CloudError):
    """The cloud's policy does not give this user the right."""


class NotSent(NoReply):
    """Keystone gave no token for now, so the call never left."""


class Throttled(Busy):
    """Too many calls. The next must wait for `seconds`, which is 0 if the cloud did not say."""

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds


_BY_WORDING: list[tuple[set[int], str, type[CloudError]]] = [
    ({403, 409, 413}, r"Quota.*exceeded|exceeds.*quota|LimitExceeded|Maximum number of", OverQuota),
    ({400}, r"No valid host|Compute (host|service of) .* (found|unavailable)", HostRefused),
    ({400}, r"Migration pre-check error|Unable to migrate instance", HostRefused),
    ({409}, r"in task_state|in vm_state building|is not ready|immutable|PENDING_", Busy),
    ({400}, r"in use|already (has|attached|exists)|is not empty|overlaps with", Conflict),
    ({400}, r"^marker .* not found|is not a valid project", NotFound),
    ({400}, r"^Unknown attribute for argument data: \w+_rule$", Unsupported),
]
_MISSING_REFERENCE = re.compile(
    r"not be found|not found|Can ?not find|Unable to find|Invalid key_name|failed to get",
    re.IGNORECASE,
)
_BY_STATUS: dict[int, type[CloudError]] = {
    403: Forbidden,
    408: NoReply,
    409: Conflict,
    412: Conflict,
}


def fault(
    service: str,
    status: int,
    body: str,
    headers: Mapping[str, str] | None = None,
    sought: Collection[str] | None = None,
) -> CloudError:
    """`sought` are the ids in a read or delete, of which "not found" must name one.

    Other calls have none, since they may miss anything that their body refers to.
    """
    message = _message(body)[:_LONGEST_MESSAGE] or "no reason given"
    if status == 429:
        asked = (headers or {}).get("Retry-After", "")
        seconds = int(asked) if asked.isdecimal() else 0
        return Throttled(f"{service} limits the rate of calls: {message}", seconds)
    if status == 501:
        return Unsupported(f"{service}: {message}")
    if status >= 500:
        # The service, or a proxy before it, may have given up half way.
        return NoReply(f"{service} failed with status {status}: {message}")
    if status == 404:
        if _is_about_an_object(service, body, headers or {}, sought):
            return NotFound(f"{service}: {message}")
        return NoReply(f"the way to {service} failed with status 404: {message}")
    for statuses, wording, kind in _BY_WORDING:
        if status in statuses and re.search(wording, message, re.IGNORECASE):
            return kind(f"{service}: {message}")
    if status == 400 and sought is None and _MISSING_REFERENCE.search(message):
        return NotFound(f"{service}: {message}")
    return _BY_STATUS.get(status, CloudError)(f"{service}: {message}")


def _is_about_an_object(
    service: str, body: str, headers: Mapping[str, str], sought: Collection[str] | None
) -> bool:
    if service == "Swift":  # Its reply to a HEAD has no body, but it numbers each one.
        return "X-Trans-Id" in headers
    if service in _NAMING_NO_ID:
        return bool(re.search(_NAMING_NO_ID[service], body, re.IGNORECASE))
    said = _ABOUT_THE_ROUTE.sub("", _message(body))
    if not (said and re.search(_OWN_404.get(service, _NO_PAGE), body)):
        return False
    # After a slash, the id is only part of a path that is quoted back.
    words = (re.escape(" ".join(one.split())) for one in sought or ())
    return sought is None or any(re.search(rf"(?<![\w/-]){word}(?![\w-])", said) for word in words)


def _message(body: str) -> str:
    """Each service wraps its sentence in another way, and a proxy sends a page."""
    try:
        level: list[Any] = [json.loads(body)]
    except ValueError:
        return " ".join(re.sub(r"<[^<>]*>", " ", body[:10_000]).split())
    while level:
        maps = [item for item in level if isinstance(item, dict)]
        for text in (item.get(key) for item in maps for key in _MESSAGE_KEYS):
            if text and isinstance(text, str):
                return " ".join(text.split())
        lists = [item for item in level if isinstance(item, list)]
        level = [inner for item in (*map(dict.values, maps), *lists) for inner in item]
    return body.strip()
