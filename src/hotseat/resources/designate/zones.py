"""Zones and record sets. Each is complete once the name servers have it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources import slots
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import CloudResource, is_set, recall, same
from hotseat.resources.holdings import ALL, Holding, Slot
from hotseat.resources.record import Record
from hotseat.resources.shorthand import CHANGEABLE_TEXT, naming, one_of
from hotseat.resources.step import Step
from hotseat.template.constraints import Length, Range
from hotseat.template.schema import INTEGER, LIST, MAP, STRING, Attribute, Finding, Property
from hotseat.template.values import UNKNOWN, Value, is_known

_NAME = Property(STRING, constraints=(Length(max=255),))
_COMMON = {
    "ttl": Property(INTEGER, "In seconds.", updatable=True, constraints=(Range(1, 2**31 - 1),)),
    "description": Property(STRING, updatable=True, constraints=(Length(max=160),)),
}
_TYPES = "A AAAA CNAME MX SRV TXT SPF NS PTR SSHFP SOA CAA CERT NAPTR"
_BARE_SPACE = re.compile(r"(?<!\\) ")
_NEEDED = {"PRIMARY": "email", "SECONDARY": "primaries"}


class Served(CloudResource):
    def is_ready(self, found: CloudObject) -> bool:
        return bool(found["status"] == "ACTIVE")


class Zone(Served):
    """A domain that Designate's name servers answer for."""

    name = "OS::Designate::Zone"
    kind = Kind.DNS_ZONE
    is_shared = True
    properties = _COMMON | {
        "name": replace(_NAME, description="With a dot at its end.", required=True),
        "email": CHANGEABLE_TEXT,
        "type": Property(STRING, default="PRIMARY", constraints=one_of(*_NEEDED)),
        "primaries": Property(
            LIST, "The servers that a secondary copies.", updatable=True, formerly=("masters",)
        ),
        "attributes": Property(MAP, "They choose Designate's pool."),
    }
    attributes = {"serial": Attribute(changes_with=("ttl", "email"))}
    fields = same(*properties) | {"primaries": "masters"}
    resets = {"ttl": 3600}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        name, needed = properties["name"], _NEEDED.get(str(properties["type"]))
        if isinstance(name, str) and not name.endswith("."):
            yield Finding(["name"], "a zone's name ends with a dot")
        if needed and not properties.get(needed):
            yield Finding([], f"a {properties['type']} zone needs the property {needed!r}")
        if needed == "email" and properties.get("primaries"):
            yield Finding(["primaries"], "only a SECONDARY zone has primaries")

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        """Designate adds the port to a primary's address."""
        changed = super().drift(record, found)
        if set(map(_with_port, changed.get("primaries", ()))) == set(
            map(_with_port, record.properties.get("primaries", ()))
        ):
            changed.pop("primaries", None)
        return changed


def _with_port(address: str) -> str:
    return address.removesuffix(":53") + ":53"


class RecordSet(Served):
    """The records of one name and type."""

    name = "OS::Designate::RecordSet"
    kind = Kind.RECORD_SET
    properties = _COMMON | {
        "zone": naming(Kind.DNS_ZONE, required=True),
        "name": replace(_NAME, description="Within the zone, unless it ends with a dot."),
        "type": Property(STRING, required=True, constraints=one_of(*_TYPES.split())),
        "records": Property(LIST, required=True, updatable=True),
    }
    fields = same(*properties) | {"zone": "zone_id"}
    references = {"zone": Kind.DNS_ZONE}
    resets = {"ttl": None}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        zone = _zone_name(properties["zone"], lookups)
        name, nature = _whole(properties.get("name"), zone), properties["type"]
        if nature == "SOA" or (nature in ("NS", "CNAME") and is_known(name) and name == zone):
            yield Finding(["type"], f"Designate takes no {nature} record for the zone itself")
        elif is_known([name, zone]) and not f".{name}".lower().endswith(f".{zone}".lower()):
            yield Finding(["name"], "the name is not within the zone")
        texts = properties["records"] if nature in ("TXT", "SPF") else ()
        for at, text in enumerate(texts if isinstance(texts, list) else ()):
            if isinstance(text, str) and text[:1] != '"' and _BARE_SPACE.search(text):
                yield Finding(["records", at], "a text with a space must be in double quotes")

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        given = record.properties
        name = _whole(given.get("name"), _zone_name(given["zone"], lookups))
        yield from super().holdings(replace(record, properties=given | {"name": name}), lookups)
        # A CNAME shares its name with no other type.
        scope = lookups.identity(Kind.DNS_ZONE, given["zone"]), slots.known(name)
        nature = ALL if given["type"] == "CNAME" else slots.known(given["type"])
        yield Holding(("type", "name"), Slot("a name in {of}", scope, nature))

    async def spec(self, step: Step) -> dict[str, Any]:
        spec = await super().spec(step)
        zone = await recall(step, Kind.DNS_ZONE, spec["zone_id"])
        name = _whole(step.properties.get("name"), zone.get("name", ""))
        return spec | {"name": name, "records": list(map(str, spec["records"]))}


def _zone_name(reference: Value, lookups: Lookups) -> Value:
    own = lookups.lookup(lookups.identity(Kind.DNS_ZONE, reference))
    found = own.shown or own.properties if own else lookups.find(Kind.DNS_ZONE, reference) or {}
    name = found.get("name")
    return name if isinstance(name, str) and name.endswith(".") else UNKNOWN


def _whole(name: Value, zone: Value) -> Value:
    if not is_set(name):
        return zone
    if not is_known(name) or name.endswith("."):
        return name
    return f"{name}.{zone}" if is_known(zone) else UNKNOWN
