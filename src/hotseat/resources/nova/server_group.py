"""Nova's own groups of servers, which a server joins by a scheduler hint."""

from collections.abc import Iterable
from typing import Any

from hotseat.clouds.kinds import NAMESAKES, Kind
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import CloudResource, same
from hotseat.resources.seating import NOVA_POLICIES, GroupSpec
from hotseat.resources.step import Step
from hotseat.template.constraints import AllowedValues
from hotseat.template.schema import LIST, MAP, NUMBER, STRING, Finding, Property
from hotseat.template.values import Value, is_known, select

_LIMIT = ("rules", "max_server_per_host")


class ServerGroup(CloudResource):
    """Keeps its servers on one host, or on different ones."""

    name = "OS::Nova::ServerGroup"
    kind = Kind.SERVER_GROUP
    is_shared = True
    counts_as = "server_groups"
    properties = {
        "name": Property(STRING),
        "policies": Property(
            LIST,
            "Exactly one policy.",
            default=["anti-affinity"],
            constraints=(
                AllowedValues(("anti-affinity", "affinity", "soft-anti-affinity", "soft-affinity")),
            ),
            items=Property(STRING),
        ),
        "rules": Property(
            MAP, "Only for anti-affinity.", keys={"max_server_per_host": Property(NUMBER)}
        ),
    }
    fields = same("name")

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        policies, limit = properties["policies"], select(properties, _LIMIT)
        if isinstance(policies, list) and len(policies) != 1:
            yield Finding(
                ("policies",), f"a server group has exactly one policy, not {len(policies)}"
            )
            return
        policy = _policy(properties)
        if policy and policy.startswith("soft-") and (reason := lookups.lacks("soft-policies")):
            yield Finding(("policies",), f"{policy} is not available: {reason}")
        if limit is None:
            return
        if policy and policy != "anti-affinity":
            yield Finding(("rules",), f"rules go only with anti-affinity, not with {policy}")
        elif is_known(limit) and not (limit >= 1 and limit % 1 == 0):
            yield Finding(_LIMIT, f"max_server_per_host is a whole number from 1 up, not {limit}")
        elif reason := lookups.lacks("server-group-rules"):
            yield Finding(_LIMIT, f"max_server_per_host is not available: {reason}")

    def grouping(self, properties: Properties) -> GroupSpec | None:
        policy, limit = _policy(properties), select(properties, _LIMIT)
        if policy not in NOVA_POLICIES:
            return None
        sound = isinstance(limit, int | float) and limit >= 1 and limit % 1 == 0
        return GroupSpec(NOVA_POLICIES[policy], limit=int(limit) if sound else 1, by_nova=True)

    async def spec(self, step: Step) -> dict[str, Any]:
        spec = await super().spec(step) | {"policy": _policy(step.properties)}
        if limit := select(step.properties, _LIMIT):
            spec["rules"] = {"max_server_per_host": int(limit)}
        if name := step.properties.get("name"):
            # Nova's groups have no field for a token, so ours is told from these by being new.
            spec[NAMESAKES] = [other["id"] for other in await step.search(self.kind, name=name)]
        return spec


def _policy(properties: Properties) -> Value:
    policy = select(properties, ("policies", 0))
    return policy if isinstance(policy, str) else None
