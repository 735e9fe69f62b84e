"""What the loss of hosts would cost."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from hotseat.address import Address, natural_order
from hotseat.engine.cloud.occupancy import Occupancy, origin_json
from hotseat.placement.analysis import loss
from hotseat.placement.model import Infeasible, Placed
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.container import ScalingGroup


def what_if(occupancy: Occupancy, places: Sequence[str], time_limit: float) -> dict[str, Any]:
    lost = loss.lose(occupancy.problem, occupancy.hosts_in(places), time_limit=time_limit)
    return {"lose": list(places), **_loss_json(occupancy, lost)}


def worst_failures(occupancy: Occupancy, time_limit: float) -> list[dict[str, Any]]:
    return [
        {"level": worst.level, "lose": [worst.domain], "undecided": worst.undecided}
        | _loss_json(occupancy, worst.loss)
        for worst in loss.worst_losses(occupancy.problem, time_limit=time_limit)
    ]


def _loss_json(occupancy: Occupancy, lost: loss.Loss) -> dict[str, Any]:
    answer = lost.recovery
    return {
        "hosts": sorted(lost.hosts, key=natural_order),
        "servers": {
            key: occupancy.seats[key].host for key in sorted(lost.servers, key=natural_order)
        },
        "majorities_lost": [
            origin_json(m.rule.origin) | {"size": len(m.rule.members), "left": m.left}
            for m in lost.minorities
        ],
        "below_min_size": list(_below_minimum(occupancy, lost.servers)),
        "status": type(answer).__name__.lower(),
        "placements": dict(answer.hosts) if isinstance(answer, Placed) else {},
        "reason": None if isinstance(answer, Placed) else answer.reason,
        "fixes": list(answer.fixes) if isinstance(answer, Infeasible) else [],
    }


def _below_minimum(occupancy: Occupancy, lost: Sequence[str]) -> Iterator[dict[str, Any]]:
    """The scaling groups that are left too small. A member goes with any one of its servers."""
    hit: dict[str | None, set[Address]] = defaultdict(set)
    for key in lost:
        hit[occupancy.seats[key].stack_id].update(occupancy.seats[key].address.lineage())
    for stack in (stack for stack in occupancy.workspace.stacks() if stack.id in hit):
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
