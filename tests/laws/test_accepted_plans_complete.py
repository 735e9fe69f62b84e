"""Law 3 over random pairs of templates. `PAIR_SEEDS=0:2000` runs that range of pairs."""

import os
import random

import pytest

from hotseat import CloudError, InvalidInput, apply
from support.template_pairs import (
    Builder,
    assert_alike,
    assert_settled,
    go_from_first_to_second,
    templates,
)

SEEDS = range(*map(int, os.environ.get("PAIR_SEEDS", "0:10").split(":")))


@pytest.fixture
def builder(hotseat, watched, deleted_afterwards):
    return Builder(hotseat, *watched)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_update_is_refused_untouched_or_ends_as_a_fresh_build_would(builder, seed):
    if reasons := go_from_first_to_second(builder, seed):
        pytest.xfail(f"refused: {reasons[0]}")


@pytest.mark.parametrize("seed", SEEDS)
def test_an_update_that_fails_anywhere_can_be_rolled_back_finished_or_given_up(builder, seed):
    chance, cloud = random.Random(seed), builder.cloud
    first, second = templates(seed)
    shapes = {second: builder.build(second)}
    builder.delete()
    shapes[first] = builder.build(first)
    way_out = chance.choice(("rollback", "rollback", "again", "back"))
    try:
        proposal = builder.propose(second, rollback=way_out == "rollback")
    except InvalidInput:
        return
    calls, failing = [], chance.randrange(2 * len(proposal.changes) + 1)

    def fail_once(*call):
        calls.append(call)
        if len(calls) == failing + 1:
            raise CloudError("it is out of order")

    cloud.before = fail_once
    updated = apply(builder.workspace, proposal)
    cloud.behave()
    goal = second if way_out == "again" or updated.status == "UPDATE_COMPLETE" else first
    if way_out == "rollback" and goal is first:
        assert updated.status == "ROLLBACK_COMPLETE", updated.reason
        assert_alike(builder.shape(first), shapes[first])
        assert_settled(builder, first)
    else:
        assert_alike(builder.build(goal), shapes[goal])
    builder.delete()
