"""What Neutron's RBAC policies let other projects use."""

from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import Body
from hotseat.clouds.local.ledger import Ledger


def policies_on(ledger: Ledger, object_id: str) -> list[Body]:
    return ledger.everyones_referrers(Kind.RBAC_POLICY, object_id)


def is_granted(ledger: Ledger, body: Body, project: str) -> bool:
    if "_given" in body:  # Each project may assume its own under the same id.
        return False
    return any(one["target_tenant"] in (project, "*") for one in policies_on(ledger, body["id"]))
