"""Today's schema. Each change to it needs a migration, and a new `database.REVISION`."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
    text,
    true,
)

metadata = MetaData()
_Serial = BigInteger().with_variant(Integer, "sqlite")
_WATCHED = text("may_be_watched")

stacks = Table(
    "stacks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("name", Text, nullable=False),
    # Null once the stack is deleted, so that its name is free again.
    Column("live_name", Text),
    Column("cloud", Text, nullable=False),
    Column("site", Text, nullable=False),
    Column("project_id", Text, nullable=False),
    Column("verb", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double),
    Column("deleted_at", Double),
    Column("epoch", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("runner", Text),
    Column("heartbeat", Double, nullable=False),
    Column("cancel", Text),
    Column("details", Text, nullable=False),
    # How many signals it has been sent.
    Column("signalled", BigInteger, nullable=False, server_default="0"),
    # It needs no periodic work, until it next changes.
    Column("is_idle", Boolean, nullable=False, server_default=false()),
    UniqueConstraint("owner", "live_name", name="stacks_one_per_name"),
    Index("stacks_by_name", "name"),
    Index("stacks_by_deletion", "deleted_at"),
    Index("stacks_by_idleness", "is_idle"),
)

goals = Table(
    "goals",
    metadata,
    Column("stack_id", Text, primary_key=True),
    Column("current", Text, nullable=False),
    # The one that the unfinished operation took the place of.
    Column("fallback", Text),
)

records = Table(
    "records",
    metadata,
    Column("stack_id", Text, primary_key=True),
    Column("token", Text, primary_key=True),
    Column("body", Text, nullable=False),
    Column("address", Text),  # Null in a row that 0.1.0 wrote, until that is next written.
    # A digest of the id of the server that the record is, or deploys to.
    Column("server", Text),
    Column("may_be_watched", Boolean, nullable=False, server_default=true()),
    Index("records_by_server", "server"),
    Index("records_to_watch", "stack_id", sqlite_where=_WATCHED, postgresql_where=_WATCHED),
    Index("records_by_address", "stack_id", "address"),
)

operations = Table(
    "operations",
    metadata,
    Column("stack_id", Text, primary_key=True),
    Column("consent", Text, nullable=False),
    Column("prior_outputs", Text, nullable=False),
)

# A stack's records as they were when its unfinished operation began.
prior_records = Table(
    "prior_records",
    metadata,
    Column("stack_id", Text, primary_key=True),
    Column("token", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

seats = Table(
    "seats",
    metadata,
    Column("stack_id", Text, primary_key=True),
    Column("token", Text, primary_key=True),
    Column("site", Text, nullable=False),
    Column("body", Text, nullable=False),
    # Each is a `seats.Concerns`.
    Column("concerns", Integer, nullable=False, server_default="2"),
    Column("concerns_once_built", Integer, nullable=False, server_default="2"),
    Index("seats_by_concern", "concerns", "site"),
    Index("seats_by_stack", "stack_id", "concerns", "site"),
)

sites = Table(
    "sites",
    metadata,
    Column("site", Text, primary_key=True),
    Column("generation", BigInteger, nullable=False),
)

groups = Table(
    "named_groups",
    metadata,
    Column("id", Text, primary_key=True),
    Column("site", Text, nullable=False),
    Column("project_id", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("stack_id", Text),
    Column("body", Text, nullable=False),
    UniqueConstraint("site", "project_id", "name", name="named_groups_one_per_name"),
)

events = Table(
    "events",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("stack_id", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("address", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("physical_id", Text),
    Column("admin_reason", Text),
    Column("code", Text),
    Column("hook", Text),
    Column("parent", Text),  # Of the address.
    Index("events_by_stack", "stack_id", "id"),
    Index("events_by_address", "stack_id", "address", "id"),
    Index("events_by_parent", "stack_id", "parent", "id"),
)

signals = Table(
    "signals",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("stack_id", Text, nullable=False),
    Column("token", Text, nullable=False),
    Column("body", Text, nullable=False),
    # It rises within a stack, where SQLite gives the id of a deleted row out again.
    Column("number", BigInteger),
    Column("size", BigInteger),
    Index("signals_by_number", "stack_id", "number"),
    Index("signals_by_token", "stack_id", "token", "size"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("stack_id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("added_at", Double, nullable=False),
    Column("worker", Text),
    Column("heartbeat", Double, nullable=False),
)

# Work that only one process at a time may do.
leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("worker", Text),
    Column("until", Double, nullable=False),
)

# Small things that are written outside a stack's operations, by topic and key.
entries = Table(
    "entries",
    metadata,
    Column("topic", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("stack_id", Text),
    Column("body", Text, nullable=False),
    Index("entries_by_stack", "stack_id"),
)
