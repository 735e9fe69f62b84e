"""From a wish to checked properties, and from a container to the scope inside it.

A plan does this with unknown values, and the engine does it again with the real ones.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

from hotseat.address import ROOT
from hotseat.diagnostics import Problems
from hotseat.plan.graph import Node, Source
from hotseat.plan.scope import GroupScope, Scope, TemplateScope, Wish, World
from hotseat.plan.view import output_mark
from hotseat.resources.base import Properties, ResourceType
from hotseat.resources.container import Group
from hotseat.resources.groups.nested import RemoteStack
from hotseat.resources.record import Record
from hotseat.template.constraints import Directory
from hotseat.template.model import Template
from hotseat.template.parameters import bind_parameters, facade_values, pseudo_parameters
from hotseat.template.properties import check_properties
from hotseat.template.schema import Finding, Property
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
            kind.properties, values, findings, directory, hidden=wish.hidden
        )
    return wish.checked[kind.name]


def hidden_names(kind: ResourceType, wish: Wish, properties: Properties) -> list[str]:
    """For `Record.hidden`: the properties and attributes that hold secrets."""
    secret_properties, secret_attributes = _declared_secrets(kind)
    names = [name for name in (*wish.hidden, *secret_properties) if name in properties]
    if isinstance(wish.properties, dict) and any(name not in properties for name in wish.hidden):
        # A secret was given under an old name, and may now stand under any new one.
        names += [name for name in properties if name not in wish.properties]
    return [*dict.fromkeys(names), *secret_attributes]


@cache
def _declared_secrets(kind: ResourceType) -> tuple[list[str], list[str]]:
    def holds_secret(schema: Property) -> bool:
        inner = [*(schema.keys or {}).values(), *([schema.items] if schema.items else [])]
        return schema.secret or any(map(holds_secret, inner))

    return (
        [name for name, schema in kind.properties.items() if holds_secret(schema)],
        [output_mark(name) for name, attribute in kind.attributes.items() if attribute.secret],
    )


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
    hidden, prefix = list(wish.hidden), []
    if isinstance(kind, RemoteStack):
        given, prefix = properties["parameters"], ["parameters"]
        given = dict.fromkeys(template.parameters, UNKNOWN) if isinstance(given, Unknown) else given
        hidden = list(given) if hidden else []
    else:
        findings: list[Finding] = []
        given = facade_values(template, properties, findings)
        report(findings, node.source, problems)
    parameters = bind_parameters(
        template,
        given,
        world.environment.parameter_defaults,
        problems,
        directory=directory,
        hidden=hidden,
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
        hidden=hidden,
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
    own = [name for name in record.hidden if not name.startswith(output_mark(""))]
    secret = [name for name, known in scope.template.parameters.items() if known.hidden]
    # OS::Heat::Stack takes all its parameters in one property.
    own += [name for name in (*secret, "parameters") if secret and name in record.properties]
    record.hidden = [*dict.fromkeys(own), *map(output_mark, outputs.hidden)]
