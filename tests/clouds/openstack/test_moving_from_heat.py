"""A whole cloud leaves the real Heat, by the commands of docs/moving-from-heat.md.

It changes the catalogue, so it needs the reference cloud to itself. `HEAT_STACKS` is how many move.
"""

import json
import os
import secrets
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import openstack
import pytest
import requests
import yaml

from hotseat.clouds.openstack.heat import Heat, StackName
from hotseat.engine.adoption.to_heat import HandBack
from support import stacks as made
from support.openstack import SCRIPT, reference_cloud, reference_environment
from support.permissive_heat import permissive_heat
from support.service import eventually, serving

pytestmark = pytest.mark.system
COUNT = int(os.environ.get("HEAT_STACKS", 30))
TEMPLATES = Path(__file__).with_name("stacks")
PROJECTS = ("demo", "other", "admin")
PASSWORD = ("--parameter", "password=hunter22")
INPUTS = {
    "balanced": ("-t", TEMPLATES / "balanced/balanced.yaml"),
    "deployed": ("-t", TEMPLATES / "deployed.yaml", *PASSWORD),
    "shop": ("-t", TEMPLATES / "shop/shop.yaml", "-e", TEMPLATES / "shop/env.yaml", *PASSWORD),
    "ports": ("-t", TEMPLATES / "ports.yaml"),
    "broken": ("-t", TEMPLATES / "broken/broken.yaml"),
}
CHANGES = {
    "deployed": ("--parameter", "note=second"),
    "shop": ("--parameter", "debug=true"),
    "ports": ("--parameter", "count=3"),
    "broken": ("--parameter", "fail=nowhere"),
}
KEPT = ("id", "stack_name", "project", "tags", "creation_time", "stack_owner", "stack_status")
NETWORK = {"type": "OS::Neutron::Net"}
ADMIN = ("--cloud", "ref-admin")


@dataclass(frozen=True)
class Stack:
    kind: str
    name: str
    project: str

    def run(self, *words, status=0):
        """Heat's own client, as the owner uses it. It goes where the catalogue says."""
        script = 'eval "$("$0" env "$1")" && exec openstack stack "${@:2}"'
        environment = {
            k: v for k, v in os.environ.items() if not k.startswith(("OS_", "PYTHONPATH"))
        }
        words = ["bash", "-c", script, SCRIPT, f"ref-{self.project}", *map(str, words)]
        done = subprocess.run(words, env=environment, capture_output=True, text=True)
        assert done.returncode == status, f"{words[4:]}: {done.stdout}{done.stderr}"
        return done.stdout + done.stderr * bool(status)

    def output(self, name):
        return self.run(
            "output", "show", self.name, name, "-f", "value", "-c", "output_value"
        ).strip()

    def grows_to(self, size):
        eventually(lambda: self.output("size") == str(size), 600)


def for_each(work, stacks):
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(work, stacks))


def objects_in(admin):
    listings = (
        admin.compute.servers(all_projects=True),
        admin.compute.server_groups(all_projects=True),
        *(
            admin.compute.keypairs(user_id=user.id)
            for user in admin.identity.users(domain_id="default")
        ),
        admin.block_storage.volumes(all_projects=True),
        admin.network.networks(),
        admin.network.subnets(),
        admin.network.ports(),
        admin.network.routers(),
        admin.network.ips(),
        (group for group in admin.network.security_groups() if group.name != "default"),
        admin.load_balancer.load_balancers(),
        *(admin.load_balancer.members(pool) for pool in admin.load_balancer.pools()),
    )
    return {(type(one).__name__, one.id, one.name) for listing in listings for one in listing}


@pytest.fixture
def admin(hotseat, monkeypatch):
    for name, value in reference_environment().items():
        monkeypatch.setenv(name, value)
    found = openstack.connect("ref-admin")
    if not next(found.identity.services(type="orchestration"), None):
        pytest.skip("the reference cloud runs without Heat; see .ci/checks/heat")
    return found


@pytest.fixture
def service(hotseat, admin, monkeypatch):
    """With its user as the page has it, and `HOTSEAT_SERVER` set."""
    identity, password = admin.identity, secrets.token_hex(16)
    user = identity.create_user(
        name=f"hotseat-{password[:8]}", password=password, domain_id="default"
    )
    role = next(identity.roles(name="admin"))
    inherited = f"/OS-INHERIT/domains/default/users/{user.id}/roles/{role.id}/inherited_to_projects"
    identity.put(inherited, raise_exc=True)
    clouds = json.loads(Path(os.environ["OS_CLIENT_CONFIG_FILE"]).read_text())
    keystone = clouds["clouds"]["ref-admin"]["auth"]["auth_url"]
    auth = {"auth_url": keystone, "user_id": user.id, "password": password}
    clouds["clouds"]["service"] = {"auth": auth}
    monkeypatch.setenv(
        "OS_CLIENT_CONFIG_FILE", str(hotseat.folder / hotseat.write("clouds.json", clouds))
    )
    monkeypatch.setenv("HOTSEAT_SERVICE_CLOUD", "service")
    try:
        with serving(hotseat.home, keystone_url=keystone, cloud="openstack") as client:
            monkeypatch.setenv("HOTSEAT_SERVER", client.url)
            yield client
    finally:
        identity.delete_user(user)


