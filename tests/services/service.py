"""What describes a service, and the harness that runs it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from reference import HERE, PORTS, SHARED, STATE, VENV, Failure, cloud, load_script, url


def nothing(_harness):
    pass


@dataclass
class Service:
    name: str
    endpoints: dict[str, str]  # URLs, by catalogue type
    settings: Callable  # returns {file: {section: {option: value}}}
    apis: dict[str, str] = field(default_factory=dict)  # listeners, by project
    workers: dict[str, list] = field(default_factory=dict)  # (module, file) pairs, by project
    databases: list[str] = field(default_factory=list)
    migrations: list[str] = field(default_factory=list)
    region: str = cloud.REGION
    venv: Path = VENV
    overrides: dict = field(default_factory=dict)  # further globals of the harness
    # These steps, like `settings`, are given the harness.
    prepare: Callable = nothing  # before its processes start
    adapt: Callable = nothing  # inside each of them
    finish: Callable = nothing  # once they are started; returns when the service is usable

    @cached_property
    def harness(self):
        """A copy of the reference script that has this service's folders, ports and programs.

        Its functions then write our settings, and start, watch and end our processes alone.
        """
        harness, folder = load_script(), STATE / self.name
        environment = harness.environment
        vars(harness).update(
            Failure=Failure,
            SELF=HERE / "inside.py",
            PYTHON=self.venv / "bin/python",
            STATE=folder,
            ETC=folder,  # It is also HOME, the one place where Barbican and Aodh look.
            DATA=folder / "data",
            LOGS=folder / "logs",
            RUN=folder / "run",
            PAUSED=folder / "run/paused",
            NUMA=folder / "data/numa",
            REGION=self.region,
            WORKERS=self.workers,
            environment=lambda: environment() | {"SHARED": str(SHARED)},
            stock_settings=harness.service_settings,
            service_settings=lambda: self.settings(harness),
            **self.overrides,
        )
        for project, listener in self.apis.items():
            harness.APIS.setdefault(project, (project, None, "", f"{project}.wsgi.api"))
            harness.PORTS[project] = PORTS[listener]
            harness.URLS[project] = url(listener)
        return harness


def command(harness, line):
    """Return the words that run a program of the service's venv, through inside.py."""
    return [harness.PYTHON, harness.SELF, "_inside", "program", *line.split()]


def run(harness, line):
    harness.run(line.split()[0], *command(harness, line))
