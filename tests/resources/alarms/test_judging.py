from datetime import UTC, datetime

import pytest

from hotseat.resources.alarms.cron import check_cron, fires
from hotseat.resources.alarms.samples import AlarmState, Sample, Threshold
from hotseat.resources.alarms.selection import facts_of, filter_of


def test_a_rate_is_not_upset_by_a_server_that_joins():
    samples = [Sample(30, 1000, "old"), Sample(90, 1060, "old"), Sample(90, 5, "new")]
    verdict = Threshold("gt", 50, "rate:mean").judge(samples, 120, AlarmState.OK)
    assert (verdict.state, verdict.reason) == ("alarm", "rate:mean 60, against gt 50")


@pytest.mark.parametrize(
    ("search", "selected"),
    [
        ({"=": {"server_group": "shop"}}, True),
        ({"!=": {"server_group": "shop"}}, False),
        ({"and": [{"like": {"display_name": "web-%"}}, {"in": {"id": ["s1"]}}]}, True),
        ({"or": [{"=": {"id": "s2"}}, {"not": {"eq": {"id": "s1"}}}]}, False),
        ({"and": [{"=": {"server_group": "shop"}}, {"=": {"ended_at": None}}]}, True),
        ({">": {"weight": 9}}, True),
        ({"<": {"absent": 9}}, False),
    ],
)
def test_a_search_selects_servers_as_gnocchi_does(search, selected):
    metadata = {"metering.server_group": "shop", "weight": "10"}
    server = {"id": "s1", "name": "web-1", "metadata": metadata}
    assert filter_of(search)(facts_of(server)) is selected


@pytest.mark.parametrize(
    ("text", "is_named"),
    [
        ("30 9 * * *", True),
        ("*/15 8-17 * jan-mar mon-fri", True),
        ("30 9 1 * mon", True),
        ("30 9 1 * *", False),
        ("30 9 * * 0,7", False),
        ("@hourly", False),
        ("30 9 30 2 *", False),
    ],
)
def test_cron_names_half_past_nine_on_monday_the_fifth_of_january(text, is_named):
    at = datetime(2026, 1, 5, 9, 30, tzinfo=UTC).timestamp()
    assert fires(text, at - 60, at, UTC) is is_named


@pytest.mark.parametrize("text", ["* * * *", "60 * * * *", "a * * * *", "*/0 * * * *"])
def test_a_bad_cron_expression_is_refused(text):
    with pytest.raises(ValueError, match=r"five fields|not acceptable"):
        check_cron(text)
