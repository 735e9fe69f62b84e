"""On crowded clouds, whatever is planned can be carried out, and keeps its promises on the way."""

import os
import random
from copy import deepcopy

import pytest

from hotseat.engine.stacks.check import check
from hotseat.engine.stacks.submit import apply
from hotseat.plan.changes import list_changes
from support.harness import hosts
from support.stacks import proposal_for, ref, resource, rule, scaling_group, server, stack

SEEDS = range(int(os.environ.get("UPDATE_SEEDS", "25")))
RULES = [
    None,
    "anti-affinity",
    "affinity",
    ("diversity", "host"),
    ("diversity", "rack"),
    ("quorum-diversity", "rack"),
    ("affinity", "rack"),
    ("spread", "rack"),
    ("exclusivity", "host"),
]


def drawn(dice):
    return {
        "form": dice.choice(["rolling", "rolling", "plain"]),
        "rule": dice.choice(RULES),
        "size": dice.randint(1, 3),
        "floor": dice.randint(0, 3),
        "batch": dice.randint(1, 3),
        "flavor": dice.choice(["small", "medium", "large"]),
        "policy": dice.choice(["REPLACE", "REPLACE", "REBUILD"]),
        "release": 0,
    }


def changed(part, dice):
    names = dice.sample(["size", "flavor", "floor", "batch"], dice.randint(0, 2))
    fresh = drawn(dice)
    return (
        part
        | {name: fresh[name] for name in names}
        | {"release": part["release"] + dice.randint(0, 1)}
    )


def template(parts):
    resources = {}
    for name, part in parts.items():
        kind, group = part["rule"], None
        if isinstance(kind, str):
            group = f"{name}_rule"
            resources[group] = resource("OS::Nova::ServerGroup", policies=[kind])
        elif kind:
            resources[f"{name}_rule"] = rule(*kind, name)
            resources[f"{name}_rule"]["properties"] |= {
                "group_name": name,
                "resources": [ref(name)],
            }
        data = {"user_data": str(part["release"]), "user_data_update_policy": part["policy"]}
        member = server(part["flavor"], group, name=name, **data)
        pace = {"min_in_service": part["floor"], "max_batch_size": part["batch"]}
        plain = resource("OS::Heat::ResourceGroup", count=part["size"], resource_def=member)
        rolling = scaling_group(member, part["size"], 4, **pace)
        resources[name] = rolling if part["form"] == "rolling" else plain
    return stack(**resources)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_placed_update_needs_no_second_try_and_keeps_min_in_service(hotseat, watched, seed):
    workspace, cloud = watched
    dice = random.Random(seed)
    hotseat.cloud(hosts(3, dice.randint(1, 2), vcpus=dice.choice([4, 6])))
    standing = {}
    for _ in range(5):
        parts = {
            name: changed(part, dice) for name, part in standing.items() if dice.random() < 0.85
        }
        parts |= {
            f"g{dice.randrange(1000)}": drawn(dice) for _ in range(dice.randint(0, 3 - len(parts)))
        }
        file = hotseat.write("main.yaml", template(parts))
        proposal, events = proposal_for(workspace, file), []
        if not proposal.is_placed:
            continue
        cloud.history.clear()
        built = apply(workspace, proposal, events.append)
        assert built.status.endswith("_COMPLETE"), built.reason
        assert [event.reason for event in events if "refused" in event.reason] == []
        for name in parts.keys() & standing.keys():
            floor = min(parts[name]["floor"], parts[name]["size"], standing[name]["size"])
            for servers in cloud.history if parts[name]["form"] == "rolling" else ():
                assert sum(found["name"] == name for found in servers.values()) >= floor
        spares = {n.spare.address for n in proposal.plan.nodes if n.spare}
        assert hotseat.hosts() == {
            at: h for at, h in proposal.placements.items() if at not in spares
        }
        assert not check(workspace, built).deviations
        assert not proposal_for(workspace, file).changes
        standing = parts


def test_carrying_a_plan_out_leaves_it_as_it_was(hotseat, watched):
    workspace, _ = watched
    hotseat.up(stack(kept=server(name="a"), replaced=server(user_data="1"), dropped=server()))
    file = hotseat.write("main.yaml", stack(kept=server(name="b"), replaced=server(user_data="2")))
    proposal = proposal_for(workspace, file)
    records, changes = deepcopy(proposal.plan.state.records), list_changes(proposal.schedule)
    assert apply(workspace, proposal).status == "UPDATE_COMPLETE"
    assert (proposal.plan.state.records, list_changes(proposal.schedule)) == (records, changes)
