"""What a server is given to run at its first boot."""

import json
from base64 import b64encode
from collections.abc import Mapping
from typing import Any

from hotseat.resources.step import Step

AGENT = "agent"
"""Where a record keeps the settings that tell os-collect-config where its deployments are."""

_ID_LENGTH = 64
# Where cfn-init and os-collect-config look for the resource's metadata.
_METADATA_FILES = ("/var/lib/heat-cfntools/cfn-init-data", "/var/lib/cloud/data/cfn-init-data")
_MIME_HEADERS = ("content-type:", "mime-version:")


async def encoded_user_data(step: Step) -> str:
    """In base64, as Nova takes it."""
    text, form = step.properties.get("user_data") or "", step.properties["user_data_format"]
    config = step.lookup(text.strip()) if 0 < len(text) < _ID_LENGTH else None
    if config and isinstance(config.attributes.get("config"), str):
        text = config.attributes["config"]
    if form == "HEAT_CFNTOOLS" and text.strip() and not _says_what_it_is(text):
        # Heat's tools run such text with the shell; cloud-init alone would pass over it.
        text = text.lstrip() if text.lstrip().startswith("#!") else f"#!/bin/sh\n{text}"
    metadata = step.record.metadata
    if form == "SOFTWARE_CONFIG":
        agent = step.record.data[AGENT] = {
            "collectors": ["ec2", "request", "local"],
            "request": {"metadata_url": await step.signal_url()},
        }
        metadata = metadata | {"os-collect-config": agent, "deployments": []}
    if form != "RAW" and metadata:
        text = _with_metadata(text, metadata)
    return b64encode(text.encode(errors="replace")).decode()


def _says_what_it_is(text: str) -> bool:
    return text.lower().startswith(
        ("#!", "#cloud-", "#include", "#ps1", "## templ", *_MIME_HEADERS)
    )


def _with_metadata(text: str, metadata: Mapping[str, Any]) -> str:
    from email import message_from_string
    from email.mime.multipart import MIMEMultipart
    from email.mime.text import MIMEText

    files = [
        {"path": path, "content": json.dumps(metadata), "permissions": "0600"}
        for path in _METADATA_FILES
    ]
    config = {"write_files": files, "merge_how": "list(append)+dict(no_replace,recurse_list)"}
    message = MIMEMultipart()
    if text.lower().startswith(_MIME_HEADERS):
        message.attach(message_from_string(text))
    elif text:
        # For plain text, cloud-init tells the kind from the first line.
        message.attach(MIMEText(text))
    # Last, since a part's merge_how says how it joins those before it.
    message.attach(MIMEText(f"#cloud-config\n{json.dumps(config)}\n", "cloud-config"))
    return message.as_string()
