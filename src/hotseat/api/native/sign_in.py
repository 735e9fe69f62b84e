"""Signing in behind Keystone. Only the one that the operator named is ever asked."""

from typing import Annotated, Any, TypedDict

from msgspec import Meta, Struct

from hotseat.api.errors import BadRequest, NotSupported
from hotseat.api.http.request import Call, PublicRequest
from hotseat.api.http.routing import Access, token_of
from hotseat.api.native.routing import route

Text = Annotated[str, Meta(min_length=1, max_length=8192)]


class Password(Struct):
    user: Text
    password: Text
    domain: Text = "Default"


class ApplicationCredential(Struct):
    id: Text
    secret: Text


class SignInRequest(Struct):
    """One of the first three. `project` is an id; an application credential has its own."""

    password: Password | None = None
    application_credential: ApplicationCredential | None = None
    token: Text | None = None
    project: Text | None = None


class Ways(TypedDict):
    keystone: bool


class Project(TypedDict):
    id: str
    name: str


class ProjectList(TypedDict):
    projects: list[Project]


class SignedIn(ProjectList):
    """A token that is for no `project` is good only for choosing one of `projects`."""

    token: str
    project: str | None


@route("GET", "/sign-in", access=Access.PUBLIC)
def show_ways(call: PublicRequest) -> Ways:
    """Whether the service is behind Keystone."""
    return {"keystone": bool(call.service.settings.keystone_url)}


@route("POST", "/sign-in", access=Access.PUBLIC)
def sign_in(call: PublicRequest, body: SignInRequest) -> SignedIn:
    """Get a token from Keystone. 429 after too many attempts that failed."""
    if not (url := call.service.settings.keystone_url):
        raise NotSupported("this server is not behind Keystone, and takes only its own token")
    from hotseat.api.auth.tokens import issue_token, projects_of

    account, method, proof = _identity(body)
    scope = {"project": {"id": body.project}} if body.project else "unscoped"
    client = call.request.client.host if call.request.client else ""
    with call.service.guesses.counting(client, account):
        token, own = issue_token(url, method, proof, None if body.application_credential else scope)
    projects = [own] if own else projects_of(url, token)
    return {"token": token, "project": own and own["id"], "projects": _named(projects)}


@route("GET", "/projects")
def list_projects(call: Call) -> ProjectList:
    """Those in which the caller has a role. Without Keystone there are none to choose from."""
    if not (url := call.service.settings.keystone_url):
        return {"projects": []}
    from hotseat.api.auth.tokens import projects_of

    return {"projects": _named(projects_of(url, token_of(call.request) or ""))}


def _named(projects: list[Any]) -> list[Project]:
    return [{"id": one["id"], "name": one["name"]} for one in projects]


def _identity(body: SignInRequest) -> tuple[str, str, dict[str, Any]]:
    """Whose it is, and Keystone's method with what that takes."""
    match body.password, body.application_credential, body.token:
        case Password(user, password, domain), None, None:
            proof = {"name": user, "domain": {"name": domain}, "password": password}
            return f"{user.strip()}@{domain.strip()}", "password", {"user": proof}
        case None, ApplicationCredential(own_id, secret), None:
            return own_id, "application_credential", {"id": own_id, "secret": secret}
        case None, None, str(token):
            return token, "token", {"id": token}
    raise BadRequest("give one of password, application_credential and token")
