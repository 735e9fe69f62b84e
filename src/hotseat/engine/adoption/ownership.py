"""Tells whether an object that bears no label may be a lost stack's."""

from collections.abc import Sequence

from hotseat.clouds.interface import CloudObject, Labelled
from hotseat.clouds.kinds import Kind
from hotseat.engine.workspace import Workspace
from hotseat.plan.goal import Goal
from hotseat.resources.record import Record
from hotseat.store.model import Stack
from hotseat.template.secrecy import found_in
from hotseat.template.withheld import could_be


class Ownership:
    def __init__(
        self, workspace: Workspace, stack: Stack, goal: Goal, objects: Sequence[Labelled]
    ) -> None:
        self._servers = [one.id for one in objects if one.kind is Kind.SERVER]
        shown = workspace.cloud_of(stack).read(Kind.SERVER, self._servers).values()
        self._keys_in_use = sorted({one["key_name"] for one in shown if one.get("key_name")})
        self._key_names: dict[str, str] | None = None
        self.has_guessed = False
        self._given = [dict(goal.files), dict(goal.parameters)]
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
        if kind is not Kind.SERVER_GROUP:
            return False
        is_given = found_in(self._given, [found["id"]])  # So it stood before the stack did.
        return bool(is_given or (found["members"] and not self.uses(kind, found)))

    def uses(self, kind: Kind, found: CloudObject) -> bool:
        """Whether one of the stack's servers is in it."""
        return kind is Kind.SERVER_GROUP and not set(found["members"]).isdisjoint(self._servers)

    def key_name_for(self, withheld: str) -> str | None:
        """Only a server that was given this name tells it. A guess lets that be adopted first."""
        if self._key_names is not None:
            return self._key_names.get(withheld)
        self.has_guessed = True
        return next((name for name in self._keys_in_use if could_be(withheld, name)), None)

    def learn_key_names(self, records: Sequence[Record]) -> None:
        keyed = (one for one in records if one.shown.get("key_name"))
        self._key_names = {
            one.properties.get("key_name", ""): one.shown["key_name"] for one in keyed
        }
