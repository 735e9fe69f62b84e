"""Nova's servers."""

import re
from collections.abc import Collection as Ids
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from hotseat.clouds.interface import (
    UNLABELLED,
    CloudError,
    CloudObject,
    Conflict,
    HostRefused,
    Label,
    NotFound,
    OutOfReach,
    Spec,
    Unsupported,
)
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.boot_rights import check_boot
from hotseat.clouds.openstack.collection import (
    FEW,
    MARK,
    TOKEN_KEY,
    chunks,
    oldest_first,
    without,
)
from hotseat.clouds.openstack.compute import Flavors, KeyPairs
from hotseat.clouds.openstack.faults import Forbidden
from hotseat.clouds.openstack.label_tags import MOST_TAGS, others, stack_tag, tags_of
from hotseat.clouds.openstack.labelling import Labelling, with_label_of
from hotseat.clouds.openstack.migrations import migrate
from hotseat.clouds.openstack.service import NEUTRON, NOVA, Query
from hotseat.clouds.statuses import SOFT_DELETED, is_being_deleted

HOST = "OS-EXT-SRV-ATTR:host"

_TAGS = (2, 26)
_TAGS_PER_URL = 40
_LENT_KEY = "-lent-by-hotseat-"
_UNBUILT: CloudObject = {"status": "BUILD", "hostId": "", "addresses": {}}
_PLAIN_ACTIONS = (
    "confirmResize",
    "suspend",
    "resume",
    "os-stop",
    "os-start",
    "changePassword",
    "createImage",
)


def token_of(raw: CloudObject) -> str | None:
    tagged = (tag.removeprefix(MARK) for tag in raw.get("tags", ()) if tag.startswith(MARK))
    token: str | None = next(tagged, None) or raw.get("metadata", {}).get(TOKEN_KEY)
    return token


