"""One server's way to another host, as far as can be seen at each look."""

import time
from contextlib import suppress

from hotseat.clouds.interface import (
    Administration,
    Busy,
    CloudError,
    CloudObject,
    Conflict,
    HostRefused,
    NoReply,
)
from hotseat.resources.nova.server_status import failure_in, is_busy

MOST_MINUTES = 120
_FREEING_SECONDS = 10.0
_LOST_REPLIES = 3
_LONGEST_PAUSE = 10.0


class MigrationFailed(Exception):
    pass


class Migration:
    """One that a killed run began is taken up by making another for the same server and target."""

    def __init__(
        self, administration: Administration, server_id: str, target: str, vacated_at: float = 0
    ) -> None:
        """`vacated_at` is when a server last left the target, by the monotonic clock."""
        self._administration, self._server_id, self._target = administration, server_id, target
        # Placement frees a server's old room a moment after Nova shows it on its new host.
        self._may_retry_until = vacated_at and vacated_at + _FREEING_SECONDS
        self._deadline = time.monotonic() + 60 * MOST_MINUTES
        self._is_asked = self._is_confirmed = False
        self._lost_replies = 0
        self._pause = self._next_try = 0.0
        self.hindrance: str | None = None
        """Why the last look brought it no further, if the cloud has said so."""

    def advance(self) -> bool:
        """Whether the server is on the target, or gone. Raises MigrationFailed."""
        if time.monotonic() > self._deadline:
            raise MigrationFailed(
                f"it is not there after {MOST_MINUTES} minutes, and may still arrive"
            )
        if time.monotonic() < self._next_try:
            return False
        try:
            found, self.hindrance = self._administration.locate(self._server_id), None
            return found is None or self._advance(found)
        except (NoReply, Busy) as hindrance:
            # Nova keeps a record of each migration that it has refused, so they are spaced out.
            self._pause = min(2 * self._pause or 0.05, _LONGEST_PAUSE)
            self.hindrance, self._next_try = str(hindrance), time.monotonic() + self._pause
            return False
        except CloudError as error:
            raise MigrationFailed(str(error)) from None

    def _advance(self, found: CloudObject) -> bool:
        has_arrived: bool = found["host"] == self._target
        if is_busy(found):
            return False
        if found["status"] == "VERIFY_RESIZE" and has_arrived:
            if not self._is_confirmed:
                with suppress(Conflict):  # Nova may have confirmed it by itself.
                    self._administration.act(self._server_id, "confirmResize", {})
                self._is_confirmed = True
            return False
        if failure := failure_in(found):
            raise MigrationFailed(failure)
        if not (has_arrived or self._is_asked):
            self._ask("migrate_cold" if found["status"] == "SHUTOFF" else "migrate")
        elif not has_arrived:
            raise MigrationFailed(f"the migration failed, and it is on {found['host']}")
        return has_arrived

    def _ask(self, action: str) -> None:
        self._is_asked = True
        try:
            self._administration.act(self._server_id, action, {"host": self._target})
        except HostRefused:
            if time.monotonic() > self._may_retry_until:
                raise
            self._is_asked = False
        except Busy:
            self._is_asked = False
            raise
        except NoReply as silence:  # If it did begin, the next look shows that.
            self._is_asked, self._lost_replies = False, self._lost_replies + 1
            if self._lost_replies > _LOST_REPLIES:
                raise MigrationFailed(str(silence)) from None
