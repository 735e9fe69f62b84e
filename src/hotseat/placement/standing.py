"""The hosts' cells as the standing servers leave them."""

from collections.abc import Iterable, Sequence

from hotseat.placement.model import Host, Server
from hotseat.placement.numa.fit import Cells
from hotseat.placement.numa.model import Claim


def cells_now(
    hosts: Iterable[Host], servers: Sequence[Server]
) -> tuple[dict[str, Cells], dict[str, Claim]]:
    """By host, and each server's claim. One whose claim is not known is taken to have come last."""
    cells = {host.name: Cells.of(host.topology) for host in hosts if host.topology}
    claims = {}
    present = (s for s in servers if s.host in cells and (s.claim or s.guest)) if cells else ()
    for server in sorted(present, key=lambda server: server.claim is None):
        assert server.host
        if claim := server.claim or (server.guest and cells[server.host].land(server.guest)):
            claims[server.key], cells[server.host] = claim, cells[server.host].after(claim)
    return cells, claims
