"""Software deployments: a config that the agent on a server fetches, applies and reports on."""

import time
import uuid
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.clouds.statuses import condition
from hotseat.diagnostics import Severity
from hotseat.resources.base import BadAttribute, Lookups, Properties, ResourceType
from hotseat.resources.cloud_resource import entries
from hotseat.resources.heat.configs import typed_default
from hotseat.resources.record import Record, Verb
from hotseat.resources.registry import find_type
from hotseat.resources.signals.agent import DEPLOYED, GIVE_AGENT, has_lost_agent, has_no_agent
from hotseat.resources.signals.offers import FETCHED
from hotseat.resources.signals.waits import REHEARSE, TRANSPORTS, check_transport
from hotseat.resources.step import Polling, ResourceFailed, Step
from hotseat.template.constraints import AllowedValues
from hotseat.template.schema import LIST, MAP, STRING, Attribute, Finding, Property
from hotseat.template.values import UNKNOWN, Path, Unknown, Value, select

REPORT_MINUTES = 50
LOOK_SECONDS = 15.0
"""How often a wait for a report looks at the server."""
DELETE_SECONDS = 300
"""How long a DELETE action is waited for."""
RESULTS = ("deploy_stdout", "deploy_stderr", "deploy_status_code")
_ACTIONS = ("CREATE", "UPDATE", "DELETE", "SUSPEND", "RESUME")
_COMPONENT = "component"
_MAX_QUOTED = 300


class SoftwareDeployment(ResourceType):
    """Applies a config on a server, and waits for the server's report.

    Its data holds the `config` as it was read, and the `offer`: that config with its inputs filled
    in, under an id that is new for each action, which is how an agent knows to run it again.
    """

    name = "OS::Heat::SoftwareDeployment"
    takes_signals = True
    has_open_attributes = True
    properties = {
        "config": Property(STRING, "A config of this stack.", updatable=True),
        "server": Property(STRING, "The server's id.", required=True),
        "input_values": Property(MAP, "Values for the config's inputs.", updatable=True),
        "actions": Property(
            LIST,
            "When the config is applied.",
            default=["CREATE", "UPDATE"],
            updatable=True,
            constraints=(AllowedValues(_ACTIONS),),
        ),
        "name": Property(
            STRING,
            "Deployments run in the order of their names, or else of their configs' names.",
            updatable=True,
        ),
        "signal_transport": Property(
            STRING,
            "All but NO_SIGNAL give the agent a URL, and wait for its report.",
            default="CFN_SIGNAL",
            constraints=(AllowedValues(TRANSPORTS),),
        ),
    }
    attributes = dict.fromkeys(
        RESULTS, Attribute("As the server reported it.", changes_with=tuple(properties))
    )

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from check_transport(properties)
        config = lookups.lookup(properties.get("config"))
        if config and (kind := find_type(config.type)) and kind.kind:
            yield Finding(["config"], f"{config.address} is no software config")
        server = lookups.lookup(properties["server"])
        kind = find_type(server.type) if server else None
        if server and kind and kind.kind is Kind.SERVER and has_no_agent(server.properties):
            message = f"no agent on {server.address} is told where to fetch its deployments"
            yield Finding(["server"], message, GIVE_AGENT, Severity.WARNING)

    def attribute(self, record: Record, name: str, path: Path) -> Value:
        """The config's outputs are attributes too."""
        if "config" not in record.data or isinstance(record.attributes.get(RESULTS[0]), Unknown):
            return UNKNOWN
        outputs = [output["name"] for output in record.data["config"]["outputs"]]
        if name not in (*RESULTS, *outputs):
            raise BadAttribute(f"the config of {record.address!r} has no output {name!r}")
        return select(record.attributes.get(name), path)

    def render(self, config: Value, inputs: Mapping[str, Value], properties: Properties) -> Value:
        """The config as the server gets it."""
        return config

    async def create(self, step: Step) -> None:
        step.record.data["config"] = _read_config(step)
        await self._act(step, Verb.CREATE)

    async def update(self, step: Step, changed: Collection[str]) -> None:
        record, config = step.record, _read_config(step)
        before = _inputs(record.data["config"], record.properties)
        renewing = any(
            one.get("replace_on_change") and select(before, [name, "value"]) != one["value"]
            for name, one in _inputs(config, step.properties).items()
        )
        if renewing:
            await self._act(step, Verb.DELETE, record.properties)
        record.data["config"] = config
        await self._act(step, Verb.CREATE if renewing else Verb.UPDATE)

    async def delete(self, step: Step) -> None:
        if "config" in step.record.data:
            await self._act(step, Verb.DELETE)

    async def suspend(self, step: Step) -> None:
        await self._act(step, Verb.SUSPEND)

    async def resume(self, step: Step) -> None:
        await self._act(step, Verb.RESUME)

    async def _act(self, step: Step, action: Verb, properties: Properties | None = None) -> None:
        record, properties = step.record, properties or step.properties
        if action not in _actions(properties, record.data["config"]):
            return
        await self._offer(step, action, properties)
        report = await _outcome(step, action, properties)
        del record.data["reports_before"]
        step.use_up_signals()
        outputs = record.data["config"]["outputs"]
        names = (*RESULTS, *(output["name"] for output in outputs))
        record.attributes = {name: report.get(name) for name in names}
        if failure := _failure(report, outputs):
            record.data["failed_action"] = action
            again = "; deleting again skips the action" if action is Verb.DELETE else ""
            raise ResourceFailed(f"its {action} action failed: {failure}{again}")

    async def _offer(self, step: Step, action: Verb, properties: Properties) -> None:
        """Publish the action. An interrupted run finds its offer there, and keeps it."""
        record, config = step.record, step.record.data["config"]
        inputs = _inputs(config, properties)
        for name, value in (await _context(step, action, properties)).items():
            inputs[name] = {"name": name, "type": "String", "value": value}
        values = {name: one["value"] for name, one in inputs.items()}
        offer = config | {
            "name": properties.get("name") or config.get("name") or step.name,
            "config": self.render(config["config"], values, properties),
            "inputs": list(inputs.values()),
        }
        earlier = record.data.get("offer", {})
        if "reports_before" in record.data and earlier == offer | {"id": earlier.get("id")}:
            return
        reports_before = len(await step.signals(record, 0, 0)) if earlier else 0
        record.data |= {
            "unanswered": "reports_before" in record.data,
            "offer": offer | {"id": str(uuid.uuid4())},
            "server_id": properties["server"],
            "reports_before": reports_before,
        }
        await step.save()


