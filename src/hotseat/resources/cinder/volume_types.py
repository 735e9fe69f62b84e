"""Volume types, with their encryption and their QoS."""

from collections.abc import Hashable, Iterable
from typing import Any

from hotseat.clouds.interface import IN_USE, CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.inventory.matching import as_specs
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cinder.volumes import TYPE_SETTINGS
from hotseat.resources.cloud_resource import CloudResource, same
from hotseat.resources.holdings import Holding, Slot, itself
from hotseat.resources.lists import SharedList
from hotseat.resources.record import Record
from hotseat.resources.setting import ListSetting
from hotseat.resources.shorthand import CHANGEABLE_TEXT, TEXT, naming, one_of
from hotseat.resources.step import Step
from hotseat.template.schema import BOOLEAN, INTEGER, LIST, MAP, STRING, Finding, Property
from hotseat.template.values import Value


def _while_in_use(name: str, found: CloudObject) -> str | None:
    return (
        f"Cinder does not change {name} while the type has volumes" if found.get(IN_USE) else None
    )


class VolumeType(CloudResource):
    """A sort of volume that projects can ask for."""

    name = "OS::Cinder::VolumeType"
    kind = Kind.VOLUME_TYPE
    properties = {
        "name": Property(STRING, required=True, updatable=True),
        "description": CHANGEABLE_TEXT,
        "metadata": Property(MAP, "Its extra specs.", updatable=True),
        "is_public": Property(BOOLEAN, default=True, updatable=True),
        "projects": Property(
            LIST,
            "Those that may use one that is not public.",
            default=[],
            updatable=True,
            items=naming(Kind.PROJECT),
        ),
    }
    fields = same("name", "description", "is_public") | {"metadata": "extra_specs"}
    lists = ("projects",)

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if properties["is_public"] is True and properties["projects"]:
            yield Finding(["projects"], "a public type has no projects", "set is_public: false")

    def obstacle(self, name: str, found: CloudObject) -> str | None:
        return _while_in_use(name, found) if name == "metadata" else None

    async def spec(self, step: Step) -> dict[str, Any]:
        spec = await super().spec(step)
        return spec | {"extra_specs": as_specs(spec.get("extra_specs", {}))}


class EncryptedVolumeType(CloudResource):
    """Has the volumes of a type encrypted. Its reference is that type."""

    name = "OS::Cinder::EncryptedVolumeType"
    kind = Kind.VOLUME_ENCRYPTION
    properties = {
        "volume_type": naming(Kind.VOLUME_TYPE, required=True),
        "provider": Property(STRING, "Such as luks.", required=True, updatable=True),
        "control_location": Property(
            STRING, default="front-end", updatable=True, constraints=one_of("front-end", "back-end")
        ),
        "cipher": Property(
            STRING, updatable=True, constraints=one_of("aes-xts-plain64", "aes-cbc-essiv")
        ),
        "key_size": Property(INTEGER, "In bits.", updatable=True),
    }
    fields = same(*properties) | {"volume_type": "volume_type_id"}
    references = {"volume_type": Kind.VOLUME_TYPE}
    resets = {"cipher": None, "key_size": None}

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return [TYPE_SETTINGS]

    def obstacle(self, name: str, found: CloudObject) -> str | None:
        return _while_in_use(name, found)

    def reference(self, record: Record) -> Value:
        return record.shown.get("volume_type_id") or record.properties.get("volume_type")


class QoSSpecs(CloudResource):
    """Limits on the speed of volumes."""

    name = "OS::Cinder::QoSSpecs"
    kind = Kind.QOS_SPECS
    properties = {"name": TEXT, "specs": Property(MAP, required=True, updatable=True)}
    fields = same(*properties)

    async def spec(self, step: Step) -> dict[str, Any]:
        return await super().spec(step) | {"specs": as_specs(step.properties["specs"])}


class QoSAssociation(ListSetting):
    """Applies QoS specs to the volumes of some types."""

    name = "OS::Cinder::QoSAssociation"
    subject = Kind.QOS_SPECS
    holder = "qos_specs"
    shared_list = SharedList(subject, "volume_types")
    properties = {
        "qos_specs": naming(Kind.QOS_SPECS, required=True),
        "volume_types": Property(
            LIST, required=True, updatable=True, items=naming(Kind.VOLUME_TYPE)
        ),
    }

    def setting_holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        """A type has one set of specs, and neither can be deleted meanwhile."""
        given = record.properties
        specs = lookups.identity(Kind.QOS_SPECS, given["qos_specs"])
        for one in given["volume_types"] if isinstance(given["volume_types"], list) else ():
            volume_type = lookups.identity(Kind.VOLUME_TYPE, one)
            slot, needs = Slot("the QoS of {of}", volume_type), (itself(specs), itself(volume_type))
            yield Holding(("volume_types",), slot, needs, can_release=True)

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return [TYPE_SETTINGS]
