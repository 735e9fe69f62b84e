"""What a stack's servers have printed, and its balancers have logged."""

from hotseat.address import natural_order
from hotseat.clouds.interface import CloudError
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import InvalidInput
from hotseat.engine.records import record_at
from hotseat.engine.views.scopes import StackTree
from hotseat.engine.workspace import Workspace
from hotseat.resources.record import MAIN
from hotseat.store.model import Stack

_KINDS = (Kind.SERVER, Kind.LOAD_BALANCER)


def read_logs(workspace: Workspace, stack: Stack, address: str) -> dict[str, str]:
    """By address, the log of the resource there, or of each one inside a group or nested stack."""
    records = workspace.store.records(stack.id)
    target = record_at(stack, records, address)
    loggers = {
        str(record.address): (record.region, Kind(part.kind), part.id)
        for record in records
        if not record.retired and record.address.within(address)
        if (part := record.parts.get(MAIN)) and part.id and part.kind in _KINDS
    }
    if not loggers:
        raise InvalidInput.because(
            f"{address} ({target.type}) has no log", hint="only servers and load balancers have one"
        )
    cloud, logs, refusals = workspace.cloud_of(stack), {}, []
    for at in sorted(loggers, key=natural_order):
        region, kind, object_id = loggers[at]
        try:
            logs[at] = cloud.in_region(region).log(kind, object_id)
        except CloudError as refusal:
            refusals.append(refusal)
    if not logs:
        raise refusals[0]
    secrets = StackTree(workspace, stack).view.secrets
    return {at: secrets.redact(log) for at, log in logs.items()}
