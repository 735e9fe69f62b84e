"""What a creation or an update would do. Nothing is touched."""

from collections.abc import Sequence
from typing import Any

from hotseat.address import Address
from hotseat.api.heat.paths import full_paths, links, on_stack, stack_url
from hotseat.api.heat.queries import flag
from hotseat.api.heat.stack_writes import plan_creation, plan_update
from hotseat.api.heat.stacks import (
    NO_OUTPUT_DESCRIPTION,
    masked_properties,
    parameters_json,
    settings_json,
)
from hotseat.api.http.masking import MASK
from hotseat.api.http.request import Call
from hotseat.engine.views.scopes import ScopeView, StackTree, resource_type_named
from hotseat.engine.views.stack import timestamp
from hotseat.plan.evaluate.secrets import given_secrets, shown_id
from hotseat.plan.graph import Action, Node
from hotseat.resources.container import Container
from hotseat.resources.record import Record
from hotseat.template.secrecy import masked
from hotseat.template.values import Unknown

_NO_ID = "None"
"""What Heat gives as the id of a stack that does not exist."""
_HEADINGS = {
    Action.KEEP: "unchanged",
    Action.CREATE: "added",
    Action.UPDATE: "updated",
    Action.REPLACE: "replaced",
    Action.DELETE: "deleted",
}


@full_paths.on("POST", "/stacks/preview")
def preview_creation(call: Call) -> dict[str, Any]:
    call.admit(proposal := plan_creation(call))
    stack, plan, template = proposal.stack, proposal.plan, proposal.plan.template
    pseudo = {"stack_name": stack.name, "stack_id": _NO_ID, "project_id": stack.project_id}
    outputs = [
        {"output_key": name, "description": output.description or NO_OUTPUT_DESCRIPTION}
        for name, output in template.outputs.items()
    ]
    preview = _Preview(call, StackTree(call.workspace, stack), plan.nodes)
    shown = settings_json(proposal.options, template.description) | {
        "id": _NO_ID,
        "stack_name": stack.name,
        "links": links(self=stack_url(call, stack.name, _NO_ID)),
        **dict.fromkeys(("creation_time", "updated_time", "deletion_time", "parent")),
        "stack_owner": call.caller.user,
        "stack_user_project_id": None,
        "tags": proposal.options.tags,
        "parameters": parameters_json(template, plan.parameters, plan.hidden_parameters, pseudo),
        "outputs": [output | {"output_value": None} for output in outputs],
        "resources": preview.nested(plan.roots),
    }
    return {"stack": shown}


@on_stack("PUT", "/preview")
@on_stack("PATCH", "/preview")
def preview_update(call: Call, scope: ScopeView) -> dict[str, Any]:
    call.admit(proposal := plan_update(call, scope))
    plan, deep = proposal.plan, flag(call, "show_nested")
    preview = _Preview(call, scope.tree, plan.nodes)
    changes: dict[str, list[Any]] = {heading: [] for heading in _HEADINGS.values()}
    for node in plan.nodes if deep else plan.roots:
        changes[_HEADINGS[node.action]].append(preview.resource(node.planned, node.record))
    for record in plan.removed:
        if not record.retired and (deep or not record.address.parent):
            changes["deleted"].append(preview.resource(record, record))
    return {"resource_changes": changes}


class _Preview:
    def __init__(self, call: Call, tree: StackTree, nodes: Sequence[Node]) -> None:
        self._project, self._tree = call.path["project"], tree
        self._required_by: dict[Address, list[str]] = {}
        for node in nodes:
            for needed in node.after:
                if needed.parent == node.address.parent:
                    self._required_by.setdefault(needed, []).append(node.address.name)

    def nested(self, nodes: Sequence[Node]) -> list[Any]:
        """Heat gives a nested stack as the list of its resources."""
        return [
            self.nested(node.children)
            if isinstance(node.type, Container) and not node.deferred
            else self.resource(node.planned, None)
            for node in nodes
        ]

    def resource(self, planned: Record, standing: Record | None) -> dict[str, Any]:
        address, resource_type = planned.address, resource_type_named(planned.type)
        stack_name, stack_id = self._holder(address.parent)
        identity = {"tenant": self._project, "stack_name": stack_name, "stack_id": stack_id}
        properties = dict.fromkeys(resource_type.properties if resource_type else ()) | _known(
            planned.properties
        )
        shown = {
            "resource_name": address.name,
            "resource_type": planned.written_type,
            "resource_action": standing.verb if standing else "INIT",
            "resource_status": standing.state if standing else "COMPLETE",
            "resource_status_reason": "",
            "physical_resource_id": (standing and shown_id(standing, MASK)) or "",
            "creation_time": timestamp(standing.created_at) if standing else None,
            "updated_time": timestamp(standing.updated_at) if standing else None,
            "description": "",
            "resource_identity": identity | {"path": f"/resources/{address.name}"},
            "stack_identity": identity | {"path": ""},
            "stack_name": stack_name,
            "required_by": self._required_by.get(address, []),
            "metadata": masked(_known(planned.metadata), given_secrets(planned), MASK),
            "attributes": dict.fromkeys(resource_type.attributes if resource_type else ()),
            "properties": masked_properties(properties, planned.hidden),
        }
        return shown | ({"parent_resource": address.parent.name} if address.parent else {})

    def _holder(self, address: Address) -> tuple[str, str]:
        stack = self._tree.stack
        if stack.revision and (not address or self._tree.view.exists(address)):
            scope = ScopeView(self._tree, address)
            return scope.name, scope.id
        return "-".join(filter(None, [stack.name, *address.split("/")])), _NO_ID


def _known(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _known(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_known, value))
    return None if isinstance(value, Unknown) else value
