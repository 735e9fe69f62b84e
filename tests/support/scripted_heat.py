"""A Heat on the scripted server. It shows the stacks that it is told of, and builds nothing."""

from copy import deepcopy

from support.scripted_hosts import sign_in
from support.scripted_openstack import CATALOGUE, Reply

CREATED, UPDATED = "2024-05-06T07:08:09Z", "2025-01-01T00:00:00Z"
SERVICES = CATALOGUE | {"orchestration": "/heat/v1/demo", "identity": "/keystone"}
_REFUSED = Reply(400, {"explanation": "", "error": {"message": "Stack Abandon is not supported."}})


def cloud_with_heat(remote, monkeypatch, tmp_path):
    """Signed in as an admin."""
    sign_in(remote, monkeypatch, tmp_path, SERVICES)
    token = remote.token("u1", "demo", SERVICES)
    token["token"]["user"]["name"] = token["token"]["project"]["name"] = "demo"
    token["token"]["roles"] = [{"id": "r1", "name": "admin"}]
    remote.on("POST /v3/auth/tokens", Reply(201, token, {"X-Subject-Token": "secret"}))
    remote.on("GET /keystone/v3/projects", {"projects": [{"id": "demo", "name": "demo"}]})
    remote.on("GET /keystone/v3/services", {"services": []})
    remote.on("GET /cinder/", Reply(300, {"versions": [{"id": "v3.0", "version": "3.70"}]}))
    for quotas in (
        "/nova/v2.1/limits",
        "/cinder/v3/demo/limits",
        "/neutron/v2.0/quotas/demo/details",
    ):
        remote.on(f"GET {quotas}", Reply(403))
    return ScriptedHeat(remote)


class ScriptedHeat:
    def __init__(self, remote, prefix="/heat"):
        self._remote, self._root = remote, f"{prefix}/v1/demo"
        self.stacks, self.resources, self.exports = {}, {}, False
        self.abandons, self.update_ends = True, "UPDATE_COMPLETE"
        self.documents = {}
        """By stack, its template, files and environment."""
        remote.on(f"GET {self._root}/build_info", {"api": {"revision": "unknown"}})
        remote.on(f"GET {self._root}/stacks", self._listing)

    def add(self, name, template, parameters=(), hidden=(), parent=None, **fields):
        where, on = f"{self._root}/stacks/{name}/{name}-id", self._remote.on
        self.resources[name] = []
        self.stacks[name] = stack = {
            "id": f"{name}-id",
            "stack_name": name,
            "stack_status": "CREATE_COMPLETE",
            "stack_status_reason": "",
            "stack_owner": "demo",
            "creation_time": CREATED,
            "updated_time": None,
            "disable_rollback": True,
            "timeout_mins": None,
            "tags": None,
            "parent": parent and f"{parent}-id",
        } | fields
        whole = {"heat_template_version": "2021-04-16"} | deepcopy(template)
        masked = dict(parameters) | dict.fromkeys(hidden, "******")
        export = {"environment": {"parameters": dict(parameters)}}
        on(f"GET {where}", {"stack": stack})
        documents = {"template": whole, "environment": {"parameters": masked}, "files": {}}
        self.documents[name] = documents
        for part in documents:
            on(f"GET {where}/{part}", lambda _, part=part: documents[part])
        on(f"GET {where}/events", {"events": []})
        on(f"GET {where}/resources", lambda _: {"resources": self.resources[name]})
        on(f"GET {where}/export", lambda _: export if self.exports else _REFUSED)

        def delete(_):
            stack["stack_status"] = "DELETE_COMPLETE"
            return {}

        def update(request):
            documents["template"] = request.body["template"]
            documents["files"] |= request.body["files"]
            documents["environment"] |= request.body["environment"]
            stack.update(stack_status=self.update_ends, updated_time=UPDATED)
            return {}

        on(f"DELETE {where}/abandon", lambda sent: delete(sent) if self.abandons else _REFUSED)
        on(f"DELETE {where}", delete)
        on(f"PATCH {where}", update)

    def standing(self):
        return [n for n, one in self.stacks.items() if one["stack_status"] != "DELETE_COMPLETE"]

    def changes(self):
        """The requests that are not reads, or attempts to abandon."""
        sent = (one for one in self._remote.requests if self._root in one.line)
        return [one for one in sent if not (one.line.startswith("GET") or "abandon" in one.line)]

    def make(self, stack, name, physical_id=None, status="CREATE_COMPLETE", nested=None, **shown):
        links = [{"rel": "nested", "href": f"/stacks/{nested}/{nested}-id"}] if nested else []
        self.resources[stack].append(
            {
                "resource_name": name,
                "resource_type": "Any",
                "physical_resource_id": f"{nested}-id" if nested else physical_id or f"{name}-id",
                "resource_status": status,
                "resource_status_reason": "",
                "creation_time": CREATED,
                "updated_time": None,
                "required_by": [],
                "links": links,
            }
        )
        where = f"{self._root}/stacks/{stack}/{stack}-id/resources/{name}"
        self._remote.on(f"GET {where}", {"resource": {"attributes": shown}})

    def _listing(self, request):
        asked = request.query
        return {
            "stacks": [
                stack
                for name, stack in self.stacks.items()
                if asked.get("name", name) == name and asked.get("id", stack["id"]) == stack["id"]
                if stack["stack_status"] != "DELETE_COMPLETE"
                if "show_nested" in asked or not stack["parent"]
            ]
        }
