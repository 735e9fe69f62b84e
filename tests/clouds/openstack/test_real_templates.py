"""Larger real templates go up and down on the reference cloud, where no guest ever boots."""

import json
import os
from contextlib import ExitStack
from unittest import mock

import pytest

from support.openstack import reference_environment
from support.shared import SHARED

pytestmark = pytest.mark.system
TEMPLATES = SHARED / "templates"
CHOSEN = [
    "CSCfi-pouta-openshift-cluster/playbooks/files/heat/cluster-with-floating-ips/minimal.yml",
    "NeCTAR-RC-heat-templates/lbaas_with_server_resource_group.yaml",
    "NeCTAR-RC-heat-templates/server_with_new_network.yaml",
    "miguelgrinberg-heat-tutorial/heat_3c.yaml",
    "openstack-heat-templates/hot/asg_of_stacks.yaml",
    "syseleven-heat-examples/affinity/servergroups.yaml",
    "syseleven-heat-examples/example-setup/clustersetup.yaml",
    "syseleven-heat-examples/lbaas-octavia-http/lbstack.yaml",
    "syseleven-heat-examples/single-server-with-multiple-volumes/example.yaml",
    "syseleven-heat-examples/subnet-connect/subnetConnect.yaml",
]
IMAGES = [
    "NeCTAR Ubuntu 22.04 LTS (Jammy) amd64",
    "Ubuntu Jammy 22.04 (2022-08-11)",
    "trusty-server-cloudimg-amd64",
]


@pytest.fixture(scope="module", autouse=True)
def their_clouds_things():
    """The images, key pairs, flavor and network that the templates name."""
    import openstack
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    key = Ed25519PrivateKey.generate().public_key()
    public_key = key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
    with mock.patch.dict(os.environ, reference_environment()), ExitStack() as undo:
        sdk = openstack.connect("ref-admin")
        for name in IMAGES:
            image = sdk.image.create_image(
                name, data=bytes(4096), disk_format="raw", container_format="bare"
            )
            undo.callback(sdk.image.delete_image, image)
        for name in ("mykey", "my_key"):
            undo.callback(sdk.delete_keypair, sdk.create_keypair(name, public_key).name)
        undo.callback(sdk.delete_flavor, sdk.create_flavor("t3.xsmall", 1024, 1, 10).id)
        network = sdk.create_network("ext-net", external=True)
        undo.callback(sdk.delete_network, network.id)
        sdk.create_subnet(network.id, "198.19.0.0/24", enable_dhcp=False)
        yield


@pytest.mark.parametrize("template", CHOSEN)
def test_it_comes_up_has_nothing_to_change_and_leaves_nothing(operator, template):
    manifest = json.loads((TEMPLATES / "manifest.json").read_text())
    (entry,) = [entry for entry in manifest if entry["template"] == template]
    inputs = [TEMPLATES / template, "--stack", "real"]
    for name in entry["environments"]:
        inputs += ["-e", TEMPLATES / name]
    for name, value in entry["parameters"].items():
        value = "az1" if name == "availability_zone" else value
        inputs += ["-P", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
    if "network_id" in entry["parameters"]:  # Its fixed addresses must lie in `private`.
        inputs += ["-P", "network_prefix=10.0"]

    assert len(operator.hosts(operator.run("up", *inputs, "--assume-signals"))) == entry["servers"]
    assert operator.run("plan", *inputs)["changes"] == []
    operator.run("down", "real", "--yes")
    assert operator.additions() == []
