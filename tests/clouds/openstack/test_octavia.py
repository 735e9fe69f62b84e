"""Members that join and leave, and what each provider can do, on a scripted Octavia."""

import itertools

import pytest

from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.octavia import members
from hotseat.diagnostics import InvalidInput
from hotseat.engine.stacks.check import check
from hotseat.execution.step import EngineStep
from support import balancers
from support.faulty_cloud import Crash
from support.scripted_octavia import LBAAS, Octavia
from support.scripted_openstack import Reply
from support.stacks import bring_up, proposal_for, ref, resource, stack

OLD, NEW = "192.0.2.10", "192.0.2.20"
ON_OVN = {"protocol": "TCP", "pool": {"lb_algorithm": "SOURCE_IP_PORT"}}


def of_octavia(*addresses, provider=None, monitor="TCP", **front):
    made = balancers.octavia(**front)
    made["lb"]["properties"] |= {"provider": provider} if provider else {}
    if monitor:
        timing = {"delay": 5, "timeout": 2, "max_retries": 1}
        made["check"] = resource(
            "OS::Octavia::HealthMonitor", pool=ref("pool"), type=monitor, **timing
        )
    return made | {f"m{at}": balancers.member(at, weight=7) for at in addresses}


def of_rackspace(*addresses):
    monitor = {"type": "CONNECT", "delay": 5, "timeout": 2, "attemptsBeforeDeactivation": 3}
    return {
        "lb": balancers.rackspace(
            nodes=[{"addresses": list(addresses), "port": 80, "weight": 7}],
            algorithm="WEIGHTED_ROUND_ROBIN",
            virtualIps=[{"type": "SERVICENET", "ipVersion": "IPV4"}],
            healthMonitor=monitor,
        )
    }


each_dialect = pytest.mark.parametrize("dialect", [of_octavia, of_rackspace])


class Site:
    def __init__(self, hotseat, workspace):
        self._hotseat, self.workspace = hotseat, workspace

    def up(self, resources):
        return bring_up(self.workspace, self._hotseat.write("main.yaml", stack(**resources)))

    def plan(self, resources, name="main"):
        file = self._hotseat.write("main.yaml", stack(**resources))
        return proposal_for(self.workspace, file, name)

    def refusals(self, resources, name="main"):
        with pytest.raises(InvalidInput) as refused:
            self.plan(resources, name)
        return [error.message for error in refused.value.errors]

    def is_settled(self, resources):
        standing = self.workspace.stack("main")
        assert standing.status.endswith("_COMPLETE"), standing.reason
        return not (self.plan(resources).changes or check(self.workspace, standing).deviations)


@pytest.fixture
def octavia(remote, monkeypatch):
    octavia = Octavia(remote)

    async def sleep(step, seconds):
        octavia.wait(seconds)

    monkeypatch.setattr(EngineStep, "sleep", sleep)
    monkeypatch.setenv("HOTSEAT_DRAIN_SECONDS", "0")
    subnet = {"id": "s", "name": "private-subnet", "network_id": "n", "cidr": "192.0.2.0/24"}
    remote.on("GET /neutron/v2.0/subnets", {"subnets": [subnet]})
    remote.on("GET /neutron/v2.0/networks", {"networks": [{"id": "n", "shared": True}]})
    return octavia


@pytest.fixture
def site(hotseat, signed_in, octavia):
    with signed_in("ann") as workspace:
        yield Site(hotseat, workspace)


@each_dialect
def test_a_new_member_serves_only_after_its_check_and_before_the_old_one_goes(
    site, octavia, dialect
):
    site.up(dialect(OLD))
    began = []
    octavia.after_change = lambda: began.append((octavia.now, octavia.history[-1]))
    site.up(dialect(NEW))
    assert octavia.history == [[], [OLD], [OLD, NEW], [NEW]]
    assert next(at for at, serving in began if NEW in serving) >= began[0][0] + 5
    assert octavia.settings("weight") == {NEW: [7]}
    assert site.is_settled(dialect(NEW))


