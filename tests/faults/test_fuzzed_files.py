"""Whatever a file holds, `validate` and `plan` answer with a plan or with diagnostics."""

import json
import shutil

import pytest
import yaml

from support.mutation import Crashes, damaged_yaml, mangled, rounds
from support.shared import REPOSITORY, SHARED, needs_shared

EXAMPLES = REPOSITORY / "examples"
TEMPLATES = {
    "shop.yaml": ["parts/database.yaml"],
    "kafka.yaml": ["parts/broker.yaml"],
    "firewall.yaml": ["parts/firewall-pair.yaml"],
    "live-service.yaml": [],
}
ENVIRONMENT = """
parameters: {release: "2.0", databases: 1}
parameter_defaults: {network: private, unused: {a: [1]}}
parameter_merge_strategies: {default: overwrite, release: merge}
resource_registry:
  My::Database: parts/database.yaml
  OS::Old::*: OS::Nova::*
  resources:
    db: {"*": {hooks: [pre-create]}, restricted_actions: replace}
    grow: {OS::Heat::ScalingPolicy: OS::Heat::None}
"""
INVENTORY = """
flavors:
  m1.small: {vcpus: 1, ram_mb: 2048, disk_gb: 20, ephemeral_gb: 1, swap_mb: 512}
  m1.medium:
    {vcpus: 2, ram_mb: 4096, disk_gb: 40, extra_specs: {"aggregate_instance_extra_specs:ssd": "1"}}
  m1.xlarge: {vcpus: 8, ram_mb: 16384, disk_gb: 160}
images: [debian-12, {name: big, min_ram: 512}]
networks: [{name: private, subnets: [{name: inner, cidr: 10.0.0.0/24}]}]
aggregates: [{name: fast, hosts: [a, b, c], metadata: {ssd: "1"}}]
quotas: {instances: 20, cores: 100}
hosts:
  - {name: a, rack: r1, cluster: c1, zone: az1, vcpus: 16, ram_mb: 65536, disk_gb: 500,
     overcommit: {vcpus: 4}, used: {vcpus: 2, ram_mb: 4096}, enabled: true, traits: [CUSTOM_A]}
  - {name: b, rack: r2, cluster: c1, zone: az2, vcpus: 16, ram_mb: 65536, disk_gb: 500}
  - {name: c, rack: r3, cluster: c1, zone: az2, vcpus: 16, ram_mb: 65536, disk_gb: 500}
"""
CSV = b"name,rack,zone,vcpus,ram_mb,disk_gb,enabled\n" + b"".join(
    b"h%d,r%d,az1,16,65536,500,yes\n" % (number, number) for number in range(3)
)


@pytest.fixture
def answer(hotseat, monkeypatch):
    """Runs a command among the examples, and gives its exit status."""

    def offline(*request):
        raise OSError("there is no network")

    def answer(*words):
        result = hotseat.run(*words, "--json")
        assert result.status in (0, 2, 3, 4), result.stderr
        assert result.status != 2 or result.json["errors"][0]["message"]
        return result.status

    monkeypatch.setattr("hotseat.engine.fetching.fetch", offline)
    shutil.copytree(EXAMPLES, hotseat.folder, dirs_exist_ok=True)
    return answer


def test_damaged_templates(hotseat, answer):
    crashes, statuses = Crashes(), set()
    for seed, chance in rounds(16):
        template = chance.choice(list(TEMPLATES))
        victim = chance.choice([template, *TEMPLATES[template]])
        sound = (EXAMPLES / victim).read_text()
        (hotseat.folder / victim).write_bytes(damaged_yaml(sound, chance))
        with crashes.noting(seed):
            answer("validate", template)
            statuses.add(answer("plan", template, "--inventory", "hosts.yaml", "--time-limit", 2))
        (hotseat.folder / victim).write_text(sound)
    crashes.assert_none()
    assert 2 in statuses


@needs_shared
def test_damaged_cases_of_the_whole_language(hotseat, answer):
    lines = (SHARED / "conformance" / "heat-cases.jsonl").read_text().splitlines()
    cases = [json.loads(line)["steps"][0].get("files", {}) for line in lines]
    cases, crashes = [files for files in cases if "main.yaml" in files], Crashes()
    for seed, chance in rounds(30):
        files = chance.choice(cases)
        victim = chance.choice(list(files))
        for name, text in files.items():
            (hotseat.folder / name).parent.mkdir(parents=True, exist_ok=True)
            data = damaged_yaml(text, chance) if name == victim else text.encode()
            (hotseat.folder / name).write_bytes(data)
        environments = [word for name in files if "env" in name for word in ("-e", name)]
        with crashes.noting(seed):
            answer(chance.choice(["validate", "plan"]), "main.yaml", *environments)
    crashes.assert_none()


@needs_shared
def test_damaged_templates_of_real_users(hotseat, answer):
    root, crashes = shutil.copytree(SHARED / "templates", hotseat.folder / "real"), Crashes()
    manifest = json.loads((root / "manifest.json").read_text())
    for seed, chance in rounds(6):
        entry = chance.choice(manifest)
        words = [word for name in entry["environments"] for word in ("-e", root / name)]
        for name, value in entry["parameters"].items():
            words += ["-P", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
        file = root / entry["template"]
        sound = file.read_text()
        file.write_bytes(damaged_yaml(sound, chance))
        with crashes.noting(seed):
            answer("plan", file, "--stack", "real", "--time-limit", 2, *words)
        file.write_text(sound)
    crashes.assert_none()


def test_damaged_environments(hotseat, answer):
    crashes, file = Crashes(), hotseat.folder / "site.yaml"
    file.write_text(ENVIRONMENT)
    assert answer("plan", "shop.yaml", "-e", file) == 0
    for seed, chance in rounds(10):
        file.write_bytes(damaged_yaml(ENVIRONMENT, chance))
        with crashes.noting(seed):
            answer("plan", "shop.yaml", "-e", file, "--inventory", "hosts.yaml")
    crashes.assert_none()


@pytest.mark.parametrize("form", ["yaml", "json", "csv"])
def test_damaged_inventories(hotseat, answer, form):
    as_json = json.dumps(yaml.safe_load(INVENTORY)).encode()
    sound = {"yaml": INVENTORY.encode(), "json": as_json, "csv": CSV}[form]
    crashes, file = Crashes(), hotseat.folder / f"site.{form}"
    file.write_bytes(sound)
    assert answer("plan", "shop.yaml", "--inventory", file) == 0
    for seed, chance in rounds(10 if form == "yaml" else 3):
        data = damaged_yaml(INVENTORY, chance) if form == "yaml" else mangled(sound, chance)
        file.write_bytes(data)
        with crashes.noting(seed):
            if answer("cloud", "init", "--inventory", file) == 0:
                answer("plan", "shop.yaml", "--time-limit", 2)
                answer("cloud", "map")
    crashes.assert_none()
