"""The compute kinds that are little more than an entry: flavors, key pairs, groups and the like."""

from hotseat.clouds.interface import CloudError, CloudObject, Conflict, NotFound, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import Body, label
from hotseat.clouds.local.ledger import Handler
from hotseat.clouds.local.plain import Plain
from hotseat.inventory.model import assumed_flavor

_POLICIES = ("affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity")


class Images(Plain):
    kind = Kind.IMAGE
    building = "saving"
    defaults = {"status": "active", "min_disk": 0, "min_ram": 0}
    _AFTER = {"import": "active", "deactivate": "deactivated", "reactivate": "active"}

    def build(self, object_id: str, spec: Spec) -> Body:
        if self.ledger.everyones_with(self.kind, spec.get("id", "")):
            raise Conflict(f"an image with the id {spec['id']} already exists")
        is_empty = "disk_format" in spec  # A server's snapshot comes with its data.
        return super().build(object_id, spec) | ({"status": "queued"} if is_empty else {})

    def is_shared(self, body: Body, project: str) -> bool:
        is_open = body.get("visibility") in ("public", "community")
        return "_given" not in body and (is_open or project in body.get("members", ()))

    def act(self, body: Body, action: str, arguments: Spec) -> None:
        if action in self._AFTER:
            body["status"] = self._AFTER[action]
        else:
            super().act(body, action, arguments)

    def remove(self, body: Body) -> None:
        if body.get("protected"):
            raise Conflict(f"image {label(body)} is protected")


class BalancerFlavors(Plain):
    kind = Kind.BALANCER_FLAVOR

    def is_shared(self, body: Body, project: str) -> bool:
        return "_given" not in body


class BalancerZones(BalancerFlavors):
    kind = Kind.BALANCER_ZONE
    names_its_id = True

    def build(self, object_id: str, spec: Spec) -> Body:
        return super().build(spec["name"], spec)


class Flavors(Handler):
    kind = Kind.FLAVOR
    required = ("name", "vcpus", "ram")
    fixed = (*required, "disk", "swap", "OS-FLV-EXT-DATA:ephemeral")
    names_its_id = True
    defaults = {
        "disk": 0,
        "swap": 0,
        "OS-FLV-EXT-DATA:ephemeral": 0,
        "rxtx_factor": 1.0,
        "os-flavor-access:is_public": True,
        "extra_specs": {},
    }

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(spec.get("id") or object_id, spec)
        if min(body["vcpus"], body["ram"]) < 1:
            raise CloudError("a flavor needs at least 1 vCPU and 1 MB of memory")
        taken = {one[key] for one in self.ledger.everyones(self.kind) for key in ("name", "id")}
        for key in (body["name"], body["id"]):
            if key in taken or self.ledger.estate.given.flavor(key):
                raise Conflict(f"flavor '{key}' already exists")
        return body

    def is_shared(self, body: Body, project: str) -> bool:
        return bool(body["os-flavor-access:is_public"]) or project in (body.get("tenants") or ())

    def assume(self, name: str) -> Body | None:
        inventory = self.ledger.estate.inventory
        known = inventory.flavor(name)
        if not (known or inventory.assumes_unknown):
            return None
        flavor = known or assumed_flavor(name)
        return {
            **self.defaults,
            "id": flavor.id or flavor.name,
            "name": flavor.name,
            "vcpus": flavor.vcpus,
            "ram": flavor.ram_mb,
            "disk": flavor.disk_gb,
            "swap": flavor.swap_mb,
            "OS-FLV-EXT-DATA:ephemeral": flavor.ephemeral_gb,
            "extra_specs": dict(flavor.extra_specs),
            "assumed": not known,
        }

    def change(self, body: Body, changes: Spec) -> None:
        if "_given" in body:
            raise CloudError(f"flavor {label(body)} is the inventory's, and only changes with it")
        super().change(body, changes)


class Aggregates(Handler):
    kind = Kind.AGGREGATE
    required = ("name",)
    defaults = {"availability_zone": None, "hosts": [], "metadata": {}}

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(object_id, spec)
        self._check(body, None)
        return body

    def assume(self, name: str) -> None:
        return None

    def change(self, body: Body, changes: Spec) -> None:
        before = dict(body)
        super().change(body, changes)
        self._check(body, before)

    def remove(self, body: Body) -> None:
        if body["hosts"]:
            raise Conflict(f"aggregate {label(body)} still has hosts")

    def _check(self, body: Body, before: Body | None) -> None:
        estate = self.ledger.estate
        taken = {aggregate.name for aggregate in estate.inventory.aggregates}
        if body["name"] in taken - {before and before["name"]}:
            raise Conflict(f"aggregate {label(body)} already exists")
        for name in body["hosts"]:
            if name not in estate.hosts:
                raise NotFound(f"there is no host '{name}'")
            zone, wanted = estate.hosts[name].zone, body["availability_zone"]
            own = before and name in before["hosts"] and before["availability_zone"] == zone
            if wanted and zone and zone != wanted and not own:
                raise Conflict(f"host '{name}' is already in zone '{zone}'")


class KeyPairs(Handler):
    kind = Kind.KEYPAIR
    required = ("name", "public_key")
    fixed = required
    defaults = {"type": "ssh", "public_key": "", "fingerprint": ""}
    quota = "key_pairs"
    names_its_id = True

    def build(self, object_id: str, spec: Spec) -> Body:
        from hashlib import md5

        body = super().build(spec.get("name", ""), spec)
        if self.ledger.stored(self.kind, body["id"]):
            raise Conflict(f"key pair {label(body)} already exists")
        digest = md5(body["public_key"].encode(), usedforsecurity=False).digest()
        return body | {"fingerprint": digest.hex(":")}

    def adopt(self, entry: Body) -> Body:
        return super().adopt(entry) | {"id": entry["name"]}


class ServerGroups(Handler):
    kind = Kind.SERVER_GROUP
    required = ("name", "policy")
    fixed = (*required, "rules")
    defaults = {"policy": None, "rules": {}}
    quota = "server_groups"

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(object_id, spec)
        if body["policy"] not in _POLICIES:
            raise CloudError(f"there is no server group policy '{body['policy']}'")
        if body["rules"] and body["policy"] != "anti-affinity":
            raise CloudError("only the anti-affinity policy takes rules")
        return body

    def view(self, body: Body) -> CloudObject:
        members = self.ledger.referrers(Kind.SERVER, body["id"])
        return super().view(body) | {"members": [server["id"] for server in members]}


HANDLERS = {
    handler.kind: handler
    for handler in (
        *(Images, Flavors, Aggregates, KeyPairs, ServerGroups),
        *(BalancerFlavors, BalancerZones),
    )
}
