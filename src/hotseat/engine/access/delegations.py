"""Reaches OpenStack with a user's rights: by their token now, and by a delegation later.

With a service user, a delegation is a trust, which is worth nothing without that user's password.
Without one, or where Keystone refuses the trust, it is an application credential. Where it refuses
that too, one operation runs on the caller's token. Each stack has its own, which ends with it.
"""

import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property, lru_cache, partial
from typing import Any

from keystoneauth1 import access
from keystoneauth1 import exceptions as keystone
from keystoneauth1.identity import v3
from keystoneauth1.identity.access import AccessInfoPlugin
from keystoneauth1.session import Session

from hotseat.clouds.interface import Cloud, CloudError, NoReply
from hotseat.clouds.openstack.cloud import FROM_ENVIRONMENT, OpenStackCloud
from hotseat.clouds.openstack.settings import OPTIONS, Settings
from hotseat.diagnostics import InvalidInput
from hotseat.engine.access.keyring import UNATTENDED, Delegation, Grant, Keyring, Token, keyring_of
from hotseat.store.model import Event, Stack
from hotseat.store.store import Store

SERVICE_CLOUD = "HOTSEAT_SERVICE_CLOUD"
REFUSALS = (keystone.Unauthorized, keystone.NotFound, keystone.Forbidden, keystone.BadRequest)
"""How Keystone says that a token or a delegation is no good."""
_USER_FIELDS = ("user_id", "username", "password", "user_domain_id", "user_domain_name")
_SCOPE_FIELDS = ("project_id", "project_name", "project_domain_id", "project_domain_name")
_ABOVE_MEMBERS = ("admin", "manager", "service", "load-balancer_admin")
_RETRY_SECONDS = 60
"""How long it is remembered that the service user is no admin in a project."""


def identity_url(url: str) -> str:
    return url.rstrip("/").removesuffix("/v3") + "/v3"


def session_with(plugin: Any) -> Session:
    verify = os.environ.get("OS_CACERT") or True
    return Session(plugin, verify=verify, timeout=Settings().timeout)


def access_of(session: Session) -> Any:
    plugin: Any = session.auth
    return plugin.get_access(session)


def is_admin(known: Any) -> bool:
    return "admin" in map(str.lower, known.role_names)


