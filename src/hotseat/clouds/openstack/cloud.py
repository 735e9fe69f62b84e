"""The cloud interface over OpenStack's APIs, and how to connect to one by name."""

import os
from collections import abc
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from keystoneauth1.exceptions import ClientException
from keystoneauth1.session import Session, TCPKeepAliveAdapter
from yaml import YAMLError

from hotseat.clouds.checkup import Observation
from hotseat.clouds.interface import (
    Administration,
    Busy,
    CloudError,
    CloudObject,
    CloudUsage,
    Label,
    Labelled,
    NoReply,
    NotFound,
    Spec,
)
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack import compute, images, network, servers
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.administration import OpenStackAdministration
from hotseat.clouds.openstack.collection import Collection
from hotseat.clouds.openstack.faults import Forbidden
from hotseat.clouds.openstack.hardware import topology_of
from hotseat.clouds.openstack.labelling import Labelling
from hotseat.clouds.openstack.nodes import compute_services
from hotseat.clouds.openstack.octavia.piece import Piece
from hotseat.clouds.openstack.octavia.providers import Providers
from hotseat.clouds.openstack.registry import collection_type
from hotseat.clouds.openstack.service import APIS, CINDER, NOVA, PLACEMENT
from hotseat.clouds.openstack.settings import OPTIONS, Settings
from hotseat.clouds.openstack.survey import take_survey
from hotseat.inventory.model import Inventory

if TYPE_CHECKING:
    from openstack.config.cloud_region import CloudRegion

FROM_ENVIRONMENT = "openstack"


