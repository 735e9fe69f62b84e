"""Each example through its whole life, on the embedded cloud and on a real OpenStack."""

import os
from collections import Counter
from contextlib import contextmanager
from unittest import mock

import pytest

from support.openstack import Project, reference_environment
from support.shared import REPOSITORY
from support.telco import setbacks

EXAMPLES = REPOSITORY / "examples"


class Embedded:
    image = "debian-12"

    def __init__(self, hotseat):
        self.run, self.additions = hotseat.json, hotseat.objects
        self.run("cloud", "init", "--inventory", EXAMPLES / "hosts.yaml")

    def ask(self, *words):
        return self.run(*words)

    def hosts(self, stack):
        """Where the cloud has each server, rather than where the store believes it to be."""
        standing = {thing["id"]: thing["host"] for thing in self.additions("server")}
        servers = [entry for entry in stack["resources"] if entry["type"] == "OS::Nova::Server"]
        return {entry["address"]: standing[entry["physical_id"]] for entry in servers}

    @contextmanager
    def without(self, host):
        self.run("cloud", "fail", host, "--yes")
        yield
        self.run("cloud", "enable", host)


class Reference(Project):
    image = "cirros"

    def __init__(self, home):
        super().__init__("ref-operator", home)
        self._made = set()

    def start(self, *words):
        # A saved plan names its own cloud.
        return super().start("--json", *words) if "--plan" in words else super().start(*words)

    def run(self, *words, status=0):
        answer = super().run(*words, status=status)
        self._made |= {entry["physical_id"] for entry in answer.get("resources", ())}
        return answer

    def additions(self):
        """Only its own, since other tests may be using the project."""
        return [found for found in super().additions() if found[1] in self._made]

    def ask(self, *words):
        """A command about the whole cloud."""
        return self.run(*words, "--cloud", self.name)

    @contextmanager
    def without(self, host):
        """Forced down, which is how an operator tells Nova that a host is fenced."""
        import openstack

        with mock.patch.dict(os.environ, reference_environment()):
            admin = openstack.connect("ref-admin")
        with admin:
            (service,) = admin.compute.services(host=host, binary="nova-compute")
            admin.compute.update_service_forced_down(service, forced=True)
            try:
                yield
            finally:
                admin.compute.update_service_forced_down(service, forced=False)


@pytest.fixture(params=["embedded", pytest.param("openstack", marks=pytest.mark.system)])
def site(request, hotseat):
    site = Embedded(hotseat) if request.param == "embedded" else Reference(hotseat.home)
    yield site
    for stack in site.run("list")["stacks"]:
        assert site.run("down", stack["name"], "--yes")["status"] == "DELETE_COMPLETE"
    assert site.additions() == []


def rack(host):
    return host.partition("h")[0]


def ids(stack):
    return {entry["address"]: entry["physical_id"] for entry in stack["resources"]}


def renewed(before, after):
    return {address for address, new in ids(after).items() if ids(before).get(address) != new}


class Journey:
    """Each stage checks `rules` against the cloud's own word on where the servers are."""

    def __init__(self, site, name, rules):
        self.site, self.name, self.rules = site, name, rules

    def _settle(self, stack):
        self.stack, self.hosts = stack, self.site.hosts(stack)
        self.rules(self.hosts)
        assert self.site.run("check", self.name)["drift"] == []

    def build(self, *parameters):
        words = EXAMPLES / f"{self.name}.yaml", "-P", f"image={self.site.image}", *parameters
        planned = self.site.run("plan", *words, "--out", "first.plan")
        self._settle(self.site.run("up", "--plan", "first.plan"))
        assert self.hosts == planned["placements"]

    def scale(self, group, size):
        before = self.hosts
        self._settle(self.site.run("scale", self.name, group, size))
        assert before.items() < self.hosts.items()

    def update(self, *parameters):
        """Gives the addresses of what is new."""
        before = self.stack
        self._settle(self.site.run("up", "--stack", self.name, "--existing", "--yes", *parameters))
        return renewed(before, self.stack)

    def lose_the_host_of(self, address):
        host = self.hosts[address]
        doomed = {at for at in self.hosts if self.hosts[at] == host}
        foreseen = self.site.ask("what-if", "--lose", host)
        assert set(foreseen["servers"]) == {f"{self.name}:{at}" for at in doomed}
        assert foreseen["status"] == "placed"
        with self.site.without(host):
            drift = self.site.run("check", self.name, status=1)["drift"]
            assert {found["address"] for found in drift} == doomed
            assert self.update() & self.hosts.keys() == doomed
        assert host not in self.hosts.values()

    def evacuate_the_host_of(self, address):
        host, before = self.hosts[address], self.stack
        try:
            assert self.site.ask("evacuate", host, "--yes")["moved"]
        finally:
            self.site.ask("cloud", "enable", host)
        self._settle(self.site.run("show", self.name))
        assert host not in self.hosts.values()
        assert not renewed(before, self.stack)


