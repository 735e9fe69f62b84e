"""Brings a database to today's schema."""

import sqlalchemy as sql

from hotseat.store import tables
from hotseat.store.model import StoreError
from hotseat.store.postgresql import Server
from hotseat.store.sqlite import File, explained

_LOCK = 0x686F7473
_versions = sql.Table(
    "alembic_version", sql.MetaData(), sql.Column("version_num", sql.String(32), primary_key=True)
)


def bring_up_to(wanted: str, place: File | Server) -> None:
    """In one transaction, for which any other process waits."""
    url, is_sqlite = f"{place.dialect}://", isinstance(place, File)
    engine = sql.create_engine(url, creator=place.connect, poolclass=sql.NullPool)
    try:
        with engine.begin() as connection:
            connection.exec_driver_sql(place.begin_writing)
            if not is_sqlite:
                connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_LOCK)))
            _bring_up_to(wanted, connection, place.label)
    except sql.exc.DBAPIError as error:
        raise StoreError(f"the store, {place.label}, failed: {explained(error.orig)}") from None


def _bring_up_to(wanted: str, connection: sql.Connection, label: str) -> None:
    # An older SQLite answers `has_table` from a cache, and misses what another process made.
    if _versions.name not in sql.inspect(connection).get_table_names():
        # Alembic takes long to import too. A test holds the two ways equal.
        tables.metadata.create_all(connection)
        _versions.create(connection)
        connection.execute(_versions.insert().values(version_num=wanted))
    elif (revision := connection.scalar(sql.select(_versions.c.version_num))) is None:
        raise StoreError(f"the store, {label}, is damaged: it names no schema")
    elif revision > wanted:
        raise StoreError(
            f"the store, {label}, was written by a newer hotseat (schema {revision}; "
            f"this one knows {wanted}). It is unchanged: upgrade hotseat to use it"
        )
    elif revision < wanted:
        migrate(connection)


def migrate(connection: sql.Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "hotseat.store:migrations")
    command.upgrade(config, revision)
