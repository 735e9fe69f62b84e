"""Every built-in type's declaration is sound, and says what Heat's own schema for it does."""

import json
import re
from functools import cache

import pytest

from hotseat.resources.cloud_resource import CloudResource
from hotseat.resources.registry import find_type, type_names
from hotseat.template import constraints
from hotseat.template.properties import check_properties
from hotseat.template.schema import LIST, MAP
from support.shared import SHARED, needs_shared

# By type, the properties that differ on purpose, each with the reason.
DEPARTURES = {
    "OS::Heat::RandomString": {"character_sequences[].sequence": "nothing is drawn from nothing"},
}
# Four dialects run on one balancer, whose limits they share. They must still know every name.
BALANCER = re.compile(
    r"OS::Octavia|OS::Neutron::(LBaaS|LoadBalancer|Pool|Health)|Rackspace::Cloud::(LB|Load)"
)
# Constraints that hotseat has no service to ask about, and that a type may leave out.
UNCHECKED = {"test_constr", "zaqar.queue"}


@cache
def heats_types():
    """Of a type that it has dropped, Heat keeps only an empty shell, so the retired one wins."""
    files = ("heat-resource-schemas.json", "retired-resource-schemas.json")
    schemas = [json.loads((SHARED / "conformance" / name).read_text()) for name in files]
    return {name: schema for listed in schemas for name, schema in listed["types"].items()}


def limit(constraint):
    match constraint:
        case constraints.Range(low, high) | constraints.Length(low, high):
            ends = {"min": low, "max": high}
            key = type(constraint).__name__.lower()
            return {key: {name: end for name, end in ends.items() if end is not None}}
        case constraints.Modulo(step, offset):
            return {"modulo": {"step": step, "offset": offset}}
        case constraints.AllowedValues(values):
            return {"allowed_values": sorted(map(str, values))}
        case constraints.AllowedPattern(pattern):
            return {"allowed_pattern": pattern}
        case constraints.Custom(name):
            return {"custom_constraint": name}


def heats_limit(constraint):
    return {
        key: sorted(map(str, value)) if key == "allowed_values" else value
        for key, value in constraint.items()
        if key != "description"
    }


def differences(ours, heats, path):
    """Between two maps of properties."""
    renamed = {old for one in ours.values() for old in one.formerly}
    for name in sorted((ours.keys() | renamed) ^ heats.keys()):
        yield f"{path}{name}: only in {'Heat' if name in heats else 'hotseat'}"
    for name in sorted(ours.keys() & heats.keys()):
        yield from property_differences(ours[name], heats[name], f"{path}{name}")


def property_differences(ours, heats, path):
    unasked = UNCHECKED - {getattr(one, "name", None) for one in ours.constraints}
    pairs = {
        "type": (ours.type, heats["type"]),
        "required": (ours.required, heats["required"]),
        "updatable": (ours.updatable, heats["update_allowed"]),
        "immutable": (ours.immutable, heats["immutable"]),
        "default": (str(ours.default).lower(), str(heats.get("default")).lower()),
        "constraints": (
            [limit(one) for one in ours.constraints],
            [
                heats_limit(one)
                for one in heats.get("constraints", ())
                if one.get("custom_constraint") not in unasked
            ],
        ),
        "has items": (ours.items is not None, "items" in heats),
    }
    yield from (f"{path}: {what} is {a!r}, not {b!r}" for what, (a, b) in pairs.items() if a != b)
    yield from differences(ours.keys or {}, heats.get("schema", {}), f"{path}.")
    if ours.items and "items" in heats:
        yield from property_differences(ours.items, heats["items"], f"{path}[]")


@needs_shared
@pytest.mark.parametrize("name", type_names())
def test_a_type_declares_what_heat_does(name):
    ours, heats = find_type(name), heats_types().get(name)
    if heats is None:
        pytest.skip("Heat never had this type")
    found = list(differences(ours.properties, heats["properties"], ""))
    if not BALANCER.match(name):
        departures = DEPARTURES.get(name, ())
        assert [one for one in found if one.partition(": ")[0] not in departures] == []
        assert ours.attributes.keys() | {"show"} == heats["attributes"].keys() | {"show"}
    else:
        assert [one for one in found if "only in Heat" in one or "required is" in one] == []
        assert ours.attributes.keys() | {"show"} >= heats["attributes"].keys()


def every_property(properties, path=""):
    for name, one in properties.items():
        yield f"{path}{name}", one
        yield from every_property(one.keys or {}, f"{path}{name}.")
        yield from every_property({"": one.items} if one.items else {}, f"{path}{name}[]")


@pytest.mark.parametrize("name", type_names())
def test_a_declaration_agrees_with_itself(name):
    """It needs no reference material, so a plain clone holds a new type to it."""
    declared = find_type(name)
    for path, one in every_property(declared.properties):
        assert not (one.updatable and one.immutable), path
        assert one.keys is None or one.type == MAP, path
        assert one.items is None or one.type == LIST, path
        if one.default is not None and one.keys is None:
            findings = []
            check_properties({"it": one}, {"it": one.default}, findings)
            assert [found.message for found in findings if found.severity == "error"] == [], path
    for attribute in declared.attributes.values():
        assert set(attribute.changes_with) <= declared.properties.keys()
    if isinstance(declared, CloudResource):
        assert declared.references.keys() <= declared.properties.keys()
        assert declared.kind.spec.service
