"""Pool members. Those that are asked for while the balancer is locked are added in one change."""

import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from hotseat.clouds.balancer_model import patience, place_of
from hotseat.clouds.interface import Busy, CloudError, CloudObject, NoReply, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.collection import without
from hotseat.clouds.openstack.octavia.piece import Nested
from hotseat.clouds.openstack.octavia.providers import OVN
from hotseat.clouds.openstack.service import path

HEARTBEAT_SECONDS = 10.0
"""How often an amphora reports its members' health, unless the operator has changed that."""
_SECONDS_TO_GATHER = 10


@dataclass(slots=True)
class _Queue:
    """The members that wait to join one pool. Whoever has the turn sends them all."""

    turn: threading.Lock = field(default_factory=threading.Lock)
    waiting: list[tuple[Spec, Future[CloudObject | None]]] = field(default_factory=list)


class Members(Nested):
    kind = Kind.POOL_MEMBER
    parent = "pool_id"
    filters = (parent,)
    beyond = ("draining", "run")

    def __init__(self, account: Account, operator: Account) -> None:
        super().__init__(account, operator)
        self._queues: defaultdict[str, _Queue] = defaultdict(_Queue)
        self._guard = threading.Lock()

    def view(self, raw: CloudObject) -> CloudObject:
        return super().view(raw) | {
            # Octavia does not count a member's connections, so all but a dead one get their time.
            "drained": raw["operating_status"] == "ERROR",
            "patience": patience(grace=0, health=600, drain=15, report=HEARTBEAT_SECONDS),
        }

    def update(self, object_id: str, changes: Spec) -> CloudObject:
        (changes,) = self._with_drains(object_id.partition(":")[0], [changes])
        return super().update(object_id, changes)

    def put_all(self, pool_id: str, members: Sequence[Spec]) -> None:
        """Add or change these, and leave the others alone."""
        members = self._with_drains(pool_id, members)
        body = {"members": [without(self.fields(member), self.parent) for member in members]}
        self.service.call("PUT", self.below(pool_id), body, query={"additive_only": "true"})

    def _with_drains(self, pool_id: str, members: Sequence[Spec]) -> Sequence[Spec]:
        """OVN has no weights. A member that is switched off there keeps its connections."""
        if not any(member.get("draining") for member in members):
            return members
        owner = self.service.get(self.root + path(pool_id))["pool"]["loadbalancers"][0]["id"]
        balancer = self.service.get(path("lbaas", "loadbalancers", owner))["loadbalancer"]
        drain = {"admin_state_up": False} if balancer["provider"] == OVN else {"weight": 0}
        return [{**member, **drain} if member.get("draining") else member for member in members]

    def create(self, spec: Spec, token: str) -> CloudObject:
        fields, made = self.marked(spec, token), Future[CloudObject | None]()
        with self._guard:
            queue = self._queues[spec["pool_id"]]
            queue.waiting.append((fields, made))
        with queue.turn:
            if not made.done():
                self._serve(spec["pool_id"], queue)
        return self.view(made.result() or self.post(fields))

    def _serve(self, pool_id: str, queue: _Queue) -> None:
        """Answer all who wait. None tells a member to ask for itself, and get its own refusal."""
        deadline = time.monotonic() + _SECONDS_TO_GATHER
        while True:
            batch = list(queue.waiting)
            outcome: dict[int, CloudObject] | CloudError
            try:
                outcome = self._add(pool_id, [fields for fields, _ in batch])
            except Busy as busy:
                if time.monotonic() < deadline:
                    time.sleep(self.account.settings.poll_seconds)
                    continue
                outcome = busy
            except CloudError as fault:
                outcome = fault if len(batch) == 1 or isinstance(fault, NoReply) else {}
            del queue.waiting[: len(batch)]
            for index, (_, made) in enumerate(batch):
                if isinstance(outcome, CloudError):
                    made.set_exception(outcome)
                else:
                    made.set_result(outcome.get(index))
            return

    def _add(self, pool_id: str, members: Sequence[Spec]) -> dict[int, CloudObject]:
        if len(members) == 1:
            return {0: self.post(members[0])}
        # A batch would overwrite a member that is there, where a single request is refused.
        taken, fresh = set(map(place_of, self.children(pool_id))), dict[str, int]()
        for index, member in enumerate(members):
            if place_of(member) not in taken:
                fresh.setdefault(place_of(member), index)
        if not fresh:
            return {}
        self.put_all(pool_id, [members[index] for index in fresh.values()])
        try:
            listed = self.children(pool_id)
        except CloudError as fault:
            raise NoReply(f"the members were added, but cannot be listed: {fault}") from None
        return {fresh[place_of(raw)]: raw for raw in listed if place_of(raw) in fresh}
