"""A Heat on the scripted server, which shows the stacks that it is told of and may abandon them."""

from copy import deepcopy

from support.scripted_openstack import Reply

CREATED = "2024-05-06T07:08:09Z"
_REFUSED = Reply(400, {"explanation": "", "error": {"message": "Stack Abandon is not supported."}})


class ScriptedHeat:
    def __init__(self, remote, prefix="/heat"):
        self._remote, self._root = remote, f"{prefix}/v1/demo"
        self.stacks, self.resources, self.exports = {}, {}, False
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
        on(f"GET {where}/template", whole)
        on(f"GET {where}/environment", {"parameters": masked})
        on(f"GET {where}/files", {})
        on(f"GET {where}/events", {"events": []})
        on(f"GET {where}/resources", lambda _: {"resources": self.resources[name]})
        on(f"GET {where}/export", lambda _: export if self.exports else _REFUSED)
        on(f"DELETE {where}/abandon", lambda _: stack.update(stack_status="DELETE_COMPLETE") or {})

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
