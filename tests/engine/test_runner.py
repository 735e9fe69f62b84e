"""Whether a stack's runner counts as alive."""

import time

import pytest

from hotseat.resources.record import State
from hotseat.store.lease import QUEUED, SILENT_SECONDS, describe, is_running, this_runner
from hotseat.store.model import Stack
from hotseat.store.operation import Operation

PID, STARTED, NAMESPACE, HOST = this_runner().split(" ", 3)
LONG_AGO = SILENT_SECONDS + 1


def run_by(runner, silent_for=0, state=State.IN_PROGRESS):
    heartbeat = time.time() - silent_for
    return Stack(
        "id", "one", "", "", "", "", Operation(state=state), runner=runner, heartbeat=heartbeat
    )


@pytest.mark.skipif(STARTED == "-", reason="this system has no /proc")
def test_a_process_in_sight_is_judged_by_itself_and_not_by_its_heartbeat():
    assert is_running(run_by(this_runner(), LONG_AGO))
    assert not is_running(run_by(f"{PID} 1{STARTED} {NAMESPACE} {HOST}"))


@pytest.mark.parametrize("where", [f"{NAMESPACE} elsewhere", f"1{NAMESPACE} {HOST}"])
def test_one_on_another_machine_or_in_another_container_is_judged_by_its_heartbeat(where):
    runner = f"{PID} 1{STARTED} {where}"
    assert is_running(run_by(runner))
    assert not is_running(run_by(runner, LONG_AGO))
    assert describe(run_by(runner)) == f"process {PID} on {where.split()[1]}"


def test_an_operation_that_was_handed_back_just_as_it_ended_does_not_keep_its_stack_busy():
    assert is_running(run_by(QUEUED))
    assert not is_running(run_by(QUEUED, state=State.COMPLETE))
