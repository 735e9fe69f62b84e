"""User data as a MIME message, which cloud-init on Linux and cloudbase-init on Windows read."""

import re
from base64 import encodebytes
from collections.abc import Iterator
from hashlib import sha256

from hotseat.resources.step import ResourceFailed

# cloudbase-init stores parts of this type by itself. cloud-init needs to be taught.
_METADATA_HANDLER = """\
#part-handler
import os

def list_types():
    return ["text/x-cfninitdata"]

def handle_part(data, kind, name, payload):
    if kind in list_types():
        for folder in ("/var/lib/heat-cfntools", "/var/lib/cloud/data"):
            if not os.path.isdir(folder):
                os.makedirs(folder, 0o700)
            with open(os.path.join(folder, name), "w") as file:
                os.fchmod(file.fileno(), 0o600)
                file.write(payload)
"""
# Templates call /opt/aws/bin/cfn-*, and packages install those tools in /usr/bin.
_LINK_CFN_TOOLS = """\
#!/bin/sh
cfn-create-aws-symlinks >/dev/null 2>&1 || true
"""
_WINDOWS_SCRIPT = re.compile(r"\Arem\s+cmd\s|\A#ps1|</?(script|powershell)>")
_MIME = re.compile(r"(From .*\n)?([!-9;-~]+:.*\n|[ \t].*\n)*(content-type|mime-version):", re.I)
_DIRECTIVES = ("#cloud-", "#include", "#part-handler", "## template")


def runnable(text: str) -> str:
    """Text that does not say what it is becomes a shell script. cloud-init would pass over it."""
    start = text.lstrip()
    if start.startswith("#!") or _is_for_windows(start):
        return start
    if not start or start.lower().startswith(_DIRECTIVES) or _MIME.match(text):
        return text
    return f"#!/bin/sh\n{text}"


def message(text: str, metadata: str | None) -> str:
    """The user's text, after what Heat gives every guest. `metadata` is JSON."""
    parts = [_part("cloud-boothook", "cfn-links", _LINK_CFN_TOOLS)]
    if metadata:
        parts.append(_part("part-handler", "cfn-handler.py", _METADATA_HANDLER))
        parts.append(_part("x-cfninitdata", "cfn-init-data", metadata))
    # Last, since cloudbase-init goes by the last part's exit status, and stops at a reboot.
    if _MIME.match(text):
        parts += _parts_of(text)
    elif text.strip():
        parts.append(_part(_subtype(text), "cfn-userdata", text))
    boundary = sha256("".join(parts).encode(errors="replace")).hexdigest()[:20]
    head = f'Content-Type: multipart/mixed; boundary="{boundary}"\nMIME-Version: 1.0\n'
    return "".join([head, *(f"\n--{boundary}\n{part}" for part in parts), f"\n--{boundary}--\n"])


def _is_for_windows(text: str) -> bool:
    return not text.lower().startswith(_DIRECTIVES) and bool(_WINDOWS_SCRIPT.search(text))


def _subtype(text: str) -> str:
    """cloud-init tells what plain text is from its first line, but cloudbase-init skips it."""
    if text.startswith("#!") or _is_for_windows(text):
        return "x-shellscript"
    return "cloud-config" if re.match(r"#cloud-config(\s|\Z)", text) else "plain"


def _part(subtype: str, filename: str, text: str) -> str:
    """cloudbase-init needs the file name, and cloud-init garbles what is not ASCII."""
    head = f'Content-Disposition: attachment; filename="{filename}"\nContent-Type: text/{subtype}'
    if text.isascii():
        return f"{head}\n\n{text}"
    encoded = encodebytes(text.encode(errors="replace")).decode()
    return f'{head}; charset="utf-8"\nContent-Transfer-Encoding: base64\n\n{encoded}'


def _parts_of(text: str) -> Iterator[str]:
    """Of the user's own message, each with the headers that it has."""
    from email import message_from_string
    from email.errors import MessageError

    try:
        for part in message_from_string(text).walk():
            if isinstance(content := part.get_payload(), str):
                if not content.isascii():
                    del part["Content-Transfer-Encoding"]
                    part.set_payload(content, "utf-8")
                yield part.as_string()
    except (MessageError, RecursionError, ValueError):
        raise ResourceFailed("user_data begins as a MIME message, and is no sound one") from None
