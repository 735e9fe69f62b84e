import pytest

import hotseat as api
from support.harness import hosts
from support.stacks import rule, server, stack


def test_every_public_name_exists():
    assert all(getattr(api, name) for name in api.__all__)


def test_a_program_can_load_plan_apply_and_delete(hotseat):
    hotseat.cloud(hosts(2, 1))
    servers = {name: server() for name in "abc"}
    fits = hotseat.write("fits.yaml", stack(**servers, apart=rule("diversity", "rack", *"ab")))
    crowded = hotseat.write(
        "crowded.yaml", stack(**servers, apart=rule("diversity", "rack", *"abc"))
    )
    with api.Workspace.from_environment() as workspace:
        with pytest.raises(api.Refused, match="3 racks"):
            api.apply(workspace, api.plan_stack(workspace, "main", api.load(crowded)))
        proposal = api.plan_stack(workspace, "main", api.load(fits), objective="pack")
        assert api.apply(workspace, proposal).status == "CREATE_COMPLETE"
        assert hotseat.hosts() == proposal.placements
        assert api.delete(workspace, "main").status == "DELETE_COMPLETE"


def test_a_program_can_place_a_stack_on_an_inventory_file(hotseat):
    goal = api.load(hotseat.write("main.yaml", stack(a=server(), b=server())))
    inventory = hotseat.write("hosts.json", hosts(2, 1))
    assert set(api.place(goal, inventory).placements.values()) == {"r1h1", "r2h1"}
    packed = api.place(goal, inventory, objective="pack").to_json()
    assert (packed["hosts_opened"], packed["lower_bound"]) == (1, 1)
    assert not hotseat.home.exists()


def test_what_was_placed_on_an_inventory_file_is_not_built(hotseat):
    goal = api.load(hotseat.write("main.yaml", stack(a=server())))
    hotseat.cloud(hosts(2, 1))
    with hotseat.workspace() as workspace, pytest.raises(api.InvalidInput, match="inventory file"):
        api.apply(workspace, api.place(goal, "hosts.json"))
    assert hotseat.objects("server") == []
