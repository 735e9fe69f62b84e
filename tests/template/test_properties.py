import pytest

from hotseat.diagnostics import Location, Problems
from hotseat.template.constraints import AllowedValues, Custom, Range
from hotseat.template.document import load_document
from hotseat.template.positions import locate
from hotseat.template.properties import check_properties, conceal_secrets
from hotseat.template.schema import BOOLEAN, INTEGER, LIST, MAP, STRING, Property
from hotseat.template.values import UNKNOWN, Unknown

NETWORK = {
    "network": Property(STRING, formerly=("uuid",)),
    "mtu": Property(INTEGER, default=1500, constraints=(Range(68, 9000),)),
}
SCHEMA = {
    "flavor": Property(STRING, required=True, constraints=(Custom("nova.flavor"),)),
    "policy": Property(STRING, constraints=(AllowedValues(("affinity", "spread")),)),
    "password": Property(STRING, secret=True, constraints=(AllowedValues(("s3cret!",)),)),
    "drive": Property(BOOLEAN, ignored="there is no drive"),
    "networks": Property(LIST, items=Property(MAP, keys=NETWORK)),
}


class Flavors:
    def objection(self, constraint, value):
        return None if value == "small" else f"there is no flavor {value!r}"


def check(hidden=(), **values):
    findings = []
    checked = check_properties(SCHEMA, values, findings, Flavors(), hidden=hidden)
    return checked, [(tuple(found.path), found.message, found.hint) for found in findings]


def test_values_are_converted_renamed_and_filled_in_at_every_depth():
    networks = [{"uuid": 7}, {"mtu": "9000", "network": None}]
    assert check(flavor="small", policy=None, networks=networks) == (
        {"flavor": "small", "networks": [{"network": "7", "mtu": 1500}, {"mtu": 9000}]},
        [],
    )


def test_an_unknown_passes_anywhere_and_keeps_its_identity():
    values = {"flavor": UNKNOWN, "networks": [UNKNOWN, {"network": Unknown("net"), "mtu": UNKNOWN}]}
    assert check(**values) == (values, [])


@pytest.mark.parametrize(
    ("values", "finding"),
    [
        ({"polcy": "a"}, (("polcy",), "unknown property 'polcy'", "did you mean 'policy'?")),
        ({"flavor": "huge"}, (("flavor",), "flavor: there is no flavor 'huge'", None)),
        ({"flavor": 1.5}, (("flavor",), "flavor: 1.5 is not text; put it in quotes", None)),
        ({"drive": True}, (("drive",), "drive has no effect: there is no drive", None)),
        (
            {"policy": "afinity"},
            (
                ("policy",),
                "policy: 'afinity' is not one of 'affinity', 'spread'",
                "did you mean 'affinity'?",
            ),
        ),
        (
            {"networks": [{}, {"mtu": 5}]},
            (("networks", 1, "mtu"), "networks[1].mtu: 5 is not from 68 to 9000", None),
        ),
        (
            {"networks": [{"network": "a", "uuid": "b"}]},
            (
                ("networks", 0, "uuid"),
                "'network' and 'uuid' are two names for one property",
                "keep only 'network'",
            ),
        ),
    ],
)
def test_a_finding_names_the_property_and_the_cause(values, finding):
    assert check(**{"flavor": "small", **values})[1] == [finding]


def test_a_missing_property_is_reported_and_becomes_unknown():
    assert check() == ({"flavor": UNKNOWN}, [((), "the property 'flavor' is required", None)])


def test_a_misspelt_property_is_not_also_reported_as_missing():
    [(_, message, _)] = check(flavour="small")[1]
    assert message == "unknown property 'flavour'"


def test_secret_and_hidden_values_are_in_no_finding():
    _, findings = check(["flavor"], flavor="hunter2", password="hunter2")
    assert len(findings) == 2
    assert "hunter2" not in str(findings)


def test_the_line_of_a_secret_property_is_not_quoted():
    schema = {"users": Property(LIST, items=Property(MAP, keys=SCHEMA))}
    text = "users:\n- {password: hunter2, flavour: a}\n- {flavour: b}"
    written = load_document(text, "f", Problems())
    conceal_secrets(schema, written)
    lines = [locate(written, ["users", n, "flavour"], Location("f")).source_line for n in (0, 1)]
    assert lines == [None, "- {flavour: b}"]
