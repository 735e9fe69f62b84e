"""Nova, Placement and Glance on the scripted server, with hosts that a test describes."""

from collections import Counter
from uuid import uuid4

from hotseat.clouds.openstack import retries
from support.scripted_openstack import CATALOGUE, Reply, not_found

NOVA, PLACEMENT = "/nova/v2.1", "/placement"
SIZE = {"VCPU": 8, "MEMORY_MB": 8192, "DISK_GB": 100}
ON = ("--cloud", "openstack")


def sign_in(remote, monkeypatch, folder, catalogue=CATALOGUE):
    """Have `--cloud openstack` lead to the scripted server."""
    variables = {
        "OS_CLIENT_CONFIG_FILE": folder / "none.yaml",
        "OS_AUTH_TYPE": "v3password",
        "OS_AUTH_URL": f"{remote.url}/v3",
        "OS_USER_ID": "u1",
        "OS_PASSWORD": "hunter2",
        "OS_PROJECT_ID": "demo",
        "HOTSEAT_POLL_SECONDS": 0.001,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(retries, "sleep", lambda _: None)
    token = remote.token("u1", "demo", catalogue)
    token["token"]["user"]["name"] = token["token"]["project"]["name"] = "demo"
    remote.on("POST /v3/auth/tokens", Reply(201, token, {"X-Subject-Token": "secret"}))
    remote.as_an_empty_public_cloud()


class ScriptedHosts:
    """Any boot succeeds. One that names no host lands on `chosen`."""

    def __init__(self, remote):
        self._remote = remote
        self.nodes, self.providers, self.servers = [], {}, {}
        self.flavors, self.boots = [], []
        self.down, self.passed_over, self.chosen = set(), set(), None
        """Hosts whose cell is down, and those that Placement offers for nothing."""
        self.add_flavor("small")
        image = {"id": "i1", "name": "cirros", "status": "active"}
        for line, answer in {
            f"GET {PLACEMENT}/": {"versions": [{"max_version": "1.39"}]},
            f"GET {PLACEMENT}/allocation_candidates": self._candidates,
            f"GET {PLACEMENT}/resource_providers": self._provider_listing,
            f"GET {NOVA}/os-hypervisors": self._hypervisors,
            f"GET {NOVA}/os-hypervisors/detail": self._hypervisors,
            f"GET {NOVA}/os-services": self._services,
            f"GET {NOVA}/os-aggregates": {"aggregates": []},
            f"GET {NOVA}/flavors/detail": {"flavors": self.flavors},
            f"GET {NOVA}/servers": {"servers": []},
            f"GET {NOVA}/servers/detail": self._server_listing,
            f"POST {NOVA}/servers": self.boot,
            "GET /glance/v2/images": {"images": [image]},
            "GET /neutron/v2.0/ports": {"ports": []},
        }.items():
            remote.on(line, answer)

    def add_host(self, host, size=SIZE, kind="QEMU", node=None):
        names = {"id": f"id-{host}", "hypervisor_hostname": node or f"{host}.test"}
        sizes = {"vcpus": 8, "memory_mb": 8192, "local_gb": 100, "local_gb_used": 0}
        state = {"state": "up", "status": "enabled", "hypervisor_type": kind}
        self.nodes.append(names | sizes | state | {"service": {"host": host}})
        self.add_provider(names["id"], size, name=names["hypervisor_hostname"])

    def add_provider(self, uuid, size, *, below=None, used=(), name="", serves=()):
        """`below` is the host that has this device, and `serves` those that share it."""
        root = f"id-{below}" if below else uuid
        traits = ["MISC_SHARES_VIA_AGGREGATE"] if serves else []
        self.providers[uuid] = {"uuid": uuid, "name": name or uuid, "root_provider_uuid": root} | {
            "parent_provider_uuid": below and root,
            "size": size,
            "used": Counter(dict(used)),
            "traits": traits,
            "serves": serves,
        }
        stock = {c: {"total": n, "reserved": 0, "allocation_ratio": 1} for c, n in size.items()}
        parts = {
            "inventories": stock,
            "usages": self.providers[uuid]["used"],
            "traits": traits,
            "aggregates": [uuid],
        }
        for part, value in parts.items():
            self._remote.on(f"GET {PLACEMENT}/resource_providers/{uuid}/{part}", {part: value})

    def add_flavor(self, name, disk=10, **specs):
        size = {"vcpus": 1, "ram": 1024, "disk": disk}
        self.flavors.append({"id": name, "name": name, "extra_specs": specs} | size)

    def _candidates(self, request):
        roots = {p["uuid"] for p in self.providers.values() if "MEMORY_MB" in p["size"]}
        offered = roots - {f"id-{host}" for host in self.passed_over}
        return {
            "allocation_requests": [{"allocations": {root: {}}} for root in offered],
            "provider_summaries": {
                uuid: p
                | {
                    "resources": {
                        c: {"capacity": n, "used": p["used"][c]} for c, n in p["size"].items()
                    }
                }
                for uuid, p in self.providers.items()
                if p["root_provider_uuid"] in roots
            },
        }

    def _provider_listing(self, request):
        found, query = list(self.providers.values()), request.query
        if "member_of" in query:
            hosts = self.providers[query["member_of"].removeprefix("in:")]["serves"]
            found = [self.providers[f"id-{host}"] for host in hosts]
        if "required" in query:
            found = [one for one in found if query["required"] in one["traits"]]
        if "in_tree" in query:
            found = [one for one in found if one["root_provider_uuid"] == query["in_tree"]]
        return {"resource_providers": found}

    def _hypervisors(self, request):
        """Pages of two, with no link to the next, as when each has lost an orphan."""
        if self.down:
            return Reply(500, {"computeFault": {"message": "DBConnectionError"}})
        start = [None, *(one["id"] for one in self.nodes)].index(request.query.get("marker"))
        return {"hypervisors": self.nodes[start : start + 2]}

    def _services(self, request):
        up = {"state": "up", "status": "enabled", "zone": "nova"}
        hosts = (node["service"]["host"] for node in self.nodes)
        return {
            "services": [
                {"host": h} | ({"status": "UNKNOWN"} if h in self.down else up) for h in hosts
            ]
        }

    def boot(self, request):
        asked, server_id = request.body["server"], str(uuid4())
        self.boots.append(asked.get("host"))
        flavor = next(one for one in self.flavors if one["id"] == asked["flavorRef"])
        self.servers[server_id] = {
            "id": server_id,
            "name": asked["name"],
            "status": "ACTIVE",
            "tags": asked["tags"],
            "addresses": {},
            "image": {"id": asked["imageRef"]},
            "flavor": {k: v for k, v in flavor.items() if k != "id"}
            | {"original_name": flavor["name"]},
            "OS-EXT-SRV-ATTR:host": asked.get("host") or self.chosen,
        }

        def show(request):
            return (
                {"server": self._shown(server_id)}
                if server_id in self.servers
                else not_found(request)
            )

        self._remote.on(f"GET {NOVA}/servers/{server_id}", show)
        self._remote.on(f"DELETE {NOVA}/servers/{server_id}", lambda _: self.servers.pop(server_id))
        return {"server": {"id": server_id}}

    def _shown(self, server_id):
        is_down = self.servers[server_id]["OS-EXT-SRV-ATTR:host"] in self.down
        return {"id": server_id, "status": "UNKNOWN"} if is_down else self.servers[server_id]

    def _server_listing(self, request):
        return {"servers": list(map(self._shown, self.servers))}
