"""`hotseat inventory` and `import`: what a real cloud has, brought into hotseat."""

import json
from pathlib import Path

import click

from hotseat.cli.options import cloud_option, home_command, parameter_pairs
from hotseat.cli.render.screen import Screen, count, diagnostics_json, plain
from hotseat.diagnostics import Problems
from hotseat.engine.files import write_private
from hotseat.engine.results.plans import change_view
from hotseat.engine.workspace import Workspace
from hotseat.store.model import LOCAL


@home_command()
@cloud_option
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save it here instead of printing it.",
)
def inventory(
    screen: Screen, workspace: Workspace, cloud_name: str | None, out: Path | None
) -> None:
    """Save a cloud's hosts and their use, to rehearse against.

    \b
      hotseat inventory --cloud production --out production.json
      hotseat plan shop.yaml --inventory production.json
    """
    from hotseat.engine.cloud.export import snapshot
    from hotseat.inventory.writer import to_json

    name = cloud_name or LOCAL
    copy = snapshot(workspace.cloud(name), with_things=name != LOCAL)
    document = to_json(copy)
    text = json.dumps(document, indent=2)
    if out is None:
        screen.answer(document, lambda: screen.write_exactly(text))
        return
    write_private(out, f"{text}\n")
    racks = len({host.rack for host in copy.hosts} - {None})
    said = f"Saved {count(len(copy.hosts), 'host')} in {count(racks, 'rack')} to {plain(out)}."
    screen.answer(document, lambda: screen.write(said))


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
