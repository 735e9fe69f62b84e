"""Tells whether an object that bears no label may be a lost stack's."""

from collections.abc import Sequence

from hotseat.clouds.interface import CloudObject, Labelled
from hotseat.clouds.kinds import Kind
from hotseat.engine.workspace import Workspace
from hotseat.store.model import Stack


class Ownership:
    def __init__(self, workspace: Workspace, stack: Stack, objects: Sequence[Labelled]) -> None:
        self._servers = [one.id for one in objects if one.kind is Kind.SERVER]
        shown = workspace.cloud_of(stack).read(Kind.SERVER, self._servers).values()
        self.key_names = sorted({one["key_name"] for one in shown if one.get("key_name")})
        stacks = workspace.store.stacks() if workspace.has_store else []
        neighbours = (
            one
            for one in stacks
            if (one.site, one.project_id) == (stack.site, stack.project_id) and one.id != stack.id
        )
        records = (record for one in neighbours for record in workspace.store.records(one.id))
        self._of_others = {(p.kind, p.id) for record in records for p in record.parts.values()}

    def is_anothers(self, kind: Kind, found: CloudObject) -> bool:
        ids = found["id"], f"{found['id']}/{found.get('user_id')}"  # A key pair is a user's.
        if any((kind, one) in self._of_others for one in ids):
            return True
        return kind is Kind.SERVER_GROUP and bool(found["members"]) and not self.uses(kind, found)

    def uses(self, kind: Kind, found: CloudObject) -> bool:
        """Whether one of the stack's servers does."""
        if kind is Kind.KEYPAIR:
            return found["name"] in self.key_names
        return kind is Kind.SERVER_GROUP and not set(found["members"]).isdisjoint(self._servers)
