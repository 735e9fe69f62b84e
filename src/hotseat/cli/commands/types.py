"""`hotseat types`."""

import json
import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import asdict

import click

from hotseat.address import ROOT
from hotseat.cli.options import home_command
from hotseat.cli.render.screen import Screen, styled
from hotseat.diagnostics import InvalidInput, did_you_mean
from hotseat.engine.workspace import Workspace
from hotseat.resources import reference
from hotseat.resources.base import ResourceType
from hotseat.resources.editor_schema import editor_schema
from hotseat.resources.registry import find_type, type_names
from hotseat.template.environment import Environment


@home_command()
@click.argument("name", metavar="[TYPE]", required=False)
@click.option("--markdown", is_flag=True, help="Print the reference as Markdown.")
@click.option("--schema", is_flag=True, help="Print a JSON Schema of templates, for editors.")
def types(
    screen: Screen, workspace: Workspace, name: str | None, markdown: bool, schema: bool
) -> None:
    """List the resource types, or show one's properties.

    \b
      hotseat types
      hotseat types OS::Nova::Server
      hotseat types --schema > hot.schema.json
    """
    if markdown and schema:
        raise click.UsageError("give --markdown or --schema, not both")
    kinds = [_named(name)] if name else [kind for kind in map(find_type, type_names()) if kind]
    if schema:
        document = editor_schema(kinds)
        screen.answer(document, lambda: screen.write_exactly(json.dumps(document, indent=2)))
    elif markdown:
        page = reference.markdown(kinds)
        screen.answer({"markdown": page}, lambda: screen.write_exactly(page.rstrip()))
    elif name:
        entry = reference.entry_for(kinds[0])
        screen.answer(asdict(entry), lambda: _show(screen, entry))
    else:
        rows = [(kind.name, reference.summary_of(kind)) for kind in kinds]
        listed = [{"name": type_name, "summary": summary} for type_name, summary in rows]
        screen.answer({"types": listed}, lambda: _table(screen, ("TYPE", "WHAT IT IS"), rows))


def _named(name: str) -> ResourceType:
    if resource_type := find_type(Environment().resolve(name, ROOT)):
        return resource_type
    endings = [full for full in type_names() if full.lower().endswith(f"::{name.lower()}")]
    if len(endings) == 1:
        return _named(endings[0])
    hint = f"did you mean {' or '.join(endings)}?" if endings else did_you_mean(name, type_names())
    raise InvalidInput.because(f"there is no resource type {name!r}", hint=hint)


def _show(screen: Screen, entry: reference.TypeEntry) -> None:
    screen.write(styled(entry.name, bold=True), *entry.summary.splitlines())
    for header, rows in (
        (
            ("PROPERTY", "TYPE", "A CHANGE", "NOTES"),
            [(each.name, each.type, each.change, each.notes) for each in entry.properties],
        ),
        (
            ("UPDATE POLICY", "TYPE", "NOTES"),
            [(each.name, each.type, each.notes) for each in entry.update_policy],
        ),
        (("ATTRIBUTE", "NOTES"), list(entry.attributes.items())),
    ):
        if rows:
            screen.write()
            _table(screen, header, rows)


def _table(screen: Screen, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """On a terminal, the last column is wrapped to fit. In a pipe, a row stays one line."""
    columns = list(zip(header, *rows, strict=True))[:-1]
    taken = sum(max(map(len, column)) + 2 for column in columns)
    width = max(shutil.get_terminal_size(fallback=(10_000, 0)).columns - taken, 30)
    lines = []
    for *cells, notes in rows:
        first, *more = textwrap.wrap(notes.replace("`", ""), width) or [""]
        lines += [[*cells, first], *([*[""] * len(cells), line] for line in more)]
    screen.table(header, lines)
