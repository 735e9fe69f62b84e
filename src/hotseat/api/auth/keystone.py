"""Knows a caller by their Keystone token."""

import time
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache, lru_cache

from keystoneauth1 import exceptions as keystone
from keystoneauth1.session import Session

from hotseat.api.auth.caller import Caller
from hotseat.api.errors import Forbidden, Unauthorized, Unavailable
from hotseat.clouds.interface import Cloud
from hotseat.engine.access.delegations import (
    REFUSALS,
    access_of,
    identity_url,
)
from hotseat.engine.access.keyring import Grant
from hotseat.engine.access.tenants import Tenants
from hotseat.store.model import LOCAL, Stack
from hotseat.worker.logs import log

TRUSTED_SECONDS = 2
"""A revoked token works for at most this long."""
_WRITERS = frozenset({"admin", "manager", "member", "_member_"})
_LONGEST_TOKEN = 8192


class Keystone:
    def __init__(self, url: str, tenants: Tenants) -> None:
        self._url, self._tenants = identity_url(url), tenants
        self._recent = lru_cache(maxsize=1024)(self._validate)
        tenants.credentials.check_service_user()  # A mistake should stop the server at once.

    def identify(self, token: str | None, project: str | None) -> Caller:
        if not token or len(token) > _LONGEST_TOKEN or not token.isascii():
            raise Unauthorized("send a Keystone token in the header X-Auth-Token")
        caller = self._recent(token, time.monotonic() // TRUSTED_SECONDS)
        if project not in (None, caller.project):
            raise Forbidden("the token is for another project")
        return caller

    def _validate(self, token: str, period: float) -> Caller:
        try:
            session = self._tenants.credentials.session_by_token(self._url, token)
        except keystone.Forbidden:
            raise Forbidden(
                "Keystone does not let this token validate itself; for tokens by a trust, "
                "the operator must give hotseat a service user with the role service"
            ) from None
        except REFUSALS:
            raise Unauthorized("Keystone does not accept the token") from None
        except (keystone.ClientException, ValueError) as error:
            log.error("Keystone at %s failed: %s", self._url, error)
            raise Unavailable("Keystone cannot be asked about the token") from None
        return self._caller(session)

    def _caller(self, session: Session) -> Caller:
        known = access_of(session)
        project, roles = known.project_id, {name.lower() for name in known.role_names or ()}
        if project in (None, LOCAL):
            raise Forbidden("the token must be scoped to a project")
        if roles.isdisjoint({"reader", *_WRITERS}):
            raise Forbidden("the token needs the role reader, member or admin")
        credentials, is_admin = self._tenants.credentials, "admin" in roles

        @cache
        def connect(name: str) -> Cloud:
            """Never an entry of the server's own clouds.yaml, whatever the name."""
            if name == LOCAL:
                return self._tenants.shared.local_cloud(project)
            return credentials.cloud(session, project, is_admin=is_admin)

        def granting(stack: Stack, gives_goal: bool) -> AbstractContextManager[Grant | None]:
            if stack.cloud == LOCAL:
                return nullcontext()
            return credentials.granting(self._tenants.store, session, self._url, stack, gives_goal)

        def renew(token: str) -> None:
            if token != access_of(session).auth_token:
                with suppress(keystone.ClientException, ValueError):  # The old one may yet do.
                    session.auth = credentials.session_by_token(self._url, token).auth

        return Caller(
            project=project,
            project_name=known.project_name,
            user=known.username,
            user_id=known.user_id,
            may_write=not roles.isdisjoint(_WRITERS),
            is_admin=is_admin,
            connect=connect,
            granting=granting,
            renew=renew,
        )
