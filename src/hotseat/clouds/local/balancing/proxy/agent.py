"""The background process of one balancer. It follows `layout.json`, and reports what is so.

It ends when a proxy does, so a balancer either runs whole or is plainly stopped.
"""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from hotseat.clouds.balancer_model import join_place
from hotseat.clouds.interface import Spec
from hotseat.clouds.local.balancing.proxy.doors import Door, Doors
from hotseat.clouds.local.balancing.proxy.haproxy import HAProxy
from hotseat.clouds.local.balancing.proxy.haproxy_config import Front, configure
from hotseat.clouds.local.balancing.proxy.nginx import Datagrams
from hotseat.clouds.local.balancing.proxy.programs import Refused, find_haproxy, find_nginx
from hotseat.clouds.local.balancing.proxy.reach import Reach
from hotseat.clouds.local.sandbox.resident import Post, read_json, trim_log

# It looks often after a change, and less so as long as nothing happens.
_QUICKEST, _SLOWEST_WHILE_AWAITED, _SLOWEST = 0.02, 0.2, 0.5


def _is_udp(piece: Spec) -> bool:
    return bool(piece["protocol"] == "UDP")


class Agent:
    def __init__(self, undo: ExitStack) -> None:
        self._undo = undo
        self._doors = Doors()
        self._reach = Reach()
        self._streams: HAProxy | None = None
        self._datagrams: Datagrams | None = None

    def follow(self, layout: Spec) -> dict[str, Any]:
        """Take one step towards a layout, and say where things stand."""
        layout = self._carried(layout)
        doors = {
            listener["id"]: [
                Door(host, listener["protocol_port"], _is_udp(listener))
                for host in dict.fromkeys(virtual["host"] for virtual in layout["virtual_ips"])
            ]
            for listener in layout["listeners"]
        }
        wanted = [door for its_doors in doors.values() for door in its_doors]
        self._doors.open(wanted)
        targets = self._reach.targets(layout)
        members = [(pool, member) for pool in layout["pools"] for member in pool["members"]]
        if self._streams:
            listeners = [one for one in layout["listeners"] if not _is_udp(one)]
            pools = [pool for pool in layout["pools"] if not _is_udp(pool)]
            config = configure([self._front(one, doors[one["id"]]) for one in listeners], pools)
            sockets = [self._doors[door].fileno() for door in wanted if not door.udp]
            self._streams.set_up(config, pools, targets, self._reach.entrance, sockets)
            cut = {member["id"] for _, member in members if not member["admin_state_up"]}
            self._streams.steer(pools, targets, cut)
        if self._datagrams:
            fronts = [(one, doors[one["id"]]) for one in layout["listeners"] if _is_udp(one)]
            pools = [pool for pool in layout["pools"] if _is_udp(pool)]
            self._datagrams.steer(fronts, pools, targets, self._reach)
        self._doors.close_others(wanted)
        proxies = [proxy for proxy in (self._streams, self._datagrams) if proxy]
        health = {key: up for proxy in proxies for key, up in proxy.health().items()}
        busy = {member_id for proxy in proxies for member_id in proxy.busy()}
        return {
            "revision": layout["revision"],
            "endpoints": {key: list(map(self._doors.endpoint, its)) for key, its in doors.items()},
            "members": {
                member["id"]: {"up": health.get(member["id"], False), "busy": member["id"] in busy}
                for _, member in members
            },
        }

    def exit_if_a_proxy_has(self) -> None:
        for name, proxy in (("HAProxy", self._streams), ("nginx", self._datagrams)):
            if proxy and proxy.has_died:
                raise SystemExit(f"{name} has ended")

    def _carried(self, layout: Spec) -> Spec:
        """The part of a layout for which the programs are installed."""
        transports = set(map(_is_udp, layout["listeners"] + layout["pools"]))
        if False in transports and not self._streams and (haproxy := find_haproxy()):
            self._streams = self._undo.enter_context(closing(HAProxy(haproxy)))
        if True in transports and not self._datagrams and (nginx := find_nginx()):
            self._datagrams = self._undo.enter_context(closing(Datagrams(nginx, self._doors)))
        return {
            **layout,
            **{
                key: [one for one in layout[key] if (self._streams, self._datagrams)[_is_udp(one)]]
                for key in ("listeners", "pools")
            },
        }

    def _front(self, listener: Spec, doors: list[Door]) -> Front:
        binds = [f"fd@{self._doors[door].fileno()}" for door in doors]
        binds += [join_place(own, listener["protocol_port"]) for own in self._reach.addresses]
        secure = listener["redirect_to_https"]
        secure = secure and self._doors.port(doors[0]._replace(port=secure))
        return Front(listener, binds, secure)


def main() -> None:
    post = Post()
    with ExitStack() as undo:
        agent = Agent(undo)
        state: dict[str, Any] = {"revision": 0, "endpoints": {}, "members": {}}
        layout: Spec = {}
        pause, rung = _QUICKEST, True
        while True:
            before = state
            layout = (read_json(Path("layout.json")) or {}) if rung else layout
            agent.exit_if_a_proxy_has()
            try:
                state = agent.follow(layout) if layout else state
            except (Refused, OSError) as refusal:
                agent.exit_if_a_proxy_has()
                refused = {"revision": layout["revision"], "reason": str(refusal)}
                state, layout = state | {"refused": refused}, {}
            post.say(state)
            trim_log(Path("access.log"))
            awaited = not all(member["up"] for member in state["members"].values())
            slowest = _SLOWEST_WHILE_AWAITED if awaited else _SLOWEST
            pause = _QUICKEST if rung or state != before else min(pause * 1.3, slowest)
            rung = post.wait(pause)


if __name__ == "__main__":
    main()
