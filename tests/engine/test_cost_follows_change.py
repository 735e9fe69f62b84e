"""A plan reads what it changes and what binds it, and keeps every rule all the same."""

from collections import Counter

import pytest

from hotseat.budget import Budget, OverBudget, metering
from hotseat.engine.signals.receive import send_signal
from hotseat.engine.stacks.scale import propose_size
from hotseat.store import codec
from support.harness import hosts
from support.stacks import (
    attr,
    policy,
    probe,
    proposal_for,
    ref,
    resource,
    rule,
    scaling_group,
    server,
    stack,
)


@pytest.fixture
def decoded(monkeypatch):
    """The addresses of the records and seats that have been read from the store."""
    addresses = set()

    def noting(read):
        def noted(*given):
            addresses.add((found := read(*given)).address)
            return found

        return noted

    for name in ("record_from", "seat_from"):
        monkeypatch.setattr(codec, name, noting(getattr(codec, name)))
    return addresses


def grow(workspace):
    done = send_signal(workspace, workspace.stack("main"), "grow")
    assert not (done.failed or done.ignored), done.message
    return done


def test_one_more_member_reads_no_other(hotseat, watched, decoded):
    workspace, _ = watched
    hotseat.cloud(hosts(1, 3, vcpus=2))
    template = stack(web=scaling_group(server(), 4, 9), grow=policy(1))
    hotseat.up(template)
    decoded.clear()
    grow(workspace)
    grow(workspace)
    assert decoded <= {"web", "grow"}
    assert Counter(hotseat.hosts().values()) == {"r1h1": 2, "r1h2": 2, "r1h3": 2}
    assert len(workspace.store.seats.on("local").seats) == 6
    assert hotseat.changes(template) == {}
    assert not propose_size(workspace, workspace.stack("main"), "web", 7).is_placed


@pytest.mark.parametrize("kind", ["diversity", "quorum-diversity", "spread", "affinity"])
def test_a_new_member_goes_where_a_plan_of_all_would_put_it(hotseat, watched, kind):
    workspace, _ = watched
    hotseat.cloud(hosts(5, 2))
    group = scaling_group(server(), 2, 9)
    hotseat.up(stack(web=group, grow=policy(1), kept=rule(kind, "rack", "web")))
    for size in (3, 4, 5):
        whole = propose_size(workspace, workspace.stack("main"), "web", size, reads_all=True)
        assert grow(workspace).proposal.plan.state.unread
        assert hotseat.hosts() == whole.placements
    is_placed = propose_size(workspace, workspace.stack("main"), "web", 6).is_placed
    assert is_placed == (kind != "diversity")
    assert hotseat.run("check", "main").status == 0


def test_a_hint_of_the_members_keeps_binding_the_server_that_it_names(hotseat, watched):
    workspace, _ = watched
    hotseat.cloud(hosts(1, 3))
    member = server(scheduler_hints={"different_host": [ref("db")]})
    hotseat.up(stack(db=server(), web=scaling_group(member, 1, 9), grow=policy(1)))
    grow(workspace)
    [db] = [s for s in workspace.store.seats.of(workspace.stack("main").id) if s.address == "db"]
    assert len(db.memberships) == 2


def test_members_that_count_as_one_in_an_outer_rule_can_grow(hotseat):
    hotseat.cloud(hosts(3, 1))
    cell = stack(web=scaling_group(server(), 2, 9), near=rule("affinity", "rack", "web"))
    inner = {"type": hotseat.write("cell.yaml", cell)}
    template = stack(a=inner, b=inner, apart=rule("diversity", "rack", "a", "b"))
    assert [group["reachable"] for group in hotseat.plan(template)["headroom"]] == [8, 8]
    hotseat.up(template)
    hotseat.json("scale", "main", "a/web", 3)
    assert len({host for at, host in hotseat.hosts().items() if at.startswith("a/")}) == 1


def test_outputs_and_readers_of_the_group_see_every_member(hotseat, watched):
    workspace, _ = watched
    group = scaling_group(probe(value="x"), 2, 9)
    outputs = {"size": attr("web", "current_size"), "all": attr("web", "outputs_list", "output")}
    hotseat.up(stack(outputs, web=group, grow=policy(1)))
    assert grow(workspace).stack.outputs == {"size": 3, "all": ["x"] * 3}
    reader = resource("OS::Heat::Value", value=attr("web", "refs"))
    hotseat.up(stack({"ids": attr("ids", "value")}, web=group, grow=policy(1), ids=reader))
    assert len(set(grow(workspace).stack.outputs["ids"])) == 4


def test_a_members_secret_stays_hidden_in_an_output(hotseat, watched):
    workspace, _ = watched
    random = resource("OS::Heat::RandomString")
    hotseat.write("inner.yaml", stack({"word": attr("made", "value")}, made=random))
    outputs = {"words": attr("web", "outputs_list", "word")}
    hotseat.up(stack(outputs, web=scaling_group({"type": "inner.yaml"}, 2, 9), grow=policy(1)))
    grown = grow(workspace).stack
    assert (len(set(grown.outputs["words"])), grown.hidden_outputs) == (3, ["words"])


def test_growing_one_by_one_does_not_get_past_the_limit(hotseat, watched):
    workspace, _ = watched
    hotseat.up(stack(web=scaling_group(probe(value="x" * 1000), 6, 99), grow=policy(1)))
    with metering(Budget(stack_bytes=10_500)):
        grow(workspace)
        with pytest.raises(OverBudget, match="hold more than"):
            grow(workspace)


def test_after_a_failure_the_members_are_read_again(hotseat, watched):
    workspace, _ = watched
    resources = {"web": scaling_group(probe(), 2, 9), "grow": policy(1)}
    hotseat.up(stack(**resources))
    hotseat.up(stack(**resources, broken=probe(fail=True)), status=1)
    assert propose_size(workspace, workspace.stack("main"), "web", 3).plan.state.unread is None


def test_another_stacks_server_is_read_only_if_a_rule_can_reach_it(hotseat, watched, decoded):
    workspace, _ = watched
    hotseat.cloud(hosts(1, 2, vcpus=4))
    group = resource("OS::Nova::ServerGroup", policies=["anti-affinity"])
    own_rule = rule("affinity", "host", "a", "b")
    others = stack(a=server(), b=server(), near=own_rule, apart=group, c=server(group="apart"))
    hotseat.up(others, stack="other")
    hints = {"group": hotseat.ids("other")["apart"]}
    file = hotseat.write("main.yaml", stack(vm=server(scheduler_hints=hints)))
    decoded.clear()
    [host] = proposal_for(workspace, file).placements.values()
    assert decoded == {"c"}
    assert host != hotseat.hosts("other")["c"]
    assert hotseat.plan(stack(web=scaling_group(server(), 5)))["status"] == "placed"
    assert hotseat.plan(stack(web=scaling_group(server(), 6)), status=3)["status"] == "infeasible"
