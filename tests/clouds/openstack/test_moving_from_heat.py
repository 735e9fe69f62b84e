import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from hotseat.clouds.openstack.service import HEAT
from support.openstack import SCRIPT, reference_environment

pytestmark = pytest.mark.system
SHOP = Path(__file__).with_name("stacks") / "shop"
ENVIRONMENT = ["-e", SHOP / "env.yaml"]
PASSWORD = "password=hunter22"


def heat(*words):
    """Heat's own client, as an operator would use it."""
    script = 'eval "$("$0" env ref-admin)" && exec openstack stack "$@"'
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OS_")}
    done = subprocess.run(
        ["bash", "-c", script, SCRIPT, *map(str, words)],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def let_go(name, folder):
    """As docs/openstack.md advises where `stack abandon` is switched off."""
    template = yaml.safe_load(heat("template", "show", name))
    for resource in template["resources"].values():
        resource["deletion_policy"] = "Retain"
    (folder / "retained.json").write_text(json.dumps(template))
    heat("update", "--existing", "-t", folder / "retained.json", "--wait", name)
    heat("delete", "--yes", "--wait", name)


@pytest.fixture
def shop_in_heat(operator):
    if absence := operator.cloud.account.service(HEAT).absence():
        pytest.skip(absence)
    heat(
        "create", "-t", SHOP / "shop.yaml", *ENVIRONMENT, "--parameter", PASSWORD, "--wait", "shop"
    )
    yield
    if "shop" in heat("list", "-f", "value", "-c", "Stack Name").split():
        heat("delete", "--yes", "--wait", "shop")


def test_a_stack_of_heats_is_taken_over_untouched_and_then_scales(operator, shop_in_heat, tmp_path):
    held = operator.additions()
    secret = heat("output", "show", "shop", "secret", "-f", "value", "-c", "output_value").strip()

    (error,) = operator.run("import", "shop", status=2)["errors"]
    assert error["message"] == "Heat does not show the hidden parameter 'password'"
    with Path(reference_environment()["OPENSTACK_CLOUD_LOGS"], "access.log").open() as log:
        log.seek(0, os.SEEK_END)
        assert operator.run("import", "shop", "-P", PASSWORD)["changes"] == []
        marks = [" heat ", *(object_id for _, object_id in held)]
        ours = [line for line in log if line.endswith(" hotseat\n")]
    assert {line.split()[2] for line in ours if any(mark in line for mark in marks)} == {"GET"}

    assert operator.run("plan", SHOP / "shop.yaml", *ENVIRONMENT, "-P", PASSWORD)["changes"] == []
    assert secret in json.dumps(operator.run("outputs", "shop", "secret"))
    let_go("shop", tmp_path)
    assert operator.additions() == held

    operator.run("signal", "shop", "grow")
    hosts = operator.hosts(operator.run("show", "shop"))
    assert len({host for address, host in hosts.items() if address.startswith("web/")}) == 2
