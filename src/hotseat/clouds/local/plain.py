"""Serves a kind from its row, as an object that keeps the fields which it is given."""

from collections.abc import Iterable

from hotseat.clouds.interface import DEPENDENTS, CloudObject, Conflict, Spec
from hotseat.clouds.kinds import Kind, users_of
from hotseat.clouds.local.bodies import Body, label
from hotseat.clouds.local.ledger import Handler
from hotseat.clouds.local.sharing import is_granted


class Plain(Handler):
    def build(self, object_id: str, spec: Spec) -> Body:
        row = self.kind.spec
        if row.is_nested:
            parent = self.ledger.need(self.kind.referent(row.parent), spec[row.parent])
            if "_given" not in parent:
                self.ledger.require_own(self.kind.referent(row.parent), parent)
            object_id = f"{parent['id']}/{object_id}"
        body = {**row.defaults, **super().build(spec.get("id") or object_id, spec)}
        self._refuse_twin(body)
        return body

    def assume(self, name: str) -> Body | None:
        spec = self.kind.spec
        return None if spec.is_nested else self.adopt({"id": name, "name": name})

    def adopt(self, entry: Body) -> Body:
        return {**self.kind.spec.defaults, **super().adopt(entry)}

    def view(self, body: Body) -> CloudObject:
        shown = super().view(body)
        return (
            shown | {DEPENDENTS: self.dependents(body)} if self.kind.spec.has_dependents else shown
        )

    def dependents(self, body: Body) -> list[tuple[Kind, str]]:
        kinds = users_of(self.kind)
        return [(kind, one["id"]) for kind in kinds for one in self.ledger.users(kind, body)]

    def is_shared(self, body: Body, project: str) -> bool:
        is_public = body.get("shared") or body.get("is_public")
        is_public = is_public or project in body.get("projects", ())
        return "_given" not in body and bool(is_public or is_granted(self.ledger, body, project))

    def change(self, body: Body, changes: Spec) -> None:
        before = self._uniqueness(body)
        super().change(body, changes)
        if self._uniqueness(body) != before:
            self._refuse_twin(body)

    def act(self, body: Body, action: str, arguments: Spec) -> None:
        """`add_NAME` and `remove_NAME` change a list."""
        verb, _, name = action.partition("_")
        if verb not in ("add", "remove"):
            super().act(body, action, arguments)
        kept = [item for item in body.get(name, ()) if item not in arguments[name]]
        body[name] = [*kept, *arguments[name]] if verb == "add" else kept

    def links(self, body: Body) -> Iterable[str]:
        return [*super().links(body), *filter(None, [self._uniqueness(body)])]

    def _uniqueness(self, body: Body) -> str | None:
        row = self.kind.spec
        if not row.unique or "_given" in body:
            return None
        # What only members make of what is only assumed, each project has for itself.
        is_cloudwide = row.for_admins or row.unique == ("name",)
        scope = "" if is_cloudwide else body.get("_project", self.ledger.project_id)
        return f"the only {self.kind} {scope} {[body.get(name) for name in row.unique]}"

    def _refuse_twin(self, body: Body) -> None:
        if (key := self._uniqueness(body)) and self.ledger.is_linked_by_anyone(key):
            fields = " and ".join(self.kind.spec.unique)
            raise Conflict(f"another {self.noun} has the same {fields} as {label(body)}")
