"""`Rackspace::AutoScale::Group`."""

from collections.abc import Iterable
from typing import Any

from hotseat.resources.base import BadAttribute, Lookups, Properties
from hotseat.resources.cloud_resource import either, within
from hotseat.resources.container import Census, Inside, Member, Pace, Roster, ScalingGroup
from hotseat.resources.groups.nested import RemoteStack
from hotseat.resources.groups.scaling_group import check_sizes, scaled_roster
from hotseat.resources.rackspace.compute import BALANCERS, ScaledServer
from hotseat.resources.record import Record
from hotseat.template.constraints import AllowedValues, Custom
from hotseat.template.schema import BOOLEAN, INTEGER, LIST, MAP, NUMBER, STRING, Finding, Property
from hotseat.template.values import UNKNOWN, Path, Unknown, Value, is_known, select

_GROUP = {
    "name": Property(STRING, "A label.", required=True),
    "cooldown": Property(NUMBER, "Seconds after scaling in which no policy runs.", required=True),
    "minEntities": Property(INTEGER, "The fewest members.", required=True),
    "maxEntities": Property(INTEGER, "The most members.", required=True),
    "metadata": Property(MAP, "Labels, which are kept with the group."),
}
_SERVER = {
    "name": Property(STRING, "Each member's number is added to it.", required=True),
    "flavorRef": Property(STRING, required=True, constraints=(Custom("nova.flavor"),)),
    "imageRef": Property(STRING, required=True, constraints=(Custom("glance.image"),)),
    "metadata": Property(MAP),
    "personality": Property(MAP),
    "config_drive": Property(BOOLEAN),
    "user_data": Property(STRING),
    "networks": Property(LIST, items=Property(MAP, keys={"uuid": Property(STRING, required=True)})),
    "diskConfig": Property(STRING, constraints=(AllowedValues(("AUTO", "MANUAL")),)),
    "key_name": Property(STRING),
}
_STACK = {
    "template": Property(STRING, "A template's text."),
    "template_url": Property(STRING, "A template's file or URL."),
    "parameters": Property(MAP),
    "timeout_mins": Property(INTEGER, "Minutes in which each member must be built."),
    "disable_rollback": Property(
        BOOLEAN, default=True, ignored="the whole stack rolls back or not"
    ),
    "environment": Property(MAP, "Refused."),
    "files": Property(MAP, "Refused."),
}
_LAUNCH = {
    "type": Property(
        STRING, required=True, constraints=(AllowedValues(("launch_server", "launch_stack")),)
    ),
    "args": Property(
        MAP,
        required=True,
        keys={
            "server": Property(MAP, keys=_SERVER),
            "stack": Property(MAP, keys=_STACK),
            "loadBalancers": BALANCERS,
        },
    ),
}
_ARGS = ("launchConfiguration", "args")
_NOVA_NAMES = {"flavorRef": "flavor", "imageRef": "image"}


class Group(ScalingGroup):
    """Servers, or stacks, that policies add and remove. Members are changed one at a time."""

    name = "Rackspace::AutoScale::Group"
    definition = (*_ARGS, "server")
    cools_when_made = False
    properties = {
        "groupConfiguration": Property(MAP, required=True, updatable=True, keys=_GROUP),
        "launchConfiguration": Property(MAP, required=True, updatable=True, keys=_LAUNCH),
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if isinstance(sizes := properties["groupConfiguration"], dict):
            found = list(check_sizes(sizes, "minEntities", "maxEntities", ""))
            if isinstance(sizes["minEntities"], int) and sizes["minEntities"] < 0:
                found.append(Finding(["minEntities"], "minEntities cannot be negative"))
            yield from within(["groupConfiguration"], found)
        kind, args = select(properties, [_ARGS[0], "type"]), select(properties, _ARGS)
        if isinstance(kind, str) and isinstance(args, dict):
            yield from within(_ARGS, _check_launch(kind, args))

    def undecided(self, properties: Properties) -> list[str]:
        known = is_known(list(self.bounds(properties)))
        return [] if known else ["groupConfiguration"]

    def bounds(self, properties: Properties) -> tuple[int, int]:
        sizes = properties["groupConfiguration"]
        return select(sizes, ["minEntities"]), select(sizes, ["maxEntities"])

    def cooldown(self, properties: Properties) -> float:
        return float(properties["groupConfiguration"]["cooldown"])

    def roster(self, properties: Properties, policy: Properties, census: Census) -> Roster:
        return scaled_roster(census, self.bounds(properties), None, Pace())

    def member(self, properties: Properties, name: str) -> Member:
        args = select(properties, _ARGS)
        if isinstance(args, Unknown) or isinstance(args.get("stack", args.get("server")), Unknown):
            return Member(UNKNOWN)
        if stack := args.get("stack"):
            return _stack_member(stack)
        server = {_NOVA_NAMES.get(key, key): value for key, value in args["server"].items()}
        if isinstance(server["name"], str):
            server["name"] += f"-{name}"
        return Member(ScaledServer.name, server | {"loadBalancers": args["loadBalancers"]})

    def read(self, record: Record, name: str, path: Path, inside: Inside) -> Value:
        if name != "show":
            raise BadAttribute(f"the group {record.address!r} has no attribute {name!r}")
        return None


def _stack_member(stack: dict[str, Any]) -> Member:
    minutes = stack.get("timeout_mins")
    if "template" not in stack:
        return Member(stack["template_url"], stack.get("parameters"), timeout=minutes)
    given = {name: stack.get(name) for name in ("template", "parameters")}
    return Member(RemoteStack.name, given | {"timeout": minutes})


def _check_launch(kind: str, args: dict[str, Any]) -> Iterable[Finding]:
    needed = kind.removeprefix("launch_")
    yield from either(args, "server", "stack")
    if needed not in args:
        yield Finding([], f"{kind} needs {needed!r} in its args")
    if not isinstance(stack := args.get("stack"), dict):
        return
    yield from within(["stack"], either(stack, "template", "template_url", needed=True))
    if args["loadBalancers"]:
        hint = "put a Rackspace::Cloud::LBNode in the member's template"
        yield Finding(["loadBalancers"], "only servers can join loadBalancers", hint)
    for name in ("environment", "files"):
        if stack.get(name):
            hint = "use template_url, and give the environment to the whole stack"
            yield Finding(["stack", name], f"a member's own {name} is not supported", hint)
