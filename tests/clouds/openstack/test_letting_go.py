"""What a scripted Heat is sent, where it may not abandon. A wrong request could delete servers."""

import json

import pytest

from hotseat.clouds.openstack.heat_retention import CannotRetain, drop_sizes
from hotseat.engine.stacks.actions import perform
from hotseat.resources.record import Verb
from support.scripted_heat import ScriptedHeat, cloud_with_heat
from support.stacks import probe, resource, stack

LATER = "2026-01-01T00:00:00Z"
SCALING = "OS::Heat::AutoScalingGroup"
SIZES = {"min_size": 1, "max_size": 5, "desired_capacity": 1, "resource": probe()}


def template(count, **others):
    return stack(
        group=resource("OS::Heat::ResourceGroup", count=count, resource_def=probe()), **others
    )


@pytest.fixture
def heat(remote, hotseat, monkeypatch, tmp_path):
    found = cloud_with_heat(remote, monkeypatch, tmp_path)
    found.abandons = False
    found.add("main", template(2))
    found.add("inner", {"resources": {"0": probe(), "1": probe()}}, parent="main")
    found.make("main", "group", nested="inner")
    for member in "01":
        found.make("inner", member)
    return found


def let_go(hotseat, status=0):
    (answer,) = hotseat.json("let-go", "--all", "--yes", status=status)["stacks"]
    assert answer["is_released"] == (status == 0)
    return " ".join(one["message"] for one in (*answer["errors"], *answer["warnings"]))


def grow_in_heat(heat):
    heat.documents["main"]["template"] |= template(3, extra=probe())
    heat.documents["inner"]["template"]["resources"]["2"] = probe()
    heat.make("inner", "2")
    heat.make("main", "extra")
    heat.stacks["main"].update(stack_status="UPDATE_COMPLETE", updated_time=LATER)
    heat.update_ends = "UPDATE_COMPLETE"


def test_each_stack_retains_all_before_it_is_deleted(hotseat, heat):
    hotseat.json("import", "main")
    let_go(hotseat)
    sent = [(one.line.split()[0], one.line.split("/")[-2]) for one in heat.changes()]
    assert sent == [(verb, name) for name in ("main", "inner") for verb in ("PATCH", "DELETE")]
    for one in heat.documents.values():
        assert {r["deletion_policy"] for r in one["template"]["resources"].values()} == {"Retain"}


@pytest.mark.parametrize(
    "group",
    [
        resource(SCALING, **SIZES),
        resource("My::Group", **SIZES),
        resource("OS::Heat::ResourceGroup", resource_def=resource(SCALING, **SIZES)),
    ],
)
def test_a_scaling_group_is_sent_without_its_size_wherever_it_is(group):
    main, files = (
        json.loads(json.dumps(stack(web=group))),
        {"inner.yaml": json.dumps(stack(web=group))},
    )
    changed = drop_sizes(main, files, {"resource_registry": {"My::Group": SCALING}})
    assert "desired_capacity" not in json.dumps(main) + changed["inner.yaml"]


def test_a_parameter_that_is_only_named_like_a_size_stays():
    main = stack(web=resource("MyScalingGroup.yaml", desired_capacity=2))
    main["parameters"] = {"desired_capacity": {"type": "number"}}
    assert drop_sizes(main, {}, {"parameters": {"desired_capacity": 2}}) == {}
    assert main["resources"]["web"]["properties"] == {"desired_capacity": 2}


@pytest.mark.parametrize("written", [dict, json.dumps])
def test_a_size_that_comes_in_a_parameter_is_refused(written):
    with pytest.raises(CannotRetain, match="could shrink a group"):
        drop_sizes(stack(), {}, {"parameters": {"member": written(resource(SCALING, **SIZES))}})


def test_nothing_is_sent_if_a_failed_update_has_left_members_to_delete(hotseat, heat):
    heat.documents["main"]["template"] |= template(1)
    heat.stacks["main"]["stack_status"] = "UPDATE_FAILED"
    hotseat.json("import", "main")
    assert ("Heat would delete group/1" in let_go(hotseat, 1), heat.changes()) == (True, [])


