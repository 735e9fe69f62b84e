"""Key pairs. Nova no longer generates keys, so one that is not given is generated here."""

from collections.abc import Iterable
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources import slots
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import CloudResource, is_set, same
from hotseat.resources.holdings import Holding
from hotseat.resources.record import MAIN, Record
from hotseat.resources.step import Step
from hotseat.template.constraints import AllowedValues, Custom, Length
from hotseat.template.schema import BOOLEAN, STRING, Attribute, Finding, Property
from hotseat.template.values import Value


class KeyPair(CloudResource):
    """An SSH key for servers, given or generated."""

    name = "OS::Nova::KeyPair"
    kind = Kind.KEYPAIR
    counts_as = "key_pairs"
    properties = {
        "name": Property(STRING, required=True, constraints=(Length(1, 255),)),
        "save_private_key": Property(BOOLEAN, "Keep a key that is generated.", default=False),
        "public_key": Property(STRING, "Without one, a key is generated."),
        "type": Property(STRING, constraints=(AllowedValues(("ssh", "x509")),)),
        "user": Property(STRING, constraints=(Custom("keystone.user"),)),
    }
    attributes = {
        "public_key": Attribute(),
        "private_key": Attribute("Empty unless it was generated and saved.", secret=True),
    }
    fields = same("name", "public_key", "type")

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if is_set(properties.get("user")):
            message = "'user' is not supported: a key pair belongs to whoever runs the stack"
            yield Finding(("user",), message)
        if properties.get("type") == "x509" and not is_set(properties.get("public_key")):
            yield Finding(("type",), "an x509 key pair needs its certificate as 'public_key'")

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        yield Holding(("name",), slots.unique_name(self.kind, record.properties["name"]))

    def reference(self, record: Record) -> Value:
        return record.properties.get("name", record.physical_id)

    async def spec(self, step: Step) -> dict[str, Any]:
        spec, kept = await super().spec(step), step.record.attributes
        if "public_key" not in spec:
            if not isinstance(kept.get("public_key"), str):
                public, private = _generate()
                saved = private if step.properties["save_private_key"] else ""
                step.record.attributes = kept = {"public_key": public, "private_key": saved}
                await step.save()
            spec["public_key"] = kept["public_key"]
        return spec

    async def describe(self, step: Step, found: CloudObject) -> dict[str, Any]:
        name_its_owner(step.record, found)
        private = step.record.attributes.get("private_key")
        return self.attributes_of(found) | {"private_key": private or ""}


def name_its_owner(record: Record, found: CloudObject) -> None:
    """A key pair is a user's. To the project's other users its bare name means none, or theirs."""
    if (main := record.parts.get(MAIN)) and (user := found.get("user_id")):
        main.id = f"{found['name']}/{user}"


def _generate() -> tuple[str, str]:
    """RSA, as Nova's were, which even the oldest images accept."""
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    public = key.public_key().public_bytes(
        serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    )
    private = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    return public.decode(), private.decode()
