"""`OS::Neutron::RBACPolicy`."""

from collections.abc import Hashable, Iterable, Mapping

from hotseat.clouds.kinds import RBAC_KINDS, Kind
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import same
from hotseat.resources.neutron.common import OPENED_BY, TENANT_ID, NeutronResource, about
from hotseat.resources.shorthand import one_of
from hotseat.resources.step import Step
from hotseat.template.schema import STRING, Finding, Property
from hotseat.template.values import is_known

_EXTERNAL = "access_as_external"


class RBACPolicy(NeutronResource):
    """Lets another project use a network, or one of the like."""

    name = "OS::Neutron::RBACPolicy"
    kind = Kind.RBAC_POLICY
    properties = {
        "object_type": Property(STRING, required=True, constraints=one_of(*RBAC_KINDS)),
        "object_id": Property(STRING, "Its name or id.", required=True),
        "action": Property(
            STRING, required=True, constraints=one_of("access_as_shared", _EXTERNAL)
        ),
        "target_tenant": Property(
            STRING, "A project's id, or * for all.", required=True, updatable=True
        ),
        "tenant_id": TENANT_ID,
    }
    fields = same(*properties)

    def referents(self, properties: Properties) -> Mapping[str, Kind]:
        kind = RBAC_KINDS.get(str(properties.get("object_type")))
        return {"object_id": kind} if kind else {}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        nature = properties["object_type"]
        if properties["action"] == _EXTERNAL and is_known(nature) and nature != "network":
            yield Finding(["action"], f"only a network can have {_EXTERNAL}")

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        """A router's gateway or a floating IP needs this as much as it needs a subnet."""
        network = properties["object_id"] if properties["action"] == _EXTERNAL else None
        return about("subnets", lookups, Kind.NETWORK, network)

    async def create(self, step: Step) -> None:
        await super().create(step)
        if opened := step.lookup(step.record.shown["object_id"]):
            opened.data.setdefault(OPENED_BY, {})[step.record.token] = True
            step.amend(opened)

    async def delete(self, step: Step) -> None:
        await super().delete(step)
        if opened := step.lookup(step.record.shown.get("object_id", "")):
            opened.data.get(OPENED_BY, {}).pop(step.record.token, None)
            step.amend(opened)
