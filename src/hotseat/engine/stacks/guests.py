"""Refuses a plan that would wait for guests who cannot answer, and warns of useless URLs."""

from functools import cached_property

from hotseat.diagnostics import Location, Problems, Severity
from hotseat.engine.signal_reach import Reachability, SignalReach, signal_reach
from hotseat.engine.workspace import Workspace
from hotseat.execution.whereabouts import is_loopback
from hotseat.plan.graph import Action, Node
from hotseat.plan.planner import Plan
from hotseat.resources.container import Scaler
from hotseat.resources.record import Record, Verb
from hotseat.resources.signals.agent import (
    AGENT,
    DEPLOYED,
    GIVE_AGENT,
    has_lost_agent,
    has_no_agent,
)
from hotseat.resources.signals.deployment import SoftwareDeployment
from hotseat.resources.signals.deployment_group import SoftwareDeploymentGroup
from hotseat.resources.signals.urls import URL
from hotseat.resources.signals.waits import REHEARSE, Handle, WaitCondition, handle_id
from hotseat.store.model import LOCAL, Options, Stack
from hotseat.template.values import is_known


def check_guests(
    workspace: Workspace,
    stack: Stack,
    plan: Plan,
    options: Options,
    problems: Problems,
    *,
    may_refuse: bool,
) -> None:
    """Without `may_refuse` it only warns: a scaling, a repair or a running operation goes on."""
    check = _Check(workspace, stack, plan, options, problems, may_refuse)
    changing = [node for node in plan.nodes if _acts(node)]
    for node in changing:
        if isinstance(node.type, WaitCondition):
            check.wait(node, node.type)
        elif isinstance(node.type, SoftwareDeployment) and _deploys(node):
            check.deployment(node)
        elif isinstance(node.type, SoftwareDeploymentGroup) and node.deferred and _deploys(node):
            check.url(node, node, is_awaited=node.record is None)
    for node in changing:
        if _gets_url(node) and not _standing_url(node) and node not in check.seen:
            check.url(node, node, is_awaited=False)


