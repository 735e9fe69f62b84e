"""Evaluates the alarms that Aodh does not or cannot act on, and runs scheduled policies."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hotseat.address import Address
from hotseat.clouds.interface import CloudError, CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import CannotProceed, InvalidInput, did_you_mean
from hotseat.engine.records import record_at
from hotseat.engine.results.stacks import AlarmView
from hotseat.engine.samples import (
    Metric,
    NoAnswer,
    ask_prometheus,
    prometheus_url,
    why_no_prometheus,
)
from hotseat.engine.signals.receive import addressee, send_signal
from hotseat.engine.stacks import heal
from hotseat.engine.stacks.edit import mark_unhealthy
from hotseat.engine.stacks.plan import Refused
from hotseat.engine.workspace import Workspace
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.evaluate.secrets import all_secrets
from hotseat.plan.goal import NOTHING
from hotseat.resources.alarms.alarm import HEAL, LOG, Alarm
from hotseat.resources.alarms.member_health import MemberHealthAlarm
from hotseat.resources.alarms.samples import AlarmState, Sample, Verdict
from hotseat.resources.rackspace.policy import ScalingPolicy
from hotseat.resources.record import Record, Verb
from hotseat.store.model import Event, Stack, Watch
from hotseat.template.secrecy import redact

INTERVAL_SECONDS = 60
"""Between two evaluations of an alarm by the periodic job, as in Aodh."""
_LATEST_START_SECONDS = 3600
"""A scheduled time that was missed by more than this is skipped."""
_STATES, _WATCHED = "alarm states", "alarms to evaluate"
_FAULTS = (InvalidInput, Refused, CannotProceed, CloudError)


@dataclass(frozen=True, slots=True)
class Evaluation:
    address: str
    state: str
    reason: str
    actions: Sequence[str] = ()
    """What came of each action."""

    def view(self) -> AlarmView:
        return AlarmView(
            address=self.address, state=self.state, reason=self.reason, actions=list(self.actions)
        )


def evaluate(
    workspace: Workspace,
    stack: Stack,
    *,
    metric: str | None = None,
    only_due: bool = False,
    now: float | None = None,
    watch: Watch | None = None,
) -> list[Evaluation]:
    """The stack's alarms and schedules, or its alarms on one metric. Actions are awaited."""
    if stack.verb in (Verb.SUSPEND, Verb.DELETE):
        return []
    watched = _watched(workspace, stack)
    turn = _Round(workspace, stack, _spans(watched), time.time() if now is None else now, watch)
    done: list[Evaluation | None] = []
    for record in watched:
        resource_type = type_of(record)
        if isinstance(resource_type, ScalingPolicy) and metric is None:
            done.append(turn.keep_schedule(record, resource_type))
        elif isinstance(resource_type, Alarm) and metric in (
            None,
            *resource_type.metrics(record.properties),
        ):
            done.append(turn.judge(record, resource_type, only_due=only_due))
    return list(filter(None, done))


def metric_named(workspace: Workspace, stack: Stack, name: str) -> Metric:
    """Refuses a metric that no alarm reads, since its samples would vanish without a word."""
    known = _spans(_watched(workspace, stack))
    if name not in known:
        listed = f"its alarms read {', '.join(known)}" if known else "Aodh's alarms are fed there"
        raise InvalidInput.because(
            f"hotseat evaluates no alarm of the stack {stack.name} on the metric {name!r}",
            hint=did_you_mean(name, known) or listed,
        )
    return Metric(workspace, stack, name)


def push(
    workspace: Workspace,
    stack: Stack,
    metric: str,
    value: float,
    *,
    server: str | None = None,
    now: float | None = None,
    watch: Watch | None = None,
) -> list[Evaluation]:
    """Add a sample, of a server (by address or id) or of the whole stack, and evaluate."""
    series, now = "", time.time() if now is None else now
    if server:
        records = workspace.store.records(stack.id)
        record = next((r for r in records if r.physical_id == server), None)
        record = record or record_at(stack, records, server)
        if type_of(record).kind is not Kind.SERVER or record.physical_id is None:
            raise InvalidInput.because(f"{server} is no server")
        series = str(record.physical_id)
    metric_named(workspace, stack, metric).add(Sample(now, value, series))
    return evaluate(workspace, stack, metric=metric, now=now, watch=watch)


def has_any(workspace: Workspace, stack: Stack) -> bool:
    return stack.verb not in (Verb.SUSPEND, Verb.DELETE) and bool(_watched(workspace, stack))


def _watched(workspace: Workspace, stack: Stack) -> list[Record]:
    found = filter(_is_watched, workspace.store.records_to_watch(stack.id))
    return sorted(found, key=lambda record: record.address)


def _is_watched(record: Record) -> bool:
    if record.retired or record.never_created or record.external:
        return False
    resource_type = type_of(record)
    if isinstance(resource_type, ScalingPolicy):
        return resource_type.is_scheduled(record)
    return isinstance(resource_type, Alarm) and resource_type.is_judged_here(record)


def _spans(watched: Collection[Record]) -> dict[str, float]:
    """For each metric, how many seconds back any alarm looks."""
    spans: dict[str, float] = {}
    for record in watched:
        if isinstance(resource_type := type_of(record), Alarm):
            for name, span in resource_type.metrics(record.properties).items():
                spans[name] = max(span, spans.get(name, 0))
    return spans


