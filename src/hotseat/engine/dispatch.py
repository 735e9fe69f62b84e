"""Hands a stored operation to whoever will run it, so that a request need not wait for it."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Protocol, TypeAlias, TypeVar

if TYPE_CHECKING:
    from sqlalchemy import Connection

T = TypeVar("T")
Also: TypeAlias = Callable[["Connection"], None]


class Dispatcher(Protocol):
    """A job carries only the stack's id, since the store says what is to be done.

    Every method may be called from several threads at once.
    """

    def start(self) -> None: ...

    def enqueue(self, stack_id: str, connection: "Connection") -> None:
        """Called inside the transaction that stores the operation, which may yet roll back."""

    def wake(self, stack_id: str) -> None:
        """Called once that transaction has been committed."""

    def stop(self) -> None:
        """Leave whatever is unfinished for the next runner."""


def hand_over(dispatcher: Dispatcher, stack_id: str, store: Callable[[Also], T]) -> T:
    """`store` writes the operation with the runner QUEUED, and passes its argument as `also`."""
    stored = store(partial(dispatcher.enqueue, stack_id))
    dispatcher.wake(stack_id)
    return stored
