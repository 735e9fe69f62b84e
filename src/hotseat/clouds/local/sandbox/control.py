"""Start and stop sandboxed servers. `folder` is the embedded cloud's."""

import hashlib
import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from ipaddress import IPv4Address, ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hotseat.clouds.local.sandbox.resident import Resident, find_program

if TYPE_CHECKING:
    from hotseat.clouds.local.guest import Guest

BRIDGE = "br0"
"""The link that all of a stack's servers are on."""
_PACKAGES = {"bwrap": "bubblewrap", "ip": "iproute2", "nsenter": "util-linux"}
_SECONDS_PER_SERVER = 60


@cache
def lacks() -> str | None:
    """Why servers cannot be run on this machine, if they cannot."""
    if sys.platform != "linux":
        return "the sandbox needs Linux"
    if missing := [package for name, package in _PACKAGES.items() if not find_program(name)]:
        return f"the sandbox is not installed; install {' and '.join(missing)}"
    from hotseat.clouds.local.sandbox.jail import walls

    own_network = [find_program("unshare") or "unshare", "--map-root-user", "--net"]
    try:
        trial = subprocess.run([*own_network, *walls(), "/bin/true"], capture_output=True)
    except OSError as error:
        return f"the sandbox cannot start ({error}); install util-linux"
    if trial.returncode != 0:
        said = trial.stderr.decode(errors="replace").strip()
        return f"the sandbox needs unprivileged user namespaces, which are off here ({said})"
    return None


def site_in(folder: Path) -> Resident:
    return Resident(folder, f"{__package__}.site")


def site_of(folder: Path, stack: str) -> Resident:
    return site_in(folder / "sandbox" / hashlib.sha256(stack.encode()).hexdigest()[:16])


def start(folder: Path, guest: "Guest") -> None:
    """Returns once `user_data` has begun. Safe to repeat."""
    from hotseat.clouds.interface import CloudError
    from hotseat.clouds.local.sandbox.user_data import BOOT, boot_files

    about = {"uuid": guest.id, "name": guest.name, "meta": dict(guest.metadata)}
    server = {
        "name": guest.name,
        "addresses": [str(ip_address(address)) for address in guest.addresses],
        "files": boot_files(guest.user_data) | {"/run/meta_data.json": json.dumps(about)},
        "boot": BOOT,
        "exposed": _exposed(folder),
        "private": [str(path.resolve()) for path in (folder.parent, Path.home()) if path.exists()],
    }
    site = site_of(folder, guest.stack)
    with site.locked():
        site.leave_note(f"{guest.id}.server", server)
        site.wake()
    state = _await(site, lambda state: guest.id in state["servers"] | state["failures"])
    if state is None or guest.id not in state["servers"]:
        why = state["failures"][guest.id] if state else site.last_words()
        raise CloudError(f"the sandbox did not start: {why}")


def has_started(folder: Path, stack: str, server_id: str) -> bool:
    """Whether `start` has been called for a server, and `stop` not since."""
    return (site_of(folder, stack).folder / f"{server_id}.server").exists()


def stop(folder: Path, server_id: str) -> None:
    """End a server's processes and forget its output. Safe to repeat."""
    for note in folder.glob(f"sandbox/*/{server_id}.server"):
        site = site_in(note.parent)
        with site.locked():
            note.unlink(missing_ok=True)
            if not any(site.folder.glob("*.server")):
                site.dismiss()
            elif site.is_alive():
                site.wake()
        _await(site, lambda state: server_id not in state["servers"] | state["failures"])
        note.with_suffix(".log").unlink(missing_ok=True)


def revive(folder: Path, stack: str) -> None:
    """Begin to boot a stack's servers again, if a reboot has ended them."""
    site = site_of(folder, stack)
    with site.locked():
        if not site.is_alive() and any(site.folder.glob("*.server")):
            site.wake()


def output(folder: Path, server_id: str) -> str | None:
    """What a server has printed, or None if it does not run."""
    for log in folder.glob(f"sandbox/*/{server_id}.log"):
        return log.read_text(errors="replace")
    return None


def expose(folder: Path, host: str, port: int) -> None:
    """Let the servers that start from now on reach this loopback port of the host."""
    if not IPv4Address(host).is_loopback:
        raise ValueError(f"{host} is not a loopback address")
    (folder / "exposed").mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "exposed" / f"{host}_{port:d}").touch()


def _exposed(folder: Path) -> list[tuple[str, int]]:
    named = (path.name.partition("_") for path in folder.glob("exposed/*_*"))
    return [(host, int(port)) for host, _, port in named]


def _await(site: Resident, done: Callable[[dict[str, Any]], bool]) -> dict[str, Any] | None:
    """The site's state once `done`, or None if it has ended or stands still."""
    before, deadline = None, 0.0
    while (state := site.state()) is not None:
        if state and done(state):
            return state
        if state != before:
            before, deadline = state, time.monotonic() + _SECONDS_PER_SERVER
        elif time.monotonic() > deadline:
            break
        time.sleep(0.02)
    return None
