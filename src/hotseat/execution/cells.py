"""Checks that Nova has given a server the cells that the plan expected."""

from hotseat.execution.run import Run
from hotseat.execution.step import EngineStep
from hotseat.plan.evaluate.regions import qualified
from hotseat.plan.graph import Node
from hotseat.plan.rules.seats import Seat
from hotseat.plan.schedule.scheduler import Schedule


async def check_cells(run: Run, schedule: Schedule, seat: Seat, step: EngineStep) -> None:
    """Other cells do the server no harm. But those that were to follow it are placed again."""
    host = qualified(step.record.region, str(seat.host))
    order, calls = schedule.boot_order.get(host, ()), run.calls.in_region(step.record.region)
    if not (seat.claim and seat.claim.shares and seat.address in order):
        return
    cells = await calls.call(calls.cloud.cells_of, str(step.record.physical_id))
    if cells is None or tuple(cells) == seat.claim.cells:
        return
    planned, given = (", ".join(map(str, numbers)) for numbers in (seat.claim.cells, cells))
    step.note(f"its host gave it the cell {given}, and not {planned} as planned")
    if order[-1] != seat.address:
        run.surprising.add(host)
        run.inbox.rouse()


def is_out_of_order(run: Run, schedule: Schedule, node: Node) -> bool:
    if not run.surprising or not (seat := schedule.plan.seats.get(node)) or not seat.claim:
        return False
    host = qualified(node.planned.region, str(seat.host))
    return host in run.surprising and seat.address in schedule.boot_order[host]
