"""The queue of operations, and what the store drops as it grows."""

from dataclasses import replace

import pytest

from hotseat.resources.record import Verb
from hotseat.store import codec
from hotseat.store.jobs import Jobs
from hotseat.store.model import Event, Stack
from hotseat.store.store import JournalBatch


@pytest.fixture
def store(hotseat):
    with hotseat.workspace() as workspace:
        yield workspace.store


def queued(store, name, owner="owner"):
    made = Stack(name, name, owner, "local", "local", owner)
    jobs = Jobs(store.database, "server", 30)
    store.begin(made, also=lambda stack_id, connection: jobs.add(connection, stack_id))
    return made


def test_one_projects_backlog_hides_no_other_projects_job(store):
    for number in range(5):
        queued(store, f"a{number}", "alice")
    queued(store, "b", "bob")
    assert [job.stack_id for job in Jobs(store.database, "w", 30).free(2)] == ["a0", "b", "a1"]


def test_a_job_has_one_worker_until_that_falls_silent(store):
    queued(store, "one")
    first, second, impatient = (Jobs(store.database, *w) for w in (("a", 30), ("b", 30), ("c", 0)))
    added = first.claim("one")
    assert (second.free(1), second.claim("one")) == ([], None)
    assert impatient.claim("one") == added
    assert first.finish("one", added) is None
    assert impatient.workers() == {"c"}


def test_a_job_that_is_added_again_stays_with_its_worker(store):
    queued(store, "one")
    jobs = Jobs(store.database, "worker", 30)
    added = jobs.claim("one")
    with store.database.writing() as connection:
        Jobs(store.database, "server", 30).add(connection, "one")
    again = jobs.finish("one", added)
    assert again > added
    assert (jobs.finish("one", again), jobs.workers()) == (None, set())


def test_a_lease_has_one_holder(store):
    first, second = (Jobs(store.database, name, 30) for name in "ab")
    assert [one.lease("work", 60) for one in (first, second, first)] == [True, False, True]
    first.release_all_of("a")
    assert second.lease("work", 60)


def test_events_are_trimmed_with_no_operation(store, monkeypatch):
    monkeypatch.setattr("hotseat.store.events.KEEP_EVENTS", 5)
    monkeypatch.setattr("hotseat.store.events._TRIM_EVERY", 4)
    queued(store, "one")
    for number in range(20):
        store.add_event("one", Event(0, "", "SIGNAL_COMPLETE", str(number)))
    assert [event.reason for event in store.events.of("one")] == ["15", "16", "17", "18", "19"]


def test_only_an_owners_latest_deleted_stacks_are_kept(store, monkeypatch):
    monkeypatch.setattr("hotseat.store.store.KEEP_DELETED", 2)
    for number, owner in enumerate(("bob", "alice", "alice", "alice")):
        made = queued(store, f"s{number}", owner)
        gone = replace(made, operation=made.operation.then(Verb.DELETE).complete())
        gone.deleted_at = 4e9 + number
        store.commit(gone, JournalBatch(stack=codec.stack_row(gone, store.cipher)))
    assert sorted(one.name for one in store.stacks(deleted=True)) == ["s0", "s2", "s3"]
