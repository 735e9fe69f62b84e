"""Raw calls to one service: its endpoint, microversion, timeouts, retries and pages."""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, TypedDict, TypeVar, Unpack
from urllib.parse import parse_qs, quote, unquote, urlsplit

from keystoneauth1 import exceptions as keystone
from keystoneauth1.session import Session
from requests import Response

from hotseat.clouds.interface import Busy, CloudError, NoReply, NotFound
from hotseat.clouds.openstack.faults import fault
from hotseat.clouds.openstack.retries import persist, signing_in
from hotseat.clouds.openstack.settings import Settings

Version: TypeAlias = tuple[int, int]
Query: TypeAlias = Mapping[str, Any]

T = TypeVar("T")
_RESTARTS = 3


@dataclass(frozen=True, slots=True)
class Api:
    name: str
    type: str
    """As in the catalogue."""
    root: str = ""
    """The major version's path, which catalogues often leave out."""
    speaks: Version | None = None
    """The microversion that is asked for, unless the cloud is older."""
    header: str = ""
    """What the service calls itself in the microversion header."""


NOVA = Api("Nova", "compute", speaks=(2, 74), header="compute")
PLACEMENT = Api("Placement", "placement", speaks=(1, 29), header="placement")
CINDER = Api("Cinder", "block-storage", speaks=(3, 47), header="volume")
NEUTRON = Api("Neutron", "network", "/v2.0")
GLANCE = Api("Glance", "image", "/v2")
OCTAVIA = Api("Octavia", "load-balancer", "/v2")
AODH = Api("Aodh", "alarming", "/v2")
HEAT = Api("Heat", "orchestration")
KEYSTONE = Api("Keystone", "identity", "/v3")
BARBICAN = Api("Barbican", "key-manager", "/v1")
DESIGNATE = Api("Designate", "dns", "/v2")
SWIFT = Api("Swift", "object-store")
MANILA = Api("Manila", "shared-file-system", speaks=(2, 44), header="share")
APIS = {
    api.name.lower(): api
    for api in (
        *(NOVA, PLACEMENT, CINDER, NEUTRON, GLANCE, OCTAVIA, AODH, HEAT, KEYSTONE),
        *(BARBICAN, DESIGNATE, SWIFT, MANILA),
    )
}
_OWN_VERSION_HEADER = {
    NOVA: "X-OpenStack-Nova-API-Version",
    MANILA: "X-OpenStack-Manila-API-Version",
}
"""Manila knows no other, and nor does Nova before 2.27."""
_LISTED_BY_TOKEN = {(NOVA, "servers"), *((CINDER, k) for k in ("volumes", "snapshots", "backups"))}
"""Even for an admin, these listings are of the token's project unless they name another."""


def api_of(service: str) -> Api:
    """A plug-in names any other service by its type."""
    return APIS.get(service) or Api(service, service)


def path(*segments: str) -> str:
    """A path in which a name or an id, whatever it holds, stays one segment."""
    if odd := [segment for segment in segments if segment in ("", ".", "..")]:
        raise NotFound(f"nothing has the id {odd[0]!r}")
    return "".join(f"/{quote(segment, safe='')}" for segment in segments)


class Options(TypedDict, total=False):
    query: Query | None
    headers: Mapping[str, str]
    version: Version | None
    repeatable: bool
    """By default, all but a POST is taken to be safe to repeat."""
    any_404: bool
    """Otherwise a 404 is an outage, unless the service says which object it misses."""


