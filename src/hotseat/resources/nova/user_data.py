"""What a server is given to run at its first boot, and whether Nova will take that."""

import json
from base64 import b64encode
from collections.abc import Iterator, Mapping
from typing import Any

from hotseat.resources.base import Lookups
from hotseat.resources.nova import cloud_init, ignition
from hotseat.resources.record import Record, id_from
from hotseat.resources.signals.agent import AGENT, SETTINGS, agent_settings, check_agent_settings
from hotseat.resources.signals.urls import SignalPath
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.schema import Finding
from hotseat.template.values import Unknown, Value

MAX_ENCODED_BYTES = 65_535
"""Nova's limit, which is on the base64."""
_ID_LENGTH = 64
_SHORT_URL = f"http://127.0.0.1:8004{SignalPath(id_from('0' * 32), '0' * 32, '0' * 40)}"
"""Stands in for an agent's URL, which a plan does not have yet."""


async def encoded_user_data(step: Step) -> str:
    """In base64, as Nova takes it."""
    record, form = step.record, step.properties["user_data_format"]
    text, metadata = step.properties.get("user_data") or "", record.metadata
    config = step.lookup(text.strip()) if 0 < len(text) < _ID_LENGTH else None
    if config and isinstance(config.attributes.get("config"), str):
        text = config.attributes["config"]
    if form == "SOFTWARE_CONFIG":
        metadata = _for_agent(metadata, await step.signal_url())
        record.data[AGENT] = metadata[SETTINGS]
    return _encode(text, form, metadata)


def check_user_data(record: Record, lookups: Lookups) -> Iterator[Finding]:
    """What is not known yet counts as empty, so only what cannot fit is refused."""
    form = record.properties["user_data_format"]
    metadata = record.metadata if isinstance(record.metadata, dict) else {}
    if form == "SOFTWARE_CONFIG":
        yield from check_agent_settings(metadata)
        metadata = _for_agent(metadata, _SHORT_URL)
    try:
        text = _foreseen_text(record.properties.get("user_data"), lookups)
        size = len(_encode(text, "RAW" if isinstance(form, Unknown) else form, metadata))
    except ResourceFailed as fault:
        yield Finding(["user_data"], str(fault))
        return
    if size > MAX_ENCODED_BYTES:
        what = "with the resource's metadata, " if record.metadata and form != "RAW" else ""
        yield Finding(
            ["user_data"],
            f"{what}user_data comes to {size:,} bytes of base64, "
            f"and Nova takes {MAX_ENCODED_BYTES:,}",
            "have the guest download what is large, or send it in a software deployment",
        )


def _for_agent(metadata: Mapping[str, Any], url: str) -> dict[str, Any]:
    return {**metadata, SETTINGS: agent_settings(metadata, url), "deployments": []}


def _foreseen_text(given: Value, lookups: Lookups) -> str:
    config = lookups.lookup(given.strip() if isinstance(given, str) else given)
    if config and isinstance(text := config.attributes.get("config"), str):
        return text
    if config and config.type == "OS::Heat::MultipartMime":
        from hotseat.resources.heat.multipart import foreseen_message  # `email` is slow to load.

        return foreseen_message(config.properties, lookups, MAX_ENCODED_BYTES)
    return given if isinstance(given, str) else ""


def _encode(text: str, form: str, metadata: Mapping[str, Any]) -> str:
    if form == "RAW" or not (text or metadata):
        return _base64(text)
    data = _as_json(metadata) if metadata else None
    if ignition.is_ignition(text):
        return _base64(ignition.with_metadata(text, data) if data else text)
    text = cloud_init.runnable(text) if form == "HEAT_CFNTOOLS" else text
    encoded = _base64(cloud_init.message(text, data))
    # Without metadata the message adds only links, which are not worth a refusal.
    return encoded if data or len(encoded) <= MAX_ENCODED_BYTES else _base64(text)


def _as_json(metadata: Mapping[str, Any]) -> str:
    return json.dumps(metadata, separators=(",", ":"), default=lambda unknown: "")


def _base64(text: str) -> str:
    return b64encode(text.encode(errors="replace")).decode()
