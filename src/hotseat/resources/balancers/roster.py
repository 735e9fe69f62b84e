"""The members that one resource keeps in a pool, beside those that others keep there.

A member is known by its address and port, and is tagged with each resource that wants it. So all
of this is safe to repeat, and needs no entry in the journal.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from hotseat.clouds.balancer_model import is_address, place_of
from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources.balancers.health import await_drain, await_health, is_in_service, is_serving
from hotseat.resources.balancers.piece import named, settled, together
from hotseat.resources.balancers.trial import Trial
from hotseat.resources.record import Verb
from hotseat.resources.step import ResourceFailed, Step

_WANTED_BY = "wanted-by:"
_PROVEN = "proven members"
_SETTINGS = ("address", "protocol_port", "weight", "backup", "admin_state_up", "tags")


@dataclass(frozen=True, slots=True)
class Node:
    address: str
    port: int
    weight: int = 1
    backup: bool = False
    enabled: bool = True


class Roster:
    def __init__(self, step: Step, pool_id: str, owner: str, drain_seconds: float = 0) -> None:
        self._step, self._pool_id, self._drain_seconds = step, pool_id, drain_seconds
        self._tag = _WANTED_BY + owner

    async def set(self, nodes: Iterable[Node], *, keep_last: bool = False) -> list[CloudObject]:
        """Add the new, wait until they are healthy, and only then drain and remove the old.

        With `keep_last`, members stay if the pool would be left with none. Gives the wanted ones.
        """
        step, wanted = self._step, {place_of(spec): spec for spec in map(self._spec, nodes)}
        members = await self._members(must_exist=bool(wanted))
        for place, spec in wanted.items():
            spec["tags"] = sorted({self._tag, *members.get(place, {}).get("tags", ())})
        in_service = {place for place, member in members.items() if is_in_service(member)}
        proven = step.record.data.setdefault(_PROVEN, {})
        known = in_service.intersection(proven.get(self._tag, ()))
        joining = [spec for at, spec in wanted.items() if at not in known and is_in_service(spec)]
        if joining and (trial := await Trial.for_pool(step, self._pool_id)):
            idle = [spec | trial.settings for spec in joining if place_of(spec) not in in_service]
            members = await self._converge(members, idle)
            await trial.run([members[place_of(spec)] for spec in joining])
            members = await self._members()
        members = await self._converge(members, wanted.values())
        staying = [members[place] for place in wanted]
        leaving = [
            member
            for place, member in members.items()
            if self._tag in member["tags"] and place not in wanted
        ]
        serving = {member["id"] for member in members.values() if is_serving(member)}
        if serving and serving <= {member["id"] for member in leaving}:
            known = set()
        new = [one for one in staying if one["weight"] and place_of(one) not in known]
        await await_health(step, self._pool_id, new)
        proven[self._tag] = list(wanted)
        if keep_last and leaving and len(leaving) == len(members):
            step.note(f"kept {', '.join(map(named, leaving))}, since no other member is left")
        else:
            await self._remove(leaving)
        return staying

    async def drop(self, endpoints: Collection[object]) -> None:
        """Drain and remove the members at these addresses and ports, until the next `set`."""
        members = (await self._members(must_exist=False)).values()
        own = (member for member in members if self._tag in member["tags"])
        await self._remove([m for m in own if (m["address"], m["protocol_port"]) in endpoints])

    async def withdraw(self) -> None:
        """Drain the members, until the next `set`."""
        members = await self._members(must_exist=False)
        await self._drain([member for member in members.values() if self._tag in member["tags"]])

    async def copy(self, pool: CloudObject) -> None:
        """Take on the members of another pool, whoever wants them."""
        if pool["members"]:
            await self._put(list(map(_as_spec, pool["members"])))

    def _spec(self, node: Node) -> dict[str, Any]:
        if not is_address(node.address):
            raise ResourceFailed(f"{node.address!r} is not an IP address")
        return {
            "address": node.address,
            "protocol_port": node.port,
            "weight": node.weight,
            "backup": node.backup,
            "admin_state_up": node.enabled,
            "draining": False,
            "run": self._step.stack_id if self._step.run_servers else None,
        }

    async def _members(self, *, must_exist: bool = True) -> dict[str, CloudObject]:
        pool = await self._step.read(Kind.POOL, self._pool_id)
        if pool and must_exist:
            pool = await settled(self._step, Kind.POOL, pool)
        elif must_exist:
            raise ResourceFailed(f"pool {self._pool_id} no longer exists")
        return {place_of(member): member for member in pool["members"]} if pool else {}

    async def _converge(
        self, members: dict[str, CloudObject], specs: Iterable[dict[str, Any]]
    ) -> dict[str, CloudObject]:
        stale = [spec for spec in specs if not _has(members.get(place_of(spec)), spec)]
        return await self._put(stale) if stale else members

    async def _put(self, members: Sequence[dict[str, Any]]) -> dict[str, CloudObject]:
        await self._step.act(Kind.POOL, self._pool_id, "put_members", members=members)
        return await self._members()

    async def _remove(self, members: Sequence[CloudObject]) -> None:
        unwanted, shared = [], []
        for member in members:
            tags = [tag for tag in member["tags"] if tag != self._tag]
            if any(tag.startswith(_WANTED_BY) for tag in tags):
                shared.append(_as_spec(member) | {"tags": tags})
            else:
                unwanted.append(member)
        if shared:
            await self._put(shared)
        if self._step.stack_verb is not Verb.DELETE:
            await self._drain(unwanted)
        await together(self._step.delete(Kind.POOL_MEMBER, member["id"]) for member in unwanted)

    async def _drain(self, members: Sequence[CloudObject]) -> None:
        if busy := [member for member in members if not member["drained"]]:
            now = await self._put([_as_spec(member) | {"draining": True} for member in busy])
            draining = [now[place] for place in map(place_of, busy) if place in now]
            await await_drain(self._step, draining, self._drain_seconds)


def _as_spec(member: CloudObject) -> dict[str, Any]:
    return {name: member[name] for name in _SETTINGS} | {"run": member.get("run")}


def _has(member: CloudObject | None, spec: dict[str, Any]) -> bool:
    return (
        member is not None
        and not member.get("draining")
        and sorted(member["tags"]) == spec["tags"]
        and all(member[name] == spec[name] for name in ("weight", "backup", "admin_state_up"))
    )


async def pool_of(step: Step, balancer_id: str) -> str | None:
    """The pool of a Rackspace balancer, or None if that is gone."""
    if pools := await step.search(Kind.POOL, loadbalancer_id=balancer_id):
        return str(pools[-1]["id"])
    balancer = await step.read(Kind.LOAD_BALANCER, balancer_id)
    return balancer_id if balancer and balancer.get("assumed") else None


async def server_nodes(step: Step, server_ids: Iterable[str], port: int) -> list[Node]:
    """Each server at its first fixed address."""

    async def node(reference: str) -> Node:
        server_id = await step.resolve(Kind.SERVER, reference)
        server = await step.read(Kind.SERVER, server_id) or {}
        for addresses in server.get("addresses", {}).values():
            for address in addresses:
                if address.get("OS-EXT-IPS:type") != "floating":
                    return Node(address["addr"], port)
        raise ResourceFailed(f"server {server.get('name', reference)} has no address")

    return await together(map(node, filter(None, server_ids)))
