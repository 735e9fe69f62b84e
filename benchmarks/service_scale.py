"""Whether what a request costs the service follows the request, or all else that there is.

Each figure is the service's CPU time, at the median, on SQLite and the embedded cloud. The other
stacks belong to ten projects, the asking one among them, and each has one server. A scaling counts
until the group is complete. A page has 20 events.
"""

import argparse
import time
from statistics import median

from served import HANDLE, VERSION, served

ROUNDS, PROJECTS = 49, 10
UNLIMITED = "changes_per_second=100000", "stacks_per_project=100000", "resources_per_stack=100000"
SERVER = {"type": "OS::Nova::Server", "properties": {"image": "cirros", "flavor": "small"}}
SIZE = {"vcpus": 64, "ram_mb": 65536, "disk_gb": 1000}
INVENTORY = {
    "flavors": {"small": {"vcpus": 1, "ram_mb": 1024, "disk_gb": 1}},
    "hosts": [{"name": f"h{number}", "rack": f"r{number // 20}"} | SIZE for number in range(200)],
}


def cost(service, request, rounds=ROUNDS):
    spent = []
    for _ in range(rounds + 1):
        before = service.cpu_seconds()
        request()
        spent.append(service.cpu_seconds() - before)
    return 1000 * median(spent[1:])


def await_rest(service, path):
    """Without polls, which would cost the larger of two more."""
    while cost(service, lambda: time.sleep(0.2), rounds=1) > 5:
        pass
    return service.settled("p0", path, pause=1)


def with_a_group(size):
    group = {"min_size": 1, "max_size": size + 100, "desired_capacity": size, "resource": SERVER}
    policy = {"adjustment_type": "change_in_capacity", "scaling_adjustment": 1}
    policy["auto_scaling_group_id"] = {"get_resource": "web"}
    resources = {
        "web": {"type": "OS::Heat::AutoScalingGroup", "properties": group},
        "grow": {"type": "OS::Heat::ScalingPolicy", "properties": policy},
    }
    outputs = {"url": {"value": {"get_attr": ["grow", "alarm_url"]}}}
    with served(*UNLIMITED, inventory=INVENTORY) as service:
        path = service.create("p0", "main", resources, outputs)
        stack = await_rest(service, path)

        def grow():
            assert not service.signal(stack)["ignored"]
            await_rest(service, path)

        def page():
            assert service.ask("p0", "GET", f"{path}/events?nested_depth=1&limit=20")["events"][19]

        return {"One more server": cost(service, grow, 9), "A page of events": cost(service, page)}


def among(count):
    own = {"server": SERVER, "handle": HANDLE}
    outputs = {"url": {"value": {"get_attr": ["handle", "endpoint"]}}}
    changed = {"template": VERSION | {"resources": own | {"more": SERVER}, "outputs": outputs}}
    with served(*UNLIMITED, inventory=INVENTORY) as service:
        for number in range(count - 1):
            project = f"p{number % PROJECTS}"
            service.settled(project, service.create(project, f"s{number}", {"server": SERVER}))
        path = service.create("p0", "main", own, outputs)
        stack = service.settled("p0", path)
        time.sleep(11)  # Periodic work looks at each stack once.
        await_rest(service, path)
        return {
            "Show": cost(service, lambda: service.ask("p0", "GET", path)),
            "Plan": cost(service, lambda: service.ask("p0", "PUT", f"{path}/preview", changed)),
            "Signal": cost(service, lambda: service.signal(stack)),
            "Ten idle seconds": cost(service, lambda: time.sleep(10), 1),
        }


def compare(title, measure, sizes):
    few, many = map(measure, sizes)
    print(f"| ms of CPU, {title} | {sizes[0]:,} | {sizes[1]:,} | Ratio |\n|---|--:|--:|--:|")
    for name, spent in few.items():
        print(
            f"| {name} | {spent:.1f} | {many[name]:,.1f} | {many[name] / spent:.1f} |", flush=True
        )
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=10_000)
    parser.add_argument("--stacks", type=int, default=10_000)
    given = parser.parse_args()
    compare("by the group's size", with_a_group, (10, given.members))
    compare("by the number of stacks", among, (10, given.stacks))


if __name__ == "__main__":
    main()
