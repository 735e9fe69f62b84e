"""Where the cloud has Aodh, an alarm is Aodh's. This one is scripted, beside the embedded cloud."""

import json
from functools import partial

import pytest

from hotseat.clouds.kinds import Kind
from support.alarms import STACK_ID, alarm, healed_by, push, scaled_by, size, warnings
from support.faulty_cloud import InterceptedCloud
from support.guests import call
from support.scripted_openstack import HANG_UP, Reply, not_found
from support.service import eventually, serving
from support.stacks import attr

pytestmark = pytest.mark.system

ALL, ONE = "/aodh/v2/alarms", "/aodh/v2/alarms/a1"
_SAID = "Unknown attribute for argument data: threshold_rule"
NO_SUCH_TYPE = Reply(400, {"error_message": {"faultcode": "Client", "faultstring": _SAID}})


@pytest.fixture
def aodh(remote, monkeypatch, intercepts):
    """The alarm that it holds, which is empty if there is none."""
    held, openstack = {}, remote.cloud()

    def keep(request):
        held.clear()
        held.update(request.body or {}, **{"alarm_id": "a1"} if request.body else {})
        return held or Reply(204, "")

    for line in (f"POST {ALL}", f"PUT {ONE}", f"DELETE {ONE}"):
        remote.on(line, keep)
    remote.on(f"GET {ONE}", lambda request: held or not_found(request))
    remote.on(f"GET {ALL}", lambda request: [held] if held else [])

    def divert(verb, own, kind, *rest):
        return (getattr(openstack, verb) if kind == Kind.ALARM else own)(kind, *rest)

    for verb in ("lacks", "create", "find", "settle", "read", "update", "delete"):
        intercepts[verb] = partial(divert, verb)
    monkeypatch.setattr(InterceptedCloud, "borrows_a_field", lambda _, kind: kind is Kind.ALARM)
    return held


def test_an_alarm_is_made_changed_suspended_and_deleted_there(hotseat, aodh):
    template = scaled_by(alarm(description="too hot"))
    assert "Ceilometer dropped it in Stein" in warnings(hotseat, template)
    stack_id = hotseat.up(template)["id"]
    assert aodh["type"] == "gnocchi_aggregation_by_resources_threshold"
    assert aodh[f"{aodh['type']}_rule"] == {
        "metric": "cpu_util",
        "resource_type": "instance",
        "query": json.dumps({"=": {"server_group": stack_id}}),
        "aggregation_method": "mean",
        "granularity": 600,
        "comparison_operator": "gt",
        "threshold": 80,
    }
    assert (aodh["description"], hotseat.changes(template)) == ("too hot", {})
    assert "Aodh cannot reach a URL on loopback" in str(hotseat.events())
    refused = hotseat.json("metric", "push", "main", "cpu_util", 99, status=2)
    assert "Aodh's alarms are fed there" in str(refused)

    hotseat.up(scaled_by(alarm(threshold=50)))
    assert (aodh[f"{aodh['type']}_rule"]["threshold"], aodh["description"]) == (50, "")
    assert [hotseat.json(verb, "main") and aodh["enabled"] for verb in ("suspend", "resume")] == [
        False,
        True,
    ]
    hotseat.json("down", "main", "--yes")
    assert aodh == {}


def test_an_alarm_whose_reply_was_lost_is_made_once(hotseat, aodh, remote):
    remote.on(f"POST {ALL}", lambda sent: aodh.update(sent.body, alarm_id="a1") or HANG_UP)
    hotseat.up(scaled_by(alarm()))
    assert (hotseat.ids()["hot"], len(remote.asked(f"POST {ALL}"))) == ("a1", 1)


@pytest.mark.parametrize("key", ["stack", "metering.stack", "metadata.user_metadata.stack"])
def test_matching_metadata_becomes_a_query(hotseat, aodh, key):
    hot = alarm("OS::Ceilometer::Alarm", meter_name="cpu", matching_metadata={key: STACK_ID})
    stack_id = hotseat.up(scaled_by(hot))["id"]
    assert aodh["threshold_rule"]["query"] == [
        {"field": "metadata.user_metadata.stack", "op": "eq", "value": stack_id}
    ]


def test_its_notification_grows_the_group_through_a_service_that_started_later(hotseat, aodh):
    trusted = {"list_join": ["", ["trust+", attr("grow", "signal_url")]]}
    hotseat.up(scaled_by(alarm(alarm_actions=[trusted])))
    (url,) = aodh["alarm_actions"]
    with serving(hotseat.home):
        assert call(url, {"previous": "alarm", "current": "ok"})[1]["ignored"]
        assert call(url, {"previous": "ok", "current": "alarm"})[0] == 200
        eventually(lambda: size(hotseat) == 2)


def test_an_alarm_of_a_type_that_aodh_has_dropped_is_evaluated_by_hotseat(hotseat, aodh, remote):
    remote.on(f"POST {ALL}", NO_SUCH_TYPE)
    template = scaled_by(alarm("OS::Aodh::Alarm", meter_name="load"))
    assert "Aodh has dropped the type 'threshold'" in warnings(hotseat, template)
    hotseat.up(template)
    assert "this Aodh has no type 'threshold', so hotseat evaluates" in str(hotseat.events())
    assert push(hotseat, 99, metric="load")["actions"] == ["web has 2 members"]
    assert hotseat.changes(template) == {}


def test_one_that_stands_in_an_aodh_which_has_since_dropped_its_type_can_be_moved(
    hotseat, aodh, remote
):
    hotseat.up(scaled_by(alarm("OS::Aodh::Alarm", meter_name="load")))
    for line in (f"POST {ALL}", f"PUT {ONE}"):
        remote.on(line, NO_SUCH_TYPE)
    lower = scaled_by(alarm("OS::Aodh::Alarm", meter_name="load", threshold=50))
    assert "mark the alarm unhealthy" in str(hotseat.up(lower, status=1))
    hotseat.json("mark-unhealthy", "main", "hot")
    hotseat.up(lower)
    assert (aodh, push(hotseat, 60, metric="load")["state"]) == ({}, "alarm")


def test_hotseat_heals_a_failing_member_and_leaves_the_other_actions_to_aodh(
    hotseat, aodh, failing
):
    hotseat.up(healed_by(hotseat, "trust+heat://", "https://pager.example/"))
    assert aodh["alarm_actions"] == ["https://pager.example/"]
    failing[hotseat.ids()["web/1/member"]] = {}
    (evaluation,) = hotseat.json("metric", "evaluate", "main")["alarms"]
    assert evaluation["actions"] == ["healing web/1"]
