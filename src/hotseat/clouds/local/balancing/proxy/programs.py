"""Whether the proxies are installed, and how they are run."""

import ctypes
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hotseat.clouds.local.sandbox.resident import find_program

_OLDEST_HAPROXY = (2, 6)
_SECONDS_TO_START = 30
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True, slots=True)
class Nginx:
    path: str
    stream_module: str | None
    """Unless it is built in."""


@cache
def find_haproxy() -> str | None:
    path = find_program("haproxy")
    version = re.search(r"version (\d+)\.(\d+)", _ask(path, "-v"))
    return path if version and tuple(map(int, version.groups())) >= _OLDEST_HAPROXY else None


@cache
def find_nginx() -> Nginx | None:
    path = find_program("nginx")
    options = {
        name: value.strip("'")
        for name, _, value in (word.partition("=") for word in _ask(path, "-V").split())
    }
    if not path or "--with-stream" not in options:
        return None
    if options["--with-stream"] != "dynamic":
        return Nginx(path, None)
    modules = Path(options.get("--prefix", "/usr/local/nginx"), options.get("--modules-path", ""))
    for module in (modules / "ngx_stream_module.so", modules / "modules/ngx_stream_module.so"):
        if module.exists():
            return Nginx(path, str(module))
    return None


def _ask(program: str | None, flag: str) -> str:
    with suppress(OSError):
        if program:
            done = subprocess.run([program, flag], capture_output=True, text=True, errors="replace")
            return done.stdout + done.stderr
    return ""


class Refused(Exception):
    """A proxy would not start. The message is for the user."""


def launch(
    command: Sequence[str],
    sockets: Collection[int],
    is_ready: Callable[[], bool],
    environment: Mapping[str, str] | None = None,
) -> "subprocess.Popen[bytes]":
    """Start a proxy that ends with this process, and wait until it serves."""
    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
    complaints = Path("proxy.stderr")
    complaints.unlink(missing_ok=True)
    with Path("access.log").open("ab") as log, complaints.open("ab") as stderr:
        process = subprocess.Popen(
            command,
            env=environment or {},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=stderr,
            pass_fds=sockets,
            process_group=0,
            preexec_fn=(lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM))) if prctl else None,
        )
    deadline = time.monotonic() + _SECONDS_TO_START
    while process.poll() is None and time.monotonic() < deadline:
        if is_ready():
            return process
        time.sleep(0.005)
    end(process)
    said = complaints.read_text(errors="replace").splitlines()
    alerts = [line for line in said if re.search(r"\[(ALERT|emerg)\]", line)]
    raise Refused(" ".join((alerts or said or ["the proxy did not start"])[0].split()))


def end(process: "subprocess.Popen[bytes]") -> None:
    """With its workers."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
