"""Software configs and deployments: those made through the API, and those that stacks hold."""

import time
import uuid
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, Final

from hotseat.api.errors import BadRequest, Conflict, NotFound, NotSupported, TooLarge
from hotseat.api.heat.inspection import inspecting, may_inspect, only_to_look_at
from hotseat.api.heat.paths import full_paths
from hotseat.api.heat.queries import across_projects, page
from hotseat.api.heat.stacks import masked_properties
from hotseat.api.http.masking import MASK
from hotseat.api.http.request import Call
from hotseat.api.http.routing import Access
from hotseat.engine.software import (
    ProjectSoftware,
    Software,
    SoftwareKind,
    offer,
    offered_by,
    owners_of_software,
    stored_size,
)
from hotseat.engine.views.scopes import StackTree, holdings, resource_type_named
from hotseat.engine.views.stack import timestamp
from hotseat.plan.evaluate.records import View
from hotseat.plan.evaluate.secrets import given_secrets
from hotseat.resources.heat.configs import INPUT, SoftwareConfig
from hotseat.resources.record import Record, id_from
from hotseat.resources.signals.deployment import SoftwareDeployment
from hotseat.resources.signals.offers import in_order, offers_to
from hotseat.template.properties import check_properties
from hotseat.template.schema import ANY, LIST, MAP, Finding, Property
from hotseat.template.secrecy import masked

_CONFIG: Final = "Software Config"
_DEPLOYMENT: Final = "Deployment"
# A client fills in the inputs itself, and deploys the config that it has so derived.
_CONFIG_FIELDS = {
    **SoftwareConfig.properties,
    "inputs": Property(LIST, items=Property(MAP, keys={**INPUT, "value": Property(ANY)})),
}
_DEPLOYMENT_FIELDS = {
    "config_id": str,
    "input_values": dict,
    "output_values": dict,
    "action": str,
    "status": str,
    "status_reason": str,
}


def _own(call: Call, what: SoftwareKind) -> ProjectSoftware:
    return ProjectSoftware(call.workspace, what)


def _admit(call: Call) -> None:
    most = call.service.settings.limits.config_bytes_per_project
    if stored_size(call.workspace) + len(call.data) > most:
        raise TooLarge(f"a project's configs and deployments may hold at most {most:,} bytes")


def _keep(call: Call, what: SoftwareKind, fields: dict[str, Any]) -> dict[str, Any]:
    if _own(call, what).count() >= (most := call.service.settings.limits.configs_per_project):
        raise TooLarge(f"a project may have at most {most:,} {what.lower()}s")
    _admit(call)
    made: dict[str, Any] = {
        "id": str(uuid.uuid4()),
        "creation_time": timestamp(time.time()),
    } | fields
    _own(call, what).keep(made)
    return made


def _is_config(type_name: str) -> bool:
    resource_type = resource_type_named(type_name)
    return (
        resource_type is not None
        and resource_type.kind is None
        and "config" in resource_type.attributes
    )


def _is_deployment(type_name: str) -> bool:
    return isinstance(resource_type_named(type_name), SoftwareDeployment)


def _held(call: Call) -> Iterator[tuple[Record, View]]:
    for stack in call.stacks():
        types = {held.type for held in holdings(call.workspace, stack).values()}
        if wanted := {name for name in types if _is_config(name) or _is_deployment(name)}:
            view = StackTree(call.workspace, stack).view
            for record in view.records.values():
                if record.type in wanted and record.physical_id:
                    yield record, view
                elif "offer" in record.data:  # It waits for its server, and will have this id.
                    yield replace(record, physical_id=id_from(record.token)), view


def _attribute(call: Call, view: View, record: Record, name: str) -> Any:
    value = record.attributes.get(name)
    if call.caller.may_write:
        return value
    return masked(value, view.secrets_in(record, [name], value), MASK)


def _configs(call: Call) -> Iterator[Software]:
    yield from _own(call, _CONFIG).all()
    for record, view in _held(call):
        made, hidden = timestamp(record.created_at), () if call.caller.may_write else record.hidden
        if _is_config(record.type):
            given = masked_properties(record.properties, hidden)
            yield {
                "id": record.physical_id,
                "name": record.address,
                "group": given.get("group", "Heat::Ungrouped"),
                "config": _attribute(call, view, record, "config"),
                "inputs": given.get("inputs") or [],
                "outputs": given.get("outputs") or [],
                "options": given.get("options") or {},
                "creation_time": made,
            }
        elif "offer" in record.data and call.caller.may_write:
            yield record.data["offer"] | {"creation_time": made}


def _deployments(call: Call) -> Iterator[Software]:
    yield from _own(call, _DEPLOYMENT).all()
    for record, view in _held(call):
        if _is_deployment(record.type):
            secrets = () if call.caller.may_write else given_secrets(record)
            outputs = {name: _attribute(call, view, record, name) for name in record.attributes}
            yield {
                "id": record.physical_id,
                "server_id": masked(record.properties.get("server"), secrets, MASK),
                "config_id": record.data.get("offer", {}).get("id"),
                "input_values": masked(record.properties.get("input_values") or {}, secrets, MASK),
                "output_values": masked(outputs, secrets, MASK) or None,
                "action": record.verb,
                "status": record.state,
                "status_reason": record.reason,
                "creation_time": timestamp(record.created_at),
                "updated_time": timestamp(record.updated_at),
            }


def _visible(call: Call, what: SoftwareKind, *, everywhere: bool) -> Iterator[tuple[str, Software]]:
    """Each with its project, the caller's own first."""
    for seen_by in chain([call], _other_projects(call, what) if everywhere else ()):
        for one in _configs(seen_by) if what == _CONFIG else _deployments(seen_by):
            yield seen_by.caller.project, seen_by.discreet(one)


