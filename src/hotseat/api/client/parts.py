"""The client's parts as one caller gets them. What is not changed here is as in any process."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cached_property, partial

from hotseat.api.http.request import Call
from hotseat.api.http.routing import token_of
from hotseat.engine.access.tenants import ProjectWorkspace
from hotseat.engine.adoption.stack import Adoption
from hotseat.engine.client import protocol, wire
from hotseat.engine.client.clouds import LocalClouds
from hotseat.engine.client.following import Recorder, operation_page
from hotseat.engine.client.hosts import LocalHosts
from hotseat.engine.client.jobs import Job, JobClient, Work
from hotseat.engine.client.local import LocalClient
from hotseat.engine.client.operations import LocalOperations
from hotseat.engine.client.plans import LocalPlans, offer_of
from hotseat.engine.client.protocol import InventoryCopy, Offer, Outcome, SignalOutcome
from hotseat.engine.client.recoveries import LocalRecoveries
from hotseat.engine.client.sources import Fetch, Sources
from hotseat.engine.client.stacks import LocalStacks
from hotseat.engine.extras import require_extra
from hotseat.engine.moves.planned import CommandState
from hotseat.engine.results.hosts import HostExplanation
from hotseat.engine.results.stacks import CheckView, OutputsView, StackView
from hotseat.engine.stacks.actions import ask_to_cancel
from hotseat.engine.stacks.plan import Proposal, Refused
from hotseat.engine.stacks.saved_plans import issue_ticket, redeem_offer
from hotseat.engine.views.stack import overview, stack_view
from hotseat.engine.workspace import Workspace
from hotseat.plan.goal import Goal
from hotseat.plan.rights import ADMIN
from hotseat.resources.record import Verb
from hotseat.store.model import LOCAL, MADE_BY, Stack, Watch
from hotseat.template.values import Value

_WITHOUT_HOSTS = {"moved": "it has been moved", "rule broken": "a placement rule is broken"}


class ServedClient(LocalClient):
    """A part that is not named here works in the caller's own workspace."""

    def __init__(self, call: Call) -> None:
        self._recorder = Recorder(call.tenants.store, call.service.dispatcher)
        self._call = Call(call.service, call.request, call.data, call.caller, self._recorder)
        super().__init__(self._call.workspace)

    @cached_property
    def stacks(self) -> protocol.Stacks:
        return _Stacks(self._call)

    @cached_property
    def plans(self) -> protocol.Plans:
        return _Plans(self._call)

    @cached_property
    def operations(self) -> protocol.Operations:
        return _Operations(self._call, self._recorder)

    @cached_property
    def clouds(self) -> protocol.Clouds:
        return _Clouds(self._call)

    @cached_property
    def hosts(self) -> protocol.Hosts:
        return _Hosts(self._call)

    @cached_property
    def imports(self) -> protocol.Imports:
        require_extra("openstack", "moving stacks from Heat")
        from hotseat.api.client.imports import ServedImports

        return ServedImports(self._call)

    @cached_property
    def recoveries(self) -> protocol.Recoveries:
        return _Recoveries(self._call)

    def migrations(self, cloud: str | None) -> protocol.Migrations:
        return LocalClient(_of_everyone(self._call)).migrations(cloud)

    @cached_property
    def following(self) -> wire.Following:
        return _Following(self._call)

    def begun(self) -> list[wire.Begun]:
        """An alarm may have scaled another project's stack, whose signal URL it was given."""
        return [one for one in self._recorder.begun if self._workspace.stack_by_id(one.stack_id)]

    def start_job(self, cloud: str, work: Work) -> str:
        call = self._call
        job = Job(_of_everyone(call), call.whole_cloud(cloud), call.caller.full_name)
        job.start(work, call.caller.renew)
        return job.id


def _of_everyone(call: Call) -> Workspace:
    """For an admin: every project's stacks, on a cloud that the caller's own rights reach."""
    assert call.caller.is_admin
    return ProjectWorkspace(call.tenants.shared, LOCAL, call.whole_cloud, ADMIN)


def _fetch_sent(call: Call, sources: Sources, kept: Goal | None) -> Fetch:
    """It never reads this machine's disk."""

    def unsent(name: str) -> bytes:
        if kept and name in kept.files:  # Only a kept environment leads to it.
            return kept.files[name].encode()
        if sources.offline:
            raise OSError("it is not among the files that were sent")
        return call.fetch(name)

    return partial(sources.read_sent, otherwise=unsent)


