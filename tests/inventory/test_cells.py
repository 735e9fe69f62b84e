import json

import pytest

from hotseat.diagnostics import InvalidInput, Problems
from hotseat.inventory.reader import read_hardware, read_inventory
from hotseat.inventory.writer import from_json, to_json
from hotseat.placement.numa.fit import Cells

CELL = "{shared: 2, dedicated: 8, ram_mb: 4096, huge_pages: {1048576: 2}, vfs: {left: 4}"


def read(cell=f"{CELL}}}", more=""):
    text = f"hosts:\n- name: a\n  disk_gb: 10\n  {more}\n  cells:\n  - {cell}\n  - {CELL}}}\n"
    return read_inventory(text.encode(), "cloud.yaml", Problems())


def test_the_cells_make_the_hosts_totals_and_share_its_overcommit():
    (host,) = read(more="overcommit: {vcpus: 4}").hosts
    assert host.total == {"vcpus": 4, "PCPU": 16, "ram_mb": 8192, "disk_gb": 10}
    assert (host.capacity["vcpus"], host.topology.cpu_ratio) == (16, 4)


def test_what_a_cell_has_in_use_counts_for_its_host_and_is_written_back():
    used = "{dedicated: 3, ram_mb: 1536, huge_pages: {1048576: 1}, vfs: {left: 1}}"
    inventory = read(f"{CELL}, used: {used}}}", "threads: 2")
    assert inventory.hosts[0].used == {"PCPU": 3, "ram_mb": 1536}
    room = Cells.of(inventory.hosts[0].topology).rooms[0]
    assert (room.pinned, room.free_kb(1048576), room.free_kb(4)) == (5, 2**20, 1536 * 1024)
    assert from_json(json.loads(json.dumps(to_json(inventory)))).hosts == inventory.hosts


@pytest.mark.parametrize(
    ("cell", "more", "line", "words"),
    [
        ("{dedicated: 8}", "", 6, "ram_mb"),
        ("{dedicated: -1, ram_mb: 1}", "", 6, "dedicated"),
        ("{dedicated: 99999, ram_mb: 1}", "", 6, "at most 4,096"),
        ("{ram_mb: 1024, huge_pages: {large: 1}}", "", 6, "no size of huge pages"),
        ("{ram_mb: 1024, huge_pages: {1048576: 2}}", "", 6, "more than its 1024 MB"),
        ("{ram_mb: 1024, dedicated: 2, used: {dedicated: 3}}", "", 6, "only 2 dedicated"),
        ("{ram_mb: 1024, vfs: [left]}", "", 6, "vfs"),
        ("{ram_mb: 1024, dedicted: 2}", "", 6, "unknown key"),
        ("{ram_mb: 1024}", "ram_mb: 7", 4, "its cells have 5120 ram_mb"),
        ("{ram_mb: 1024}", "threads: 0", 4, "threads"),
        ("seven", "", 5, "a list of maps"),
    ],
)
def test_a_mistake_is_told_at_its_line(cell, more, line, words):
    with pytest.raises(InvalidInput) as refusal:
        read(cell, more)
    (error,) = refusal.value.errors
    assert (error.location.line, words in error.message) == (line, True), error


def test_a_hardware_file_gives_cells_and_nothing_else():
    text = f"\ufeffhosts:\r\n  a: {{cells: [{CELL}}}], pack: true}}\r\n"
    assert read_hardware(text.encode(), "hardware.yaml")["a"].pack
    with pytest.raises(InvalidInput, match="rack"):
        read_hardware(text.replace("pack: true", "rack: r1").encode(), "hardware.yaml")
