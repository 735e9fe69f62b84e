"""`OS::Aodh::LBMemberHealthAlarm`."""

from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.resources.alarms.alarm import COMMON, Alarm, Readings
from hotseat.resources.alarms.samples import AlarmState, Verdict
from hotseat.resources.base import Properties
from hotseat.template.schema import STRING, Property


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

    def failing(self, properties: Properties, readings: Readings) -> list[CloudObject] | None:
        """None if the pool has no members to judge."""
        members = (readings.pool(properties["pool"]) or {}).get("members")
        return [m for m in members if m.get("operating_status") == "ERROR"] if members else None

    def judge(self, properties: Properties, readings: Readings, state: AlarmState) -> Verdict:
        failing = self.failing(properties, readings)
        if failing is None:
            return Verdict(AlarmState.UNKNOWN, "the pool has no members")
        if not failing:
            return Verdict(AlarmState.OK, "no member fails its health check")
        addresses = ", ".join(member["address"] for member in failing)
        return Verdict(AlarmState.ALARM, f"members fail their health check: {addresses}")
