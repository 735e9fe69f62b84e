"""Checks a template, and describes its parameters as forms such as Horizon's need them."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, assert_never

from hotseat.api.heat import goals
from hotseat.api.heat.messages import in_heats_words, path_to
from hotseat.api.heat.paths import full_paths
from hotseat.api.heat.queries import flag
from hotseat.api.heat.stacks import NO_DESCRIPTION
from hotseat.api.http.masking import MASK
from hotseat.api.http.request import Call
from hotseat.api.http.routing import Access
from hotseat.diagnostics import Code, InvalidInput, Problems
from hotseat.engine.stacks.validate import validate
from hotseat.engine.views.scopes import environment_of, hidden_anywhere
from hotseat.plan.evaluate.records import NESTED
from hotseat.plan.goal import Goal
from hotseat.plan.graph import Node
from hotseat.plan.planner import Plan
from hotseat.template import constraints as rules
from hotseat.template.document import load_document
from hotseat.template.model import Parameter, ParameterType, Template
from hotseat.template.values import is_known, select

TYPE_NAMES = {
    ParameterType.STRING: "String",
    ParameterType.NUMBER: "Number",
    ParameterType.BOOLEAN: "Boolean",
    ParameterType.LIST: "CommaDelimitedList",
    ParameterType.JSON: "Json",
}


@full_paths.on("POST", "/validate", access=Access.READ)
def validate_template(call: Call) -> dict[str, Any]:
    goal = goals.goal_of(call)
    with in_heats_words(goal):
        plan = _checked(call, goal)
    environment = goals.environment_json(goal, hidden_anywhere(goal).union(plan.hidden_parameters))
    del environment["encrypted_param_names"]
    given = {name: plan.parameters.get(name) for name in environment["parameters"]}
    nodes = plan.roots if flag(call, "show_nested") else ()
    shown = _Description(plan, call.caller.may_write).of(plan.template, given, nodes)
    if call.caller.may_write:
        _restore_values(shown["Parameters"], plan, goal)
    return shown | {"Environment": environment}


def _restore_values(described: dict[str, Any], plan: Plan, goal: Goal) -> None:
    """A form sends back what it is shown, so it gets no mask, and no list or map for a text."""
    sent = {**environment_of(goal).parameters, **goal.parameters}
    for name in sent.keys() & described.keys():
        declared = plan.template.parameters[name]
        is_structured = declared.type in (ParameterType.LIST, ParameterType.JSON)
        value = sent[name] if is_structured else plan.parameters.get(name)
        described[name] |= _present(Value=value if is_known(value) else None)


def _checked(call: Call, goal: Goal) -> Plan:
    """Heat's validation passes a stray property that one nested template gives to another.

    So does this, since Heat's test suite asks for it. Creating or previewing the stack refuses it.
    """
    fetch, cloud = goals.fetch_for(call, goal), call.service.settings.cloud
    try:
        return validate(call.workspace, goal, fetch, cloud)[0]
    except InvalidInput as refusal:
        strays = [
            found.location
            for found in refusal.errors
            if found.trail and found.location and found.code is Code.STRAY_PROPERTY
        ]
        if len(strays) < len(refusal.errors) or any(at.file not in goal.files for at in strays):
            raise
    documents = {at.file: load_document(goal.files[at.file], at.file, Problems()) for at in strays}
    for file, path in [(at.file, path_to(at, documents)) for at in strays]:
        if path and isinstance(properties := select(documents[file], path[:-1]), dict):
            properties.pop(path[-1], None)
    files = {**goal.files, **{name: json.dumps(one) for name, one in documents.items()}}
    return validate(call.workspace, replace(goal, files=files), fetch, cloud)[0]


@dataclass(frozen=True)
class _Description:
    plan: Plan
    shows_hidden_defaults: bool
    """A form needs them, and sends back what it was given."""

    def of(
        self,
        template: Template,
        given: Mapping[str, Any],
        nodes: Sequence[Node],
        handed_down: Collection[str] = (),
    ) -> dict[str, Any]:
        groups = [
            _present(label=group.label, description=group.description, parameters=group.parameters)
            for group in template.parameter_groups
        ]
        parameters = {}
        secret_parameters = self.plan.context.secret_parameters
        shared = self.plan.context.environment.parameter_defaults
        defaults = {n: shared.get(n, one.default) for n, one in template.parameters.items()}
        hidden = {*handed_down, *secret_parameters(template, given)}
        withheld = () if self.shows_hidden_defaults else secret_parameters(template, defaults)
        for name, declared in template.parameters.items():
            value = MASK if name in hidden and given.get(name) is not None else given.get(name)
            default = None if name in withheld else shared.get(name, _default(template, declared))
            parameters[name] = _parameter(declared, value, default)
        nested = {node.address.name: one for node in nodes if (one := self._nested(node))}
        return _present(
            Description=template.description or NO_DESCRIPTION,
            Parameters=parameters,
            ParameterGroups=groups or None,
            NestedParameters=nested or None,
        )

    def _nested(self, node: Node) -> dict[str, Any] | None:
        planned = node.planned
        if node.type is NESTED and node.template:
            inner = self.of(node.template, planned.properties, node.children, planned.hidden)
        elif node.sample and (member := self._nested(node.sample)):
            inner = {
                "Description": NO_DESCRIPTION,
                "Parameters": {},
                "NestedParameters": {"0": member},
            }
        else:
            return None
        return inner | {"Type": planned.written_type}


def _default(template: Template, declared: Parameter) -> Any:
    """A list that was written as text stays text, since a form cannot show any other."""
    if declared.type is ParameterType.LIST:
        for section, key in (("parameters", "default"), ("Parameters", "Default")):
            declarations = template.document.get(section) or {}
            if isinstance(text := declarations.get(declared.name, {}).get(key), str):
                return text
    return declared.default


def _parameter(declared: Parameter, value: Any, default: Any) -> dict[str, Any]:
    said = [rule.description for rule in declared.constraints if rule.description]
    return _present(
        Type=TYPE_NAMES[declared.type],
        Description=declared.description or "",
        NoEcho=str(declared.hidden).lower(),
        Label=declared.label or declared.name,
        Default=default if is_known(default) else None,
        Value=value if is_known(value) else None,
        Tags=declared.tags or None,
        ConstraintDescription=" ".join(said) or None,
    ) | {key: one for rule in declared.constraints for key, one in constraint_json(rule).items()}


def constraint_json(rule: rules.Constraint) -> dict[str, Any]:
    match rule:
        case rules.Range():
            return _present(MinValue=rule.min, MaxValue=rule.max)
        case rules.Length():
            return _present(MinLength=rule.min, MaxLength=rule.max)
        case rules.Modulo():
            return {"Step": rule.step, "Offset": rule.offset}
        case rules.AllowedValues():
            return {"AllowedValues": rule.values}
        case rules.AllowedPattern():
            return {"AllowedPattern": rule.pattern}
        case rules.Custom():
            return {"CustomConstraint": rule.name}
        case _:
            assert_never(rule)


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
