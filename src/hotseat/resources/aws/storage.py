"""Volumes, which are Cinder's, and buckets, which are Swift's containers."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources.aws.dialect import Dialect
from hotseat.resources.aws.instances import PAIRS
from hotseat.resources.base import Effect, Lookups, Properties
from hotseat.resources.cinder import volumes
from hotseat.resources.cloud_resource import entries
from hotseat.resources.record import Record
from hotseat.resources.shorthand import TEXT, naming, one_of
from hotseat.resources.swift.containers import Container
from hotseat.template.constraints import AllowedPattern, Range
from hotseat.template.schema import INTEGER, MAP, STRING, Attribute, Finding, Property
from hotseat.template.values import Value, select

_ONE_USER = re.compile(r"[^.*,:][^*,:]*:[^*,:]+")
_PAGES = {"IndexDocument": "Web-Index", "ErrorDocument": "Web-Error"}
_ACCESS = (
    *("Private", "PublicRead", "PublicReadWrite", "AuthenticatedRead", "BucketOwnerRead"),
    "BucketOwnerFullControl",
)


def _tags(properties: Properties, prefix: str = "") -> dict[str, Value]:
    return {f"{prefix}{tag['Key']}": tag["Value"] for tag in entries(properties.get("Tags"))}


class Volume(Dialect):
    """A Cinder volume."""

    name = "AWS::EC2::Volume"
    kind = Kind.VOLUME
    native = volumes.Volume()
    can_snapshot = True
    properties = {
        "AvailabilityZone": Property(STRING, required=True, immutable=True),
        "Size": Property(INTEGER, "In GB.", immutable=True, constraints=(Range(min=1),)),
        "SnapshotId": naming(Kind.VOLUME_BACKUP, "As in Heat, a backup.", immutable=True),
        "Tags": replace(PAIRS, description="Its metadata.", immutable=True),
    }
    becomes = {"AvailabilityZone": "availability_zone", "Size": "size", "SnapshotId": "backup_id"}

    def in_native_terms(self, properties: Properties) -> dict[str, Any]:
        given = {native: properties.get(name) for name, native in self.becomes.items()}
        return given | {"metadata": _tags(properties)}


class VolumeAttachment(Dialect):
    """Attaches a volume to an instance."""

    name = "AWS::EC2::VolumeAttachment"
    kind = Kind.VOLUME_ATTACHMENT
    native = volumes.VolumeAttachment()
    is_stateless = True
    properties = {
        "InstanceId": naming(Kind.SERVER, required=True, immutable=True),
        "VolumeId": naming(Kind.VOLUME, required=True, immutable=True),
        "Device": Property(
            STRING, required=True, immutable=True, constraints=(AllowedPattern("/dev/vd[b-z]"),)
        ),
    }
    becomes = {"InstanceId": "instance_uuid", "VolumeId": "volume_id", "Device": "mountpoint"}

    def in_native_terms(self, properties: Properties) -> dict[str, Any]:
        return {native: properties.get(name) for name, native in self.becomes.items()}

    def reference(self, record: Record) -> Value:
        return record.properties.get("VolumeId", record.physical_id)


class Bucket(Dialect):
    """A Swift container. It changes in place, and is deleted only if it is empty."""

    name = "AWS::S3::Bucket"
    kind = Kind.SWIFT_CONTAINER
    native = Container()
    properties = {
        "AccessControl": Property(
            STRING,
            "PublicRead lets anyone read. With the others, only the project can.",
            constraints=one_of(*_ACCESS),
        ),
        "WebsiteConfiguration": Property(MAP, keys=dict.fromkeys(_PAGES, TEXT)),
        "Tags": PAIRS,
    }
    attributes = dict.fromkeys(("DomainName", "WebsiteURL"), Attribute())
    becomes = {
        "AccessControl": "X-Container-Read",
        **dict.fromkeys(("Tags", "WebsiteConfiguration"), "X-Container-Meta"),
    }

    def in_native_terms(self, properties: Properties) -> dict[str, Any]:
        website = properties.get("WebsiteConfiguration")
        pages = {key: page for name, key in _PAGES.items() if (page := select(website, [name]))}
        return {
            "X-Container-Read": ".r:*" if properties.get("AccessControl") == "PublicRead" else None,
            "X-Container-Meta": _tags(properties, "S3-Tag-") | pages,
        }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if properties.get("AccessControl") == "PublicReadWrite":
            yield Finding(["AccessControl"], "Swift lets nobody write without signing in")
        yield from super().check(properties, lookups)

    def effect(self, name: str, old: Properties, new: Properties) -> Effect:
        return Effect.UPDATE

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        """Heat grants a bucket to the user who made it, and an import takes that as given."""
        headers, recorded = dict(found["headers"]), record.shown.get("headers", {})
        for acl in ("x-container-read", "x-container-write"):
            if headers.get(acl) == recorded.get(acl) and _ONE_USER.fullmatch(headers.get(acl, "")):
                del headers[acl]
        writers = {"AccessControl": "open to writers"} if headers.get("x-container-write") else {}
        return super().drift(record, found | {"headers": headers}) | writers

    def attributes_of(self, found: CloudObject) -> dict[str, Any]:
        return self.native.attributes_of(found)
