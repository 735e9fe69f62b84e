"""The client that has a server do the work. Its parts and methods follow from the protocol."""

import inspect
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from hotseat.diagnostics import CannotProceed
from hotseat.engine.client.connection import Away, Connection
from hotseat.engine.client.declarations import Effect
from hotseat.engine.client.protocol import Detached, Outcome, SignalOutcome
from hotseat.engine.client.sources import Sources
from hotseat.engine.client.wire import CALLBACKS, METHODS, Begun, Following, Method, Reply, encode
from hotseat.engine.moves.planned import CommandState, HostCommands
from hotseat.store.model import Watch

_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.5


class RemoteClient:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def gather(self, sources: Sources) -> Sources:
        return sources.gathered()

    def __getattr__(self, part: str) -> Any:
        method = next((one for one in METHODS.values() if one.part == part), None)
        if method is None:
            raise AttributeError(part)
        made = partial(_Part, self._connection, part)
        return made if method.is_on_one_cloud else made()


class _Part:
    def __init__(self, connection: Connection, part: str, cloud: str | None = None) -> None:
        self._connection, self._part, self._cloud = connection, part, cloud

    def __getattr__(self, name: str) -> Any:
        return partial(self._call, METHODS[self._part, name])

    def _call(self, method: Method, /, *arguments: object, **named: object) -> Any:
        bound = inspect.signature(method.function).bind(None, *arguments, **named)
        bound.apply_defaults()
        given = bound.arguments
        if method.is_on_one_cloud:
            given["cloud"] = self._cloud
        sent = {name: value for name, value in given.items() if name not in ("self", *CALLBACKS)}
        try:
            reply = self._connection.post(
                method.path,
                encode(sent),
                is_repeatable=method.effect in (Effect.READS, Effect.PLANS),
                is_brief=method.part == "following",
            )
        except KeyboardInterrupt:
            if "watch" in given:
                raise Detached("the server may have begun the work, and then goes on") from None
            raise
        following: Any = _Part(self._connection, "following")
        if reply.job:
            reply = _follow_job(following, reply.job, given["watch"], given.get("commands"))
        if reply.failure:
            raise reply.failure.error()
        try:
            result = msgspec.convert(reply.result, method.annotations()["return"])
        except msgspec.ValidationError as error:
            raise CannotProceed(f"the server's answer is not of this version: {error}") from None
        for begun in reply.begun:
            result = _completed(result, begun, _follow(following, begun, given.get("watch")))
        return result


def _polls() -> Iterator[None]:
    pause = _FIRST_PAUSE
    while True:
        time.sleep(pause)
        yield
        pause = min(1.3 * pause, _LONGEST_PAUSE)


def _follow(following: Following, begun: Begun, watch: Watch | None) -> Outcome:
    after, name, polls = begun.after, begun.stack_name, _polls()
    try:
        while True:
            next(polls)
            page = following.operation(begun, after)
            for event in page.events:
                if watch:
                    watch(event)
                after = event.id
            if page.outcome:
                return page.outcome
    except Away as away:
        raise CannotProceed(f"{away}; the operation on {name} is stored, and goes on") from None
    except KeyboardInterrupt:
        stops = "" if begun.is_cancelled else f", and `hotseat cancel {name}` stops it"
        follows = f"`hotseat events {name} --follow` shows it{stops}"
        raise Detached(f"the operation goes on at the server; {follows}") from None


def _completed(result: Any, begun: Begun, ended: Outcome) -> Any:
    """What the method would have given, had it waited."""

    def told(said: str) -> str:
        if begun.scaling and said == begun.scaling.describe(is_done=False):
            done = begun.scaling.describe(is_done=True)
            return ended.stack["status_reason"] if ended.failed else done
        return said

    match result:
        case SignalOutcome():
            message = ended.stack["status_reason"] if ended.failed else told(result.message)
            return replace(result, stack=ended.stack, failed=ended.failed, message=message)
        case Outcome():
            return replace(result, stack=ended.stack, failed=ended.failed)
        case [{"actions": _}, *_]:
            return [alarm | {"actions": list(map(told, alarm["actions"]))} for alarm in result]
    return result


def _follow_job(
    following: Following, job_id: str, watch: Watch, commands: HostCommands | None
) -> Reply:
    after, reports, polls = 0, dict[str, CommandState](), _polls()
    try:
        while True:
            next(polls)
            page = following.job(job_id, after, reports)
            for event in page.events:
                watch(event)
                after = event.id
            if page.reply:
                return page.reply
            reports = {host: reports[host] for host in page.awaited if host in reports}
            due = [h for h in page.awaited if h not in reports or reports[h].status is None]
            if commands and due:
                reports |= commands(due)
            if page.events:
                polls = _polls()
    except KeyboardInterrupt:
        advice = "the server could not be told, and may go on; `hotseat cloud cancel` stops it"
        with suppress(CannotProceed, KeyboardInterrupt):
            following.leave_job(job_id)
            advice = "the server finishes the moves that have begun; the same command does the rest"
        raise Detached(advice) from None
