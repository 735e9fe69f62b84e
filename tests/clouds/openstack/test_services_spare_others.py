"""On the real services, a stack leaves alone what is not its own."""

import json
import secrets

import pytest

from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.service import OCTAVIA, SWIFT
from support.balancers import rackspace
from support.certificates import self_signed
from support.openstack import Project, beside
from support.stacks import resource, stack

pytestmark = pytest.mark.system


class Rehearsal(Project):
    def up(self, status=0, **resources):
        template = {"heat_template_version": "2021-04-16"} | stack(**resources)
        (file := self.home / "main.yaml").write_text(json.dumps(template))
        return self.run("up", file, "--stack", self.stack, "--yes", status=status)

    def down(self, status=0):
        return self.run("down", self.stack, "--yes", status=status)


def rehearsal(user, home):
    beside("barbican", "swift", "neutron", "designate")
    project = Rehearsal(user, home)
    project.stack = f"spare{secrets.token_hex(3)}"
    return project


@pytest.fixture
def member(tmp_path):
    return rehearsal("ref-demo", tmp_path)


@pytest.fixture
def operator(tmp_path):
    return rehearsal("ref-operator", tmp_path)


def test_a_containers_objects_go_only_if_the_template_says_so(member):
    swift, name = member.cloud.account.service(SWIFT), member.stack
    member.up(it=resource("OS::Swift::Container", name=name))
    swift.call("PUT", f"/{name}/report", {"figure": 1})
    member.up(status=1)
    assert swift.get(f"/{name}/report") == {"figure": 1}
    member.up(it=resource("OS::Swift::Container", name=name, PurgeOnDelete=True))
    member.down()
    assert member.cloud.read(Kind.SWIFT_CONTAINER, [name]) == {}


def test_someone_elses_container_is_neither_taken_nor_purged(member):
    cloud, name = member.cloud, member.stack
    container = resource("OS::Swift::Container", name=name, PurgeOnDelete=True)
    member.up(it=container)
    cloud.delete(Kind.SWIFT_CONTAINER, name)
    cloud.account.service(SWIFT).call("PUT", f"/{name}")
    assert "outside this stack" in json.dumps(member.up(status=2, it=container))
    member.down()
    assert cloud.read(Kind.SWIFT_CONTAINER, [name])
    assert "outside this stack" in json.dumps(member.up(status=2, it=container))
    cloud.delete(Kind.SWIFT_CONTAINER, name)


def test_a_domain_stays_while_it_holds_what_others_made(operator):
    [made] = operator.up(it=resource("OS::Keystone::Domain"))["resources"]
    spec = {"name": "theirs", "domain_id": made["physical_id"]}
    theirs = operator.cloud.create(Kind.PROJECT, spec, "token")["id"]
    operator.down(status=1)
    assert operator.cloud.read(Kind.DOMAIN, [made["physical_id"]])[made["physical_id"]]["enabled"]
    operator.cloud.delete(Kind.PROJECT, theirs)
    operator.down()


def test_a_zone_a_role_and_a_project_stay_while_others_have_things_in_them(operator):
    cloud, name = operator.cloud, operator.stack
    resources = {
        "zone": resource("OS::Designate::Zone", name=f"{name}.test.", email="a@example.org"),
        "role": resource("OS::Keystone::Role"),
        "project": resource("OS::Keystone::Project"),
    }
    ids = {one["address"]: one["physical_id"] for one in operator.up(**resources)["resources"]}
    text = {"zone_id": ids["zone"], "name": f"{name}.test.", "type": "TXT", "records": ["theirs"]}
    specs = {Kind.RECORD_SET: text, Kind.USER: {"name": name}}
    specs[Kind.NETWORK] = {"project_id": ids["project"]}
    theirs = {kind: cloud.create(kind, spec, name)["id"] for kind, spec in specs.items()}
    grant = {"role": ids["role"], "domain": "default"}
    cloud.act(Kind.USER, theirs[Kind.USER], "add_roles", {"roles": [grant]})
    assert len(operator.up(status=2)["errors"]) == 3
    assert {one["status"] for one in operator.down(status=1)["resources"]} == {"DELETE_FAILED"}
    for kind, object_id in theirs.items():
        cloud.delete(kind, object_id)
    operator.down()


def test_a_quota_goes_back_to_what_it_was(operator):
    cloud = operator.cloud
    project = cloud.create(Kind.PROJECT, {"name": operator.stack}, "token")["id"]
    cloud.update(Kind.NOVA_QUOTA, project, {"cores": 7, "instances": 6})
    operator.up(it=resource("OS::Nova::Quota", project=operator.stack, cores=3))
    operator.down()
    found = cloud.read(Kind.NOVA_QUOTA, [project])[project]
    assert (found["cores"], found["instances"]) == (7, 6)
    cloud.delete(Kind.PROJECT, project)


def test_a_member_is_refused_an_admins_type_before_anything_is_made(member):
    net, policy = resource("OS::Neutron::Net"), resource("OS::Neutron::QoSPolicy")
    [error] = member.up(status=2, net=net, policy=policy)["errors"]
    assert "admin" in error["message"]
    assert member.additions() == []


def test_rackspaces_balancer_terminates_tls_with_a_secret_that_goes_with_it(member, tmp_path):
    def balancer():
        text = self_signed(tmp_path / "key.pem").read_text()
        cut = text.index("-----BEGIN PRIVATE")
        tls = {"certificate": text[:cut], "privatekey": text[cut:]}
        subnet = member.cloud.resolve(Kind.SUBNET, "private-subnet")["cidr"]
        node = {"addresses": [f"{subnet.rpartition('.')[0]}.200"], "port": 80}
        return rackspace(sslTermination=tls, nodes=[node])

    def deposited():
        found = member.cloud.search(Kind.CERTIFICATE, {})
        return [one["id"] for one in found if one["name"].startswith(member.stack)]

    for _ in range(2):
        [made] = member.up(lb=balancer())["resources"]
        query = {"load_balancer_id": made["physical_id"], "protocol": "TERMINATED_HTTPS"}
        octavia = member.cloud.account.service(OCTAVIA)
        [listener] = octavia.pages("/lbaas/listeners", "listeners", query)
        assert deposited() == [listener["default_tls_container_ref"]]
    member.down()
    assert (deposited(), member.additions()) == ([], [])