def _read_config(step: Step) -> dict[str, Any]:
    reference = step.properties.get("config")
    found = step.lookup(reference) if reference else None
    if reference and (found is None or "config" not in found.attributes):
        raise ResourceFailed(f"its config, {reference}, is no software config of this stack")
    given = found.properties if found else {}
    return {
        "name": step.name_of(found) if found else None,
        "group": _COMPONENT if "configs" in given else given.get("group", "Heat::Ungrouped"),
        "config": (found.attributes["config"] if found else None) or "",
        "options": given.get("options") or {},
        "inputs": entries(given.get("inputs")),
        "outputs": entries(given.get("outputs")),
    }


def _actions(properties: Properties, config: Mapping[str, Any]) -> Collection[str]:
    if config["group"] == _COMPONENT and (parts := entries(select(config, ["config", "configs"]))):
        return [action for part in parts for action in part.get("actions", ())]
    return list(properties["actions"])


def _inputs(config: Mapping[str, Any], properties: Properties) -> dict[str, dict[str, Any]]:
    """By name, the declared inputs and then any others that are given, each with its value."""
    inputs = {one["name"]: one | {"value": _default(one)} for one in config["inputs"]}
    for name, value in (properties.get("input_values") or {}).items():
        inputs[name] = inputs.get(name, {"name": name, "type": "String"}) | {"value": value}
    return inputs


def _default(declared: Properties) -> Value:
    try:
        return typed_default(declared)
    except ValueError:  # The plan has warned of it.
        return declared["default"]


async def _context(step: Step, action: Verb, properties: Properties) -> dict[str, str]:
    """The inputs that Heat's agents expect beside the config's own."""
    context = {
        "deploy_server_id": properties["server"],
        "deploy_action": str(action),
        "deploy_stack_id": "/".join(step.enclosing_stack()),
        "deploy_resource_name": step.record.address.name,
        "deploy_signal_transport": "NO_SIGNAL",
    }
    if properties["signal_transport"] == "NO_SIGNAL":
        return context
    return context | {
        "deploy_signal_transport": "CFN_SIGNAL",
        "deploy_signal_id": await step.signal_url(),
        "deploy_signal_verb": "POST",
    }


def _server_name(step: Step) -> str:
    server = step.lookup(step.record.data["server_id"])
    return server.address if server else f"the server {step.record.data['server_id']}"


async def _outcome(step: Step, action: Verb, properties: Properties) -> dict[str, Any]:
    """What the agent reports on the action that is on offer."""
    is_silent = properties["signal_transport"] == "NO_SIGNAL"
    if step.assume_signals:
        step.note(f"assuming that its {action} action succeeds")
        return {} if is_silent else dict(zip(RESULTS, ("", "", 0), strict=True))
    polling = await step.answer_agent(properties["server"])
    # Heat does not wait without a signal. But an offer must stand, and be served, until the agent
    # has it, and the offer of a DELETE action goes with its deployment.
    will_be_served = polling is Polling.ALWAYS and action is not Verb.DELETE
    if is_silent and (will_be_served or polling is Polling.NEVER):
        return {}
    deed = "fetch" if is_silent else "report on"
    if action is Verb.DELETE:
        return await _await_farewell(step, deed)
    return await _await_agent(step, f"{deed} {action}")