class _Check:
    def __init__(
        self,
        workspace: Workspace,
        stack: Stack,
        plan: Plan,
        options: Options,
        problems: Problems,
        may_refuse: bool,
    ) -> None:
        self._workspace, self._stack, self._plan, self._problems = workspace, stack, plan, problems
        self._is_real, self._may_refuse = stack.site != LOCAL, may_refuse
        self._may_wait = may_refuse and self._is_real and not options.assume_signals
        self.seen: set[Node] = set()
        """Those whose URL has been judged."""

    @cached_property
    def _reach(self) -> SignalReach:
        return signal_reach(self._workspace)

    @cached_property
    def _passed_on(self) -> set[str]:
        """What is read by anything but a wait, and so may get to a guest."""
        readers = (node for node in self._plan.nodes if not isinstance(node.type, WaitCondition))
        return {address for node in readers for address in node.reads}

    def wait(self, node: Node, kind: WaitCondition) -> None:
        handle = self._plan.lookups.owner(handle_id(node.planned.properties.get(kind.spelling[0])))
        if handle and _gets_url(handle):
            # One that only the stack's outputs give away is for a person, who may be right here.
            is_for_guests = bool(handle.address.parent) or handle.address in self._passed_on
            self.url(node, handle, is_awaited=is_for_guests)

    def deployment(self, node: Node) -> None:
        reference = node.planned.properties.get("server")
        server = self._plan.lookups.owner(reference)
        is_deployed = server is not None and server.planned.type == DEPLOYED
        if server and (server.is_server or is_deployed) and not server.planned.external:
            if server.record and has_lost_agent(server.record) and not _boots(server):
                self._lost(node.source.location, server.record)
            elif is_deployed or not has_no_agent(server.planned.properties):
                self.url(node, server)
            elif self._may_wait:  # Otherwise the type's own warning is enough.
                self._in_vain(node.source.location, "no agent would fetch it", GIVE_AGENT)
        elif isinstance(reference, str) or server:
            self._outsider(node, reference if isinstance(reference, str) else None)
        if _gets_url(node):
            self.url(node, node)

    def _outsider(self, node: Node, server_id: str | None) -> None:
        workspace, at = self._workspace, node.source.locate(["server"])
        can_ask = server_id and workspace.has_store
        server = workspace.store.server(str(server_id), self._stack) if can_ask else None
        if server is None:
            self._problems.warn(
                at,
                "no stack of this project made its server, so no agent there polls hotseat",
                "something else must fetch the deployment through Heat's API, and report on it",
            )
        elif has_lost_agent(server):
            self._lost(at, server)
        elif AGENT not in server.data:
            trouble = f"no agent on {server.address} is told where to fetch its deployments"
            self._in_vain(at, trouble, GIVE_AGENT)
        else:
            self._standing(node.source.location, server, is_awaited=True)

    def _lost(self, at: Location, server: Record) -> None:
        trouble = f"the agent on {server.address} polls where the stack was before it came here"
        self._in_vain(at, trouble, f"have {server.address} replaced by `hotseat mark-unhealthy`")

    def url(self, node: Node, holder: Node, *, is_awaited: bool = True) -> None:
        """Judge the holder's URL, and say so at the node, which needs it."""
        self.seen.add(holder)
        at = node.source.location
        if holder.record and _standing_url(holder):
            self._standing(at, holder.record, is_awaited=is_awaited)
            return
        verdict, trouble, remedy = self._reach.verdict, str(self._reach.trouble), self._reach.remedy
        if verdict is Reachability.MISCONFIGURED:
            self._problems.add(
                Severity.ERROR if self._may_refuse else Severity.WARNING, at, trouble
            )
        elif self._is_real and verdict is Reachability.UNREACHABLE and is_awaited:
            self._in_vain(at, trouble, str(remedy))
        elif self._is_real and verdict in (Reachability.UNREACHABLE, Reachability.DOUBTFUL):
            self._problems.warn(at, trouble, f"a resource keeps its URL for life: {remedy}")

    def _standing(self, at: Location, holder: Record, *, is_awaited: bool) -> None:
        if not (self._is_real and is_awaited and is_loopback(holder.data[URL])):
            return
        if self._reach.verdict is not Reachability.LOOPBACK_AS_ASKED:
            self._in_vain(
                at,
                f"{holder.address} has a signal URL on loopback, which no guest can reach",
                "set HOTSEAT_SIGNAL_LISTEN to an address that guests can reach, and have "
                f"{holder.address} replaced by `hotseat mark-unhealthy`",
            )

    def _in_vain(self, at: Location, trouble: str, remedy: str) -> None:
        if self._may_wait:
            self._problems.error(
                at, f"it would wait in vain: {trouble}", f"{remedy}; {REHEARSE} it"
            )
        else:
            self._problems.warn(at, trouble, remedy)


def _acts(node: Node) -> bool:
    is_changed = node.action is Action.UPDATE and bool(node.effect or node.deferred)
    is_made = node.action in (Action.CREATE, Action.REPLACE) and not node.revives
    return (is_changed or is_made) and not node.planned.external


def _boots(server: Node) -> bool:
    return server.replaces or any(c.property == "user_data" and c.effect for c in server.causes)


def _deploys(node: Node) -> bool:
    actions = node.planned.properties.get("actions", ())
    verb = Verb.UPDATE if node.action is Action.UPDATE else Verb.CREATE
    return not is_known(actions) or verb in actions


def _gets_url(node: Node) -> bool:
    properties = node.planned.properties
    if isinstance(node.type, Handle | SoftwareDeployment):
        return properties.get("signal_transport") != "NO_SIGNAL"
    if isinstance(node.type, Scaler):
        return any(attribute.secret for attribute in node.type.attributes.values())
    return node.is_server and properties.get("user_data_format") == "SOFTWARE_CONFIG"


def _standing_url(node: Node) -> str | None:
    return node.record.data.get(URL) if node.record and not node.replaces else None
