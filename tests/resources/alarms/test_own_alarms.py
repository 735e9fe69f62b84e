"""Alarms that hotseat evaluates itself."""

import time

import pytest

from hotseat.engine.signals import alarms
from support.alarms import STACK_ID, alarm, healed_by, push, scaled_by, size, warnings
from support.scripted_openstack import HANG_UP, Reply
from support.stacks import attr, server

pytestmark = pytest.mark.usefixtures("quick_polls")

QUERY = "GET /api/v1/query"


def test_a_pushed_metric_crosses_the_threshold_and_the_group_grows_once_per_cooldown(
    hotseat, later
):
    template = scaled_by(alarm(), cooldown=3600)
    hotseat.up(template)
    assert (push(hotseat, 75)["state"], size(hotseat)) == ("ok", 1)
    for grown in (2, 3):
        assert push(hotseat, 99)["actions"] == [f"web has {grown} members"]
        for _ in range(2):
            assert "web is cooling down" in push(hotseat, 99)["actions"][0]
        assert size(hotseat) == grown
        later(3601)
    assert hotseat.changes(template) == {}
    assert "alarm: cpu_util: mean 87, against gt 80" in [e["reason"] for e in hotseat.events()]


def test_the_plan_says_that_a_metric_has_no_source_until_it_has_one(hotseat):
    template = scaled_by(alarm())
    assert "the metric 'cpu_util' has no source" in warnings(hotseat, template)
    hotseat.up(template)
    assert "the metric 'cpu_util' has no source" in warnings(hotseat, template)
    push(hotseat, 1)
    assert "no source" not in warnings(hotseat, template)


def test_what_has_no_effect_without_aodh_is_warned_of_by_name(hotseat):
    said = warnings(hotseat, scaled_by(alarm(resource_type="volume", ok_queues=["pager"])))
    assert "resource_type 'volume' has no effect" in said
    assert "ok_queues" in said


@pytest.mark.parametrize(
    "hot",
    [
        alarm(),
        alarm(
            "OS::Ceilometer::Alarm",
            meter_name="cpu_util",
            statistic="avg",
            period=600,
            matching_metadata={"metadata.user_metadata.server_group": STACK_ID},
        ),
        alarm(
            "OS::Aodh::GnocchiResourcesAlarm",
            metric="cpu_util",
            resource_type="instance",
            granularity=600,
            resource_id=attr("web", "refs", 0),
        ),
    ],
    ids=lambda hot: hot["type"],
)
def test_only_the_samples_of_the_selected_servers_count(hotseat, hot):
    hotseat.up(scaled_by(hot, database=server()))
    assert push(hotseat, 99, "--server", "database")["state"] == "insufficient data"
    assert (push(hotseat, 99, "--server", "web/0")["state"], size(hotseat)) == ("alarm", 2)


def test_without_repeat_actions_only_a_change_of_state_acts(hotseat):
    hotseat.up(scaled_by(alarm(repeat_actions=False, aggregation_method="last")))
    sizes = [push(hotseat, value) and size(hotseat) for value in (90, 95, 10, 90)]
    assert sizes == [2, 2, 2, 3]


def test_every_evaluation_period_must_agree(hotseat, later):
    hotseat.up(scaled_by(alarm(evaluation_periods=2)))
    states = []
    for value in (10, 10, 90, 90, 10):
        states.append(push(hotseat, value)["state"])
        later(601)
    assert states == ["insufficient data", "ok", "ok", "alarm", "alarm"]


def test_a_trusted_url_is_called_and_a_strangers_is_warned_of_and_left_alone(hotseat, remote):
    trusted = {"list_join": ["", ["trust+", attr("grow", "signal_url")]]}
    template = scaled_by(alarm(alarm_actions=[trusted, f"{remote.url}/page", "log://"]))
    assert "alarm_actions[1] will not be called" in warnings(hotseat, template)
    hotseat.up(template)
    push(hotseat, 99)
    assert (size(hotseat), remote.requests) == (2, [])


def test_nothing_fires_outside_its_time_constraints_or_in_a_suspended_stack(hotseat):
    never = [{"name": "never", "start": "0 0 31 2 *", "duration": 60}]
    hotseat.up(scaled_by(alarm(time_constraints=never)))
    assert hotseat.json("metric", "push", "main", "cpu_util", 99)["alarms"] == []
    hotseat.up(scaled_by(alarm()))
    hotseat.json("suspend", "main")
    assert hotseat.json("metric", "evaluate", "main")["alarms"] == []
    hotseat.json("resume", "main")
    assert hotseat.json("metric", "evaluate", "main")["alarms"][0]["state"] == "alarm"


