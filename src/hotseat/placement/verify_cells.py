"""The judge of what a placement takes of the hosts' cells. It shares no code with the solver.

It adds up each claim against its cell. That Nova makes these very choices is tested against Nova.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

from hotseat.placement.model import Problem, Server
from hotseat.placement.numa.model import (
    SMALL_PAGE,
    Claim,
    CpuPolicy,
    DevicePolicy,
    Guest,
    PagePolicy,
    ThreadPolicy,
    Topology,
)
from hotseat.placement.verify import Violation


def overfilled_cells(
    problem: Problem, hosts: Mapping[str, str], claims: Mapping[str, Claim]
) -> Iterator[Violation]:
    """`claims` are those of the new servers, in the order in which each host boots them."""
    topologies = {host.name: host.topology for host in problem.hosts if host.topology}
    taken: defaultdict[str, Counter[Hashable]] = defaultdict(Counter)
    for name, topology in topologies.items():
        taken[name].update(_amounts(topology.taken))
    new: dict[str, tuple[Server, Guest]] = {}
    for server in problem.servers if topologies else ():
        if server.host and server.claim:
            taken[server.host].update(_amounts(server.claim))
        elif not server.host and server.guest and hosts[server.key] in topologies:
            new[server.key] = server, server.guest
    for key in sorted(new.keys() ^ claims.keys()):
        yield Violation(f"{key} has no cells, or has cells that it did not ask for", None, [key])
    later: defaultdict[str, int] = defaultdict(int)
    for key in reversed([key for key in claims if key in new]):
        if new[key][0].turn.after & later[hosts[key]]:
            yield Violation(f"{key} boots before a server that it depends on", None, [key])
        later[hosts[key]] |= new[key][0].turn.own
    for key in filter(new.__contains__, claims):
        host, guest, claim = hosts[key], new[key][1], claims[key]
        taken[host].update(_amounts(claim))
        faults = [
            *_misgiven(guest, claim, topologies[host]),
            *_exceeded(guest, claim, topologies[host], taken[host]),
        ]
        yield from (Violation(f"{key} on {host}: {fault}", None, [key]) for fault in faults)


def _amounts(claim: Claim) -> Counter[Hashable]:
    amounts = Counter[Hashable]()
    for share in claim.shares:
        amounts[share.cell, "pinned"] += share.pinned
        amounts[share.cell, "shared"] += share.shared
        amounts[share.cell, "ram"] += share.ram_mb
        amounts[share.cell, "pages", share.page_kb] += share.ram_mb * 1024
        amounts.update((share.cell, "core", core) for core in share.cores)
    for cell, device, amount in claim.devices:
        amounts[cell, device] += amount
    return amounts


def _misgiven(guest: Guest, claim: Claim, host: Topology) -> Iterator[str]:
    """What the claim gives that is not what the guest asked for."""
    asked = [
        (c.shared, c.pinned + (guest.isolates_emulator and not n), c.ram_mb)
        for n, c in enumerate(guest.cells)
    ]
    if [(share.shared, share.pinned, share.ram_mb) for share in claim.shares] != asked:
        yield "its cells do not have the sizes that it asked for"
    if len(set(claim.cells)) < len(claim.cells):
        yield "two of its cells are in one of the host's"
    for share in claim.shares:
        sizes = {PagePolicy.ANY: True, PagePolicy.LARGE: share.page_kb > SMALL_PAGE}
        suits = (
            sizes[guest.pages]
            if isinstance(guest.pages, PagePolicy)
            else share.page_kb == (guest.pages or SMALL_PAGE)
        )
        if not suits or share.ram_mb * 1024 % share.page_kb:
            yield f"pages of {share.page_kb} KiB do not suit it"
        cell = host.cells[share.cell]
        has_threads = min(host.threads, cell.shared + cell.dedicated) > 1
        if guest.threads is (ThreadPolicy.ISOLATE if has_threads else ThreadPolicy.REQUIRE):
            yield f"the host cannot keep its thread policy {guest.threads}"
    for device in {request.device for request in guest.devices}:
        requests = [request for request in guest.devices if request.device == device]
        given = [(cell, amount) for cell, kind, amount in claim.devices if kind == device]
        near = {n for one in requests for n in _near(one.policy, claim.cells, host)}
        if sum(n for _, n in given) != sum(one.amount for one in requests) or not near.issuperset(
            dict(given)
        ):
            yield f"it does not have each {device} that it asked for, near enough"


def _near(policy: DevicePolicy, cells: Sequence[int], host: Topology) -> Sequence[int]:
    if not cells or policy is DevicePolicy.PREFERRED:
        return range(len(host.cells))
    sockets = {host.cells[cell].socket for cell in cells} if policy is DevicePolicy.SOCKET else ()
    return [n for n, cell in enumerate(host.cells) if n in cells or cell.socket in sockets]


def _exceeded(
    guest: Guest, claim: Claim, host: Topology, taken: Counter[Hashable]
) -> Iterator[str]:
    for share in claim.shares:
        number, cell = share.cell, host.cells[share.cell]
        pools = {size: size * count for size, count in cell.huge_pages}
        pools[SMALL_PAGE] = cell.ram_mb * 1024 - sum(pools.values())
        limits: dict[Hashable, float] = {
            (number, "core", core): host.threads for core in share.cores
        }
        if share.pinned:
            limits[number, "pinned"] = cell.dedicated
        if guest.pages or guest.cpus is not CpuPolicy.SHARED:
            limits[number, "pages", share.page_kb] = pools.get(share.page_kb, 0)
        if guest.cpus is not CpuPolicy.DEDICATED:
            limits[number, "shared"] = cell.shared * host.cpu_ratio
            limits[number, "ram"] = cell.ram_mb * host.ram_ratio
        yield from (f"{what} is overfilled" for what, most in limits.items() if taken[what] > most)
    for number, device, _ in claim.devices:
        if taken[number, device] > dict(host.cells[number].devices).get(device, 0):
            yield f"cell {number} has no {device} left"
