"""Where subnets come from: address scopes, subnet pools and segments."""

from collections.abc import Callable, Collection, Iterable
from ipaddress import collapse_addresses, ip_network
from itertools import pairwise
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import is_set, same
from hotseat.resources.holdings import Holding
from hotseat.resources.neutron.common import CIDR, NAME, OPENED_BY, TAGS, TENANT_ID, NeutronResource
from hotseat.resources.neutron.networks import NETWORK_TYPES, SEGMENT, segment_holdings
from hotseat.resources.record import Record
from hotseat.resources.shorthand import CHANGEABLE_TEXT, TEXT, naming, one_of
from hotseat.resources.step import Step
from hotseat.template.constraints import AllowedValues, Custom, Length, Range
from hotseat.template.schema import BOOLEAN, INTEGER, LIST, STRING, Finding, Property
from hotseat.template.values import is_known

_COUNT = Property(INTEGER, updatable=True, constraints=(Range(min=0),))
_LENGTHS = ("min_prefixlen", "default_prefixlen", "max_prefixlen")


class AddressScope(NeutronResource):
    """A space of addresses within which no two subnet pools overlap."""

    name = "OS::Neutron::AddressScope"
    kind = Kind.ADDRESS_SCOPE
    properties = {
        "name": NAME,
        "ip_version": Property(INTEGER, default=4, constraints=(AllowedValues((4, 6)),)),
        "shared": Property(
            BOOLEAN, "Whether every project may use it.", default=False, updatable=True
        ),
        "tenant_id": Property(
            STRING,
            "The project that owns it. Only an admin may set this.",
            constraints=(Custom("keystone.project"),),
        ),
    }
    fields = same("name", "ip_version", "shared", "tenant_id")

    def refusal(self, name: str, old: Properties, new: Properties) -> str | None:
        is_withdrawn = name == "shared" and new[name] is False
        return "Neutron lets a shared address scope stay so for good" if is_withdrawn else None

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        return {name: one for name, one in super().drift(record, found).items() if name != "shared"}

    def remarks(
        self, record: Record, found: CloudObject, is_own: Callable[[str], bool]
    ) -> Iterable[str]:
        if found["shared"] and not (record.properties["shared"] or record.data.get(OPENED_BY)):
            yield "it has been shared with every project"


class SubnetPool(NeutronResource):
    """Ranges from which subnets are cut, so that none overlap."""

    name = "OS::Neutron::SubnetPool"
    kind = Kind.SUBNET_POOL
    properties = {
        "name": NAME,
        "prefixes": Property(
            LIST,
            "They can only grow.",
            required=True,
            updatable=True,
            constraints=(Length(min=1),),
            items=Property(STRING, constraints=CIDR),
        ),
        "address_scope": naming(Kind.ADDRESS_SCOPE, updatable=True),
        **dict.fromkeys(("default_quota", *_LENGTHS), _COUNT),
        "is_default": Property(BOOLEAN, default=False, updatable=True),
        "tenant_id": TENANT_ID,
        "shared": Property(BOOLEAN, "Whether every project may use it.", default=False),
        "tags": TAGS,
    }
    fields = same("name", "prefixes", "default_quota", *_LENGTHS, "tenant_id") | {
        **same("is_default", "shared"),
        "address_scope": "address_scope_id",
    }
    references = {"address_scope": Kind.ADDRESS_SCOPE}
    resets = {"default_quota": 0}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        prefixes = properties["prefixes"]
        if is_known(prefixes) and len({":" in prefix for prefix in prefixes}) > 1:
            yield Finding(["prefixes"], "the prefixes must be all IPv4 or all IPv6")
        given = [name for name in _LENGTHS if isinstance(properties.get(name), int)]
        for lower, upper in pairwise(given):
            if properties[lower] > properties[upper]:
                yield Finding([lower], f"{lower} cannot be greater than {upper}")

    def refusal(self, name: str, old: Properties, new: Properties) -> str | None:
        if name != "prefixes" or not is_known(new[name]):
            return None
        has_shrunk = _merged([*old[name], *new[name]]) != _merged(new[name])
        return "the prefixes of a subnet pool can only grow" if has_shrunk else None

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        """Neutron merges neighbours, and nothing can take out a prefix that was added."""
        changed = super().drift(record, found)
        changed.pop("prefixes", None)
        return changed

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        """A length that is left out becomes what Neutron gives a new pool."""
        changes, given = await super().changes(step, changed), step.properties
        if "prefixes" in changes:
            changes["prefixes"] = _merged([*given["prefixes"], *step.record.shown["prefixes"]])
        if not set(_LENGTHS).isdisjoint(changed):
            least, most = (64, 128) if ":" in given["prefixes"][0] else (8, 32)
            usual = least, given.get(_LENGTHS[0], least), most
            changes |= {name: given.get(name, n) for name, n in zip(_LENGTHS, usual, strict=True)}
        return changes


def _merged(prefixes: Iterable[str]) -> list[str]:
    blocks: list[Any] = [ip_network(prefix, strict=False) for prefix in prefixes]
    families = ([block for block in blocks if block.version == version] for version in (4, 6))
    return [str(block) for family in families for block in collapse_addresses(family)]


class Segment(NeutronResource):
    """A part of a routed network, which some hosts reach."""

    name = "OS::Neutron::Segment"
    kind = Kind.SEGMENT
    properties = {
        "network": naming(Kind.NETWORK, required=True),
        "network_type": Property(STRING, required=True, constraints=one_of(*NETWORK_TYPES)),
        "physical_network": TEXT,
        "segmentation_id": Property(INTEGER, constraints=(Range(min=1),)),
        "name": NAME,
        "description": CHANGEABLE_TEXT,
    }
    fields = same(*SEGMENT, "name", "description") | {"network": "network_id"}
    references = {"network": Kind.NETWORK}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        nature, physical, number = map(properties.get, SEGMENT)
        if nature in ("flat", "vlan") and not is_set(physical):
            yield Finding([], f"a {nature} segment needs a physical_network")
        if nature == "flat" and number is not None:
            yield Finding(["segmentation_id"], "a flat segment has no segmentation_id")
        if nature == "vlan" and isinstance(number, int) and number > 4094:
            yield Finding(["segmentation_id"], "a VLAN's id is at most 4094")

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        yield from super().holdings(record, lookups)
        yield from segment_holdings(SEGMENT, list(map(record.properties.get, SEGMENT)))
