"""Aodh's alarms. Their fields are passed on as they are, and have no envelope."""

from hotseat.clouds.interface import CloudObject, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.collection import Borrowing
from hotseat.clouds.openstack.service import Query


class Alarms(Borrowing):
    kind = Kind.ALARM

    def update(self, object_id: str, changes: Spec) -> CloudObject:
        """Aodh takes only whole alarms."""
        whole = self.service.get(self.at(object_id)) | dict(changes)
        return self.view(_identified(self.service.call("PUT", self.at(object_id), whole)))

    def post(self, fields: Spec) -> CloudObject:
        return _identified(self.service.call("POST", self.root, fields))

    def get(self, object_id: str) -> CloudObject:
        return _identified(self.service.get(self.at(object_id)))

    def listing(self, query: Query) -> list[CloudObject]:
        return list(map(_identified, self.service.get(self.root)))


def _identified(alarm: CloudObject) -> CloudObject:
    return alarm | {"id": alarm["alarm_id"]}
