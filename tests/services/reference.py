"""The reference cloud's script as a module, and the folders and ports that go with it."""

import os
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

HERE = Path(__file__).resolve().parent
SHARED = Path(os.environ.get("SHARED") or HERE.parents[2] / "shared").resolve()
SCRIPT = SHARED / "reference/openstack-cloud"


def load_script():
    """Return a new copy each time, so that changing its globals affects no other."""
    if not SCRIPT.exists():
        sys.exit(f"beside: there is no {SCRIPT}; set SHARED")
    module = ModuleType("openstack_cloud")
    module.__file__ = str(SCRIPT)
    loader = SourceFileLoader(module.__name__, module.__file__)
    # An import would try to leave bytecode in the shared folder.
    exec(loader.source_to_code(SCRIPT.read_bytes(), SCRIPT), vars(module))
    return module


cloud = load_script()
Failure = cloud.Failure

VENV = cloud.CACHE / "hotseat-beside/venv"
STATE = VENV.with_name(f"state-{cloud.BASE_PORT}")

# Each begins with the name of its service.
LISTENERS = [
    *("barbican", "designate", "designate-mdns"),
    *("swift", "swift-account", "swift-container", "swift-object"),
    *("neutron", "glance", "manila", "aodh"),
    *("region-two-placement", "region-two-glance", "region-two-nova", "region-two-neutron"),
]
PORTS = {name: port for port, name in enumerate(LISTENERS, cloud.BASE_PORT + 50)}


def url(listener, path=""):
    return f"http://127.0.0.1:{PORTS[listener]}{path}"
