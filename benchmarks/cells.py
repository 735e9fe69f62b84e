"""Pinned servers on hosts with two cells: hotseat beside first-fit and a model of Nova.

Each set is generated from a seed: servers of one or two cells, in groups of which some must share a
rack, keep to separate hosts, or keep their partitions in separate racks. The bound counts vCPUs
alone. All three planners take the cell that Nova would, and keep the same rules. Time is CPU time
for solving alone; hotseat's includes verifying.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from random import Random

from hotseat.inventory.cells import totals_of
from hotseat.placement.analysis.board import Board
from hotseat.placement.model import (
    Apart,
    Host,
    Level,
    Objective,
    Origin,
    Placed,
    Problem,
    Rule,
    Server,
    Together,
)
from hotseat.placement.numa.model import SMALL_PAGE, Cell, CpuPolicy, Guest, GuestCell, Topology
from hotseat.placement.solve import place

SEEDS, SERVERS, HOSTS, HOSTS_PER_RACK = (1, 2, 3), 5000, 1700, 20
CELL_CPUS = (16, 32, 36, 40, 48)
FLAVORS = {(2, 1): 6, (4, 1): 8, (8, 1): 6, (16, 1): 3, (32, 1): 1, (32, 2): 1, (64, 2): 0.5}
"""By vCPUs and cells, how often each is asked for."""
MB_PER_CPU = 2048


def random_host(number: int, chance: Random) -> Host:
    sizes = (chance.choice(CELL_CPUS) for _ in range(2))
    topology = Topology(tuple(Cell(0, cpus, cpus * MB_PER_CPU) for cpus in sizes))
    totals, rack = totals_of(topology), f"r{number // HOSTS_PER_RACK}"
    return Host(f"h{number}", totals, totals, rack=rack, topology=topology)


def random_problem(seed: int) -> Problem:
    chance = Random(seed)
    servers: list[Server] = []
    rules: list[Rule] = []
    while len(servers) < SERVERS:
        [(cpus, width)] = chance.choices(list(FLAVORS), list(FLAVORS.values()))
        ram_mb, origin = cpus * MB_PER_CPU, Origin(f"g{len(servers)}")
        cells = (GuestCell(0, cpus // width, ram_mb // width),) * width
        guest = Guest(cells, CpuPolicy.DEDICATED, pages=SMALL_PAGE)
        count = min(chance.randint(2, 12), SERVERS - len(servers))
        keys = [f"{origin.address}/{number}" for number in range(count)]
        servers += (Server(k, {"PCPU": cpus, "ram_mb": ram_mb}, origin, guest=guest) for k in keys)
        match chance.randrange(6):
            case 0 if cpus <= 16:
                rules.append(Together(Level.RACK, keys, origin))
            case 1:
                rules.append(Apart(Level.HOST, [[key] for key in keys], origin))
            case 2 if count > 1:
                rules.append(Apart(Level.RACK, [keys[::2], keys[1::2]], origin, partitions=True))
    return Problem([random_host(number, chance) for number in range(HOSTS)], servers, rules)


def fewest_hosts(problem: Problem) -> int:
    wanted = sum(server.demand["PCPU"] for server in problem.servers)
    sizes = sorted((host.total["PCPU"] for host in problem.hosts), reverse=True)
    return sum(total < wanted for total in accumulate(sizes, initial=0))


def seat(board: Board, key: str, hosts: Iterable[Host]) -> bool:
    """On the first host that takes it."""
    host = next((host for host in hosts if board.admits(key, host.name)), None)
    if host:
        board.put(key, host.name)
    return host is not None


def first_fit(problem: Problem) -> dict[str, str]:
    """The largest first. Those that must share a rack go before, to the first that holds all."""
    board, hosts = Board(problem), sorted(problem.hosts, key=lambda host: -host.total["PCPU"])
    racks = defaultdict(list)
    for host in hosts:
        racks[host.rack].append(host)
    size = {server.key: server.demand["PCPU"] for server in problem.servers}
    for rule in (rule for rule in problem.rules if isinstance(rule, Together)):
        for rack in racks.values():
            if all(seat(board, key, rack) for key in sorted(rule.servers, key=size.get)[::-1]):
                break
            for key in board.where.keys() & rule.servers:
                board.lift(key)
    for key in sorted(size, key=size.get, reverse=True):
        if key not in board.where:
            seat(board, key, hosts)
    return dict(board.where)


def like_nova(problem: Problem) -> dict[str, str]:
    """In a random order, each to the host with the most free memory, until one finds none."""
    board, hosts = Board(problem), list(problem.hosts)
    for server in Random(0).sample(problem.servers, len(problem.servers)):
        hosts.sort(key=lambda host: board.load[host.name]["ram_mb"] - host.total["ram_mb"])
        if not seat(board, server.key, hosts):
            break
    return dict(board.where)


def by_hotseat(problem: Problem) -> dict[str, str]:
    answer = place(problem, objective=Objective.PACK, time_limit=60)
    return dict(answer.hosts) if isinstance(answer, Placed) else {}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    planners = {"hotseat": by_hotseat, "first-fit": first_fit, "model of Nova": like_nova}
    print("| Seed | Bound | Planner | Servers that land | Hosts | Seconds |")
    print("|--:|--:|---|--:|--:|--:|")
    for seed in SEEDS:
        problem = random_problem(seed)
        start = f"| {seed} | {fewest_hosts(problem):,}"
        for name, planner in planners.items():
            began = time.process_time()
            placed = planner(problem)
            seconds, hosts = time.process_time() - began, len(set(placed.values()))
            landed = f"{len(placed):,}/{len(problem.servers):,}"
            print(f"{start} | {name} | {landed} | {hosts:,} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
