"""Lets an update supply a hidden parameter that its stack was imported without.

The stand-in then gives way to the value in all that is stored, so that supplying it is no change.
A value that differs from what was seen at the import is a change like any other.
"""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

import yaml

from hotseat.diagnostics import Problems
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.goal import Goal
from hotseat.resources.record import Record
from hotseat.store.model import Stack
from hotseat.template.library import Library
from hotseat.template.secrecy import texts
from hotseat.template.values import Value
from hotseat.template.withheld import filled, stand_ins, withheld_in

WITHHELD = "withheld"
"""A stack's note: the `names`, what was `seen` for each stand-in, and the values `supplied`."""


def still_withheld(stack: Stack) -> set[str]:
    note = stack.notes.get(WITHHELD)
    return set(note["names"]) - note["supplied"].keys() if note else set()


def contradicts(seen: Mapping[str, Collection[str]], name: str, value: Value) -> bool | None:
    """None where nothing was seen. One place that agrees is enough: others may have drifted."""
    places = {one: texts for one, texts in seen.items() if withheld_in(one) == {name}}
    if not places:
        return None
    expected = {one: str(filled(f" {one}", {name: value}))[1:] for one in places}
    return not any(_spells(text, expected[one]) for one in places for text in places[one])


def _spells(text: str, value: str) -> bool:
    """It may be quoted, or be one line of a longer text."""
    with suppress(yaml.YAMLError):
        if yaml.load(text, yaml.BaseLoader) == value:
            return True
    first_line = value.partition("\n")[0]
    return text == value or ("\n" in value + text and first_line in text)


def with_supplied(stack: Stack, goal: Goal, library: Library, problems: Problems) -> Stack:
    """The stack, with a note of the values that this goal is the first to give."""
    note = stack.notes[WITHHELD]
    supplied, given = dict(note["supplied"]), _values_of(goal, library)
    for name in given.keys() & still_withheld(stack):
        if stand_ins(given[name]) or (differs := contradicts(note["seen"], name, given[name])):
            continue
        supplied[name] = given[name]
        if differs is None:
            said = (
                f"nothing shows what {name!r} was, so this value is taken for the one that it had"
            )
            problems.warn(None, said, "to change it, give another value in a second update")
    notes = stack.notes | {WITHHELD: note | {"supplied": supplied}}
    return replace(stack, notes=notes, parameters=filled(stack.parameters, supplied))


def fill_in(stack: Stack, goal: Goal, records: Iterable[Record]) -> Goal:
    """Changes the records, and gives the goal, which a rollback may have brought back."""
    supplied = stack.notes[WITHHELD]["supplied"]
    for record in (one for one in records if withheld_in(one.secrets) & supplied.keys()):
        for field in ("properties", "attempted", "metadata", "attributes", "data"):
            setattr(record, field, filled(getattr(record, field), supplied))
        record.secrets = sorted(texts(filled(record.secrets, supplied)))
        if type_of(record).kind is None:  # A config may have to quote the value.
            record.attributes |= type_of(record).predict(record.properties)
    return replace(goal, parameters=filled(dict(goal.parameters), supplied))


def _values_of(goal: Goal, library: Library) -> dict[str, Value]:
    ignored = Problems()  # The plan reports them.
    if (template := library.template(goal.template, ignored)) is None:
        return {}
    environment = library.environment(goal.environments, template, ignored)
    return {**environment.parameter_defaults, **environment.parameters, **goal.parameters}
