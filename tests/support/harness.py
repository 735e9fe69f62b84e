"""Runs the `hotseat` command in this process, or in another, in a home of its own."""

import io
import json
import os
import signal
import subprocess
import sys
import textwrap
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from hotseat.cli.main import run
from hotseat.engine.home import HomeWorkspace

HEADER = "heat_template_version: 2021-04-16\n"


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


def hosts(racks=1, per_rack=3, *, zones=1, vcpus=8, **more):
    """An inventory with the flavors `small` (1 vCPU), `medium` (2) and `large` (4)."""
    sizes = {"small": 1, "medium": 2, "large": 4}
    return {
        "flavors": {
            name: {"vcpus": size, "ram_mb": 1024 * size, "disk_gb": 10}
            for name, size in sizes.items()
        },
        "hosts": [
            {"name": f"r{rack}h{host}", "rack": f"r{rack}", "zone": f"az{(rack - 1) % zones + 1}"}
            | {"vcpus": vcpus, "ram_mb": 1024 * vcpus, "disk_gb": 1000}
            for rack in range(1, racks + 1)
            for host in range(1, per_rack + 1)
        ],
        **more,
    }


class Hotseat:
    """The `hotseat` fixture sets the working directory and HOTSEAT_HOME for it."""

    def __init__(self, folder: Path):
        self.folder, self.home = folder, folder / ".home"

    def write(self, name, content):
        """Text is dedented, and anything else is written as JSON. Templates need no version."""
        if isinstance(content, str):
            text = textwrap.dedent(content).lstrip("\n")
            is_template = any(f"\n{key}:" in f"\n{text}" for key in ("resources", "outputs"))
            text = HEADER + text if is_template and "_version" not in text else text
        else:
            is_template = "resources" in content or "outputs" in content
            version = {"heat_template_version": "2021-04-16"} if is_template else {}
            text = json.dumps(version | content, indent=1)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return name

    def run(self, *words):
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            status = run([str(word) for word in words])
        return Result(status, out.getvalue(), err.getvalue())

    def json(self, *words, status=0):
        result = self.run(*words, "--json")
        assert result.status == status, result.stderr + result.stdout
        return result.json

    def start(self, *words):
        """Run the command in a process of its own, which the caller must end or wait for."""
        return subprocess.Popen(
            [sys.executable, "-m", "hotseat", *map(str, words)],
            cwd=self.folder,
            env={**os.environ, "HOTSEAT_HOME": str(self.home)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A shell's background jobs ignore Ctrl-C, and pass that on.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def cloud(self, inventory, *words):
        self.json("cloud", "init", "--inventory", self.write("hosts.json", inventory), *words)

    def plan(self, template, *words, stack="main", status=0):
        return self.json("plan", self.write(f"{stack}.yaml", template), *words, status=status)

    def up(self, template, *words, stack="main", status=0):
        file = self.write(f"{stack}.yaml", template)
        return self.json("up", file, "--yes", *words, status=status)

    def changes(self, template, *words, stack="main"):
        planned = self.plan(template, *words, stack=stack)["changes"]
        return {change["address"]: change["action"] for change in planned}

    def errors(self, template, *words):
        """The messages with which `validate` refuses a template."""
        file = self.write("main.yaml", template)
        return [
            error["message"] for error in self.json("validate", file, *words, status=2)["errors"]
        ]

    def resources(self, stack="main"):
        return {entry["address"]: entry for entry in self.json("show", stack)["resources"]}

    def hosts(self, stack="main"):
        return {at: entry["host"] for at, entry in self.resources(stack).items() if entry["host"]}

    def ids(self, stack="main"):
        return {at: entry["physical_id"] for at, entry in self.resources(stack).items()}

    def events(self, stack="main"):
        return self.json("events", stack)["events"]

    def objects(self, kind=None):
        found = self.json("cloud", "objects")["objects"]
        return [thing for thing in found if kind in (None, thing["kind"])]

    def is_untouched(self):
        """A server has made the home before any command runs."""
        if "HOTSEAT_SERVER" in os.environ:
            return not (self.json("list")["stacks"] or self.objects())
        return not self.home.exists()

    def workspace(self):
        """For reaching behind the command: to the store, or to `.local_cloud()`."""
        return HomeWorkspace.from_environment()
