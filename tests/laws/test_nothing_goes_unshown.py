"""Laws 1 and 2 over random histories of one stack, with kills and lying replies in between.

Whatever stood, and was not shown as going, still stands with the same id. What was shown is read
from the plan's JSON, as a user would read it. `LAW_SEEDS=0:300` runs that range of histories.
"""

import os
import random
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import pytest

from hotseat import CannotProceed, CloudError, InvalidInput, Kind, Refused, apply
from hotseat.clouds.interface import NoReply
from hotseat.engine.signals.receive import send_signal
from hotseat.engine.stacks import actions, edit, heal, scale
from hotseat.engine.stacks.check import check_and_mark
from hotseat.engine.stacks.plan import propose
from support.faulty_cloud import Crash, Fuse
from support.harness import hosts
from support.stacks import (
    attr,
    policy,
    probe,
    proposal_for,
    ref,
    resource,
    scaling_group,
    server,
    stack,
)

SEEDS = range(*map(int, os.environ.get("LAW_SEEDS", "0:4").split(":")))
STEPS = 40
PRECIOUS = ("volume", "floating_ip")
CHOICES = {
    "with_disk": (True, True, False),
    "disk_label": ("a", "b"),
    "disk_zone": ("az1", "az1", "az2"),
    "db_data": ("1", "2", "3"),
    "db_policy": ("REPLACE", "REBUILD"),
    "db_flavor": ("small", "medium"),
    "with_address": (True, True, False),
    "release": ("1", "2"),
    "web_size": (1, 2, 3),
    "rolls": (True, False),
    "shelves": (0, 1, 2, 3),
    "counted_late": (False, False, True),
    "salt": ("x", "y"),
}
MEMBER = stack(
    {"ip": attr("vm", "first_address")},
    vm=server(user_data={"get_param": "release"}),
    data=resource("OS::Cinder::Volume", size=1),
    link=resource("OS::Cinder::VolumeAttachment", volume_id=ref("data"), instance_uuid=ref("vm")),
) | {"parameters": {"release": {"type": "string"}}}


