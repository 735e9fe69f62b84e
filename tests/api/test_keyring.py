"""Whose rights a stack keeps, as callers follow one another."""

import pytest

from hotseat.engine.access.keyring import Delegation, Grant, Keyring, Token, keyring_of
from hotseat.engine.access.tenants import ProjectWorkspace
from hotseat.engine.stacks.replan import PlanOutdated
from hotseat.engine.stacks.submit import apply
from hotseat.plan.rights import MEMBER
from support.stacks import Unserved, probe, proposal_for, stack

ANNS, ANNS_NEXT, BOBS = (
    Delegation("url", user, "p", False, name)
    for user, name in (("ann", "1"), ("ann", "2"), ("bob", "3"))
)
ANNS_TOKEN, BOBS_TOKEN = Token("url", "ann", "a"), Token("url", "bob", "b")


@pytest.mark.parametrize(
    ("grant", "expected"),
    [
        (Grant(ANNS, gives_goal=True), Keyring(ANNS)),
        (Grant(ANNS_NEXT, gives_goal=False), Keyring(ANNS_NEXT, None, (ANNS,))),
        (Grant(ANNS_TOKEN, gives_goal=True), Keyring(ANNS, ANNS_TOKEN)),
        (Grant(ANNS_TOKEN, gives_goal=False, void=ANNS), Keyring(None, ANNS_TOKEN, (ANNS,))),
        (Grant(BOBS, gives_goal=True), Keyring(BOBS, None, (ANNS,))),
        (Grant(BOBS, gives_goal=False), Keyring(ANNS, BOBS)),
        (Grant(BOBS_TOKEN, gives_goal=True), Keyring(None, BOBS_TOKEN, (ANNS,))),
        (Grant(BOBS_TOKEN, gives_goal=False), Keyring(ANNS, BOBS_TOKEN)),
    ],
)
def test_unattended_work_has_only_the_rights_of_whoever_gave_the_goal(grant, expected):
    assert grant.onto(Keyring(ANNS)) == expected


def test_rights_are_stored_with_their_operation_or_not_at_all(hotseat):
    file = hotseat.write("main.yaml", stack(one=probe()))
    with hotseat.workspace() as shared:
        workspace = ProjectWorkspace(shared, "local", shared.cloud, MEMBER, Unserved())
        stack_id = apply(workspace, proposal_for(workspace, file)).id
        winner, loser = proposal_for(workspace, file), proposal_for(workspace, file)
        with workspace.running_with(Grant(ANNS_TOKEN, gives_goal=True)):
            apply(workspace, winner)
        with workspace.running_with(Grant(BOBS, gives_goal=True)), pytest.raises(PlanOutdated):
            apply(workspace, loser, exactly=True)
        assert keyring_of(shared.store, stack_id) == Keyring(None, ANNS_TOKEN)
        apply(workspace, proposal_for(workspace, file))
        assert keyring_of(shared.store, stack_id) == Keyring()
