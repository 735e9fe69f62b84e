"""An operation as it was shown, sealed, so that a request can name it and change nothing of it."""

import json
import uuid
from collections.abc import Callable
from contextlib import suppress

import msgspec

from hotseat.clouds.interface import Cloud
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.cloud.occupancy import occupancy_of
from hotseat.engine.moves.journal import stored_moves
from hotseat.engine.moves.planned_operations import PlannedOperation
from hotseat.engine.results.operations import Ticketed
from hotseat.engine.workspace import Workspace
from hotseat.store.model import StoreError


class Outdated(CannotProceed):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what} has changed since this was planned, so nothing was touched")


class Ticket(msgspec.Struct, frozen=True):
    id: str
    site: str
    revision: int
    """Of the journal. Any moves raise it, so a ticket cannot be used twice."""
    operation: PlannedOperation

    def check(self, workspace: Workspace, cloud: Cloud) -> None:
        is_latest = (self.site, self.revision) == (cloud.site, _revision_of(workspace, cloud))
        if not (is_latest and self.operation.still_fits(occupancy_of(workspace, cloud))):
            raise Outdated("the cloud")


def _revision_of(workspace: Workspace, cloud: Cloud) -> int:
    journal = stored_moves(workspace, cloud)
    return journal.revision if journal else 0


def issuer(workspace: Workspace, cloud: Cloud) -> Callable[[PlannedOperation], Ticketed]:
    """To be made before the planning, since servers may move meanwhile."""
    revision = _revision_of(workspace, cloud)

    def issue(operation: PlannedOperation) -> Ticketed:
        ticket = Ticket(uuid.uuid4().hex, cloud.site, revision, operation)
        sealed = workspace.cipher.encrypt(json.dumps(msgspec.to_builtins(ticket)))
        return {"id": ticket.id, "ticket": sealed}

    return issue


def opened(workspace: Workspace, sealed: str) -> Ticket:
    if workspace.cipher.is_encrypted(sealed):
        with suppress(StoreError, ValueError):
            return msgspec.convert(json.loads(workspace.cipher.decrypt(sealed)), Ticket)
    raise InvalidInput.because("the ticket is damaged, or is not for moves on this service")
