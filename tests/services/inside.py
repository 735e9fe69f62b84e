"""The main program of every process that `beside` starts, run in that service's folder."""

import runpy
import sys
from pathlib import Path

from oslo_utils import netutils
from steps import bind_with_qos_and_trunks
from table import SERVICES

# The harness's entry point for Neutron looks for this name in __main__.
mechanism_driver = bind_with_qos_and_trunks


def main(_marker, role, *arguments):
    # Finding the machine's own address would take a socket aimed beyond loopback.
    netutils.get_my_ipv4 = lambda: "127.0.0.1"
    netutils.get_my_ipv6 = lambda: "::1"
    [service] = [service for service in SERVICES if service.name == Path.cwd().name]
    service.adapt(service.harness)
    if role == "program":
        sys.argv = list(arguments)
        runpy.run_path(str(service.venv / "bin" / arguments[0]), run_name="__main__")
    else:
        service.harness.inside(role, *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
