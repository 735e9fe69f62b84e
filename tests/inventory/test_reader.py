import json
from textwrap import dedent

import pytest

from hotseat.diagnostics import InvalidInput, Problems
from hotseat.inventory.builtin import built_in
from hotseat.inventory.model import Aggregate, Flavor
from hotseat.inventory.reader import read_inventory
from hotseat.inventory.writer import from_json, to_json
from hotseat.placement.model import Host

SIZE = "vcpus: 100, ram_mb: 1000, disk_gb: 10"

EVERYTHING = """\
overcommit: {vcpus: 16, ram_mb: 1.5}
standby: {ram_mb: 10%}
host_pattern: valet
flavors:
  gpu: {id: 7, vcpus: 2, ram_mb: 512, disk_gb: 5, ephemeral_gb: 3, swap_mb: 1025,
        extra_specs: {"resources:VGPU": 1, ssd: true}}
hosts:
  - {name: pdk15r05c001, vcpus: 8, ram_mb: 1000, disk_gb: 10, resources: {VGPU: 4},
     overcommit: {vcpus: 2}, used: {VGPU: 1}, traits: [HW_CPU_X86_AVX2], aggregates: [fast]}
  - {name: spare, rack: 010, cluster: NO, vcpus: 8, ram_mb: 1000, disk_gb: 10, enabled: no}
aggregates:
  fast: {metadata: {ssd: true, availability_zone: east}}
quotas: {cores: 3, instances: -1}
images: [cirros, {name: jammy, min_disk: 4}]
keypairs: []
networks:
  public: {external: true, subnets: [{name: outside, cidr: 203.0.113.0/24}]}
server_groups: [{name: apart, rules: {max_server_per_host: 2}}]
"""


def read(text, file="cloud.yaml", problems=None):
    data = text if isinstance(text, bytes) else dedent(text).encode()
    return read_inventory(data, file, problems or Problems())


def mistakes(text, file="cloud.yaml"):
    with pytest.raises(InvalidInput) as refusal:
        read(text, file)
    assert {error.location.file for error in refusal.value.errors} == {file}
    return [
        (error.location.line, error.message + (f" ({error.hint})" if error.hint else ""))
        for error in refusal.value.errors
    ]


def test_every_key_of_the_format_is_read():
    inventory = read(EVERYTHING)
    size = {"vcpus": 8, "ram_mb": 1000, "disk_gb": 10}
    assert inventory.hosts == (
        Host(
            "pdk15r05c001",
            total=size | {"VGPU": 4},
            capacity={"vcpus": 16, "ram_mb": 1350, "disk_gb": 10, "VGPU": 4},
            used={"VGPU": 1},
            rack="pdk15r05",
            zone="east",
        ),
        Host("spare", size, size | {"vcpus": 128, "ram_mb": 1350}, {}, "010", "NO", enabled=False),
    )
    assert inventory.flavor("7") == Flavor(
        "gpu", 2, 512, 5, 3, 1025, {"resources:VGPU": "1", "ssd": "true"}, "7"
    )
    assert inventory.aggregates == (
        Aggregate(
            "fast", frozenset({"pdk15r05c001"}), {"ssd": "true", "availability_zone": "east"}
        ),
    )
    assert inventory.traits == {"pdk15r05c001": {"HW_CPU_X86_AVX2"}}
    assert inventory.quotas == {"cores": 3}
    subnet = {"name": "outside", "cidr": "203.0.113.0/24"}
    assert inventory.listed == {
        "image": [{"name": "cirros"}, {"name": "jammy", "min_disk": 4}],
        "keypair": [],
        "network": [{"name": "public", "external": True, "subnets": [subnet]}],
        "server_group": [
            {"name": "apart", "policy": "anti-affinity", "rules": {"max_server_per_host": 2}}
        ],
    }


@pytest.mark.parametrize("make", [built_in, lambda: read(EVERYTHING)])
def test_what_is_written_reads_back_equal(make):
    inventory = make()
    text = json.dumps(to_json(inventory))
    assert read(text, "cloud.json") == inventory
    assert from_json(json.loads(text)) == inventory


@pytest.mark.parametrize(
    ("policy", "vcpus"),
    [
        ("overcommit: {vcpus: 1.15}", 115),
        ("overcommit: {vcpus: 0.29}", 29),
        ("overcommit: {vcpus: 1.159}", 115),
        ("overcommit: {vcpus: 4}, standby: 0.07", 372),
        ("overcommit: {vcpus: 4}, capacity: {vcpus: 7}", 7),
    ],
)
def test_capacity_is_the_exact_product_rounded_down(policy, vcpus):
    assert read(f"hosts: [{{name: a, {SIZE}, {policy}}}]").hosts[0].capacity["vcpus"] == vcpus


