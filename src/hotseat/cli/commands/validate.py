"""`hotseat validate`."""

import gc
from dataclasses import replace

import click

from hotseat.cli.options import command, input_options
from hotseat.cli.render.screen import Screen, count, diagnostics_json, plain
from hotseat.diagnostics import InvalidInput, Severity
from hotseat.engine.client.protocol import Client
from hotseat.engine.client.sources import Sources


@command("validate")
@click.argument("template", type=click.Path(readable=False))
@input_options
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--offline", is_flag=True, help="Do not fetch templates or files by URL.")
def validate_template(
    screen: Screen,
    client: Client,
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
    gc.disable()  # It ends too soon for garbage to pile up.
    try:
        sources = client.gather(Sources.named(template, environments, parameters, offline=offline))
        checked = client.clouds.validate(sources, cloud_name)
    finally:
        gc.freeze()  # There and back, all that was made counts as old, and is not looked at now.
        gc.unfreeze()
        gc.enable()
    size, problems = checked.resource_count, checked.diagnostics
    warnings = [found for found in problems if found.severity is Severity.WARNING]
    if strict and warnings:
        raise InvalidInput(replace(found, severity=Severity.ERROR) for found in warnings)
    screen.diagnostics(problems)
    found = f"{count(size, 'resource')}, {count(len(warnings), 'warning')}"
    screen.answer(
        {"valid": True, "resource_count": size, **diagnostics_json(problems)},
        lambda: screen.write(f"{plain(template)} is valid: {found}."),
    )
