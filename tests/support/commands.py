"""Every command that runs something, by its whole name, such as `cloud init`."""

import click

from hotseat.cli.main import hotseat


def _leaves(group, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from _leaves(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


COMMANDS = dict(_leaves(hotseat))
