import json

import pytest
from jsonschema import Draft7Validator

from hotseat.diagnostics import Problems
from hotseat.resources.editor_schema import editor_schema
from hotseat.resources.heat import TYPES
from hotseat.resources.reference import markdown
from hotseat.resources.registry import find_type, type_names
from hotseat.template.document import load_document
from hotseat.template.formats import CLOUD_CONSTRAINTS, FORMATS
from support.shared import REPOSITORY, SHARED, needs_shared
from support.templates import hot


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(json.dumps(editor_schema(map(find_type, type_names()))))
    return Draft7Validator(schema)


def test_the_reference_says_what_a_change_does_and_lists_what_is_inside():
    page = markdown([find_type("OS::Heat::RandomString"), find_type("OS::Heat::Value")])
    assert (
        "| `length` | integer | replaces | How many characters. Default: `32`. Must be from" in page
    )
    assert "| `character_sequences[].sequence` | string |  | The characters. Required." in page
    assert "| `value` | any | updates | The value. Required. |" in page


@pytest.mark.parametrize(
    ("properties", "valid"),
    [
        ("{length: 8, character_classes: [{class: digits}]}", True),
        ("{length: {get_param: n}, character_classes: [{class: {get_param: c}}]}", True),
        ("null", True),
        ("{lenght: 8}", False),
        ("{length: 600}", False),
        ("{length: {get_parm: n}}", False),
        ("{character_classes: [{class: digit}]}", False),
    ],
)
def test_the_editor_schema_checks_properties_by_type(validator, properties, valid):
    text = hot(f"resources: {{r: {{type: OS::Heat::RandomString, properties: {properties}}}}}")
    assert validator.is_valid(load_document(text, "f", Problems())) is valid


@needs_shared
def test_the_simple_types_and_the_custom_constraints_are_heats():
    heat = json.loads((SHARED / "conformance/heat-resource-schemas.json").read_text())
    assert sorted([*CLOUD_CONSTRAINTS, *FORMATS]) == heat["custom_constraints"]
    for name in TYPES:
        ours, theirs = find_type(name), heat["types"][name]
        assert {*ours.attributes, "show"} == theirs["attributes"].keys()
        assert {
            key: (spec.type, spec.required, spec.updatable, spec.default)
            for key, spec in ours.properties.items()
        } == {
            key: (spec["type"], spec["required"], spec["update_allowed"], spec.get("default"))
            for key, spec in theirs["properties"].items()
        }


def test_the_manual_lists_every_type_as_it_is_now():
    kinds = list(map(find_type, type_names()))
    assert [kind.name for kind in kinds] == type_names()
    is_current = (REPOSITORY / "docs" / "types.md").read_text() == markdown(kinds)
    assert is_current, "run `make docs`"
