"""The real Heat, in one process of its own, for the benchmarks that stand beside it."""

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


@dataclass(frozen=True)
class Heat:
    port: int
    pid: int
    client_settings: dict[str, str]


@contextmanager
def standalone_heat() -> Iterator[Heat]:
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
