"""Linux's user and network namespaces, for which Python 3.11 has no calls."""

import ctypes
import os
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from hotseat.clouds.local.sandbox.resident import find_program

T = TypeVar("T")
_NEW_USER, _NEW_NETWORK = 0x10000000, 0x40000000
_NOBODY = 65534


def call_libc(name: str, *arguments: int) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


def become_root_of_own_namespace() -> int | None:
    """Gain the right to make networks. Call this before any thread is started.

    Gives the id under which to run guests, if the caller's own is too mighty for them.
    """
    user, group, process = os.geteuid(), os.getegid(), Path(f"/proc/{os.getpid()}")
    spare = f"{_NOBODY} {_NOBODY} 1\n" if user == 0 and _has_nobody() else ""
    wait, go = os.pipe()
    # Only a process outside the namespace may map a second id into it.
    if (mapper := os.fork()) == 0:
        try:
            os.close(go)
            os.read(wait, 1)
            if not spare:
                (process / "setgroups").write_text("deny")
            (process / "uid_map").write_text(f"0 {user} 1\n{spare}")
            (process / "gid_map").write_text(f"0 {group} 1\n{spare}")
            os._exit(0)
        finally:
            os._exit(1)
    try:
        call_libc("unshare", _NEW_USER)
    finally:
        os.close(go)
        os.close(wait)
        status = os.waitpid(mapper, 0)[1]
    if status != 0:
        raise OSError("this user cannot be mapped into a user namespace")
    return _NOBODY if spare else None


def _has_nobody() -> bool:
    ranges = [line.split() for line in Path("/proc/self/uid_map").read_text().splitlines()]
    return any(int(first) <= _NOBODY < int(first) + int(count) for first, _, count in ranges)


def _in_passing_thread(work: Callable[[], T]) -> T:
    """There is no way back to the host's network, so a thread that leaves it is used once."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()


class Network:
    """A network namespace, which lasts at least until `close`."""

    def __init__(self, path: str) -> None:
        self.descriptor = os.open(path, os.O_RDONLY)

    @staticmethod
    def new() -> "Network":
        def make() -> Network:
            call_libc("unshare", _NEW_NETWORK)
            return Network("/proc/thread-self/ns/net")

        return _in_passing_thread(make)

    def run(self, work: Callable[[], T]) -> T:
        """The sockets and processes that `work` makes belong to this network."""

        def enter() -> T:
            call_libc("setns", self.descriptor, _NEW_NETWORK)
            return work()

        return _in_passing_thread(enter)

    def configure(self, commands: Iterable[str]) -> None:
        """Run commands of `ip`."""
        script = "".join(f"{command}\n" for command in commands)
        words = [find_program("ip") or "ip", "-batch", "-"]
        done = self.run(lambda: subprocess.run(words, input=script, text=True, capture_output=True))
        if done.returncode != 0:
            raise OSError(f"ip: {' '.join(done.stderr.split())}")

    def close(self) -> None:
        os.close(self.descriptor)