class OpenStackCloud:
    """One project in one region.

    `privileged` is a second session, with the right to see and name hosts. It reads the
    inventory, and pins and moves this project's servers; all else is done with `session`. Nova
    boots a server into the project of the token, so both must be scoped to the same project.
    """

    def __init__(
        self,
        name: str,
        session: Session,
        privileged: Session | None = None,
        settings: Settings | None = None,
        settings_in: abc.Callable[[str], Settings | None] = lambda region: None,
    ) -> None:
        self.name = name
        self.settings = settings or Settings()
        self.calls_at_once = self.settings.calls_at_once
        self.poll_seconds = self.settings.poll_seconds
        self._session, self._privileged, self._settings_in = session, privileged, settings_in
        self.account = Account(session, self.settings)
        self.project_id = self.account.project_id
        self._operator = Account(privileged, self.settings) if privileged else self.account
        self._servers = servers.Servers(self.account, self._operator)
        self._collections: dict[Kind, Collection] = {Kind.SERVER: self._servers}
        self._security_groups = network.SecurityGroups(self.account, self._operator)
        self._providers = Providers(self.account)
        self.site = self.account.site
        self.region: str | None = self.account.region
        self._regions: dict[str, OpenStackCloud] = {}

    def other_regions(self) -> abc.Collection[str]:
        return self.account.regions() - {self.region}

    def in_region(self, name: str | None) -> "OpenStackCloud":
        if name is None:
            return self
        if name not in self._regions:
            settings = self.settings.for_region(name, self._settings_in(name))
            cloud = OpenStackCloud(self.name, self._session, self._privileged, settings)
            self._regions.setdefault(name, cloud)
        return self._regions[name]

    def borrows_a_field(self, kind: Kind) -> bool:
        return self._of(kind).settles

    def inventory(self) -> Inventory:
        return self.survey().inventory

    def survey(self, singled_out: abc.Collection[str] | None = None) -> CloudUsage:
        return take_survey(self._servers, sees_hosts=self._why_no_hosts is None)

    def administration(self) -> Administration:
        return OpenStackAdministration(self._servers, sees_hosts=self._why_no_hosts is None)

    def lacks(self, feature: str) -> str | None:
        match feature:
            case "hosts" | "holds":
                return self._why_no_hosts
            case "soft-policies":
                nova = self.account.service(NOVA)
                return nova.too_old_for("a soft policy", compute.SOFT_POLICIES)
            case "server-group-rules":
                nova = self.account.service(NOVA)
                return nova.too_old_for("max_server_per_host", compute.GROUP_RULES)
            case "ports-by-nova":
                return "the service user boots servers" if self._servers.borrows_rights else None
            case "resize-in-place":
                is_allowed = self.settings.allow_resize_to_same_host
                return None if is_allowed else "Nova resizes a server onto another host"
            case "known-resize-policy":
                if self.settings.allow_resize_to_same_host is not None:
                    return None
                return "state Nova's allow_resize_to_same_host in the cloud's settings"
            case "checked-pins":
                return self.account.service(NOVA).too_old_for(
                    "a pin that passes the filters", (2, 74)
                )
            case "run-servers":
                return "only the embedded cloud runs user_data on this machine"
            case "admin":
                return self._why_no_admin
            case images.WEB_DOWNLOAD:
                return images.Images(self.account, self._operator).why_no_download()
            case Kind.VOLUME_BACKUP:
                return self._why_no_backups
            case _ if feature.startswith("region:"):
                name, known = feature.removeprefix("region:"), sorted(self.account.regions())
                why = f"the cloud has no region {name!r} with a Nova; it has {', '.join(known)}"
                return None if name in known else why
            case _ if feature.startswith("open-egress:"):
                if feature.removeprefix("open-egress:") in self._security_groups.open_egress:
                    return None
                return "it is not among the cloud's default rules"
            case _ if feature.startswith("balancer:"):
                return self._providers.lacks(feature)
            case _ if isinstance(feature, Kind) or feature in set(Kind):
                return self._of(Kind(feature)).absence()
        return f"hotseat has no {feature.replace('_', ' ')} on OpenStack"

    def examine(self) -> list[Observation]:
        from hotseat.clouds.openstack.checkup import examine

        return list(examine(self.account, self.lacks))

    def create(self, kind: Kind, spec: Spec, token: str, label: Label | None = None) -> CloudObject:
        with self._changing(kind) as collection:
            if label is None:
                return collection.create(spec, token)
            return self._labelling(kind).create_labelled(spec, token, label)

    def find(self, kind: Kind, spec: Spec, token: str) -> list[CloudObject]:
        return self._of(kind).find(spec, token)

    def settle(self, kind: Kind, spec: Spec, made: CloudObject) -> CloudObject:
        return self._of(kind).settle(spec, made)

    def label(self, kind: Kind, object_id: str, label: Label) -> None:
        with self._changing(kind):
            self._labelling(kind).label(object_id, label)

    def unlabel(self, kind: Kind, object_id: str, label: Label) -> None:
        with self._changing(kind):
            self._labelling(kind).unlabel(object_id, label)

    def labelled(self, kind: Kind, stack_name: str) -> list[Labelled]:
        return self._labelling(kind).labelled(stack_name)

    def read(self, kind: Kind, ids: abc.Collection[str]) -> dict[str, CloudObject]:
        return self._of(kind).read(ids)

    def search(self, kind: Kind, filters: Spec) -> list[CloudObject]:
        return self._of(kind).search(filters)

    def ports_of(self, server_ids: abc.Collection[str]) -> list[CloudObject]:
        ports = self._of(Kind.PORT)
        return list(map(ports.view, ports.listing_any("device_id", list(server_ids))))

    def resolve(self, kind: Kind, name_or_id: str) -> CloudObject:
        if why := self._of(kind).absence():
            raise NotFound(f"there is no {kind.noun} {name_or_id!r}: {why}")
        return self._of(kind).resolve(name_or_id)

    def update(self, kind: Kind, object_id: str, changes: Spec) -> CloudObject:
        with self._changing(kind) as collection:
            return collection.update(object_id, changes)

    def act(self, kind: Kind, object_id: str, action: str, arguments: Spec) -> None:
        with self._changing(kind) as collection:
            collection.act(object_id, action, arguments)

    def delete(self, kind: Kind, object_id: str) -> None:
        with self._changing(kind) as collection:
            collection.delete(object_id)

    def cells_of(self, server_id: str) -> abc.Sequence[int] | None:
        shown = topology_of(self._operator, server_id)
        return [node["host_node"] for node in shown["nodes"]] if shown else None

    def failure_of(self, server_id: str, action: str) -> str | None:
        return self._servers.failure_of(server_id, action)

    def log(self, kind: Kind, object_id: str) -> str:
        if kind is not Kind.SERVER:
            raise CloudError(f"OpenStack keeps no log of a {self._of(kind).noun}")
        return self._servers.console_log(object_id)

    def close(self) -> None:
        """Drop idle connections. The session stays usable, since it may be the caller's."""
        self._session.session.close()

    def _of(self, kind: Kind) -> Collection:
        if kind not in self._collections:
            collection = collection_type(kind)(self.account, self._operator)
            self._collections.setdefault(kind, collection)
        return self._collections[kind]

    def _labelling(self, kind: Kind) -> Labelling:
        collection = self._of(kind)
        assert kind.spec.bears_label and isinstance(collection, Labelling), kind
        return collection

    @contextmanager
    def _changing(self, kind: Kind) -> abc.Iterator[Collection]:
        collection = self._of(kind)
        try:
            yield collection
        except Busy as busy:
            if isinstance(collection, Piece):
                collection.raise_if_frozen(busy)
            raise

    @cached_property
    def _why_no_hosts(self) -> str | None:
        if self._operator.project_id != self.project_id:
            return "the credential that may name hosts is scoped to another project"
        nova = self._operator.service(NOVA)
        with suppress(Forbidden):  # A public cloud's gateway may also hide the whole path.
            try:
                reply = nova.probe(
                    "GET", "/os-hypervisors?limit=1", beside="/flavors/detail?limit=1"
                )
            except NoReply:  # A cell that is down fails that listing, and not this one.
                reply = compute_services(nova)
            if reply is not None:
                return self._operator.service(PLACEMENT).absence()
        return "this user may not see or name hosts"

    @cached_property
    def _why_no_admin(self) -> str | None:
        if self.settings.relaxed_policy or self.account.has_role("admin", "manager"):
            return None
        return "this user is none; if the cloud lets members do it, set relaxed_policy"

    @cached_property
    def _why_no_backups(self) -> str | None:
        """Cinder accepts a backup that nothing will ever make. Only an admin can know."""
        cinder = self._operator.service(CINDER)
        with suppress(Forbidden):
            query = {"binary": "cinder-backup"}
            if cinder.endpoint and not cinder.get("/os-services", query)["services"]:
                return "this cloud's Cinder runs no backup service"
        return cinder.absence()


