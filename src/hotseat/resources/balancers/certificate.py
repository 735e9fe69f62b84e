"""Keeps a balancer's certificate in Barbican, since Octavia takes one from nowhere else."""

import base64
from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.resources.cloud_resource import digest
from hotseat.resources.step import Step


async def deposit(step: Step, pem: str) -> tuple[str, str]:
    """Gives the name of the part that holds this key and chain, and its URL."""
    part = f"certificate {digest([step.record.token, pem])}"
    spec = {
        "name": f"{step.name} {part}",
        "payload": base64.b64encode(_as_pkcs12(pem.encode())).decode(),
        "payload_content_type": "application/octet-stream",
        "payload_content_encoding": "base64",
    }
    return part, (await step.make(Kind.CERTIFICATE, spec, part))["id"]


def _as_pkcs12(pem: bytes) -> bytes:
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import (
        NoEncryption,
        load_pem_private_key,
        pkcs12,
    )

    own, *chain = x509.load_pem_x509_certificates(pem)
    key: Any = load_pem_private_key(pem, None)
    return pkcs12.serialize_key_and_certificates(None, key, own, chain or None, NoEncryption())
