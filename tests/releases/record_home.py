"""Records a home as this version leaves it, with every kind of record, for later versions to open.

Run it once for each release, and never again for that version:

    PYTHONPATH=tests python tests/releases/record_home.py

The archive holds the home, a saved plan, and `seen.json`: what the commands and the API gave. Its
key and token guard nothing but these made-up stacks.
"""

import json
import os
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from hotseat.engine.access.tenants import Tenants
from hotseat.store.jobs import Jobs
from hotseat.store.lease import this_runner
from hotseat.worker.queue import StoreQueue
from support.cloud_operations import CLOUD, Operations
from support.harness import Hotseat, hosts
from support.service import serving
from support.stacks import (
    attr,
    bring_up,
    eventually,
    policy,
    probe,
    ref,
    resource,
    rule,
    scaling_group,
    server,
    stack,
)

NETWORKS = [{"network": ref("net")}]
SHOP = stack(
    {"password": attr("secret", "value"), "web": attr("web", "current_size")},
    secret=resource("OS::Heat::RandomString"),
    net=resource("OS::Neutron::Net"),
    subnet=resource("OS::Neutron::Subnet", network=ref("net"), cidr="192.0.2.0/24"),
    router=resource("OS::Neutron::Router", external_gateway_info={"network": "public"}),
    link=resource("OS::Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
    rules=resource("OS::Neutron::SecurityGroup", rules=[{"protocol": "icmp"}]),
    port=resource("OS::Neutron::Port", network=ref("net"), security_groups=[ref("rules")]),
    floating=resource("OS::Neutron::FloatingIP", floating_network="public", port_id=ref("port")),
    keys=resource("OS::Nova::KeyPair", name="shop"),
    db=server(
        networks=[{"port": ref("port")}],
        key_name=ref("keys"),
        availability_zone="az1",
        metadata={"valet": {"groups": ["own"]}, "licence": {"get_param": "licence"}},
        user_data_format="SOFTWARE_CONFIG",
    ),
    disk=resource("OS::Cinder::Volume", size=1),
    mount=resource("OS::Cinder::VolumeAttachment", instance_uuid=ref("db"), volume_id=ref("disk")),
    script=resource("OS::Heat::SoftwareConfig", config="true"),
    install=resource("OS::Heat::SoftwareDeployment", config=ref("script"), server=ref("db")),
    handle=resource("OS::Heat::WaitConditionHandle"),
    ready=resource("OS::Heat::WaitCondition", handle=ref("handle"), timeout=60),
    apart=resource("OS::Nova::ServerGroup", policies=["anti-affinity"]),
    web=scaling_group(
        server(group="apart", networks=NETWORKS, user_data={"get_param": "release"}),
        2,
        most=6,
        min_in_service=2,
    ),
    even=rule("spread", "rack", "web"),
    grow=policy(1),
    busy=resource(
        "OS::Aodh::Alarm",
        meter_name="cpu_util",
        threshold=50,
        comparison_operator="gt",
        alarm_actions=[attr("grow", "signal_url")],
    ),
    front=resource(
        "Rackspace::Cloud::LoadBalancer",
        port=80,
        protocol="HTTP",
        virtualIps=[{"type": "PUBLIC", "ipVersion": "IPV4"}],
        nodes=[{"addresses": attr("web", "outputs_list", "first_address"), "port": 80}],
    ),
    parts=resource("OS::Heat::ResourceGroup", count=2, resource_def={"type": "part.yaml"}),
) | {
    "parameters": {
        "release": {"type": "string", "default": "1"},
        "licence": {"type": "string", "hidden": True},
    }
}


def make_by_command(hotseat):
    hotseat.cloud(hosts(4, 3, zones=2))
    hotseat.json("groups", "create", "own", "--type", "exclusivity", "--level", "host")
    hotseat.write("part.yaml", stack(vm=server()))
    hotseat.up(SHOP, "-P", "licence=made-up", "--assume-signals", "--heal", stack="shop")
    hotseat.json("signal", "shop", "handle", "--data", '{"data": "ready"}')
    hotseat.json("metric", "push", "shop", "cpu_util", 90)

    hotseat.up(stack(vm=server()), stack="deleted")
    hotseat.json("down", "deleted", "--yes")
    hotseat.up(stack(vm=server()), stack="suspended")
    hotseat.json("suspend", "suspended")
    fails = stack(vm=server(), last=probe(fail={"get_param": "fail"}) | {"depends_on": "vm"})
    fails["parameters"] = {"fail": {"type": "boolean", "default": True}}
    hotseat.up(fails, stack="failed", status=1)
    hotseat.plan(stack(vm=server()), "--out", "saved.plan", stack="planned")


def interrupt_a_replacement(hotseat):
    """The new server stands, the old one is not yet deleted, and the runner is dead."""

    def version(text, seconds):
        waits = {"update": {"get_param": "seconds"}}
        slow = probe(value=ref("vm"), action_wait_secs=waits)
        parameters = {"seconds": {"type": "number", "default": seconds}}
        return stack(vm=server(user_data=text), slow=slow) | {"parameters": parameters}

    hotseat.up(version("old", 0), stack="interrupted")
    with hotseat.start("up", hotseat.write("interrupted.yaml", version("new", 600)), "--yes") as up:
        eventually(lambda: hotseat.resources("interrupted")["slow"]["status"].endswith("PROGRESS"))
        up.kill()


def leave_in_the_queue(hotseat):
    """As a service does that has no worker, and has last done the periodic work."""
    with hotseat.workspace() as workspace:
        workspace.dispatcher = StoreQueue(Tenants(workspace), at_once=0)
        bring_up(workspace, hotseat.write("queued.yaml", stack(one=probe())), "queued")
        Jobs(workspace.store.database, f"first {this_runner()}", 30).lease("periodic work", 0)


def make_by_api(client):
    """Gives the paths at which to read it all."""
    template = {"heat_template_version": "2021-04-16"} | stack(vm=server())
    body = {"stack_name": "served", "template": template, "tags": ["kept"]}
    path = (
        f"/v1/demo/stacks/served/{client.ask('POST', '/v1/demo/stacks', body, 201)['stack']['id']}"
    )
    eventually(lambda: client.ask("GET", path)["stack"]["stack_status"] == "CREATE_COMPLETE")
    client.ask("POST", f"{path}/snapshots", {"name": "first"})
    configs, deployments = "/v1/demo/software_configs", "/v1/demo/software_deployments"
    config = client.ask("POST", configs, {"name": "alone", "config": "true"})["software_config"]
    client.ask("POST", deployments, {"server_id": "any", "config_id": config["id"]})
    booking = {"plan_name": "held", "stack_id": "held", "resources": {"vm": server()}}
    client.ask("POST", "/valet/v1/plans", booking, 201)
    operations = Operations(client)
    operations.run("rebalance", rules_only=True)
    of_stack = (f"{path}/{part}" for part in ("template", "snapshots", "outputs"))
    return [*of_stack, configs, deployments, "/valet/v1/placements", f"{CLOUD}/operations"]


def record(folder):
    hotseat = Hotseat(folder)
    make_by_command(hotseat)
    interrupt_a_replacement(hotseat)
    with serving(hotseat.home) as client:
        seen = {"api": {path: client.ask("GET", path) for path in make_by_api(client)}}
    leave_in_the_queue(hotseat)
    names = [entry["name"] for entry in hotseat.json("list")["stacks"]]
    commands = [[verb, name] for name in names for verb in ("show", "events")]
    commands += [["groups", "list"], ["cloud", "objects"]]
    seen["commands"] = [[words, hotseat.json(*words)] for words in commands]
    (folder / "seen.json").write_text(json.dumps(seen, indent=1))

    def portable(entry):
        """Without the balancers' running state, as after a reboot."""
        owner = {"uid": 0, "gid": 0, "uname": "", "gname": ""}
        return None if "cloud/balancers" in entry.name else entry.replace(**owner, deep=False)

    with tarfile.open(Path(__file__).with_name(f"{version('hotseat')}.tar.xz"), "x:xz") as archive:
        for name in (".home", "saved.plan", "seen.json"):
            archive.add(folder / name, name, filter=portable)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        os.environ["HOTSEAT_HOME"] = str(Hotseat(Path(name)).home)
        os.chdir(name)
        record(Path(name))