def connect(name: str, region: str | None = None) -> OpenStackCloud:
    """Sign in to an entry of clouds.yaml, or for "openstack" to what the OS_* variables say."""
    from openstack.config import OpenStackConfig
    from openstack.exceptions import SDKException

    try:
        known = OpenStackConfig()
        names = sorted(set(known.get_cloud_names()) - {"defaults", "envvars"})
        entry = None if name == FROM_ENVIRONMENT and name not in names else name
        if entry is None and not {"OS_CLOUD", "OS_AUTH_URL"} & os.environ.keys():
            raise CloudError("neither OS_AUTH_URL nor OS_CLOUD is set; source an openrc file")
        if entry is not None and entry not in names:
            listed = f"it has {', '.join(names)}" if names else "no such file was found"
            raise CloudError(f"it is not an entry of clouds.yaml; {listed}")
        config = known.get_one(entry, region_name=region)
        settings = _settings(config)
        session = config.get_session()
        for scheme in ("http://", "https://"):
            session.mount(scheme, TCPKeepAliveAdapter(pool_maxsize=settings.calls_at_once + 2))
        session.timeout = settings.timeout

        def settings_in(other: str) -> Settings | None:
            with suppress(SDKException):  # The entry does not list that region.
                return _settings(known.get_one(entry, region_name=other))
            return None

        return OpenStackCloud(name, session, None, settings, settings_in)
    except (CloudError, SDKException, ClientException, YAMLError, OSError, ValueError) as error:
        raise CloudError(f"cannot use the cloud {name!r}: {error}") from None


def _settings(config: "CloudRegion") -> Settings:
    types = {api.type for api in APIS.values()}
    settings = Settings(
        region=config.get_region_name() or None,
        interface=str(config.get_interface() or "public"),
        endpoints={one: url for one in types if (url := config.get_endpoint(one))},
        timeout=float(config.config.get("api_timeout") or Settings().timeout),
    )
    written = config.config.get("hotseat") or {}
    if not isinstance(written, dict):
        raise CloudError("the key `hotseat` in clouds.yaml must hold a map of settings")
    variables = {name: os.environ.get(f"HOTSEAT_{name.upper()}") for name in OPTIONS}
    return settings.with_options(written | {name: text for name, text in variables.items() if text})