class _Stacks(LocalStacks):
    def __init__(self, call: Call) -> None:
        super().__init__(call.workspace)
        self._is_reader = not call.caller.may_write

    def show(self, stack: str) -> StackView:
        view = overview if self._is_reader else stack_view
        return view(self.workspace, self.workspace.stack(stack))

    def outputs(self, stack: str) -> OutputsView:
        found = super().outputs(stack)
        return {**found, "outputs": self.show(stack)["outputs"]} if self._is_reader else found

    def check(self, stack: str) -> CheckView:
        found = super().check(stack)
        if not self.workspace.rights.sees_all:
            own, found["repairs"] = set(self.addresses(stack)), []
            for one in found["drift"]:
                one["message"] = _WITHOUT_HOSTS.get(one["kind"], one["message"])
                one["address"] = one["address"] if one["address"] in own else ""
        return found


class _Plans(LocalPlans):
    """It keeps nothing: an offer's id is its ticket."""

    def __init__(self, call: Call) -> None:
        super().__init__(call.workspace)
        self._call = call

    def apply(self, offer_id: str, watch: Watch) -> Outcome:
        proposal, exactly = redeem_offer(self._workspace, offer_id)
        with self._call.submitting(proposal):
            return self._apply(proposal, exactly, watch)

    def _fetch(self, sources: Sources, kept: Goal | None) -> Fetch:
        return _fetch_sent(self._call, sources, kept)

    def _offer(self, proposal: Proposal, *, exactly: bool = False) -> Offer:
        with suppress(Refused):
            self._call.admit(proposal)
        if proposal.is_trial or not proposal.is_placed:
            return offer_of(proposal)
        return offer_of(proposal, issue_ticket(self._workspace, proposal, exactly=exactly))


class _Operations(LocalOperations):
    def __init__(self, call: Call, recorder: Recorder) -> None:
        super().__init__(call.workspace)
        self._call, self._recorder = call, recorder

    def _perform(self, stack: str, verb: Verb, watch: Watch) -> Outcome:
        found = self.workspace.stack(stack)
        with self._call.delegating(found):
            return super()._perform(found.id, verb, watch)

    def _cancel(self, stack: Stack, rollback: bool, watch: Watch) -> Stack:
        self._recorder.note_cancelled(stack)
        ask_to_cancel(self.workspace, stack, rollback=rollback)
        return stack

    def signal(self, stack: str, address: str, details: Value, watch: Watch) -> SignalOutcome:
        """As on Heat's route, a tenant's signal scales by the stack's own delegation."""
        if self._call.caller.is_operator:
            return super().signal(stack, address, details, watch)
        found = self.workspace.stack(stack)
        unattended = LocalOperations(self._call.tenants.workspace_of(found, self._recorder))
        done = unattended.signal(found.id, address, details, watch)
        return replace(done, stack=stack_view(self.workspace, found))


class _Recoveries(LocalRecoveries):
    def __init__(self, call: Call) -> None:
        super().__init__(call.workspace)
        self._call = call

    def _fetch(self, sources: Sources, kept: Goal | None) -> Fetch:
        return _fetch_sent(self._call, sources, kept)

    def _storing(self, adoption: Adoption) -> AbstractContextManager[None]:
        self._call.admit_stack(adoption.stack, len(adoption.records))
        adoption.stack.notes.setdefault(MADE_BY, self._call.caller.user)
        return self._call.adopting(adoption.stack)


class _Clouds(LocalClouds):
    def __init__(self, call: Call) -> None:
        super().__init__(call.workspace)
        self._call = call

    def _fetch(self, sources: Sources) -> Fetch:
        return _fetch_sent(self._call, sources, None)

    def default(self) -> str:
        return self._call.service.settings.cloud

    def copy(self, cloud: str | None) -> InventoryCopy:
        return LocalClouds(_of_everyone(self._call)).copy(cloud)


class _Hosts(LocalHosts):
    def __init__(self, call: Call) -> None:
        super().__init__(_of_everyone(call))
        self._own = LocalHosts(call.workspace)

    def explain(self, stack: str, address: str) -> HostExplanation:
        return self._own.explain(stack, address)


class _Following:
    def __init__(self, call: Call) -> None:
        self._call = call

    def operation(self, begun: wire.Begun, after: int) -> wire.OperationPage:
        return operation_page(self._call.workspace, self._call.service.dispatcher, begun, after)

    def job(self, job_id: str, after: int, reports: Mapping[str, CommandState]) -> wire.JobPage:
        token = token_of(self._call.request) if self._call.caller.renew else None
        return self._client_of(job_id).page(after, reports, token)

    def leave_job(self, job_id: str) -> None:
        self._client_of(job_id).leave()

    def _client_of(self, job_id: str) -> JobClient:
        return JobClient(self._call.workspace, job_id, self._call.caller.full_name)
