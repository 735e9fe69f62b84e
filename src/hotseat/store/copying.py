"""Copies a whole store into another, such as from SQLite to PostgreSQL."""

import sqlalchemy as sql

from hotseat.store import tables
from hotseat.store.database import Database
from hotseat.store.model import StoreError

_ROWS_AT_ONCE = 2000


def copy_store(source: Database, target: Database) -> int:
    """All or nothing, from one moment of the source. Gives the number of rows."""
    copied = 0
    with source.reading() as reader, target.writing() as writer:
        for table in tables.metadata.sorted_tables:
            if writer.execute(table.select().limit(1)).first():
                raise StoreError(f"the store {target.label} is not empty, so nothing was copied")
            for rows in reader.execute(table.select()).mappings().partitions(_ROWS_AT_ONCE):
                writer.execute(table.insert(), [dict(row) for row in rows])
                copied += len(rows)
        for table in () if target.is_sqlite else (tables.events, tables.signals):
            sequence = sql.func.pg_get_serial_sequence(table.name, "id")
            last = sql.select(sql.func.max(table.c.id)).scalar_subquery()
            writer.execute(sql.select(sql.func.setval(sequence, last)))
    return copied
