"""Turn `user_data` into the files that a sandbox boots from, as a small cloud-init would."""

import base64
import email
import gzip
import shlex
import zlib
from collections.abc import Iterator
from typing import Any

import yaml

BOOT = "/var/lib/cloud/boot"
_HONOURED = {"bootcmd", "write_files", "runcmd"}
_FOR_CLOUD_INIT = ("cfn-links", "cfn-handler.py")
"""Parts that hotseat adds, and that mean something only in a real image."""
_METADATA = "cfn-init-data"
_METADATA_FOLDERS = ("/var/lib/heat-cfntools", "/var/lib/cloud/data")


def boot_files(user_data: str) -> dict[str, str]:
    """Text by path, with bytes that are not UTF-8 escaped. The shell script `BOOT` runs it all."""
    boot = _Boot()
    for name, part in _parts(user_data):
        text = part.removeprefix("\ufeff").lstrip()
        if name == _METADATA:
            boot.keep_metadata(text)
        elif text.startswith("#!"):
            first_line = text.partition("\n")[0]
            boot.run(text.replace("\r\n", "\n") if first_line.endswith("\r") else text)
        elif text.startswith("#cloud-config"):
            boot.configure(text)
        elif text:
            boot.say("skipped user_data that begins with neither #! nor #cloud-config")
    return boot.files | {BOOT: "".join(f"{line}\n" for line in boot.early + boot.late)}


def _parts(user_data: str) -> Iterator[tuple[str, str]]:
    """Each one's file name, and its text."""
    if not user_data.lower().startswith(("content-type:", "mime-version:")):
        yield "", user_data
        return
    for part in email.message_from_bytes(_bytes(user_data)).walk():
        name, content = part.get_filename(""), part.get_payload(decode=True)
        if isinstance(content, bytes) and name not in _FOR_CLOUD_INIT:
            is_config = part.get_content_type() == "text/cloud-config"
            yield name, "#cloud-config\n" * is_config + _text(content)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _text(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


class _Boot:
    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        self.early: list[str] = []
        self.late: list[str] = []

    def say(self, message: str) -> None:
        self.early.append(shlex.join(["printf", r"%s\n", f"hotseat: {message}"]))

    def run(self, script: str) -> None:
        self.late.append(f'{self._keep(script)}; echo "hotseat: user_data exited with status $?"')

    def keep_metadata(self, text: str) -> None:
        for folder in _METADATA_FOLDERS:
            file = {"path": f"{folder}/{_METADATA}", "content": text, "permissions": 0o600}
            self.early.append(self._write(file))

    def configure(self, text: str) -> None:
        try:
            # BaseLoader would lose octal modes, and the C loader's stack overflows.
            config = yaml.load(text, yaml.SafeLoader) or {}
            if skipped := sorted(config.keys() - _HONOURED):
                self.say(f"skipped in cloud-config: {', '.join(skipped)}")
            if "bootcmd" in config:
                self.early.append(self._keep(_script(config["bootcmd"])))
            self.early += map(self._write, config.get("write_files") or ())
            if "runcmd" in config:
                self.run(_script(config["runcmd"]))
        except (yaml.YAMLError, RecursionError, zlib.error, *_MISSHAPEN) as error:
            self.say(f"skipped cloud-config that cannot be read: {type(error).__name__}")

    def _write(self, file: dict[str, Any]) -> str:
        content, encoding = file.get("content", ""), file.get("encoding", "")
        content = content if isinstance(content, bytes) else _bytes(content)
        if "64" in encoding:
            content = base64.b64decode(content)
        if encoding.startswith("gz"):
            content = gzip.decompress(content)
        mode = file.get("permissions", 0o644)
        mode = mode if isinstance(mode, int) else int(mode, 8)
        path, into = shlex.quote(file["path"]), ">>" if file.get("append") else ">"
        return (
            f'mkdir -p -- "$(dirname -- {path})" && cat {self._keep(_text(content))} {into} {path}'
            f" && chmod {mode:o} -- {path}"
        )

    def _keep(self, text: str) -> str:
        path = f"/var/lib/cloud/part-{len(self.files) + 1}"
        self.files[path] = text
        return path


_MISSHAPEN = (AttributeError, EOFError, KeyError, OSError, TypeError, ValueError)


def _script(commands: Any) -> str:
    lines = ["#!/bin/sh"]
    for command in commands or ():
        if not isinstance(command, list):
            lines.append(command)
        elif any(isinstance(word, list | dict) for word in command):
            raise TypeError
        else:
            lines.append(shlex.join(map(str, command)))
    return "\n".join(lines) + "\n"
