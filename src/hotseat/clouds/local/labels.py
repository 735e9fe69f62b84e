"""Labels in the embedded cloud: a private field of the object, and a link to find it by."""

from collections.abc import Iterable

from hotseat.clouds.interface import Label, Labelled, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import Body
from hotseat.clouds.local.ledger import Handler, Ledger

LABEL = "_label"


class Labelling(Handler):
    """Goes before the handler of each kind that bears labels."""

    def build(self, object_id: str, spec: Spec) -> Body:
        fields = dict(spec)
        label = fields.pop(LABEL, None)
        body = super().build(object_id, fields)
        body[LABEL] = label
        return body

    def links(self, body: Body) -> Iterable[str]:
        yield from super().links(body)
        if label := label_of(body):
            yield _link(body["_project"], label.stack_name)


def label_of(body: Body) -> Label | None:
    return Label(*body[LABEL]) if body.get(LABEL) else None


def labelled(ledger: Ledger, kind: Kind, stack_name: str) -> list[Labelled]:
    bodies = ledger.everyones_referrers(kind, _link(ledger.project_id, stack_name))
    return [Labelled(kind, body["id"], Label(*body[LABEL])) for body in bodies]


def _link(project: str, stack_name: str) -> str:
    return f"stack {stack_name} of {project}"
