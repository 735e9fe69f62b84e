"""The real Heat, in one process of its own, for the benchmarks that stand beside it.

HEAT_PORT and HEAT_PID name one that runs on loopback, with no authentication and no stacks in the
project `admin`. Without them, one is started if the maintainers' launcher is at hand.
"""

import os
import shlex
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

SHARED = Path(os.environ.get("SHARED", Path(__file__).resolve().parents[2] / "shared"))
STANDALONE = SHARED / "reference" / "heat-standalone"
NO_HEAT = "there is no Heat to compare with: set HEAT_PORT and HEAT_PID"


@dataclass(frozen=True)
class Heat:
    port: int
    pid: int
    client_settings: dict[str, str]


def has_heat() -> bool:
    return "HEAT_PORT" in os.environ or STANDALONE.exists()


@contextmanager
def standalone_heat() -> Iterator[Heat]:
    if "HEAT_PORT" in os.environ:
        port = int(os.environ["HEAT_PORT"])
        client = {"OS_AUTH_TYPE": "none", "OS_ENDPOINT": f"http://127.0.0.1:{port}/v1/admin"}
        yield Heat(port, int(os.environ["HEAT_PID"]), client)
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as state:
        settings = {"HEAT_STANDALONE_PORT": str(port), "HEAT_STANDALONE_STATE": state}
        options = {"env": os.environ | settings, "check": True, "text": True}
        subprocess.run([STANDALONE, "start"], stdout=sys.stderr, **options)
        try:
            exports = subprocess.run([STANDALONE, "env"], capture_output=True, **options).stdout
            given = dict(word.split("=", 1) for word in shlex.split(exports) if "=" in word)
            del given["PATH"]
            yield Heat(port, int(Path(state, "heat.pid").read_text()), given)
        finally:
            subprocess.run([STANDALONE, "stop"], stdout=sys.stderr, **options)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
