"""User data for Ignition, which configures CoreOS and Flatcar, and reads nothing but its JSON."""

import json
from base64 import b64encode
from typing import Any

from hotseat.resources.step import ResourceFailed
from hotseat.template.values import select

_METADATA = "/var/lib/heat-cfntools/cfn-init-data"
_OLDER_PATH = "/var/lib/cloud/data/cfn-init-data"


def is_ignition(text: str) -> bool:
    if not text.lstrip().startswith("{"):
        return False
    try:
        return bool(select(json.loads(text), ["ignition", "version"]))
    except (ValueError, RecursionError):
        return False


def with_metadata(text: str, metadata: str) -> str:
    """The config with a file that holds `metadata`, where os-collect-config looks for it."""
    config = json.loads(text)
    storage = config["storage"] = config.get("storage") or {}
    if not isinstance(storage, dict):
        raise ResourceFailed("user_data is an Ignition config, whose storage must be a map")
    is_old = str(config["ignition"]["version"]).startswith("2.")
    common: dict[str, Any] = {"filesystem": "root"} if is_old else {"overwrite": True}
    source = f"data:;base64,{b64encode(metadata.encode()).decode()}"
    for section, entry in (
        ("files", {"path": _METADATA, "mode": 0o600, "contents": {"source": source}}),
        ("links", {"path": _OLDER_PATH, "target": _METADATA}),
    ):
        given = storage.get(section) or []
        if not isinstance(given, list):
            raise ResourceFailed(
                f"user_data is an Ignition config, whose storage.{section} must be a list"
            )
        # Ignition refuses a config that names one path twice.
        others = [one for one in given if select(one, ["path"]) not in (_METADATA, _OLDER_PATH)]
        storage[section] = [*others, common | entry]
    return json.dumps(config, ensure_ascii=False, separators=(",", ":"))
