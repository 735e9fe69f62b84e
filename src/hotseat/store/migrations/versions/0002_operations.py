"""Operations, with what stood when they began; and in events, facts that only their text held."""

from itertools import product

from alembic import op
from sqlalchemy import Column, TableClause, Text, column, or_, select, table

revision = "0002"
down_revision = "0001"

_NAME_HOSTS = (
    "moving to %",
    "moved from %",
    "it is on %, not on %",
    "% refused it, so it is placed again: %",
    "%: refused by %",
)
_WITHOUT_HOSTS = "the reason names hosts, so only an admin is told it"


def upgrade() -> None:
    op.create_table(
        "operations",
        Column("stack_id", Text, primary_key=True),
        Column("consent", Text, nullable=False),
        Column("prior_outputs", Text, nullable=False),
    )
    op.create_table(
        "prior_records",
        Column("stack_id", Text, primary_key=True),
        Column("token", Text, primary_key=True),
        Column("body", Text, nullable=False),
    )
    op.add_column("records", Column("address", Text))
    op.add_column("records", Column("server", Text))
    op.create_index("records_by_server", "records", ["server"])
    for name in ("admin_reason", "code", "hook"):
        op.add_column("events", Column(name, Text))
    events = table("events", *map(column, ("stack_id", "reason", "admin_reason", "code", "hook")))
    _give_codes(events)
    _hide_hosts(events)


def _give_codes(events: TableClause) -> None:
    def where(pattern: str, **values: str) -> None:
        op.execute(events.update().where(events.c.reason.like(pattern)).values(values))

    where("it was stopped: %", code="stopped")
    for when, verb in product(("pre", "post"), ("create", "update", "delete")):
        hook = f"{when}-{verb}"
        where(f"paused at the hook {hook}:%", code="paused", hook=hook)
        where(f"the hook {hook} is cleared", code="cleared", hook=hook)


def _hide_hosts(events: TableClause) -> None:
    stacks = table("stacks", column("id"), column("owner"), column("reason"))
    of_tenants = stacks.c.owner != "local"
    op.execute(
        events.update()
        .where(events.c.stack_id.in_(select(stacks.c.id).where(of_tenants)))
        .where(or_(*map(events.c.reason.like, _NAME_HOSTS)))
        .values(admin_reason=events.c.reason, reason=_WITHOUT_HOSTS)
    )
    # A stack's reason is also that of its last event, where an admin still finds it.
    op.execute(
        stacks.update()
        .where(of_tenants, or_(*map(stacks.c.reason.like, _NAME_HOSTS)))
        .values(reason=_WITHOUT_HOSTS)
    )
