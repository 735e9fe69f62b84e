"""Secrets, their containers, and the orders that make keys."""

import base64
import os

from hotseat.clouds.interface import CloudError, CloudObject, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import Body
from hotseat.clouds.local.ledger import Handler
from hotseat.clouds.local.plain import Plain
from hotseat.clouds.payloads import as_text


class Secrets(Plain):
    kind = Kind.SECRET

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(object_id, spec)
        body["_payload"] = body.pop("payload", None)
        return body


class Payloads(Handler):
    kind = Kind.SECRET_PAYLOAD
    is_derived = True

    def assume(self, name: str) -> Body | None:
        named = self.ledger.named(Kind.SECRET, name)
        secret = named[0] if len(named) == 1 else self.ledger.get(Kind.SECRET, name)
        if secret is None:
            return None
        payload = secret.get("_payload")
        if payload and secret.get("payload_content_encoding"):
            payload = as_text(base64.b64decode(payload))
        return {"assumed": False, **secret, "payload": payload}


class Containers(Plain):
    kind = Kind.SECRET_CONTAINER

    def build(self, object_id: str, spec: Spec) -> Body:
        for held in spec.get("secret_refs", ()):
            self.ledger.need(Kind.SECRET, held["secret_ref"])
        return super().build(object_id, {"secret_refs": [], **spec})

    def view(self, body: Body) -> CloudObject:
        return super().view(body) | {"container_ref": body["id"]}


class Orders(Plain):
    kind = Kind.KEY_ORDER

    def build(self, object_id: str, spec: Spec) -> Body:
        meta, body = spec["meta"], super().build(object_id, spec)
        body |= {"name": meta["name"], "status": "ACTIVE", "order_ref": object_id}

        def secret(payload: str) -> str:
            return str(
                self.ledger.make(Kind.SECRET, {"name": meta["name"], "payload": payload})["id"]
            )

        if body["type"] == "key":
            return body | {"secret_ref": secret(as_text(os.urandom(meta["bit_length"] // 8)))}
        held = [{"name": name, "secret_ref": secret(pem)} for name, pem in _key_pair(meta).items()]
        container = {"name": meta["name"], "type": "rsa", "secret_refs": held}
        return body | {"container_ref": self.ledger.make(Kind.SECRET_CONTAINER, container)["id"]}

    def assume(self, name: str) -> None:
        return None

    def remove(self, body: Body) -> None:
        container = self.ledger.stored(Kind.SECRET_CONTAINER, body.get("container_ref", ""))
        for held in container["secret_refs"] if container else [body]:
            self.ledger.delete(Kind.SECRET, held.get("secret_ref", ""))
        self.ledger.delete(Kind.SECRET_CONTAINER, body.get("container_ref", ""))


def _key_pair(meta: Spec) -> dict[str, str]:
    from cryptography.hazmat.primitives import serialization as pem
    from cryptography.hazmat.primitives.asymmetric import rsa

    if str(meta["algorithm"]).lower() != "rsa" or not 1024 <= meta["bit_length"] <= 4096:
        raise CloudError("the embedded cloud makes only RSA keys, of 1024 to 4096 bits")
    key, phrase = rsa.generate_private_key(65537, meta["bit_length"]), meta.get("passphrase")
    lock = pem.BestAvailableEncryption(phrase.encode()) if phrase else pem.NoEncryption()
    private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, lock)
    public = key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)
    keys = {"private_key": private.decode(), "public_key": public.decode()}
    return keys | ({"private_key_passphrase": phrase} if phrase else {})


HANDLERS = {handler.kind: handler for handler in (Secrets, Payloads, Containers, Orders)}
