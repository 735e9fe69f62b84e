"""The unit files use only commands, flags and variables that hotseat has."""

import re
import shlex
from string import Template

import click
import pytest

from hotseat.cli.main import hotseat as root
from support.shared import REPOSITORY

FOLDER = REPOSITORY / "examples" / "systemd"
UNITS = {file.name: file.read_text() for file in FOLDER.glob("*.service")}
VARIABLES = dict(re.findall(r"^#?(\w+)=(.*)", (FOLDER / "hotseat.env").read_text(), re.MULTILINE))


@pytest.mark.parametrize("unit", ["hotseat.service", "hotseat-worker@.service"])
def test_a_units_command_parses(unit):
    (line,) = re.findall(r"^ExecStart=\S+/hotseat (.*)", UNITS[unit], re.MULTILINE)
    name, *words = shlex.split(Template(line).substitute(VARIABLES, TLS_CERT=__file__))
    root.get_command(click.Context(root), name).make_context(name, words)


def test_each_variable_is_read_by_hotseat_or_by_a_command():
    units = "".join(UNITS.values())
    given = {*VARIABLES, *re.findall(r"^Environment=(\w+)", units, re.MULTILINE)}
    source = "".join(file.read_text() for file in (REPOSITORY / "src").rglob("*.py"))
    unknown = {name for name in given if f'"{name}"' not in source}
    assert unknown == set(re.findall(r"\$\{(\w+)\}", units))
