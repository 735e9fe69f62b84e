"""Small JSON values that are written outside a stack's operations, by topic and key, encrypted."""

import json
from collections.abc import Callable
from typing import Any

from hotseat.store import codec
from hotseat.store.connection import Connection
from hotseat.store.database import Database
from hotseat.store.encryption import Cipher

_ONE = "FROM entries WHERE topic = ? AND key = ?"


class Entries:
    def __init__(self, database: Database, cipher: Cipher) -> None:
        self._database, self._cipher = database, cipher

    def get(self, topic: str, key: str, default: Any = None) -> Any:
        body = self._database.value(f"SELECT body {_ONE}", topic, key)
        return self._decoded(body) if body else default

    def of(self, topic: str) -> dict[str, Any]:
        rows = self._database.rows("SELECT key, body FROM entries WHERE topic = ?", topic)
        return {key: self._decoded(body) for key, body in rows}

    def count(self, topic: str) -> int:
        return int(self._database.value("SELECT count(*) FROM entries WHERE topic = ?", topic))

    def size(self, prefix: str, suffix: str) -> int:
        """As they are stored, in the topics that begin and end so."""
        query = """SELECT sum(length(body)) FROM entries
            WHERE substr(topic, 1, ?) = ? AND substr(topic, length(topic) + 1 - ?) = ?"""
        return int(self._database.value(query, len(prefix), prefix, len(suffix), suffix) or 0)

    def topics(self, prefix: str) -> list[str]:
        query = "SELECT DISTINCT topic FROM entries WHERE substr(topic, 1, ?) = ?"
        return self._database.column(query, len(prefix), prefix)

    def put(self, topic: str, key: str, value: Any, stack_id: str | None = None) -> None:
        """It is kept until the stack is deleted. None removes it."""
        with self._database.writing() as connection:
            if value is None:
                connection.run(f"DELETE {_ONE}", topic, key)
            else:
                self._put(connection, topic, key, value, stack_id)

    def change(
        self, connection: Connection, topic: str, stack_id: str, change: Callable[[Any], Any]
    ) -> None:
        """The one whose key is the stack's id, within a transaction. None leaves it as it is."""
        body = connection.value(f"SELECT body {_ONE} {connection.for_update}", topic, stack_id)
        if (value := change(body and self._decoded(body))) is not None:
            self._put(connection, topic, stack_id, value, stack_id)

    def _put(
        self, connection: Connection, topic: str, key: str, value: Any, stack_id: str | None
    ) -> None:
        body = self._cipher.encrypt(codec.dumps(value))
        row = {"topic": topic, "key": key, "stack_id": stack_id, "body": body}
        connection.insert("entries", [row], key=("topic", "key"))

    def _decoded(self, body: str) -> Any:
        return json.loads(self._cipher.decrypt(body))
