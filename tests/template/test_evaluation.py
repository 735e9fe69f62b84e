import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hotseat.template import limits
from hotseat.template.evaluation import EvaluationError
from hotseat.template.functions import FUNCTIONS
from hotseat.template.values import UNKNOWN, Unknown
from support.templates import errors, evaluate, expression, said

ID, LATER = "{get_resource: a}", "{get_attr: [a, x]}"
A = Unknown("a")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (f"{{list_concat: [[x], [{ID}]]}}", ["x", A]),
        (f"{{list_concat: [[x], {LATER}]}}", UNKNOWN),
        (f"{{list_concat_unique: [[{ID}, x], [{ID}]]}}", [A, "x"]),
        (f"{{list_concat_unique: [[{LATER}], [{LATER}]]}}", UNKNOWN),
        (f"{{filter: [[''], [{ID}, '']]}}", [A]),
        (f"{{filter: [[''], [{LATER}]]}}", UNKNOWN),
        (f"{{map_merge: [{{k: 1}}, {{j: {LATER}}}]}}", {"k": 1, "j": UNKNOWN}),
        (f"{{map_replace: [{{k: {ID}}}, {{keys: {{k: j}}}}]}}", {"j": A}),
        (f"{{repeat: {{for_each: {{X: [{ID}]}}, template: [X, aX, b]}}}}", [[A, UNKNOWN, "b"]]),
        (f"{{str_replace: {{template: X, params: {{X: {ID}}}}}}}", A),
        (f"{{str_replace: {{template: aX, params: {{X: {ID}}}}}}}", UNKNOWN),
        (f"{{str_replace: {{template: a, params: {{X: {LATER}}}}}}}", "a"),
        (f"{{list_join: [',', [{ID}]]}}", A),
        (f"{{list_join: [',', [{ID}, b]]}}", UNKNOWN),
        (f"{{contains: [x, [{LATER}, x]]}}", True),
        (f"{{contains: [y, [{LATER}, x]]}}", UNKNOWN),
        (f"{{yaql: {{expression: $.data, data: [{ID}]}}}}", UNKNOWN),
        ("{get_param: [mixed, group]}", A),
        ("{get_param: [later, 0]}", UNKNOWN),
        ("{if: [{equals: [{get_param: [mixed, group]}, '']}, none, some]}", "some"),
        ("{if: [{get_param: later}, a, b]}", UNKNOWN),
        ("{if: [{get_param: later}, a, a]}", "a"),
        ("{if: [{get_param: later}, 1, true]}", UNKNOWN),
        ("{if: [{get_param: later}, a, {get_param: nope}]}", UNKNOWN),
        ("{if: [{or: [{get_param: later}, true]}, a, b]}", "a"),
        ("[a, {if: [{get_param: later}, b]}]", UNKNOWN),
    ],
)
def test_an_unknown_value_hides_no_more_than_it_must(text, value):
    assert evaluate(text, later=UNKNOWN, mixed={"group": A}) == value


@pytest.mark.parametrize(
    ("text", "references"),
    [
        (f"[{ID}, {{k: {{get_attr: [b, x, 0]}}}}]", [("a", None), ("b", ("x", 0))]),
        ("{get_attr: [{get_param: name}]}", [("b", ())]),
        (f"{{get_attr: [b, x, {LATER}]}}", [("b", ("x", UNKNOWN)), ("a", ("x",))]),
        (f"{{if: [false, {ID}, {{get_resource: b}}]}}", [("b", None)]),
        (f"{{if: [{{get_param: later}}, {ID}, {{get_resource: b}}]}}", [("a", None), ("b", None)]),
    ],
)
def test_references_are_those_that_may_be_read(text, references):
    evaluator, parsed, _ = expression(text, name="b", later=UNKNOWN)
    assert [(found.resource, found.path) for found in evaluator.references(parsed)] == references


def test_a_maps_values_are_evaluated_one_at_a_time():
    evaluator, parsed, _ = expression("{a: 1, b: {if: [false, 2]}, c: {get_param: nome}}")
    entries = evaluator.entries(parsed)
    assert next(entries) == ("a", 1)
    with pytest.raises(EvaluationError, match="there is no parameter 'nome'") as caught:
        next(entries)
    assert str(caught.value.location) == "main.yaml:4:44"


