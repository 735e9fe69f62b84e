"""A secret that the template gives, and keys that Barbican makes."""

import base64
from collections.abc import Iterable
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.clouds.payloads import as_text
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import CloudResource, is_set, same
from hotseat.resources.holdings import Holding, Provision, itself
from hotseat.resources.record import Record
from hotseat.resources.shorthand import TEXT, naming, one_of
from hotseat.resources.step import Step
from hotseat.template.constraints import Custom, Range
from hotseat.template.schema import INTEGER, STRING, Attribute, Finding, Property
from hotseat.template.values import is_known
from hotseat.template.withheld import is_withheld

_BINARY = "application/octet-stream"
_KEY = {
    "name": TEXT,
    "algorithm": TEXT,
    "mode": TEXT,
    "expiration": Property(STRING, constraints=(Custom("expiration"),)),
}
_NATURES = ("symmetric", "public", "private", "certificate", "passphrase", "opaque")
_PAIR = ("public_key", "private_key")
_DROPPED = "Barbican no longer takes orders for certificates"


class Secret(CloudResource):
    """A key, a password or a certificate, kept by Barbican. Its reference is its URL."""

    name = "OS::Barbican::Secret"
    kind = Kind.SECRET
    external_kind = Kind.SECRET_PAYLOAD
    properties = _KEY | {
        "payload": Property(STRING, secret=True),
        "secret_type": Property(STRING, default="opaque", constraints=one_of(*_NATURES)),
        "payload_content_type": Property(STRING, constraints=one_of("text/plain", _BINARY)),
        "payload_content_encoding": Property(STRING, constraints=one_of("base64")),
        "bit_length": Property(INTEGER, constraints=(Range(min=0),)),
    }
    attributes = {
        "status": Attribute(),
        "decrypted_payload": Attribute("What is no text comes in Base64.", secret=True),
    }
    fields = same(*properties)

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        payload, form = properties.get("payload"), properties.get("payload_content_type")
        is_encoded = is_set(properties.get("payload_content_encoding"))
        if is_set(form) and not is_set(payload):
            yield Finding(["payload_content_type"], "payload_content_type needs a payload")
        elif is_known(form) and is_encoded != (form == _BINARY):
            message = f"payload_content_encoding and the type {_BINARY} go only together"
            yield Finding(["payload_content_type"], message)
        elif is_known(payload) and not (is_withheld(payload) or self.predict(properties)):
            yield Finding(["payload"], "the payload is not Base64")

    def predict(self, properties: Properties) -> dict[str, Any]:
        payload = properties.get("payload")
        if not (isinstance(payload, str) and properties.get("payload_content_encoding")):
            return {"decrypted_payload": payload}
        try:
            decoded = base64.b64decode("".join(payload.split()), validate=True)
        except ValueError:
            return {}
        return {"decrypted_payload": as_text(decoded)}

    def attributes_of(self, found: CloudObject) -> dict[str, Any]:
        shown = {name: value for name, value in found.items() if name != "payload"}
        return super().attributes_of(shown) | {"decrypted_payload": found.get("payload")}

    async def spec(self, step: Step) -> dict[str, Any]:
        spec = await super().spec(step)
        return {"payload_content_type": "text/plain"} | spec if "payload" in spec else spec

    async def describe(self, step: Step, found: CloudObject) -> dict[str, Any]:
        return self.attributes_of(found) | self.predict(step.properties)


class Order(CloudResource):
    """Has Barbican make a key or a pair of keys, which are deleted with it."""

    name = "OS::Barbican::Order"
    kind = Kind.KEY_ORDER
    properties = _KEY | {
        "type": Property(
            STRING,
            "certificate is refused.",
            required=True,
            constraints=one_of("key", "asymmetric", "certificate"),
        ),
        "bit_length": Property(INTEGER),
        "payload_content_type": TEXT,
        "pass_phrase": Property(STRING, "For the private key of a pair.", secret=True),
        "request_type": Property(
            STRING, ignored=_DROPPED, constraints=one_of("stored-key", "simple-cmc", "custom")
        ),
        "source_container_ref": naming(Kind.SECRET_CONTAINER, ignored=_DROPPED),
        **dict.fromkeys(
            ("subject_dn", "ca_id", "profile", "request_data"), Property(STRING, ignored=_DROPPED)
        ),
    }
    attributes = {
        **dict.fromkeys(("status", "order_ref", "secret_ref", "container_ref"), Attribute()),
        "public_key": Attribute(),
        "private_key": Attribute(secret=True),
        **dict.fromkeys(("certificate", "intermediates"), Attribute("Always null.")),
    }
    fields = same(*_KEY, "bit_length", "payload_content_type") | {"pass_phrase": "passphrase"}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if properties["type"] == "certificate":
            yield Finding(["type"], _DROPPED, "put one in an OS::Barbican::Secret")
        elif not all(is_set(properties.get(name)) for name in ("algorithm", "bit_length")):
            yield Finding([], "an order needs an algorithm and a bit_length")
        elif properties["type"] == "key" and is_set(properties.get("pass_phrase")):
            yield Finding(["pass_phrase"], "only an asymmetric order has a pass_phrase")

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        if isinstance(key := record.attributes.get("secret_ref"), str):
            yield Holding(("type",), provisions=(Provision(itself(key)),))

    def failure(self, found: CloudObject) -> str | None:
        why = found.get("error_reason")
        return f"Barbican could not fill the order: {why}" if found["status"] == "ERROR" else None

    def is_ready(self, found: CloudObject) -> bool:
        return bool(found["status"] == "ACTIVE")

    async def spec(self, step: Step) -> dict[str, Any]:
        return {"type": step.properties["type"], "meta": await super().spec(step)}

    async def describe(self, step: Step, found: CloudObject) -> dict[str, Any]:
        attributes, reference = self.attributes_of(found), found.get("container_ref")
        container = await step.read(Kind.SECRET_CONTAINER, reference) if reference else None
        for held in container["secret_refs"] if container else ():
            if held["name"] in _PAIR:
                secret = await step.read(Kind.SECRET_PAYLOAD, held["secret_ref"]) or {}
                attributes[held["name"]] = secret.get("payload")
        return attributes
