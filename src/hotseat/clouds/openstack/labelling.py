"""Putting labels on objects, and finding objects by them, in a service that has tags."""

from collections.abc import Sequence

from hotseat.clouds.interface import CloudError, CloudObject, Label, Labelled, Spec, Unsupported
from hotseat.clouds.openstack.collection import Collection
from hotseat.clouds.openstack.faults import Forbidden
from hotseat.clouds.openstack.label_tags import MOST_TAGS, is_of_label, label_in, others, tags_of


class Labelling(Collection):
    """A subclass says how its service reads, writes and lists by tags."""

    def create_labelled(self, spec: Spec, token: str, label: Label) -> CloudObject:
        raise NotImplementedError

    def label(self, object_id: str, label: Label) -> None:
        self.retag(object_id, self.tags_on(object_id), tags_of(label))

    def unlabel(self, object_id: str, label: Label) -> None:
        tags = self.tags_on(object_id)
        if (found := label_in(tags, label.stack_name)) and found.stack_id == label.stack_id:
            self.retag(object_id, tags, [])

    def labelled(self, stack_name: str) -> list[Labelled]:
        return [
            Labelled(self.kind, raw["id"], label)
            for raw in self.standing_with(stack_name)
            if (label := label_in(self.tags_in(raw), stack_name))
        ]

    def retag(self, object_id: str, tags: Sequence[str], wanted: Sequence[str]) -> None:
        """Among the object's `tags`, put `wanted` in the place of any label."""
        if set(wanted) == set(filter(is_of_label, tags)):
            return
        if wanted and len(others(tags)) + len(wanted) > MOST_TAGS:
            raise CloudError(f"it has no room for {len(wanted)} more tags")
        try:
            self.put_tags(object_id, [*others(tags), *wanted])
        except Forbidden as refusal:
            raise Unsupported(str(refusal)) from None

    def tags_in(self, raw: CloudObject) -> list[str]:
        return raw.get("tags") or []

    def tags_on(self, object_id: str) -> list[str]:
        return self.tags_in(self.get(object_id))

    def put_tags(self, object_id: str, tags: Sequence[str]) -> None:
        self.service.call("PUT", self.at(object_id, "tags"), {"tags": tags})

    def standing_with(self, stack_name: str) -> list[CloudObject]:
        """The project's objects with that stack's tag, but for those that are being deleted."""
        raise NotImplementedError


def with_label_of(had: Sequence[str], tags: Sequence[str]) -> list[str]:
    """The new tags of an object, with the label that it had if they leave room for that."""
    both = [*tags, *filter(is_of_label, had)]
    return both if len(both) <= MOST_TAGS else list(tags)