class Credentials:
    def __init__(self) -> None:
        self._service_cloud = os.environ.get(SERVICE_CLOUD)
        self._privileged: dict[str, tuple[float, Session | None]] = {}
        self._lock, self._anonymous = threading.Lock(), session_with(None)
        self._delegated_cloud = lru_cache(maxsize=256)(self._sign_in)

    def check_service_user(self) -> None:
        """Raises InvalidInput if one is named that cannot be used."""
        _ = self._service_user

    @cached_property
    def _service_user(self) -> dict[str, Any] | None:
        """How the service user signs in, and where if no project is named. Raises InvalidInput."""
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
        user = {name: auth[name] for name in (*_USER_FIELDS, *_SCOPE_FIELDS) if auth.get(name)}
        return user | {"auth_url": identity_url(auth["auth_url"])}

    @property
    def has_service_user(self) -> bool:
        return self._service_user is not None

    def service_roles(self, project_id: str) -> dict[str, str]:
        """By name, the ids of those that the service user has in a project."""
        if self._service_user is None:
            return {}
        try:
            known = access_of(self._as_service(project_id=project_id))
        except keystone.Unauthorized:
            return {}
        except keystone.ClientException as error:
            raise CloudError(f"the service user cannot sign in: {error}") from None
        return dict(zip(map(str.lower, known.role_names), known.role_ids, strict=True))

    def stand_in(self, project_id: str, key_owner: str | None) -> Delegation | None:
        """A trust from the service user to itself, with no more rights than a member has."""
        roles = self.service_roles(project_id)
        if not (self._service_user and "member" in roles):
            return None
        auth_url, user = self._service_user["auth_url"], str(self._service_user_id)
        lesser = [role for name, role in roles.items() if name not in _ABOVE_MEMBERS]
        try:
            made = self._trust(self._as_service(project_id=project_id), auth_url, lesser)
        except keystone.ClientException as error:
            raise CloudError(f"the service user cannot make a trust: {error}") from None
        return Delegation(auth_url, user, project_id, False, made, key_owner=key_owner)

    def _trust(self, session: Session, auth_url: str, roles: Iterable[str]) -> str:
        giver = access_of(session)
        request = {
            "trustor_user_id": giver.user_id,
            "trustee_user_id": self._service_user_id,
            "project_id": giver.project_id,
            "roles": [{"id": role} for role in roles],
            "impersonation": True,
        }
        reply = session.post(f"{auth_url}/OS-TRUST/trusts", json={"trust": request})
        return str(reply.json()["trust"]["id"])

    def session_by_token(self, auth_url: str, token: str) -> Session:
        """Raises Keystone's exceptions, or ValueError."""
        url, subject = f"{auth_url}/auth/tokens", {"X-Subject-Token": token}
        try:
            reply = self._anonymous.get(url, headers=subject | {"X-Auth-Token": token}, log=False)
        except keystone.Forbidden:
            # Any token may validate itself but one that impersonates the giver of a trust.
            if self._service_user is None:
                raise
            reply = self._service_at_home.get(url, headers=subject, log=False)
        known = access.create(body=reply.json(), auth_token=token)
        return session_with(AccessInfoPlugin(known, auth_url))

    def cloud(
        self, session: Session, project_id: str, *, is_admin: bool, key_owner: str | None = None
    ) -> Cloud:
        """The service user sees and names hosts for one who may not, if it can in their project."""
        given = {name: os.environ.get(f"HOTSEAT_{name.upper()}") for name in OPTIONS}
        settings = Settings(
            region=os.environ.get("OS_REGION_NAME") or None,
            key_owner=key_owner,
            interface=os.environ.get("OS_INTERFACE") or "public",
        ).with_options({name: text for name, text in given.items() if text})
        privileged = None if is_admin else self._service_in(project_id)
        return OpenStackCloud(FROM_ENVIRONMENT, session, privileged, settings)

    def cloud_by(self, credential: Delegation | Token) -> Cloud:
        if isinstance(credential, Delegation):
            return self._delegated_cloud(credential)
        try:
            session = self.session_by_token(credential.auth_url, credential.token)
        except REFUSALS:
            raise CloudError(
                "the token that began this operation has expired or been revoked; begin it again"
            ) from None
        except (keystone.ClientException, ValueError) as error:
            raise CloudError(f"cannot ask Keystone about the operation's token: {error}") from None
        known = access_of(session)
        return self.cloud(session, known.project_id, is_admin=is_admin(known))

    @contextmanager
    def granting(
        self, store: Store, session: Session, auth_url: str, stack: Stack, gives_goal: bool
    ) -> Iterator[Grant]:
        """Around the storing of an operation, which is to run with the session's rights."""
        caller = access_of(session)
        standing = (keyring_of(store, stack.id) or Keyring()).standing
        own = standing if standing and standing.user_id == caller.user_id else None
        roles = own and self._roles_by(own)
        if own and roles == set(caller.role_ids):
            yield Grant(own, gives_goal)
            return
        made, void = self._delegate(session, auth_url, stack), None if roles else own
        if isinstance(made, str):
            yield Grant(Token(auth_url, caller.user_id, caller.auth_token), gives_goal, void)
            self._tell_of_token(store, stack, made, caller.expires)
        else:
            try:
                yield Grant(made, gives_goal, void)
            except Exception:
                self.revoke([made])
                raise
        if void:
            _withdraw(session, void)

    def revoke(self, credentials: Iterable[Delegation | Token | None]) -> None:
        """Each deletes itself. One that cannot sign in any more is void already."""
        for delegation in (one for one in credentials if isinstance(one, Delegation)):
            with suppress(CloudError):
                _withdraw(self._session_by(delegation), delegation)

    def _tell_of_token(self, store: Store, stack: Stack, refusal: str, expires: datetime) -> None:
        said = (
            f"Keystone lets the caller delegate nothing ({refusal}), so the operation runs on "
            f"their token, which expires at {expires:%Y-%m-%d %H:%M} UTC"
        )
        if (keyring := keyring_of(store, stack.id)) and not keyring.standing:
            said += f". After it, {UNATTENDED}"
        store.add_event(stack.id, Event(time.time(), "", "CHECK_COMPLETE", said))

    def _roles_by(self, delegation: Delegation) -> set[str]:
        """Empty if it gives no token, as a trust whose giver has lost any one of them."""
        try:
            return set(access_of(self._session_by(delegation)).role_ids)
        except (*REFUSALS, CloudError):
            return set()
        except keystone.ClientException as error:
            raise CloudError(f"cannot ask Keystone about the stack's delegation: {error}") from None

    def _delegate(self, session: Session, auth_url: str, stack: Stack) -> Delegation | str:
        """Or else, why Keystone refuses."""
        caller = access_of(session)
        giving = partial(Delegation, auth_url, caller.user_id, caller.project_id, is_admin(caller))

        def trust() -> Delegation:
            return giving(self._trust(session, auth_url, caller.role_ids))

        def application_credential() -> Delegation:
            # Only an unrestricted one may delete itself, when its stack is gone.
            request = {"name": f"hotseat {stack.id} {time.time():.3f}", "unrestricted": True}
            url = f"{auth_url}/users/{caller.user_id}/application_credentials"
            reply = session.post(url, json={"application_credential": request})
            made = reply.json()["application_credential"]
            return giving(made["id"], made["secret"])

        ways = [trust, application_credential] if self._service_user else [application_credential]
        for way in ways:
            try:
                made = way()
            except (keystone.Forbidden, keystone.BadRequest, keystone.NotFound) as error:
                refusal = str(error.message).partition(" (HTTP ")[0].rstrip(".")
                continue
            except keystone.ClientException as error:
                raise CloudError(f"cannot delegate the caller's rights: {error}") from None
            if self._roles_by(made):
                return made
            _withdraw(session, made)
            refusal = "what it makes gives no token"
        return refusal

    @cached_property
    def _service_user_id(self) -> str | None:
        return self._as_service(unscoped=True).get_user_id()

    @cached_property
    def _service_at_home(self) -> Session:
        return self._as_service()

    def _as_service(self, **scope: Any) -> Session:
        if self._service_user is None:
            raise CloudError(f"the stack has a trust, but {SERVICE_CLOUD} is not set")
        user = {k: v for k, v in self._service_user.items() if not (scope and k in _SCOPE_FIELDS)}
        return session_with(v3.Password(**user, **scope))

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
        try:
            return self.cloud(
                session,
                delegation.project_id,
                is_admin=delegation.is_admin,
                key_owner=delegation.key_owner,
            )
        except CloudError as error:
            if isinstance(error, NoReply) or self._roles_by(delegation):
                raise
            raise CloudError(
                "the stack's delegation gives no token any more; an update of the stack renews it"
            ) from None

    def _service_in(self, project_id: str) -> Session | None:
        if self._service_user is None:
            return None
        with self._lock:
            until, session = self._privileged.get(project_id, (0.0, None))
            if session is None and until < time.monotonic():
                session = self._as_service(project_id=project_id)
                try:
                    session = session if is_admin(access_of(session)) else None
                except keystone.Unauthorized:
                    session = None
                except keystone.ClientException as error:
                    raise CloudError(f"the service user cannot sign in: {error}") from None
                self._privileged[project_id] = time.monotonic() + _RETRY_SECONDS, session
        return session


def _withdraw(session: Session, delegation: Delegation) -> None:
    with suppress(keystone.ClientException):
        session.delete(delegation.url)
