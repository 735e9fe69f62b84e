"""The settings of os-collect-config, the agent that polls for a server's deployments."""

from collections.abc import Iterator, Mapping
from typing import Any

from hotseat.diagnostics import Severity
from hotseat.resources.record import Record
from hotseat.template.schema import Finding
from hotseat.template.values import Unknown

AGENT = "agent"
"""Where a server's record keeps the settings that its agent was given at boot."""
SETTINGS = "os-collect-config"
"""Where the agent finds them in the server's metadata."""
DEPLOYED = "OS::Heat::DeployedServer"
GIVE_AGENT = "give the server `user_data_format: SOFTWARE_CONFIG`"
_SOURCES = ("collectors", "request", "cfn", "heat", "zaqar")


def has_no_agent(server: Mapping[str, Any]) -> bool:
    """By a server's properties. Where they are not known yet, it may have one."""
    form = server.get("user_data_format")
    return bool(server) and form != "SOFTWARE_CONFIG" and not isinstance(form, Unknown)


def has_lost_agent(server: Record) -> bool:
    """It was adopted, and its agent goes on polling wherever it was told to at its boot."""
    is_polling = server.properties.get("user_data_format") == "SOFTWARE_CONFIG"
    is_polling |= server.type == DEPLOYED
    return is_polling and AGENT not in server.data and not server.never_created


def agent_settings(metadata: Mapping[str, Any], url: str) -> dict[str, Any]:
    """Those of the template, but for where to poll."""
    given = metadata.get(SETTINGS)
    own = given.items() if isinstance(given, dict) else ()
    return {name: value for name, value in own if name not in _SOURCES} | {
        "collectors": ["ec2", "request", "local"],
        "request": {"metadata_url": url},
    }


def check_agent_settings(metadata: Mapping[str, Any]) -> Iterator[Finding]:
    given = metadata.get(SETTINGS)
    if not isinstance(given, dict | Unknown | None):
        message = f"{SETTINGS} in its metadata has no effect, since it is not a map"
        yield Finding([], message, severity=Severity.WARNING)
    for name in given if isinstance(given, dict) else ():
        if name in _SOURCES:
            message = f"{SETTINGS}.{name} in its metadata has no effect: the agent polls hotseat"
            yield Finding([], message, severity=Severity.WARNING)
