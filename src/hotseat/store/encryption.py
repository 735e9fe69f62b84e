"""Encrypts what may hold a secret before it is stored."""

import os
import tempfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hotseat.store.model import StoreError

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

_MARK = "sealed:"


class Cipher:
    def __init__(self, key_file: Path, key: str | None = None) -> None:
        """Without a `key`, the one in the file is used, and made when it is first needed."""
        self._key_file, self._key = key_file, key

    def encrypt(self, text: str) -> str:
        if self._key is None and "_fernet" not in vars(self) and not self._key_file.exists():
            self._make_key()
        return _MARK + self._fernet.encrypt(text.encode()).decode()

    def is_encrypted(self, stored: str) -> bool:
        return stored.startswith(_MARK)

    def decrypt(self, stored: str) -> str:
        if not self.is_encrypted(stored):
            return stored
        from cryptography.fernet import InvalidToken

        try:
            return self._fernet.decrypt(stored.removeprefix(_MARK)).decode()
        except (InvalidToken, ValueError):
            source = "HOTSEAT_KEY" if self._key else self._key_file
            message = f"this was not encrypted with the key in {source}, or it is damaged"
            raise StoreError(message) from None

    @cached_property
    def _fernet(self) -> "Fernet":
        from cryptography.fernet import Fernet

        try:
            return Fernet(self._key or self._key_file.read_bytes())
        except OSError as error:
            message = f"cannot read the store's key, {self._key_file}: {error.strerror}"
            raise StoreError(f"{message}; restore the file, or set HOTSEAT_KEY") from None
        except ValueError:
            source = "HOTSEAT_KEY" if self._key else self._key_file
            message = f"{source} is no key: 32 bytes in URL-safe base64"
            raise StoreError(f"{message}; restore the one that the store was made with") from None

    def _make_key(self) -> None:
        from cryptography.fernet import Fernet

        try:
            self._key_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._key_file.parent) as draft:
                draft.write(Fernet.generate_key())
                draft.flush()
                os.fsync(draft.fileno())
                # A link appears whole, and only one of several processes gets to make it.
                with suppress(FileExistsError):
                    os.link(draft.name, self._key_file)
        except OSError as error:
            raise StoreError(f"cannot write {self._key_file}: {error.strerror}") from None
