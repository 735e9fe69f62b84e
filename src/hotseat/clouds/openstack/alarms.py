"""Aodh's alarms. Their fields are passed on as they are, and have no envelope."""

from typing import Any

from hotseat.clouds.interface import CloudObject, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.collection import Borrowing
from hotseat.clouds.openstack.service import Query


class Alarms(Borrowing):
    kind = Kind.ALARM

    def put(self, object_id: str, changes: Spec) -> CloudObject:
        """Aodh takes only whole alarms."""
        return super().put(object_id, self.service.get(self.at(object_id)) | dict(changes))

    def unwrapped(self, reply: Any) -> CloudObject:
        return dict(reply, id=reply["alarm_id"])

    def listing(self, query: Query) -> list[CloudObject]:
        return list(map(self.unwrapped, self.service.get(self.root)))
