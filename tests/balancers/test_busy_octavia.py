"""Octavia locks a balancer after each change. This scripted one does so for three calls."""

import asyncio

import pytest

from hotseat.clouds.interface import CloudError, Conflict
from hotseat.clouds.kinds import Kind
from hotseat.execution import cloud_calls
from support.scripted_openstack import CATALOGUE, Reply, ScriptedOpenStack

WITH_OCTAVIA = CATALOGUE | {"load-balancer": "/octavia"}
MEMBERS = "/octavia/v2/lbaas/pools/pool/members"
IMMUTABLE = Reply(409, {"faultstring": "Load Balancer lb is immutable and cannot be updated."})


class Octavia:
    def __init__(self, scripted):
        self.members, self.changes, self.locked_for = [], 0, 3
        self.cloud = scripted.cloud(catalogue=WITH_OCTAVIA, poll_seconds=0.02)
        scripted.on(f"GET {MEMBERS}", lambda _: {"members": self.members})
        scripted.on(f"POST {MEMBERS}", lambda request: self._add([request.body["member"]]))
        scripted.on(f"PUT {MEMBERS}", self._batch)

    def _batch(self, request):
        assert request.query == {"additive_only": "true"}
        return self._add(request.body["members"])

    def _add(self, members):
        if self.locked_for:
            self.locked_for -= 1
            return IMMUTABLE
        if any(member["protocol_port"] == 0 for member in members):
            return Reply(400, {"faultstring": "Invalid input for field/attribute protocol_port."})
        if {one["address"] for one in members} & {one["address"] for one in self.members}:
            return Reply(409, {"faultstring": "Another member on this pool is already using it"})
        self.changes, self.locked_for = self.changes + 1, 3
        status = {"provisioning_status": "ACTIVE", "operating_status": "NO_MONITOR"}
        self.members += [member | status | {"id": member["address"]} for member in members]
        return {"member": self.members[-1]}

    def join(self, *places):
        """Ask for these members all at once, as the engine does."""

        async def ask():
            engine = cloud_calls.CloudCalls(self.cloud)
            specs = [
                {"pool_id": "pool", "address": at, "protocol_port": port} for at, port in places
            ]
            asked = [
                engine.call(self.cloud.create, Kind.POOL_MEMBER, spec, f"token{number}")
                for number, spec in enumerate(specs)
            ]
            return await asyncio.gather(*asked, return_exceptions=True)

        return asyncio.run(ask())


@pytest.fixture
def scripted():
    scripted = ScriptedOpenStack()
    yield scripted
    scripted.close()


def test_five_members_of_a_busy_balancer_join_once_each_in_fewer_changes(scripted):
    octavia, addresses = Octavia(scripted), [f"192.0.2.{number}" for number in range(1, 6)]
    made = octavia.join(*((address, 80) for address in addresses))
    assert [(one["id"], one["tags"]) for one in made] == [(f"pool:{at}", []) for at in addresses]
    assert sorted(member["address"] for member in octavia.members) == addresses
    assert octavia.changes < 5
    assert octavia.cloud.find(Kind.POOL_MEMBER, {"pool_id": "pool"}, "token3") == [made[3]]


def test_a_member_that_is_refused_does_not_take_its_batch_along(scripted):
    octavia = Octavia(scripted)
    octavia.join(("192.0.2.1", 80))
    outcomes = octavia.join(("192.0.2.1", 80), ("192.0.2.2", 0), ("192.0.2.3", 80))
    assert list(map(type, outcomes)) == [Conflict, CloudError, dict]


def test_waiting_for_a_locked_balancer_has_a_deadline(scripted, monkeypatch):
    monkeypatch.setattr(cloud_calls, "BUSY_SECONDS", 0.1)
    octavia = Octavia(scripted)
    scripted.on(f"DELETE {MEMBERS}/one", IMMUTABLE)
    with pytest.raises(CloudError, match="immutable"):
        asyncio.run(
            cloud_calls.CloudCalls(octavia.cloud).call(
                octavia.cloud.delete, Kind.POOL_MEMBER, "pool:one"
            )
        )


def test_a_member_that_is_already_gone_counts_as_deleted(scripted):
    cloud = Octavia(scripted).cloud
    cloud.delete(Kind.POOL_MEMBER, "pool:gone")
    assert len(scripted.asked(f"DELETE {MEMBERS}/gone")) == 1
    assert cloud.read(Kind.POOL_MEMBER, ["pool:gone", "lost pool:gone"]) == {}