@each_dialect
def test_a_dead_one_gets_no_request_and_fails_the_update_but_serves_once_it_lives(
    site, octavia, dialect, monkeypatch
):
    site.up(dialect(OLD))
    octavia.dead.add(NEW)
    monkeypatch.setenv("HOTSEAT_HEALTH_SECONDS", "0")
    assert "did not turn healthy" in site.up(dialect(NEW)).reason
    assert octavia.history == [[], [OLD]]
    octavia.dead.clear()
    octavia.wait(5)
    assert octavia.history[-1] == [OLD, NEW]


@each_dialect
def test_a_stack_is_built_whose_applications_start_only_later(site, octavia, dialect):
    octavia.dead |= {OLD, NEW}
    site.up(dialect(OLD, NEW))
    assert octavia.settings("weight") == {OLD: [7], NEW: [7]}
    assert site.is_settled(dialect(OLD, NEW))


@each_dialect
@pytest.mark.system
@pytest.mark.parametrize("calls", [1, 2, 3])
def test_a_run_that_is_killed_after_any_change_is_finished_by_the_next(
    site, octavia, dialect, calls, monkeypatch
):
    site.up(dialect(OLD))
    cloud, changes = site.workspace.cloud("local"), itertools.count(1)

    def dying(call):
        def change(*arguments):
            result = call(*arguments)
            if next(changes) == calls:
                raise Crash
            return result

        return change

    for verb in ("create", "update", "act"):
        monkeypatch.setattr(cloud, verb, dying(getattr(cloud, verb)))
    with pytest.raises(Crash):
        site.up(dialect(NEW))
    site.up(dialect(NEW))
    assert octavia.history == [[], [OLD], [OLD, NEW], [NEW]]
    assert octavia.settings("weight") == {NEW: [7]}
    assert site.is_settled(dialect(NEW))


def test_a_member_that_was_left_drained_is_tried_before_it_returns(site, octavia):
    site.up(of_octavia(OLD, NEW))
    octavia.wait(5)
    drained = next(one for one in octavia.members.values() if one["address"] == NEW)
    drained["weight"], before = 0, octavia.now
    site.up(of_octavia(OLD, NEW))
    assert octavia.now - before > 3 * 5
    assert octavia.settings("weight") == {OLD: [7], NEW: [7]}


def test_an_octavia_that_reports_no_health_holds_nothing_up(site, octavia, monkeypatch):
    monkeypatch.setattr(members, "HEARTBEAT_SECONDS", 0)
    octavia.reports_health = False
    site.up(of_octavia(OLD, monitor=None))
    site.up(of_octavia(OLD, NEW))
    assert octavia.settings("weight") == {OLD: [7], NEW: [7]}
    assert site.is_settled(of_octavia(OLD, NEW))


def test_on_ovn_a_member_is_drained_by_switching_it_off(site, octavia):
    octavia.providers = ["ovn"]
    site.up(of_octavia(OLD, **ON_OVN))
    seen = []
    octavia.after_change = lambda: seen.append(octavia.settings("admin_state_up", "weight"))
    site.up(of_octavia(NEW, **ON_OVN))
    assert seen[-2:] == [{OLD: [False, 7], NEW: [True, 7]}, {NEW: [True, 7]}]


def test_on_ovn_the_old_member_stays_until_the_new_ones_status_can_be_believed(
    site, octavia, monkeypatch
):
    octavia.providers = ["ovn"]
    site.up(of_octavia(OLD, **ON_OVN))
    octavia.dead.add(NEW)
    monkeypatch.setenv("HOTSEAT_HEALTH_SECONDS", "0")
    assert "did not turn healthy" in site.up(of_octavia(NEW, **ON_OVN)).reason
    assert octavia.history[-1] == [OLD]


def beyond_ovn(provider=None):
    sticky = {"session_persistence": {"type": "HTTP_COOKIE"}}
    listener = {"allowed_cidrs": ["10.0.0.0/8"]}
    return of_octavia(provider=provider, monitor="HTTP", listener=listener, pool=sticky) | {
        "member": balancers.member(OLD, monitor_port=81),
        "policy": resource("OS::Octavia::L7Policy", listener=ref("listener"), action="REJECT"),
    }


