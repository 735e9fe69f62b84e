"""Keeps the queue's tables as the installed procrastinate expects them.

They are made anew, and not migrated. A job only points at an operation that the store holds, so
nothing is lost, and this works in one transaction and from any version to any other.
"""

from hashlib import sha256

import sqlalchemy as sql

_LOCK = 0x6A6F6273
_STAMPED = "procrastinate_jobs"
"""The table whose comment tells which schema was applied."""
_DROPS = r"""
    SELECT format('DROP %s IF EXISTS %s CASCADE', kind, name) FROM (
        SELECT 'TABLE', oid::regclass::text, relname, relnamespace FROM pg_class WHERE relkind = 'r'
        UNION ALL
        SELECT 'ROUTINE', oid::regprocedure::text, proname, pronamespace FROM pg_proc
        UNION ALL
        SELECT 'TYPE', oid::regtype::text, typname, typnamespace FROM pg_type
    ) AS objects (kind, name, bare_name, namespace)
    WHERE bare_name LIKE 'procrastinate\_%'
        AND namespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
    ORDER BY kind = 'TABLE' DESC, kind = 'ROUTINE' DESC
"""


def renew(connection: sql.Connection, schema: str) -> bool:
    """Whether the tables had to be made anew, and are empty. Others wait until the commit."""
    connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_LOCK)))
    stamp = f"schema {sha256(schema.encode()).hexdigest()[:16]}"
    comment = sql.func.obj_description(sql.func.to_regclass(_STAMPED), "pg_class")
    if connection.scalar(sql.select(comment)) == stamp:
        return False
    drops = connection.scalars(sql.text(_DROPS)).all()
    for statement in (*drops, schema, f"COMMENT ON TABLE {_STAMPED} IS '{stamp}'"):
        connection.exec_driver_sql(statement.replace("%", "%%"))
    return True
