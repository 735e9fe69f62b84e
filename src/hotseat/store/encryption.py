"""Encrypts what may hold a secret before it is stored."""

import os
from base64 import b64decode, b64encode, urlsafe_b64decode, urlsafe_b64encode
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hotseat.atomic_files import creating
from hotseat.store.model import StoreError

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_MARK = "gcm:"
_FERNET_MARK = "sealed:"
"""What 0.1.0 wrote. Fernet takes several times as long, which tells once every record is in it."""
_KEY_BYTES, _NONCE_BYTES = 32, 12


class Cipher:
    def __init__(self, key_file: Path, key: str | None = None) -> None:
        """Without a `key`, the one in the file is used, and made when it is first needed."""
        self._key_file, self._given = key_file, key
        self._source = "HOTSEAT_KEY" if key else key_file

    def encrypt(self, text: str) -> str:
        self._ensure_key()
        nonce = os.urandom(_NONCE_BYTES)
        return _MARK + b64encode(nonce + self._aes.encrypt(nonce, text.encode(), None)).decode()

    def key_for(self, purpose: str) -> bytes:
        """Always the same for one purpose. It tells nothing of the store's key, or of another."""
        self._ensure_key()
        return self._derived(f"hotseat for {purpose}")

    def is_encrypted(self, stored: str) -> bool:
        return stored.startswith((_MARK, _FERNET_MARK))

    def decrypt(self, stored: str) -> str:
        if not self.is_encrypted(stored):
            return stored
        try:
            if stored.startswith(_FERNET_MARK):
                return self._from_fernet(stored.removeprefix(_FERNET_MARK))
            data = b64decode(stored.removeprefix(_MARK), validate=True)
            return self._aes.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None).decode()
        except _refusals():
            message = f"this was not encrypted with the key in {self._source}, or it is damaged"
            raise StoreError(message) from None

    def _from_fernet(self, token: str) -> str:
        from cryptography.fernet import Fernet

        return Fernet(urlsafe_b64encode(self._key)).decrypt(token).decode()

    @cached_property
    def _aes(self) -> "AESGCM":
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        return AESGCM(self._derived("hotseat store"))

    def _derived(self, info: str) -> bytes:
        from cryptography.hazmat.primitives.hashes import SHA256
        from cryptography.hazmat.primitives.kdf.hkdf import HKDF

        return HKDF(SHA256(), _KEY_BYTES, None, info.encode()).derive(self._key)

    @cached_property
    def _key(self) -> bytes:
        try:
            key = urlsafe_b64decode(self._given or self._key_file.read_bytes())
        except OSError as error:
            message = f"cannot read the store's key, {self._key_file}: {error.strerror}"
            raise StoreError(f"{message}; restore the file, or set HOTSEAT_KEY") from None
        except ValueError:
            key = b""
        if len(key) != _KEY_BYTES:
            message = f"{self._source} is no key: 32 bytes in URL-safe base64"
            raise StoreError(f"{message}; restore the one that the store was made with")
        return key

    def _ensure_key(self) -> None:
        if self._given is not None or "_key" in vars(self) or self._key_file.exists():
            return
        try:
            with creating(self._key_file) as draft:
                draft.write_bytes(urlsafe_b64encode(os.urandom(_KEY_BYTES)))
        except OSError as error:
            raise StoreError(f"cannot write {self._key_file}: {error.strerror}") from None


def _refusals() -> tuple[type[Exception], ...]:
    from cryptography.exceptions import InvalidTag
    from cryptography.fernet import InvalidToken

    return InvalidTag, InvalidToken, ValueError
