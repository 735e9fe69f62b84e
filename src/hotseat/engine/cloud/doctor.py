"""Says what a cloud and its credentials allow, and what a plan must assume. It changes nothing."""

from collections.abc import Iterator

from hotseat.clouds.checkup import Observation, Topic, Verdict
from hotseat.clouds.interface import Cloud, CloudError
from hotseat.engine.signal_reach import Reachability, signal_reach
from hotseat.engine.workspace import Workspace
from hotseat.inventory.model import Inventory
from hotseat.placement.model import Level
from hotseat.placement.wording import counted, listed
from hotseat.store.model import LOCAL


def examine(workspace: Workspace, cloud_name: str) -> list[Observation]:
    """In the order of the topics."""
    try:
        cloud = workspace.cloud(cloud_name)
    except CloudError as error:
        remedy = "check its entry in clouds.yaml, or the OS_* variables"
        return [Observation(Topic.CREDENTIALS, "signed in", Verdict.BROKEN, str(error), remedy)]
    found = [*cloud.examine(), *_hosts(cloud), _signal_urls(workspace, cloud_name)]
    return sorted(found, key=lambda observation: list(Topic).index(observation.topic))


def _signal_urls(workspace: Workspace, cloud_name: str) -> Observation:
    reach, subject = signal_reach(workspace), "signal URLs"
    if reach.verdict is Reachability.MISCONFIGURED:
        remedy = "correct HOTSEAT_SIGNAL_URL or HOTSEAT_SIGNAL_LISTEN"
        return Observation(Topic.GUESTS, subject, Verdict.BROKEN, str(reach.trouble), remedy)
    if cloud_name == LOCAL or reach.verdict is Reachability.LOOPBACK_AS_ASKED:
        return Observation(Topic.GUESTS, subject, Verdict.OK, f"they begin with {reach.base}")
    if reach.verdict is Reachability.FINE:
        said = f"guests can reach {reach.base}, unless a route or a firewall is in the way"
        remedy = f"from a guest, `curl {reach.base}` should be answered while hotseat runs"
        return Observation(Topic.GUESTS, subject, Verdict.ASSUMED, said, remedy)
    return Observation(Topic.GUESTS, subject, Verdict.LIMITED, str(reach.trouble), reach.remedy)


def _hosts(cloud: Cloud) -> Iterator[Observation]:
    try:
        inventory = None if cloud.lacks("hosts") else cloud.inventory()
    except CloudError as error:
        yield Observation(Topic.HOSTS, "survey", Verdict.BROKEN, str(error))
        return
    if inventory is None:
        return
    enabled = sum(host.enabled for host in inventory.hosts)
    said = f"{counted(len(inventory.hosts), 'host')}, of which {enabled} can take servers"
    yield Observation(Topic.HOSTS, "survey", Verdict.OK if enabled else Verdict.LIMITED, said)
    yield from (_domains(inventory, level) for level in (Level.RACK, Level.CLUSTER))
    yield from _cells(inventory)
    if down := len(inventory.unreachable):
        said = f"the cells of {counted(down, 'host')} are down, so their servers cannot change"
        yield Observation(Topic.HOSTS, "cells", Verdict.BROKEN, said)
    if inventory.has_bare_metal:
        yield Observation(Topic.HOSTS, "bare metal", Verdict.OK, "it is left to Nova's scheduler")


def _domains(inventory: Inventory, level: Level) -> Observation:
    domains = [host.domain(level) for host in inventory.hosts]
    if not (outside := domains.count(None)):
        return Observation(Topic.HOSTS, f"{level}s", Verdict.OK, counted(len(set(domains)), level))
    said = f"{counted(outside, 'host')} in no {level}, which a rule about {level}s cannot use"
    remedy = (
        f"put hosts in aggregates with the metadata that {level}_key names, or set host_pattern"
    )
    return Observation(Topic.HOSTS, f"{level}s", Verdict.LIMITED, said, remedy)


def _cells(inventory: Inventory) -> Iterator[Observation]:
    if wrong := inventory.misdescribed:
        said = f"the cloud lacks {listed(wrong)}, or gives it another number of dedicated CPUs"
        yield Observation(Topic.HOSTS, "hardware file", Verdict.BROKEN, said, "correct the file")
    pinning = [host for host in inventory.hosts if host.capacity.get("PCPU")]
    if unknown := sum(not host.topology for host in pinning):
        said = f"they are not known for {counted(unknown, 'host')} with dedicated CPUs"
        remedy = "describe them in a file, and name that in `hardware` or HOTSEAT_HARDWARE"
        yield Observation(Topic.HOSTS, "NUMA cells", Verdict.ASSUMED, said, remedy)
    elif described := sum(host.topology is not None for host in inventory.hosts):
        yield Observation(
            Topic.HOSTS, "NUMA cells", Verdict.OK, f"known for {counted(described, 'host')}"
        )
