"""Turns whatever stopped a request into one form of reply, which is Heat's."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from hotseat.budget import OverBudget
from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.stacks.ownership import StackStands
from hotseat.engine.stacks.plan import Refused
from hotseat.plan.rules.permissions import NotPermitted
from hotseat.store.lease import StackBusy
from hotseat.store.model import StoreError
from hotseat.store.signals import TooManySignals


class Refusal(Exception):
    """A request that is answered with an error. `kind` is the name that Heat's clients expect."""

    status = HTTPStatus.BAD_REQUEST
    kind = "HTTPBadRequest"
    headers: Mapping[str, str] = {}

    def __init__(self, message: str, kind: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.kind, self.details = kind or self.kind, details

    def to_json(self) -> dict[str, Any]:
        return {
            "code": self.status.value,
            "title": self.status.phrase,
            "explanation": self.status.description,
            "error": {"type": self.kind, "message": str(self), "traceback": None},
            **self.details,
        }


class BadRequest(Refusal):
    pass


class NotSupported(Refusal):
    kind = "NotSupported"


class Unauthorized(Refusal):
    status, kind = HTTPStatus.UNAUTHORIZED, "HTTPUnauthorized"
    headers = {"WWW-Authenticate": "Bearer"}


class Forbidden(Refusal):
    status, kind = HTTPStatus.FORBIDDEN, "Forbidden"


class NotFound(Refusal):
    status, kind = HTTPStatus.NOT_FOUND, "EntityNotFound"


class NotAllowed(Refusal):
    status, kind = HTTPStatus.METHOD_NOT_ALLOWED, "HTTPMethodNotAllowed"


class Conflict(Refusal):
    status, kind = HTTPStatus.CONFLICT, "HTTPConflict"


class StackExists(Conflict):
    def __init__(self, name: str) -> None:
        super().__init__(f"The Stack ({name}) already exists.", "StackExists")


class TooLarge(Refusal):
    status, kind = HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "RequestLimitExceeded"


class TooOften(Refusal):
    status, kind = HTTPStatus.TOO_MANY_REQUESTS, "RequestLimitExceeded"
    headers = {"Retry-After": "1"}


class Bug(Refusal):
    status, kind = HTTPStatus.INTERNAL_SERVER_ERROR, "InternalError"


class Unavailable(Refusal):
    status, kind = HTTPStatus.SERVICE_UNAVAILABLE, "ServiceUnavailable"


def refusal_for(error: Exception) -> Refusal | None:
    """None for a bug."""
    match error:
        case Refusal():
            return error
        case OverBudget() | TooManySignals():
            return TooLarge(str(error))
        case NotPermitted():
            return Forbidden(str(error), errors=[found.to_json() for found in error.errors])
        case StackStands():
            errors = [found.to_json() for found in error.errors]
            return Conflict(str(error), "StackExists", errors=errors)
        case InvalidInput():
            errors = [found.to_json() for found in error.errors]
            message = "\n".join(map(str, error.errors))
            return BadRequest(message, "StackValidationFailed", errors=errors)
        case Refused():
            return _unplaced(error)
        case StackBusy():
            return Conflict(error.fact, "ActionInProgress")
        case StoreError():
            # Its message names the server's files or its database.
            return Unavailable("the store is out of reach; the operator's log has the cause")
        case CannotProceed():
            return Conflict(str(error))
        case CloudError():
            return Unavailable(str(error), "CloudError")
    return None


def _unplaced(refused: Refused) -> Refusal:
    plan = refused.proposal.to_json()
    placement = {key: plan.get(key, []) for key in ("status", "reason", "conflict", "fixes")}
    lines = [
        f"The stack cannot be placed: {refused}",
        *(f"- {fix}" for fix in plan.get("fixes", ())),
    ]
    return BadRequest("\n".join(lines), "PlacementRefused", placement=placement)