def test_the_shop(site):
    def rules(hosts):
        web = [host for address, host in hosts.items() if address.startswith("web/")]
        assert len(set(web)) == len(web)
        assert len({rack(hosts[f"db/{n}/server"]) for n in range(3)}) == 3
        assert all(hosts[f"db/{n}/server"] == hosts[f"db/{n}/cache"] for n in range(3))

    shop = Journey(site, "shop", rules)
    shop.build()
    shop.scale("web", 4)
    assert shop.update("-P", "release=2.0") == {f"web/{n}" for n in range(4)}
    databases = shop.stack["outputs"]["db_addresses"]
    shop.lose_the_host_of("db/0/server")
    shop.evacuate_the_host_of("db/1/server")
    assert shop.stack["outputs"]["db_addresses"] == databases


def test_kafka_keeps_its_addresses_and_its_logs(site):
    def rules(hosts):
        for group in ("brokers", "controllers"):
            racks = Counter(rack(host) for at, host in hosts.items() if at.startswith(group))
            assert set(racks.values()) == {1}

    def lasting(stack):
        return stack["outputs"], [ids(stack)[f"brokers/{n}/log"] for n in range(3)]

    kafka = Journey(site, "kafka", rules)
    kafka.build("-P", "brokers=2")
    assert "brokers/2/server" in kafka.update("-P", "brokers=3")
    before = lasting(kafka.stack)
    rolled = kafka.update("-P", "release=4.0")
    assert rolled & kafka.hosts.keys() == {f"brokers/{n}/server" for n in range(3)}
    kafka.lose_the_host_of("brokers/0/server")
    kafka.evacuate_the_host_of("brokers/1/server")
    assert lasting(kafka.stack) == before


def test_the_firewalls_roll_standby_first(site):
    def rules(hosts):
        for pair in {address.rpartition("/")[0] for address in hosts}:
            assert rack(hosts[f"{pair}/active"]) != rack(hosts[f"{pair}/standby"])

    firewall = Journey(site, "firewall", rules)
    firewall.build()
    firewall.scale("pairs", 2)
    outputs, earlier = firewall.stack["outputs"], len(site.run("events", "firewall")["events"])
    assert firewall.update("-P", "release=2.0") == set(firewall.hosts)
    assert [
        event["address"]
        for event in site.run("events", "firewall")["events"][earlier:]
        if event["type"] == "OS::Nova::Server" and event["status"] == "CREATE_COMPLETE"
    ] == [f"pairs/{n}/{role}" for n in (0, 1) for role in ("standby", "active")]
    firewall.lose_the_host_of("pairs/0/active")
    firewall.evacuate_the_host_of("pairs/0/standby")
    assert firewall.stack["outputs"] == outputs


def test_the_three_share_a_cloud_but_not_the_firewalls_hosts(hotseat):
    hotseat.json("cloud", "init", "--inventory", EXAMPLES / "hosts.yaml")
    for name, *parameters in (["firewall"], ["shop"], ["kafka", "-P", "brokers=3"]):
        hotseat.json("up", EXAMPLES / f"{name}.yaml", *parameters)
    others = {*hotseat.hosts("shop").values(), *hotseat.hosts("kafka").values()}
    assert others.isdisjoint(hotseat.hosts("firewall").values())


def test_the_mobile_core_lands_in_its_cells_and_a_larger_one_is_refused(hotseat):
    hotseat.json("cloud", "init", "--inventory", EXAMPLES / "telco-hosts.yaml")
    core = (EXAMPLES / "mobile-core.yaml", "--stack", "main")
    hotseat.json("up", *core)
    racks = {(address[:6], rack(host)) for address, host in hotseat.hosts().items()}
    assert len(racks) == len({name for _, name in racks}) == 2
    assert not setbacks(hotseat)
    hotseat.json("plan", *core, "-P", "user_planes=3", status=3)