def test_a_pattern_names_the_domains_that_a_host_leaves_out():
    inventory = read(rf"""
        host_pattern: '^(?P<zone>\w+)-(?P<rack>r\d+)'
        hosts:
          east-r1-n1: {{{SIZE}}}
          east-r1-n2: {{{SIZE}, rack: moved}}
    """)
    assert [(h.zone, h.rack) for h in inventory.hosts] == [("east", "r1"), ("east", "moved")]


def test_all_mistakes_are_reported_at_once_with_their_lines():
    assert mistakes(f"""\
        hosts:
          - name: a
            vcpu: 4
            ram_mb: lots
            disk_gb: -1
          - {{name: a, {SIZE}}}
          - {{{SIZE}}}
        flavours: {{}}
    """) == [
        (8, "the inventory: unknown key 'flavours' (did you mean 'flavors'?)"),
        (3, "host 'a': unknown key 'vcpu' (did you mean 'vcpus'?)"),
        (4, "host 'a': ram_mb must be a whole number, 0 or more, not 'lots'"),
        (5, "host 'a': disk_gb must be a whole number, 0 or more, not -1"),
        (6, "host 'a': already listed on line 2"),
        (7, "host number 3: name is missing"),
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("overcommit: 4", "overcommit must be a map, not 4 (such as {vcpus: 4})"),
        ("overcommit: {vcpus: 0}", "vcpus must be a number above 0, not 0"),
        ("overcommit: {vcpus: .inf}", "vcpus must be a number above 0"),
        ("overcommit: {vcpus: 1e20}", "its capacity is more than"),
        ("standby: 10", "standby must be a share below 1"),
        ("used: {cpus: 1}", "unknown resource class 'cpus' (did you mean 'vcpus'?)"),
        ("used: {VGPU: 1}", "unknown resource class 'VGPU'"),
        ("used: {vcpus: 1.5}", "vcpus must be a whole number"),
        ("used: {vcpus: true}", "vcpus must be a whole number"),
        ("used: {vcpus: 10000000000000}", "vcpus must be at most 1,000,000,000,000"),
        ("resources: {gpu: 1}", "'gpu' is no resource class"),
        ("resources: {VCPU: 1}", "VCPU belongs in the host's own key vcpus"),
        ("enabled: maybe", "enabled must be true or false, not 'maybe'"),
        ("rack: [r1]", "rack must be text, not a list"),
        ("traits: {a: b}", "traits must be a list of names, not a map"),
    ],
)
def test_a_hosts_bad_value_is_named(keys, message):
    [(line, found)] = mistakes(f"hosts:\n  - {{name: a, {SIZE}, {keys}}}")
    assert line == 2
    assert message in found


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("flavors: {x: {vcpus: 1, ram_mb: 1}}", "flavor 'x': disk_gb is missing"),
        ("flavors: {x: 3}", "x must be a map, not 3"),
        ("flavors: 3", "flavors must be a list or a map"),
        ("flavors: {x: {vcpus: 0, ram_mb: 1, disk_gb: 0}}", "a whole number, 1 or more, not 0"),
        (f"flavors: {{x: {{{SIZE}, id: 1}}, y: {{{SIZE}, id: 1}}}}", "has the id '1' too"),
        (f"flavors: {{x: {{{SIZE}, extra_specs: {{'trait:A': yes}}}}}}", "required or forbidden"),
        (f"flavors: {{x: {{{SIZE}, extra_specs: {{'resources:A': x}}}}}}", "a whole number"),
        ("aggregates: {x: {hosts: [host2]}}", "no host 'host2' (did you mean 'host1'?)"),
        (
            "aggregates: {x: {hosts: [host1], metadata: {availability_zone: west}}}",
            "cannot be in both 'east' and 'west'",
        ),
        ("host_pattern: '('", "is no regular expression"),
        ("host_pattern: 'r(.)'", "needs groups named rack, cluster or zone"),
        ("quotas: {core: 1}", "did you mean 'cores'?"),
        ("networks: {n: {subnets: {s: {cidr: 10.0.0.1/24}}}}", "such as 10.0.0.0/24"),
        (
            "networks: {n: {subnets: {s: {cidr: 10.0.0.0/24, gateway_ip: 10.0.1.1}}}}",
            "gateway_ip must be an address in 10.0.0.0/24",
        ),
        ("server_groups: {g: {policy: apart}}", "policy must be one of anti-affinity"),
        ("images: [[a]]", "image number 1: it must be a map, not a list"),
    ],
)
def test_a_bad_section_is_named(section, message):
    [(line, found)] = mistakes(f"hosts: [{{name: host1, zone: east, {SIZE}}}]\n{section}")
    assert line == 2
    assert message in found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "an inventory is a map with the key 'hosts', and this is empty"),
        ("[1]", "this is a list"),
        ("{}", "hosts is missing"),
        ("hosts: []", "it lists no hosts"),
        ('{"hosts": [', "invalid JSON"),
        (f"{{host_pattern: valet, hosts: {{a: {{{SIZE}}}}}}}", "does not match host_pattern"),
    ],
)
def test_a_file_that_is_no_inventory_is_refused(text, message):
    [(line, found)] = mistakes(text)
    assert line == 1
    assert message in found


