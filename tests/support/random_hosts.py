"""Draws traits, aggregates, devices, flavors and images for the reference cloud."""

import time
import uuid
from contextlib import ExitStack

from hotseat.clouds.interface import CloudError, Conflict
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.service import GLANCE, NOVA, PLACEMENT

TRAITS = ("CUSTOM_DRAWN_A", "CUSTOM_DRAWN_B", "CUSTOM_DRAWN_C")
CLASSES = DEVICE, LICENCE = "CUSTOM_DRAWN_DEVICE", "CUSTOM_DRAWN_LICENCE"
AGGREGATE_METADATA = (
    {"category": "general"},
    {"disk": "ssd"},
    {"filter_tenant_id": "another-project"},
    {"instance_type": "another-flavor"},
    {"os_distro": "windows"},
    {f"trait:{TRAITS[0]}": "required"},
)


class RandomHosts(ExitStack):
    def __init__(self, cloud, draw):
        super().__init__()
        self.cloud, self._draw = cloud, draw
        self._nova, self._placement = (cloud.account.service(api) for api in (NOVA, PLACEMENT))
        listed = self._nova.get("/os-hypervisors")["hypervisors"]
        self._nodes = dict(sorted((one["hypervisor_hostname"], one["id"]) for one in listed))

    def reshape(self):
        for where in (
            *(f"traits/{t}" for t in TRAITS),
            *(f"resource_classes/{c}" for c in CLASSES),
        ):
            self._placement.call("PUT", f"/{where}")
        for name, node in self._nodes.items():
            self._set_traits(node, self._some(TRAITS, 0.35))
            self.callback(self._set_traits, node, [])
            for number in range(self._draw.choice([0, 0, 1, 2])):
                self._add_device(f"{name} device {number}", node)
        tenancy = {"filter_tenant_id": self.cloud.project_id}
        for metadata in self._some((*AGGREGATE_METADATA, tenancy), 0.4):
            self._add_aggregate(metadata)
        if self._draw.random() < 0.6:
            licences = self._stock(
                "licences", {LICENCE: {"total": 3}}, ["MISC_SHARES_VIA_AGGREGATE"]
            )
            self._put(licences, "aggregates", [self._add_aggregate({})])

    def flavor(self, cleanup):
        draw, specs = self._draw, {}
        for trait in self._some(TRAITS, 0.15):
            specs[f"trait:{trait}"] = draw.choice(["required", "forbidden"])
        specs |= dict(
            self._some(
                [
                    ("category", "general"),
                    ("aggregate_instance_extra_specs:disk", "ssd"),
                    ("label", "x"),
                    ("quota:cpu_shares", "10"),
                ],
                0.2,
            )
        )
        specs |= draw.choice(
            [
                *[{}] * 5,
                {f"resources:{DEVICE}": draw.choice("1234")},
                {f"resources:{LICENCE}": draw.choice("134")},
                {
                    f"resources1:{DEVICE}": draw.choice("12"),
                    f"trait1:{draw.choice(TRAITS)}": draw.choice(["required", "forbidden"]),
                },
                {
                    f"resources1:{DEVICE}": "1",
                    f"resources2:{DEVICE}": "1",
                    "group_policy": draw.choice(["none", "isolate"]),
                },
            ]
        )
        size = {
            "name": f"drawn-{uuid.uuid4().hex[:8]}",
            "vcpus": draw.choice([1, 1, 1, 2, 2, 4, 4, 8, 8, 16, 17]),
            "ram": draw.choice([512, 512, 1024, 1024, 2048, 2048, 4096, 8192, 32768, 40000]),
            "disk": draw.choice([1, 5, 5, 20, 20, 20, 80, 160, 320, 321]),
        }
        made = self.cloud.create(Kind.FLAVOR, size, size["name"])
        cleanup.callback(self.cloud.delete, Kind.FLAVOR, made["id"])
        return self.cloud.update(Kind.FLAVOR, made["id"], {"extra_specs": specs})

    def image(self, cleanup, *, any_architecture):
        draw, glance = self._draw, self.cloud.account.service(GLANCE)
        fields = {f"trait:{trait}": "required" for trait in self._some(TRAITS, 0.15)}
        fields |= dict(
            self._some(
                [
                    ("min_ram", 1024),
                    ("min_disk", 10),
                    ("os_distro", "debian"),
                    ("hw_disk_bus", "scsi"),
                ],
                0.2,
            )
        )
        if draw.random() < 0.3:
            foreign = ["aarch64"] if any_architecture else []
            fields[draw.choice(["architecture", "hw_architecture"])] = draw.choice(
                ["x86_64", *foreign]
            )
        formats = {"disk_format": "raw", "container_format": "bare"}
        image = glance.call(
            "POST", "/images", {"name": f"drawn-{uuid.uuid4().hex[:8]}"} | formats | fields
        )
        cleanup.callback(glance.call, "DELETE", f"/images/{image['id']}")
        headers = {"Content-Type": "application/octet-stream"}
        self.cloud.account.session.put(
            f"{glance.endpoint}/images/{image['id']}/file", data=bytes(512), headers=headers
        )
        return image

    def nova_alone_boots(self, flavor, image, zone):
        spec = {
            "name": "alone",
            "flavorRef": flavor["id"],
            "imageRef": image["id"],
            "networks": "none",
        }
        try:
            made = self._nova.call(
                "POST", "/servers", {"server": spec | ({"availability_zone": zone} if zone else {})}
            )
        except CloudError:
            return False
        where = f"/servers/{made['server']['id']}"
        while (status := self._nova.get(where)["server"]["status"]) == "BUILD":
            time.sleep(0.2)
        self._nova.call("DELETE", where)
        while self.cloud.read(Kind.SERVER, [made["server"]["id"]]):
            time.sleep(0.2)
        self.wait_for_allocations_of(made["server"]["id"])
        return status == "ACTIVE"

    def wait_for_allocations_of(self, server_id):
        """Placement frees a server's room a moment after Nova has stopped showing it."""
        while self._placement.get(f"/allocations/{server_id}")["allocations"]:
            time.sleep(0.1)

    def _some(self, things, chance):
        return [thing for thing in things if self._draw.random() < chance]

    def _add_device(self, name, node):
        total = self._draw.choice([1, 2, 4])
        stock = {"total": total} | self._draw.choice(
            [{}, {"max_unit": 1}, {"step_size": 2, "min_unit": 1}]
        )
        self._stock(name, {DEVICE: stock}, self._some(TRAITS, 0.3), parent_provider_uuid=node)

    def _stock(self, name, inventories, traits, **fields):
        """The provider is only emptied afterwards: a compute service fails on one that vanishes."""
        found = self._placement.get("/resource_providers", {"name": name})["resource_providers"]
        (provider,) = found or [
            self._placement.call("POST", "/resource_providers", {"name": name} | fields)
        ]
        for part, value in (("inventories", inventories), ("traits", traits)):
            self._put(provider["uuid"], part, value)
            self.callback(self._put, provider["uuid"], part, type(value)())
        return provider["uuid"]

    def _add_aggregate(self, metadata):
        hosts = self._some([name.partition(".")[0] for name in self._nodes], 0.4)
        made = self.cloud.create(Kind.AGGREGATE, {"name": f"drawn-{uuid.uuid4().hex[:8]}"}, "")
        self.callback(self.cloud.delete, Kind.AGGREGATE, made["id"])
        self.callback(self.cloud.update, Kind.AGGREGATE, made["id"], {"hosts": []})
        self.cloud.update(Kind.AGGREGATE, made["id"], {"hosts": hosts, "metadata": metadata})
        return made["uuid"]

    def _set_traits(self, node, drawn):
        own = self._placement.get(f"/resource_providers/{node}/traits")["traits"]
        self._put(node, "traits", [*(trait for trait in own if trait not in TRAITS), *drawn])

    def _put(self, provider, part, value, tries=5):
        where = f"/resource_providers/{provider}"
        generation = self._placement.get(where)["generation"]
        try:
            self._placement.call(
                "PUT", f"{where}/{part}", {part: value, "resource_provider_generation": generation}
            )
        except Conflict:
            if not tries:
                raise
            self._put(provider, part, value, tries - 1)
