"""What the handlers of a balancer's objects have in common."""

from collections.abc import Iterable
from typing import Any, ClassVar

from hotseat.clouds.balancer_model import objection
from hotseat.clouds.interface import CloudError, CloudObject, Spec
from hotseat.clouds.local.balancing.deployment import Deployment
from hotseat.clouds.local.bodies import Body
from hotseat.clouds.local.ledger import Handler

COMMON: Spec = {"name": "", "admin_state_up": True, "tags": []}


class Piece(Handler):
    """A field that is set to null goes back to its default.

    `_balancer` is the balancer that the object belongs to, or None below an assumed object.
    """

    choices: ClassVar[Spec] = {}
    """The values that each field may have."""
    texts: ClassVar[tuple[str, ...]] = ()
    """The fields whose text reaches a proxy."""
    numerous: ClassVar[bool] = False
    """Whether hundreds may be made or deleted in a row."""

    def owner(self, body: Body) -> str | None:
        """The id of its balancer."""
        raise NotImplementedError

    def check(self, body: Body) -> None:
        """Refuse what the balancer could not serve."""

    def build(self, object_id: str, spec: Spec) -> Body:
        given = {name: value for name, value in spec.items() if value is not None}
        body = super().build(object_id, given)
        body.setdefault("project_id", self.ledger.project_id)
        body["_balancer"] = self.owner(body)
        self._accept(body)
        return body

    def change(self, body: Body, changes: Spec) -> None:
        filled = {
            name: self.defaults.get(name) if value is None else value
            for name, value in changes.items()
        }
        if body.get("assumed"):
            raise CloudError(f"{self.noun} '{body['id']}' is only assumed to exist")
        super().change(body, filled)
        self._accept(body)

    def remove(self, body: Body) -> None:
        self.deployment(body).revise(reviving=False, one_of_many=self.numerous)

    def view(self, body: Body) -> CloudObject:
        deployment, seen = self.deployment(body), super().view(body)
        revision = body.get("_revision", 0)
        trouble = deployment.trouble_with(revision)
        is_settled = trouble or (deployment.has_applied(revision) and self.is_ready(body))
        return seen | {
            "provisioning_status": "ACTIVE" if is_settled else "PENDING_UPDATE",
            "operating_status": "ONLINE" if body["admin_state_up"] and not trouble else "OFFLINE",
            "trouble": trouble,
            "balancer_id": body.get("_balancer"),
        }

    def view_with_parts(self, body: Body) -> CloudObject:
        """For an object that shows others, and so is pending while any change is."""
        deployment = self.deployment(body)
        pending = {"provisioning_status": "PENDING_UPDATE"} if deployment.is_behind else {}
        return Piece.view(self, body) | pending | {"trouble_below": deployment.trouble}

    def endpoints(self, *listeners: Body) -> list[Spec]:
        """Where this machine reaches these listeners."""
        return [
            {"protocol_port": listener["protocol_port"], "at": endpoint}
            for listener in listeners
            for endpoint in self.deployment(listener).endpoints(listener["id"])
        ]

    def deployment(self, body: Body) -> Deployment:
        return Deployment.of(self.ledger, body.get("_balancer"))

    def _accept(self, body: Body) -> None:
        for name, allowed in self.choices.items():
            if body[name] not in allowed:
                raise CloudError(f"'{name}' of a {self.noun} must be one of {', '.join(allowed)}")
        for name in self.texts:
            self.check_text(name, body[name])
        self.check(body)
        is_new = "_revision" not in body
        body["_revision"] = self.deployment(body).revise(one_of_many=self.numerous and is_new)

    def check_text(self, name: str, text: Any) -> None:
        if text is not None and (why := objection(name, str(text))):
            raise CloudError(f"'{name}' of a {self.noun} {why}")

    def check_number(self, body: Body, name: str, least: int, most: int) -> None:
        if not (isinstance(body[name], int) and least <= body[name] <= most):
            raise CloudError(f"'{name}' of a {self.noun} must be a whole number, {least} to {most}")


def ids(bodies: Iterable[Body]) -> list[dict[str, str]]:
    """How Octavia lists related objects."""
    return [{"id": body["id"]} for body in bodies]
