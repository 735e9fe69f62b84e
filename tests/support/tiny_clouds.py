"""Small clouds on which every server stands, written briefly or drawn at random."""

import random

from hotseat.placement.model import (
    Allowed,
    Apart,
    Exclusive,
    Host,
    Level,
    Origin,
    Problem,
    Server,
    Together,
)


def host(name, vcpus=4, **fields):
    return Host(name, {"vcpus": vcpus}, {"vcpus": vcpus}, **fields)


def server(key, on, vcpus=1):
    return Server(key, {"vcpus": vcpus}, Origin(key), host=on)


def apart(keys, level=Level.HOST, **fields):
    return Apart(level, [[key] for key in keys], Origin("apart"), **fields)


def together(keys, level=Level.HOST, **fields):
    return Together(level, list(keys), Origin("together"), **fields)


def random_cloud(seed):
    """Four hosts in up to three racks. The servers may well break the rules."""
    rng = random.Random(seed)
    hosts = [
        host(
            f"h{n}",
            rng.randint(2, 4),
            rack=f"r{rng.randrange(3)}",
            used={"vcpus": rng.random() < 0.1},
            enabled=rng.random() > 0.05,
        )
        for n in range(4)
    ]
    names = [one.name for one in hosts]
    keys = "abcde"[: rng.randint(3, 5)]
    servers = [server(key, rng.choice(names), rng.choice([1, 1, 2])) for key in keys]
    rules = []
    for _ in range(rng.randint(1, 3)):
        some = rng.sample(keys, rng.randint(2, 3))
        level = rng.choice([Level.HOST, Level.RACK])
        rules.append(
            rng.choice(
                [
                    apart(some, level),
                    apart(some, level, limit=len(some) - 1),
                    together(some[:2], level),
                    Exclusive(level, rng.choice("xy"), some[1:], Origin("exclusive")),
                    Allowed(frozenset(rng.sample(names, 3)), some, Origin("allowed"), "a zone"),
                ]
            )
        )
    return Problem(hosts, servers, rules)
