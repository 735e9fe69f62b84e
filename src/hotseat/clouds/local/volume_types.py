"""Volume types and their encryption, which stay as they are while the type has volumes."""

from hotseat.clouds.interface import IN_USE, CloudObject, Conflict, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import Body
from hotseat.clouds.local.plain import Plain


class VolumeTypes(Plain):
    kind = Kind.VOLUME_TYPE

    def view(self, body: Body) -> CloudObject:
        return super().view(body) | {IN_USE: self._has_volumes(body)}

    def change(self, body: Body, changes: Spec) -> None:
        if changes.get("extra_specs", body.get("extra_specs")) != body.get("extra_specs"):
            self._require_unused(body)
        super().change(body, changes)

    def _require_unused(self, body: Body) -> None:
        if self._has_volumes(body):
            raise Conflict("the volume type is in use")

    def _has_volumes(self, body: Body) -> bool:
        volume_type = self.ledger.get(Kind.VOLUME_TYPE, body.get("volume_type_id") or body["id"])
        if volume_type is None or "_given" in volume_type:
            return False
        return bool(self.ledger.users(Kind.VOLUME, volume_type, limit=1))


class Encryptions(VolumeTypes):
    kind = Kind.VOLUME_ENCRYPTION

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(object_id, spec)
        self._require_unused(body)
        return body

    def change(self, body: Body, changes: Spec) -> None:
        self._require_unused(body)
        super().change(body, changes)

    def remove(self, body: Body) -> None:
        self._require_unused(body)


HANDLERS = {handler.kind: handler for handler in (VolumeTypes, Encryptions)}
