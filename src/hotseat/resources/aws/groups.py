"""Groups of instances that are made from a launch configuration, and their scaling policy."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, ClassVar

from hotseat.diagnostics import Severity
from hotseat.resources.aws.instances import (
    INSTANCE_ID,
    PAIRS,
    LaunchConfiguration,
    ScaledInstance,
    refuse_instance_id,
)
from hotseat.resources.base import BadAttribute, Lookups, Properties
from hotseat.resources.cloud_resource import is_set
from hotseat.resources.container import (
    Adjustment,
    Census,
    Group,
    Inside,
    Member,
    Pace,
    Roster,
    Scaler,
    ScalingGroup,
)
from hotseat.resources.groups.scaling_group import check_sizes, scaled_roster
from hotseat.resources.groups.scaling_policy import alarm_state
from hotseat.resources.record import Record
from hotseat.resources.signals.urls import URL
from hotseat.resources.step import Step
from hotseat.template.constraints import AllowedValues, Range
from hotseat.template.schema import INTEGER, LIST, MAP, STRING, Attribute, Finding, Property
from hotseat.template.values import UNKNOWN, Path, Value, is_known, select

_ELASTIC = "AWS::ElasticLoadBalancing::LoadBalancer"
_BALANCERS = (_ELASTIC, "OS::Neutron::LoadBalancer")
_DURATION = re.compile(r"PT(?:(\d{1,6})H)?(?:(\d{1,6})M)?(?:(\d{1,6})S)?")
_ROLLING = Property(
    MAP,
    "How members are changed. Without it, one at a time.",
    keys={
        "MinInstancesInService": Property(INTEGER, default=0, constraints=(Range(min=0),)),
        "MaxBatchSize": Property(INTEGER, default=1, constraints=(Range(min=1),)),
        "PauseTime": Property(STRING, "Such as PT1M30S.", default="PT0S"),
    },
)
_COMMON = {
    "AvailabilityZones": Property(LIST, "Members are dealt to these in turn.", required=True),
    "LoadBalancerNames": Property(LIST, f"Resources of the type {' or '.join(_BALANCERS)}."),
    "Tags": replace(PAIRS, description="Each member's metadata."),
}
_PERCENT = "PercentChangeInCapacity"


class InstanceGroup(Group):
    """A fixed number of instances. When it shrinks, failed ones go first, then the oldest."""

    name = "OS::Heat::InstanceGroup"
    shape: ClassVar[tuple[str, ...]] = ("Size",)
    metered_as: ClassVar[tuple[str, ...]] = ("groupname",)
    properties = _COMMON | {
        "LaunchConfigurationName": Property(STRING, "Its id.", required=True, updatable=True),
        "Size": Property(INTEGER, "How many members.", required=True, updatable=True),
    }
    attributes = {"InstanceList": Attribute("The members' addresses, joined by commas.")}
    update_policy = {"RollingUpdate": _ROLLING}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        for name in self.shape:
            if isinstance(size := properties.get(name), int) and size < 0:
                yield Finding([name], f"{name} cannot be negative")
        named: list[tuple[Path, tuple[str, ...]]] = [
            (["LaunchConfigurationName"], (LaunchConfiguration.name,))
        ]
        if isinstance(balancers := properties.get("LoadBalancerNames"), list):
            named += [(["LoadBalancerNames", at], _BALANCERS) for at in range(len(balancers))]
        for path, wanted in named:
            reference = select(properties, path)
            found = lookups.lookup(reference)
            if reference not in (None, UNKNOWN) and (found is None or found.type not in wanted):
                types = " or ".join(wanted)
                message = f"{path[0]} must name a resource of this stack of the type {types}"
                yield Finding(path, message, "refer to it with get_resource or Ref")
        if isinstance(zones := properties["AvailabilityZones"], list) and "nova" in zones:
            message = "the zone 'nova' is Nova's name for no zone, so members may stand anywhere"
            yield Finding(["AvailabilityZones"], message, severity=Severity.NOTICE)

    def sizes(self, properties: Properties) -> tuple[tuple[int, int], int | None]:
        """The bounds, and the size that is desired."""
        return (properties["Size"], properties["Size"]), None

    def roster(self, properties: Properties, policy: Properties, census: Census) -> Roster:
        rolling = next(iter(policy.values()), None)
        if not isinstance(rolling, dict) or not is_known(rolling):
            return scaled_roster(census, *self.sizes(properties), Pace())
        duration, findings = _DURATION.fullmatch(rolling["PauseTime"]), []
        if duration is None:
            findings.append(Finding([], "update_policy: PauseTime must look like PT1H2M3S"))
        hours, minutes, seconds = map(int, duration.groups("0") if duration else "000")
        pause = 3600 * hours + 60 * minutes + seconds
        pace = Pace(rolling["MaxBatchSize"], pause, rolling["MinInstancesInService"])
        return replace(scaled_roster(census, *self.sizes(properties), pace), findings=findings)

    def borrow(
        self, properties: Properties, own_id: Value, lookup: Callable[[Value], Record | None]
    ) -> Properties:
        def pool(reference: Value) -> Value:
            given = found.properties if (found := lookup(reference)) else UNKNOWN
            if found and found.type == _ELASTIC:
                return {"pool": reference}
            return {"pool": select(given, ["pool_id"]), "port": select(given, ["protocol_port"])}

        launch = lookup(properties.get("LaunchConfigurationName"))
        balancers = properties.get("LoadBalancerNames", [])
        pools = list(map(pool, balancers)) if isinstance(balancers, list) else balancers
        tags = self._tags(properties.get("Tags", []), own_id)
        return {**properties, "launch": launch, "pools": pools, "Tags": tags}

    def _tags(self, given: Value, own_id: Value) -> Value:
        """As in Heat, alarms can select the members by the group's id."""
        if not isinstance(given, list):
            return given
        keys = [f"metering.{name}" for name in self.metered_as]
        taken = [select(tag, ["Key"]) for tag in given]
        return [*given, *({"Key": key, "Value": own_id} for key in keys if key not in taken)]

    def member(self, properties: Properties, name: str) -> Member:
        if (launch := properties["launch"]) is None:
            return Member(ScaledInstance.name, UNKNOWN)
        zones = properties["AvailabilityZones"]
        if isinstance(zones, list):
            zones = [zone for zone in zones if is_set(zone) and zone != "nova"]
        added = {
            "AvailabilityZone": _in_turn(zones, name),
            "SubnetId": _in_turn(properties.get("VPCZoneIdentifier"), name),
            "Tags": properties["Tags"],
            "Pools": properties["pools"] or None,
        }
        return Member(ScaledInstance.name, launch.properties | added, launch.metadata or None)

    def read(self, record: Record, name: str, path: Path, inside: Inside) -> Value:
        if name == "show":
            return None
        if name != "InstanceList":
            raise BadAttribute(f"the group {record.address!r} has no attribute {name!r}")
        members = self.serving(record, inside).values()
        addresses = [inside.attribute(member, ["PublicIp"]) for member in members]
        return (",".join(addresses) or None) if is_known(addresses) else UNKNOWN