@pytest.fixture
def point_catalogue(admin):
    identity = admin.identity
    orchestration = next(identity.services(type="orchestration"))
    with ExitStack() as restoring:

        def point(url):
            for endpoint in list(identity.endpoints(service_id=orchestration.id)):
                restoring.callback(identity.update_endpoint, endpoint.id, url=endpoint.url)
                identity.update_endpoint(endpoint.id, url=f"{url}/v1/%(project_id)s")

        yield point


def without_scaling(folder):
    """The shop, with one server in the place of its group, so that Heat can adopt it."""
    shutil.copytree(TEMPLATES / "shop", folder)
    template = yaml.safe_load((folder / "shop.yaml").read_text())
    template["resources"]["web"] = template["resources"]["web"]["properties"]["resource"]
    del template["resources"]["grow"], template["outputs"]["size"]
    (folder / "shop.yaml").write_text(yaml.dump(template))
    return "-t", folder / "shop.yaml", "-e", folder / "env.yaml", *PASSWORD


def killed_after(hotseat, sign, *words):
    """It is killed once it has said this twice, which is in the middle of its work.

    It works on the service's store by itself, since a server would finish what it was asked.
    """
    with pytest.MonkeyPatch.context() as alone:
        alone.setenv("HOTSEAT_SIGNAL_URL", os.environ["HOTSEAT_SERVER"])
        alone.delenv("HOTSEAT_SERVER")
        process = hotseat.start(*words)
    with process:
        said = []
        while sum(sign in line for line in said) < 2:
            said.append(process.stderr.readline())
            assert said[-1], "".join(said)
        time.sleep(0.5)
        process.kill()


def test_a_whole_cloud_moves_and_its_owners_go_on(hotseat, admin, service, point_catalogue):
    heat, empty = Heat.find(reference_cloud("ref-admin").account, None, None), objects_in(admin)
    inputs = INPUTS | {"returning": without_scaling(hotseat.folder / "returning")}
    kinds = ["broken", "returning", *islice(cycle(list(INPUTS)[:4]), COUNT - 2)]
    stacks = [Stack(kind, f"{kind}{n}", PROJECTS[n % 3]) for n, kind in enumerate(kinds)]
    _, returning, balanced, lacking, *_ = stacks

    def create(stack):
        words = (
            "create",
            "--wait",
            "--tags",
            f"{stack.kind},moved",
            *inputs[stack.kind],
            stack.name,
        )
        stack.run(*words, status=int(stack.kind == "broken"))

    for_each(create, stacks)
    random_string = returning.output("secret")

    survey = {s["name"]: s for s in hotseat.json("import", "--all", "--dry-run", *ADMIN)["stacks"]}
    assert {name: one["verdict"] for name, one in survey.items()} == {
        s.name: "ready" for s in stacks
    }
    assert {name for name, one in survey.items() if one["changes"]} == {"broken0"}
    assert (survey[lacking.name]["missing_secrets"], survey[lacking.name]["polling_heat"]) == (
        ["password"],
        ["server"],
    )
    assert "cannot scale" not in json.dumps(survey)

    given = [s for s in stacks if survey[s.name]["missing_secrets"] and s is not lacking]
    file = hotseat.write(
        "secrets.yaml", {f"{s.project}/{s.name}": {"password": "hunter22"} for s in given}
    )
    importing = ("import", "--all", "--secrets", file, "--yes", *ADMIN)
    killed_after(hotseat, "imported", *importing)
    verdicts = {one["verdict"] for one in hotseat.json(*importing)["stacks"]}
    assert verdicts == {"imported", "unchanged"}

    balanced.run("resource", "signal", balanced.name, "grow")
    balanced.grows_to(2)
    eventually(lambda: "PROGRESS" not in str(heat.listing({"show_nested": True})), 600)
    standing, listed = objects_in(admin), [[one[key] for key in KEPT] for one in heat.listing()]
    point_catalogue(service.url)
    retaining = ("let-go", "--all", "--project", "demo", "--project", "other", "--yes", *ADMIN)
    killed_after(hotseat, "to update", *retaining)
    killed_after(hotseat, "to delete", *retaining)
    hotseat.json(*retaining)
    with permissive_heat(hotseat.folder) as permissive:
        hotseat.json("let-go", "--all", "--heat", permissive, "--yes", *ADMIN)
        assert heat.listing({"show_nested": True}) == []
        assert objects_in(admin) == standing
        ours = service.with_token(admin.auth_token).ask(
            "GET", f"/v1/{admin.current_project_id}/stacks"
        )
        assert sorted([one[key] for key in KEPT] for one in ours["stacks"]) == sorted(listed)

        # Its owner has changed nothing yet, and has the key pair that the new member needs.
        assert requests.post(balanced.output("grow"), timeout=300).ok
        balanced.grows_to(3)
        assert "needs the hidden parameter" in lacking.run(
            "resource", "signal", lacking.name, "grow", status=1
        )
        redeploy = ("update", "--existing", "--parameter", "release=2", lacking.name)
        assert "would wait in vain" in lacking.run(*redeploy, status=1)

        hotseat.json("hand-back", returning.name, "--yes", "--cloud", f"ref-{returning.project}")

    def go_on(stack):
        ids = {name: stack_id for stack_id, name, *_ in listed}
        assert f"{ids[stack.name]} {stack.name}" in stack.run(
            "list", "-f", "value", "-c", "ID", "-c", "Stack Name"
        )
        change = (*CHANGES.get(stack.kind, ()), *(PASSWORD if stack is lacking else ()))
        stack.run("update", "--existing", *change, "--wait", stack.name)
        if stack.kind != "broken":
            size = int(stack.output("size"))
            stack.run("resource", "signal", stack.name, "grow")
            stack.grows_to(size + 1)

    others = [stack for stack in stacks if stack is not returning]
    for_each(go_on, others)
    assert {name.partition("-")[0] for _, _, name in standing - objects_in(admin)} == {"broken0"}
    for_each(lambda stack: stack.run("delete", "--yes", "--wait", stack.name), others)

    point_catalogue(heat.url)
    before = objects_in(admin)
    returning.run("update", "--existing", *CHANGES["shop"], "--wait", returning.name)
    assert (objects_in(admin), returning.output("secret")) == (before, random_string)
    returning.run("delete", "--yes", "--wait", returning.name)
    assert objects_in(admin) == empty


