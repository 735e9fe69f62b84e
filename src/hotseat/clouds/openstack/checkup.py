"""Examines an OpenStack and the credentials that reach it. It only reads."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from hotseat.clouds.checkup import Observation, Topic, Verdict
from hotseat.clouds.interface import CloudError
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack import service
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.faults import Forbidden
from hotseat.clouds.openstack.quotas import unified_limits
from hotseat.clouds.openstack.service import Api
from hotseat.inventory.nova_settings import READERS

_SERVICES = {
    service.NOVA: ("/flavors?limit=1", "servers"),
    service.PLACEMENT: ("/resource_classes/VCPU", "placing servers on hosts"),
    service.GLANCE: ("/images?limit=1", "images"),
    service.NEUTRON: ("/networks?limit=1", "networks"),
    service.CINDER: ("/volumes?limit=1", "volumes"),
    service.OCTAVIA: ("/lbaas/loadbalancers?limit=1", "load balancers"),
    service.AODH: ("/alarms?limit=1", ""),
    service.HEAT: ("/stacks?limit=1", "`hotseat import`"),
}
"""For each, a cheap thing to read, and what needs it."""
_FEATURES = {
    "soft-policies": "upgrade Nova",
    "server-group-rules": "upgrade Nova",
    "checked-pins": "upgrade Nova",
    Kind.TRUNK: "add `trunk` to Neutron's service_plugins",
    Kind.VOLUME_BACKUP: "run cinder-backup",
}
_PREFERRED = "where there is room, servers keep to the hosts that {} would allow"
_ASSUMPTIONS = {
    "enabled_filters": _PREFERRED.format("the aggregate and image filters"),
    "limit_tenants_to_placement_aggregate": _PREFERRED.format("it"),
    "placement_aggregate_required_for_tenants": "a project with no aggregate may use any host",
    "enable_isolated_aggregate_filtering": _PREFERRED.format("it"),
    "query_placement_for_image_type_support": _PREFERRED.format("it"),
    "image_metadata_prefilter": _PREFERRED.format("it"),
    "cross_az_attach": "where there is room, a server stands in the zone of its volumes",
    "default_schedule_zone": "a server that names no zone may stand in any",
    "max_instances_per_host": "a host takes any number of servers",
    "allow_resize_to_same_host": "a resize that no other host could take is tried, with a warning",
    "unified_limits": "limits in Keystone on further resource classes give only a warning",
}


def examine(account: Account, lacks: Callable[[str], str | None]) -> Iterator[Observation]:
    services = [_service(account, api) for api in _SERVICES]
    yield from _credentials(account)
    yield from services
    if services[0].verdict is not Verdict.OK:
        return
    for feature, remedy in _FEATURES.items():
        try:
            if why := lacks(feature):
                yield Observation(
                    Topic.SERVICES,
                    feature.replace("_", " ").replace("-", " "),
                    Verdict.LIMITED,
                    why,
                    remedy,
                )
        except CloudError:
            continue  # Its service has been reported.
    with suppress(CloudError):  # The survey of the hosts reports it.
        yield _right_to_hosts(account, lacks)
        yield from _settings(account, sees_hosts=not lacks("hosts"))


def _credentials(account: Account) -> Iterator[Observation]:
    access = account.access
    roles = sorted(access.role_names)
    user, project = access.username or access.user_id, access.project_name or access.project_id
    said = f"{user} in the project {project}, region {account.region}"
    said += f", with the roles {', '.join(roles) or 'none'}"
    yield Observation(Topic.CREDENTIALS, "signed in", Verdict.OK, said)
    if not {"admin", "manager", "member", "_member_"}.isdisjoint(map(str.lower, roles)):
        yield Observation(
            Topic.CREDENTIALS,
            "build stacks",
            Verdict.OK,
            "the roles allow it, by the default policy",
        )
    else:
        said, remedy = "by the default policy, these roles only read", "grant the role member"
        yield Observation(Topic.CREDENTIALS, "build stacks", Verdict.LIMITED, said, remedy)


def _right_to_hosts(account: Account, lacks: Callable[[str], str | None]) -> Observation:
    subject, remedy = "place on hosts", "grant the role admin in this project"
    if why := lacks("hosts"):
        said = f"{why}, so capacity is unknown, and racks and exclusivity are refused"
        remedy += ", or work through a `hotseat serve` that has a service user"
        return Observation(Topic.CREDENTIALS, subject, Verdict.LIMITED, said, remedy)
    if "admin" in account.access.role_names:
        return Observation(
            Topic.CREDENTIALS, subject, Verdict.OK, "hosts can be seen and named, and servers moved"
        )
    said = "hosts can be seen, so Nova's policy is taken to let them be named too"
    remedy += ", or allow compute:servers:create:requested_destination"
    return Observation(Topic.CREDENTIALS, subject, Verdict.ASSUMED, said, remedy)


def _service(account: Account, api: Api) -> Observation:
    found, (where, use) = account.service(api), _SERVICES[api]
    override = f"{api.type.replace('-', '_')}_endpoint_override in clouds.yaml"
    try:
        if absence := found.absence():
            if not use:
                return Observation(
                    Topic.SERVICES,
                    api.name,
                    Verdict.OK,
                    "absent, so hotseat evaluates alarms itself",
                )
            return Observation(
                Topic.SERVICES,
                api.name,
                Verdict.LIMITED,
                f"{absence}, which is needed for {use}",
                f"if it has one, set {override}",
            )
        version = " API {}.{}".format(*found.newest) if api.speaks else ""
        said = f"{found.endpoint}{version}"
        try:
            found.call("GET", where, repeatable=False, any_404=True)
        except Forbidden:
            remedy = "grant the role that its policy asks for"
            return Observation(
                Topic.SERVICES,
                api.name,
                Verdict.LIMITED,
                f"{said} refuses these credentials",
                remedy,
            )
    except CloudError as error:
        return Observation(
            Topic.SERVICES,
            api.name,
            Verdict.BROKEN,
            str(error),
            f"if its address is wrong, set interface or {override}",
        )
    return Observation(Topic.SERVICES, api.name, Verdict.OK, said)


def _settings(account: Account, *, sees_hosts: bool) -> Iterator[Observation]:
    settings = account.settings
    for name, assumption in _ASSUMPTIONS.items():
        stated = getattr(settings.nova if name in READERS else settings, name)
        matters = bool(unified_limits(account)) if name == "unified_limits" else sees_hosts
        if stated is not None:
            text = ", ".join(stated) if isinstance(stated, tuple) else str(stated)
            yield Observation(
                Topic.NOVA_SETTINGS,
                name,
                Verdict.OK,
                f"stated: {text.lower() if isinstance(stated, bool) else text}",
            )
        elif matters:
            remedy = "state it under `hotseat:` in clouds.yaml"
            yield Observation(Topic.NOVA_SETTINGS, name, Verdict.ASSUMED, assumption, remedy)
