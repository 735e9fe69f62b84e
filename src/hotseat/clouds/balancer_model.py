"""The one balancer that all dialects are written in, and that both back ends build.

It has Octavia's kinds and field names, and a few more fields for what Rackspace had beyond them.
`docs/load-balancers.md` lists those. Here are the rules that more than one side needs.
"""

import math
import os
import re
import warnings
from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any, NamedTuple

from hotseat.clouds.interface import CloudError

HEALTHY = frozenset({"ONLINE", "NO_MONITOR", "DRAINING"})
"""The operating statuses of a member that can serve."""

HTTP_PROTOCOLS = frozenset({"HTTP", "TERMINATED_HTTPS"})

POOL_PROTOCOLS = {
    "HTTP": ("HTTP", "PROXY"),
    "HTTPS": ("HTTPS", "PROXY", "TCP"),
    "TCP": ("HTTP", "HTTPS", "PROXY", "TCP"),
    "TERMINATED_HTTPS": ("HTTP", "PROXY"),
    "UDP": ("UDP",),
}
"""For each protocol of a listener, those of the pools that it can use."""

FIRST_CHECK = "first_check"
"""The feature of sending a new member nothing until it has passed a check."""
TRIAL = "trial"
"""The option of having a member checked at weight 0, and told the verdict."""

_TOKEN = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"
_UNBROKEN = r"[^\x00-\x20\x7f]"
# Escaping keeps a text out of a proxy's configuration. These keep it out of the messages' framing.
_SHAPES = {
    "url_path": (f"/{_UNBROKEN}*", "begin with / and have no spaces or control characters"),
    "domain_name": (r"[^\x00-\x1f\x7f]+", "not be empty or have control characters"),
    "redirect_url": (f"(?i:https?)://{_UNBROKEN}+", "be an http or https URL without spaces"),
    "http_method": ("[A-Z]+", "be an HTTP method, such as GET"),
    "expected_codes": (
        r"[1-5]\d\d(-[1-5]\d\d|( *, *[1-5]\d\d)*)",
        "be a status (200), a list (200, 202) or a range (200-204)",
    ),
    "cookie_name": (_TOKEN, "be a name that HTTP allows"),
    "key": (_TOKEN, "be a name that HTTP allows"),
    "value": (r"[^\x00]+", "not be empty or have a NUL"),
    "status_regex": (r"[^\x00]+", "not be empty or have a NUL"),
    "body_regex": (r"[^\x00]*", "not have a NUL"),
}
# What PCRE, which the proxies use, may know although Python does not.
_BEYOND_PYTHON = ("bad escape \\", "unknown extension", "unknown flag", "global flags")


class Option(NamedTuple):
    """A field of the model, or one value of it, that some providers lack."""

    provider: str
    """Empty for whichever the cloud chooses."""
    field: str
    value: str = ""

    @property
    def feature(self) -> str:
        """What to ask `Cloud.lacks` for."""
        return f"balancer:{self.field}={self.value}@{self.provider}"

    @classmethod
    def within(cls, feature: str) -> "Option | None":
        parts = re.fullmatch(r"balancer:(\w+)=([^@]*)@(.*)", feature, re.DOTALL)
        return cls(parts[3], parts[1], parts[2]) if parts else None


def objection(field: str, text: str) -> str | None:
    """What is wrong with this text for a field of the model, as the end of a sentence."""
    if field in ("address", "monitor_address"):
        return None if is_address(text) else "must be an IP address"
    shape, rule = _SHAPES.get(field, ("(?s).*", ""))
    if not re.fullmatch(shape, text, re.ASCII):
        return f"must {rule}"
    return regex_objection(text) if field.endswith("_regex") else None


def is_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return "%" not in text


def regex_objection(pattern: str) -> str | None:
    compiled = _compile(pattern)
    if isinstance(compiled, str) and not compiled.startswith(_BEYOND_PYTHON):
        return f"must be a regular expression: {compiled}"
    return None


def matches_anything(pattern: str) -> bool:
    compiled = _compile(pattern)
    return not isinstance(compiled, str) and all(map(compiled.search, ("", "\0 x\n")))


def codes_matching(pattern: str) -> str | None:
    """The statuses that a regex matches as `expected_codes`, if that field can say them."""
    compiled = _compile(pattern)
    if isinstance(compiled, str):
        return None
    codes = [code for code in range(100, 600) if compiled.search(str(code))]
    if len(codes) > 1 and codes[-1] - codes[0] == len(codes) - 1:
        return f"{codes[0]}-{codes[-1]}"
    return ",".join(map(str, codes)) if 0 < len(codes) <= 16 else None


def _compile(pattern: str) -> re.Pattern[str] | str:
    """Or else, why not."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return re.compile(pattern)
        except (re.error, RecursionError, OverflowError) as error:
            return str(error)


def patience(*, grace: float, health: float, drain: float, report: float = 0) -> dict[str, float]:
    """How long a new member may take to turn healthy, and an old one to finish its requests.

    `grace` is the wait for a member that is allowed to stay unhealthy, and `report` how old a
    member's status may be. The user's environment overrides a back end's other two.
    """
    return {
        "grace_seconds": grace,
        "report_seconds": report,
        "health_seconds": _seconds("HOTSEAT_HEALTH_SECONDS", health),
        "drain_seconds": _seconds("HOTSEAT_DRAIN_SECONDS", drain),
    }


def _seconds(variable: str, default: float) -> float:
    try:
        seconds = float(os.environ.get(variable) or default)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise CloudError(f"{variable} must be a number of seconds")
    return seconds


def place_of(member: Mapping[str, Any]) -> str:
    """A member's address and port, which no other member of its pool has."""
    return join_place(str(ip_address(member["address"])), member["protocol_port"])


def join_place(host: str, port: int) -> str:
    return f"[{host}]:{port:d}" if ":" in host else f"{host}:{port:d}"
