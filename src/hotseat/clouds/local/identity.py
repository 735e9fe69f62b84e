"""Keystone's kinds. Nobody signs in with them."""

from hotseat.clouds.interface import CloudObject, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import Body
from hotseat.clouds.local.plain import Plain


class Projects(Plain):
    kind = Kind.PROJECT

    def view(self, body: Body) -> CloudObject:
        return {"parent_id": body.get("domain_id")} | super().view(body)


class Users(Plain):
    kind = Kind.USER

    def build(self, object_id: str, spec: Spec) -> Body:
        return super().build(object_id, _without_password(spec))

    def change(self, body: Body, changes: Spec) -> None:
        super().change(body, _without_password(changes))


class Groups(Plain):
    kind = Kind.USER_GROUP

    def dependents(self, body: Body) -> list[tuple[Kind, str]]:
        users = self.ledger.all(Kind.USER)
        return [(Kind.USER, one["id"]) for one in users if body["id"] in one.get("groups", ())]


class Roles(Plain):
    kind = Kind.ROLE

    def dependents(self, body: Body) -> list[tuple[Kind, str]]:
        return [
            (kind, one["id"])
            for kind in (Kind.USER, Kind.USER_GROUP)
            for one in self.ledger.all(kind)
            if any(grant["role"] == body["id"] for grant in one.get("roles", ()))
        ]


class Regions(Plain):
    kind = Kind.REGION
    names_its_id = True


def _without_password(fields: Spec) -> Spec:
    return {name: value for name, value in fields.items() if name != "password"}


HANDLERS = {handler.kind: handler for handler in (Projects, Users, Groups, Roles, Regions)}
