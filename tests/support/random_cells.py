"""Random hosts and servers as Nova's fitting code takes them, and the same in hotseat's terms."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from hotseat.inventory.guest import guest_of
from hotseat.inventory.model import Flavor
from hotseat.placement.numa.model import Cell, Device, Topology
from support.shared import SHARED

GIB = 1048576
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
ORACLE = [CACHE / "hotseat-reference/openstack/venv/bin/python", SHARED / "reference/numa_fit.py"]
POLICIES = ("required", "legacy", "socket", "preferred")


def random_host(draw, cells=(1, 2, 2, 2, 2, 3, 4)):
    def cell(index):
        pages = {"2048": draw.choice([0, 512, 2048]), str(GIB): draw.choice([0, 2, 4, 8])}
        return {
            "shared": draw.choice([0, 2, 3, 4, 4]),
            "dedicated": draw.choice([2, 4, 5, 8, 8, 12]),
            "ram_mb": draw.choice([14336, 16384, 24576]),
            "huge_pages": {size: n for size, n in pages.items() if n or draw.random() < 0.3},
            "aliases": {"crypto": draw.choice([0, 0, 1, 2])},
            "vfs": {name: draw.choice([0, 1, 3]) for name in ("left", "right")},
            "socket": draw.choice([index, index // 2]),
        }

    count = draw.choice(cells)
    return {
        "cells": [cell(0)] * count if draw.random() < 0.3 else list(map(cell, range(count))),
        "threads": draw.choice([1, 2, 2, 4]),
        "pack": draw.random() < 0.3,
        "cpu_ratio": draw.choice([1, 1, 1.5, 4]),
        "ram_ratio": draw.choice([1, 1, 1.5]),
    }


def random_server(draw, mistakes=0.03):
    """Each thing that it asks for comes from the flavor or from the image, and seldom from both."""
    vcpus, ram_mb = draw.choice([1, 2, 2, 3, 4, 4, 6, 8]), 1024 * draw.choice([1, 2, 2, 4, 6])
    specs, image = {}, {}

    def ask(key, values, chance, from_image=0.2):
        if draw.random() < chance:
            value, by_image = draw.choice(values), draw.random() < from_image
            (image if by_image else specs)[f"hw{'_' if by_image else ':'}{key}"] = value
            if draw.random() < mistakes:
                (specs if by_image else image)[f"hw{':' if by_image else '_'}{key}"] = draw.choice(
                    [*values, "odd"]
                )
            return value
        return None

    policy = ask("cpu_policy", ["dedicated"] * 5 + ["shared"] + ["mixed"] * (vcpus > 1), 0.8)
    if not policy and draw.random() < 0.2:
        policy, specs["resources:PCPU"] = "dedicated", str(vcpus)
    pinned = 1 if policy in ("dedicated", "mixed") else mistakes
    masks = ["0", "^0", f"1-{vcpus - 1}", "0,1", f"0-{vcpus - 1},^1"]
    if draw.random() < 0.15 * pinned:
        specs["hw:cpu_realtime"] = "yes"
        ask("cpu_realtime_mask", masks[:3], 0.9)
    else:
        ask("cpu_dedicated_mask", masks, 1 if policy == "mixed" else mistakes, from_image=0)
    if (
        not ask("cpu_thread_policy", ["prefer", "require", "require", "isolate"], 0.3 * pinned)
        and draw.random() < 0.05 * pinned
    ):
        specs["trait:HW_CPU_HYPERTHREADING"] = draw.choice(["required", "forbidden"])
    ask("emulator_threads_policy", ["isolate", "share"], 0.25 * pinned, from_image=0)
    if ask(
        "mem_page_size", ["small", "large", "any", "2MB", "1GB", "2048", "4KB"], 0.5, mistakes
    ) in ("large", "any"):
        ask("mem_page_size", ["small", "2MB", "1048576", "large"], 0.3, from_image=1)
    even = [n for n in ("1", "2", "2", "3") if not vcpus % int(n) and not ram_mb % int(n)]
    if vcpus > 1 and draw.random() < 0.12:
        side, mark = (image, "_") if draw.random() < 0.2 else (specs, ":")
        cut, first = draw.randrange(1, vcpus), draw.choice([512, 1024, ram_mb // 2])
        layout = {
            "nodes": "2",
            "cpus.0": f"0-{cut - 1}",
            "cpus.1": f"{cut}-{vcpus - 1}",
            "mem.0": str(first),
            "mem.1": str(ram_mb - first),
        }
        if first < ram_mb:
            side |= {f"hw{mark}numa_{k}": v for k, v in layout.items() if draw.random() > mistakes}
    else:
        ask("numa_nodes", even + ["3"] * (draw.random() < mistakes), 0.35)
    ask("pci_numa_affinity_policy", POLICIES, 0.3)
    if draw.random() < 0.15:
        specs["pci_passthrough:alias"] = f"crypto:{draw.choice('112')}"
    ports = [
        {
            "physnet": draw.choice(["left", "right"]),
            "numa_policy": draw.choice([None, None, *POLICIES]),
        }
        for _ in range(draw.choice([0, 0, 0, 0, 1, 1, 2]))
    ]
    return {"vcpus": vcpus, "ram_mb": ram_mb, "extra_specs": specs, "image": image, "ports": ports}


def topology_of(host):
    def cell(index, given):
        devices = [(Device(name), n) for name, n in given.get("aliases", {}).items()]
        devices += [(Device(name, is_vf=True), n) for name, n in given.get("vfs", {}).items()]
        pages = tuple((int(size), n) for size, n in given.get("huge_pages", {}).items())
        return Cell(
            given["shared"],
            given["dedicated"],
            given["ram_mb"],
            pages,
            tuple(devices),
            given.get("socket", index),
        )

    options = {
        key: host[key] for key in ("threads", "pack", "cpu_ratio", "ram_ratio") if key in host
    }
    return Topology(tuple(cell(*one) for one in enumerate(host["cells"])), **options)


def guest_for(server):
    flavor = Flavor("f", server["vcpus"], server["ram_mb"], 0, extra_specs=server["extra_specs"])
    ports = [(port["physnet"], port.get("numa_policy")) for port in server.get("ports", ())]
    return guest_of(flavor, server.get("image", {}), ports)


@contextmanager
def nova():
    """A function from a case to Nova's answer for each server, or to None if its code breaks."""
    if not all(path.exists() for path in ORACLE):
        pytest.skip("Nova's fitting code is absent; `openstack-cloud install` fetches it")
    running = []

    def ask(host, servers):
        if not running or running[-1].poll() is not None:
            pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
            running.append(subprocess.Popen(ORACLE, text=True, stderr=subprocess.DEVNULL, **pipes))
        print(json.dumps({"host": host, "servers": servers}), file=running[-1].stdin, flush=True)
        if answer := running[-1].stdout.readline():
            return json.loads(answer).get("servers")
        running[-1].wait()
        return None

    try:
        yield ask
    finally:
        for process in running:
            process.communicate()
