"""A project's limits in one service, as an object that always exists. Null is the default."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from hotseat.clouds.interface import CloudError, CloudObject, NoReply, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.collection import Collection


class QuotaSets(Collection):
    spellings: ClassVar[Mapping[str, str]] = {}
    """Heat's name for a limit, by the service's."""

    def get(self, object_id: str) -> CloudObject:
        return self._limits(self.at(object_id)) | {"id": object_id}

    def fetch_all(self, ids: Sequence[str]) -> list[CloudObject]:
        return self.completed(ids, [])

    def put(self, object_id: str, changes: Spec) -> CloudObject:
        defaults = self._limits(self.defaults_at(object_id))
        limits = {name: defaults[name] if n is None else n for name, n in changes.items()}
        now = {name: n for name, n in self._limits(self.at(object_id)).items() if n is not None}
        if defaults | now | limits == defaults:
            # The project then follows the defaults again when they change.
            self.delete(object_id)
            return self.get(object_id)
        try:
            super().put(object_id, limits)
        except NoReply:
            raise
        except CloudError as refusal:
            if "force" not in str(refusal).lower() and "already used" not in str(refusal):
                raise
            super().put(object_id, limits | {"force": True})  # What is in use stays so.
        return self.get(object_id)

    def defaults_at(self, project_id: str) -> str:
        return self.at(project_id, "defaults")

    def _limits(self, where: str) -> dict[str, int | None]:
        raw = self.unwrapped(self.service.get(where))
        return {self.spellings.get(name, name): n for name, n in raw.items() if name != "id"}


class NovaQuotas(QuotaSets):
    kind = Kind.NOVA_QUOTA


class CinderQuotas(QuotaSets):
    kind = Kind.CINDER_QUOTA


class NeutronQuotas(QuotaSets):
    kind = Kind.NEUTRON_QUOTA

    def defaults_at(self, project_id: str) -> str:
        return self.at(project_id, "default")


class OctaviaQuotas(QuotaSets):
    kind = Kind.OCTAVIA_QUOTA
    spellings = {"load_balancer": "loadbalancer", "health_monitor": "healthmonitor"}

    def defaults_at(self, project_id: str) -> str:
        return self.at("defaults")
