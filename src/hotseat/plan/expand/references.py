"""Checks what one template's resources and outputs refer to, and puts the resources in order."""

from collections.abc import Collection, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from hotseat.diagnostics import Problems, Severity, did_you_mean
from hotseat.plan.evaluate.scope import TemplateScope
from hotseat.plan.graph import Node
from hotseat.resources.container import Group, ScalingGroup, asked_of_one
from hotseat.resources.groups.nested import NestedStack, RemoteStack
from hotseat.template.evaluation import Reference
from hotseat.template.model import ResourceDefinition
from hotseat.template.values import Path, Value


def expressions(definition: ResourceDefinition) -> list[Value]:
    parts = (definition.properties, definition.metadata, definition.update_policy)
    return [part for part in (*parts, definition.external_id) if part is not None]


def refuse_unknown(scope: TemplateScope, reference: Reference, problems: Problems) -> None:
    name = reference.resource
    if name in scope.template.resources:
        hint = "choose with `if` on the same condition"
        problems.error(reference.location, f"the condition of {name!r} is false", hint)
    else:
        close = did_you_mean(name, scope.template.resources)
        problems.error(reference.location, f"there is no resource {name!r}", close)


def in_order(
    scope: TemplateScope, needs: Mapping[str, Collection[str]], problems: Problems
) -> Sequence[str]:
    """Each name after those that it needs, and otherwise as written. Cycles are reported."""
    seen: set[str] = set()
    for name, needed in needs.items():
        if not seen.issuperset(needed):
            break
        seen.add(name)
    else:
        return list(needs)
    remaining = {name: set(needed) for name, needed in needs.items()}
    while True:
        try:
            return list(
                TopologicalSorter({n: sorted(r) for n, r in remaining.items()}).static_order()
            )
        except CycleError as error:
            cycle = error.args[1][::-1]
            location = scope.template.resources[cycle[0]].location
            problems.error(location, f"a dependency cycle: {' needs '.join(cycle)}")
            remaining[cycle[0]].discard(cycle[1])


def check_attribute(node: Node, reference: Reference, problems: Problems) -> None:
    if missing := _missing_attribute(node, reference.path or ()):
        name, owner, known, is_read = missing
        hint = did_you_mean(name, known) or f"it has {', '.join(known) or 'none'}"
        preface = "" if is_read else "once the group has members: "
        severity = Severity.ERROR if is_read else Severity.WARNING
        message = f"{preface}{owner} has no attribute {name!r}"
        problems.add(severity, reference.location, message, hint)


def _missing_attribute(
    node: Node, path: Path, is_read: bool = True
) -> tuple[str, str, list[str], bool] | None:
    """Its name, whose it should be, what that has, and whether there is a member to ask for it."""
    if not path or not isinstance(name := path[0], str) or name == "show":
        return None
    resource_type = node.type
    if isinstance(resource_type, Group):
        # Heat finds a scaling group's own unknown attributes only when it evaluates them.
        asked = resource_type.asked_of_members(name, path[1:])
        if (
            not asked
            and name.startswith("resource.")
            and not isinstance(resource_type, ScalingGroup)
        ):
            asked = asked_of_one(name, path[1:])
        # So it does with the outputs of a member that is a template.
        member = node.sample
        is_read = is_read and bool(node.members_or_sample)
        return (
            _missing_attribute(member, asked, is_read) if member and not member.template else None
        )
    known = list(resource_type.attributes)
    if isinstance(resource_type, NestedStack) and not isinstance(resource_type, RemoteStack):
        if name.startswith("resource.") or node.template is None:
            return None
        known = resource_type.attribute_names(node.template.outputs)
    elif resource_type.takes_anything or resource_type.has_open_attributes:
        return None
    return None if name in known else (name, node.planned.written_type, known, is_read)
