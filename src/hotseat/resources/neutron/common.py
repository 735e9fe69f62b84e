"""What Neutron's types share: `tags`, `value_specs`, and the order that Heat infers."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import CloudResource, agrees, is_set
from hotseat.resources.record import Record
from hotseat.resources.shorthand import naming
from hotseat.resources.step import Step
from hotseat.template.constraints import Custom
from hotseat.template.schema import BOOLEAN, LIST, MAP, STRING, Finding, Property
from hotseat.template.values import Value

ADDRESS = (Custom("ip_addr"),)
CIDR = (Custom("net_cidr"),)
NETWORK = (Custom("neutron.network"),)
PORT = (Custom("neutron.port"),)
ROUTER = (Custom("neutron.router"),)
SUBNET = (Custom("neutron.subnet"),)

NAME = Property(STRING, updatable=True)
ADMIN_STATE_UP = Property(BOOLEAN, "Whether it is switched on.", default=True, updatable=True)
TAGS = Property(LIST, updatable=True, items=Property(STRING))
TENANT_ID = Property(STRING, "The project that owns it. Only an admin may set this.")
VALUE_SPECS = Property(MAP, "Further fields for Neutron.", default={}, updatable=True)
DNS_DOMAIN = Property(STRING, updatable=True, constraints=(Custom("dns_domain"),))
QOS_POLICY = naming(Kind.QOS_POLICY, updatable=True)

ANY_ROUTE = "any interface"
"""What every router interface provides."""
QOS_RULES = "QoS rules"
"""What a port waits for, since Nova asks only once what its policy guarantees."""
OPENED_BY = "rbac policies"
"""In a record's `data`: the stack's policies that open it to others, by their tokens."""


class NeutronResource(CloudResource):
    is_shared = True

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        extra = properties.get("value_specs")
        for key in extra if isinstance(extra, dict) else ():
            if key in self.properties:
                yield Finding(
                    ("value_specs", key),
                    f"{key!r} is not allowed in value_specs",
                    "set it as a property",
                )

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        changed, tags = super().drift(record, found), record.properties.get("tags")
        if tags is not None and not agrees(tags, found.get("tags")):
            changed["tags"] = found.get("tags")
        for name in ("shared", "router_external") if record.data.get(OPENED_BY) else ():
            changed.pop(name, None)  # Putting it back would delete the policy.
        return changed

    async def ready(self, step: Step, found: CloudObject) -> CloudObject:
        # An agent's passing trouble sets ERROR, and Neutron takes changes all the same.
        if not step.record.never_created and (failure := self.failure(found)):
            step.note(failure)
            return found
        return await super().ready(step, found)

    async def spec(self, step: Step) -> dict[str, Any]:
        return await super().spec(step) | (step.properties.get("value_specs") or {})

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        changes = await super().changes(step, changed)
        if "value_specs" in changed:
            old = step.record.properties.get("value_specs") or {}
            new = step.properties.get("value_specs") or {}
            # As in Heat, a field that is no longer given is cleared.
            changes |= dict.fromkeys(old.keys() - new.keys())
            changes |= {key: value for key, value in new.items() if old.get(key) != value}
        return changes

    async def complete(
        self, step: Step, found: CloudObject, changed: Collection[str]
    ) -> CloudObject:
        tags = step.properties.get("tags") or []
        if "tags" in changed and not agrees(tags, found.get("tags") or []):
            return await step.update(self.kind, found["id"], {"tags": tags})
        return found


def about(what: str, lookups: Lookups, kind: Kind, reference: Value) -> list[Hashable]:
    """The label for something of the object meant, such as the `subnets` of a network."""
    return [(what, lookups.identity(kind, reference))] if is_set(reference) else []


def network_of(lookups: Lookups, reference: Value) -> Value:
    """The network of a port or subnet of this stack."""
    record = lookups.lookup(reference)
    return record and record.properties.get("network")


def routes_from(lookups: Lookups, network: Value) -> Iterator[Hashable]:
    """What a floating IP needs for a port on this network, or on one that is not known."""
    yield from about("interfaces", lookups, Kind.NETWORK, network) or [ANY_ROUTE]
    yield from ("other interfaces", "gateways")
