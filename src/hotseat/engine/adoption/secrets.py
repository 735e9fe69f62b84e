"""Finds the hidden parameters of a stack of Heat's, and checks them against what stands."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from hotseat.clouds.openstack.heat import HeatStack
from hotseat.diagnostics import InvalidInput, Problems
from hotseat.engine.adoption.sightings import sightings
from hotseat.engine.adoption.stack import Adoption
from hotseat.engine.stacks.withheld import WITHHELD, contradicts
from hotseat.plan.goal import Goal
from hotseat.resources.container import Container
from hotseat.template.values import Value
from hotseat.template.withheld import stand_in, stand_ins, withheld_in

_MASK = "******"
"""What Heat shows for the value of a hidden parameter."""
_TEMPLATE, _ENVIRONMENT = "template-from-heat.json", "environment-from-heat.json"
_SECTIONS = ("parameter_defaults", "parameters")


def masked_names(heat: HeatStack) -> set[str]:
    sections = (heat.environment.get(section) or {} for section in _SECTIONS)
    return {name for section in sections for name, value in section.items() if value == _MASK}


def found(heat: HeatStack, given: Mapping[str, Value], names: Collection[str]) -> dict[str, Value]:
    """Heat's export is right by definition, so it wins over what is given."""
    return {name: given[name] for name in names if name in given} | _exported(heat, names)


def _exported(heat: HeatStack, names: Collection[str]) -> dict[str, Value]:
    return _values_in(heat.unmasked_environment, names) if names else {}


def _values_in(environment: Mapping[str, Value], names: Collection[str]) -> dict[str, Value]:
    sections = (environment.get(section) or {} for section in _SECTIONS)
    return {name: section[name] for section in sections for name in names if name in section}


def values_kept_in(goal: Goal, names: Collection[str]) -> dict[str, Value]:
    """Those that an earlier import was given."""
    environment = json.loads(goal.files.get(_ENVIRONMENT, "{}"))
    defaults = environment.get("parameter_defaults")
    kept = _values_in({"parameters": goal.parameters, "parameter_defaults": defaults}, names)
    return {name: value for name, value in kept.items() if not stand_ins(value)}


def goal_of(heat: HeatStack) -> Goal:
    """With Heat's masks, until `with_secrets` has replaced them."""
    environment = {
        key: heat.environment.get(key) or {} for key in ("resource_registry", *_SECTIONS)
    }
    documents = {_TEMPLATE: heat.template, _ENVIRONMENT: environment}
    files = heat.files | {name: json.dumps(one, indent=2) for name, one in documents.items()}
    return Goal(_TEMPLATE, files, [_ENVIRONMENT])


def with_secrets(goal: Goal, names: Collection[str], values: Mapping[str, Value]) -> Goal:
    """A name without a value gets a stand-in. As few as possible are written into a file."""
    environment, given = json.loads(goal.files[_ENVIRONMENT]), dict(goal.parameters)
    for name in names:
        value = values.get(name, stand_in(name))
        if environment["parameters"].pop(name, None) is not None or name in given:
            given[name] = value
        if name in environment["parameter_defaults"]:
            environment["parameter_defaults"][name] = value
    files = {**goal.files, _ENVIRONMENT: json.dumps(environment, indent=2)}
    return replace(goal, files=files, parameters=given)


def checked(
    adoption: Adoption,
    heat: HeatStack,
    values: Mapping[str, Value],
    missing: Sequence[str],
    problems: Problems,
) -> Adoption:
    """Raises InvalidInput. What is seen of a missing one is kept, to mask it and for its check."""
    for name in sorted(values.keys() - _exported(heat, values).keys()):
        if is_wrong := contradicts(_sightings(adoption, heat, name), name, values[name]):
            problems.error(None, f"the value given for {name!r} is not the one that stands")
        elif is_wrong is None:
            problems.notice(None, f"nothing shows {name!r}, so its value is not checked")
    problems.raise_errors()
    seen = {
        one: shown for name in missing for one, shown in _sightings(adoption, heat, name).items()
    }
    if missing:
        adoption.stack.notes[WITHHELD] = {"names": missing, "seen": seen, "supplied": {}}
    return adoption.masking(seen)


def _sightings(adoption: Adoption, heat: HeatStack, name: str) -> dict[str, list[str]]:
    """For each stand-in that the parameter would give, what Heat shows in its place."""
    try:
        plan = adoption.plan_for(with_secrets(adoption.goal, [name], {}))
    except InvalidInput:  # Its value is used as something other than text.
        return {}
    pairs = []
    for node in plan.nodes:
        if node.record and not (node.record.never_created or isinstance(node.type, Container)):
            ours = node.planned.properties | node.type.predict(node.planned.properties)
            if name in withheld_in(ours):
                pairs.append((ours, heat.attributes(node.address)))
    return {one: seen for one, seen in sightings(pairs).items() if withheld_in(one) == {name}}