def _in_turn(choices: Value, member: str) -> Value:
    if not isinstance(choices, list):
        return choices
    return choices[int(member) % len(choices)] if choices else None


class AutoScalingGroup(InstanceGroup, ScalingGroup):
    """An instance group that signals resize."""

    name = "AWS::AutoScaling::AutoScalingGroup"
    sized_by = ("DesiredCapacity", "MinSize")
    shape = ("MinSize", "MaxSize", "DesiredCapacity")
    metered_as = ("groupname", "AutoScalingGroupName")
    _NO_CHECKS = "a member-health alarm replaces members that fail"
    properties = _COMMON | {
        "LaunchConfigurationName": Property(STRING, "Its id.", updatable=True),
        "InstanceId": INSTANCE_ID,
        "MinSize": Property(INTEGER, "The fewest members.", required=True, updatable=True),
        "MaxSize": Property(INTEGER, "The most members.", required=True, updatable=True),
        "DesiredCapacity": Property(INTEGER, "The size after any change to it.", updatable=True),
        "Cooldown": Property(INTEGER, "Seconds in which signals are ignored.", updatable=True),
        "VPCZoneIdentifier": Property(
            LIST, "Subnets, to which members are dealt in turn.", items=Property(STRING)
        ),
        "HealthCheckGracePeriod": Property(INTEGER, ignored=_NO_CHECKS),
        "HealthCheckType": Property(
            STRING, constraints=(AllowedValues(("EC2", "ELB")),), ignored=_NO_CHECKS
        ),
    }
    update_policy = {"AutoScalingRollingUpdate": _ROLLING}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from super().check(properties, lookups)
        yield from check_sizes(properties, *self.shape)
        yield from refuse_instance_id(properties)
        if properties.keys().isdisjoint(("LaunchConfigurationName", "InstanceId")):
            yield Finding([], "the property 'LaunchConfigurationName' is required")

    def sizes(self, properties: Properties) -> tuple[tuple[int, int], int | None]:
        return self.bounds(properties), properties.get("DesiredCapacity")

    def bounds(self, properties: Properties) -> tuple[int, int]:
        return properties["MinSize"], properties["MaxSize"]

    def cooldown(self, properties: Properties) -> float:
        return float(properties.get("Cooldown", 0))


class ScalingPolicy(Scaler):
    """Resizes a scaling group when it is signalled. Its reference is its URL."""

    name = "AWS::AutoScaling::ScalingPolicy"
    properties = {
        "AutoScalingGroupName": Property(STRING, "The group's id.", required=True),
        "ScalingAdjustment": Property(INTEGER, required=True, updatable=True),
        "AdjustmentType": Property(
            STRING,
            required=True,
            updatable=True,
            constraints=(AllowedValues(("ChangeInCapacity", "ExactCapacity", _PERCENT)),),
        ),
        "Cooldown": Property(INTEGER, "Seconds in which signals are ignored.", updatable=True),
        "MinAdjustmentStep": Property(INTEGER, updatable=True, constraints=(Range(min=0),)),
    }
    attributes = {"AlarmUrl": Attribute("A URL that signals this policy.", secret=True)}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        kind = properties["AdjustmentType"]
        if "MinAdjustmentStep" in properties and isinstance(kind, str) and kind != _PERCENT:
            yield Finding(["MinAdjustmentStep"], f"MinAdjustmentStep goes only with {_PERCENT}")

    def reference(self, record: Record) -> Value:
        return record.data.get(URL, record.physical_id)

    async def create(self, step: Step) -> None:
        step.record.attributes = {"AlarmUrl": await step.signal_url()}

    def adjustment(self, record: Record, details: Any) -> Adjustment | str:
        if (state := alarm_state(details)) != "alarm":
            return f"the alarm's state is {state!r}"
        given = record.properties
        amounts = {given["AdjustmentType"]: given["ScalingAdjustment"]}
        return Adjustment(
            given["AutoScalingGroupName"],
            change=amounts.get("ChangeInCapacity"),
            exact=amounts.get("ExactCapacity"),
            percent=amounts.get(_PERCENT),
            min_step=given.get("MinAdjustmentStep"),
            cooldown=given.get("Cooldown"),
        )
