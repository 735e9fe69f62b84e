"""From a wish to checked properties, and from a container to the scope inside it.

A plan does this with unknown values, and the engine does it again with the real ones.
"""

from collections.abc import Mapping
from typing import Any

from hotseat.address import ROOT
from hotseat.diagnostics import Problems
from hotseat.plan.graph import Node, Source
from hotseat.plan.marking import take_as_secret
from hotseat.plan.marks import given_secrets, marked_outputs, output_mark
from hotseat.plan.scope import GroupScope, Scope, TemplateScope, Wish, World
from hotseat.resources.base import Properties, ResourceType
from hotseat.resources.container import Group
from hotseat.resources.groups.nested import RemoteStack
from hotseat.resources.record import Record
from hotseat.template.constraints import Directory
from hotseat.template.model import Template
from hotseat.template.parameters import bind_parameters, facade_values, pseudo_parameters
from hotseat.template.properties import check_properties
from hotseat.template.schema import Finding
from hotseat.template.secrecy import derived, found_in, is_distinct
from hotseat.template.values import UNKNOWN, Unknown, Value


def physical_name(stack_name: str, record: Record) -> str:
    suffix = f"-{record.token[:8]}"
    return f"{stack_name}-{record.address.replace('/', '-')}"[: 255 - len(suffix)] + suffix


def checked_properties(
    kind: ResourceType, wish: Wish, findings: list[Finding], directory: Directory | None
) -> dict[str, Any]:
    if kind.inert or isinstance(wish.properties, Unknown):
        return {}
    if kind.takes_anything:
        return wish.properties
    if kind.name not in wish.checked:
        values = kind.translate(wish.properties)
        wish.checked[kind.name] = check_properties(
            kind.properties, values, findings, directory, hidden=wish.secrets
        )
    return wish.checked[kind.name]


def report(findings: list[Finding], source: Source, problems: Problems) -> None:
    for found in findings:
        problems.add(found.severity, source.locate(found.path), found.message, found.hint)


def open_root(
    world: World,
    template: Template,
    parameters: Mapping[str, Value],
    stack_id: str,
    problems: Problems | None = None,
) -> TemplateScope:
    pseudo = pseudo_parameters(
        template,
        stack_name=world.stack_name,
        stack_id=stack_id,
        project_id=world.project_id,
    )
    return TemplateScope(world, ROOT, template, {**pseudo, **parameters}, problems=problems)


def open_scope(
    world: World,
    node: Node,
    record: Record,
    wish: Wish,
    properties: Properties,
    problems: Problems,
    directory: Directory | None = None,
) -> Scope:
    """The scope inside a container whose record, or expected record, is `record`."""
    kind, template = node.type, node.template
    if isinstance(kind, Group):
        at = node.source.location
        return GroupScope(world, node.address, kind, record.physical_id, properties, wish, at)
    assert template is not None
    prefix = []
    if isinstance(kind, RemoteStack):
        given, prefix = properties["parameters"], ["parameters"]
        given = dict.fromkeys(template.parameters, UNKNOWN) if isinstance(given, Unknown) else given
        written, held = given, wish.secrets.get("parameters", set())
        secrets = {name: found for name in given if (found := found_in(given[name], held))}
        # Its text is a property, with all that is written in it.
        defaults = [known.default for known in template.parameters.values() if known.hidden]
        world.view.secrets.written |= set(filter(is_distinct, wish.secrets.get("template", ())))
        take_as_secret(world.view, wish, defaults)
    else:
        findings: list[Finding] = []
        given = facade_values(template, properties, findings)
        report(findings, node.source, problems)
        written = properties
        secrets = {name: wish.secrets[name] for name in given if name in wish.secrets}
    for name, declared in template.parameters.items():
        if declared.hidden and name in written:
            take_as_secret(world.view, wish, written[name])
    parameters = bind_parameters(
        template,
        given,
        world.environment.parameter_defaults,
        problems,
        directory=directory,
        hidden=secrets,
        where=lambda name: node.source.locate([*prefix, name]),
    )
    pseudo = pseudo_parameters(
        template,
        stack_name=_nested_name(world, record),
        stack_id=str(record.physical_id),
        project_id=world.project_id,
    )
    return TemplateScope(
        world,
        node.address,
        template,
        pseudo | parameters,
        handed_down={
            name: derived(held, written[name], parameters.get(name))
            for name, held in secrets.items()
        },
        facade=wish,
        problems=problems,
    )


def _nested_name(world: World, record: Record) -> str:
    """A nested stack keeps its name through a rename or an import: its servers may bear it."""
    return record.data.get("stack_name") or physical_name(world.stack_name, record)


def note_outputs(record: Record, scope: TemplateScope) -> None:
    """Give a nested stack's record its outputs."""
    outputs = scope.outputs()
    record.attributes = outputs.values
    record.data = {
        "stack_name": _nested_name(scope.world, record),
        "output_errors": outputs.errors,
    }
    record.secrets = sorted({*given_secrets(record), *outputs.secrets} - {""})
    earlier = set(map(output_mark, marked_outputs(record)))
    own = [name for name in record.hidden if name not in earlier]
    secret = [name for name, known in scope.template.parameters.items() if known.hidden]
    # OS::Heat::Stack takes all its parameters in one property.
    own += [name for name in (*secret, "parameters") if secret and name in record.properties]
    record.hidden = [*dict.fromkeys(own), *map(output_mark, outputs.hidden)]
