"""Gets a token for a browser, which cannot reach Keystone itself. Nothing is logged or kept."""

from typing import Any

from keystoneauth1 import exceptions as keystone

from hotseat.api.errors import Unauthorized, Unavailable
from hotseat.engine.access.delegations import REFUSALS, identity_url, session_with
from hotseat.worker.logs import log


def issue_token(url: str, method: str, proof: dict[str, Any], scope: Any) -> tuple[str, Any]:
    """The token, and the project that it is for, if any."""
    auth = {"identity": {"methods": [method], method: proof}} | ({"scope": scope} if scope else {})
    reply = _ask(url, "POST", "/auth/tokens", json={"auth": auth})
    return reply.headers["X-Subject-Token"], reply.json()["token"].get("project")


def projects_of(url: str, token: str) -> list[Any]:
    reply = _ask(url, "GET", "/auth/projects", headers={"X-Auth-Token": token})
    return [project for project in reply.json()["projects"] if project.get("enabled", True)]


def _ask(url: str, method: str, path: str, **request: Any) -> Any:
    """It follows no redirect, which would take the password elsewhere."""
    session = session_with(None)
    try:
        reply = session.request(
            identity_url(url) + path, method, redirect=False, log=False, **request
        )
        if not reply.is_redirect:
            return reply
        cause = "a redirect"
    except REFUSALS:
        raise Unauthorized("Keystone does not accept these credentials") from None
    except keystone.ClientException as error:
        cause = type(error).__name__  # Its message may quote the request.
    log.error("Keystone at %s failed: %s", url, cause)
    raise Unavailable("Keystone cannot be reached")
