"""Sizes with units, and characters that do not show."""

import json

import pytest

from hotseat.diagnostics import InvalidInput, Problems
from hotseat.inventory.reader import read_hardware, read_inventory

HOST = {"name": "a", "vcpus": 16, "ram_mb": 65536, "disk_gb": 2048}
TOTAL = {"vcpus": 16, "ram_mb": 65536, "disk_gb": 2048}
HEADER = "name,vcpus,ram_mb,disk_gb\n"


def read(text, form="csv"):
    return read_inventory(text.encode(), f"hosts.{form}", Problems())


def mistake(text, form="csv"):
    with pytest.raises(InvalidInput) as refusal:
        read(text, form)
    [error] = refusal.value.errors
    assert error.location.file == f"hosts.{form}"
    return error.location.line, f"{error.message} ({error.hint})"


def written(form, *hosts):
    """The first host stands on line 2."""
    if form == "csv":
        rows = [hosts[0], *(host.values() for host in hosts)]
        return "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)
    if form == "json":
        return '{"hosts": [\n' + ",\n".join(map(json.dumps, hosts)) + "]}"
    maps = (", ".join(f"{key}: {value}" for key, value in host.items()) for host in hosts)
    return "hosts:\n" + "".join(f"  - {{{one}}}\n" for one in maps)


in_each_form = pytest.mark.parametrize("form", ["csv", "yaml", "json"])


@in_each_form
@pytest.mark.parametrize(
    ("key", "value", "amount"),
    [
        ("ram_mb", "65536 MB", 65536),
        ("ram_mb", "65536mib", 65536),
        ("ram_mb", "64 GiB", 65536),
        ("ram_mb", "64G", 65536),
        ("ram_mb", "64 gigabytes", 65536),
        ("ram_mb", "1.5 GB", 1536),
        ("ram_mb", "1 TB", 1048576),
        ("ram_mb", "2097152 kB", 2048),
        ("ram_mb", "65\u202f536\xa0MB", 65536),
        ("ram_mb", "\u200e65536\u200b", 65536),
        ("disk_gb", "1000 GB", 1000),
        ("disk_gb", "1.75 TiB", 1792),
        ("disk_gb", "2048 MiB", 2),
        ("vcpus", "16 vCPUs", 16),
    ],
)
def test_a_unit_that_leaves_no_doubt_is_converted(form, key, value, amount):
    assert read(written(form, HOST | {key: value}), form).hosts[0].total[key] == amount


@in_each_form
@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("disk_gb", "1 TB", "a TB of disk may be 1,000 or 1,024 GB (give it in GB, or in TiB"),
        ("disk_gb", "2048000 MB", "a GB of disk may be 1,000 or 1,024 MB"),
        ("disk_gb", "1.000 GB", "could be 1000 or a decimal number"),
        ("ram_mb", "62.8 GiB", "that is 64,307.2 MB, and no whole number"),
        ("ram_mb", "64 Gbit", "'Gbit' is no unit of size"),
        ("ram_mb", "-1 GB", "0 or more, not '-1 GB'"),
        ("ram_mb", "2 x 32 GB", "must be a whole number"),
        ("vcpus", "16 GB", "it is a count, and has no unit 'GB'"),
        ("vcpus", "2k", "it is a count, and has no unit 'k'"),
    ],
)
def test_a_doubtful_or_wrong_unit_is_refused(form, key, value, cause):
    line, message = mistake(written(form, HOST | {key: value}), form)
    assert line == 2
    assert cause in message


@pytest.mark.parametrize(
    "text",
    [
        "Host,vCPUs (cores),RAM (GB),Disk [TiB]\na,16,64,2",
        "name,vcpus,ram_gb,disk_tib\na,16,64,2",
        "name,vcpus,Memory in GiB,Disk / GB\na,16,64,2048",
        "name,vcpus,ram_mb (GB),disk_gb (GB)\na,16,64,2048",
        "name,vcpus,RAM (GB),Disk (GB)\na,16,65536 MB,2 TiB",
        "name,vcpus,RAM,Disk\na,16,64 GB,2048 GB",
        "name,vcpus,RAM,Disk\nUnit,cores,(GB),[GB]\na,16,64,2048",
        "name,vcpus,RAM (MB),disk_gb\n,,MiB,\na,16,65536,2048",
        'name;vcpus;RAM (TB);disk_gb\na;16;0,0625;"2.048 GB"',
        "name,vcpus,ram_mb,disk_gb,Disk,Memory (type),Disk type\na,16,65536,2048,SSD,DDR4,M.2",
        f"{HEADER},,MB,GB\na,16,65536,2048",
        f"{HEADER}-,-,GB,TiB\na,16,64,2\n{HEADER}-,-,GB,TiB\n",
        f"{HEADER}# units,,GB,GB\na,16,64,2048",
        f",,GB,GB\n{HEADER}a,16,64,2048",
        f'{HEADER}# racks a, b, g\na,16,"65,536 MB",2048',
        "\u200bname,vcpus\xa0,RAM\xa0(GB),disk\xad_gb\na\ufeff,16,64,2\xa0048\n\u200b\n",
    ],
)
def test_a_column_takes_its_unit_from_its_heading_or_a_row(text):
    [host] = read(text).hosts
    assert (host.name, host.total) == ("a", TOTAL)