@pytest.mark.parametrize("obstacle", ["suspended", "update fails"])
def test_what_is_done_in_heat_after_a_refusal_is_taken_in(hotseat, heat, obstacle):
    if obstacle == "suspended":
        heat.stacks["main"]["stack_status"] = "SUSPEND_COMPLETE"
    heat.update_ends = "UPDATE_FAILED"
    hotseat.json("import", "main")
    assert ("has no outputs, and hooks" in let_go(hotseat, 1)) == (obstacle == "update fails")
    grow_in_heat(heat)
    if obstacle == "update fails":
        assert "has been changed since `let-go`" in let_go(hotseat, 1)
        heat.documents["main"]["environment"] = {"parameters": {}}
    let_go(hotseat)
    assert set(hotseat.resources()) == {"group", "group/0", "group/1", "group/2", "extra"}
    assert hotseat.json("show", "main")["status"] == "UPDATE_COMPLETE"


def test_another_try_does_not_take_its_own_update_for_the_owners(hotseat, heat):
    hotseat.json("import", "main")
    heat.update_ends = "UPDATE_FAILED"
    let_go(hotseat, 1)
    heat.update_ends = "UPDATE_COMPLETE"
    let_go(hotseat)
    with hotseat.workspace() as workspace:
        stored = workspace.stack("main")
        assert stored.status == "CREATE_COMPLETE"
        assert "Retain" not in str(workspace.goal_of(stored).files)


def test_heat_also_forgets_a_stack_that_was_deleted_after_its_import(hotseat, heat):
    hotseat.json("import", "main")
    hotseat.json("down", "main", "--yes")
    assert "and then deleted" in hotseat.run("import", "main").stderr
    grow_in_heat(heat)
    assert "Heat made 2-id and extra-id" in let_go(hotseat)
    assert (heat.standing(), hotseat.json("let-go", "--all", "--yes")["stacks"]) == ([], [])


@pytest.mark.parametrize("abandons", [True, False])
def test_an_adoption_that_fails_is_neither_rolled_back_nor_left(hotseat, heat, remote, abandons):
    hotseat.json("import", "main")
    let_go(hotseat)
    back = ScriptedHeat(remote)
    back.abandons = abandons

    def adopt(request):
        assert request.body["disable_rollback"] is True
        back.add("main", stack(one=probe()), stack_status="ADOPT_FAILED")
        back.make("main", "one", status="ADOPT_COMPLETE")
        return {"stack": {"id": "main-id"}}

    remote.on("POST /heat/v1/demo/stacks", adopt)
    result = hotseat.run("hand-back", "main", "--yes")
    assert (result.status, "Heat has let go of it" in result.stderr) == (1, True)
    assert (back.standing(), len(hotseat.resources())) == ([], 3)
    assert abandons or "Retain" in str(back.documents)


def test_a_stack_that_is_abandoned_before_heat_lets_go_is_heats_again(hotseat, heat):
    hotseat.json("import", "main")
    with hotseat.workspace() as workspace:
        perform(workspace, workspace.stack("main"), Verb.DELETE, abandons=True)
    assert hotseat.json("let-go", "--all", "--yes")["stacks"] == []
    assert hotseat.json("import", "main")["verdict"] == "imported"


@pytest.mark.parametrize("part", ["files", "environment"])
def test_no_change_in_heat_after_a_failed_try_is_passed_over(hotseat, heat, part):
    hotseat.json("import", "main")
    heat.update_ends = "UPDATE_FAILED"
    let_go(hotseat, 1)
    heat.documents["main"][part] |= {"parameter_defaults": "x" if part == "files" else {"a": 1}}
    assert "has been changed since `let-go`" in let_go(hotseat, 1)


@pytest.mark.parametrize("held", ["0", "unrelated"])
def test_only_its_own_failed_adoption_is_taken_out_of_heat(hotseat, heat, remote, held):
    hotseat.json("import", "main")
    let_go(hotseat)
    back = ScriptedHeat(remote)
    back.add("main", stack(**{held: probe()}), stack_status="ADOPT_FAILED")
    back.make("main", held, physical_id=hotseat.ids().get(f"group/{held}"))
    hotseat.json("hand-back", "main", "--yes", status=1)
    assert back.standing() == ([] if held == "0" else ["main"])


def test_heat_is_not_said_to_have_let_go_of_an_adoption_that_it_keeps(hotseat, heat, remote):
    hotseat.json("import", "main")
    let_go(hotseat)
    back = ScriptedHeat(remote)
    back.add("main", stack(one=probe()), stack_status="ADOPT_FAILED")
    back.make("main", "one", physical_id=hotseat.ids()["group/0"])
    remote.on("DELETE /heat/v1/demo/stacks/main/main-id/abandon", {})
    result = hotseat.run("hand-back", "main", "--yes")
    assert (result.status, "do not delete it there" in result.stderr) == (1, True)
