"""The first schema."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Integer, Text, UniqueConstraint

revision = "0001"
down_revision = None


def _keys(*names: str) -> list[Column[Any]]:
    return [Column(name, Text, primary_key=True) for name in names]


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def _serial() -> Column[Any]:
    return Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "stacks",
        *_keys("id"),
        *_required(Text, "owner", "name", "cloud", "site", "project_id"),
        *_required(Text, "verb", "state", "reason", "details"),
        *_required(Double, "created_at", "heartbeat"),
        *_required(BigInteger, "epoch", "revision"),
        *_optional(Text, "live_name", "runner", "cancel"),
        *_optional(Double, "updated_at", "deleted_at"),
        UniqueConstraint("owner", "live_name", name="stacks_one_per_name"),
    )
    op.create_table(
        "goals", *_keys("stack_id"), *_required(Text, "current"), *_optional(Text, "fallback")
    )
    op.create_table("records", *_keys("stack_id", "token"), *_required(Text, "body"))
    op.create_table("seats", *_keys("stack_id", "token"), *_required(Text, "site", "body"))
    op.create_table("sites", *_keys("site"), *_required(BigInteger, "generation"))
    op.create_table(
        "named_groups",
        *_keys("id"),
        *_required(Text, "site", "project_id", "name", "body"),
        *_optional(Text, "stack_id"),
        UniqueConstraint("site", "project_id", "name", name="named_groups_one_per_name"),
    )
    op.create_table(
        "events",
        _serial(),
        *_required(Text, "stack_id", "address", "status", "reason", "type"),
        *_required(Double, "time"),
        *_optional(Text, "physical_id"),
    )
    op.create_index("events_by_stack", "events", ["stack_id", "id"])
    op.create_table("signals", _serial(), *_required(Text, "stack_id", "token", "body"))
    op.create_index("signals_by_stack", "signals", ["stack_id", "id"])
    op.create_table(
        "entries", *_keys("topic", "key"), *_optional(Text, "stack_id"), *_required(Text, "body")
    )
