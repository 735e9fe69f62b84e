"""A user's files: read from disk and from URLs within limits, and written for their eyes only."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hotseat.diagnostics import InvalidInput, Location, Problems
from hotseat.inventory.model import Inventory
from hotseat.plan.goal import Goal
from hotseat.template import limits
from hotseat.template.paths import is_url

URL_SECONDS = 20.0


@dataclass(frozen=True, slots=True)
class FileContents:
    name: str
    data: bytes


def _is_remote(name: str) -> bool:
    return name.startswith(("http://", "https://"))


def load(
    template: str | Path,
    environments: Sequence[str | Path] = (),
    parameters: Mapping[str, Any] | None = None,
) -> Goal:
    """The files themselves are read as the plan asks for them."""
    return Goal(_name(template), {}, [_name(file) for file in environments], dict(parameters or {}))


def _name(file: str | Path) -> str:
    return str(file) if is_url(str(file)) else os.path.abspath(file)  # noqa: PTH100 - links stay


def read_file(name: str) -> bytes:
    """Raises OSError, with a message for the user."""
    if _is_remote(name):
        raise OSError("URLs are not fetched offline")
    if name.startswith("file://"):
        from urllib.parse import unquote, urlsplit

        name = unquote(urlsplit(name).path)
    try:
        with Path(name).open("rb") as file:
            return _within_limit(file.read(limits.FILE_BYTES + 1))
    except (OSError, ValueError) as error:
        raise OSError(getattr(error, "strerror", None) or str(error)) from None


def contents_of(file: Path) -> FileContents:
    try:
        return FileContents(str(file), read_file(str(file)))
    except OSError as error:
        raise InvalidInput.because(f"cannot read it: {error}", Location(str(file))) from None


def read_inventory_file(file: FileContents, problems: Problems) -> Inventory:
    from hotseat.inventory.reader import read_inventory

    return read_inventory(file.data, file.name, problems)


def read_file_or_url(name: str) -> bytes:
    if not _is_remote(name):
        return read_file(name)
    from hotseat.engine.fetching import fetch

    return fetch(name, URL_SECONDS, limits.FILE_BYTES)


def write_private(file: Path, text: str) -> None:
    """Only its owner can read it. It is a new file, since others may have the old one open."""
    from tempfile import mkstemp

    try:
        if file.exists() and not file.is_file():  # A pipe or a device must stay what it is.
            file.write_bytes(text.encode())
            return
        target = file.resolve() if file.exists() else file
        descriptor, draft = mkstemp(prefix=".hotseat-", dir=target.parent)
        try:
            with os.fdopen(descriptor, "wb") as stream:
                stream.write(text.encode())
            Path(draft).replace(target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        message = f"cannot write it: {error.strerror}"
        raise InvalidInput.because(message, Location(str(file))) from None


def _within_limit(data: bytes) -> bytes:
    if len(data) > limits.FILE_BYTES:
        raise OSError(f"it is larger than {limits.FILE_BYTES >> 20} MB")
    return data
