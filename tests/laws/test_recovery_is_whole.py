"""Random stacks lose their store. `RECOVERY_SEEDS=0:300` runs that range of them."""

import os
import shutil

import pytest

from hotseat import InvalidInput, apply
from hotseat.diagnostics import Problems
from hotseat.engine.adoption.recovery import recover
from hotseat.engine.files import load, read_file
from hotseat.engine.home import HomeWorkspace
from hotseat.engine.stacks.plan import stack_named
from support.template_pairs import Builder, assert_alike, assert_settled, templates

pytestmark = pytest.mark.usefixtures("quick_polls")

SEEDS = range(*map(int, os.environ.get("RECOVERY_SEEDS", "0:4").split(":")))


def parts_of(workspace):
    records = workspace.store.records(workspace.stack("main").id)
    parts = ((one.address, part) for one in records for part in one.parts.values())
    # A group's own rules are known by their content, and go with it.
    return {(address, part.id) for address, part in parts if part.kind != "security_group_rule"}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("has_backup", [False, True])
def test_a_recovered_stack_is_as_good_as_the_one_that_was_lost(hotseat, watched, seed, has_backup):
    (lost, cloud), (first, second) = watched, templates(seed)
    builder, home = Builder(hotseat, lost, cloud), hotseat.folder / "second home"
    builder.build(first)
    if has_backup:
        lost.close()
        shutil.copytree(hotseat.home, home, ignore=shutil.ignore_patterns("cloud"))
    try:
        shape = builder.build(second)
    except InvalidInput:
        second, shape = first, builder.build(first)
    stack_id, parts, calls = lost.stack("main").id, parts_of(lost), []

    with HomeWorkspace(home, connect=lambda name: cloud) as builder.workspace:
        stack, cloud.before = stack_named(builder.workspace, "main"), lambda *one: calls.append(one)
        recover(builder.workspace, stack, load("main.yaml"), read_file, said := Problems()).store(
            ""
        )
        assert [one.message for one in said if "has another" in one.message] == []
        cloud.behave()
        assert (calls, builder.workspace.stack("main").id) == ([], stack_id)
        assert parts_of(builder.workspace) == parts
        assert_settled(builder, second)
        assert_alike(builder.shape(second), shape)
        try:
            proposal = builder.propose(first)
        except InvalidInput as refusal:
            assert "would have to let go of the volume" in str(refusal)
        else:
            assert apply(builder.workspace, proposal).operation.has_succeeded
            assert_settled(builder, first)
        builder.delete()
