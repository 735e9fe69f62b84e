"""What an admin may do to Nova's hosts, and to the servers of any project."""

import time
from collections.abc import Mapping
from functools import cached_property

from hotseat.clouds.interface import CloudError, CloudObject, CloudUsage, NotFound, Spec, Switch
from hotseat.clouds.openstack.faults import Forbidden
from hotseat.clouds.openstack.holds import Holds
from hotseat.clouds.openstack.migrations import migrate
from hotseat.clouds.openstack.nodes import compute_services, list_nodes
from hotseat.clouds.openstack.providers import Providers
from hotseat.clouds.openstack.servers import Servers
from hotseat.clouds.openstack.service import NOVA, PLACEMENT, path
from hotseat.clouds.openstack.survey import take_survey

_SERVICES_BY_ID = (2, 53)
_DISABLED = "COMPUTE_STATUS_DISABLED"
_ENABLING_SECONDS = 120


class OpenStackAdministration:
    def __init__(self, servers: Servers, *, sees_hosts: bool) -> None:
        self._servers, self._sees_hosts = servers, sees_hosts
        self._nova, self._placement = map(servers.operator.service, (NOVA, PLACEMENT))

    def survey(self) -> CloudUsage:
        try:
            sees = self._sees_hosts
            return take_survey(self._servers, sees_hosts=sees, of_everyone=sees)
        except Forbidden:
            return take_survey(self._servers, sees_hosts=self._sees_hosts)

    def switches(self) -> Mapping[str, Switch]:
        return {
            one["host"]: Switch(
                one["status"] == "enabled", one.get("disabled_reason"), one.get("state") == "up"
            )
            for one in compute_services(self._nova)
        }

    def set_switch(self, host: str, *, is_on: bool, reason: str | None = None) -> None:
        """Nova clears the trait that keeps servers off a disabled host only as best it can."""
        deadline = time.monotonic() + _ENABLING_SECONDS
        self._switch(host, is_on, reason)
        while is_on and self._is_shunned(host):
            if time.monotonic() > deadline:
                raise CloudError(f"{host} is enabled, but Placement still gives it {_DISABLED}")
            time.sleep(self._servers.operator.settings.poll_seconds)
            self._switch(host, is_on, reason)

    def _is_shunned(self, host: str) -> bool:
        """A service that is down cannot clear it, and does so when it starts."""
        if self._placement.newest < (1, 6) or not self.switches()[host].is_up:
            return False
        where = path("resource_providers", self._provider_of(host), "traits")
        return _DISABLED in self._placement.get(where)["traits"]

    def _switch(self, host: str, is_on: bool, reason: str | None) -> None:
        service = {"host": host, "binary": "nova-compute"}
        why = {"disabled_reason": reason} if reason else {}
        if self._nova.newest < _SERVICES_BY_ID:
            action = "enable" if is_on else "disable-log-reason" if reason else "disable"
            self._nova.call("PUT", path("os-services", action), service | why)
            return
        if not (found := self._nova.get("/os-services", service)["services"]):
            raise NotFound(f"Nova has no compute service on {host}")
        status = {"status": "enabled" if is_on else "disabled"}
        self._nova.call("PUT", path("os-services", found[0]["id"]), status | why)

    def locate(self, server_id: str) -> CloudObject | None:
        try:
            raw = self._nova.get(path("servers", server_id))["server"]
        except NotFound:
            return None
        return self._servers.view(raw)

    def act(self, server_id: str, action: str, arguments: Spec) -> None:
        if action == "confirmResize":
            self._nova.call("POST", path("servers", server_id, "action"), {action: None})
        else:
            migrate(self._nova, server_id, arguments["host"], is_live=action == "migrate")

    def hold(self, host: str, tenant: str, spare_mb: int = 0) -> bool:
        return Holds(self._placement).set(self._provider_of(host), tenant, spare_mb)

    def release(self, host: str) -> None:
        Holds(self._placement).set(self._provider_of(host), None)

    def _provider_of(self, host: str) -> str:
        if host not in self._providers:
            del self._providers
        if host not in self._providers:
            raise CloudError(f"Placement has no provider for {host}")
        return self._providers[host]

    @cached_property
    def _providers(self) -> dict[str, str]:
        nodes = list_nodes(self._nova, Providers(self._placement)).virtual
        return {node.host: node.provider for node in nodes}
