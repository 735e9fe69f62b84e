"""Heat's API of a running service, for one project."""

from support.service import eventually

VERSION = {"heat_template_version": "2021-04-16"}


def server(flavor="small", **properties):
    properties = {"flavor": flavor, "image": "cirros", **properties}
    return {"type": "OS::Nova::Server", "properties": properties}


def scaling_template(member, *, size=2, most=3):
    """A group with a rack for each member, and the URL that grows it."""
    group = {"min_size": 1, "max_size": most, "desired_capacity": size, "resource": member}
    policy = {"adjustment_type": "change_in_capacity", "scaling_adjustment": 1}
    policy["auto_scaling_group_id"] = {"get_resource": "web"}
    rule = {"group_type": "diversity", "level": "rack", "resources": [{"get_resource": "web"}]}
    return {
        "resources": {
            "web": {"type": "OS::Heat::AutoScalingGroup", "properties": group},
            "grow": {"type": "OS::Heat::ScalingPolicy", "properties": policy},
            "apart": {"type": "ATT::Valet::GroupAssignment", "properties": rule},
        },
        "outputs": {
            "url": {"value": {"get_attr": ["grow", "alarm_url"]}},
            "size": {"value": {"get_attr": ["web", "current_size"]}},
        },
    }


class HeatApi:
    """A stack is known by its path, `/stacks/NAME/ID`."""

    def __init__(self, client, project="demo"):
        self.client, self.prefix = client, f"/v1/{project}"

    def ask(self, method, path, body=None, status=200, **query):
        return self.client.ask(method, self.prefix + path, body, status, **query)

    def get(self, path, **query):
        return self.ask("GET", path, **query)

    def body(self, template, name="main", **more):
        return {"stack_name": name, "template": VERSION | template, **more}

    def create(self, template, name="main", until="CREATE_COMPLETE", **more):
        made = self.ask("POST", "/stacks", self.body(template, name, **more), 201)
        path = f"/stacks/{name}/{made['stack']['id']}"
        if until:
            self.settled(path, until)
        return path

    def refusal(self, template, status=400, name="main", **more):
        return self.ask("POST", "/stacks", self.body(template, name, **more), status)

    def change(self, method, path, body=None, status=202, until="UPDATE_COMPLETE"):
        self.ask(method, path, body, status)
        return self.settled("/".join(path.split("/")[:4]), until)

    def delete(self, path):
        return self.change("DELETE", path, status=204, until="DELETE_COMPLETE")

    def settled(self, path, expected, seconds=120):
        def at_rest():
            stack = self.get(path)["stack"]
            return None if stack["stack_status"].endswith("IN_PROGRESS") else stack

        stack = eventually(at_rest, seconds)
        assert stack["stack_status"] == expected, stack["stack_status_reason"]
        return stack

    def outputs(self, path):
        return {o["output_key"]: o["output_value"] for o in self.get(path)["stack"]["outputs"]}

    def resources(self, path, **query):
        return {
            one["resource_name"]: one for one in self.get(f"{path}/resources", **query)["resources"]
        }

    def linked(self, document, rel):
        href = next(link["href"] for link in document["links"] if link["rel"] == rel)
        return href.removeprefix(self.client.url + self.prefix)
