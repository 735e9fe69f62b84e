"""What a secret holds, as a template can use it."""

import base64


def as_text(payload: bytes) -> str:
    """What is no text comes in Base64."""
    try:
        return payload.decode()
    except UnicodeDecodeError:
        return base64.b64encode(payload).decode()
