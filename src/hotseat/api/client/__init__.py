"""The route by which the command line has this server do its work. It is no public API."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from http import HTTPStatus
from typing import Any

import msgspec
from starlette.responses import Response

from hotseat.api.client.parts import ServedClient
from hotseat.api.client.rules import permitted
from hotseat.api.errors import BadRequest
from hotseat.api.http.request import Call, PublicRequest
from hotseat.api.http.routing import Access, Endpoint, explained, reply
from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.client import wire
from hotseat.engine.client.declarations import Effect
from hotseat.engine.client.plans import offer_of
from hotseat.engine.client.protocol import NotPlaced
from hotseat.engine.client.wire import Failure, Greeting, Method, Reply, SignIn
from hotseat.engine.moves.planned import HostCommands
from hotseat.engine.stacks.plan import Refused
from hotseat.store.model import StoreError, Watch

_version = cache(wire.own_version)


def greet(call: PublicRequest) -> Response:
    settings = call.service.settings
    own = SignIn.NONE if settings.no_auth else SignIn.TOKEN
    greeting = Greeting(_version(), SignIn.KEYSTONE if settings.keystone_url else own)
    return Response(wire.encode(greeting), media_type="application/json")


def _endpoint(method: Method) -> Endpoint:
    annotations = method.annotations()
    sent = [name for name in annotations if name not in ("return", *wire.CALLBACKS)]
    form = msgspec.defstruct(method.name, [(name, annotations[name]) for name in sent])

    def serve(call: Call) -> Response:
        try:
            given = msgspec.structs.asdict(msgspec.json.decode(call.data, type=form))
        except (ValueError, RecursionError) as error:
            raise BadRequest(f"the request cannot be read: {error}") from None
        answer = _attempt(lambda: _answer(call, method, permitted(call, given)))
        status = HTTPStatus.UNPROCESSABLE_ENTITY if answer.failure else HTTPStatus.OK
        return reply(call.discreet(json.loads(wire.encode(answer))), status)

    return Endpoint("POST", method.path, serve, method.access, reads=method.effect is Effect.READS)


def _answer(call: Call, method: Method, given: dict[str, Any]) -> Reply:
    client = ServedClient(call)
    part = getattr(client, method.part)
    cloud = given.pop("cloud") if method.is_on_one_cloud else None
    function = partial(getattr(part(cloud) if cloud else part, method.name), **given)

    def perform(watch: Watch = lambda event: None, commands: HostCommands | None = None) -> Reply:
        callbacks, taken = {"watch": watch, "commands": commands}, method.annotations()
        return Reply(function(**{name: callbacks[name] for name in callbacks.keys() & taken}))

    def perform_as_job(watch: Watch, commands: HostCommands) -> Reply:
        try:
            return _attempt(lambda: perform(watch, commands))
        except Exception as error:  # noqa: BLE001 - the edge of a job
            return Reply(failure=Failure(str(explained(error))))

    if method.effect is Effect.MOVES:
        return Reply(job=client.start_job(str(cloud), perform_as_job))
    return replace(perform(), begun=client.begun())


def _attempt(work: Callable[[], Reply]) -> Reply:
    """With the errors that the protocol has. Others are answered as on any route."""
    try:
        return work()
    except InvalidInput as error:
        failure = Failure(str(error), error.diagnostics)
    except NotPlaced as error:
        failure = Failure(str(error), offer=error.offer)
    except Refused as error:
        failure = Failure(str(error), offer=offer_of(error.proposal))
    except StoreError:
        raise
    except (CannotProceed, CloudError) as error:
        failure = Failure(str(error), is_of_cloud=isinstance(error, CloudError))
    return Reply(failure=failure)


routes = [
    Endpoint("GET", wire.PREFIX, greet, Access.PUBLIC),
    *map(_endpoint, wire.METHODS.values()),
]
