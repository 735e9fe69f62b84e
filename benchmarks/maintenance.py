"""Every host of a busy cloud through maintenance: hotseat beside three simpler planners.

The clouds have 60 and 1,200 hosts, and are 60% to 92% full. A plan counts only if a replay passes
it. hotseat is timed as the whole command, in CPU seconds; the others run in this process. The bound
on waves ignores zones, groups and fragments.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from maintenance_clouds import SIZES, busy_cloud, fewest_waves, is_sound

HOST_COUNTS = (60, 1200)
FILLS = (0.6, 0.75, 0.85, 0.92)
UNPLANNED = (3, 4)
"""The exit statuses of a refusal and of an undecided search."""


class Cloud:
    """As the peers see it. Hosts are known by their index."""

    def __init__(self, inventory):
        self.hosts = inventory["hosts"]
        self.capacity = np.array([[host[size] for host in self.hosts] for size in SIZES], float)
        self.free, self.zones = self.capacity.copy(), np.array([h["zone"] for h in self.hosts])
        self.demand = {n: np.array([f[s] for s in SIZES]) for n, f in inventory["flavors"].items()}
        self.on, self.groups = defaultdict(dict), defaultdict(set)
        index = {host["name"]: number for number, host in enumerate(self.hosts)}
        for server in inventory["servers"]:
            self.put(server, index[server["host"]])

    def put(self, server, host):
        self.on[host][server["name"]] = server
        self.free[:, host] -= self.demand[server["flavor"]]
        self.groups[server.get("server_group", server["name"])].add(host)

    def lift(self, server, host):
        del self.on[host][server["name"]]
        self.free[:, host] += self.demand[server["flavor"]]
        self.groups[server.get("server_group", server["name"])].remove(host)

    def empty(self, host, closed, cost):
        """Each server, the largest first, to the host that costs least. None if one finds none."""
        made = []
        for server in sorted(self.on[host].values(), key=lambda s: -self.demand[s["flavor"]][1]):
            valid = ~closed & (self.free >= self.demand[server["flavor"]][:, None]).all(axis=0)
            valid &= self.zones == server["zone"] if "zone" in server else True
            valid[list(self.groups[server.get("server_group", server["name"])])] = False
            if not valid.any():
                for moved, target in made:
                    self.lift(moved, target)
                    self.put(moved, host)
                return None
            made.append((server, int(np.where(valid, cost(), np.inf).argmin())))
            self.lift(server, host)
            self.put(*made[-1])
        source = self.hosts[host]["name"]
        return [{"server": s["name"], "from": source, "to": self.hosts[t]["name"]} for s, t in made]


def like_nova(inventory, key):
    """A host or a rack at a time, each server to the host with the most free memory."""
    cloud, batches, waves = Cloud(inventory), defaultdict(list), []
    for number, host in enumerate(cloud.hosts):
        batches[host[key]].append(number)
    for batch in batches.values():
        closed = np.isin(range(len(cloud.hosts)), batch)
        moves = [cloud.empty(host, closed, lambda: -cloud.free[1]) for host in batch]
        if None in moves:
            return None
        names = [cloud.hosts[host]["name"] for host in batch]
        waves.append({"hosts": names, "moves": [move for own in moves for move in own]})
    return waves


def greedy(inventory):
    """As many hosts as will empty; best fit, onto finished hosts first; no moves to make room."""
    cloud, waves = Cloud(inventory), []
    to_do = np.ones(len(cloud.hosts), bool)
    while to_do.any():
        closed, wave, targets = np.zeros_like(to_do), {"hosts": [], "moves": []}, set()
        for host in sorted(np.flatnonzero(to_do).tolist(), key=lambda h: len(cloud.on[h])):
            if cloud.hosts[host]["name"] not in targets:
                closed[host] = True
                moves = cloud.empty(host, closed, lambda: cloud.free[1] + to_do * 1e9)
                closed[host] = moves is not None
                wave["hosts"] += [cloud.hosts[host]["name"]] * (moves is not None)
                wave["moves"] += moves or []
                targets.update(move["to"] for move in moves or ())
        if not wave["hosts"]:
            return None
        waves.append(wave)
        to_do[closed] = False
    return waves


def by_hotseat(inventory):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cloud.json")
        file.write_text(json.dumps(inventory))
        words = ["maintain", "--inventory", file, "--dry-run", "--time-limit", "120", "--json"]
        done = subprocess.run(
            [sys.executable, "-m", "hotseat", *words],
            env=os.environ | {"HOTSEAT_HOME": folder},
            capture_output=True,
            check=False,
        )
    if done.returncode not in (0, *UNPLANNED):
        sys.exit(f"hotseat maintain failed: {(done.stderr or done.stdout).decode()}")
    return None if done.returncode else json.loads(done.stdout)["waves"]


def cpu_seconds():
    return sum(
        sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, action="append", help="by default, 101 and 202")
    seeds = parser.parse_args().seed or [101, 202]
    planners = {
        "hotseat": by_hotseat,
        "Greedy": greedy,
        "A rack at a time": lambda inventory: like_nova(inventory, "rack"),
        "A host at a time": lambda inventory: like_nova(inventory, "name"),
    }
    print("| Hosts | Planner | Planned | Waves / bound | Moves a server | Most seconds |")
    print("|--:|---|--:|--:|--:|--:|")
    for count in HOST_COUNTS:
        clouds = [busy_cloud(count, fill, seed) for seed in seeds for fill in FILLS]
        for name, planner in planners.items():
            ratios, seconds = [], 0.0
            for cloud in clouds:
                began, waves = cpu_seconds(), planner(cloud)
                seconds = max(seconds, cpu_seconds() - began)
                if waves and is_sound(cloud, waves):
                    moves = sum(len(wave["moves"]) for wave in waves) / len(cloud["servers"])
                    ratios.append((len(waves) / fewest_waves(cloud), moves))
                elif waves:
                    sys.exit(f"{name} gave a plan that breaks a rule")
            means = [f"{statistics.mean(column):.2f}" for column in zip(*ratios, strict=True)]
            cells = [f"{count:,}", name, f"{len(ratios)}/{len(clouds)}", *(means or ["", ""])]
            print(f"| {' | '.join(cells)} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