def test_a_group_within_a_group_keeps_the_members_that_it_has_grown(hotseat, admin):
    sizes = {"min_size": 1, "max_size": 3, "desired_capacity": 1}
    web = {"type": "My::Group", "properties": sizes | {"resource": NETWORK}}
    template = made.stack(outer=made.resource("OS::Heat::ResourceGroup", count=1, resource_def=web))
    aliases = {"resource_registry": {"My::Group": "OS::Heat::AutoScalingGroup"}}
    stack, empty = Stack("inner", "inner", "demo"), objects_in(admin)
    files = hotseat.write("inner.yaml", template), hotseat.write("aliases.yaml", aliases)
    stack.run("create", "--wait", "-t", files[0], "-e", files[1], stack.name)
    heat = Heat.find(reference_cloud("ref-demo").account, None, None)
    root = StackName(stack.name, heat.named(stack.name)["id"])
    members = heat.resources_under(root)["outer/0"].nested
    grown = heat.service.get(f"{members.path}/template")
    grown["resources"]["second"] = NETWORK  # As a scaling policy would have it.
    heat.service.call("PATCH", members.path, {"template": grown})
    eventually(lambda: heat.state_of(members)["stack_status"] == "UPDATE_COMPLETE", 120)
    standing = objects_in(admin)
    assert len(standing - empty) == 2

    for command in ("import", "let-go"):
        hotseat.json(command, stack.name, "--yes", "--cloud", "ref-demo")
    assert (heat.listing({"show_nested": True}), objects_in(admin)) == ([], standing)
    hotseat.json("down", stack.name, "--yes")
    assert objects_in(admin) == empty


@pytest.mark.parametrize("may_abandon", [True, False])
def test_an_adoption_that_fails_deletes_nothing(hotseat, admin, monkeypatch, may_abandon):
    on, empty = ("--cloud", "ref-demo"), objects_in(admin)
    inner = made.resource("OS::Heat::ResourceGroup", count=1, resource_def=NETWORK)
    last = NETWORK | {"depends_on": ["first", "inner"]}
    hotseat.up(template := made.stack(first=NETWORK, inner=inner, last=last), *on)
    standing, entry = objects_in(admin), HandBack._entry
    monkeypatch.setattr(
        HandBack, "_entry", lambda self, one: {} if one.address == "last" else entry(self, one)
    )
    with permissive_heat(hotseat.folder, may_abandon=may_abandon) as permissive:
        result = hotseat.run("hand-back", "main", "--heat", permissive, "--yes")
    assert (result.status, "Heat has let go of it" in result.stderr) == (1, True), result.stderr
    heat = Heat.find(reference_cloud("ref-demo").account, None, None)
    assert (heat.listing({"show_nested": True}), objects_in(admin)) == ([], standing)
    assert hotseat.changes(template, *on) == {}
    hotseat.json("down", "main", "--yes")
    assert objects_in(admin) == empty