def _other_projects(call: Call, what: SoftwareKind) -> Iterator[Call]:
    owners = {stack.owner for stack in call.tenants.stacks()}
    owners |= owners_of_software(call.workspace, what)
    for owner in sorted(owners - {call.caller.project}):
        if may_inspect(call, owner):
            yield inspecting(call, owner)


def _find(call: Call, what: SoftwareKind, wanted: str) -> tuple[str, Software]:
    for project, one in _visible(call, what, everywhere=call.caller.is_admin):
        if one["id"] == wanted:
            return project, one
    raise NotFound(f"{what} with id {wanted} not found", "NotFound")


def _find_own(call: Call, what: SoftwareKind, wanted: str) -> Software:
    project, found = _find(call, what, wanted)
    if project != call.caller.project:
        raise only_to_look_at(f"{what} {wanted}", project)
    return found


def _changeable(call: Call, what: SoftwareKind, wanted: str) -> Software:
    found = _find_own(call, what, wanted)
    if not _own(call, what).has(wanted):
        raise NotSupported(f"{what} {wanted} is a stack's, and changes only with that stack.")
    return found


@full_paths.on("GET", "/software_configs")
def list_configs(call: Call) -> dict[str, Any]:
    found = [
        {name: one[name] for name in ("id", "name", "group", "creation_time")}
        | ({"project": project} if call.caller.is_admin else {})
        for project, one in _visible(call, _CONFIG, everywhere=across_projects(call))
    ]
    return {"software_configs": page(call, found, lambda config: str(config["id"]))}


@full_paths.on("POST", "/software_configs")
def create_config(call: Call) -> dict[str, Any]:
    findings: list[Finding] = []
    given = {name: call.body.get(name) for name in ("group", "inputs", "outputs", "options")}
    checked = check_properties(
        _CONFIG_FIELDS, {k: v for k, v in given.items() if v is not None}, findings
    )
    if findings:
        raise BadRequest("; ".join(found.message for found in findings), "StackValidationFailed")
    fields = {"name": call.optional("name", str), "config": call.body.get("config")}
    empty: dict[str, Any] = {"group": None, "inputs": [], "outputs": [], "options": {}}
    fields |= {name: checked.get(name) or nothing for name, nothing in empty.items()}
    return {"software_config": _keep(call, _CONFIG, fields)}


@full_paths.on("GET", "/software_configs/{config}")
def show_config(call: Call) -> dict[str, Any]:
    return {"software_config": _find(call, _CONFIG, call.path["config"])[1]}


@full_paths.on("DELETE", "/software_configs/{config}")
def delete_config(call: Call) -> None:
    config_id = _changeable(call, _CONFIG, call.path["config"])["id"]
    if any(one["config_id"] == config_id for one in _own(call, _DEPLOYMENT).all()):
        raise Conflict(f"a deployment uses the config {config_id}", "InvalidRestrictedAction")
    _own(call, _CONFIG).delete(config_id)


@full_paths.on("GET", "/software_deployments")
def list_deployments(call: Call) -> dict[str, Any]:
    server = call.query.get("server_id")
    found = _visible(call, _DEPLOYMENT, everywhere=across_projects(call))
    return {"software_deployments": [one for _, one in found if server in (None, one["server_id"])]}


def _given(call: Call) -> dict[str, Any]:
    given: dict[str, Any] = {n: call.optional(n, kind) for n, kind in _DEPLOYMENT_FIELDS.items()}
    return {name: value for name, value in given.items() if value is not None}


def _for_agent(call: Call, config_id: str) -> Software:
    """Heat's hooks stop at an input that has no `value`."""
    config = _find_own(call, _CONFIG, config_id)
    inputs = [{"value": one.get("default")} | one for one in config["inputs"]]
    return {**config, "inputs": inputs}


@full_paths.on("POST", "/software_deployments")
def create_deployment(call: Call) -> dict[str, Any]:
    needed = {name: call.required(name, str) for name in ("server_id", "config_id")}
    fields = {**dict.fromkeys(_DEPLOYMENT_FIELDS), "input_values": {}, **needed, **_given(call)}
    config = _for_agent(call, needed["config_id"])
    made = _keep(call, _DEPLOYMENT, fields)
    offer(call.workspace, made, config)
    return {"software_deployment": made}


@full_paths.on("GET", "/software_deployments/metadata/{server}", access=Access.WRITE)
def show_deployments_on(call: Call) -> dict[str, Any]:
    """Not for readers: the configs come with their inputs filled in."""
    server = call.path["server"]
    of_stacks = offers_to(server, (record for record, _ in _held(call)))
    own = offered_by(call.workspace, call.workspace.owner, server)
    return {"metadata": in_order([*of_stacks, *own])}


@full_paths.on("GET", "/software_deployments/{deployment}")
def show_deployment(call: Call) -> dict[str, Any]:
    return {"software_deployment": _find(call, _DEPLOYMENT, call.path["deployment"])[1]}


@full_paths.on("PUT", "/software_deployments/{deployment}")
def update_deployment(call: Call) -> dict[str, Any]:
    found, given = _changeable(call, _DEPLOYMENT, call.path["deployment"]), _given(call)
    _admit(call)
    changed = {**found, **given, "updated_time": timestamp(time.time())}
    if "config_id" in given:
        offer(call.workspace, changed, _for_agent(call, given["config_id"]))
    _own(call, _DEPLOYMENT).keep(changed)
    return {"software_deployment": changed}


@full_paths.on("DELETE", "/software_deployments/{deployment}")
def delete_deployment(call: Call) -> None:
    deployment = _changeable(call, _DEPLOYMENT, call.path["deployment"])
    offer(call.workspace, deployment, None)
    _own(call, _DEPLOYMENT).delete(deployment["id"])
