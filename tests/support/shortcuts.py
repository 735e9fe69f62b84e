"""Spares this process costs that prove nothing. A command in a process of its own pays them."""

import asyncio

import sqlalchemy as sql

from hotseat.store.database import _sqlite as durable_engine

_compiled = {}
_model = sql.create_engine("sqlite://")
_model.connect().close()  # A dialect learns about its database at the first connection.
_model.dispose()


def quick_engine(file):
    """The store's own engine, but it neither compiles statements anew nor waits for the disk."""
    engine = durable_engine(file)
    # The dialect is part of a compiled statement's key.
    engine.dialect = _model.dialect
    engine.update_execution_options(compiled_cache=_compiled)
    sql.event.listen(engine, "connect", _never_sync)
    return engine


def _never_sync(connection, record):
    """Only a power cut could tell: what a killed process wrote is kept all the same."""
    connection.execute("PRAGMA synchronous=OFF")


class ShortSleeps:
    """`asyncio` for uvicorn's server, which otherwise sleeps up to 0.2 s at every stop."""

    def __getattr__(self, name):
        return getattr(asyncio, name)

    def sleep(self, seconds):
        return asyncio.sleep(seconds / 10)
