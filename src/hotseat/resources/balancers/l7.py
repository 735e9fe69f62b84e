"""`OS::Octavia::L7Policy` and `L7Rule`."""

from collections.abc import Collection, Iterable
from typing import Any

from hotseat.clouds.balancer_model import HTTP_PROTOCOLS, regex_objection
from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources.balancers.octavia import COMMON_FIELDS
from hotseat.resources.balancers.piece import ADMIN_STATE_UP, NAME, Piece
from hotseat.resources.balancers.providers import Provider
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import is_set, same
from hotseat.resources.record import Record
from hotseat.resources.shorthand import one_of
from hotseat.resources.step import Step
from hotseat.template.constraints import Custom, Range
from hotseat.template.schema import BOOLEAN, NUMBER, STRING, Attribute, Finding, Property

_TARGETS = {"REDIRECT_TO_POOL": "redirect_pool", "REDIRECT_TO_URL": "redirect_url"}


class L7Policy(Piece):
    """What a listener does with the requests that match all of its rules."""

    name = "OS::Octavia::L7Policy"
    kind = Kind.L7_POLICY
    properties = {
        "name": NAME,
        "description": Property(STRING, "Its description.", updatable=True),
        "admin_state_up": ADMIN_STATE_UP,
        "listener": Property(
            STRING, "Its listener.", required=True, constraints=(Custom("octavia.listener"),)
        ),
        "action": Property(
            STRING,
            "What is done with a request.",
            required=True,
            updatable=True,
            constraints=one_of("REJECT", *_TARGETS),
        ),
        "redirect_pool": Property(
            STRING, "The pool that gets it.", updatable=True, constraints=(Custom("octavia.pool"),)
        ),
        "redirect_url": Property(STRING, "Where its client is sent.", updatable=True),
        "position": Property(
            NUMBER,
            "Its place among the listener's policies.",
            updatable=True,
            constraints=(Range(min=1),),
        ),
    }
    attributes = {"rules": Attribute("Its rules.")}
    fields = {
        **COMMON_FIELDS,
        **same("action", "redirect_url", "position"),
        "listener": "listener_id",
        "redirect_pool": "redirect_pool_id",
    }
    references = {"listener": Kind.LISTENER, "redirect_pool": Kind.POOL}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from super().check(properties, lookups)
        action = properties["action"]
        for needed_by, name in _TARGETS.items() if isinstance(action, str) else ():
            if action == needed_by and not is_set(properties.get(name)):
                yield Finding(["action"], f"{action} needs {name}")
            elif action != needed_by and is_set(properties.get(name)):
                yield Finding([name], f"{name} goes only with the action {needed_by}")
        listener = lookups.lookup(properties["listener"])
        protocol = listener and listener.properties.get("protocol")
        if isinstance(protocol, str) and protocol not in HTTP_PROTOCOLS:
            yield Finding(["listener"], f"a listener for {protocol} cannot have L7 policies")
        yield from Provider.behind(properties, lookups).check(["action"], "l7", action)

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        """Octavia renumbers a listener's policies whenever one comes or goes."""
        return {k: v for k, v in super().drift(record, found).items() if k != "position"}

    async def spec(self, step: Step) -> dict[str, Any]:
        spec = await super().spec(step)
        return spec | ({"position": int(spec["position"])} if "position" in spec else {})

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        """A new action comes with its target, and the cloud then drops the old one."""
        changes, spec = await super().changes(step, changed), await self.spec(step)
        routing = {"action", "redirect_pool_id", "redirect_url"}
        kept = {name: value for name, value in changes.items() if name not in routing}
        return kept | {name: spec[name] for name in routing & spec.keys()}


class L7Rule(Piece):
    """One test of a request, in an L7 policy."""

    name = "OS::Octavia::L7Rule"
    kind = Kind.L7_RULE
    properties = {
        "admin_state_up": ADMIN_STATE_UP,
        "l7policy": Property(
            STRING, "Its policy.", required=True, constraints=(Custom("octavia.l7policy"),)
        ),
        "type": Property(
            STRING,
            "The part of a request that is tested.",
            required=True,
            updatable=True,
            constraints=one_of("HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE"),
        ),
        "compare_type": Property(
            STRING,
            "How it is compared.",
            required=True,
            updatable=True,
            constraints=one_of("REGEX", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "EQUAL_TO"),
        ),
        "key": Property(STRING, "The name of the header or cookie.", updatable=True),
        "value": Property(STRING, "What it is compared with.", required=True, updatable=True),
        "invert": Property(BOOLEAN, "Whether it must differ.", updatable=True, default=False),
    }
    fields = {
        **same("admin_state_up", "type", "compare_type", "key", "value", "invert"),
        "l7policy": "l7policy_id",
    }
    references = {"l7policy": Kind.L7_POLICY}
    resets = {"key": None}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from super().check(properties, lookups)
        if properties["type"] in ("HEADER", "COOKIE") and not is_set(properties.get("key")):
            yield Finding(["type"], f"a {properties['type']} rule needs key")
        value = properties["value"]
        if value == "":
            yield Finding(["value"], "value must not be empty")
        is_regex = properties["compare_type"] == "REGEX" and isinstance(value, str)
        if is_regex and (why := regex_objection(value)):
            yield Finding(["value"], f"value {why}")
