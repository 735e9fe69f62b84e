"""Placement problems for the benchmark: the yardstick's cases, and planted packings."""

import json
import math
import random
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from hotseat.placement.model import (
    Allowed,
    Apart,
    Exclusive,
    Host,
    Level,
    Origin,
    Problem,
    Server,
    Together,
    quorum_limit,
)

RESOURCES = ("vcpus", "ram_mb", "disk_gb")


@dataclass(frozen=True)
class Case:
    name: str
    problem: Problem
    best: int | None
    """The hosts that the planted placement opens; None if there is no placement."""


def read_case(folder: Path) -> Case:
    """Build the problem from the case's servers and rules. The planted answer is not read."""
    truth = json.loads((folder / "truth.json").read_text())
    inventory = json.loads((folder / "inventory.json").read_text())
    hosts = [_host(entry) for entry in inventory["hosts"]]
    origins, servers, zoned = {}, [], defaultdict(list)
    for key, entry in truth["servers"].items():
        group = key.split("/")[0]
        origin = origins.setdefault(group, Origin(group))
        servers.append(Server(key, inventory["flavors"][entry["flavor"]], origin))
        if entry["zone"]:
            zoned[origin, entry["zone"]].append(key)
    zones = {
        zone: frozenset(host.name for host in hosts if host.zone == zone)
        for zone in {host.zone for host in hosts}
    }
    rules = [_rule(entry) for entry in truth["rules"]] + [
        Allowed(zones[zone], keys, origin, f"availability_zone {zone}")
        for (origin, zone), keys in zoned.items()
    ]
    best = truth["pack"]["best_known"] if truth["feasible"] else None
    return Case(folder.name, Problem(hosts, servers, rules), best)


def _host(entry: dict) -> Host:
    total = {name: entry[name] for name in RESOURCES}
    ratios = entry.get("overcommit", {})
    return Host(
        entry["name"],
        total,
        {name: math.floor(n * Fraction(str(ratios.get(name, 1)))) for name, n in total.items()},
        entry.get("used", {}),
        entry["rack"],
        entry["cluster"],
        entry["zone"],
        entry.get("enabled", True),
    )


def _rule(entry: dict) -> Together | Apart | Exclusive:
    kind, level, members = entry["type"], Level(entry["level"]), entry["members"]
    origin, keys = Origin(entry["name"]), [key for member in members for key in member]
    match kind:
        case "affinity" | "soft-affinity":
            return Together(level, keys, origin, soft=kind != "affinity")
        case "diversity" | "soft-anti-affinity":
            return Apart(level, members, origin, soft=kind != "diversity")
        case "anti-affinity":
            limit = entry["max_per_host"] or 1
            return Apart(level, members, origin, limit, limit_name="max_server_per_host")
        case "quorum-diversity":
            return Apart(level, members, origin, quorum_limit(len(members)), quorum=True)
        case "exclusivity":
            return Exclusive(level, entry["name"], keys, origin)
    raise ValueError(f"unknown rule type {kind}")


def planted_packing(full_hosts: int, per_host: int, seed: int) -> Case:
    """Cut hosts at random in three dimensions, so that no two servers have the same shape.

    They fill the planted hosts exactly, so that number is the optimum. Half as many are spare.
    """
    rng = random.Random(seed)
    size = dict.fromkeys(RESOURCES, 1000)
    shapes = []
    for _ in range(full_hosts):
        cuts = [_cut(rng, 1000, per_host) for _ in RESOURCES]
        shapes += [dict(zip(RESOURCES, shape, strict=True)) for shape in zip(*cuts, strict=True)]
    rng.shuffle(shapes)
    servers = [Server(f"s{i}", shape, Origin(f"s{i}")) for i, shape in enumerate(shapes)]
    hosts = [Host(f"h{i}", size, size) for i in range(full_hosts * 3 // 2)]
    return Case(f"{full_hosts} x {per_host}", Problem(hosts, servers), full_hosts)


def _cut(rng: random.Random, total: int, parts: int) -> list[int]:
    weights = [rng.uniform(1, 4) for _ in range(parts)]
    sizes = [int(total * weight / sum(weights)) for weight in weights]
    sizes[0] += total - sum(sizes)
    return sizes
