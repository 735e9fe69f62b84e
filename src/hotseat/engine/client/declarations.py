"""How a method of the protocol says who may call it at a server, and what calling it does."""

from collections.abc import Callable
from enum import Enum
from typing import TypeVar

F = TypeVar("F", bound=Callable[..., object])


class Access(Enum):
    PUBLIC = "anybody; the route gives nothing away, or its URL is itself the secret"
    READ = "any role in the project"
    WRITE = "a member of the project"
    ADMIN = "an admin"


class Effect(Enum):
    READS = "it may be repeated"
    PLANS = "it may be repeated, but counts as a change against the rate limit"
    CHANGES = "it is never repeated; any operation that it begins is then followed"
    MOVES = "it is never repeated; it runs as a job of the server, which is followed"


DECLARED: dict[object, tuple[Effect, Access]] = {}
"""A method that is not here is not served."""


def served(effect: Effect, access: Access) -> Callable[[F], F]:
    def declare(method: F) -> F:
        DECLARED[method] = effect, access
        return method

    return declare
