"""Designate's zones and record sets."""

from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.plain import Plain


class Zones(Plain):
    kind = Kind.DNS_ZONE
    filters = ("name",)
    update_method = "PATCH"


class RecordSets(Plain):
    kind = Kind.RECORD_SET