def template(given, names, fails_after):
    disk, db, shelf = (names[name] for name in ("disk", "db", "shelf"))
    pace = {"min_in_service": 1} if given["rolls"] else {}
    count = attr("number", "output") if given["counted_late"] else given["shelves"]
    parts = {
        "net": resource("OS::Neutron::Net"),
        "subnet": resource("OS::Neutron::Subnet", network=ref("net"), cidr="192.0.2.0/24"),
        "router": resource("OS::Neutron::Router", external_gateway_info={"network": "public"}),
        "up": resource("OS::Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
        "port": resource("OS::Neutron::Port", network=ref("net")),
        db: server(
            given["db_flavor"],
            user_data=given["db_data"],
            user_data_update_policy=given["db_policy"],
            networks=[{"port": ref("port")}],
        ),
        "web": scaling_group(resource("member.yaml", release=given["release"]), 1, 4, **pace),
        "listed": resource("OS::Heat::Value", value=attr("web", "outputs_list", "ip")),
        "grow": policy(1),
        "shrink": policy(-1),
        "number": probe(value=str(given["shelves"])),
        shelf: resource(
            "OS::Heat::ResourceGroup",
            count=count,
            resource_def=resource("OS::Cinder::Volume", size=1, name=given["disk_label"]),
        ),
        "password": resource("OS::Heat::RandomString", salt=given["salt"]),
    }
    parts["web"]["properties"]["desired_capacity"] = given["web_size"]
    if given["with_disk"]:
        parts[disk] = resource(
            "OS::Cinder::Volume",
            size=1,
            name=given["disk_label"],
            availability_zone=given["disk_zone"],
        )
        parts["link"] = resource(
            "OS::Cinder::VolumeAttachment", volume_id=ref(disk), instance_uuid=ref(db)
        )
    if given["with_address"]:
        parts["address"] = resource(
            "OS::Neutron::FloatingIP", floating_network="public", port_id=ref("port")
        )
    if fails_after is not None:
        parts["last"] = probe(fail=True) | {"depends_on": list(parts)[:fails_after]}
    return stack({"db": ref(db)}, **parts)


@dataclass
class Promise:
    """What stood when an operation began, and what of that may go. It outlives a kill."""

    stood: dict
    may_go: set
    being_deleted: set = field(default_factory=set)
    never_used: set = field(default_factory=set)
    """Of those, what was made by a run that ended before it learnt the id."""


class History:
    def __init__(self, hotseat, workspace, cloud, seed):
        self.hotseat, self.workspace, self.cloud = hotseat, workspace, cloud
        self.dice, self.log = random.Random(seed), []
        self.given = {name: options[0] for name, options in CHOICES.items()}
        self.names = {name: name for name in ("disk", "db", "shelf")}
        self.promise = Promise({}, set())

    def step(self):
        moves = {
            self.up: 10,
            self.scale: 2,
            self.signal: 3,
            self.rename: 2,
            self.check: 2,
            self.heal: 3,
            self.lose_host: 1,
        }
        if (now := self.stack) and now.status.endswith("IN_PROGRESS"):
            moves |= {self.cancel: 12, self.take_up: 6}
        [move] = self.dice.choices(list(moves), list(moves.values())) if now else [self.up]
        self.log.append(move.__name__)
        with suppress(InvalidInput, Refused, CannotProceed, CloudError, Crash):
            move()
        lost = self.promise.stood.keys() - self.promise.may_go - self.objects().keys()
        assert not lost, [(one, self.promise.stood[one]) for one in lost]

    # What a user, an alarm or the service does.

    def up(self):
        for name in self.dice.sample(list(CHOICES), self.dice.choice([0, 1, 1, 2, 3])):
            self.given[name] = self.dice.choice(CHOICES[name])
        fails_after = self.dice.choice([None, None, None, 0, 6, 20, 20])
        rollback = self.dice.random() < 0.6
        self.log.append((dict(self.given), fails_after, rollback))
        file = self.hotseat.write("main.yaml", template(self.given, self.names, fails_after))
        with self.lies():
            proposal = proposal_for(self.workspace, file, rollback=rollback)
        was_settled, census = self.is_settled(), self.census()
        with self.operation(self.shown_as_going(proposal)):
            ended = apply(self.workspace, proposal, self.watch)
        if ended.status == "ROLLBACK_COMPLETE" and not proposal.plan.state.drifts:
            assert self.census() <= census
            assert not was_settled or (self.is_settled() and self.census() == census)

    def scale(self):
        proposal = scale.propose_size(self.workspace, self.stack, "web", self.dice.randint(0, 4))
        going = self.shown_as_going(proposal)
        assert going <= self.held_by(lambda record: record.address.within("web"))
        with self.operation(going):
            scale.resize(self.workspace, proposal, self.watch)

    def signal(self):
        name, going = self.dice.choice(["grow", "shrink"]), set()
        if self.stack.status.endswith("IN_PROGRESS"):
            with self.faults():  # It can only finish an interrupted scaling.
                send_signal(self.workspace, self.stack, name, None, self.watch)
            return
        with suppress(InvalidInput, KeyError):
            size = len(self.records()["web"].data["members"]) + (1 if name == "grow" else -1)
            going = self.shown_as_going(scale.propose_size(self.workspace, self.stack, "web", size))
        assert going <= self.held_by(lambda record: record.address.within("web"))
        with self.operation(going):
            send_signal(self.workspace, self.stack, name, None, self.watch)

    def rename(self):
        name = self.dice.choice(list(self.names))
        new = f"{name}{len(self.log)}"
        edit.rename(self.workspace, self.stack, self.names[name], new)
        self.names[name] = new

    def check(self):
        with self.lies():
            check_and_mark(self.workspace, self.stack)

    def heal(self):
        servers = self.cloud.search(Kind.SERVER, {})
        dead = {one["id"] for one in servers if one["status"] == "ERROR"}
        members = {r.address.parent for r in self.records().values() if r.physical_id in dead}
        links = self.held_by(
            lambda record: record.address.name == "link" and record.address.parent in members
        )
        with self.lies(), self.operation(self.with_their_ports(dead) | links):
            heal.heal(self.workspace, self.stack)

    def lose_host(self):
        if occupied := sorted({one["host"] for one in self.cloud.search(Kind.SERVER, {})}):
            host = self.dice.choice(occupied)
            self.cloud.fail_hosts([host])
            self.cloud.administration().set_switch(host, is_on=True)

    def cancel(self):
        with self.faults():
            rollback = self.dice.random() < 0.8
            actions.cancel(self.workspace, self.stack, rollback=rollback, watch=self.watch)

    def take_up(self):
        """As a worker does."""
        with self.faults():
            taken = self.workspace.store.take(self.stack.id, "1 - - elsewhere")
            actions.carry_on(self.workspace, taken, self.watch)

    # What goes wrong meanwhile.

    @contextmanager
    def lies(self):
        """One object is left out of some answers, or is shown in ERROR although it serves."""
        things = sorted(self.objects().items(), key=lambda entry: entry[1])
        if things and self.dice.random() < 0.4:
            one, (kind, _) = self.dice.choice(things)
            if self.dice.random() < 0.5:
                self.cloud.unseen[one] = self.dice.choice([1, 2])
            elif kind in (*PRECIOUS, "router"):
                self.cloud.disguises[one] = {"status": "error" if kind == "volume" else "ERROR"}
            self.log.append(("lie", kind, dict(self.cloud.unseen), dict(self.cloud.disguises)))
        try:
            yield
        finally:
            self.cloud.behave()

    @contextmanager
    def faults(self):
        """The process is killed, or one reply is lost."""
        luck, moment = self.dice.random(), self.dice.randrange(1, 40)
        fuse = Fuse(self.workspace, self.cloud, moment) if luck < 0.3 else None
        calls = iter(range(moment // 4, -(10**6), -1))

        def lose_reply(*call):
            if next(calls) == 0:
                raise NoReply("the reply was lost")

        if luck > 0.85:
            self.cloud.after = lose_reply
        self.log.append(("kill" if fuse else "loss" if luck > 0.85 else "calm", moment))
        try:
            yield
        finally:
            if fuse:
                fuse.remove()
            self.cloud.behave()
            # A process that has died holds nothing.
            if self.stack and self.stack.runner:
                self.workspace.store.let_go(self.stack)

    # What is promised.

    @contextmanager
    def operation(self, going):
        earlier, before = self.promise, self.stack
        self.promise = Promise(self.objects(), going)
        try:
            with self.faults():
                yield
        finally:
            if before and self.stack.updated_at == before.updated_at and not going:
                earlier.may_go |= earlier.stood.keys() - self.promise.stood.keys()
                self.promise = earlier  # It never began.
            elif before and self.stack.epoch == before.epoch:
                self.promise = earlier

    def watch(self, event):
        promise = self.promise
        self.log.append(f"  {event.status} {event.address} {event.physical_id} {event.reason}")
        if event.status == "DELETE_IN_PROGRESS":
            promise.being_deleted |= self.with_their_ports({event.physical_id})
            if event.physical_id is None:
                at = event.address
                promise.never_used |= self.held_by(
                    lambda r: (r.address, r.physical_id) == (at, None)
                )
        elif event.status == "ROLLBACK_IN_PROGRESS":
            # From here on, what is left of what stood stays, even if the plan showed it going.
            left = {one for one in self.objects() if one in promise.stood}
            begun = {one for one in promise.being_deleted if one not in self.precious()}
            promise.may_go -= left - begun - promise.never_used
        elif event.status.endswith(("_COMPLETE", "_FAILED")) and not event.address:
            self.log.append((event.status, event.reason))

    def shown_as_going(self, proposal):
        going = set()
        for change in proposal.to_json()["changes"] if proposal.is_placed else ():
            notes = " ".join(change["notes"])
            if change["action"] in ("replace", "delete") or "taken up" in notes:
                at, earlier = change["address"], "replaced earlier" in notes
                if "planned later" in notes:
                    going |= self.held_by(lambda record, at=at: record.address == at)
                going |= self.held_by(
                    lambda r, at=at, old=earlier: (r.address, r.retired) == (at, old)
                )
        return going

    # What there is.

    @property
    def stack(self):
        return self.workspace.own_stack("main")

    def records(self):
        found = self.workspace.store.records(self.stack.id)
        return {record.address: record for record in found if not record.retired}

    def held_by(self, is_meant):
        records = self.workspace.store.records(self.stack.id) if self.stack else ()
        parts = [part for record in records if is_meant(record) for part in record.parts.values()]
        # After a kill, the id of an object may not have been recorded.
        found = [one for p in parts for one in self.cloud.find(Kind(p.kind), {}, p.token)]
        return self.with_their_ports({one["id"] for one in found})

    def with_their_ports(self, ids):
        """With what the cloud itself makes for these objects, and takes away with them."""
        if not ids:
            return ids
        own = {part.id for r in self.records().values() for part in r.parts.values()}
        ports = [port for port in self.cloud.ports_of(ids - {None}) if port["id"] not in own]
        links = [
            one for one in self.cloud.search(Kind.VOLUME_ATTACHMENT, {}) if one["serverId"] in ids
        ]
        interfaces = self.cloud.search(Kind.ROUTER_INTERFACE, {})
        of_interfaces = {one["port_id"] for one in interfaces if one["id"] in ids} - own
        return ids | of_interfaces | {one["id"] for one in (*ports, *links)}

    def objects(self):
        """By id: its kind, and its place in the order of making."""
        return {one["id"]: (one["kind"], at) for at, one in enumerate(self.cloud.objects())}

    def census(self):
        return Counter(kind for kind, _ in self.objects().values())

    def is_settled(self):
        """Whether the stack is as its stored template says."""
        goal = self.stack and self.workspace.store.goal(self.stack.id)
        return bool(goal) and not propose(self.workspace, self.stack, goal).changes

    def precious(self):
        return {one for one, (kind, _) in self.objects().items() if kind in PRECIOUS}


@pytest.mark.parametrize("seed", SEEDS)
def test_whatever_stood_and_was_not_shown_as_going_still_stands(hotseat, watched, seed):
    hotseat.cloud(hosts(2, 4, zones=2, vcpus=16))
    hotseat.write("member.yaml", MEMBER)
    history = History(hotseat, *watched, seed)
    try:
        for _ in range(STEPS):
            history.step()
    finally:
        print(*history.log, sep="\n")
