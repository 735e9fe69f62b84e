"""What binds each server of any project: its zone, flavor, image and devices."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from hotseat.clouds.interface import CloudError, CloudObject, Occupant, Particulars
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.compute import as_flavor
from hotseat.clouds.openstack.service import GLANCE, KEYSTONE, path
from hotseat.clouds.statuses import guest_lives, ips_of
from hotseat.inventory.guest import Unbootable, guest_of
from hotseat.inventory.model import Inventory
from hotseat.inventory.profile import Profiler
from hotseat.placement.numa.model import Claim


def with_particulars(
    occupants: Sequence[Occupant], servers: Iterable[CloudObject], hosts: Inventory, admin: Account
) -> list[Occupant]:
    by_id, projects = {server["id"]: server for server in servers}, _project_names(admin)
    profiler, failed = Profiler(hosts), {host.name for host in hosts.hosts if host.failed}

    @cache
    def image_with(image_id: str) -> CloudObject:
        with suppress(CloudError):
            return dict(admin.service(GLANCE).get(path("images", image_id)))
        return {}

    def particulars(server: CloudObject, claim: Claim | None) -> Particulars:
        flavor = as_flavor(server["flavor"].get("original_name", ""), server["flavor"])
        image = image_with(server["image"]["id"]) if server.get("image") else {}
        ports = [
            (device.name, None)
            for _, device, amount in (claim.devices if claim else ())
            for _ in range(amount * device.is_vf)
        ]
        guest, project = None, server.get("tenant_id", "")
        with suppress(Unbootable):  # Its image has changed or gone since.
            guest = guest_of(flavor, image, ports)
        # An older Nova does not tell whether a zone was named, so the server is kept in its own.
        zone = server.get("pinned_availability_zone", server.get("OS-EXT-AZ:availability_zone"))
        profile = profiler.profile(
            flavor, image, project, boots_from_volume=not image, names_zone=True, guest=guest
        )
        has_crashed = server["status"] == "ERROR" and not guest_lives(server)
        return Particulars(
            server["name"] or server["id"],
            projects.get(project, project),
            flavor.name,
            server["status"],
            zone or None,
            profile,
            guest,
            is_dead=server["host"] in failed or has_crashed,
            ips=ips_of(server),
        )

    return [replace(one, particulars=particulars(by_id[one.id], one.claim)) for one in occupants]


def _project_names(admin: Account) -> dict[str, str]:
    with suppress(CloudError):
        reply = admin.service(KEYSTONE).call("GET", "/projects", repeatable=False, any_404=True)
        return {project["id"]: project["name"] for project in reply["projects"]}
    return {}
