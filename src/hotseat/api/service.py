"""All that the routes of one server share."""

from collections.abc import Callable
from dataclasses import dataclass, field

from hotseat.api.auth.caller import Authority, OwnToken, own_token
from hotseat.api.rate_limit import RateLimiter
from hotseat.api.settings import Settings
from hotseat.engine.access.tenants import Tenants
from hotseat.engine.dispatch import Queue
from hotseat.engine.home import TOKEN_FILE, HomeWorkspace
from hotseat.worker.thread_queue import ThreadQueue

Observer = Callable[[str, str, int, float], None]
"""Told each request's method, route, status and seconds."""


@dataclass(frozen=True, slots=True)
class Service:
    settings: Settings
    tenants: Tenants
    dispatcher: Queue
    authority: Authority
    rate_limiter: RateLimiter
    observers: list[Observer] = field(default_factory=list)


def open_service(shared: HomeWorkspace, settings: Settings) -> Service:
    tenants = Tenants(shared)
    authority = _authority(tenants, settings)
    rate_limiter = RateLimiter(settings.limits.changes_per_second)
    return Service(settings, tenants, _dispatcher(tenants, settings), authority, rate_limiter)


def _authority(tenants: Tenants, settings: Settings) -> Authority:
    if settings.keystone_url:
        from hotseat.api.auth.keystone import Keystone

        return Keystone(settings.keystone_url, tenants)
    token = None if settings.no_auth else own_token(tenants.shared.home / TOKEN_FILE)
    return OwnToken(token, tenants.shared.cloud)


def _dispatcher(tenants: Tenants, settings: Settings) -> Queue:
    if tenants.shared.database_url:
        from hotseat.worker.postgres_queue import PostgresQueue

        return PostgresQueue(tenants, settings.limits.operations_at_once)
    return ThreadQueue(tenants, settings.limits.operations_at_once)
