"""Who is signed in, and the services as they see them."""

from keystoneauth1 import exceptions as keystone
from keystoneauth1.session import Session

from hotseat.clouds.interface import CloudError
from hotseat.clouds.openstack.service import Api, Service
from hotseat.clouds.openstack.settings import Settings


class Account:
    def __init__(self, session: Session, settings: Settings) -> None:
        self.settings = settings
        self._session = session
        self._services: dict[Api, Service] = {}
        try:
            project_id, self.user_id = session.get_project_id(), session.get_user_id()
        except keystone.ClientException as error:
            raise CloudError(f"cannot sign in: {error}") from None
        if not project_id:
            raise CloudError("the credentials name no project; set project_name or project_id")
        self.project_id = project_id

    def service(self, api: Api) -> Service:
        return self._services.setdefault(api, Service(api, self._session, self.settings))