def test_the_columns_within_a_key_have_units_too():
    headings = ",Used RAM (GB),capacity.disk_tib,standby (%),Overcommit RAM (MB),resources.X_GB\n"
    [host] = read(HEADER.strip() + headings + "a,100,1000,10,2,1,10,2,3").hosts
    assert host.used == {"ram_mb": 2048}
    assert host.capacity == {"vcpus": 90, "ram_mb": 1800, "disk_gb": 1024, "X_GB": 3}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("name,vcpus,ram_mb,Disk (TB)\na,1,1,1", 1, "'Disk (TB)' cannot be in 'TB': it is ambig"),
        ("name,vcpus,RAM (GHz),disk_gb\na,1,1,1", 1, "'GHz' is no unit of size"),
        ("name,vcpus (GB),ram_mb,disk_gb\na,1,1,1", 1, "it is a count"),
        ("name,vcpus,ram_mb,disk_gb,RAM (GB)\na,1,1,1,1", 1, "two columns"),
        ("name,vcpus,ram_mb,disk_gb,standby (GB)\na,1,1,1,1", 1, "it is a ratio"),
        ("name,vcpus,ram_mb,disk_gb,used.ram_mb (%)\na,1,1,1,1", 1, "'%' is no unit of size"),
        ("name,vcpus,RAM,disk_gb\na,1,64,1", 2, "'64' has no unit, and its column 'RAM' states"),
        ("name,vcpus,RAM (MB),disk_gb\n,,GB\na,1,1,1", 2, "said to be in MB and in GB"),
        ("name;vcpus;ram_mb;Disk (TiB)\na;1;1;1.750", 2, "could be 1750 or a decimal number"),
        (f"{HEADER},,kg\na,1,1,1", 2, "'kg' is no unit of size"),
        (f"{HEADER},,MB,TB\na,1,1,1", 2, "it is ambiguous"),
        (f"{HEADER}a,1,1,1\n,,GB,GB", 3, "these units come after the first host"),
        (f"{HEADER}a\x1a,1,1,1", 2, "name holds the invisible character U+001A"),
    ],
)
def test_a_columns_doubtful_unit_is_refused(text, line, cause):
    found = mistake(text)
    assert found[0] == line
    assert cause in found[1]


def test_a_key_with_another_unit_is_not_simply_corrected():
    host = {"name": "a", "vcpus": 1, "ram_gb": 64, "disk_gb": 1}
    assert "as in ram_mb: 64 GB" in mistake(written("yaml", host), "yaml")[1]


def test_every_size_of_an_inventory_takes_a_unit():
    text = """
        hosts: {a: {vcpus: 8, ram_mb: 8 GB, disk_gb: 1 TiB, used: {ram_mb: 1 GB}}}
        flavors: {f: {vcpus: 1, ram_mb: 2G, disk_gb: 20G, swap_mb: 1 GB, ephemeral_gb: 1 TiB}}
        servers: [{name: s, host: a, resources: {ram_mb: 3 GB}}]
        quotas: {ram: 50 GB, gigabytes: 2 TiB}
        images: {i: {min_ram: 1 GB, min_disk: 4 GB}}
        volumes: {v: {size: 1 TiB}}
    """
    inventory = read(text, "yaml")
    flavor = inventory.flavors["f"]
    assert (flavor.ram_mb, flavor.swap_mb, flavor.ephemeral_gb) == (2048, 1024, 1024)
    assert inventory.hosts[0].used == {"ram_mb": 1024}
    assert inventory.servers[0].resources == {"ram_mb": 3072}
    assert inventory.quotas == {"ram": 51200, "gigabytes": 2048}
    assert inventory.listed["image"] == [{"name": "i", "min_ram": 1024, "min_disk": 4}]
    assert inventory.listed["volume"] == [{"name": "v", "size": 1024}]


def test_cells_and_huge_pages_take_units():
    text = "hosts:\xa0{a: {cells: [{shared: 4, ram_mb: 32 GB, huge_pages: {1G: 16, 2 MB: 8}}]}}"
    [cell] = read_hardware(text.encode(), "hardware.yaml")["a"].cells
    assert (cell.ram_mb, cell.huge_pages) == (32768, ((2048, 8), (1048576, 16)))


@in_each_form
@pytest.mark.parametrize("rack", ["r-1\xa0", "\u200br-1", "r\xad-1", "r\u20111", "r-1\u200d"])
def test_names_that_look_the_same_are_the_same(form, rack):
    text = written(form, HOST | {"rack": "r-1"}, HOST | {"name": "b", "rack": rack})
    assert [host.rack for host in read(text, form).hosts] == ["r-1", "r-1"]


def test_no_break_spaces_indent_and_separate():
    text = "overcommit:\n  vcpus: 4\n" + written("yaml", HOST)
    assert read(text.replace(" ", "\xa0"), "yaml").hosts[0].capacity["vcpus"] == 64


def test_a_no_break_space_in_an_older_encoding_is_named():
    with pytest.raises(InvalidInput, match=r"hosts\.csv:2: .* a no-break space"):
        read_inventory(f"{HEADER}a,1,65\xa0536,1".encode("cp1252"), "hosts.csv", Problems())
