"""`hotseat import`."""

import click

from hotseat.cli.options import home_command, parameter_pairs
from hotseat.cli.render.screen import Screen, count, diagnostics_json, plain
from hotseat.diagnostics import Problems
from hotseat.engine.results.plans import change_view
from hotseat.engine.workspace import Workspace


@home_command("import")
@click.argument("name", metavar="STACK")
@click.option(
    "--cloud",
    "cloud_name",
    default="openstack",
    metavar="NAME",
    help="An entry of clouds.yaml. By default, the OS_* variables.",
)
@click.option(
    "-P",
    "--parameter",
    "secrets",
    multiple=True,
    metavar="KEY=VALUE",
    callback=parameter_pairs,
    help="The value that a hidden parameter has, since Heat does not show it.",
)
def import_(
    screen: Screen, workspace: Workspace, name: str, cloud_name: str, secrets: dict[str, str]
) -> None:
    """Take a stack over from a running Heat.

    Nothing is changed, in Heat or in the cloud. Deleting the stack in Heat would still delete its
    resources: docs/openstack.md says how to let go of it there.

    \b
      hotseat import shop --cloud production -P db_password=...
    """
    from hotseat.engine.stacks.import_ import import_stack
    from hotseat.engine.stacks.plan import propose
    from hotseat.engine.views.stack import stack_view

    problems = Problems()
    stack = import_stack(workspace, cloud_name, name, secrets, problems)
    changes = propose(workspace, stack, workspace.goal_of(stack)).changes
    for change in changes:
        problems.warn(
            None, f"{change.address} differs from its template: `up` would {change.action} it"
        )
    screen.diagnostics(problems)
    document = stack_view(workspace, stack)
    said = (
        f"Imported {plain(stack.name)}, with {count(len(document['resources']), 'resource')}. "
        "Do not update or delete it in Heat: that would still act on them."
    )
    listed = {"changes": [change_view(change) for change in changes]}
    screen.answer({**document, **listed, **diagnostics_json(problems)}, lambda: screen.write(said))
