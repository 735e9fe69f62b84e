"""Operations, with what stood when they began; and hosts' names apart from what tenants read."""

from alembic import op
from sqlalchemy import Column, Text, column, or_, select, table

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
    op.add_column("events", Column("admin_reason", Text))

    events = table("events", column("stack_id"), column("reason"), column("admin_reason"))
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
