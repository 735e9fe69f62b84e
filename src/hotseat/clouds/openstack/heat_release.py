"""Has Heat forget a stack, and leave all that it made in the cloud.

Where Heat may not abandon, each stack is given `Retain` for all its resources, and then deleted.
That leaves its nested stacks behind, which have their turn next. From the top down, nothing is left
that could scale or update a stack between its two steps.
"""

import json
import os
import time
from base64 import b64encode
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from hotseat.address import Address
from hotseat.clouds.interface import CloudError, CloudObject, NoReply, NotFound
from hotseat.clouds.openstack.compute import KeyPairs
from hotseat.clouds.openstack.heat import Heat, HeatResource, StackName
from hotseat.diagnostics import Problems
from hotseat.template.document import load_document
from hotseat.template.positions import plain

_MINUTES = 20
"""For each operation of Heat's."""
_AT_ONCE = 4
_DEEPEST = 8
_LENT = "lent-by-hotseat"
_SIZES = ("desired_capacity", "DesiredCapacity")
_POLICIES = {"resources": "deletion_policy", "Resources": "DeletionPolicy"}
"""By the name of a template's section, that of a resource's key."""

Tree = Mapping[Address, HeatResource]


class CannotRetain(CloudError):
    """Heat would have changed something on the way. It could still abandon the stack."""


class Release:
    def __init__(self, heat: Heat, say: Callable[[str], None]) -> None:
        """`say` is told at every poll what is waited for. It may raise, to stop the work."""
        self._heat, self._service, self._say = heat, heat.service, say
        self.left: set[str] = set()
        """The ids of all that Heat has let go of."""

    def abandon(self, root: StackName) -> bool:
        """False, with nothing done, where Heat does not allow it."""
        try:
            pending = [self._service.call("DELETE", f"{root.path}/abandon", repeatable=False)]
        except (NoReply, NotFound):
            raise
        except CloudError:
            return False
        while pending:
            inner = pending.pop().get("resources", {}).values()
            self.left.update(one.get("resource_id") or one.get("id") or "" for one in inner)
            pending += inner
        self.await_rest(root, "abandon")
        return True

    def retain(
        self,
        stacks: Sequence[StackName],
        key_names: Collection[str],
        check: Callable[[Tree], None],
        *,
        is_unsettled: bool,
    ) -> None:
        """`stacks` are the root and all within it, outer ones first. Some may be gone already.

        `check` is given the root's resources just before that is deleted. A stack `is_unsettled`
        if its template may ask for changes that Heat has not made.
        """
        root, *nested = stacks
        with self._lending(key_names), ThreadPoolExecutor(_AT_ONCE) as pool:
            pending = self._forget(root, check, is_unsettled=is_unsettled)
            while pending := pending or self._first_standing(nested):
                pending = [one for inner in pool.map(self._forget, pending) for one in inner]

    def _first_standing(self, stacks: list[StackName]) -> list[StackName]:
        """An earlier run may have deleted the stack that led to it."""
        while stacks:
            if self._heat.state_of(stack := stacks.pop(0)):
                return [stack]
        return []

    def _forget(
        self,
        stack: StackName,
        check: Callable[[Tree], None] = lambda tree: None,
        *,
        is_unsettled: bool = False,
    ) -> list[StackName]:
        """Gives the nested stacks that it leaves behind."""
        if (state := self.await_rest(stack, "finish with")) is None:
            return []
        if not state["stack_status"].startswith("DELETE"):
            self._prepare(stack, is_unsettled)
        tree = self._heat.resources_under(stack)
        check(tree)
        own = [one for address, one in tree.items() if not address.parent]
        declared = _resources_of(self._service.get(f"{stack.path}/template"))
        for resource in (one for one in own if one.exists):
            if "Retain" not in map(declared.get(resource.name, {}).get, _POLICIES.values()):
                raise CannotRetain(f"Heat would delete {resource.name} of {stack.name}")
        self.left.update(one.physical_id or "" for one in own)
        self._service.call("DELETE", stack.path)
        if state := self.await_rest(stack, "delete"):
            raise CloudError(f"Heat did not delete {stack.name}: {state['stack_status_reason']}")
        return [one.nested for one in own if one.nested]

    def _prepare(self, stack: StackName, is_unsettled: bool) -> None:
        """Have Heat take `Retain` for each resource, and do nothing else."""
        tree, template = (
            self._heat.resources_under(stack),
            self._service.get(f"{stack.path}/template"),
        )
        declared, unbuilt = _resources_of(template), _unbuilt(tree)
        for address, resource in tree.items():
            if not address.parent and resource.exists and address not in declared:
                raise CannotRetain(f"Heat would delete {address}, which its template has lost")
            if address in unbuilt and (readers := set(resource.required_by) - unbuilt):
                raise CannotRetain(f"Heat would finish building {address} for {min(readers)}")
        for address, resource in tree.items():
            if address in unbuilt and resource.nested:
                pending = [resource.nested]
                while pending:
                    pending += self._forget(pending.pop())
            elif resource.status.endswith("FAILED") and unbuilt.isdisjoint(address.lineage()):
                for is_unhealthy in (True, False):  # Or the update would replace it.
                    self._service.call("PATCH", resource.path, {"mark_unhealthy": is_unhealthy})
        for name in unbuilt:
            declared.pop(name, None)
        section = "resources" if "heat_template_version" in template else "Resources"
        template.pop("outputs" if section == "resources" else "Outputs", None)
        if is_unsettled:
            plain_ones = [at for at, one in tree.items() if not one.nested]
            self._update(stack, template, frozen=plain_ones)
        for definition in declared.values():
            definition[_POLICIES[section]] = "Retain"
        self._update(stack, template)

    def _update(
        self, stack: StackName, template: dict[str, Any], frozen: Collection[Address] = ()
    ) -> None:
        """Any update would take a scaling group back to the size that its template gives."""
        files = self._service.get(f"{stack.path}/files")
        sized = {name: text for name, text in files.items() if any(key in text for key in _SIZES)}
        documents = {n: plain(load_document(text, n, Problems())) for n, text in sized.items()}
        changed = {n: json.dumps(one) for n, one in documents.items() if _drop_sizes(one)}
        _drop_sizes(template)
        registry = self._service.get(f"{stack.path}/environment").get("resource_registry") or {}
        guards = _guards(registry.get("resources") or {}, frozen)
        request = {
            "template": template,
            "files": changed,
            "environment": {"resource_registry": {"resources": guards}},
            "disable_rollback": True,
            "timeout_mins": _MINUTES,
        }
        try:
            self._service.call("PATCH", stack.path, request, repeatable=False)
        except NoReply:
            raise
        except CloudError as refusal:
            raise CannotRetain(f"Heat refuses to update {stack.name}: {refusal}") from None
        state = self.await_rest(stack, "update")
        if state and state["stack_status"] != "UPDATE_COMPLETE":
            raise CannotRetain(f"Heat did not update {stack.name}: {state['stack_status_reason']}")

    def await_rest(self, stack: StackName, deed: str) -> CloudObject | None:
        """The stack once it is at rest, unless it is gone."""
        deadline = time.monotonic() + 60 * (_MINUTES + 1)
        while (state := self._heat.state_of(stack)) and "PROGRESS" in state["stack_status"]:
            if time.monotonic() > deadline:
                raise CloudError(f"Heat did not {deed} {stack.name} within {_MINUTES} minutes")
            self._say(f"waiting for Heat to {deed} {stack.name}")
            time.sleep(self._heat.account.settings.poll_seconds)
        return state

    @contextmanager
    def _lending(self, names: Collection[str]) -> Iterator[None]:
        """Heat wants whoever updates a stack to have key pairs of these names. None is used."""
        keys = KeyPairs(self._heat.account, self._heat.account)
        with ExitStack() as lent:
            for name in names:
                if (own := keys.fetch(name)) is None:
                    own = keys.post({"name": name, "public_key": _key_that_nobody_has()})
                if own["public_key"].strip().endswith(_LENT):
                    lent.enter_context(suppress(NotFound))
                    lent.callback(keys.delete, name)
            yield


