"""The line reader gives what the YAML library gives, position for position, or else gives up."""

import os
import random
from pathlib import Path

import pytest

from hotseat.diagnostics import InvalidInput, Location
from hotseat.template.document import _read_fragment, _read_yaml, read_source
from hotseat.template.outline import Irregular, is_repetitive, read_outline
from hotseat.template.positions import ListNode, MapNode, Source, locate

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))
EXAMPLES = sorted((Path(__file__).parents[2] / "examples").rglob("*.yaml"))
ORDINARY = """\
# A comment.
---
description:
  Some text
  that goes on.
empty:
mode: 0755  # Octal.
OS::Nova::Server: http://example.org/a#b
same_column:
- - a
  -
  - b: NO
    c: {get_attr: [d, 'e f']}
-   g: "two
      lines"
script: |+
  # No comment.
  a && b

flow: [1,
  2]
last: one
  - two
"""
STARTS = ["", "", "- ", "- ", "- - ", "-", "-  ", "? ", ": ", "#", "\t", "---", "..."]
KEYS = ["", "", "a: ", "b: ", "c: ", "d:", "e:", "f::g: ", "no: ", "'h': ", "<<: ", "i : ", "1: "]
VALUES = [
    *[""] * 8,
    *("x", "x y", "x: y", "x:", "x #c", "x#c", " # c", "1", "010", "NO", "~", "-1", "é", "x\t"),
    *("|", ">-", "|+", "|2", "| # c", "'q'", "'q", "q'", '"q\\n"', '"', "<<", "%", "x :y", "x  "),
    *("[a, NO]", "{a: [b]}", "{a: 1, a: 2}", "[a,", "b]", "{", "}", "[]", "{<<: {a: b}}", "[a]: b"),
    *("{a: b}", "{ a:  b }", "{a: no}", "{on: b}", "{a:b}", "{a: [ b,c ]}", "{a: b}: c", "{a: b}}"),
    *("&n", "&n x", "*n", "!!str", "!!str 1", "!!map", "!", "\x85", "#\x01", "\xa0", "\ud800"),
]


def laid_out(value, source):
    if not isinstance(value, MapNode | ListNode):
        return repr(value)
    assert value.source is source
    parts = value.items() if isinstance(value, MapNode) else enumerate(value)
    return value.mark, [(key, value.marks[key], laid_out(part, source)) for key, part in parts]


def is_read_alike(text):
    """False if the line reader gives up."""
    ours, theirs = Source("f", text), Source("f", text)
    try:
        value = read_outline(ours, _read_fragment)
    except Irregular:
        assert not ours.spellings
        return False
    try:
        expected = _read_yaml(theirs)
    except InvalidInput:
        pytest.fail(f"it took {text!r}")
    assert laid_out(value, ours) == laid_out(expected, theirs), repr(text)
    assert (ours.spellings, ours.repeats) == (theirs.spellings, theirs.repeats), repr(text)
    return True


def random_line(chance):
    indent = " " * chance.choice([0, 0, 0, 1, 2, 2, 2, 4, 4, 6])
    start = chance.choice(STARTS) if chance.random() < 0.4 else ""
    return indent + start + chance.choice(KEYS) + chance.choice(VALUES)


def test_ordinary_yaml_needs_no_second_reading():
    assert is_read_alike(ORDINARY)


def test_a_large_template_s_mistake_is_found_at_its_exact_place():
    many = "".join(f"  r{n}:\n    a: b\n    c: d\n    e: {{f: [g, h]}}\n" for n in range(100))
    text = f"resources:\n{many}"
    assert is_repetitive(text)
    document = read_source(Source("f", text))
    assert str(locate(document, ["resources", "r99", "e", "f", 1], Location(""))) == "f:401:16"
    with pytest.raises(InvalidInput) as refusal:
        read_source(Source("f", f"{text}    i: j: k\n"))
    assert str(refusal.value.errors[0].location) == "f:402:9"


def test_the_examples_are_read_alike():
    assert sum(is_read_alike(path.read_text()) for path in EXAMPLES) > len(EXAMPLES) / 2


@pytest.mark.parametrize(("block", "flow"), [(101, 0), (1, 100), (45, 60), (60, 45)])
def test_the_limit_of_depth_is_left_to_the_library(block, flow):
    assert not is_read_alike("- " * block + "[" * flow + "]" * flow)


def test_random_lines_are_read_alike():
    chance, taken = random.Random(0), 0
    for _ in range(5000 * ROUNDS):
        lines = [random_line(chance) for _ in range(chance.randint(1, 4))]
        taken += is_read_alike("\n".join(lines) + chance.choice(["", "\n"]))
        lines = ORDINARY.split("\n")
        at = chance.randrange(len(lines))
        lines[at : at + chance.randint(0, 2)] = [random_line(chance)]
        taken += is_read_alike("\n".join(lines))
    assert taken > 1000
