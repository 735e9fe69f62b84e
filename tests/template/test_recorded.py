"""Replays `recorded.jsonl`: small templates, and what Heat 27 did with them.

A case with a `quirk` is one where hotseat differs on purpose, as docs/differences.md says, and
its step has `hotseat` beside `expect`. A `foreseeable` failure is refused up front.
A case is built only if its plan cannot tell the outputs.
"""

import json
import re
from pathlib import Path

import pytest

from hotseat.diagnostics import InvalidInput
from hotseat.engine.home import HomeWorkspace
from hotseat.engine.signals.receive import send_signal
from hotseat.engine.stacks.plan import propose, stack_named
from hotseat.engine.stacks.submit import apply
from hotseat.engine.views.stack import stack_view
from hotseat.plan.goal import Goal
from hotseat.store.model import Options
from hotseat.template.values import is_known
from support.shared import SHARED, needs_shared


def read_cases(path):
    return [json.loads(line) for line in path.read_text().split("\n") if line]


CASES = read_cases(Path(__file__).with_name("recorded.jsonl"))


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    with HomeWorkspace(tmp_path_factory.mktemp("home")) as opened:
        yield opened


def reader(files):
    """The cases went through Heat's client, which reads each file as it comes to it."""

    def read(name):
        if name not in files:
            raise OSError("no such file")
        return files[name].encode()

    return read


def replay(workspace, case):
    """For each step: its outcome in the form of `expect`, and the warnings."""
    name, ids = re.sub(r"\W", "-", case["id"]), {}
    for step in case["steps"]:
        stack, proposal = stack_named(workspace, name), None
        try:
            if step["do"] == "signal":
                stack = send_signal(workspace, stack, step["resource"]).stack
            else:
                given = step.get("environments", []), step.get("parameters", {})
                goal = Goal("main.yaml", {}, *given)
                options = Options(rollback=step.get("rollback", False))
                proposal = propose(
                    workspace, stack, goal, fetch=reader(step["files"]), options=options
                )
                values, failing = proposal.plan.outputs.values, proposal.plan.outputs.errors
        except InvalidInput:
            yield {"result": "invalid"}, []
            continue
        outcome = {"result": "ok"}
        if len(case["steps"]) > 1 or not is_known(values):
            shown = stack_view(workspace, apply(workspace, proposal) if proposal else stack)
            values, failing = shown["outputs"], shown["output_errors"]
            top = [each for each in shown["resources"] if "/" not in each["address"]]
            before, ids = ids, {each["address"]: each["physical_id"] for each in top}
            if step is not case["steps"][0]:
                outcome["replaced"] = sorted(
                    at for at in ids if before.get(at) not in (None, ids[at])
                )
            if shown["status"].endswith("FAILED") or shown["status"].startswith("ROLLBACK"):
                yield {"result": "failed"}, []
                continue
        outcome |= {"outputs": values, "output_errors": sorted(failing)}
        yield outcome, [found.message for found in proposal.problems] if proposal else []


def exactly(outcome):
    """As text, in which 1, 1.0 and true differ."""
    keys = ("result",) if outcome["result"] != "ok" else outcome
    return json.dumps({key: outcome[key] for key in keys}, sort_keys=True)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_hotseat_does_what_heat_did(workspace, case):
    for step, (outcome, _) in zip(case["steps"], replay(workspace, case), strict=True):
        expected = step.get("hotseat", step["expect"])
        if case.get("foreseeable") and expected["result"] == "failed":
            expected = {"result": "invalid"}
        assert exactly(outcome) == exactly(expected)


@needs_shared
@pytest.mark.parametrize(
    ("case_id", "outputs", "warning"),
    [
        ("functions/digest-edges", {"wide": "4dbed2e657457884e67137d3514119b3"}, "Latin-1"),
        ("functions/yaql-iterator-limit", {"beyond": 250}, None),
        ("parameters/number-default-boolean", {}, "stays a boolean"),
        ("parameters/list-defaults", {}, "becomes Python's text"),
        ("parameters/allowed_pattern-alternation", {"x": "devel"}, None),
        ("yaml/empty-properties", {}, None),
        ("yaml/flow-style-root", {"out": "a"}, None),
        ("environments/given-parameter-against-file", {"a": "given"}, None),
        ("environments/map-for-string", {}, "becomes Python's text"),
        ("environments/merge-strategy-deep_merge", {}, "joins the two texts"),
        ("environments/registry-exact-and-wildcard", {}, "Shop::* comes first"),
        ("nested/list-of-numbers", {"out": ["1", "2"]}, None),
        ("nested/list-of-maps", {}, ".member.0.key=value"),
        ("nested/yml-extension", {"out": 1}, None),
        ("resources/value-types", {}, "'type' does not convert"),
    ],
)
def test_a_quirk_is_kept_with_a_warning_or_put_right(workspace, case_id, outputs, warning):
    """`outputs` are those that differ from Heat's."""
    cases = read_cases(SHARED / "conformance/heat-cases.jsonl")
    [case] = [case for case in cases if case["id"] == case_id]
    *_, (outcome, warnings) = replay(workspace, case)
    meant = case["steps"][-1]["expect"].get("outputs", {}) | outputs
    assert json.dumps(outcome["outputs"], sort_keys=True) == json.dumps(meant, sort_keys=True)
    assert not warning or any(warning in message for message in warnings)
