"""A project's quotas and their use. A service that does not tell is left to enforce its own."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from hotseat.clouds.interface import CloudError
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.service import (
    CINDER,
    KEYSTONE,
    NEUTRON,
    NOVA,
    OCTAVIA,
    PLACEMENT,
    Api,
    path,
)

_NOVA = {
    "cores": ("maxTotalCores", "totalCoresUsed"),
    "ram": ("maxTotalRAMSize", "totalRAMUsed"),
    "instances": ("maxTotalInstances", "totalInstancesUsed"),
    "server_groups": ("maxServerGroups", "totalServerGroupsUsed"),
    "server_group_members": ("maxServerGroupMembers", ""),  # A limit for each group.
}
_CINDER = {
    "volumes": ("maxTotalVolumes", "totalVolumesUsed"),
    "gigabytes": ("maxTotalVolumeGigabytes", "totalGigabytesUsed"),
}
_NEUTRON = (
    "network",
    "subnet",
    "port",
    "router",
    "floatingip",
    "security_group",
    "security_group_rule",
)
_OCTAVIA = {
    "loadbalancer": "loadbalancers",
    "listener": "listeners",
    "pool": "pools",
    "member": "pools",
    "health_monitor": "healthmonitors",
}
"""For each quota, the listing from which its use is counted."""
_IN_KEYSTONE = {
    "cores": "class:VCPU",
    "ram": "class:MEMORY_MB",
    "instances": "servers",
    "server_groups": "server_groups",
    "server_group_members": "server_group_members",
}
"""What Nova's quotas are called as unified limits."""


@dataclass(frozen=True, slots=True)
class Quota:
    name: str
    limit: int
    """Negative if there is none."""
    used: int
    is_presumed: bool = False


def read_quotas(account: Account) -> list[Quota]:
    volumes = _absolute(account, CINDER, _CINDER)
    return [*_compute(account), *volumes, *_network(account), *_balancers(account)]


def unified_limits(account: Account) -> dict[str, int] | None:
    """Those of Nova's that Keystone holds for the project. None if Keystone does not say."""

    def of_nova(where: str, field: str, query: dict[str, str]) -> dict[str, int]:
        return {
            one["resource_name"]: one[field]
            for one in _ask(account, KEYSTONE, f"/{where}", query)[where]
            if one["resource_name"].startswith(("class:", "server"))
            and one.get("region_id") in (None, account.region)
        }

    try:
        defaults = of_nova("registered_limits", "default_limit", {})
        own = {"project_id": account.project_id}
        return defaults and defaults | of_nova("limits", "resource_limit", own)
    except CloudError:
        return None


def _compute(account: Account) -> Iterator[Quota]:
    """Under unified limits Nova shows 0 for one that is not set, and by default lets that pass."""
    shown, is_unified = list(_absolute(account, NOVA, _NOVA)), account.settings.unified_limits
    limits = {} if is_unified is False else unified_limits(account)
    if is_unified is False or (limits == {} and not is_unified and any(q.limit for q in shown)):
        yield from shown
        return
    for quota in shown:
        name = _IN_KEYSTONE[quota.name]
        if quota.limit or name in (limits or ()):
            # By class, pinned CPUs and bare metal count for less, which is true of either kind.
            yield replace(quota, name=name) if limits and name.startswith("class:") else quota
    further = {
        n: limit
        for n, limit in (limits or {}).items()
        if n.startswith("class:") and n not in _IN_KEYSTONE.values()
    }
    with suppress(CloudError):
        query = {"project_id": account.project_id}
        used = _ask(account, PLACEMENT, "/usages", query)["usages"] if further else {}
        for name, limit in further.items():
            yield Quota(name, limit, used.get(name.removeprefix("class:"), 0), not is_unified)


def _absolute(account: Account, api: Api, names: dict[str, tuple[str, str]]) -> Iterator[Quota]:
    with suppress(CloudError):
        limits = _ask(account, api, "/limits")["limits"]["absolute"]
        for name, (limit, used) in names.items():
            if limit in limits:
                yield Quota(name, limits[limit], limits.get(used, 0))


def _network(account: Account) -> Iterator[Quota]:
    with suppress(CloudError):
        quotas = _ask(account, NEUTRON, path("quotas", account.project_id, "details"))["quota"]
        for name in _NEUTRON:
            if quota := quotas.get(name):
                yield Quota(name, quota["limit"], quota["used"] + quota["reserved"])


def _balancers(account: Account) -> Iterator[Quota]:
    """Octavia tells its limits, and not their use."""
    with suppress(CloudError):
        limits = _ask(account, OCTAVIA, path("lbaas", "quotas", account.project_id))["quota"]
        for name, plural in _OCTAVIA.items():
            if (limit := limits.get(name)) is not None and limit >= 0:
                own = {"project_id": account.project_id}
                found = account.service(OCTAVIA).pages(path("lbaas", plural), plural, own)
                used = (
                    sum(len(pool["members"]) for pool in found) if name == "member" else len(found)
                )
                yield Quota(name, limit, used)


def _ask(account: Account, api: Api, where: str, query: dict[str, str] | None = None) -> Any:
    """Only once: a Cinder that is down must not hold up a plan that has no volumes."""
    return account.service(api).call("GET", where, query=query, repeatable=False, any_404=True)
