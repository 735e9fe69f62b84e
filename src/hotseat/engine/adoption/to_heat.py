"""Has Heat adopt the export of a stack. Forgetting it here is the caller's next step."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from hotseat.clouds.interface import CloudError, CloudObject, NoReply
from hotseat.clouds.openstack.heat import Heat, StackName
from hotseat.clouds.openstack.heat_release import Release
from hotseat.clouds.openstack.heat_retention import is_guarded
from hotseat.clouds.openstack.service import path
from hotseat.diagnostics import Problems
from hotseat.engine.adoption.export import heats_data, heats_files, heats_id, key_names
from hotseat.engine.adoption.letting_go import is_still_in_heat
from hotseat.engine.views.scopes import ScopeView, StackTree
from hotseat.engine.workspace import Workspace
from hotseat.placement.wording import listed
from hotseat.plan.evaluate.records import NESTED, type_of
from hotseat.resources.container import Container
from hotseat.resources.groups.resource_group import ResourceGroup
from hotseat.resources.record import Record, State
from hotseat.resources.signals.deployment import SoftwareDeployment
from hotseat.store.lease import StackBusy, is_running
from hotseat.store.model import Stack
from hotseat.template.document import load_document
from hotseat.template.positions import plain
from hotseat.template.withheld import OF_RESOURCE, stand_ins, withheld_in

_MADE_OTHERWISE = (
    *("AWS::ElasticLoadBalancing::LoadBalancer", "AWS::IAM::AccessKey", "AWS::IAM::User"),
    "OS::Heat::DeployedServer",
)


class HandBack:
    """It can be begun again, and then finds that Heat has the stack."""

    def __init__(self, workspace: Workspace, stack: Stack, heat: Heat) -> None:
        workspace.cloud_of(stack)  # Heat adopts into the project of the token.
        self._stack, self._tree, self._heat = stack, StackTree(workspace, stack), heat
        self._records = self._tree.view.records
        self._copies: list[str] = []

    def check(self) -> Problems:
        """Raises InvalidInput unless Heat could take all of it."""
        stack, problems = self._stack, Problems()
        if is_running(stack):
            raise StackBusy(stack)
        if stack.state is not State.COMPLETE or stack.operation.leaves_suspended:
            problems.error(None, f"Heat adopts only a whole stack, and this is {stack.status}")
        if is_still_in_heat(stack):
            problems.error(None, "Heat has not let go of it", "`hotseat let-go` comes first")
        if stand_ins([self._tree.environment.parameter_defaults, stack.parameters]):
            problems.error(None, "the stack lacks a secret", "give it in an update first")
        for address, record in self._records.items():
            kind = type_of(record)
            if isinstance(kind, Container) and not (
                kind is NESTED or isinstance(kind, ResourceGroup)
            ):
                said = f"{address}: Heat cannot adopt an {record.type}, not even one of its own"
                problems.error(None, said, "take it out of the stack first")
            elif record.type in _MADE_OTHERWISE:
                said = f"{address}: Heat makes an {record.type} of other things than hotseat does"
                problems.error(None, said, "take it out of the stack first")
            elif any(n.startswith(OF_RESOURCE) for n in withheld_in(heats_data(record))):
                problems.error(None, f"{address}: its secret was lost", "have it replaced first")
            elif isinstance(kind, SoftwareDeployment):
                said = f"{address} can run again only once Heat has replaced it and its server"
                problems.warn(None, said, "`openstack stack resource mark unhealthy` does that")
        problems.raise_errors()
        return problems

    def run(self, say: Callable[[str], None]) -> str:
        """Gives the stack's id in Heat, once all its objects are seen there."""
        name, release = self._stack.name, Release(self._heat, say)
        earlier = self._heat.listing({"name": name, "tenant": self._stack.project_id})
        adopted = StackName(name, earlier[0]["id"] if earlier else self._ask_to_adopt())
        if (state := release.await_rest(adopted, "adopt")) is None:
            raise CloudError(f"Heat no longer has {name}")
        resources = self._heat.resources_under(adopted).values()
        theirs = {one.physical_id for one in resources} - {None}
        if earlier and theirs.isdisjoint(map(heats_id, self._records.values())):
            raise CloudError(f"Heat has another stack named {name}")
        if state["stack_status"] != "ADOPT_COMPLETE" and not self._is_in_use(adopted, state):
            stacks = [adopted, *(one.nested for one in resources if one.nested)]
            failure = f"Heat has not adopted {name}: {state['stack_status_reason']}"
            raise CloudError(f"{failure}; {self._withdraw(release, stacks)}")
        ours = (one for one in self._records.values() if one.parts)
        if lacking := [one.address for one in ours if heats_id(one) not in theirs]:
            raise CloudError(f"Heat has a stack {name}, but without {listed(lacking)}")
        return adopted.id

    def _is_in_use(self, stack: StackName, state: CloudObject) -> bool:
        """It was adopted in a run that was cut short, and its owner has gone on with it in Heat."""
        if state["stack_status"].startswith(("ADOPT", "DELETE")):
            return False
        return not is_guarded(self._heat.service.get(f"{stack.path}/environment"))

    def _withdraw(self, release: Release, stacks: Sequence[StackName]) -> str:
        """Deleting what Heat has of it would delete the objects. Says how things are left."""
        try:
            if not release.abandon(stacks):
                release.retain(stacks, key_names(self._records.values()))
        except CloudError as error:
            danger = "do not delete it there, since that would delete its objects"
            return f"Heat keeps a part of it ({error}): {danger}"
        self._drop_copies()
        return "the stack stays with hotseat, and Heat has let go of it"

    def _drop_copies(self) -> None:
        for config_id in self._copies:
            with suppress(CloudError):
                self._heat.service.call("DELETE", path("software_configs", config_id))

    def _ask_to_adopt(self) -> str:
        goal, options = self._tree.goal, self._stack.options
        files, environment = heats_files(goal), self._tree.environment.to_json()
        export = {
            "template": plain(load_document(files[goal.template], goal.template, Problems())),
            "resources": self._entries(self._tree.root),
        }
        request = {
            "stack_name": self._stack.name,
            "adopt_stack_data": json.dumps(export),
            "files": {name: text for name, text in files.items() if name not in goal.environments},
            "environment": environment,
            "parameters": dict(goal.parameters),
            "disable_rollback": True,  # A rollback would delete all that has been adopted.
            **({"tags": ",".join(options.tags)} if options.tags else {}),
        }
        try:
            return str(self._heat.service.call("POST", "/stacks", request)["stack"]["id"])
        except CloudError as failure:
            if not isinstance(failure, NoReply):
                self._drop_copies()
            raise

    def _entries(self, scope: ScopeView) -> dict[str, Any]:
        return {record.address.name: self._entry(record) for record in scope.records}

    def _entry(self, record: Record) -> dict[str, Any]:
        entry = {"resource_data": heats_data(record), "metadata": record.metadata}
        if isinstance(type_of(record), Container):
            return entry | {"resources": self._entries(ScopeView(self._tree, record.address))}
        is_config = "config" in type_of(record).attributes
        return entry | {"resource_id": self._copy_of(record) if is_config else heats_id(record)}

    def _copy_of(self, config: Record) -> str:
        """Heat keeps configs apart from stacks, and boots a server with what it finds there."""
        given = {key: config.properties.get(key) for key in ("inputs", "outputs", "options")}
        request = {key: value for key, value in given.items() if value} | {
            "name": f"{self._stack.name}-{config.address.name}",
            "group": config.properties.get("group") or "Heat::Ungrouped",
            "config": config.attributes["config"] or "",
        }
        reply = self._heat.service.call("POST", "/software_configs", request)
        self._copies.append(reply["software_config"]["id"])
        return self._copies[-1]
