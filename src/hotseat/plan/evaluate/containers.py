"""From a definition to checked properties, and from a container to the scope inside it.

A plan does this with unknown values, and the engine does it again with the real ones.
"""

from collections.abc import Mapping
from typing import Any

from hotseat.address import ROOT
from hotseat.diagnostics import Problems
from hotseat.plan.definition import Definition
from hotseat.plan.evaluate.marking import take_as_secret
from hotseat.plan.evaluate.scope import EvalContext, GroupScope, Scope, TemplateScope
from hotseat.plan.evaluate.secrets import given_secrets, marked_outputs, output_mark
from hotseat.plan.graph import Node, Source
from hotseat.resources.base import Properties, ResourceType
from hotseat.resources.container import Group
from hotseat.resources.groups.nested import Enclosure
from hotseat.resources.record import Record, physical_name
from hotseat.template.constraints import Directory
from hotseat.template.model import Template
from hotseat.template.parameters import bind_parameters, facade_values, pseudo_parameters
from hotseat.template.properties import check_properties
from hotseat.template.schema import Finding
from hotseat.template.secrecy import derived, found_in, is_distinct
from hotseat.template.values import UNKNOWN, Unknown, Value


def checked_properties(
    resource_type: ResourceType,
    definition: Definition,
    findings: list[Finding],
    directory: Directory | None,
) -> dict[str, Any]:
    if resource_type.inert or isinstance(definition.properties, Unknown):
        return {}
    if resource_type.takes_anything:
        return definition.properties
    if resource_type.name not in definition.checked:
        values = resource_type.translate(definition.properties)
        definition.checked[resource_type.name] = check_properties(
            resource_type.properties, values, findings, directory, hidden=definition.secrets
        )
    return definition.checked[resource_type.name]


def report(findings: list[Finding], source: Source, problems: Problems) -> None:
    for found in findings:
        at = source.locate(found.path)
        problems.add(found.severity, at, found.message, found.hint, found.code)


def open_root(
    context: EvalContext,
    template: Template,
    parameters: Mapping[str, Value],
    stack_id: str,
    problems: Problems | None = None,
) -> TemplateScope:
    pseudo = pseudo_parameters(
        template,
        stack_name=context.stack_name,
        stack_id=stack_id,
        project_id=context.project_id,
    )
    return TemplateScope(context, ROOT, template, {**pseudo, **parameters}, problems=problems)


def open_scope(
    context: EvalContext,
    node: Node,
    record: Record,
    definition: Definition,
    properties: Properties,
    problems: Problems,
    directory: Directory | None = None,
) -> Scope:
    """The scope inside a container whose record, or expected record, is `record`."""
    resource_type, template = node.type, node.template
    if isinstance(resource_type, Group):
        at = node.source.location
        return GroupScope(
            context, node.address, resource_type, record.physical_id, properties, definition, at
        )
    assert template is not None
    prefix = []
    if isinstance(resource_type, Enclosure):
        given, holder = resource_type.parameters(properties), resource_type.parameters_in
        given = dict.fromkeys(template.parameters, UNKNOWN) if isinstance(given, Unknown) else given
        written, prefix = given, [holder] if holder else []
        held = definition.secrets.get(holder, set()) if holder else definition.all_secrets
        secrets = {name: found for name in given if (found := found_in(given[name], held))}
        # Its text is a property, with all that is written in it.
        defaults = [known.default for known in template.parameters.values() if known.hidden]
        context.view.secrets.written |= set(
            filter(is_distinct, definition.secrets.get(resource_type.source, ()))
        )
        take_as_secret(context.view, definition, defaults)
    else:
        findings: list[Finding] = []
        given = facade_values(template, properties, findings)
        report(findings, node.source, problems)
        written = properties
        secrets = {name: definition.secrets[name] for name in given if name in definition.secrets}
    for name, declared in template.parameters.items():
        if declared.hidden and name in written:
            take_as_secret(context.view, definition, written[name])
    parameters = bind_parameters(
        template,
        given,
        context.environment.parameter_defaults,
        problems,
        directory=directory,
        hidden=secrets,
        where=lambda name: node.source.locate([*prefix, name]),
    )
    pseudo = pseudo_parameters(
        template,
        stack_name=_nested_name(context, record),
        stack_id=str(record.physical_id),
        project_id=context.project_id,
    )
    return TemplateScope(
        context,
        node.address,
        template,
        pseudo | parameters,
        handed_down={
            name: derived(held, written[name], parameters.get(name))
            for name, held in secrets.items()
        },
        facade=definition,
        problems=problems,
    )


def _nested_name(context: EvalContext, record: Record) -> str:
    """A nested stack keeps its name through a rename or an import: its servers may bear it."""
    return record.data.get("stack_name") or physical_name(context.stack_name, record)


def note_outputs(record: Record, scope: TemplateScope) -> None:
    """Give a nested stack's record its outputs."""
    outputs = scope.outputs()
    record.attributes = outputs.values
    record.data = {
        "stack_name": _nested_name(scope.context, record),
        "output_errors": outputs.errors,
    }
    record.secrets = sorted({*given_secrets(record), *outputs.secrets} - {""})
    earlier = set(map(output_mark, marked_outputs(record)))
    own = [name for name in record.hidden if name not in earlier]
    secret = [name for name, known in scope.template.parameters.items() if known.hidden]
    # OS::Heat::Stack takes all its parameters in one property.
    own += [name for name in (*secret, "parameters") if secret and name in record.properties]
    record.hidden = [*dict.fromkeys(own), *map(output_mark, outputs.hidden)]
