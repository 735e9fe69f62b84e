"""Gives a node its type and the record that it would have, and refuses what may not be."""

from collections.abc import Iterator

from hotseat.diagnostics import Code, Severity, did_you_mean
from hotseat.plan.definition import Definition
from hotseat.plan.evaluate.containers import checked_properties, report
from hotseat.plan.evaluate.marking import declared_secrets, keep_former, mark, take_as_secret
from hotseat.plan.evaluate.records import NESTED
from hotseat.plan.evaluate.secrets import given_secrets
from hotseat.plan.expand.expansion import Expansion, Lineage
from hotseat.plan.graph import Action, Node
from hotseat.resources.base import Effect, Properties, ResourceType
from hotseat.resources.cloud_resource import CloudResource
from hotseat.resources.container import Container
from hotseat.resources.groups.nested import Enclosure
from hotseat.resources.record import id_from
from hotseat.resources.registry import find_type, type_names
from hotseat.template.constraints import Custom
from hotseat.template.parameters import facade_mismatch
from hotseat.template.paths import is_template_name, join
from hotseat.template.properties import conceal_secrets
from hotseat.template.schema import Finding
from hotseat.template.values import Unknown, is_known


def give_type(stack: Expansion, node: Node, written: str, lineage: Lineage) -> None:
    problems, at = stack.problems, node.source.type_location
    name = stack.context.environment.resolve(written, node.address, skip=lineage.files)
    node.planned.written_type, node.planned.type = written, name
    if not is_template_name(name):
        if resource_type := find_type(name):
            node.type = resource_type
        else:
            ways_out = "install a plug-in for it, or map it to OS::Heat::None in an environment"
            close = did_you_mean(name, type_names())
            hint = f"{close} Otherwise {ways_out}" if close else ways_out
            problems.error(at, f"unknown resource type {name!r}", hint, Code.UNKNOWN_TYPE, name)
        return
    node.planned.type = name = join(lineage.files[-1], name) if name == written else name
    if name in lineage.files:
        if not any(found.code is Code.SELF_INCLUSION for found in problems):
            problems.error(at, f"the template {written} includes itself", code=Code.SELF_INCLUSION)
        return
    named_at = stack.context.environment.files.get(name, at)
    with problems.included_from(node.source.location):
        node.template = stack.context.library.template(name, problems, named_at)
    if node.template:
        node.type = NESTED
        facade = None if is_template_name(written) else find_type(written)
        defaults = stack.context.environment.parameter_defaults
        if facade and (
            why := facade_mismatch(node.template, facade.properties, facade.attributes, defaults)
        ):
            problems.error(at, f"{name} cannot stand in for {written}: {why}")


def describe(stack: Expansion, node: Node, definition: Definition, lineage: Lineage) -> None:
    """Fill in the record that a new resource would have."""
    resource_type, planned = node.type, node.planned
    findings: list[Finding] = []
    planned.deletion_policy, planned.metadata = (
        definition.deletion_policy,
        definition.metadata or {},
    )
    if definition.external_id is not None:
        mark(planned, resource_type, definition, {})
        _describe_external(stack, node, definition)
        return
    shared = resource_type.name in definition.checked
    planned.properties = properties = checked_properties(
        resource_type, definition, findings, stack.names[stack.lookups.region]
    )
    mark(planned, resource_type, definition, properties)
    if node.record and given_secrets(node.record):
        keep_former(planned, node.record, stack.context.view.secrets)
    if declared := declared_secrets(resource_type, properties):
        take_as_secret(stack.context.view, definition, declared)
    if planned.secrets:
        stack.context.view.secrets.learn(planned.secrets)
    if isinstance(definition.properties, Unknown):
        return
    if not (shared or stack.request.lenient):
        findings += _left_empty(resource_type, properties)
    if not shared and not any_error(findings):
        findings += resource_type.check(properties, stack.lookups)
    if definition.deletion_policy == "Snapshot" and not resource_type.can_snapshot:
        findings.append(Finding([], f"{planned.written_type} has no Snapshot deletion_policy"))
    if definition.update_policy and not resource_type.update_policy and not resource_type.inert:
        findings.append(Finding([], f"{planned.written_type} takes no update_policy"))
    if findings:
        conceal_secrets(resource_type.properties, node.source.properties, node.source.prefix)
        report(findings, node.source, stack.problems)
    if any_error(findings):
        definition.checked.clear()
    elif isinstance(resource_type, Container):
        planned.physical_id = id_from(planned.token)
        if isinstance(resource_type, Enclosure):
            _describe_enclosure(stack, node, resource_type, lineage)
    else:
        planned.attributes = resource_type.predict(properties)