def test_the_periodic_job_evaluates_an_alarm_once_an_interval(hotseat, later):
    hotseat.up(scaled_by(alarm()))
    with hotseat.workspace() as workspace:
        counts = []
        for pause in (0, -30, 3600):
            later(pause)
            counts.append(len(alarms.evaluate(workspace, workspace.stack("main"), only_due=True)))
    assert counts == [1, 0, 1]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("cpu_utl", 1), "did you mean 'cpu_util'"),
        (("cpu_util", "nan"), "finite"),
        (("cpu_util", 1, "--server", "grow"), "grow is no server"),
    ],
)
def test_a_sample_that_could_not_count_is_refused(hotseat, words, complaint):
    hotseat.up(scaled_by(alarm()))
    assert complaint in str(hotseat.json("metric", "push", "main", *words, status=2))


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"query": "server_group=web"}, "query: it must be JSON"),
        ({"query": '{"near": {"a": 1}}'}, "the operator 'near' is not supported"),
        ({"aggregation_method": "95pct"}, "'95pct' is not supported"),
        ({"granularity": 0}, "granularity must be at least 1"),
    ],
)
def test_an_alarm_that_cannot_be_evaluated_is_refused(hotseat, changes, complaint):
    assert complaint in str(hotseat.plan(scaled_by(alarm(**changes)), status=2)["errors"])


def vector(*values):
    series = [{"metric": {"at": n}, "value": [0, str(value)]} for n, value in enumerate(values)]
    return {"status": "success", "data": {"resultType": "vector", "result": series}}


def evaluate(hotseat):
    (evaluation,) = hotseat.json("metric", "evaluate", "main")["alarms"]
    return evaluation


def test_a_prometheus_query_feeds_a_metric(hotseat, remote):
    template = scaled_by(alarm())
    hotseat.up(template)
    remote.on(QUERY, vector(70, 100, "NaN"))
    source = ("metric", "source", "main", "cpu_util")
    query = 'cpu{job="a&b"}'
    assert hotseat.json(*source, "--url", remote.url, "--query", query)["values"] == [70, 100]
    assert "no source" not in warnings(hotseat, template)
    assert (evaluate(hotseat)["reason"], size(hotseat)) == ("cpu_util: mean 85, against gt 80", 2)
    hotseat.json(*source, "--remove")
    evaluate(hotseat)
    assert [request.query for request in remote.requests] == [{"query": query}] * 2


def test_a_prometheus_alarm_fires_when_all_series_cross_and_tells_of_faults(
    hotseat, remote, monkeypatch
):
    template = scaled_by(alarm("OS::Aodh::PrometheusAlarm", query="load"))
    assert "HOTSEAT_PROMETHEUS_URL is not set" in warnings(hotseat, template)
    monkeypatch.setenv("HOTSEAT_PROMETHEUS_URL", remote.url)
    assert "no source" not in warnings(hotseat, template)
    hotseat.up(template)
    for answer, state, reason in [
        (vector(90, 10), "ok", "1 of 2 series"),
        (vector(), "insufficient data", "gives nothing"),
        (Reply(400, "parse error"), "insufficient data", "refused the query (400): parse error"),
        (Reply(200, "<html>"), "insufficient data", "no instant vector"),
        (HANG_UP, "insufficient data", "cannot be reached"),
        (vector(90, 95), "alarm", "2 of 2 series"),
    ]:
        remote.on(QUERY, answer)
        found = evaluate(hotseat)
        assert (found["state"], reason in found["reason"]) == (state, True), found
    assert size(hotseat) == 2


@pytest.mark.system
class TestMemberHealth:
    def up(self, hotseat):
        hotseat.up(healed_by(hotseat, "trust+heat://"))
        return hotseat.ids()

    def test_the_member_that_fails_is_replaced_and_no_other(self, hotseat, failing):
        before = self.up(hotseat)
        assert evaluate(hotseat)["state"] == "ok"
        failing[before["web/1/member"]] = {}
        assert evaluate(hotseat)["actions"] == ["healing web/1"]
        changed = {at for at, now in hotseat.ids().items() if now != before[at]}
        assert changed == {"web/1/server", "web/1/member"}
        assert evaluate(hotseat)["state"] == "ok"

    def test_nothing_else_is_destroyed_unasked(self, hotseat, failing):
        before = self.up(hotseat)
        hotseat.json("mark-unhealthy", "main", "database")
        failing[before["web/1/member"]] = {}
        assert "that would replace database" in evaluate(hotseat)["actions"][0]
        assert hotseat.ids() == before

    def test_a_new_member_has_two_minutes_to_start(self, hotseat, failing, later):
        now = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime())
        failing[self.up(hotseat)["web/1/member"]] = {"created_at": now}
        assert evaluate(hotseat)["state"] == "ok"
        later(121)
        assert evaluate(hotseat)["actions"] == ["healing web/1"]
