"""Pinned servers on hosts with two cells: hotseat beside first-fit and a model of Nova.

The requests and hosts are from GitHub `mdl1104/Dataset-for-topology-aware-VM-placement` (CC0),
which its authors derived from production at Huawei Cloud. They are read from
`$SHARED/placement/huawei`. All three planners take the cell that Nova would, and keep the same
rules. Time is CPU time for solving alone; hotseat's includes verifying.
"""

import argparse
import csv
import os
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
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

DATA = Path(os.environ.get("SHARED", Path(__file__).parents[2] / "shared")) / "placement/huawei"


def rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def read_host(number: int, row: dict[str, str]) -> Host:
    cells = (Cell(0, int(row[f"cpus{n}"]), 1024 * int(row[f"gb{n}"])) for n in "01")
    topology = Topology(tuple(cell for cell in cells if cell.dedicated and cell.ram_mb))
    totals = totals_of(topology)
    return Host(f"h{number}", totals, totals, rack=row["rack"], topology=topology)


def read_problem(path: Path) -> Problem:
    servers: list[Server] = []
    groups: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for number, row in enumerate(rows(path)):
        cpus, ram_mb, width = int(row["cpus"]), 1024 * int(row["gb"]), int(row["cells"])
        cells = (GuestCell(0, cpus // width, ram_mb // width),) * width
        guest, origin = Guest(cells, CpuPolicy.DEDICATED, pages=SMALL_PAGE), Origin(f"g{number}")
        keys = [f"g{number}/{n}" for n in range(int(row["count"]))]
        servers += (Server(k, {"PCPU": cpus, "ram_mb": ram_mb}, origin, guest=guest) for k in keys)
        groups[row["strategy"], row["group"]][row["domain"]] += keys
    rules: list[Rule] = []
    for (strategy, group), domains in groups.items():
        members, origin = list(domains.values()), Origin(f"{strategy} {group}")
        if strategy == "affinity":
            rules.append(Together(Level.RACK, members[0], origin))
        elif strategy == "anti-affinity":
            rules.append(Apart(Level.HOST, [[key] for key in members[0]], origin))
        elif strategy == "fault_domain":
            rules.append(Apart(Level.RACK, members, origin, partitions=True))
    return Problem([read_host(*one) for one in enumerate(rows(DATA / "hosts.csv"))], servers, rules)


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
    print("| Set | Planner | Servers that land | Hosts | Seconds |\n|---|---|--:|--:|--:|")
    for path in sorted(DATA.glob("requests-*.csv")):
        problem = read_problem(path)
        for name, planner in planners.items():
            began = time.process_time()
            placed = planner(problem)
            seconds, hosts = time.process_time() - began, len(set(placed.values()))
            landed = f"{len(placed):,}/{len(problem.servers):,}"
            print(f"| {path.stem} | {name} | {landed} | {hosts:,} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