async def _await_report(step: Step, seconds: float) -> dict[str, Any] | None:
    record, deadline = step.record, time.monotonic() + seconds
    seen, offer_id = record.data["reports_before"], record.data["offer"]["id"]
    while sent := (await step.signals(record, seen, deadline - time.monotonic()))[seen:]:
        for report in (one if isinstance(one, dict) else {} for one in sent):
            if report.get(FETCHED, offer_id) == offer_id:  # Else it is of an earlier offer.
                return report
        seen += len(sent)
    return None


async def _await_agent(step: Step, deed: str) -> dict[str, Any]:
    """A server that has vanished or broken down will never answer."""
    server, seconds = _server_name(step), step.patience(REPORT_MINUTES)
    server_id, deadline = step.record.data["server_id"], time.monotonic() + seconds
    # The id may be that of a machine which Nova does not know, such as a deployed server.
    own = step.lookup(server_id)
    was_there = own is not None and any(part.kind == Kind.SERVER for part in own.parts.values())
    with step.waiting(f"for {server} to {deed}; {REHEARSE} it", at_once=True):
        while (report := await _await_report(step, LOOK_SECONDS)) is None:
            found = await step.read(Kind.SERVER, server_id)
            if was_there and (found is None or found.get("status") == "ERROR"):
                why = condition(found) if found else "it has vanished"
                raise ResourceFailed(f"{server} cannot {deed}: {why}")
            if time.monotonic() > deadline:
                late = f"{server} did not {deed} within {seconds / 60:g} minutes"
                raise ResourceFailed(f"{late}; --timeout allows more")
            was_there = found is not None
    return report


async def _await_farewell(step: Step, deed: str) -> dict[str, Any]:
    """The report on a DELETE action. A server that cannot give one does not hold a deletion up."""
    data = step.record.data
    server, own = await step.read(Kind.SERVER, data["server_id"]), step.lookup(data["server_id"])
    if data.get("failed_action") == Verb.DELETE:
        why = "it failed before"
    elif select(server, ["status"]) != "ACTIVE" and not (own and own.type == DEPLOYED):
        why = "the server is not running"
    elif own and has_lost_agent(own):
        why = "the server's agent polls elsewhere"
    elif data.get("unanswered"):
        why = "the server never answered the action before"
    else:
        what = f"up to {DELETE_SECONDS} s for {_server_name(step)} to {deed} DELETE"
        with step.waiting(what, at_once=True):
            if (report := await _await_report(step, DELETE_SECONDS)) is not None:
                return report
        why = f"no answer came in {DELETE_SECONDS} s"
    step.note(f"going on without its DELETE action, since {why}")
    return {}


def _failure(report: Mapping[str, Any], outputs: list[dict[str, Any]]) -> str | None:
    errors = [
        f"{output['name']}: {str(report[output['name']])[:_MAX_QUOTED]}"
        for output in outputs
        if output.get("error_output") and report.get(output["name"])
    ]
    if str(status := report.get("deploy_status_code") or 0) != "0":
        said = str(report.get("deploy_stderr") or "").strip()[-_MAX_QUOTED:]
        errors.append(f"it exited with status {str(status)[:20]}" + (f": {said}" if said else ""))
    return "; ".join(errors) or None


class StructuredDeployment(SoftwareDeployment):
    """A deployment that fills each `{get_input: NAME}` of its config in."""

    name = "OS::Heat::StructuredDeployment"
    properties = SoftwareDeployment.properties | {
        "input_key": Property(STRING, "The key that marks an input.", default="get_input"),
        "input_values_validate": Property(
            STRING,
            "STRICT refuses an input that has no value; LAX gives null.",
            default="LAX",
            constraints=(AllowedValues(("LAX", "STRICT")),),
        ),
    }

    def render(self, config: Value, inputs: Mapping[str, Value], properties: Properties) -> Value:
        if isinstance(config, list):
            return [self.render(item, inputs, properties) for item in config]
        if not isinstance(config, dict):
            return config
        name = config.get(properties["input_key"])
        if len(config) > 1 or not isinstance(name, str):
            return {key: self.render(item, inputs, properties) for key, item in config.items()}
        if name not in inputs and properties["input_values_validate"] == "STRICT":
            raise ResourceFailed(f"its config reads the input {name!r}, which has no value")
        return inputs.get(name)
