"""`hotseat worker`."""

import signal
import sys
import threading

import click

from hotseat.cli.options import home_command
from hotseat.cli.render.screen import Screen, plain
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.extras import require_extra
from hotseat.engine.home import HomeWorkspace


@home_command(warns=False)
@click.option(
    "--operations",
    type=click.IntRange(1, 1000),
    default=16,
    metavar="N",
    show_default=True,
    help="How many stacks it works on at once. Those that only wait do not count.",
)
@click.option(
    "--stall-seconds",
    type=click.FloatRange(2),
    default=30,
    metavar="SECONDS",
    show_default=True,
    help="How long another worker may be silent before its work is taken over.",
)
def worker(screen: Screen, workspace: HomeWorkspace, operations: int, stall_seconds: float) -> None:
    """Carry out the operations that `hotseat serve` queues.

    It needs HOTSEAT_DATABASE_URL. Any number may run. On SIGTERM or Ctrl-C it hands its work back.

    \b
      HOTSEAT_DATABASE_URL=postgresql://hotseat@db.example/hotseat hotseat worker
    """
    if not workspace.database_url:
        hint = "set HOTSEAT_DATABASE_URL; on SQLite, `hotseat serve` does the work itself"
        raise InvalidInput.because("workers share a PostgreSQL database", hint=hint)
    require_extra("server", "a worker")
    from hotseat.engine.access.tenants import Tenants
    from hotseat.worker.logs import log_to_standard_error
    from hotseat.worker.queue import StoreQueue

    tenants = Tenants(workspace)
    queue, told_to_stop = StoreQueue(tenants, operations, stall_seconds), threading.Event()
    log_to_standard_error()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: told_to_stop.set())
    queue.start()
    label = workspace.database_label
    screen.answer(
        {"store": label}, lambda: screen.write(f"Working on the stacks in {plain(label)}.")
    )
    sys.stdout.flush()
    while queue.is_working() and not told_to_stop.wait(1):
        pass
    queue.stop()
    if not told_to_stop.is_set():
        raise CannotProceed("the worker stopped by itself; the log has the cause")
