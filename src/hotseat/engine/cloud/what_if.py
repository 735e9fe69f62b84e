"""What the loss of hosts would cost."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from hotseat.address import Address, natural_order
from hotseat.engine.cloud.occupancy import Occupancy
from hotseat.engine.results.hosts import (
    BelowMinimum,
    LossView,
    WorstLosses,
    origin_view,
    verdict_of,
)
from hotseat.placement.analysis import loss
from hotseat.placement.model import Infeasible, Placed
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.container import ScalingGroup


def what_if(occupancy: Occupancy, places: Sequence[str], time_limit: float) -> LossView:
    hosts = occupancy.hosts_in(places)
    lost = occupancy.cautiously(
        lambda problem: loss.lose(problem, hosts, time_limit=time_limit, dead=occupancy.dead),
        lambda found: isinstance(found.recovery, Placed),
    )
    return _loss_view(occupancy, places, lost)


def worst_failures(occupancy: Occupancy, time_limit: float) -> WorstLosses:
    found = loss.worst_losses(occupancy.problem, time_limit=time_limit, dead=occupancy.dead)
    return {
        "worst": [
            {
                **_loss_view(occupancy, [worst.domain], worst.loss),
                "level": worst.level,
                "undecided": worst.undecided,
            }
            for worst in found
        ],
        "unseen": occupancy.blind_spots(),
    }


def _loss_view(occupancy: Occupancy, places: Sequence[str], lost: loss.Loss) -> LossView:
    answer = lost.recovery
    return {
        "lose": list(places),
        "hosts": sorted(lost.hosts, key=natural_order),
        "servers": {
            key: occupancy.seats[key].host for key in sorted(lost.servers, key=natural_order)
        },
        "projects": occupancy.projects(lost.servers),
        "unseen": occupancy.blind_spots(lost.hosts),
        "majorities_lost": [
            {**origin_view(m.rule.origin), "size": len(m.rule.members), "left": m.left}
            for m in lost.minorities
        ],
        "below_min_size": list(_below_minimum(occupancy, lost.servers)),
        "status": verdict_of(answer),
        "placements": dict(answer.hosts) if isinstance(answer, Placed) else {},
        "reason": None if isinstance(answer, Placed) else answer.reason,
        "fixes": list(answer.fixes) if isinstance(answer, Infeasible) else [],
    }


def _below_minimum(occupancy: Occupancy, lost: Sequence[str]) -> Iterator[BelowMinimum]:
    """The scaling groups that are left too small. A member goes with any one of its servers."""
    hit: dict[str | None, set[Address]] = defaultdict(set)
    for key in lost:
        hit[occupancy.seats[key].stack_id].update(occupancy.seats[key].address.lineage())
    groups = {
        (at, address.rpartition("/")[0]) for at, lineage in hit.items() for address in lineage
    }
    for seat in map(occupancy.seats.__getitem__, occupancy.dead):
        members = (one for one in seat.address.lineage() if (seat.stack_id, one.parent) in groups)
        hit[seat.stack_id].update(members)
    for stack in (stack for stack in occupancy.workspace.stacks() if hit.get(stack.id)):
        records = [r for r in occupancy.workspace.store.records(stack.id) if not r.retired]
        sizes = Counter(record.address.rpartition("/")[0] for record in records)
        losses = Counter(address.rpartition("/")[0] for address in hit[stack.id])
        for record in records:
            if losses[record.address] and isinstance(
                resource_type := type_of(record), ScalingGroup
            ):
                size, least = sizes[record.address], resource_type.bounds(record.properties)[0]
                if (left := size - losses[record.address]) < least:
                    address = f"{stack.name}:{record.address}"
                    yield {"address": address, "size": size, "left": left, "min_size": least}
