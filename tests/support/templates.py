"""Small templates, parsed and evaluated without a planner."""

from textwrap import dedent

from hotseat.diagnostics import Problems, Severity
from hotseat.template.evaluation import Evaluator
from hotseat.template.parser import parse_template
from hotseat.template.values import UNKNOWN, Unknown


def hot(body, version="2021-04-16"):
    return f"heat_template_version: {version}\n{dedent(body).strip()}\n"


def parse(body, version="2021-04-16"):
    problems = Problems()
    return parse_template(hot(body, version), "main.yaml", problems), problems


def said(problems, severity=None):
    return [str(found) for found in problems if severity in (None, found.severity)]


def errors(problems):
    return said(problems, Severity.ERROR)


class Unbuilt:
    """Surroundings in which no resource has been made yet."""

    def __init__(self, **parameters):
        self.parameters = parameters

    def parameter(self, name):
        return self.parameters[name]

    def resource_id(self, name):
        return Unknown(name)

    def attribute(self, name, path):
        return UNKNOWN

    def file(self, name):
        raise LookupError(f"no file {name}")

    def facade(self, key):
        raise LookupError("no facade")

    def zones(self):
        return ["nova"]


def expression(text, version="2021-04-16", **parameters):
    """An evaluator, the parsed expression, and what has been said so far."""
    template, problems = parse(f"outputs:\n  out:\n    value: {text}", version)
    evaluator = Evaluator(template, Unbuilt(**parameters), problems)
    return evaluator, template.outputs["out"].value, problems


def evaluate(text, **parameters):
    evaluator, parsed, _ = expression(text, **parameters)
    return evaluator.evaluate(parsed)
