import re
import sqlite3
import subprocess
import sys
from dataclasses import astuple, fields, replace
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from hotseat.address import Address
from hotseat.diagnostics import Location
from hotseat.inventory.profile import Profile
from hotseat.placement.model import Level, Origin
from hotseat.plan.consent import Consent
from hotseat.plan.goal import Goal
from hotseat.plan.rules.seats import GroupRule, Membership, Restriction, Seat
from hotseat.resources.record import Part, Record, State, Verb
from hotseat.resources.seating import Policy
from hotseat.store import codec, tables
from hotseat.store.database import REVISION
from hotseat.store.model import Event, Fenced, Options, Stack, Stale
from hotseat.store.operation import Operation, Scaling
from hotseat.store.schema import migrate
from hotseat.store.seats import Reservation
from hotseat.store.store import JournalBatch
from support.stacks import probe, stack


@pytest.fixture
def store(hotseat):
    with hotseat.workspace() as workspace:
        yield workspace.store


def begun(store, name="one", **arguments):
    made = Stack(f"id-{name}", name, "owner", "local", "local", "project")
    store.begin(made, **arguments)
    return made


def seat(stack_id):
    origin = Origin("web", Location("main.yaml", 7))
    group_rule = GroupRule("key", Policy.DIVERSITY, Level.RACK, 2, "name", True, origin)
    restriction = Restriction("why", "az1", ("h1",), ("h2",))
    return Seat(
        "token",
        stack_id,
        Address("web/0"),
        {"vcpus": 1},
        origin,
        "h1",
        (Membership(group_rule, "m"),),
        (restriction,),
        profile=Profile(
            (("ssd", "true"),), (("trait:X", "required"),), "f", "p", "z", ("z",), (("s",),), "f"
        ),
    )


def test_the_migrations_give_the_schema_that_a_new_store_is_made_with():
    with create_engine("sqlite://").begin() as connection:
        migrate(connection)
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, tables.metadata) == []


@pytest.mark.parametrize("hidden", [[], ["text"]])
def test_a_record_comes_back_as_it_was(store, hidden):
    owner = begun(store)
    record = Record("token", Address("a/b"), "Type", {"text": "nul \0 \ud800 ☃", "n": 1.0}, "id")
    record.parts, record.needs = {"": Part("server", "token", None, {"a": 1})}, [Address("c")]
    record.verb, record.state, record.hidden = Verb.UPDATE, State.FAILED, hidden
    store.commit(owner, JournalBatch([codec.record_row(record, store.cipher)]))
    assert store.records(owner.id) == [record]


def test_a_reason_that_no_text_column_holds_is_stored_without_the_odd_characters(store):
    owner = begun(store)
    owner.operation = owner.operation.fail("nul\0 half\ud800 ☃")
    told = Event(0, "", "CREATE_FAILED", owner.reason)
    store.commit(owner, JournalBatch(events=[told], stack=codec.stack_row(owner, store.cipher)))
    assert store.stack(owner.id).reason == store.events.of(owner.id)[0].reason == "nul half? ☃"


def test_no_write_needs_the_returning_clause_that_older_sqlites_lack():
    code = "".join(file.read_text() for file in Path(tables.__file__).parent.glob("*.py"))
    assert "UPDATE stacks" in code
    assert not re.search(r"RETURNING [a-z*]", code)


def test_a_seat_comes_back_as_it_was(store):
    begun(store, reservation=Reservation(0, [seat("id-one")], []))
    (found,) = store.seats.on("local").seats
    assert astuple(found) == astuple(replace(seat("id-one"), site="local"))


def test_a_runner_that_lost_its_turn_writes_nothing(store):
    first = begun(store)
    store.take(first.id, "second")
    with pytest.raises(Fenced):
        store.commit(first, JournalBatch([{"token": "token", "body": "{}"}]))
    assert store.records(first.id) == []


def test_of_two_reservations_from_one_reading_the_second_writes_nothing(store):
    for generation in (0, 1):
        begun(store, f"winner{generation}", reservation=Reservation(generation, [], []))
        with pytest.raises(Stale):
            begun(store, "loser", reservation=Reservation(generation, [seat("id-loser")], []))
    assert (store.stack("id-loser"), store.seats.on("local").seats) == (None, [])


