"""`OS::Aodh::EventAlarm`."""

from collections.abc import Iterable

from hotseat.diagnostics import Severity
from hotseat.resources.alarms.alarm import COMMON, Alarm, Readings
from hotseat.resources.alarms.samples import AlarmState, Verdict
from hotseat.resources.alarms.thresholds import MeterAlarm
from hotseat.resources.base import Lookups, Properties
from hotseat.template.schema import STRING, Finding, Property

_NO_EVENTS = "only Aodh hears of the cloud's events"


class EventAlarm(Alarm):
    """On a notification from one of the cloud's services. Without Aodh it never fires."""

    name = "OS::Aodh::EventAlarm"
    aodh_type = "event"
    properties = COMMON | {
        "event_type": Property(STRING, default="*", updatable=True),
        "query": MeterAlarm.properties["query"],
    }

    def check_own(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield Finding([], f"this alarm cannot fire: {_NO_EVENTS}", severity=Severity.WARNING)

    def judge(self, properties: Properties, readings: Readings, state: AlarmState) -> Verdict:
        return Verdict(AlarmState.UNKNOWN, _NO_EVENTS)
