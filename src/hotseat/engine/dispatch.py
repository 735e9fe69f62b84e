"""Who runs an operation once it is stored: the caller, or a worker, so that no request waits."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from hotseat.store.lease import QUEUED, this_runner

if TYPE_CHECKING:
    from hotseat.store.connection import Connection


class Dispatcher:
    """Runs each operation in the thread that began it."""

    @property
    def runner(self) -> str:
        """Who holds a stack from the moment at which its operation is stored."""
        return this_runner()

    def enqueue(self, stack_id: str, connection: "Connection") -> None:
        """Called inside the transaction that stores the operation, which may yet roll back."""

    def dispatch(self, stack_id: str, run_here: Callable[[], object], plan: object = None) -> None:
        """Called once that transaction has been committed.

        A worker of this process may be given the `plan`, which spares it making that again.
        """
        run_here()


class Queue(Dispatcher, ABC):
    """A job carries only the stack's id, since the store says what is to be done.

    Every method may be called from several threads at once.
    """

    @property
    def runner(self) -> str:
        return QUEUED

    def dispatch(self, stack_id: str, run_here: Callable[[], object], plan: object = None) -> None:
        self.wake(stack_id, plan)

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def wake(self, stack_id: str, plan: object = None) -> None: ...

    @abstractmethod
    def stop(self) -> None:
        """Leave whatever is unfinished for the next runner."""
