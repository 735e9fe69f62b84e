"""Who is signed in, and the services as they see them."""

import re
from dataclasses import replace
from typing import Any

from keystoneauth1.session import Session

from hotseat.clouds.interface import CloudError
from hotseat.clouds.openstack.retries import persist, signing_in
from hotseat.clouds.openstack.service import NOVA, Api, Service
from hotseat.clouds.openstack.settings import Settings


class Account:
    def __init__(self, session: Session, settings: Settings) -> None:
        self.settings = settings
        self.session = session
        self._services: dict[Api, Service] = {}
        project_id, self.user_id = persist(self._sign_in, settings.pauses)
        if not project_id:
            raise CloudError("the credentials name no project; set project_name or project_id")
        self.project_id = settings.project_id or project_id
        self.region, self.site = _whereabouts(session, settings)

    @property
    def is_admin(self) -> bool:
        return self.has_role("admin")

    def has_role(self, *names: str) -> bool:
        with signing_in():
            return any(role.lower() in names for role in self.access.role_names)

    def regions(self) -> set[str]:
        with signing_in():
            listed = self.access.service_catalog.get_endpoints_data(service_type=NOVA.type)
        return {str(nova.region_name or "") for nova in listed.get(NOVA.type, ())}

    def with_settings(self, **changes: Any) -> "Account":
        return Account(self.session, replace(self.settings, **changes))

    def service(self, api: Api) -> Service:
        return self._services.setdefault(api, Service(api, self.session, self.settings))

    @property
    def access(self) -> Any:
        """What the token says."""
        plugin: Any = self.session.auth
        return plugin.get_access(self.session)

    def _sign_in(self) -> tuple[str | None, str | None]:
        with signing_in():
            return self.session.get_project_id(), self.session.get_user_id()


def _whereabouts(session: Session, settings: Settings) -> tuple[str, str]:
    """The region, and a name for it that does not depend on how the user signed in."""
    plugin: Any = session.auth
    listed = plugin.get_access(session).service_catalog.get_endpoints_data
    novas = listed(service_type=NOVA.type, region_name=settings.region).get(NOVA.type, [])
    if not novas:
        raise CloudError(Service(NOVA, session, settings).absence() or "the catalogue has no Nova")
    nova = min(novas, key=lambda endpoint: endpoint.interface != "public")
    region = str(nova.region_name or "")
    # Some catalogues end Nova's address with the project's id.
    address = re.sub(r"/v2[\d.]*(/.*)?$", "", nova.catalog_url)
    return region, f"{address} {region}".strip()