def test_latin_text_is_hashed_as_heat_does_with_a_warning():
    evaluator, parsed, problems = expression("{digest: [md5, café]}")
    assert evaluator.evaluate(parsed) == "961f50f6282239d09e48f812c1ca7276"
    assert "Latin-1" in said(problems)[0]


@pytest.mark.parametrize(
    "text",
    [
        "{yaql: {expression: int($.data), data: {get_param: p}}}",
        "{yaql: {expression: $.data.sum(1), data: {get_param: p}}}",
        "{yaql: {expression: 'dict(a => 1)[$.data]', data: {get_param: p}}}",
        "{list_join: [',', {get_param: p}]}",
        "{digest: [{get_param: p}, a]}",
        "{str_split: [',', a, {get_param: p}]}",
    ],
)
def test_an_error_does_not_show_the_value(text):
    with pytest.raises(EvaluationError) as caught:
        evaluate(text, p="s3cret")
    assert "s3cret" not in caught.value.message


def nested(wrapper, times, core):
    return core if not times else wrapper.replace("@", nested(wrapper, times - 1, core))


def yaql(text):
    return f'{{yaql: {{expression: "{text}"}}}}'


@pytest.mark.parametrize(
    "text",
    [
        "{repeat: {template: x, for_each: {A: &n [%s], B: *n, C: *n, D: *n}}}" % ("a," * 100),
        nested("{repeat: {for_each: {X: [a, b, c, d, e, f, g, h]}, template: [@]}}", 9, "1"),
        nested("{str_replace: {template: %s, params: {X: @}}}" % ("X" * 100), 6, "a"),
        nested("{list_join: [@, [%s]]}" % ("a," * 100), 6, "a"),
        yaql("range(1000000000).toList()"),
        yaql("'a' * 10000000000"),
        yaql("('a' * 60 + 'b') =~ '(a|aa)+$'"),
        yaql("('a' * 60 + 'b').split(regex('(a|aa)+$'))"),
        yaql("pow(10, 1000000000)"),
        yaql("shiftBitsLeft(1, 100000000000)"),
        yaql("round(1, -1000000000)"),
        yaql("range(99).aggregate($1 * $1, 3)"),
        yaql("('a' * 999999).replace(a, 'a' * 999999)"),
        yaql("('a' * 999).replace({a => 'b' * 999, b => 'c' * 999999})"),
        yaql("range(9999).select(range(9999).select($).len()).sum()"),
    ],
    ids=lambda text: text[:48],
)
def test_a_function_cannot_take_all_memory_or_time(text, monkeypatch):
    monkeypatch.setattr(limits, "YAQL_SECONDS", 0.2)
    monkeypatch.setattr(limits, "PATTERN_SECONDS", 0.05)
    monkeypatch.setattr(limits, "RESULT_VALUES", 20_000)
    with pytest.raises(EvaluationError, match="than the limit of"):
        evaluate(text)


LEAVES = st.sampled_from(
    [
        *(None, True, 0, 1, -1, 1.5, "", "a", "md5", "a,b", "$", [], {}, ["a"], {"a": ["a"]}),
        *({"get_resource": "a"}, {"get_attr": ["a", "x"]}, {"get_param": "later"}),
    ]
)
KEYS = st.sampled_from(
    [
        *("template", "params", "for_each", "permutations", "keys", "values", "host", "port"),
        *("query", "expression", "data", "a", ""),
    ]
)
NAMES = st.sampled_from(sorted(FUNCTIONS))
ARGUMENTS = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3)
        | st.dictionaries(KEYS, inner, max_size=3)
        | st.fixed_dictionaries({"template": inner, "params": inner, "for_each": inner})
        | st.dictionaries(NAMES, inner, min_size=1, max_size=1)
    ),
    max_leaves=6,
)


@settings(max_examples=500, deadline=None, derandomize=True, database=None)
@given(NAMES, ARGUMENTS, st.sampled_from(["2013-05-23", "wallaby"]))
def test_no_arguments_make_a_function_raise_anything_but_its_error(name, arguments, version):
    evaluator, parsed, problems = expression(json.dumps({name: arguments}), version, later=UNKNOWN)
    evaluator.references(parsed)
    evaluator.references(parsed, problems)
    with suppress(EvaluationError):
        json.dumps(evaluator.evaluate(parsed), default=lambda unknown: unknown.id_of)
    assert all(line.startswith("main.yaml:4:") for line in errors(problems))
