"""The hosts that exclusivity groups have to themselves."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256

from hotseat.placement.model import Host, Level
from hotseat.plan.rules.seats import Seat
from hotseat.resources.seating import Policy


def tenancies_of(seat: Seat) -> Iterator[tuple[Level, str]]:
    """Each exclusivity group goes by a digest, which anyone who reads Placement may see."""
    for group_rule in (membership.group_rule for membership in seat.memberships):
        if group_rule.policy is Policy.EXCLUSIVITY:
            yield group_rule.level, sha256(ascii(group_rule.tenant).encode()).hexdigest()[:12]


def exclusive_hosts(hosts: Sequence[Host], seats: Iterable[Seat]) -> dict[str, str]:
    """By host, its tenant. An exclusive rack includes its empty hosts."""
    by_name = {host.name: host for host in hosts}
    tenants = {
        (level, domain): tenant
        for seat in seats
        for level, tenant in tenancies_of(seat)
        if seat.host in by_name and (domain := by_name[seat.host].domain(level))
    }
    return {
        host.name: tenant
        for host in hosts
        for level in Level
        if (tenant := tenants.get((level, host.domain(level) or "")))
    }
