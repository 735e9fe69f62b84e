"""Knows a caller by their Keystone token."""

import time
from contextlib import AbstractContextManager, nullcontext
from functools import cache, lru_cache
from typing import Any

from keystoneauth1 import access
from keystoneauth1 import exceptions as keystone
from keystoneauth1.identity.access import AccessInfoPlugin

from hotseat.api.auth.caller import Caller
from hotseat.api.errors import Forbidden, Unauthorized, Unavailable
from hotseat.clouds.interface import Cloud
from hotseat.engine.access.delegations import identity_url, session_with
from hotseat.engine.access.tenants import Tenants
from hotseat.store.model import LOCAL, Stack
from hotseat.worker.logs import log

TRUSTED_SECONDS = 2
"""A revoked token works for at most this long."""
_WRITERS = frozenset({"admin", "manager", "member", "_member_"})
_LONGEST_TOKEN = 8192


class Keystone:
    """A token may validate itself, so this needs no credential of its own."""

    def __init__(self, url: str, tenants: Tenants) -> None:
        self._url, self._tenants = identity_url(url), tenants
        self._session = session_with(None)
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
        headers = {"X-Auth-Token": token, "X-Subject-Token": token}
        try:
            reply = self._session.get(f"{self._url}/auth/tokens", headers=headers, log=False)
            known = access.create(body=reply.json(), auth_token=token)
        except (keystone.Unauthorized, keystone.NotFound, keystone.Forbidden, keystone.BadRequest):
            raise Unauthorized("Keystone does not accept the token") from None
        except (keystone.ClientException, ValueError) as error:
            log.error("Keystone at %s failed: %s", self._url, error)
            raise Unavailable("Keystone cannot be asked about the token") from None
        return self._caller(known)

    def _caller(self, known: Any) -> Caller:
        project, roles = known.project_id, {name.lower() for name in known.role_names or ()}
        if project in (None, LOCAL):
            raise Forbidden("the token must be scoped to a project")
        if roles.isdisjoint({"reader", *_WRITERS}):
            raise Forbidden("the token needs the role reader, member or admin")
        session = session_with(AccessInfoPlugin(known, self._url))
        credentials, is_admin = self._tenants.credentials, "admin" in roles

        @cache
        def connect(name: str) -> Cloud:
            """Never an entry of the server's own clouds.yaml, whatever the name."""
            if name == LOCAL:
                return self._tenants.shared.local_cloud(project)
            return credentials.cloud(session, project, is_admin=is_admin)

        def delegating(stack: Stack) -> AbstractContextManager[object]:
            if stack.cloud == LOCAL:
                return nullcontext()
            return credentials.delegating(session, self._url, stack)

        return Caller(
            project=project,
            user=known.username,
            may_write=not roles.isdisjoint(_WRITERS),
            is_admin=is_admin,
            connect=connect,
            delegating=delegating,
        )
