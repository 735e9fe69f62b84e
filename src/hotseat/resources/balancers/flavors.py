"""What an admin offers for balancers: Octavia's flavors and zones, and the profiles behind them."""

from collections.abc import Iterable
from typing import ClassVar

from hotseat.clouds.kinds import Kind
from hotseat.resources import slots
from hotseat.resources.base import Effect, Lookups, Properties
from hotseat.resources.cloud_resource import CloudResource, same
from hotseat.resources.holdings import ALL, Holding, Slot
from hotseat.resources.record import Record
from hotseat.resources.shorthand import CHANGEABLE_TEXT, ENABLED, naming
from hotseat.template.constraints import Custom
from hotseat.template.schema import STRING, Attribute, Finding, Property

_SETTINGS = "the settings of {of}"
"""A profile's cannot change while it is in use."""
_DATA = Property(
    STRING,
    "Settings, as JSON.",
    required=True,
    updatable=True,
    constraints=(Custom("json_string"),),
)
_PROFILE = {"name": CHANGEABLE_TEXT, "provider_name": CHANGEABLE_TEXT}
_OFFER = {
    "name": CHANGEABLE_TEXT,
    "description": Property(STRING, default="", updatable=True),
    "enabled": ENABLED,
}


class Profile(CloudResource):
    data: ClassVar[str]

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if not properties.get("provider_name"):
            yield Finding([], "Octavia needs the property 'provider_name'")

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        names = (self.data, "provider_name")
        settings = tuple(slots.known(record.properties.get(name)) for name in names)
        yield Holding(names, Slot(_SETTINGS, record.physical_id, settings))


class FlavorProfile(Profile):
    """What a provider makes of a flavor."""

    name = "OS::Octavia::FlavorProfile"
    kind = Kind.FLAVOR_PROFILE
    data = "flavor_data"
    properties = _PROFILE | {data: _DATA}
    fields = same(*properties)


class ZoneProfile(Profile):
    """What a provider makes of an availability zone."""

    name = "OS::Octavia::AvailabilityZoneProfile"
    kind = Kind.ZONE_PROFILE
    data = "availability_zone_data"
    properties = _PROFILE | {data: _DATA}
    fields = same(*properties)


class Offer(CloudResource):
    is_stateless = True

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        yield from super().holdings(record, lookups)
        for name, kind in self.references.items():
            profile = lookups.identity(kind, record.properties[name])
            yield Holding((name,), needs=(Slot(_SETTINGS, profile, ALL),))


class Flavor(Offer):
    """A sort of balancer that projects can ask for."""

    name = "OS::Octavia::Flavor"
    kind = Kind.BALANCER_FLAVOR
    properties = _OFFER | {"flavor_profile": naming(Kind.FLAVOR_PROFILE, required=True)}
    attributes = {"flavor_profile_id": Attribute()}
    fields = same(*_OFFER) | {"flavor_profile": "flavor_profile_id"}
    references = {"flavor_profile": Kind.FLAVOR_PROFILE}


class Zone(Offer):
    """A place that projects can ask for a balancer to be in. A new name replaces it."""

    name = "OS::Octavia::AvailabilityZone"
    kind = Kind.BALANCER_ZONE
    properties = _OFFER | {"availability_zone_profile": naming(Kind.ZONE_PROFILE, required=True)}
    attributes = {"availability_zone_profile_id": Attribute()}
    fields = same(*_OFFER) | {"availability_zone_profile": "availability_zone_profile_id"}
    references = {"availability_zone_profile": Kind.ZONE_PROFILE}

    def effect(self, name: str, old: Properties, new: Properties) -> Effect:
        return Effect.REPLACE if name == "name" else super().effect(name, old, new)
