"""What execution needs of the workspace in which it runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from hotseat.clouds.interface import Cloud
from hotseat.store.model import Stack
from hotseat.store.store import Store


class Context(Protocol):
    @property
    def home(self) -> Path: ...

    @property
    def store(self) -> Store: ...

    def cloud_of(self, stack: Stack) -> Cloud: ...

    def listen(self, address: str) -> Callable[[], None]:
        """Take signals at HOST:PORT, until the result is called. Raises OSError."""

    def expose_to_guests(self, host: str, port: int) -> None:
        """Let the embedded cloud's servers reach this port of the loopback interface."""
