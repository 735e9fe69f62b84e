"""Takes the names of hosts, and the keys of signal URLs, out of what a caller is shown."""

import re
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from hotseat.clouds.interface import Cloud, CloudError
from hotseat.store.store import Store

T = TypeVar("T")
A_HOST = "(a host)"
MASK = "******"
_FRESH_SECONDS = 30
_WORD = re.compile(r"\w+(?:[.-]\w+)*")
_SIGNAL_KEY = re.compile(r"(/signal/[\w-]{1,64}/[0-9a-f]{32}/)[0-9a-f]{40}")


class Veil:
    """The hosts are asked for only once there is text in which one could stand."""

    def __init__(self, hosts: Callable[[], Iterable[str]]) -> None:
        self._hosts = hosts
        self._edit: Callable[[str], str] | None = None
        self.made = time.monotonic()

    def __call__(self, value: T) -> T:
        return _edited(value, self._veiled)

    def _veiled(self, text: str) -> str:
        if text and self._edit is None:
            try:
                self._edit = _editor(set(self._hosts()))
            except CloudError:
                return "(not shown, since the cloud does not say which hosts it has)"
        return self._edit(text) if self._edit else text


class Veils:
    """One for each project, since the cloud is asked with the project's rights."""

    def __init__(self) -> None:
        self._veils: dict[str, Veil] = {}

    def of(self, project: str, connect: Callable[[], Cloud], store: Store) -> Veil:
        def hosts() -> list[str]:
            cloud = connect()
            seated = [seat.host for seat in store.claims(cloud.site).seats if seat.host]
            return [*seated, *(host.name for host in cloud.inventory().hosts)]

        veil = self._veils.get(project)
        if veil is None or time.monotonic() - veil.made > _FRESH_SECONDS:
            veil = self._veils[project] = Veil(hosts)
        return veil


def _editor(hosts: set[str]) -> Callable[[str], str]:
    short = {host.partition(".")[0] for host in hosts}
    odd = [host for host in hosts if not _WORD.fullmatch(host)]

    def word(found: re.Match[str]) -> str:
        # A host's node has its name and a domain.
        return A_HOST if found[0].partition(".")[0] in short else found[0]

    def edit(text: str) -> str:
        for host in odd:
            text = text.replace(host, A_HOST)
        return _WORD.sub(word, text)

    return edit


def without_signal_keys(value: T) -> T:
    return _edited(value, partial(_SIGNAL_KEY.sub, rf"\1{MASK}"))


def _edited(value: T, edit: Callable[[str], str]) -> T:
    def edited(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: edited(item) for key, item in part.items()}
        if isinstance(part, list | tuple):
            return list(map(edited, part))
        return edit(part) if isinstance(part, str) else part

    result: T = edited(value)
    return result
