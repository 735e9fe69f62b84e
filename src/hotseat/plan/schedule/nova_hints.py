"""What a cloud's own scheduler is told about a server, where its host cannot be named."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hotseat.address import Address
from hotseat.plan.rules.seats import GroupRule
from hotseat.resources.seating import Policy


def group_prefix(stack_id: str | None) -> str:
    """How the server groups made for a stack's rules are named; without one, for shared rules."""
    return f"hotseat-{stack_id or 'shared'}-"


@dataclass(frozen=True, slots=True)
class Peer:
    """A server of this stack has an address, and one of another stack an id."""

    member: str
    address: Address | None
    server_id: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class HostRule:
    """A rule about hosts that the template did not leave to Nova."""

    group_rule: GroupRule
    peers: Sequence[Peer]
    limit: int = 1
    group: str | None = None
    """The name of the Nova server group that keeps it. Without one, hints do."""

    @property
    def is_hard(self) -> bool:
        return not self.group_rule.is_soft

    def hints(self, member: str, hosts: Mapping[Peer, str]) -> dict[str, list[Peer]]:
        """The peers to be with or to avoid, one for each host, given where they stand."""
        on_host: defaultdict[str, list[Peer]] = defaultdict(list)
        for peer, host in hosts.items():
            on_host[host].append(peer)
        if self.group_rule.policy is Policy.AFFINITY:
            return {"same_host": [peers[0] for peers in on_host.values()]}
        return {
            "different_host": [
                peers[0]
                for peers in on_host.values()
                if len({peer.member for peer in peers} - {member}) >= self.limit
            ]
        }

    def is_kept(self, member: str, host: str, hosts: Mapping[Peer, str]) -> bool:
        """Whether this member may stand on `host`, given where its peers stand."""
        hints = self.hints(member, hosts)
        return all(hosts[peer] == host for peer in hints.get("same_host", ())) and all(
            hosts[peer] != host for peer in hints.get("different_host", ())
        )


@dataclass(slots=True)
class NovaHints:
    zone: str | None = None
    rules: dict[HostRule, str] = field(default_factory=dict)
    """Each with the member that the server counts as."""