def _resources_of(template: Any) -> dict[str, Any]:
    found = map(template.get, _POLICIES) if isinstance(template, dict) else ()
    return next((section for section in found if isinstance(section, dict)), {})


def _drop_sizes(template: Any) -> bool:
    """Tells whether it had any."""
    definitions = (one for one in _resources_of(template).values() if isinstance(one, dict))
    groups = (one for one in definitions if "ScalingGroup" in str(one.get("type", one.get("Type"))))
    given = [one.get("properties") or one.get("Properties") or {} for one in groups]
    dropped = [one.pop(key) for one in given for key in _SIZES if key in one]
    return bool(dropped)


def _unbuilt(tree: Tree) -> set[str]:
    """The stack's own resources that are, or hold, something that an update would make."""
    lacking = (
        address
        for address, one in tree.items()
        if not one.exists or (one.status == "CREATE_FAILED" and not one.physical_id)
    )
    return {at for address in lacking for at in address.lineage() if not at.parent}


def _guards(theirs: Mapping[str, Any], frozen: Collection[Address]) -> dict[str, Any]:
    """For an environment: Heat stops before it would replace, create or delete anything."""

    def cleared(section: Mapping[str, Any]) -> dict[str, Any]:
        """An update's environment is laid over the stack's, whose own hooks would stop it."""
        inner = {name: cleared(one) for name, one in section.items() if isinstance(one, dict)}
        return inner | {key: [] for key in ("hooks", "restricted_actions") if key in section}

    guards = level = cleared(theirs)
    for depth in range(_DEEPEST):
        level = level.setdefault("*", {})
        level["restricted_actions"] = ["replace"]
        level["hooks"] = ["pre-create", "pre-delete"] if depth else ["pre-create"]
    for address in frozen:
        level = guards
        for name in address.split("/"):
            level = level.setdefault(name, {})
        level["restricted_actions"] = ["replace", "update"]
    return guards


def _key_that_nobody_has() -> str:
    blob = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + os.urandom(32)
    return f"ssh-ed25519 {b64encode(blob).decode()} {_LENT}"