def test_json_has_its_mistakes_and_repeated_keys_located_too():
    host = '{"name": "a", "vcpus": 1, "ram_mb": 1,\n"disk_gb": %s}'
    assert mistakes('{"hosts": [\n%s]}' % (host % "null"), "cloud.json") == [
        (3, "host 'a': disk_gb is missing")
    ]
    problems = Problems()
    read('{"hosts": [\n%s]}' % (host % '1, "vcpus": 2'), "cloud.json", problems)
    assert [found.location.line for found in problems] == [3]


HEADER = "name,rack,vcpus,ram_mb,disk_gb,overcommit.vcpus,used.vcpus,enabled\n"
TABLE = HEADER + "ü1,r1,32,131072,2000,1.5,2,false\n"


@pytest.mark.parametrize(
    "data",
    [
        TABLE.encode(),
        TABLE.encode("utf-8-sig"),
        TABLE.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        TABLE.replace("\n", "\r").encode(),
        TABLE.replace(",", " , ").encode(),
        f"Our hosts, December\n\n{TABLE},,,\n# retired: none\n{HEADER}".encode(),
        f"{TABLE}Total,,32,131072,2000\n".encode(),
        TABLE.replace("131072", '"131,072"').replace("2000", "2000.0").encode(),
        "sep=;\nHost;Rack;vCPUs;RAM (MB);Disk GB;overcommit_vcpus;Used vCPUs;Enabled;Notes\n"
        "ü1;r1;32;131.072;2 000;1,5;2;FALSE;old\n".encode(),
        "name,rack,vcpus,ram_mb,disk_gb,overcommit,used,enabled\n"
        'ü1,r1,32,131072,2000,"{""vcpus"": 1.5}",{\'vcpus\': 2},0\n'.encode(),
    ],
)
@pytest.mark.parametrize("file", ["hosts.csv", "hosts.txt"])
def test_a_table_reads_the_same_however_it_was_saved(data, file):
    inventory = read(data, file)
    total = {"vcpus": 32, "ram_mb": 131072, "disk_gb": 2000}
    assert inventory.hosts == (
        Host("ü1", total, total | {"vcpus": 48}, {"vcpus": 2}, rack="r1", enabled=False),
    )
    assert inventory.flavors["m1.small"].ram_mb == 2048


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("a,b\n1,2\n", 1, "no row names the columns"),
        ("name,vcpus,ram_mb\n", 1, "there is no column 'disk_gb'"),
        ("name,vcpu,ram_mb,disk_gb\n", 1, "unknown column 'vcpu' (did you mean 'vcpus'?)"),
        ("name,vcpus,ram_mb,disk_gb,Name\n", 1, "two columns 'Name'"),
        (HEADER, 1, "it lists no hosts"),
        (HEADER + "\na,r1,1,1\n", 3, "host 'a': disk_gb is missing"),
        (HEADER + "a,r1,1,131,072,1,1,1,true\n", 2, "this row has 9 cells, and the header has 8"),
        (HEADER + "a,r1,1,2.000,1\n", 2, "'2.000' could be 2000 or a decimal number"),
        (HEADER + "a,r1,1,1,1,1,x\n", 2, "host 'a', used: vcpus must be a whole number"),
        (HEADER + 'a,r1,1,1,1,1,1,"true\nb,r1,1,1,1\n', 2, "broken CSV"),
        (HEADER + "a,r1,1,1,1\na,r1,1,1,1\n", 3, "already listed on line 2"),
    ],
)
def test_a_tables_mistake_is_named_with_its_line(text, line, message):
    found = mistakes(text, "hosts.csv")[0]
    assert found[0] == line
    assert message in found[1]


def test_a_column_that_is_not_read_is_named():
    problems = Problems()
    read("name,vcpus,ram_mb,disk_gb,Serial\na,1,1,1,X9\n", "hosts.csv", problems)
    assert [found.message for found in problems] == ["the column 'Serial' is not read"]
