import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from hotseat.diagnostics import InvalidInput, Location, Problems
from hotseat.template.document import decode, load_document
from hotseat.template.parser import parse_template
from hotseat.template.positions import locate, spelling
from support.templates import errors, said

SAMPLE = "name: grüß\nscript: |\n  one\n  two\nports: [80, 443]\n"
MEANT = {"name": "grüß", "script": "one\ntwo\n", "ports": [80, 443]}

quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def load(text):
    problems = Problems()
    return load_document(text, "f", problems), problems


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_reads_alike_however_it_was_saved(encoding, newline):
    value, problems = load(decode(SAMPLE.replace("\n", newline).encode(encoding), "f"))
    assert (value, said(problems)) == (MEANT, [])
    assert locate(value, ["ports", 1], Location("f")) == Location("f", 5, 13)


def test_another_encoding_is_refused_with_its_line_and_not_guessed():
    with pytest.raises(InvalidInput, match=r"f:2: the file is not UTF-8 text: .*0xfc"):
        decode("a: 1\nb: grüß\n".encode("cp1252"), "f")


def test_json_has_positions_too():
    value, _ = load('{\n\t"a": [1,\n   {"b": 1e3}]}')
    assert value == {"a": [1, {"b": 1000.0}]}
    assert locate(value, ["a", 1, "b"], Location("f")) == Location("f", 3, 10)
    assert locate(value, ["a", 1, "b"], Location("f"), key=True) == Location("f", 3, 5)


def test_a_path_is_followed_as_far_as_it_goes():
    value, _ = load("a:\n  b: 1\n")
    assert locate(value, ["a", "b", "c"], Location("f")).source_line == "  b: 1"
    assert locate(value, ["z"], Location("g", 7)) == Location("g", 7)


def test_a_misleading_word_can_be_had_as_it_was_written():
    value, _ = load("{a: NO, b: 0755, c: 12}")
    assert [spelling(value, key) for key in value] == ["NO", "0755", None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:\n\tb: 1", "f:2:1: invalid YAML: a tab is used for indentation (indent with spaces)"),
        ('a: 1\nb: "x\nc: 2\n', "f:2:4: invalid YAML: found unexpected end of stream"),
        ("a:\n  b:\xa0x\n  c: y", "f:2:5: invalid YAML: this is a no-break space"),
        ("```yaml\na: 1\n```", "f:1:1: invalid YAML: this line is a Markdown fence"),
        ('// note\n{\n"a": 1\n}', "f:1:1: invalid JSON: Expecting value (JSON has no comments)"),
        ("a: b: c", "f:1:5: invalid YAML: mapping values are not allowed"),
        ("a: 1\nb: \x07", "f:2: invalid YAML: the character U+0007 is not allowed"),
        ('{"a": 1\n "b": 2}', "f:2:2: invalid JSON: Expecting ',' delimiter"),
        ("a: {{ name }}", "f:1:5: a key cannot be a map or a list"),
        ("a: !Ref b", "f:1:4: unknown YAML tag !Ref (short forms are not read; write {Ref: ...})"),
        ("a: &x [*x]", "f:1:8: this alias stands inside its own anchor"),
        ("a: 1\n---\nb: 2", "f:3:1: a second YAML document starts here"),
        ("- " * 100_000, "f:1:201: nested deeper than the limit of 100 levels"),
        ('{"a":' * 5000 + "1" + "}" * 5000, "f:1:501: nested deeper than the limit of 100 levels"),
    ],
    ids=lambda text: text[:24],
)
def test_a_broken_file_is_refused_with_line_and_cause(text, message):
    value, problems = load(text)
    assert value is None
    assert errors(problems)[0].startswith(message)


@pytest.mark.parametrize(
    ("first", "step", "message"),
    [
        ("[x]", "[*{0}, *{0}, *{0}]", "aliases expand past the limit"),
        ("{x: 1}", "{{<<: [*{0}, *{0}], a: *{0}, b: *{0}}}", "aliases expand past the limit"),
        ("[x]", "[[[[*{0}]]]]", "nested deeper than the limit"),
    ],
)
def test_aliases_cannot_blow_a_file_up(first, step, message):
    lines = [
        f"a0: &a0 {first}",
        *(f"a{n + 1}: &a{n + 1} {step.format(f'a{n}')}" for n in range(60)),
    ]
    assert message in errors(load("\n".join(lines))[1])[0]


def test_a_repeated_key_is_warned_of_and_an_overridden_merge_is_not():
    value, problems = load("a: &a {k: 1}\nb: {<<: *a, k: 2}\na: 3\n")
    assert value == {"a": 3, "b": {"k": 2}}
    assert said(problems) == ["f:3:1: the key 'a' is repeated, so its value on line 1 is dropped"]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3)
    ),
    max_leaves=8,
)


@settings(quick, max_examples=60)
@given(VALUES)
def test_what_the_libraries_write_is_read_back(value):
    document = {"key": value}
    for text in (json.dumps(document, indent=1), yaml.safe_dump(document)):
        assert load(text)[0] == document


PIECES = [
    *(
        "\n",
        "\n  ",
        "\n    ",
        "- ",
        ": ",
        ", ",
        "{",
        "}",
        "[",
        "]",
        "'",
        '"',
        "\\",
        "\t",
        "|",
        "? ",
    ),
    *(
        "&a ",
        "*a",
        "<<",
        "!!int ",
        "!!binary ",
        "! ",
        "---",
        "%",
        "#",
        "\x85",
        "\ufeff",
        "0x_",
        "1:2",
    ),
    *("resources", "parameters", "type", "default", "hidden: true", "outputs", "value", "if"),
]


@settings(quick, max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=16).map("".join), st.booleans())
def test_no_text_makes_the_parser_raise(text, with_version):
    problems = Problems()
    text = "heat_template_version: wallaby\n" * with_version + text
    assert parse_template(text, "f", problems) or errors(problems)