@pytest.mark.parametrize(("enabled", "named"), [(["amphora", "ovn"], "ovn"), (["ovn"], None)])
def test_a_plan_refuses_all_that_ovn_would(site, octavia, enabled, named):
    octavia.providers = enabled
    assert {said.replace("the provider ovn ", "") for said in site.refusals(beyond_ovn(named))} == {
        "protocol cannot be HTTP: takes only TCP or UDP",
        "allowed_cidrs cannot be built: has no access lists",
        "lb_algorithm cannot be ROUND_ROBIN: takes only SOURCE_IP_PORT or SOURCE_IP",
        "session_persistence.type cannot be HTTP_COOKIE: takes only SOURCE_IP",
        "type cannot be HTTP: takes only TCP or UDP-CONNECT",
        "monitor_port cannot be built: checks a member only where it serves",
        "action cannot be built: does not read requests",
    }


def test_it_warns_of_what_ovn_ignores(site, octavia):
    octavia.providers = ["ovn"]
    told = str(list(site.plan(of_octavia(OLD, **ON_OVN)).problems))
    assert "weight has no effect: the provider ovn has no weights" in told
    assert "a new member may get requests before its first check" in told


def test_it_goes_by_the_provider_of_a_balancer_that_stands(site, octavia):
    octavia.providers = ["ovn", "amphora"]
    site.up(of_octavia(**ON_OVN))
    renamed = of_octavia(monitor="HTTP", **ON_OVN)
    renamed["lb"]["properties"]["name"] = "renamed"
    (pool,) = site.workspace.cloud("local").search(Kind.POOL, {})
    outside = {"member": balancers.member(OLD, pool=pool["name"], monitor_port=81)}
    for resources, name in ((renamed, "main"), (outside, "other")):
        (said,) = site.refusals(resources, name)
        assert "the provider ovn" in said


@pytest.mark.parametrize(
    ("enabled", "resources", "refusal"),
    [
        (["amphora", "octavia"], of_octavia(**ON_OVN), "lb_algorithm cannot be SOURCE_IP_PORT"),
        (["amphora"], of_octavia(provider="f5"), "this cloud's providers are amphora"),
        (["ovn"], of_rackspace(OLD), "algorithm cannot be WEIGHTED_ROUND_ROBIN"),
    ],
)
def test_other_refusals_name_the_property(site, octavia, enabled, resources, refusal):
    octavia.providers = enabled
    (said,) = site.refusals(resources)
    assert refusal in said


@pytest.mark.parametrize("enabled", [["ovn", "amphora"], ["f5"], Reply(403)])
def test_nothing_is_refused_on_a_guess(site, octavia, remote, enabled):
    octavia.providers = enabled
    if isinstance(enabled, Reply):
        remote.on(f"GET {LBAAS}/providers", enabled)
    assert site.plan(beyond_ovn()).is_placed


def test_what_a_provider_then_refuses_fails_at_once_in_octavias_words(site, octavia, remote):
    said = "Provider 'f5' does not support a requested option: no"
    remote.on(f"POST {LBAAS}/listeners", Reply(501, {"faultstring": said}))
    assert site.up(of_octavia()).reason == f"listener: Octavia: {said}"
    assert len(remote.asked(f"POST {LBAAS}/listeners")) == 1


def test_a_plan_keeps_to_octavias_quotas(site, remote):
    limits = {"member": 2, "loadbalancer": -1, "pool": None}
    remote.on(f"GET {LBAAS}/quotas/demo", {"quota": limits})
    remote.on(f"GET {LBAAS}/pools", {"pools": [{"id": "other", "members": [{"id": "a"}]}]})
    assert site.plan(of_octavia(OLD)).is_placed
    assert "member" in site.plan(of_octavia(OLD, NEW)).schedule.answer.reason
