"""An operation's transitions, and the status that Heat's clients see for each."""

from hotseat.resources.record import Verb
from hotseat.store.operation import Operation, Scaling

GROW = Scaling("web", 3)


def shown(operation):
    return f"{operation.heat_verb}_{operation.state}", operation.reason


def test_a_rollback_keeps_its_cause():
    undoing = Operation().complete().then_build().fail("no room").roll_back()
    assert shown(undoing) == ("ROLLBACK_IN_PROGRESS", "no room")
    assert shown(undoing.complete()) == ("ROLLBACK_COMPLETE", "no room")
    assert not undoing.complete().has_succeeded
    assert shown(undoing.fail("gone")) == (
        "ROLLBACK_FAILED",
        "no room; the rollback failed too: gone",
    )


def test_scaling_never_hides_that_the_stack_had_failed():
    failed = Operation().fail("no image")
    stuck = failed.then_scale(GROW).fail("no room")
    assert shown(stuck) == ("UPDATE_FAILED", "scaling failed: no room")
    assert stuck.then_scale(GROW).complete() == failed


def test_only_an_unfinished_creation_is_begun_again_as_one():
    assert Operation().then_build().verb is Verb.CREATE
    assert Operation().fail("no image").then_build().verb is Verb.UPDATE
    assert Operation().roll_back().then_build().verb is Verb.UPDATE


def test_a_deletion_that_takes_over_an_abandoning_abandons_too():
    assert Operation().then(Verb.DELETE, abandons=True).then(Verb.DELETE).abandons
