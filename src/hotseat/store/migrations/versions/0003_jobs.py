"""A queue of the store's own, and what lets a read cost no more than its answer."""

import sqlalchemy as sql
from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Text, column, func, select, table

revision = "0003"
down_revision = "0002"

_INDEXES = {
    "stacks_by_name": ["name"],
    "stacks_by_deletion": ["deleted_at"],
    "stacks_by_idleness": ["is_idle"],
    "records_by_address": ["stack_id", "address"],
    "events_by_address": ["stack_id", "address", "id"],
    "events_by_parent": ["stack_id", "parent", "id"],
    "signals_by_number": ["stack_id", "number"],
    "signals_by_token": ["stack_id", "token", "size"],
    "entries_by_stack": ["stack_id"],
    "seats_by_concern": ["concerns", "site"],
    "seats_by_stack": ["stack_id", "concerns", "site"],
}
_DROP_OLD_QUEUE = """
    SELECT format('DROP %s IF EXISTS %s CASCADE', kind, name) FROM (
        SELECT 'TABLE', oid::regclass::text, relname, relnamespace FROM pg_class WHERE relkind = 'r'
        UNION ALL
        SELECT 'ROUTINE', oid::regprocedure::text, proname, pronamespace FROM pg_proc
        UNION ALL
        SELECT 'TYPE', oid::regtype::text, typname, typnamespace FROM pg_type
    ) AS objects (kind, name, bare_name, namespace)
    WHERE starts_with(bare_name, 'procrastinate_')
        AND namespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
    ORDER BY kind = 'TABLE' DESC, kind = 'ROUTINE' DESC
"""
_stacks = table("stacks", *map(column, ("id", "owner", "state", "runner", "signalled")))


def upgrade() -> None:
    op.add_column("stacks", Column("signalled", BigInteger, nullable=False, server_default="0"))
    op.add_column("stacks", Column("is_idle", Boolean, nullable=False, server_default=sql.false()))
    for name in ("concerns", "concerns_once_built"):
        op.add_column("seats", Column(name, sql.Integer, nullable=False, server_default="2"))
    _index_watched_records()
    _give_events_parents()
    _number_signals()
    op.drop_index("signals_by_stack")
    for name, columns in _INDEXES.items():
        op.create_index(name, name.partition("_")[0], columns)
    op.create_table(
        "leases",
        Column("name", Text, primary_key=True),
        Column("worker", Text),
        Column("until", Double, nullable=False),
    )
    _move_the_queue()


def _index_watched_records() -> None:
    flag = Column("may_be_watched", Boolean, nullable=False, server_default=sql.true())
    op.add_column("records", flag)
    only = sql.text(flag.name)
    op.create_index(
        "records_to_watch", "records", ["stack_id"], sqlite_where=only, postgresql_where=only
    )


def _give_events_parents() -> None:
    op.add_column("events", Column("parent", Text))
    events = table("events", column("address"), column("parent"))
    # Trimming every character but the slash leaves the address up to its last one.
    with_slash = func.rtrim(events.c.address, func.replace(events.c.address, "/", ""))
    op.execute(events.update().values(parent=func.rtrim(with_slash, "/")))


def _number_signals() -> None:
    for name in ("number", "size"):
        op.add_column("signals", Column(name, BigInteger))
    signals = table("signals", *map(column, ("id", "stack_id", "number", "size")))
    # They count for nothing, so that no resource is past the limit from the start.
    op.execute(signals.update().values(number=signals.c.id, size=0))
    last = select(func.max(signals.c.id)).where(signals.c.stack_id == _stacks.c.id)
    op.execute(_stacks.update().values(signalled=func.coalesce(last.scalar_subquery(), 0)))


def _move_the_queue() -> None:
    jobs = op.create_table(
        "jobs",
        Column("stack_id", Text, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("added_at", Double, nullable=False),
        Column("worker", Text),
        Column("heartbeat", Double, nullable=False),
    )
    connection = op.get_bind()
    is_of_a_service = (_stacks.c.owner != "local") | (_stacks.c.runner == "the queue")
    if "procrastinate_jobs" in sql.inspect(connection).get_table_names():
        queued = select(sql.text("args ->> 'stack_id'")).select_from(table("procrastinate_jobs"))
        is_of_a_service |= _stacks.c.id.in_(queued)
    unfinished = select(_stacks.c.id, _stacks.c.owner, sql.literal(1.0), sql.literal(0.0))
    unfinished = unfinished.where(_stacks.c.state == "IN_PROGRESS", is_of_a_service)
    op.execute(
        jobs.insert().from_select(["stack_id", "owner", "added_at", "heartbeat"], unfinished)
    )
    if connection.dialect.name == "postgresql":
        for statement in connection.scalars(sql.text(_DROP_OLD_QUEUE)).all():
            connection.exec_driver_sql(statement)
