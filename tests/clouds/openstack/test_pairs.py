"""Law 3 on the real services: each update must end as a fresh build on the embedded cloud does.

`PAIR_SEEDS=0:40` runs that range of pairs. Two can run side by side, each in a project of its own.
"""

import os

import pytest

from hotseat.engine.home import HomeWorkspace
from hotseat.engine.stacks import actions
from hotseat.resources.record import Verb
from support.openstack import reference_cloud
from support.template_pairs import Builder, go_from_first_to_second

pytestmark = pytest.mark.system
SEEDS = range(*map(int, os.environ.get("PAIR_SEEDS", "0:2").split(":")))


@pytest.fixture
def real(hotseat, worker_id):
    cloud = reference_cloud("ref-other" if worker_id == "gw1" else "ref-demo")
    with HomeWorkspace(hotseat.folder / "real", connect=lambda name: cloud) as workspace:
        yield Builder(hotseat, workspace, cloud)
        for stack in workspace.stacks():
            actions.perform(workspace, stack, Verb.DELETE)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_update_ends_as_a_fresh_build_would(hotseat, watched, deleted_afterwards, real, seed):
    if reasons := go_from_first_to_second(real, seed, Builder(hotseat, *watched)):
        pytest.xfail(f"refused: {reasons[0]}")
