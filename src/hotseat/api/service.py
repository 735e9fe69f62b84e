"""All that the routes of one server share."""

from collections.abc import Callable
from dataclasses import dataclass, field

from hotseat.api.auth.caller import Authority, OwnToken, own_token
from hotseat.api.auth.guesses import Guesses
from hotseat.api.rate_limit import RateLimiter
from hotseat.api.settings import Settings
from hotseat.engine.access.tenants import Tenants
from hotseat.engine.dispatch import Queue
from hotseat.engine.home import TOKEN_FILE, HomeWorkspace
from hotseat.worker.queue import StoreQueue
from hotseat.worker.shares import Shares
from hotseat.worker.takeover import STALL_SECONDS

Observer = Callable[[str, str, int, float], None]
"""Told each request's method, route, status and seconds."""


@dataclass(frozen=True, slots=True)
class Service:
    settings: Settings
    tenants: Tenants
    dispatcher: Queue
    authority: Authority
    rate_limiter: RateLimiter
    shares: Shares
    observers: list[Observer] = field(default_factory=list)
    guesses: Guesses = field(default_factory=Guesses)


def open_service(shared: HomeWorkspace, settings: Settings) -> Service:
    tenants = Tenants(shared)
    authority = _authority(tenants, settings)
    rate_limiter = RateLimiter(settings.limits.changes_per_second)
    shares = Shares()
    queue = StoreQueue(tenants, settings.limits.operations_at_once, STALL_SECONDS, shares)
    return Service(settings, tenants, queue, authority, rate_limiter, shares)


def _authority(tenants: Tenants, settings: Settings) -> Authority:
    if settings.keystone_url:
        from hotseat.api.auth.keystone import Keystone

        return Keystone(settings.keystone_url, tenants)
    token = None if settings.no_auth else own_token(tenants.shared.home / TOKEN_FILE)
    return OwnToken(token, tenants.shared.cloud)
