"""Types that set some of a project's limits, and put back what was there when they go."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import by_name
from hotseat.resources.holdings import Holding, Slot
from hotseat.resources.record import MAIN, Record
from hotseat.resources.setting import Setting
from hotseat.resources.shorthand import naming
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.constraints import Range
from hotseat.template.schema import INTEGER, Finding, Property
from hotseat.template.values import Value

_LIMIT = Property(INTEGER, updatable=True, constraints=(Range(min=-1),))


def _limits(names: str) -> dict[str, Property]:
    return {"project": naming(Kind.PROJECT, required=True)} | dict.fromkeys(names.split(), _LIMIT)


class Quota(Setting):
    """Its setting is the former value of each limit that it has changed."""

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if properties.keys() == {"project"}:
            yield Finding([], "at least one limit is needed")

    def limits(self, properties: Properties) -> Mapping[str, Value]:
        known = self.properties
        return {n: v for n, v in properties.items() if n != "project" and not known[n].ignored}

    def setting_holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        project = lookups.identity(Kind.PROJECT, record.properties["project"])
        for name in self.limits(record.properties):
            yield Holding((name,), Slot("the limit {!r} of {of}", project, name), can_release=True)

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return by_name(Kind.PROJECT, properties["project"])

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        return _differing(self.limits(record.properties), found)

    async def create(self, step: Step) -> None:
        record, wanted = step.record, self.limits(step.properties)
        project_id = await step.resolve(Kind.PROJECT, step.properties["project"])
        # What stood before another tool's time is not known, so the defaults come back.
        before = {} if step.is_adopting else await step.read(self.subject, project_id) or {}
        former = {name: before.get(name) for name in wanted}
        former |= record.data["setting"] if MAIN in record.parts else {}
        await self.intend(step, project_id, former)
        restored = _still_its_own(step, former, before)
        found = await step.update(self.subject, project_id, {**restored, **wanted})
        record.data["setting"] = {name: former[name] for name in wanted}
        record.attributes = {"show": None}
        if not step.is_adopting and (ignored := _differing(wanted, found)):
            raise ResourceFailed(f"the cloud accepted {min(ignored)}, but does not show it")

    async def undo(self, step: Step, object_id: str, setting: Any) -> None:
        found = await step.read(self.subject, object_id) or {}
        if restored := _still_its_own(step, setting, found):
            await step.update(self.subject, object_id, restored)


def _still_its_own(step: Step, former: Mapping[str, Value], now: CloudObject) -> dict[str, Value]:
    """A limit that someone has set since is theirs."""
    own = step.record.properties, step.record.attempted or {}
    return {n: was for n, was in former.items() if any(now.get(n) == one.get(n) for one in own)}


def _differing(wanted: Mapping[str, Value], found: CloudObject) -> dict[str, Any]:
    return {name: found.get(name) for name, limit in wanted.items() if found.get(name) != limit}


class NovaQuota(Quota):
    """A project's limits on servers. -1 is no limit."""

    name = "OS::Nova::Quota"
    subject = Kind.NOVA_QUOTA
    properties = _limits(
        "cores instances ram key_pairs metadata_items server_groups server_group_members"
    ) | dict.fromkeys(
        (
            *("fixed_ips", "floating_ips", "security_groups", "security_group_rules"),
            *("injected_files", "injected_file_content_bytes", "injected_file_path_bytes"),
        ),
        replace(_LIMIT, ignored="Nova no longer has this limit"),
    )


class NeutronQuota(Quota):
    """A project's limits on networks and the like. -1 is no limit."""

    name = "OS::Neutron::Quota"
    subject = Kind.NEUTRON_QUOTA
    properties = _limits(
        "network subnet port router floatingip security_group security_group_rule "
        "subnetpool rbac_policy"
    )


class CinderQuota(Quota):
    """A project's limits on volumes. -1 is no limit."""

    name = "OS::Cinder::Quota"
    subject = Kind.CINDER_QUOTA
    properties = _limits("volumes gigabytes snapshots backups backup_gigabytes")


class OctaviaQuota(Quota):
    """A project's limits on balancers. -1 is no limit."""

    name = "OS::Octavia::Quota"
    subject = Kind.OCTAVIA_QUOTA
    properties = _limits("loadbalancer listener pool member healthmonitor")