class Servers(Labelling):
    """The token is a tag, or metadata where there can be no further tag. It stays for good."""

    kind = Kind.SERVER
    details = "/detail"

    def __init__(self, account: Account, operator: Account) -> None:
        super().__init__(account, operator)
        in_project = operator.project_id == account.project_id
        self._host_aware = operator.service(NOVA) if in_project else self.service
        self.borrows_rights = self._host_aware is not self.service
        """Whether another user, who may name hosts, reads and pins the servers."""
        self._flavors = Flavors(account, operator)
        self._sizes: dict[str, CloudObject] = {}
        self._tags: dict[str, str] = {}
        self._set_aside: set[str] = set()
        self._building: dict[str, CloudObject] = {}

    def create(self, spec: Spec, token: str) -> CloudObject:
        server = without(spec, "scheduler_hints", "run", "host", "tags", "networks")
        server |= (
            self._networks(spec) | self._marked(spec, token) | self._pin(spec) | _root_disk(spec)
        )
        hints = spec.get("scheduler_hints")
        body = {"server": server} | ({"os:scheduler_hints": hints} if hints else {})
        if not spec.get("host"):
            made = self.service.call("POST", self.root, body)
        elif self.borrows_rights:
            check_boot(self.account, server, hints or {})
            with self._lending_key(server, token):
                made = self._boot_pinned(body)
        else:
            made = self._boot_pinned(body)
        server_id = made["server"]["id"]
        if self._takes_tag(spec):
            self._tags[server_id] = MARK + token
        asked = {
            name: spec[name] for name in ("name", "key_name", "metadata", "tags") if name in spec
        }
        self._building[server_id] = self.view(asked | _UNBUILT | {"id": server_id})
        return {"id": server_id}

    def create_labelled(self, spec: Spec, token: str, label: Label) -> CloudObject:
        tagged = {**spec, "tags": [*spec.get("tags", ()), *tags_of(label)]}
        if self._takes_tag(tagged):
            return self.create(tagged, token)
        return self.create(spec, token) | {UNLABELLED: True}

    def tags_on(self, object_id: str) -> list[str]:
        if self.service.newest < _TAGS:
            return []
        return self.tags_in(self.service.get(self.at(object_id, "tags")))

    def put_tags(self, object_id: str, tags: Sequence[str]) -> None:
        if reason := self.service.too_old_for("tagging a server", _TAGS):
            raise Unsupported(reason)
        super().put_tags(object_id, tags)

    def standing_with(self, stack_name: str) -> list[CloudObject]:
        listed = (
            self.listing({"tags": stack_tag(stack_name)}) if self.service.newest >= _TAGS else []
        )
        return [raw for raw in listed if not is_being_deleted(raw)]

    def find(self, spec: Spec, token: str) -> list[CloudObject]:
        query = {"tags": MARK + token} if self._takes_tag(spec) else _by_name(spec["name"])
        marked = [
            raw
            for raw in self.listing(query)
            if token_of(raw) == token and raw["status"] != "DELETED"
        ]
        # Nova lists the newest first, and its times are whole seconds.
        return list(map(self.view, oldest_first(marked[::-1])))

    def read(self, ids: Ids[str]) -> dict[str, CloudObject]:
        """Whole servers cost Nova calls to Neutron, so none is read while it is building."""
        found = {one: seen for one in ids if (seen := self._building.get(one))}
        if found:
            building = self.service.pages(self.root, self.many, {"status": "BUILD"})
            found = {raw["id"]: dict(found[raw["id"]]) for raw in building if raw["id"] in found}
        rest = [one for one in ids if one not in found]
        fresh = super().read(rest)
        for one in rest:
            self._building.pop(one, None)
            self._set_aside.discard(one)
            if one not in fresh:
                self._tags.pop(one, None)
            elif fresh[one]["status"] == "BUILD":
                self._building[one] = dict(fresh[one])
            elif fresh[one]["status"] == SOFT_DELETED:
                self._set_aside.add(one)
        return found | fresh

    def search(self, filters: Spec) -> list[CloudObject]:
        listed = self.listing(_by_name(filters["name"]) if filters.get("name") else {})
        return [found for found in map(self.view, listed) if filters.items() <= found.items()]

    def update(self, object_id: str, changes: Spec) -> CloudObject:
        raw = self.get(object_id)
        if fields := without(changes, "metadata", "tags"):
            self.service.call("PUT", self.at(object_id), {"server": fields})
        if "metadata" in changes:
            token = {key: value for key, value in raw["metadata"].items() if key == TOKEN_KEY}
            metadata = {**changes["metadata"], **token}
            self.service.call("PUT", self.at(object_id, "metadata"), {"metadata": metadata})
        if "tags" in changes and (changes["tags"] or raw.get("tags")):
            had = self.tags_in(raw)
            tags = [*changes["tags"], *(tag for tag in had if tag.startswith(MARK))]
            self.put_tags(object_id, with_label_of(had, tags[:MOST_TAGS]))
        return self.view(self.get(object_id))

    def act(self, object_id: str, action: str, arguments: Spec) -> None:
        where = self.at(object_id, "action")
        match action:
            case "migrate" | "migrate_cold":
                self.get(object_id)  # For a project, the operator moves only what is its own.
                migrate(self._host_aware, object_id, arguments["host"], is_live=action == "migrate")
            case "resize":  # No version of Nova can aim a resize.
                self.service.call("POST", where, {action: without(arguments, "host")})
            case "rebuild":
                if "user_data" in arguments:
                    self.service.require("changing user_data in a rebuild", (2, 57))
                # From 2.93 a server that boots from a volume can take another image too.
                self.service.call(
                    "POST", where, {action: without(arguments, "run")}, version=(2, 93)
                )
            case "attach_interface":
                body = {"interfaceAttachment": arguments}
                self.service.call("POST", self.at(object_id, "os-interface"), body)
            case "detach_interface":
                with suppress(NotFound):
                    port = self.at(object_id, "os-interface", arguments["port_id"])
                    self.service.call("DELETE", port)
            case _ if action in _PLAIN_ACTIONS:
                self.service.call("POST", where, {action: arguments or None})
            case _:
                super().act(object_id, action, arguments)

    def delete(self, object_id: str) -> None:
        """Where Nova only sets a deleted server aside, the second call finishes it."""
        if object_id not in self._set_aside:
            super().delete(object_id)
            return
        with suppress(NotFound):
            self.service.call("POST", self.at(object_id, "action"), {"forceDelete": None})

    def failure_of(self, server_id: str, action: str) -> str | None:
        where = self.at(server_id, "os-instance-actions")
        actions = (
            one for one in self.service.get(where)["instanceActions"] if one["action"] == action
        )
        if not (last := next(actions, None)) or not last["message"]:
            return None
        events = self.service.get(f"{where}/{last['request_id']}")["instanceAction"].get("events")
        details = [event["details"] for event in events or () if event.get("details")]
        return f"Nova reports: {'; '.join(details) or last['message']} ({last['request_id']})"

    def console_log(self, server_id: str) -> str:
        where, body = self.at(server_id, "action"), {"os-getConsoleOutput": {"length": None}}
        return str(self.service.call("POST", where, body, repeatable=True)["output"])

    def view(self, raw: CloudObject) -> CloudObject:
        key_name = raw.get("key_name")
        return without(raw, "links", "OS-EXT-SRV-ATTR:user_data") | {
            "host": raw.get(HOST),
            "flavor": self._size(raw.get("flavor", {})),
            "key_name": key_name and key_name.partition(_LENT_KEY)[0],
            "metadata": without(raw.get("metadata", {}), TOKEN_KEY),
            "tags": [tag for tag in others(raw.get("tags", ())) if not tag.startswith(MARK)],
        }

    def get(self, object_id: str) -> CloudObject:
        raw: CloudObject = self._host_aware.get(self.at(object_id))["server"]
        if self.borrows_rights and raw["tenant_id"] != self.account.project_id:
            raise NotFound(f"there is no server with the id {object_id!r}")
        if _is_out_of_reach(raw):
            raise OutOfReach(
                f"Nova cannot reach the cell that holds the server {object_id}", [object_id]
            )
        return raw

    def listing(self, query: Query) -> list[CloudObject]:
        listed = self._host_aware.pages(self.root + self.details, self.many, query)
        servers = [raw for raw in listed if not _is_out_of_reach(raw)]
        for raw in servers:
            for tag in raw.get("tags", ()):
                if tag.startswith(MARK):
                    self._tags[raw["id"]] = tag
        return servers

    def everyones(self) -> list[CloudObject]:
        """Raises Forbidden. From 2.96, each tells the zone that was named at its boot."""
        listed = self._host_aware.pages("/servers/detail", self.many, {"all_tenants": 1}, (2, 96))
        return [raw for raw in listed if not _is_out_of_reach(raw)]

    def fetch_all(self, ids: Sequence[str]) -> list[CloudObject]:
        """Nova cannot list servers by id, but it can by tag."""
        tags = sorted({tag for one in ids if (tag := self._tags.get(one))})
        if len(ids) == 1 or len(ids) - len(tags) > FEW:
            return super().fetch_all(ids)
        queries = ({"tags-any": ",".join(some)} for some in chunks(tags, _TAGS_PER_URL))
        return self.completed(ids, (raw for query in queries for raw in self.listing(query)))

    def completed(self, ids: Sequence[str], listed: Iterable[CloudObject]) -> list[CloudObject]:
        """It names all that are out of reach, so that a caller can ask again without them."""
        by_id = {raw["id"]: raw for raw in listed}
        found, outages = [], []
        for one in ids:
            try:
                found.append(by_id.get(one) or self.fetch(one))
            except OutOfReach as outage:
                outages.append(outage)
        if outages:
            raise OutOfReach(str(outages[0]), [one for outage in outages for one in outage.ids])
        return [raw for raw in found if raw]

    def _boot_pinned(self, body: Spec) -> Any:
        """The right to see hosts is not the right to name one. Without that, Nova can choose."""
        try:
            return self._host_aware.call("POST", self.root, body)
        except Forbidden as refusal:
            if re.search("requested_destination|forced_host", str(refusal)):
                raise HostRefused(str(refusal)) from None
            raise

    def _takes_tag(self, spec: Spec) -> bool:
        return self.service.newest >= (2, 52) and len(spec.get("tags", ())) < MOST_TAGS

    def _marked(self, spec: Spec, token: str) -> dict[str, Any]:
        tags = list(spec.get("tags", ()))
        if self._takes_tag(spec):
            return {"tags": [*tags, MARK + token]}
        if tags:
            self.service.require("creating a server with tags", (2, 52))
        metadata = {**spec.get("metadata", {}), TOKEN_KEY: token}
        return {"metadata": metadata} | ({"tags": tags} if tags else {})

    def _pin(self, spec: Spec) -> dict[str, str]:
        if not (host := spec.get("host")):
            return {}
        zone = spec.get("availability_zone", "").partition(":")[0]
        if self.service.newest < (2, 74):
            # This older form skips the scheduler's filters, so only the plan keeps the rules.
            return {"availability_zone": f"{zone}:{host}"}
        return {"host": host} | ({"availability_zone": zone} if zone else {})

    def _networks(self, spec: Spec) -> dict[str, Any]:
        networks = spec.get("networks")
        if isinstance(networks, str):
            self.service.require(f"allocate_network: {networks}", (2, 37))
        if networks:
            return {"networks": networks}
        if self.service.newest < (2, 37):
            return {}
        neutron = self.account.service(NEUTRON)
        usable = any(
            neutron.get("/networks", {**query, "fields": "id"})["networks"]
            for query in ({"tenant_id": self.account.project_id}, {"shared": True})
        )
        return {"networks": "auto" if usable else "none"}

    @contextmanager
    def _lending_key(self, server: dict[str, Any], token: str) -> Iterator[None]:
        if not server.get("key_name") or self.operator.user_id == self.account.user_id:
            yield
            return
        # Nova looks among the caller's key pairs, and copies the key into the server at once.
        key = KeyPairs(self.account, self.operator).get(server["key_name"])
        lender = KeyPairs(self.operator, self.operator)
        server["key_name"] = lent = key["name"] + _LENT_KEY + token
        with suppress(Conflict):
            lender.post({"name": lent} | {f: key[f] for f in ("public_key", "type") if f in key})
        try:
            yield
        finally:
            with suppress(CloudError):  # It must not hide what became of the server.
                lender.delete(lent)

    def _size(self, flavor: CloudObject) -> CloudObject:
        """Before 2.47 a server has only its flavor's id."""
        if "id" not in flavor:
            return flavor
        if flavor["id"] not in self._sizes:
            whole = self._flavors.read([flavor["id"]]).get(flavor["id"], {})
            self._sizes[flavor["id"]] = {
                "original_name": whole.get("name", flavor["id"]),
                "ephemeral": whole.get("OS-FLV-EXT-DATA:ephemeral", 0),
                "extra_specs": whole.get("extra_specs", {}),
                **{name: whole.get(name, 0) for name in ("vcpus", "ram", "disk", "swap")},
            }
        return self._sizes[flavor["id"]]


def _root_disk(spec: Spec) -> dict[str, Any]:
    """Once there are other devices, Nova wants the image listed among them."""
    devices = spec.get("block_device_mapping_v2")
    if not (devices and spec.get("imageRef")) or any(one.get("boot_index") == 0 for one in devices):
        return {}
    root = {"uuid": spec["imageRef"], "source_type": "image", "destination_type": "local"}
    root |= {"boot_index": 0, "delete_on_termination": True}
    return {"block_device_mapping_v2": [root, *devices]}


def _is_out_of_reach(raw: CloudObject) -> bool:
    """From 2.69, Nova shows a mere outline of a server whose cell is down."""
    return raw["status"] == "UNKNOWN" and "name" not in raw


def _by_name(name: str) -> Query:
    """The filter is a regular expression, in the dialect of Nova's database."""
    return {"name": "^" + re.sub(r"[^A-Za-z0-9_ -]+", ".*", name) + "$"}
