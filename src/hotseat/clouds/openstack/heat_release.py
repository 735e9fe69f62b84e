"""Has Heat forget a stack, and leave all that it made in the cloud.

Where Heat may not abandon, each stack is given `Retain` for all its resources, and then deleted.
That leaves its nested stacks behind, which have their turn next. From the top down, nothing is left
that could scale or update a stack between its two steps.
"""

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
from hotseat.clouds.openstack.heat_retention import (
    CannotRetain,
    drop_sizes,
    guards,
    is_retained,
    resources_of,
    retain_all,
)

_MINUTES = 20
"""For each operation of Heat's."""
_AT_ONCE = 4
_NEVER_MADE = ("CREATE_FAILED", "ADOPT_FAILED")
_LENT = "lent-by-hotseat"

Tree = Mapping[Address, HeatResource]


class Release:
    def __init__(self, heat: Heat, say: Callable[[str], None]) -> None:
        """`say` is told at every poll what is waited for. It may raise, to stop the work."""
        self._heat, self._service, self._say = heat, heat.service, say
        self.left: set[str] = set()
        """The ids of all that Heat has let go of."""
        self.has_begun = False
        """Whether anything may have changed in Heat."""

    def abandon(self, stacks: Sequence[StackName]) -> bool:
        """False, with nothing done, where Heat does not allow it."""
        # Abandoning a stack leaves those that are nested in it, which could still be deleted.
        return all(self._abandon(one) for one in stacks if self._heat.state_of(one))

    def _abandon(self, root: StackName) -> bool:
        try:
            pending = [self._change("DELETE", f"{root.path}/abandon")]
        except (NoReply, NotFound):
            raise
        except CloudError:
            return False
        while pending:
            inner = pending.pop().get("resources", {}).values()
            self.left.update(one.get("resource_id") or one.get("id") or "" for one in inner)
            pending += inner
        if state := self.await_rest(root, "abandon"):
            raise CloudError(f"Heat did not abandon {root.name}: {state['stack_status_reason']}")
        return True

    def retain(
        self,
        stacks: Sequence[StackName],
        key_names: Collection[str],
        check: Callable[[Tree], None] = lambda tree: None,
        *,
        is_unsettled: bool = False,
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
        if state["stack_status"].startswith("SUSPEND"):
            raise CannotRetain(f"Heat does not update {stack.name} while it is suspended")
        is_going = state["stack_status"].startswith("DELETE")
        tree = self._heat.resources_under(stack) if is_going else self._prepare(stack, is_unsettled)
        check(tree)
        own = [one for address, one in tree.items() if not address.parent]
        declared = resources_of(self._service.get(f"{stack.path}/template"))
        for resource in (one for one in own if one.exists):
            if not is_retained(declared.get(resource.name, {})):
                raise CannotRetain(f"Heat would delete {resource.name} of {stack.name}")
        self.left.update(one.physical_id or "" for one in own)
        self.has_begun = True
        self._service.call("DELETE", stack.path)
        if state := self.await_rest(stack, "delete"):
            raise CloudError(f"Heat did not delete {stack.name}: {state['stack_status_reason']}")
        return [one.nested for one in own if one.nested]

    def _prepare(self, stack: StackName, is_unsettled: bool) -> Tree:
        """Have Heat take `Retain` for each resource, and do nothing else. Gives the new tree."""
        template, files, environment = (
            self._service.get(f"{stack.path}/{part}")
            for part in ("template", "files", "environment")
        )
        tree = self._heat.resources_under(stack)
        declared, unbuilt = resources_of(template), _unbuilt(tree)
        _refuse_changes(tree, declared, unbuilt)
        for name in unbuilt:
            declared.pop(name, None)
        template.pop("outputs", template.pop("Outputs", None))
        changed = drop_sizes(template, files, environment)
        for address, resource in tree.items():
            if address in unbuilt and resource.nested:
                pending = [resource.nested]
                while pending:
                    pending += self._forget(pending.pop())
            elif resource.status.endswith("FAILED") and unbuilt.isdisjoint(address.lineage()):
                for is_unhealthy in (True, False):  # Or the update would replace it.
                    self._change("PATCH", resource.path, {"mark_unhealthy": is_unhealthy})

        def update(frozen: Collection[Address]) -> None:
            guarding = guards(template, files | changed, environment, frozen)
            self._update(stack, {"template": template, "files": changed, "environment": guarding})

        if is_unsettled:
            update([at for at, one in tree.items() if not one.nested])
            environment = self._service.get(f"{stack.path}/environment")
        retain_all(template)
        update(())
        after = self._heat.resources_under(stack)
        kept = {one.physical_id for at, one in tree.items() if unbuilt.isdisjoint(at.lineage())}
        if lost := sorted(filter(None, kept - {one.physical_id for one in after.values()})):
            raise CloudError(f"Heat has dropped {', '.join(lost)} while it updated {stack.name}")
        return after

    def _update(self, stack: StackName, request: dict[str, Any]) -> None:
        settings = {"disable_rollback": True, "timeout_mins": _MINUTES}
        try:
            self._change("PATCH", stack.path, request | settings)
        except NoReply:
            raise
        except CloudError as refusal:
            raise CannotRetain(f"Heat refuses to update {stack.name}: {refusal}") from None
        state = self.await_rest(stack, "update")
        if state and state["stack_status"] != "UPDATE_COMPLETE":
            raise CannotRetain(f"Heat did not update {stack.name}: {state['stack_status_reason']}")

    def _change(self, method: str, where: str, body: dict[str, Any] | None = None) -> Any:
        """Only a refusal shows that nothing has changed."""
        try:
            reply = self._service.call(method, where, body, repeatable=False)
        except NoReply:
            self.has_begun = True
            raise
        self.has_begun = True
        return reply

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


def _refuse_changes(tree: Tree, declared: Collection[str], unbuilt: set[str]) -> None:
    for address, resource in tree.items():
        if not address.parent and resource.exists and address not in declared:
            raise CannotRetain(f"Heat would delete {address}, which its template has lost")
        if resource.status == "DELETE_FAILED":
            raise CannotRetain(f"Heat would go on deleting {address}")
        if address in unbuilt and (readers := set(resource.required_by) - unbuilt):
            raise CannotRetain(f"Heat would finish building {address} for {min(readers)}")


def _unbuilt(tree: Tree) -> set[str]:
    """The stack's own resources that are, or hold, something that an update would make."""
    lacking = (
        address
        for address, one in tree.items()
        if not one.exists or (one.status in _NEVER_MADE and not one.physical_id)
    )
    return {at for address in lacking for at in address.lineage() if not at.parent}


def _key_that_nobody_has() -> str:
    blob = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + os.urandom(32)
    return f"ssh-ed25519 {b64encode(blob).decode()} {_LENT}"
