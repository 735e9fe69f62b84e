import pytest

from hotseat.diagnostics import Problems
from hotseat.template import limits
from hotseat.template.library import Library
from hotseat.template.parameters import bind_parameters
from hotseat.template.parser import parse_template
from support.shared import SHARED, needs_shared
from support.templates import errors, expression, hot, parse, said


@pytest.mark.parametrize(
    ("text", "version", "warning"),
    [
        ("{get_parm: a}", "pike", "'get_parm' is no function, so this is plain data (did you mean"),
        ("{getAttr: [a, b]}", "pike", "did you mean 'get_attr'?"),
        ("{get_resuorce: a}", "pike", "did you mean 'get_resource'?"),
        ("{get_attribute: [a, b]}", "pike", "did you mean 'get_attr'?"),
        ("{list_concat: [[a]]}", "ocata", "it needs heat_template_version 2017-09-01 or later"),
        ("{if: [a, b, c]}", "2016-04-08", "if is newer than this template's version"),
        ("{equals: [a, b]}", "pike", "equals works only in a condition"),
        ("{get_param: a, b: c}", "pike", "get_param has other keys beside it"),
        ("{'Fn::Sub': a}", "pike", "Fn::Sub is no function that Heat has"),
        ("NO", "pike", "YAML reads NO as false"),
        ("[22:22]", "pike", "YAML reads 22:22 as 1342"),
        ("{mode: 0755}", "pike", "YAML reads 0755 as 493"),
        ("{on: 1}", "pike", "YAML reads on as true"),
    ],
)
def test_what_heat_silently_misreads_is_warned_of(text, version, warning):
    [found] = said(expression(text, version)[2])
    assert found.startswith("main.yaml:4:")
    assert warning in found


@pytest.mark.parametrize(
    "text",
    [
        "{get_input: a}",
        "{filter: by name}",
        "{repeat: 3}",
        "{enable_dhcp: no, permissions: 0644, ratio: 2.50}",
        "['NO', '22:22']",
    ],
)
def test_ordinary_data_is_not_warned_of(text):
    assert said(expression(text, "2013-05-23")[2]) == []


def test_a_text_default_that_yaml_changes_is_warned_of():
    _, problems = parse("""
        parameters:
          python: {type: string, default: 3.10}
          backup: {type: boolean, default: yes}
        outputs:
          o: {value: [{get_param: python}, {get_param: backup}]}
    """)
    assert said(problems) == [
        "main.yaml:3:35: YAML reads 3.10 as 3.1 (put it in quotes if it is meant as text)"
    ]


@pytest.mark.parametrize(("name", "warnings"), [("a", 1), ("{get_param: a}", 0)])
def test_a_parameter_is_called_unused_only_if_no_name_is_computed(name, warnings):
    _, problems = parse(f"""
        parameters: {{a: {{type: string}}, b: {{type: string}}}}
        outputs: {{o: {{value: {{get_param: {name}}}}}}}
    """)
    assert said(problems) == ["main.yaml:2:33: parameter 'b' is never used"] * warnings


def test_one_run_finds_every_mistake_in_a_file():
    _, problems = parse("""
        parameters:
          size: {type: integer}
        resources:
          a:
            type: OS::Heat::None
            propertes: {}
            condition: big
          b:
            properties: {x: {list_join: [a]}}
        ouputs: {}
    """)
    assert errors(problems) == [
        "main.yaml:11:1: unknown section 'ouputs' (did you mean 'outputs'?)",
        "main.yaml:3:16: unknown parameter type 'integer' (did you mean 'number'?)",
        "main.yaml:7:5: unknown resource key 'propertes' (did you mean 'properties'?)",
        "main.yaml:8:16: there is no condition 'big'",
        "main.yaml:9:3: resource 'b' has no 'type'",
        "main.yaml:10:22: list_join: it takes 2 or more arguments, not 1 "
        "(write list_join: [DELIMITER, LIST])",
    ]


@pytest.mark.parametrize(
    ("declaration", "environment"),
    [
        ("{type: number, hidden: true, default: 22:22s3cret}", ""),
        ("{type: string, hidden: true, default: s3cret, constraints: [{length: {min: 9}}]}", ""),
        ("{type: strng, hidden: true, default: s3cret}", ""),
        ("{type: string, hidden: true, defualt: s3cret}", ""),
        ("\n    type: string\n    default: s3cret\n    default: s3cret\n    hidden: true", ""),
        ("\n    type: json\n    hidden: true\n    default:\n      s3cret: 1\n      s3cret: NO", ""),
        ('\n    type: string\n    hidden: true\n    default: "s3cret', ""),
        ("{type: number, hidden: true}", "parameters: {p: s3cret}"),
        ("{type: json, hidden: true}", "parameter_defaults: {p: s3cret, q: NO}"),
        ("{type: string, hidden: true}", "parameters:\n  pp: s3cret"),
        ("{type: string, hidden: true}", "paramters: {p: s3cret}"),
        ("{type: string, hidden: true}", "parameters:\n  p: 's3cret"),
        (
            "{type: string, hidden: true, constraints: [{custom_constraint: ip_addr}]}",
            "parameters: {p: s3cret}",
        ),
    ],
)
def test_no_diagnostic_shows_a_hidden_value(declaration, environment):
    library = Library({"main.yaml": hot(f"parameters:\n  p: {declaration}"), "e": environment})
    problems = Problems()
    if template := library.template("main.yaml", problems):
        merged = library.environment(["e"], template, problems)
        given, defaults = merged.parameters, merged.parameter_defaults
        bind_parameters(template, given, defaults, problems, directory=None, where=merged.where)
    assert [found for found in problems if "never used" not in found.message]
    for found in problems:
        assert "s3cret" not in f"{found} {found.location.source_line}"


@pytest.mark.parametrize("pattern", ["(a|aa)+$", "(((a{999}){999}){999})"])
def test_a_pattern_cannot_take_all_memory_or_time(pattern, monkeypatch):
    monkeypatch.setattr(limits, "PATTERN_SECONDS", 0.05)
    _, problems = parse(f"""
        parameters:
          p: {{type: string, default: {"a" * 60}b, constraints: [allowed_pattern: "{pattern}"]}}
    """)
    assert "than the limit of" in errors(problems)[0]


def test_a_value_that_multiplies_on_its_way_down_is_refused():
    template, problems = parse("parameters: {p: {type: json}}")
    value = ["a"]
    for _ in range(20):
        value = [value] * 9
    bind_parameters(template, {"p": value}, {}, problems, directory=None, where=lambda name: None)
    assert "is past the limit of 2,000,000 values" in errors(problems)[0]


@needs_shared
def test_real_templates_have_no_errors_and_no_false_alarms():
    true_alarms = ("is never used", "is repeated", "functions are not evaluated here")
    read = 0
    for path in (SHARED / "templates").rglob("*.y*ml"):
        text = path.read_text()
        if "heat_template_version" in text:
            problems = Problems()
            read += bool(parse_template(text, path.name, problems))
            assert [
                line for line in said(problems) if not any(a in line for a in true_alarms)
            ] == []
    assert read > 100


def test_a_missing_template_of_a_group_is_reported_once(hotseat):
    group = {"type": "OS::Heat::ResourceGroup", "properties": {"resource_def": {"type": "no.yaml"}}}
    [message] = hotseat.errors({"resources": {"group": group}})
    assert "no.yaml: No such file" in message
