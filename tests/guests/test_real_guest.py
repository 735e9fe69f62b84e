"""A Debian guest boots under QEMU from the user data that hotseat gives. See .ci/checks/guest."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.guests import building, user_data
from support.stacks import eventually

IMAGE = Path(os.environ.get("GUEST_IMAGE", ""))
HERE = Path(__file__).parent
HOTSEAT = "10.0.2.100"
"""The one address that the guest can reach. QEMU passes it on to the listener on loopback."""
BOOT_SECONDS = 900

pytestmark = [
    pytest.mark.system,
    pytest.mark.skipif("GUEST_IMAGE" not in os.environ, reason=".ci/checks/guest builds the image"),
]


@pytest.fixture
def outputs_of(hotseat, monkeypatch):
    """Brings a template up, with a real guest as its server `guest`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        listener = f"127.0.0.1:{probe.getsockname()[1]}"
    monkeypatch.setenv("HOTSEAT_SIGNAL_LISTEN", listener)
    monkeypatch.setenv("HOTSEAT_SIGNAL_URL", f"http://{HOTSEAT}")

    def outputs(name):
        with (
            building(hotseat, (HERE / name).read_text()) as built,
            booted(hotseat.folder, user_data(hotseat, "guest"), listener) as qemu,
        ):
            eventually(lambda: built.done() or qemu.poll() is not None, BOOT_SECONDS)
            stack = built.result(0)
        assert stack.status == "CREATE_COMPLETE", stack.reason
        return stack.outputs

    return outputs


@contextmanager
def booted(folder, text, listener):
    (folder / "user-data").write_bytes(text.encode())
    (folder / "meta-data").write_text("instance-id: guest\nlocal-hostname: guest\n")
    seed = "genisoimage -quiet -rock -volid cidata -output seed.iso user-data meta-data"
    subprocess.run(seed.split(), cwd=folder, check=True)
    forward = f"tcp:{HOTSEAT}:80-cmd:socat -t 30 STDIO TCP:{listener}"
    options = {
        "-accel": "tcg",
        "-smp": "1",
        "-m": "1024",
        "-display": "none",
        "-serial": "file:console.log",
        "-kernel": IMAGE / "kernel",
        "-initrd": IMAGE / "initrd",
        "-append": "root=/dev/vda rw console=ttyS0 quiet",
        "-netdev": f"user,id=only,restrict=on,ipv6=off,guestfwd={forward}",
        "-device": "virtio-net-pci,netdev=only,romfile=",
    }
    command = ["qemu-system-x86_64", "-nodefaults", "-snapshot"]
    command += [word for option in options.items() for word in option]
    for disk in (IMAGE / "disk", "seed.iso"):
        command += ["-drive", f"file={disk},format=raw,if=virtio"]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL) as qemu:
        try:
            yield qemu
        finally:
            qemu.kill()
            print((folder / "console.log").read_text(errors="replace"))


def test_a_raw_script_signals_its_wait_condition(outputs_of):
    assert json.loads(outputs_of("raw.yaml")["said"]) == {"1": "Debian, with 0 gateways"}


def test_cfn_init_applies_the_metadata_and_cfn_signal_reports(outputs_of):
    assert json.loads(outputs_of("cfn_tools.yaml")["said"]) == {"guest": "from cfn-init, café"}


def test_the_agent_runs_deployments_in_order_and_returns_their_outputs(outputs_of):
    outputs = outputs_of("software_config.yaml")
    assert json.loads(outputs["said"]) == {"1": "from cloud-config, café"}
    assert outputs["result"] == 'silent, 80, ["a", "b"], <>, main, polling_interval = 3'
