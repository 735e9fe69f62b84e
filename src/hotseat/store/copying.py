"""Copies a whole store into another, such as from SQLite to PostgreSQL."""

from sqlalchemy import Boolean

from hotseat.store import tables
from hotseat.store.database import Database
from hotseat.store.model import StoreError

_ROWS_AT_ONCE = 2000


def copy_store(source: Database, target: Database) -> int:
    """All or nothing, from one moment of the source. Gives the number of rows."""
    copied = 0
    with source.reading() as reader, target.writing() as writer:
        for table in tables.metadata.sorted_tables:
            if writer.rows(f"SELECT 1 FROM {table.name} LIMIT 1"):
                raise StoreError(f"the store {target.label} is not empty, so nothing was copied")
            flags = [column.name for column in table.columns if isinstance(column.type, Boolean)]
            for rows in reader.batches(f"SELECT * FROM {table.name}", _ROWS_AT_ONCE):
                writer.insert(table.name, [row | {f: bool(row[f]) for f in flags} for row in rows])
                copied += len(rows)
        for name in () if target.is_sqlite else ("events", "signals"):
            writer.rows(
                f"SELECT setval(pg_get_serial_sequence(?, 'id'), max(id)) FROM {name}", name
            )
    return copied
