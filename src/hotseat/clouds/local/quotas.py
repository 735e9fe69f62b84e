"""The limits that have been set for one project, in the place of the inventory's."""

from hotseat.clouds.kinds import QUOTAS
from hotseat.clouds.local.bodies import Body
from hotseat.clouds.local.ledger import Handler


class Quotas(Handler):
    is_derived = True

    def assume(self, name: str) -> Body:
        return {"id": name}


HANDLERS = {kind: type(kind.name, (Quotas,), {"kind": kind}) for kind in QUOTAS}
