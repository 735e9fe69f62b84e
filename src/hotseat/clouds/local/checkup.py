"""Examines what the embedded cloud needs of this machine."""

from collections.abc import Callable, Iterator

from hotseat.clouds.checkup import Observation, Topic, Verdict

_NEEDS = {
    "balancer:tcp-traffic": (Topic.SERVICES, "TCP and HTTP balancers", "HAProxy is installed"),
    "balancer:udp-traffic": (Topic.SERVICES, "UDP balancers", "nginx is installed"),
    "run-servers": (Topic.GUESTS, "--run-servers", "user data can run in a sandbox"),
}


def examine(lacks: Callable[[str], str | None]) -> Iterator[Observation]:
    yield Observation(Topic.CREDENTIALS, "signed in", Verdict.OK, "the embedded cloud needs none")
    for feature, (topic, subject, present) in _NEEDS.items():
        why = lacks(feature)
        yield Observation(topic, subject, Verdict.LIMITED if why else Verdict.OK, why or present)
