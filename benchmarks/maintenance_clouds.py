"""Busy clouds as inventories, and a replay of a maintenance that shares no code with a planner."""

import math
from collections import Counter, defaultdict
from random import Random

SIZES = ("vcpus", "ram_mb")
FLAVORS = {
    f"v{vcpus}r{ratio}": {"vcpus": vcpus, "ram_mb": vcpus * ratio * 1024, "disk_gb": 0}
    for vcpus in (2, 4, 8, 16, 32)
    for ratio in (2, 4)
}
ZONES, HOSTS_PER_RACK = 3, 10


def busy_cloud(host_count, fill, seed):
    """Servers on random hosts, until one resource is that full.

    Small flavors are the commonest. Half of the servers are bound to their zone, and one boot in
    eight is of an anti-affinity group.
    """
    chance, hosts = Random(f"{host_count} {fill} {seed}"), []
    for number in range(host_count):
        rack, vcpus = number // HOSTS_PER_RACK, chance.choice((128, 192, 256))
        size = {"vcpus": vcpus, "ram_mb": vcpus * 3 * 1024, "disk_gb": 1000}
        hosts.append({"name": f"h{number}", "rack": f"r{rack}", "zone": f"z{rack % ZONES}"} | size)
    cloud = {"flavors": FLAVORS, "hosts": hosts, "server_groups": {}, "servers": []}
    load, taken = defaultdict(Counter), Counter()
    wanted = {size: fill * sum(host[size] for host in hosts) for size in SIZES}
    weights = [flavor["vcpus"] ** -0.5 for flavor in FLAVORS.values()]
    while all(taken[size] < wanted[size] for size in SIZES):
        [flavor], shared, count = chance.choices(list(FLAVORS), weights), {}, 1
        if chance.random() < 1 / 8:
            shared, count = {"server_group": f"g{len(cloud['servers'])}"}, chance.randint(2, 8)
        is_bound = chance.random() < 0.5
        for host in chance.sample(hosts, count):
            if all(load[host["name"]][s] + FLAVORS[flavor][s] <= host[s] for s in SIZES):
                load[host["name"]].update(FLAVORS[flavor])
                taken.update(FLAVORS[flavor])
                own = {"name": f"s{len(cloud['servers'])}", "flavor": flavor, "host": host["name"]}
                cloud["servers"].append(own | shared | ({"zone": host["zone"]} if is_bound else {}))
    groups = (server.get("server_group") for server in cloud["servers"])
    cloud["server_groups"] = {name: {"policy": "anti-affinity"} for name in groups if name}
    return cloud


def fewest_waves(cloud):
    """A wave can empty only as much as the cloud has to spare."""
    fullest = max(
        sum(FLAVORS[server["flavor"]][size] for server in cloud["servers"])
        / sum(host[size] for host in cloud["hosts"])
        for size in SIZES
    )
    return math.ceil(1 / (1 - fullest))


def is_sound(cloud, waves):
    """Whether each host is emptied once, by moves that keep to room, zones and groups."""
    hosts, on = {host["name"]: host for host in cloud["hosts"]}, defaultdict(dict)
    for server in cloud["servers"]:
        on[server["host"]][server["name"]] = server
    for wave in waves:
        for move in wave["moves"]:
            server, target = on[move["from"]].pop(move["server"], None), hosts[move["to"]]
            if server is None or server.get("zone", target["zone"]) != target["zone"]:
                return False
            on[move["to"]][server["name"]] = server
            residents = on[move["to"]].values()
            groups = [one["server_group"] for one in residents if "server_group" in one]
            if len(set(groups)) < len(groups) or any(
                sum(FLAVORS[one["flavor"]][size] for one in residents) > target[size]
                for size in SIZES
            ):
                return False
        if any(on[name] for name in wave["hosts"]):
            return False
    return Counter(name for wave in waves for name in wave["hosts"]) == Counter(list(hosts))
