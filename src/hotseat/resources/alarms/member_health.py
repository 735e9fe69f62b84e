"""`OS::Aodh::LBMemberHealthAlarm`."""

from datetime import UTC, datetime
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.resources.alarms.alarm import COMMON, HEAL, Alarm, Readings
from hotseat.resources.alarms.samples import AlarmState, Verdict
from hotseat.resources.base import Properties
from hotseat.template.schema import STRING, Property

_SECONDS_TO_START = 120
"""As in Aodh: a younger member fails its checks only because its application is starting."""


class MemberHealthAlarm(Alarm):
    """In alarm while a member of a pool fails its health check. `trust+heat://` replaces it."""

    name = "OS::Aodh::LBMemberHealthAlarm"
    aodh_type = "loadbalancer_member_health"
    properties = COMMON | {
        "pool": Property(STRING, required=True, updatable=True),
        "stack": Property(STRING, "This stack.", required=True),
        "autoscaling_group_id": Property(STRING, "The group.", required=True, updatable=True),
    }

    def rule(self, properties: Properties) -> dict[str, Any]:
        return {
            "pool_id": properties["pool"],
            "stack_id": properties["stack"],
            "autoscaling_group_id": properties["autoscaling_group_id"],
        }

    def is_beyond_aodh(self, url: str) -> bool:
        """Aodh would ask the catalogue's Heat, and for a resource with Octavia's bare id."""
        return url.startswith(HEAL)

    def failing(self, properties: Properties, readings: Readings) -> list[CloudObject] | None:
        """None if the pool has no members to judge."""
        members = (readings.pool(properties["pool"]) or {}).get("members")
        return [one for one in members if _fails(one, readings.now)] if members else None

    def judge(self, properties: Properties, readings: Readings, state: AlarmState) -> Verdict:
        failing = self.failing(properties, readings)
        if failing is None:
            return Verdict(AlarmState.UNKNOWN, "the pool has no members")
        if not failing:
            return Verdict(AlarmState.OK, "no member fails its health check")
        addresses = ", ".join(member["address"] for member in failing)
        return Verdict(AlarmState.ALARM, f"members fail their health check: {addresses}")


def _fails(member: CloudObject, now: float) -> bool:
    made = member.get("created_at")
    born = datetime.fromisoformat(made).replace(tzinfo=UTC).timestamp() if made else 0
    return member.get("operating_status") == "ERROR" and now - born >= _SECONDS_TO_START
