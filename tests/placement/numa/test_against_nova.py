"""hotseat's statement of what fits, against Nova's own code. `NUMA_CASES=0:20000` runs more."""

import os
import random
from collections import Counter

import pytest

from hotseat.inventory.guest import Unbootable
from hotseat.placement.numa.fit import Cells
from hotseat.placement.numa.model import SMALL_PAGE, Claim
from support.random_cells import guest_for, nova, random_host, random_server, topology_of

pytestmark = pytest.mark.system
CASES = range(*map(int, os.environ.get("NUMA_CASES", "0:400").split(":")))


def test_each_server_lands_where_nova_puts_it():
    seen = Counter()
    with nova() as ask:
        for seed in CASES:
            draw = random.Random(seed)
            host = random_host(draw)
            servers = [random_server(draw) for _ in range(draw.randint(2, 8))]
            while (answers := ask(host, servers)) is None:
                seen["breaks Nova's code"] += 1
                servers.pop()
            seen.update(compare(host, servers, answers, seed))
    print(dict(seen))
    assert min(seen[result] for result in ("lands", "invalid", "no room in cells")) > len(CASES) / 5
    assert seen["given what is not there"] + seen["breaks Nova's code"] < len(CASES) / 100


def compare(host, servers, answers, seed):
    cells = Cells.of(topology_of(host))
    for server, answer in zip(servers, answers, strict=True):
        try:
            guest = guest_for(server)
        except Unbootable:
            assert answer["result"] == "invalid", seed
            yield "invalid"
            continue
        assert answer["result"] != "invalid", seed
        if answer["result"] == "no room on host":  # The solver counts a host's totals itself.
            yield answer["result"]
            continue
        claim = cells.land(guest) if guest else Claim()
        if claim is None and answer["result"] == "lands":
            assert is_unsound(host, cells, guest, answer), seed
            yield "given what is not there"
            return
        assert (claim is not None) == (answer["result"] == "lands"), seed
        if claim is not None:
            assert_alike(host, claim, answer, seed)
            cells = cells.after(claim)
        yield answer["result"]


def cpus_of(host, cell):
    sizes = [one["shared"] + one["dedicated"] for one in host["cells"]]
    return range(sum(sizes[:cell]), sum(sizes[: cell + 1]))


def assert_alike(host, claim, answer, seed):
    assert list(claim.cells) == answer["cells"], seed
    assert [share.page_kb for share in claim.shares] == [
        kb or SMALL_PAGE for kb in answer["page_kb"]
    ], seed
    for share, pins in zip(claim.shares, answer["pins"], strict=True):
        own = cpus_of(host, share.cell)
        cpus = [*pins, *(cpu for cpu in answer["emulator"] if cpu in own)]
        assert len(cpus) == share.pinned, seed
        if host["threads"] > 1:
            assert sorted(own.index(cpu) // host["threads"] for cpu in cpus) == sorted(
                share.cores
            ), seed


def is_unsound(host, cells, guest, answer):
    """Nova's cache of verdicts can have it skip a cell's check, and keep another cell's pins."""
    landed = zip(answer["cells"], answer["pins"], answer["page_kb"], strict=True)
    return any(
        len(pins) != guest.cells[index].pinned
        or not set(pins).issubset(cpus_of(host, cell))
        or (page_kb or 0) < 0
        or cells.share(cell, guest, index, page_kb) is None
        for index, (cell, pins, page_kb) in enumerate(landed)
    )
