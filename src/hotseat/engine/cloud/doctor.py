"""Says what a cloud and its credentials allow, and what a plan must assume. It changes nothing."""

from collections.abc import Iterator

from hotseat.clouds.checkup import Observation, Topic, Verdict
from hotseat.clouds.interface import Cloud, CloudError
from hotseat.engine.workspace import Workspace
from hotseat.inventory.model import Inventory
from hotseat.placement.model import Level
from hotseat.placement.wording import counted


def examine(workspace: Workspace, cloud_name: str) -> list[Observation]:
    """In the order of the topics."""
    try:
        cloud = workspace.cloud(cloud_name)
    except CloudError as error:
        remedy = "check its entry in clouds.yaml, or the OS_* variables"
        return [Observation(Topic.CREDENTIALS, "signed in", Verdict.BROKEN, str(error), remedy)]
    found = [*cloud.examine(), *_hosts(cloud)]
    return sorted(found, key=lambda observation: list(Topic).index(observation.topic))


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
