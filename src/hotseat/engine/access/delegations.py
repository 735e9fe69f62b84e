"""Reaches OpenStack with a user's rights: by their token now, and by a delegation later.

With a service user, a delegation is a trust, which is worth nothing without that user's password.
Without one, it is an application credential. Each stack has its own, which ends with the stack.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Any

from keystoneauth1 import exceptions as keystone
from keystoneauth1.identity import v3
from keystoneauth1.session import Session

from hotseat.clouds.interface import Cloud, CloudError
from hotseat.clouds.openstack.cloud import FROM_ENVIRONMENT, OpenStackCloud
from hotseat.clouds.openstack.settings import OPTIONS, Settings
from hotseat.diagnostics import InvalidInput
from hotseat.store.model import DELEGATIONS, Stack
from hotseat.store.store import Store

SERVICE_CLOUD = "HOTSEAT_SERVICE_CLOUD"
_USER_FIELDS = ("user_id", "username", "password", "user_domain_id", "user_domain_name")
_RETRY_SECONDS = 60
"""How long it is remembered that the service user has no role in a project."""


def identity_url(url: str) -> str:
    return url.rstrip("/").removesuffix("/v3") + "/v3"


def session_with(plugin: Any) -> Session:
    verify = os.environ.get("OS_CACERT") or True
    return Session(plugin, verify=verify, timeout=Settings().timeout)


@dataclass(frozen=True, slots=True)
class Delegation:
    auth_url: str
    user_id: str
    project_id: str
    is_admin: bool
    id: str
    secret: str | None = None
    """Only an application credential has one."""

    @property
    def url(self) -> str:
        if self.secret is None:
            return f"{self.auth_url}/OS-TRUST/trusts/{self.id}"
        return f"{self.auth_url}/users/{self.user_id}/application_credentials/{self.id}"


class Credentials:
    def __init__(self, store: Store) -> None:
        self._store, self._service_cloud = store, os.environ.get(SERVICE_CLOUD)
        self._privileged: dict[str, tuple[float, Session | None]] = {}
        self._lock = threading.Lock()
        self._delegated_cloud = lru_cache(maxsize=256)(self._sign_in)

    def check_service_user(self) -> None:
        """Raises InvalidInput if one is named that cannot be used."""
        _ = self._service_user

    @cached_property
    def _service_user(self) -> dict[str, Any] | None:
        """How the service user signs in, without a scope. Raises InvalidInput."""
        if not self._service_cloud:
            return None
        from openstack.config import OpenStackConfig
        from openstack.exceptions import SDKException

        try:
            auth = OpenStackConfig().get_one(self._service_cloud).config["auth"]
        except (SDKException, keystone.ClientException) as error:
            raise InvalidInput.because(f"{SERVICE_CLOUD}: {error}") from None
        if not auth.get("password"):
            raise InvalidInput.because(f"{SERVICE_CLOUD} must name a cloud that has a password")
        user = {name: auth[name] for name in _USER_FIELDS if auth.get(name)}
        return user | {"auth_url": identity_url(auth["auth_url"])}

    def cloud(self, session: Session, project_id: str, *, is_admin: bool) -> Cloud:
        """The service user sees and names hosts for one who may not, if it can in their project."""
        given = {name: os.environ.get(f"HOTSEAT_{name.upper()}") for name in OPTIONS}
        settings = Settings(
            region=os.environ.get("OS_REGION_NAME") or None,
            interface=os.environ.get("OS_INTERFACE") or "public",
        ).with_options({name: text for name, text in given.items() if text})
        privileged = None if is_admin else self._service_in(project_id)
        return OpenStackCloud(FROM_ENVIRONMENT, session, privileged, settings)

    def cloud_by(self, stored: list[dict[str, Any]]) -> Cloud:
        """By the newest of a stack's delegations."""
        return self._delegated_cloud(Delegation(**stored[-1]))

    @contextmanager
    def delegating(self, session: Session, auth_url: str, stack: Stack) -> Iterator[None]:
        """Around the storing of an operation: it will run with the rights of the session's user."""
        stored = self._store.entries(DELEGATIONS, stack.id).get(stack.id, [])
        if stored and _still_serves(Delegation(**stored[-1]), session):
            yield
            return
        made = asdict(self._delegate(session, auth_url, stack))
        try:
            # The earlier ones stay until the stack goes, since a running operation may hold one.
            self._store.put_entry(DELEGATIONS, stack.id, [*stored, made], stack.id)
            yield
        except Exception:
            self._store.put_entry(DELEGATIONS, stack.id, stored or None, stack.id)
            self.revoke([made])
            raise

    def revoke(self, stored: list[dict[str, Any]]) -> None:
        """Each deletes itself. One that cannot sign in any more is void already."""
        for delegation in (Delegation(**one) for one in stored):
            with suppress(keystone.ClientException, CloudError):
                self._session_by(delegation).delete(delegation.url)

    def _delegate(self, session: Session, auth_url: str, stack: Stack) -> Delegation:
        plugin: Any = session.auth
        access = plugin.get_access(session)
        who = auth_url, access.user_id, access.project_id, "admin" in access.role_names
        try:
            if self._service_user is None:
                # Only an unrestricted one may delete itself, when its stack is gone.
                request = {"name": f"hotseat {stack.id} {time.time():.3f}", "unrestricted": True}
                url = f"{auth_url}/users/{access.user_id}/application_credentials"
                reply = session.post(url, json={"application_credential": request})
                made = reply.json()["application_credential"]
                return Delegation(*who, made["id"], made["secret"])
            trust = {
                "trustor_user_id": access.user_id,
                "trustee_user_id": self._service_user_id,
                "project_id": access.project_id,
                "roles": [{"id": role} for role in access.role_ids],
                "impersonation": True,
            }
            reply = session.post(f"{auth_url}/OS-TRUST/trusts", json={"trust": trust})
            return Delegation(*who, reply.json()["trust"]["id"])
        except (keystone.Forbidden, keystone.BadRequest) as error:
            message = f"Keystone does not let this token delegate its rights: {error.message}"
            raise InvalidInput.because(message) from None
        except keystone.ClientException as error:
            raise CloudError(f"cannot delegate the caller's rights: {error}") from None

    @cached_property
    def _service_user_id(self) -> str | None:
        return self._as_service(unscoped=True).get_user_id()

    def _as_service(self, **scope: Any) -> Session:
        if self._service_user is None:
            raise CloudError(f"the stack has a trust, but {SERVICE_CLOUD} is not set")
        return session_with(v3.Password(**self._service_user, **scope))

    def _session_by(self, delegation: Delegation) -> Session:
        if delegation.secret is None:
            return self._as_service(trust_id=delegation.id)
        plugin = v3.ApplicationCredential(
            delegation.auth_url,
            application_credential_id=delegation.id,
            application_credential_secret=delegation.secret,
        )
        return session_with(plugin)

    def _sign_in(self, delegation: Delegation) -> Cloud:
        session = self._session_by(delegation)
        return self.cloud(session, delegation.project_id, is_admin=delegation.is_admin)

    def _service_in(self, project_id: str) -> Session | None:
        if self._service_user is None:
            return None
        with self._lock:
            until, session = self._privileged.get(project_id, (0.0, None))
            if session is None and until < time.monotonic():
                session = self._as_service(project_id=project_id)
                try:
                    session.get_token()
                except keystone.Unauthorized:
                    session = None
                except keystone.ClientException as error:
                    raise CloudError(f"the service user cannot sign in: {error}") from None
                self._privileged[project_id] = time.monotonic() + _RETRY_SECONDS, session
        return session


def _still_serves(delegation: Delegation, session: Session) -> bool:
    if delegation.user_id != session.get_user_id():
        return False
    try:
        session.get(delegation.url)
    except keystone.NotFound:
        return False
    except keystone.ClientException as error:
        raise CloudError(f"cannot ask Keystone about the stack's delegation: {error}") from None
    return True
