"""Allocations in Placement that keep other servers off exclusive hosts.

Every server needs memory, so only that is held. The consumers are no servers, and belong to a
project that does not exist, so they count toward nobody's quota.
"""

import uuid
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256

from hotseat.clouds.interface import CloudObject, Conflict, Hold, NotFound
from hotseat.clouds.openstack.faults import Forbidden
from hotseat.clouds.openstack.service import Service, path

PROJECT = "hotseat-exclusivity"
_PREFIX = "407534a7"
"""How a consumer's id begins. Its next 12 digits are the tenant's."""
_MEMORY = "MEMORY_MB"
_GENERATIONS = (1, 28)
_TRIES = 5


class Holds:
    def __init__(self, placement: Service) -> None:
        self._placement = placement

    def among(self, providers: Iterable[str]) -> dict[str, Hold]:
        """The likeliest should come first: it stops once it has found all that is held."""
        found, missing = {}, self._total()
        for provider in providers:
            if missing <= 0:
                break
            if own := _holds_in(self._allocations(provider)):
                tenant = min(own).replace("-", "")[len(_PREFIX) :][:12]
                found[provider] = Hold(tenant, _memory_of(own.values()))
                missing -= found[provider].ram_mb
        return found

    def set(self, provider: str, tenant: str | None, spare_mb: int = 0) -> bool:
        """Without a tenant, the hold is released. Tells whether anything was changed."""
        self._placement.require("holding a host", _GENERATIONS)
        for _ in range(_TRIES - 1):
            with suppress(Conflict):  # A server has landed meanwhile.
                return self._set(provider, tenant, spare_mb)
        return self._set(provider, tenant, spare_mb)

    def _set(self, provider: str, tenant: str | None, spare_mb: int) -> bool:
        allocations = self._allocations(provider)
        held = _holds_in(allocations)
        wanted = dict.fromkeys(held, 0)
        if tenant:
            stock = self._placement.get(
                path("resource_providers", provider, "inventories", _MEMORY)
            )
            capacity = int((stock["total"] - stock["reserved"]) * stock["allocation_ratio"])
            free = capacity - _memory_of(allocations.values()) + _memory_of(held.values())
            # With overcommit, one allocation cannot take it all.
            for number, start in enumerate(range(0, free - spare_mb, stock["max_unit"])):
                amount = min(stock["max_unit"], free - spare_mb - start)
                wanted[_consumer(tenant, provider, number)] = amount
        changes = {
            consumer: {
                "allocations": {provider: {"resources": {_MEMORY: amount}}} if amount else {},
                "consumer_generation": held.get(consumer, {}).get("consumer_generation"),
                "project_id": PROJECT,
                "user_id": PROJECT,
            }
            for consumer, amount in wanted.items()
            if consumer not in held or amount != _memory_of([held[consumer]])
        }
        if changes:
            self._placement.call("POST", "/allocations", changes, version=_GENERATIONS)
        return bool(changes)

    def _total(self) -> int:
        with suppress(NotFound, Forbidden):
            if self._placement.newest >= _GENERATIONS:
                query = {"project_id": PROJECT}
                usages = self._placement.call("GET", "/usages", query=query, any_404=True)["usages"]
                return int(usages.get(_MEMORY, 0))
        return 0

    def _allocations(self, provider: str) -> dict[str, CloudObject]:
        return dict(
            self._placement.get(path("resource_providers", provider, "allocations"))["allocations"]
        )


def _consumer(tenant: str, provider: str, number: int) -> str:
    rest = sha256(f"{provider} {number}".encode()).hexdigest()
    return str(uuid.UUID(f"{_PREFIX}{tenant}{rest}"[:32]))


def _holds_in(allocations: dict[str, CloudObject]) -> dict[str, CloudObject]:
    return {consumer: one for consumer, one in allocations.items() if consumer.startswith(_PREFIX)}


def _memory_of(allocations: Iterable[CloudObject]) -> int:
    return sum(one["resources"].get(_MEMORY, 0) for one in allocations)
