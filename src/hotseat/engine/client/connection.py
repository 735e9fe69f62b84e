"""HTTP to a server: greeting it, signing in, trying again, and saying what went wrong."""

import json
import os
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from http import HTTPStatus
from http.client import HTTPException
from typing import TYPE_CHECKING, Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import HTTPSHandler, OpenerDirector, ProxyHandler, Request, build_opener

import msgspec

from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.client.sign_in import (
    is_loopback,
    keystone_session,
    keystone_token,
    servers_token,
)
from hotseat.engine.client.wire import PREFIX, Greeting, Reply, SignIn, own_version
from hotseat.engine.fetching import NoRedirects

if TYPE_CHECKING:
    from keystoneauth1.session import Session

PATIENCE_SECONDS = 90.0
"""For how long a server that has answered before may be away."""
_BRIEF_SECONDS = 20.0
"""For a request that needs no search."""
_LONG_SECONDS = 900.0
_HURRIED_SECONDS = 2.0
_PASSING = (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)


class Away(CannotProceed):
    """It may pass."""

    def __init__(self, message: str, *, may_have_acted: bool) -> None:
        super().__init__(message)
        self.may_have_acted = may_have_acted


class _NotSignedIn(CannotProceed):
    pass


class Connection:
    def __init__(self, url: str, cloud: str | None, tell: Callable[[str], None] | None) -> None:
        """`cloud` is the entry of clouds.yaml with which to sign in, if there is a Keystone.

        It will `tell` why it waits. With nobody to tell, it waits only briefly, and tries once.
        """
        self.url, self._cloud, self._tell = _checked(url), cloud, tell

    @cached_property
    def sign_in(self) -> str:
        """How the server wants it done. Nobody waits for one that has never answered."""
        session, is_named = None, self._cloud or {"OS_CLOUD", "OS_AUTH_URL"} & os.environ.keys()
        if is_named and self.url.startswith("https:"):
            with suppress(InvalidInput, CannotProceed):  # It may prove to be of no concern.
                session = self._session
        document = self._exchange(self._opener_for(session), Request(self.url + PREFIX), True)
        greeting = self._parsed(document, Greeting)
        if greeting.version != own_version():
            versions = f"is hotseat {greeting.version}, and this is {own_version()}"
            raise CannotProceed(f"the server at {self.url} {versions}; install the same version")
        return str(greeting.sign_in)

    def token(self) -> str | None:
        if self.sign_in == SignIn.KEYSTONE:
            return keystone_token(self._session)
        return servers_token(self.url) if self.sign_in == SignIn.TOKEN else None

    def post(self, path: str, body: str, *, is_repeatable: bool, is_brief: bool) -> Reply:
        """What is not repeatable is sent again only if the server is known not to have acted."""
        opener, pause, deadline = self._opener, 0.05, None
        may_renew = self.sign_in == SignIn.KEYSTONE
        while True:
            request = Request(self.url + path, body.encode(), {"Content-Type": "application/json"})
            if token := self.token():
                request.add_unredirected_header("X-Auth-Token", token)
            try:
                reply: Reply = self._parsed(self._exchange(opener, request, is_brief), Reply)
                return reply
            except _NotSignedIn:
                if not may_renew:
                    raise
                may_renew = False
                self._session.invalidate()
            except Away as away:
                if away.may_have_acted and not is_repeatable:
                    raise CannotProceed(
                        f"{away}; it may have begun the work all the same"
                    ) from None
                if self._tell is None or (deadline and time.monotonic() > deadline):
                    raise
                if deadline is None:
                    deadline = time.monotonic() + PATIENCE_SECONDS
                    self._tell(f"{away}; trying again for {PATIENCE_SECONDS:g} s")
                time.sleep(pause := min(2 * pause, 2))

    @cached_property
    def _session(self) -> "Session":
        return keystone_session(self._cloud, _BRIEF_SECONDS if self._tell else _HURRIED_SECONDS)

    @cached_property
    def _opener(self) -> OpenerDirector:
        return self._opener_for(self._session if self.sign_in == SignIn.KEYSTONE else None)

    def _opener_for(self, session: "Session | None") -> OpenerDirector:
        handlers: list[Any] = [NoRedirects()]
        if is_loopback(urlsplit(self.url).hostname or ""):
            handlers.append(ProxyHandler({}))
        if self.url.startswith("https:"):
            handlers.append(HTTPSHandler(context=_tls(session.verify if session else True)))
        return build_opener(*handlers)

    def _exchange(self, opener: OpenerDirector, request: Request, is_brief: bool) -> Any:
        seconds = _BRIEF_SECONDS if is_brief else _LONG_SECONDS
        try:
            try:
                reply = opener.open(request, timeout=seconds if self._tell else _HURRIED_SECONDS)
            except HTTPError as refusal:
                reply = refusal
            with reply:
                status, data = reply.status, reply.read()
        except (OSError, HTTPException, ValueError) as error:
            raise self._unreached(error.reason if isinstance(error, URLError) else error) from None
        try:
            document = json.loads(data)
        except (ValueError, RecursionError):
            document = None
        if status in (HTTPStatus.OK, HTTPStatus.UNPROCESSABLE_ENTITY):
            return document
        raise self._refused(status, document)

    def _parsed(self, document: object, form: type) -> Any:
        try:
            return msgspec.convert(document, form)
        except msgspec.ValidationError:
            raise CannotProceed(
                f"what answers at {self.url} is no hotseat of this version"
            ) from None

    def _unreached(self, cause: object) -> CannotProceed:
        if isinstance(cause, ssl.SSLCertVerificationError):
            why = f"{cause.verify_message}; OS_CACERT names the certificates to trust"
            return CannotProceed(f"cannot trust the server at {self.url}: {why}")
        message = (
            f"cannot reach the server at {self.url}: {getattr(cause, 'strerror', None) or cause}"
        )
        return Away(message, may_have_acted=not isinstance(cause, ConnectionRefusedError))

    def _refused(self, status: int, document: Any) -> Exception:
        try:
            message = f"the server at {self.url} refuses: {document['error']['message']}"
        except (LookupError, TypeError):
            message = f"{self.url} answers with the status {status}, and not as hotseat does"
        match status:
            case HTTPStatus.NOT_FOUND:
                return CannotProceed(f"what answers at {self.url} is no hotseat of this version")
            case HTTPStatus.UNAUTHORIZED:
                return _NotSignedIn(f"the server at {self.url} does not accept the token")
            case HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
                return InvalidInput.because(message)
            case _ if status in (HTTPStatus.TOO_MANY_REQUESTS, *_PASSING):
                return Away(message, may_have_acted=status in _PASSING)
        return CannotProceed(message)


def _checked(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        is_plain = not (parts.query or parts.fragment or "@" in parts.netloc or parts.port == 0)
        if url.startswith(("http://", "https://")) and parts.hostname and is_plain:
            return url.rstrip("/")
    hint = "HOTSEAT_SERVER or --server takes one such as https://hotseat.example:8004"
    raise InvalidInput.because("the server's name is no plain HTTP URL", hint=hint)


def _tls(verify: bool | str | None) -> ssl.SSLContext:
    """As in clouds.yaml, `verify` may name a file of certificates."""
    file = verify if isinstance(verify, str) else os.environ.get("OS_CACERT") or None
    try:
        context = ssl.create_default_context(cafile=file)
    except OSError as error:
        raise InvalidInput.because(
            f"cannot read certificates from {file}: {error.strerror}"
        ) from None
    if verify is False:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
