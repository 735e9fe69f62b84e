"""A second engine and API on the reference Heat's database, with abandon and adopt enabled."""

import os
import signal
import socket
import subprocess
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import requests

from support.openstack import reference_environment
from support.service import eventually

# With the same topics, it would take work from the first engine.
_APART = """
import os
from heat.rpc import api, worker_api
from oslo_utils import netutils
api.ENGINE_TOPIC += os.environ["PORT"]
worker_api.TOPIC += os.environ["PORT"]
netutils.get_my_ipv4, netutils.get_my_ipv6 = (lambda: "127.0.0.1"), (lambda: "::1")
"""
_ENGINE = "os.setsid = lambda: None; from heat.cmd.engine import main; main()"
_API = """
from cheroot.wsgi import Server
from heat.wsgi.api import application
Server(("127.0.0.1", int(os.environ["PORT"])), application, timeout=600).start()
"""


@contextmanager
def permissive_heat(folder, may_abandon=True):
    """Gives its URL, as far as the project's id."""
    state = Path(reference_environment()["OS_CLIENT_CONFIG_FILE"]).parent
    name, own = f"heat-{uuid.uuid4().hex[:8]}", folder / "heat.conf"
    settings = {
        "host": name,
        "num_engine_workers": 1,
        "enable_stack_abandon": may_abandon,
        "enable_stack_adopt": True,
    }
    own.write_text("\n".join(["[DEFAULT]", *(f"{k} = {v}" for k, v in settings.items())]))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    files = [f"--config-file={file}" for file in (state / "etc/heat.conf", own)]
    with ExitStack() as running, (folder / "heat.log").open("w") as log:
        for program in (_ENGINE, _API):
            process = subprocess.Popen(
                [state.parent / "venv/bin/python", "-c", _APART + program, *files],
                env=os.environ | {"PORT": str(port), "PYTHONPATH": ""},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            running.callback(process.wait)
            running.callback(os.killpg, process.pid, signal.SIGKILL)
        eventually(lambda: _answers(f"http://127.0.0.1:{port}"), 120)
        yield f"http://127.0.0.1:{port}/v1"


def _answers(url):
    with suppress(requests.ConnectionError):
        return requests.get(url, timeout=30).ok
    return False
