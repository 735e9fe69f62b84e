"""Which hosts take a server with a certain profile, as Nova's scheduler decides it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from hotseat.inventory.matching import hosts_in_zone, satisfies
from hotseat.inventory.model import Inventory
from hotseat.inventory.profile import DEVICE_TRAITS, TENANT_KEY, Profile

SEGMENT_AGGREGATE = "Neutron segment id "
"""How Neutron names the aggregate of the hosts that a segment reaches. Its id follows."""

HARDWARE = "hardware"
"""What a condition presumes that rests on the hardware file being complete."""

_AGGREGATE_SCOPE = "aggregate_instance_extra_specs:"
# Nova gives these a meaning of their own, although they have no scope.
_UNSCOPED_SETTINGS = frozenset({"group_policy", "hide_hypervisor_id"})
_ARCHITECTURES = {"amd64": "x86_64", "x64": "x86_64", "i386": "i686", "i586": "i686", "x86": "i686"}
_ALSO_RUNS = {"x86_64": "i686", "aarch64": "armv7l", "ppc64le": "ppc64"}


@dataclass(frozen=True, slots=True)
class Condition:
    reason: str
    """What asks for it, as a phrase that names no host, aggregate or project."""
    hosts: frozenset[str]
    presumes: str | None = None
    """The filter or setting of Nova that it rests on, where nobody has said whether that is on."""


class Conditions:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._all = frozenset(host.name for host in inventory.hosts)
        self._known: dict[tuple[Profile, str], list[Condition]] = {}
        self._metadata: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(
            lambda: defaultdict(set)
        )
        """By key and host, the values of its aggregates. One may list several."""
        for aggregate in inventory.aggregates:
            for key, listed in aggregate.metadata.items():
                name = TENANT_KEY if key.startswith(TENANT_KEY) else key
                for host in aggregate.hosts:
                    self._metadata[name][host].update(map(str.strip, listed.split(",")))

    def of(self, profile: Profile) -> list[Condition]:
        """Those that rule out any host, the weightiest first."""
        if (key := (profile, profile.flavor_label)) not in self._known:
            self._known[key] = list(self._binding(profile))
        return self._known[key]

    def facts(self, profile: Profile) -> list[Condition]:
        return [condition for condition in self.of(profile) if not condition.presumes]

    def presumptions(self, profile: Profile) -> list[Condition]:
        return [condition for condition in self.of(profile) if condition.presumes]

    def _binding(self, profile: Profile) -> Iterator[Condition]:
        for source in (self._by_project, self._by_flavor, self._by_image, self._by_location):
            for condition in source(profile):
                applies = not condition.presumes or self._inventory.nova.restricts(
                    condition.presumes
                )
                if applies is not False and not condition.hosts >= self._all:
                    yield Condition(condition.reason, condition.hosts) if applies else condition
        inventory = self._inventory
        described = (
            frozenset(host.name for host in inventory.hosts if host.topology)
            if profile.needs_cells
            else self._all
        )
        if described != self._all:
            yield Condition(
                "the hosts whose cells are known",
                described,
                HARDWARE if inventory.hides_cells else None,
            )

    def _by_project(self, profile: Profile) -> Iterator[Condition]:
        if (project := profile.project_id) is None:
            return
        theirs = self._keeping(TENANT_KEY, lambda listed: project in listed)
        yield Condition(
            "the hosts that the project may use", theirs, "AggregateMultiTenancyIsolation"
        )
        own = self._having(TENANT_KEY, project.__eq__)
        if own or self._inventory.nova.placement_aggregate_required_for_tenants:
            yield Condition("the project's own hosts", own, "limit_tenants_to_placement_aggregate")

    def _by_flavor(self, profile: Profile) -> Iterator[Condition]:
        reason = f"the extra_specs of {profile.flavor_label}"
        if profile.extra_specs:
            yield Condition(reason, self._with_traits(Profile(profile.extra_specs)))
        for key, requirement in profile.extra_specs:
            if key.startswith(_AGGREGATE_SCOPE) or not (":" in key or key in _UNSCOPED_SETTINGS):
                hosts = self._matching(key.removeprefix(_AGGREGATE_SCOPE), requirement)
                yield Condition(reason, hosts, "AggregateInstanceExtraSpecsFilter")
        asked = {f"trait:{trait}" for _, trait, is_required in profile.traits() if is_required}
        isolated = {
            host
            for key in set(self._metadata) - asked
            if key.startswith("trait:")
            for host in self._having(key, "required".__eq__)
        }
        reason = "the hosts that are not kept for certain traits"
        yield Condition(reason, self._all - isolated, "enable_isolated_aggregate_filtering")
        if name := profile.flavor_name:
            hosts = self._keeping("instance_type", lambda listed: name in listed)
            yield Condition(
                "the hosts that its flavor may use", hosts, "AggregateTypeAffinityFilter"
            )

    def _by_image(self, profile: Profile) -> Iterator[Condition]:
        for key, value in profile.image:
            reason = f"its image's {key}={value}"
            if (key, "forbidden") in profile.extra_specs:
                yield Condition(f"{reason}, which {profile.flavor_label} forbids", frozenset())
            elif key.startswith("trait:"):
                yield Condition(reason, self._with_trait(key.removeprefix("trait:")))
            elif key == "disk_format":
                hosts = self._with_trait(f"COMPUTE_IMAGE_TYPE_{value.upper()}")
                yield Condition(reason, hosts, "query_placement_for_image_type_support")
            else:
                yield Condition(
                    reason, self._made_for(key, value), "AggregateImagePropertiesIsolation"
                )
            if key == "hw_architecture" and "hw_emulation_architecture" not in dict(profile.image):
                yield Condition(reason, self._running(value), "ImagePropertiesFilter")
            if key in DEVICE_TRAITS:
                trait = DEVICE_TRAITS[key] + value.upper().replace("-", "_")
                yield Condition(reason, self._with_trait(trait), "image_metadata_prefilter")

    def _by_location(self, profile: Profile) -> Iterator[Condition]:
        inventory = self._inventory
        if zone := profile.default_zone:
            hosts = hosts_in_zone(inventory, zone) or frozenset()
            yield Condition(f"the default zone {zone}", hosts)
        for zone in profile.volume_zones:
            # Cinder's zones need not be Nova's, and then say nothing about hosts.
            if in_zone := hosts_in_zone(inventory, zone):
                yield Condition("the zone of its volumes", in_zone, "cross_az_attach")
        for segments in profile.segments:
            names = {SEGMENT_AGGREGATE + segment for segment in segments}
            reached = [one.hosts for one in inventory.aggregates if one.name in names]
            if len(reached) == len(names):
                yield Condition("the segments of its network", frozenset().union(*reached))

    def _with_trait(self, trait: str) -> frozenset[str]:
        return frozenset(host for host, traits in self._inventory.traits.items() if trait in traits)

    def _with_traits(self, profile: Profile) -> frozenset[str]:
        """A trait that is forbidden may be that of a device which the server does not take."""
        hosts = self._all
        for _, trait, is_required in profile.traits():
            having = self._with_trait(trait)
            hosts = (
                hosts & having
                if is_required
                else hosts - having.difference(self._inventory.devices)
            )
        return hosts

    def _matching(self, key: str, requirement: str) -> frozenset[str]:
        if key == "availability_zone":
            zoned = (host for host in self._inventory.hosts if host.zone)
            return frozenset(h.name for h in zoned if satisfies(str(h.zone), requirement))
        return self._having(key, lambda value: satisfies(value, requirement))

    def _made_for(self, key: str, value: str) -> frozenset[str]:
        return self._keeping(key, lambda listed: value.lower() in map(str.lower, listed))

    def _running(self, architecture: str) -> frozenset[str]:
        wanted = _ARCHITECTURES.get(architecture.lower(), architecture.lower())
        foreign = {
            host
            for host, own in self._inventory.architectures.items()
            if wanted not in (own, _ALSO_RUNS.get(own))
        }
        return self._all - (foreign - self._with_trait(f"COMPUTE_ARCH_{wanted.upper()}"))

    def _having(self, key: str, suits: Callable[[str], bool]) -> frozenset[str]:
        """The hosts with a value for this key that suits."""
        by_host = self._metadata[key]
        return frozenset(host for host, values in by_host.items() if any(map(suits, values)))

    def _keeping(self, key: str, suit: Callable[[set[str]], bool]) -> frozenset[str]:
        """The hosts whose values for this key suit, and those that have none."""
        by_host = self._metadata[key]
        return self._all.difference(host for host, values in by_host.items() if not suit(values))