class _Round:
    """One evaluation of one stack. It is the `Readings` of its alarms."""

    def __init__(
        self,
        workspace: Workspace,
        stack: Stack,
        spans: Mapping[str, float],
        now: float,
        watch: Watch | None,
    ) -> None:
        self._workspace, self._store, self._stack = workspace, workspace.store, stack
        self._spans, self.now, self._watch = spans, now, watch
        self._samples: dict[str, list[Sample]] = {}
        self._region: str | None = None
        """Of the alarm that is being judged."""

    def samples(self, metric: str) -> Sequence[Sample]:
        if metric not in self._samples:
            source = Metric(self._workspace, self._stack, metric)
            source.pull()
            self._samples[metric] = source.since(self.now - self._spans[metric])
        return self._samples[metric]

    def server(self, server_id: str) -> Mapping[str, Any] | None:
        record = self._by_id.get(server_id)
        return record.attributes.get("show") if record else None

    def prometheus(self, query: str) -> Sequence[Sample]:
        goal = self._store.goal(self._stack.id) or NOTHING
        if why := why_no_prometheus(self._workspace.rights_for(goal)):
            raise NoAnswer(why)
        return ask_prometheus(prometheus_url() or "", query)

    def pool(self, name_or_id: str) -> CloudObject | None:
        cloud = self._workspace.cloud_of(self._stack).in_region(self._region)
        pool_id = cloud.resolve(Kind.POOL, name_or_id)["id"]
        return cloud.read(Kind.POOL, [pool_id]).get(pool_id)

    @cached_property
    def _by_id(self) -> dict[str, Record]:
        return {str(record.physical_id): record for record in self._store.records(self._stack.id)}

    def keep_schedule(self, record: Record, resource_type: ScalingPolicy) -> Evaluation | None:
        last = self._recall(record).get("time", record.created_at)
        if not resource_type.is_due(record, max(last, self.now - _LATEST_START_SECONDS), self.now):
            return None
        self._remember(record, {"time": self.now})
        outcome = self._attempt(self._signal(self._stack, record, None))
        return Evaluation(record.address, "due", "its time has come", outcome)

    def judge(self, record: Record, resource_type: Alarm, *, only_due: bool) -> Evaluation | None:
        last, given = self._recall(record), record.properties
        if only_due and self.now - last.get("time", 0) < INTERVAL_SECONDS:
            return None
        if not resource_type.is_in_season(given, self.now):
            return None
        before, self._region = AlarmState(last.get("state", AlarmState.UNKNOWN)), record.region
        try:
            verdict = resource_type.judge(given, self, before)
        except (*_FAULTS, ValueError) as error:
            verdict = Verdict(AlarmState.UNKNOWN, str(error))
        self._remember(record, {"time": self.now, "state": verdict.state})
        if verdict.state is not before or not last:
            self._tell(record, f"{verdict.state}: {verdict.reason}")
        outcomes: list[str] = []
        if verdict.state is not before or given["repeat_actions"]:
            notice = {
                "alarm_id": record.physical_id,
                "severity": given["severity"],
                "previous": before,
                "current": verdict.state,
                "reason": verdict.reason,
            }
            for url in resource_type.own_actions(record, verdict.state):
                outcomes += self._attempt(self._act(record, resource_type, url, notice))
        return Evaluation(record.address, verdict.state, verdict.reason, outcomes)

    def _act(
        self, alarm: Record, resource_type: Alarm, url: str, notice: dict[str, Any]
    ) -> Iterator[str]:
        if url.startswith(HEAL) and isinstance(resource_type, MemberHealthAlarm):
            yield from self._heal(alarm, resource_type.failing(alarm.properties, self) or [])
        elif (found := addressee(self._workspace, url)) and not found[1].retired:
            yield from self._signal(*found, notice)
        elif not url.startswith(LOG):
            self._tell(alarm, message := "an action was not called: it is no signal URL of ours")
            yield message

    def _signal(self, stack: Stack, target: Record, details: Any) -> Iterator[str]:
        # An earlier action of this round may have changed the stack.
        stack = self._store.stack(stack.id) or stack
        yield send_signal(self._workspace, stack, target.address, details, self._watch).message

    def _heal(self, alarm: Record, failing: Sequence[CloudObject]) -> Iterator[str]:
        workspace, stack_id = self._workspace, self._stack.id
        members = self._members_behind(alarm, failing)
        # Only their servers are replaced, so that a member keeps its volumes and addresses.
        servers = [
            record.address
            for record in self._by_id.values()
            if type_of(record).kind is Kind.SERVER and not record.retired
            if any(map(record.address.within, members))
        ]
        for address in servers:
            why = f"it fails its health check, which {alarm.address} watches"
            mark_unhealthy(workspace, workspace.stack(stack_id), address, why)
        if servers:
            yield heal.mend(workspace, workspace.stack(stack_id), set(servers), members)

    def _members_behind(self, alarm: Record, failing: Sequence[CloudObject]) -> list[Address]:
        """The members of the alarm's group that hold these pool members, or their servers."""
        group = self._by_id.get(alarm.properties["autoscaling_group_id"])
        if group is None:
            raise InvalidInput.because(f"{alarm.address} names no group of this stack")
        marks = {member[key] for member in failing for key in ("id", "address")}
        return sorted(
            {
                address
                for physical_id, record in self._by_id.items()
                if not marks.isdisjoint((physical_id, record.attributes.get("first_address")))
                for address in record.address.lineage()
                if address.parent == group.address
            }
        )

    def _attempt(self, action: Iterator[str]) -> list[str]:
        try:
            return list(action)
        except _FAULTS as error:
            return [f"it could not be done: {error}"]

    def _recall(self, record: Record) -> dict[str, Any]:
        return dict(self._store.entries.get(_STATES, record.token, {}))

    def _remember(self, record: Record, state: dict[str, Any]) -> None:
        self._store.entries.put(_STATES, record.token, state, self._stack.id)

    def _tell(self, record: Record, reason: str) -> None:
        reason = redact(reason, all_secrets(record))
        event = Event(time.time(), record.address, "CHECK_COMPLETE", reason, record.type)
        self._store.add_event(self._stack.id, event)