def _left_empty(resource_type: ResourceType, properties: Properties) -> Iterator[Finding]:
    """Heat lets an empty text or a null pass for what must name something, and fails later."""
    references = resource_type.references if isinstance(resource_type, CloudResource) else {}
    for name, value in properties.items():
        if value == "" and (schema := resource_type.properties.get(name)) and schema.required:
            is_checked = any(isinstance(one, Custom) for one in schema.constraints)
            if is_checked or name in references:
                yield Finding([name], f"the property {name!r} is required, and is empty")


def _describe_external(stack: Expansion, node: Node, definition: Definition) -> None:
    planned, location = node.planned, node.source.location
    kind = node.type.external_kind or node.type.kind
    if not isinstance(definition.external_id, str | int) or isinstance(node.type, Container):
        message = "external_id must be text that is known in advance, and no group or stack's"
        stack.problems.error(location, message)
        return
    planned.external, planned.physical_id = True, str(definition.external_id)
    if node.record and node.record.external and node.record.physical_id != planned.physical_id:
        stack.problems.error(location, "external_id cannot change", "rename the resource")
    if kind:
        found = stack.lookups.catalog.resolve(kind, planned.physical_id)
        if isinstance(found, dict):
            planned.attributes = node.type.attributes_of(found)
        else:
            stack.problems.error(location, f"external_id: {found}")


def _describe_enclosure(
    stack: Expansion, node: Node, resource_type: Enclosure, lineage: Lineage
) -> None:
    given, library = node.planned.properties, stack.context.library
    text, region = resource_type.template(given), resource_type.region(given)
    if not is_known([text, region]):
        node.deferred = "its template"
        return
    node.planned.region = stack.region_meant(region) if region else lineage.region
    if node.planned.region and region in given_secrets(node.planned):
        message = "a region's name cannot be a secret, since plans and maps show it"
        stack.problems.error(node.source.locate(["context", "region_name"]), message)
    is_unread = resource_type.is_at_url and text not in library.files
    if is_unread and (standing := stack.request.template_at(node.address)):
        library.files[text] = standing
    with stack.problems.included_from(node.source.location):
        name = f"{lineage.files[-1]}#{node.address.name}"
        node.template = (
            library.template(text, stack.problems, node.source.locate([resource_type.source]))
            if resource_type.is_at_url
            else library.inline(text, name, stack.problems)
        )
    if node.template is None:
        node.deferred = "its template"


def check_change(stack: Expansion, node: Node) -> None:
    """Refuse what the type or the environment forbids."""
    if not node.causes or node.record is None:
        return
    frozen = [name for name, schema in node.type.properties.items() if schema.immutable]
    if node.template and node.type is NESTED:
        frozen = [name for name, known in node.template.parameters.items() if known.immutable]
    for cause in node.causes:
        if not cause.property or not cause.certain or node.record.never_created:
            continue
        why = f"{cause.property} cannot be changed" if cause.property in frozen else None
        if not why and not node.replaces:
            old, new = node.record.properties, node.planned.properties
            why = node.type.refusal(cause.property, old, new)
            found = stack.state.unsettled.get(node.record.token)
            if found and cause.effect is not Effect.NONE and not stack.request.sizes:
                why = why or node.type.obstacle(cause.property, found)
        if why:
            stack.problems.error(node.source.locate([cause.property]), f"{node.address}: {why}")
    restricted = stack.context.environment.restricted_actions(node.address)
    if node.action in restricted and node.certain:
        why = ", ".join(c.property or c.note or "" for c in node.causes)
        message = f"restricted_actions forbids to {node.action} {node.address} ({why})"
        stack.problems.error(node.source.location, message)


def check_creation(stack: Expansion, node: Node) -> None:
    """Refuse what would fail to be made or changed, or to be rebuilt with other user data."""
    is_new = node.action in (Action.CREATE, Action.REPLACE) and not node.revives
    is_rebuilt = node.causes and any(c.property == "user_data" and c.effect for c in node.causes)
    if node.planned.external or stack.request.adopts:
        return
    asks_cloud = node.type.acts_on and (is_new or node.effect)
    findings = list(_beyond_the_cloud(stack, node)) if asks_cloud else []
    if (is_new or is_rebuilt) and not findings:
        findings += node.type.check_creation(node.planned, stack.lookups)
    report(findings, node.source, stack.problems)


def _beyond_the_cloud(stack: Expansion, node: Node) -> Iterator[Finding]:
    kind, lacks, what = node.type.acts_on, stack.lookups.lacks, node.planned.written_type
    if kind and (why := lacks(kind)):
        yield Finding([], f"{what} cannot be built here: {why}")
    elif kind and kind.spec.for_admins and (why := lacks("admin")):
        yield Finding([], f"{what} takes an admin, and {why}")


def any_error(findings: list[Finding]) -> bool:
    return bool(findings) and any(found.severity is Severity.ERROR for found in findings)
