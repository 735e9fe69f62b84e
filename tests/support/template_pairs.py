"""Takes a stack from one random template to another, and holds the result against law 3."""

from dataclasses import dataclass

from hotseat import InvalidInput, apply
from hotseat.engine.stacks import actions
from hotseat.engine.views.stack import stack_view
from hotseat.resources.record import Verb
from support.cloud_shape import addresses_of, objects_of, shape_of
from support.random_stacks import Template, pair
from support.stacks import proposal_for


@dataclass
class Builder:
    hotseat: object
    workspace: object
    cloud: object

    def __post_init__(self):
        self._before = set(objects_of(self.cloud))

    def propose(self, template, **options):
        for name, content in template.files.items():
            self.hotseat.write(name, content)
        return proposal_for(self.workspace, "main.yaml", **{"rollback": False, **options})

    def build(self, template):
        built = apply(self.workspace, self.propose(template))
        assert built.operation.has_succeeded, built.reason
        assert_settled(self, template)
        return self.shape(template)

    def shape(self, template):
        shown = stack_view(self.workspace, self.workspace.stack("main"))
        return shape_of(self.cloud, shown, template.named_addresses, self._before)

    def ids(self):
        shown = stack_view(self.workspace, self.workspace.stack("main"))
        return {entry["address"]: entry["physical_id"] for entry in shown["resources"]}

    def delete(self):
        deleted = actions.perform(self.workspace, self.workspace.stack("main"), Verb.DELETE)
        assert deleted.operation.has_succeeded, deleted.reason
        left = [(k, f) for key, (k, f) in objects_of(self.cloud).items() if key not in self._before]
        assert [(kind, found) for kind, found in left if found.get("name") != "default"] == []


def templates(seed):
    return [Template(choices) for choices in pair(seed)]


def assert_alike(found, wanted):
    unwanted, missing = (
        [x for x in a if x not in b] for a, b in ((found, wanted), (wanted, found))
    )
    assert found == wanted, f"it has {unwanted}, and not {missing}"


def assert_settled(builder, template):
    assert builder.propose(template).to_json()["changes"] == []


def go_from_first_to_second(builder, seed, model=None):
    """Gives the reasons, if it is refused. The fresh build is the `model`'s, if there is one."""
    first, second = templates(seed)
    fresh = (model or builder).build(second)
    (model or builder).delete()
    shape = builder.build(first)
    ids, addresses = builder.ids(), addresses_of(builder.cloud)
    try:
        proposal = builder.propose(second)
    except InvalidInput as refusal:
        assert (builder.shape(first), builder.ids()) == (shape, ids)
        builder.delete()
        reasons = [error.message for error in refusal.errors]
        # No order serves a booted volume whose `read_only` changes. Every other pair has one.
        assert all("would have to let go of the volume" in reason for reason in reasons), reasons
        return reasons
    changes = {change["address"]: change for change in proposal.to_json()["changes"]}
    updated = apply(builder.workspace, proposal)
    assert updated.operation.has_succeeded, updated.reason
    assert_alike(builder.shape(second), fresh)
    assert_settled(builder, second)
    now = builder.ids()
    for address in ids.keys() & now.keys():
        is_kept = changes.get(address, {}).get("action") != "replace"
        assert now[address] == ids[address] or not is_kept, address
    _assert_addresses_change_only_as_shown(addresses, addresses_of(builder.cloud), ids, changes)
    builder.delete()
    return None


def _assert_addresses_change_only_as_shown(before, after, ids, changes):
    owners = {physical_id: address for address, physical_id in ids.items()}
    for port in before.keys() & after.keys():
        if before[port][1] != after[port][1]:
            change = changes[owners.get(port) or owners[before[port][0]]]
            named = {one["property"].partition("[")[0] for one in change["differences"]}
            assert change["interrupts"] or named & {"fixed_ips", "networks"}, change