class Service:
    """Safe to share between threads. It asks nothing of the cloud until it is used."""

    def __init__(self, api: Api, session: Session, settings: Settings) -> None:
        self.api = api
        self._session = session
        self._settings = settings
        self._negotiating = threading.Lock()
        self._newest: Version | None = None
        self._extensions: dict[str, bool] = {}

    @cached_property
    def endpoint(self) -> str | None:
        """None if the cloud has no such service."""
        url = self._settings.endpoints.get(self.api.type) or self._listed_in(self._settings.region)
        if not url and self.api is KEYSTONE:  # It serves every region, and may be listed in one.
            url = self._listed_in(None)
        if not url:
            return None
        url = url.rstrip("/")
        return url if re.search(r"/v\d[\d.]*$", url) else url + self.api.root

    def _listed_in(self, region: str | None) -> str | None:
        try:
            return self._session.get_endpoint(
                service_type=self.api.type,
                interface=self._settings.interface,
                region_name=region,
                skip_discovery=True,
            )
        except keystone.EndpointNotFound:
            return None
        except keystone.ClientException as error:
            raise CloudError(f"cannot look up {self.api.name}: {error}") from None

    def absence(self, extension: str = "") -> str | None:
        """Why the cloud lacks the service, or this extension of it."""
        if not self.endpoint:
            region = f" in the region {self._settings.region}" if self._settings.region else ""
            return f"the cloud's catalogue has no {self.api.name} ({self.api.type}){region}"
        if extension and not self._has(extension):
            return f"this cloud's {self.api.name} does not have the {extension} extension"
        return None

    def _has(self, extension: str) -> bool:
        if extension not in self._extensions:
            try:
                self.get(path("extensions", extension))
                self._extensions[extension] = True
            except NotFound:
                self._extensions[extension] = False
        return self._extensions[extension]

    @property
    def newest(self) -> Version:
        """The latest microversion that the cloud has."""
        with self._negotiating:
            if self._newest is None:
                self._newest = self._discover()
            return self._newest

    def too_old_for(self, what: str, needed: Version) -> str | None:
        if self.newest >= needed:
            return None
        return (
            f"{what} needs {self.api.name} API {_dotted(needed)}, "
            f"and this cloud has {_dotted(self.newest)}"
        )

    def require(self, what: str, needed: Version) -> None:
        if reason := self.too_old_for(what, needed):
            raise CloudError(reason)

    def get(self, where: str, query: Query | None = None) -> Any:
        return self.call("GET", where, query=query)

    def call(self, method: str, where: str, body: Any = None, **options: Unpack[Options]) -> Any:
        """The reply's JSON, if any."""
        return self._request(method, where, body, options, self._decoded)

    def exchange(
        self, method: str, where: str, body: Any = None, **options: Unpack[Options]
    ) -> Response:
        """For a reply that is no JSON."""
        return self._request(method, where, body, options, lambda reply: reply)

    def _request(
        self, method: str, where: str, body: Any, options: Options, read: Callable[[Response], T]
    ) -> T:
        headers, query = dict(options.get("headers", {})), options.get("query")
        if wanted := options.get("version") or self.api.speaks:
            spoken = _dotted(min(wanted, self.newest))
            headers["OpenStack-API-Version"] = f"{self.api.header} {spoken}"
            if own := _OWN_VERSION_HEADER.get(self.api):
                headers[own] = spoken
        repeatable = options.get("repeatable", method != "POST")
        sought = _ids_in(where, query or {}) if method in ("GET", "DELETE") else None
        content, any_404 = {"json": body, "params": query}, options.get("any_404", False)
        url = self._url() + where
        return self._send(method, url, repeatable, headers, content, sought, read, any_404=any_404)

    def probe(self, method: str, where: str, body: Any = None, *, beside: str) -> Any:
        """The reply of a route that the cloud may lack or hide, or None if it does.

        An outage looks the same, so a 404 counts only if it comes again once `beside` has answered.
        """
        for is_first in (True, False):
            with suppress(NotFound):
                return self.call(method, where, body, any_404=True) or {}
            if is_first:
                self.get(beside)
        return None

    def pages(
        self, where: str, key: str, query: Query | None = None, version: Version | None = None
    ) -> list[dict[str, Any]]:
        """Every item of a listing.

        Only the marker is taken from a `next` link. Behind a proxy its host is often wrong, and
        the user's token must go nowhere but to the catalogue's endpoint.
        """
        items: list[dict[str, Any]] = []
        markers: list[str] = []
        restarts = 0
        if (project := self._settings.project_id) and (self.api, key) in _LISTED_BY_TOKEN:
            query = {"all_tenants": 1, "project_id": project, **(query or {})}
        while True:
            try:
                asked = {**(query or {}), "marker": markers[-1] if markers else None}
                page = self.call("GET", where, query=asked, version=version)
            except NotFound:
                if not markers:
                    raise
                # The object that the marker names has been deleted since the last page.
                if (restarts := restarts + 1) > _RESTARTS:
                    raise Busy(f"{self.api.name}'s {key} change too fast to be listed") from None
                items, markers = [], []
                continue
            items += page[key]
            marker = _next_marker(page)
            # A page can be empty and not the last: Neutron applies its policy after paging.
            if marker is None:
                return items
            if marker in markers:
                raise CloudError(f"{self.api.name} sends the same page of {key} again and again")
            markers.append(marker)

    def _url(self) -> str:
        if self.endpoint is None:
            raise CloudError(self.absence())
        return self.endpoint

    def _discover(self) -> Version:
        assert self.api.speaks
        major = self.api.speaks[0]
        # The versions are listed above the major version and the project's id.
        base = re.fullmatch(r"(.*?)(/v\d[\d.]*(/[^/]+)?)?", self._url())
        assert base
        own = self.api is NOVA and base[2]  # Nova's own root is all that some proxies pass on.
        url = base[0].removesuffix(base[3] or "") if own else base[1]
        document = self._send("GET", f"{url}/", True, {}, {}, (), self._decoded)
        offered = [
            entry.get("max_version") or entry.get("version") or ""
            for entry in document.get("versions") or [document.get("version", {})]
        ]
        minors = [int(text.partition(".")[2]) for text in offered if text.startswith(f"{major}.")]
        return major, max(minors, default=1 if self.api is NOVA else 0)

    def _send(
        self,
        method: str,
        url: str,
        repeatable: bool,
        headers: dict[str, str],
        content: dict[str, Any],
        sought: Sequence[str] | None,
        read: Callable[[Response], T],
        *,
        any_404: bool = False,
    ) -> T:
        def attempt() -> T:
            with signing_in():  # The token may have run out, and then nothing has been sent.
                self._session.get_auth_headers()
            reply = self._once(method, url, headers, content)
            if reply.status_code == 404 and any_404:
                raise NotFound(f"{self.api.name} has no {url}")
            if reply.status_code >= 400:
                raise fault(self.api.name, reply.status_code, reply.text, reply.headers, sought)
            return read(reply)

        return persist(attempt, self._settings.pauses, repeatable=repeatable)

    def _once(
        self, method: str, url: str, headers: dict[str, str], content: dict[str, Any]
    ) -> Response:
        try:
            return self._session.request(
                url,
                method,
                headers={"Accept": "application/json", **headers},
                user_agent="hotseat",
                timeout=self._settings.timeout,
                raise_exc=False,
                log=False,
                **content,
            )
        except keystone.SSLError as error:
            raise NoReply(f"no secure connection to {self.api.name}: {error}") from None
        except keystone.ConnectTimeout:  # Also raised when the request was sent long ago.
            seconds = f"{self._settings.timeout:g}"
            raise NoReply(f"{self.api.name} did not answer within {seconds} s") from None
        except (keystone.ConnectionError, keystone.HttpServerError) as error:
            raise NoReply(f"no answer from {self.api.name}: {error}") from None
        except keystone.ClientException as error:
            raise CloudError(f"cannot sign in to call {self.api.name}: {error}") from None

    def _decoded(self, reply: Response) -> Any:
        if not reply.content.strip() and reply.request.method != "GET":
            return None
        try:
            return reply.json()
        except ValueError:
            # Cinder accepts some actions with a page of text.
            if reply.status_code == 202 and self.api is CINDER:
                return None
            raise NoReply(f"{self.api.name} sent a reply that is not JSON") from None


def _ids_in(where: str, query: Query) -> list[str]:
    """Paths alternate between collections and ids. A listing has only its parent and marker."""
    if "marker" in query:
        where = where.removesuffix("/detail")
    segments = re.sub(r"^/(lbaas|qos|sfc|metering)\b(?=/)", "", urlsplit(where).path).split("/")
    ids = [unquote(segment) for segment in segments[2::2]]
    return [*ids, query["marker"]] if query.get("marker") else ids


def _dotted(version: Version) -> str:
    return "{}.{}".format(*version)


def _next_marker(page: Mapping[str, Any]) -> str | None:
    # Mostly the links are named after the listing, but Cinder has `volume_type_links`.
    offered = (link for key in page if key.endswith("_links") for link in page[key] or ())
    links = [link["href"] for link in offered if link["rel"] == "next"]
    own = page.get("links")  # As Designate and Keystone have them.
    link: str = links[0] if links else (own if isinstance(own, dict) else page).get("next") or ""
    markers = parse_qs(urlsplit(link).query).get("marker")
    return markers[-1] if markers else None
