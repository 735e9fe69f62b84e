"""`hotseat validate`."""

from dataclasses import replace

import click

from hotseat.cli.options import home_command, input_options
from hotseat.cli.render.screen import Screen, count, diagnostics_json, plain
from hotseat.diagnostics import InvalidInput, Severity
from hotseat.engine.files import load, read_file, read_file_or_url
from hotseat.engine.stacks.validate import validate
from hotseat.engine.workspace import Workspace


@home_command("validate")
@click.argument("template", type=click.Path(readable=False))
@input_options
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--offline", is_flag=True, help="Do not fetch templates or files by URL.")
def validate_template(
    screen: Screen,
    workspace: Workspace,
    template: str,
    environments: tuple[str, ...],
    parameters: dict[str, str],
    cloud_name: str | None,
    strict: bool,
    offline: bool,
) -> None:
    """Report every mistake in a template, with its line.

    Nested templates are checked too. Parameters may be left without a value.

    \b
      hotseat validate shop.yaml
      hotseat validate shop.yaml -e production.yaml --strict
    """
    goal = load(template, environments, parameters)
    fetch = read_file if offline else read_file_or_url
    plan, problems = validate(workspace, goal, fetch, cloud_name)
    warnings = [found for found in problems if found.severity is Severity.WARNING]
    if strict and warnings:
        raise InvalidInput(replace(found, severity=Severity.ERROR) for found in warnings)
    screen.diagnostics(problems)
    found = f"{count(len(plan.nodes), 'resource')}, {count(len(warnings), 'warning')}"
    screen.answer(
        {"valid": True, "resource_count": len(plan.nodes), **diagnostics_json(problems)},
        lambda: screen.write(f"{plain(template)} is valid: {found}."),
    )
