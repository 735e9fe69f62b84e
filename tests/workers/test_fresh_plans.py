"""A worker in the request's own process carries out the request's plan."""

import pytest

from hotseat.engine.stacks.submit import Submitted
from hotseat.store.lease import this_runner
from hotseat.worker import fresh_plans
from support.stacks import enqueue, probe, proposal_for, stack


@pytest.mark.parametrize(("seconds", "is_kept"), [(60, True), (-1, False)])
def test_a_plan_is_given_once_and_only_while_it_is_fresh(monkeypatch, seconds, is_kept):
    monkeypatch.setattr(fresh_plans, "FRESH_SECONDS", seconds)
    plans = fresh_plans.FreshPlans()
    plans.keep("id", "plan")
    assert [plans.take("id"), plans.take("id")] == ["plan" if is_kept else None, None]


def test_only_the_first_runner_may_use_it(hotseat, watched):
    workspace, _ = watched
    proposal = proposal_for(workspace, hotseat.write("main.yaml", stack(one=probe())))
    submitted = Submitted(queued := enqueue(workspace, proposal), proposal)
    first, second = (workspace.store.take(queued.id, this_runner()) for _ in range(2))
    own = submitted.plan_for(first)
    assert (own.schedule, own.fetch) == (proposal.schedule, None)
    assert submitted.plan_for(second) is None