def test_a_stack_that_changed_since_it_was_read_is_not_begun(store):
    first = begun(store)
    outdated = replace(first)
    store.begin(first)
    with pytest.raises(Stale):
        store.begin(outdated)


def test_an_undoable_operation_keeps_the_goal_that_it_found(store):
    owner = begun(store, goal=Goal("first"))
    owner.operation, owner.outputs = owner.operation.then_build(), {"size": 1}
    store.begin(owner, goal=Goal("second"), consent=(consent := Consent(frozenset("a"))))
    assert (store.goal(owner.id).template, store.consent(owner.id)) == ("second", consent)
    prior = store.prior(owner.id)
    assert (prior.goal.template, prior.outputs) == ("first", {"size": 1})
    owner.operation = owner.operation.then_scale(Scaling("web", 2))
    store.begin(owner, consent=Consent())
    assert (store.consent(owner.id), store.prior(owner.id).goal) == (Consent(), None)
    assert store.stack(owner.id).operation == owner.operation


class TestAStoreThatCannotBeUsed:
    @pytest.fixture(autouse=True)
    def on_sqlite(self, hotseat, monkeypatch):
        monkeypatch.delenv("HOTSEAT_DATABASE_URL", raising=False)
        hotseat.up(stack(a=probe()))

    def said(self, hotseat):
        return hotseat.json("show", "main", status=1)["errors"][0]["message"]

    def test_one_from_a_newer_release_is_left_alone(self, hotseat):
        connection = sqlite3.connect(hotseat.home / "store.sqlite")
        connection.executescript("UPDATE alembic_version SET version_num = '9999'")
        connection.close()
        assert "newer hotseat" in self.said(hotseat)

    def test_a_damaged_one_is_named(self, hotseat):
        (hotseat.home / "store.sqlite").write_bytes(b"not a database" * 100)
        assert "store.sqlite, failed: file is not a database" in self.said(hotseat)

    def test_a_lost_key_is_named(self, hotseat):
        (hotseat.home / "key").unlink()
        assert "restore the file, or set HOTSEAT_KEY" in self.said(hotseat)


def test_a_request_to_cancel_reaches_a_runner_that_has_just_taken_the_operation_up(store):
    queued = begun(store)
    taken = store.take(queued.id, "a worker")
    store.ask_to_cancel(queued, "stop")
    assert store.commit(taken, JournalBatch()) == "stop"


def test_outside_the_tests_a_commit_waits_for_the_disk(tmp_path):
    asking = """
import sys, pathlib
from hotseat.store.database import Database
print(Database(pathlib.Path(sys.argv[1])).value("PRAGMA synchronous"))"""
    command, full = [sys.executable, "-c", asking, tmp_path / "store.sqlite"], b"2\n"
    assert subprocess.run(command, capture_output=True).stdout == full


def test_every_field_has_a_stored_form(store):
    """Each differs from its default here, so one that the codec forgets does not come back."""
    record = Record(
        *("token", Address("a/b"), "type", {"p": 1}, "id", {"a": 1}, {"d": 1}),
        *({"": Part("port", "token", "id", {"s": 1})}, Verb.UPDATE, State.FAILED, "why", {}),
        *("written", {"m": 1}, [Address("c")], ["p"], ["secret"], "Retain", True, "region"),
        *("host", "pre-update", True, True, True, "operation", 1.0, 2.0),
    )
    blank = Record("", Address(""), "", {})
    assert all(getattr(record, f.name) != getattr(blank, f.name) for f in fields(Record))
    owner = begun(store)
    store.commit(owner, JournalBatch([codec.record_row(record, store.cipher)]))
    assert store.records_at(owner.id, "a/b") == [record]
    assert store.records_at(owner.id, "a") == []
    for shape, stored in ((Goal, codec.GOAL), (Options, codec.OPTIONS)):
        assert {f.name for f in fields(shape)} == set(stored)
    last = Operation(Verb.RESTORE, State.FAILED, "a", "b", "id", True, True, "c", True)
    owner.operation = last.then_scale(Scaling("web", 2, 1.5))
    store.begin(owner)
    assert store.stack(owner.id).operation == owner.operation
