"""Makes a stack's records anew, from its template and the labels on its objects."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hotseat.address import Address, natural_order
from hotseat.clouds.interface import Cloud, CloudError, Labelled
from hotseat.clouds.kinds import Kind, named
from hotseat.diagnostics import InvalidInput, Problems
from hotseat.engine.adoption.doubts import Doubts
from hotseat.engine.adoption.ownership import Ownership
from hotseat.engine.adoption.sightings import sightings
from hotseat.engine.adoption.source import Standing
from hotseat.engine.adoption.stack import Adoption, adopt_stack
from hotseat.engine.cloud.drift import read_objects
from hotseat.engine.cloud.label_search import LabelSearch
from hotseat.engine.stacks.plan import Fetch
from hotseat.engine.stacks.withheld import WITHHELD, fill_in
from hotseat.engine.workspace import Workspace
from hotseat.placement.wording import listed
from hotseat.plan.goal import Goal
from hotseat.plan.graph import Node
from hotseat.resources.container import Container
from hotseat.resources.heat.random_string import RandomString
from hotseat.resources.record import MAIN, Part, Record, State, Verb
from hotseat.resources.step import ResourceFailed
from hotseat.store.lease import StackBusy, is_running
from hotseat.store.model import Stack
from hotseat.store.operation import Operation
from hotseat.template.values import is_known
from hotseat.template.withheld import OF_RESOURCE, stand_in

_NAME, _ID = "name", "id"
"""What a nested stack has, and no label tells."""


def recover(
    workspace: Workspace, stack: Stack, goal: Goal, fetch: Fetch, problems: Problems
) -> Adoption:
    """`stack` is as the store has it, or new. Nothing is stored. Raises InvalidInput."""
    if is_running(stack):
        raise StackBusy(stack)
    is_recovered = stack.verb is Verb.ADOPT
    cloud = workspace.cloud_of(stack)
    objects = _objects_of(workspace, stack, cloud)
    stored = workspace.store.records(stack.id) if stack.revision else []
    if WITHHELD in stack.notes:
        goal = fill_in(stack, goal, stored)
    stack = replace(
        stack,
        id=objects[0].label.stack_id,
        operation=Operation(Verb.ADOPT).complete(),
        created_at=stack.created_at or time.time(),
        updated_at=time.time(),
        runner=None,
    )
    goal = replace(goal, by_admin=workspace.rights.is_admin)
    adoption = _adopt(workspace, stack, goal, fetch, objects, stored)
    doubts = Doubts(cloud, adoption.records, stored)
    if refuted := {record.token for record in doubts.refuted_strings()}:
        trusted = [record for record in stored if record.token not in refuted]
        adoption = _adopt(workspace, stack, adoption.goal, fetch, objects, trusted)
        doubts = Doubts(cloud, adoption.records, stored)
    else:
        doubts.refuse_needless_loss(is_recovered=is_recovered)
    doubts.tell(problems)
    return adoption


def _adopt(
    workspace: Workspace,
    stack: Stack,
    goal: Goal,
    fetch: Fetch,
    objects: Sequence[Labelled],
    stored: Sequence[Record],
) -> Adoption:
    ownership = Ownership(workspace, stack, goal, objects)
    source = _Labels(workspace.cloud_of(stack), objects, ownership, stored)
    adoption = adopt_stack(workspace, stack, goal, source, fetch)
    _refuse_leaving_out(objects, adoption.records)
    seen = sightings((one.properties, one.shown) for one in adoption.records)
    if source.has_guessed or ownership.has_guessed:
        source.seen = seen
        ownership.learn_key_names(adoption.records)
        adoption = adopt_stack(workspace, stack, adoption.goal, source, fetch)
    return adoption.masking(seen)


def _objects_of(workspace: Workspace, stack: Stack, cloud: Cloud) -> list[Labelled]:
    findings = LabelSearch(cloud, stack.name).findings()
    for kind, why in findings.unsearched.items():
        raise CloudError(f"{kind.spec.service.title()} cannot be searched for the stack: {why}")
    by_stack = defaultdict(list)
    for one in findings.objects:
        by_stack[one.label.stack_id].append(one)
    if stack.revision and stack.id in by_stack:
        return by_stack[stack.id]
    unknown = [one for one in by_stack if not (workspace.has_store and workspace.store.stack(one))]
    if not unknown:
        said = f"nothing in this project bears the label of a stack {stack.name} to recover"
        raise InvalidInput.because(said, hint="--stack gives its name, and --cloud its cloud")
    if stack.revision:
        said = (
            f"the stack {stack.name} that stands ({unknown[0]}) is not the one that this home has"
        )
        raise InvalidInput.because(said, hint=f"`hotseat down {stack.name}` forgets that one")
    if len(unknown) > 1:
        said = f"several stacks named {stack.name} stand in this project: {listed(unknown)}"
        raise InvalidInput.because(said, hint="take the label off the objects of all but one")
    return by_stack[unknown[0]]


class _Labels:
    """A source that takes whatever has no object as made, since nothing says otherwise."""

    def __init__(
        self,
        cloud: Cloud,
        objects: Sequence[Labelled],
        ownership: Ownership,
        stored: Sequence[Record],
    ) -> None:
        self._cloud, self._ownership = cloud, ownership
        self._stored = {record.address: record for record in stored if not record.retired}
        self._lives = defaultdict[str, dict[str, dict[str, Part]]](dict)
        """By address and token, the parts of each resource."""
        self._members = defaultdict[Address, set[str]](set)
        self._nodes: dict[Address, Node] = {}
        for kind, object_id, label in objects:
            parts = self._lives[label.address].setdefault(label.token, {})
            parts[label.part] = Part(kind, label.token, object_id, label=label)
            for address in Address(label.address).lineage():
                self._members[address.parent].add(address.name)
        self.seen: Mapping[str, Sequence[str]] | None = None
        """What the cloud shows of nested stacks' names and ids. Until then they get stand-ins."""
        self.has_guessed = False

    def standing(self, node: Node) -> Standing | None:
        kind, earlier = node.type.kind, self._stored.get(node.address)
        self._nodes[node.address] = node
        if isinstance(node.type, Container):
            return self._container(node.address, earlier)
        is_same = earlier and earlier.state is State.COMPLETE
        earlier = (
            earlier
            if is_same and earlier and earlier.properties == node.planned.properties
            else None
        )
        found = None
        for token, parts in self._oldest_first(node.address):
            own = earlier if earlier and earlier.token == token else None
            main = parts[MAIN].id if MAIN in parts else None
            # Nothing says how an older one was defined, so it must never count as fitting again.
            older = found and replace(
                found, verb=Verb.UPDATE, state=State.FAILED, reason="replaced"
            )
            found = Standing(main, token=token, parts=parts, record=own, replaces=older)
        if found and (main_part := found.parts.get(MAIN)) and main_part.kind != kind:
            there = named(Kind(main_part.kind), str(main_part.id))
            raise ResourceFailed(f"the {there} stands here, and it is no {node.planned.type}")
        if found or node.planned.external:
            return found or Standing(None)
        is_labelled = kind and kind.spec.bears_label and node.type.owns_object
        if is_labelled or not is_known(node.planned.properties):
            return None
        is_kept = earlier and (kind is None or self._stands(earlier))
        return Standing(None, record=earlier if is_kept else None, by_looks=self._ownership)

    def _stands(self, earlier: Record) -> bool:
        found = read_objects(self._cloud, [earlier]).get(earlier.token)
        # A key pair that is made anew has the same id.
        return bool(found and found.get("public_key") == earlier.attributes.get("public_key"))

    def members(self, group: Address) -> list[str]:
        earlier = self._stored.get(group)
        if group not in self._members and earlier:
            return list(earlier.data.get("members", ()))
        order = {
            name: at for at, name in enumerate(earlier.data.get("members", ()) if earlier else ())
        }
        return sorted(
            self._members.get(group, ()), key=lambda n: (order.get(n, len(order)), natural_order(n))
        )

    def template(self, address: Address) -> None:
        return None

    def attributes(self, address: Address) -> dict[str, Any]:
        node, earlier = self._nodes[address], self._stored.get(address)
        if isinstance(node.type, Container):
            numbers = {int(name) for name in self.members(address) if name.isdecimal()}
            gaps = set(range(max(numbers, default=0))) - numbers
            return {"removed_rsrc_list": list(map(str, sorted(gaps)))}
        given, lost = node.planned.properties, stand_in(OF_RESOURCE + address)
        if node.type.kind is Kind.KEYPAIR and not (
            earlier and earlier.properties.get("name") == given["name"] and self._stands(earlier)
        ):
            is_saved = given["save_private_key"] and not given.get("public_key")
            return {"private_key": lost if is_saved else ""}
        if node.type.kind and earlier:
            return dict(earlier.attributes)
        return {"value": lost} if isinstance(node.type, RandomString) else {}

    def _container(self, address: Address, earlier: Record | None) -> Standing:
        if earlier:
            return Standing(
                str(earlier.physical_id), earlier.data.get("stack_name"), token=earlier.token
            )
        self.has_guessed = True
        sought = [stand_in(OF_RESOURCE + address, what) for what in (_ID, _NAME)]
        if self.seen is None:
            return Standing(sought[0], sought[1])
        own_id, name = (next(iter(self.seen.get(one, ())), None) for one in sought)
        return Standing(own_id, name)

    def _oldest_first(self, address: Address) -> list[tuple[str, dict[str, Part]]]:
        """There are several if the store was lost during a replacement."""

        def made_at(life: tuple[str, dict[str, Part]]) -> tuple[bool, str]:
            main = life[1].get(MAIN)
            found = main and self._cloud.read(Kind(main.kind), [str(main.id)]).get(str(main.id))
            return bool(found), str(found and (found.get("created_at") or found.get("created")))

        lives = list(self._lives.get(address, {}).items())
        return sorted(lives, key=made_at) if len(lives) > 1 else lives


def _refuse_leaving_out(objects: Sequence[Labelled], records: Sequence[Record]) -> None:
    """Or `down` would leave them, and a wrong template would go unnoticed."""
    taken = {part.id for record in records for part in record.parts.values()}
    problems = Problems()
    for kind, object_id, label in (one for one in objects if one.id not in taken):
        said = f"the {named(kind, object_id)} stands at {label.address}, which the template lacks"
        problems.error(None, said, "give the template and the parameters that built the stack")
    problems.raise_errors()
