"""Made `0.1.0.tar.xz`, run with that release: a home in which two projects have worked."""

import os
import sys
import tarfile
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from support.harness import Hotseat, hosts
from support.heat_api import HeatApi, scaling_template, server
from support.keystone import behind_keystone
from support.stacks import ref, stack


def of_type(name, /, **properties):
    return {"type": name, "properties": properties}


def belongings(project):
    """Each object that has a name has the project's."""
    disk = {"image": "cirros", "volume_size": 1, "boot_index": 0, "delete_on_termination": True}
    on_volume = {"name": project, "flavor": "small", "block_device_mapping_v2": [disk]}
    return stack(
        key=of_type("OS::Nova::KeyPair", name=project, public_key="ssh-ed25519 AAAA"),
        group=of_type("OS::Nova::ServerGroup", name=project),
        rules=of_type("OS::Neutron::SecurityGroup", name=project),
        volume=of_type("OS::Cinder::Volume", name=project, size=1),
        vm=of_type("OS::Nova::Server", key_name=ref("key"), **on_volume),
    )


def record(hotseat):
    hotseat.cloud(hosts(racks=6, per_rack=1, quotas={"volumes": 9}))
    hotseat.up(belongings("local"))
    with behind_keystone(hotseat.home) as (client, _):
        a, b = (HeatApi(client.with_token(f"user.{name}.member"), name) for name in "ab")
        a.create(belongings("a"))
        b.create(belongings("b"))
        kept = of_type("OS::Cinder::Volume", name="a", size=1) | {"deletion_policy": "Retain"}
        path = a.create(stack(volume=kept), "gone")
        volume = a.resources(path)["volume"]["physical_resource_id"]
        a.delete(path)
        b.delete(b.create(stack(v={"type": kept["type"], "external_id": volume}), "peek"))
        alone = scaling_template(server(name="a"), size=1)
        rule = {"group_type": "exclusivity", "level": "host", "group_name": "own"}
        alone["resources"]["apart"]["properties"] |= rule
        a.create(alone, "alone")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        os.environ["HOTSEAT_HOME"] = str(Hotseat(Path(name)).home)
        os.chdir(name)
        record(Hotseat(Path(name)))
        with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz"), "x:xz") as archive:
            nobody = {"uid": 0, "gid": 0, "uname": "", "gname": ""}
            archive.add(".home", filter=lambda entry: entry.replace(**nobody, deep=False))
