"""The embedded cloud's room: its hosts, what stands on them, and a project's quotas."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from hotseat.clouds.interface import CloudUsage, Occupant, Particulars
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import Body, quota_scope
from hotseat.clouds.local.ledger import Ledger
from hotseat.clouds.local.scheduler import claim_of, host_cells, host_scope
from hotseat.placement.model import Host


def occupant_of(body: Body, particulars: Particulars | None = None) -> Occupant:
    claim, group = claim_of(body), body["_group"]
    return Occupant(
        body["id"], body["_token"], body["host"], body["_demand"], group, claim, particulars
    )


def take_survey(ledger: Ledger, singled_out: Collection[str] | None) -> CloudUsage:
    hosts = ledger.estate.inventory.hosts
    if singled_out is None:
        occupants = list(map(occupant_of, ledger.everyones(Kind.SERVER)))
    else:
        bonds = [group["id"] for group in ledger.everyones(Kind.SERVER_GROUP)]
        bonds += [host_cells(host.name) for host in hosts if host.topology]
        occupants = list(map(occupant_of, ledger.everyones_among(Kind.SERVER, singled_out, bonds)))
        hosts = list(_bearing_the_rest(ledger, hosts, occupants))
    quotas, used = ledger.estate.quotas(ledger.project_id), quota_scope(ledger.project_id)
    inventory = replace(ledger.estate.inventory, hosts=hosts, quotas=quotas)
    return CloudUsage(inventory, occupants, ledger.tally(used), has_everyone=True)


def _bearing_the_rest(
    ledger: Ledger, hosts: Sequence[Host], occupants: Sequence[Occupant]
) -> Iterator[Host]:
    loads = ledger.tallies(host_scope(""))
    for occupant in occupants:
        if load := loads.get(host_scope(occupant.host or "")):
            for name in load:
                load[name] -= occupant.demand.get(name, 0)
    for host in hosts:
        used = {name: n for name, n in loads.get(host_scope(host.name), {}).items() if n}
        for name, amount in host.used.items() if used else ():
            used[name] = used.get(name, 0) + amount
        yield replace(host, used=used) if used else host
