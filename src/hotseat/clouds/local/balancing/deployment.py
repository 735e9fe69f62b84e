"""The link between a balancer's books and the process that carries its traffic.

Every change raises the balancer's revision. The process says which revision it serves, so an
object is in effect once that has caught up with the object's own.
"""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from hotseat.clouds.kinds import Kind
from hotseat.clouds.local import sandbox
from hotseat.clouds.local.balancing.layout import lay_out, needs_certificate
from hotseat.clouds.local.balancing.proxy.responders import SELF_SIGNED
from hotseat.clouds.local.ledger import Ledger
from hotseat.clouds.local.sandbox.resident import Resident, read_json, write_private

_SECONDS_BETWEEN_HANDOVERS = 0.5


class Deployment:
    """As one transaction sees it. A balancer that is only assumed has no process."""

    def __init__(self, ledger: Ledger, balancer_id: str | None) -> None:
        self._ledger, self._id = ledger, balancer_id
        folder = ledger.folder / "balancers" / (balancer_id or "none")
        self._agent = Resident(folder, f"{__package__}.proxy.agent")
        self._revised = 0
        self._reviving, self._due = True, False

    @classmethod
    def of(cls, ledger: Ledger, balancer_id: str | None) -> Self:
        key = f"deployment of {balancer_id}"
        if key not in ledger.memo:
            ledger.memo[key] = cls(ledger, balancer_id)
        found: Self = ledger.memo[key]
        return found

    def revise(self, *, reviving: bool = True, one_of_many: bool = False) -> int:
        """Note a change, and give the revision that will have it.

        A deletion does not revive a stopped balancer, or `down` would boot its servers first.
        `one_of_many` changes in quick succession are handed over together, by the next read.
        """
        self._reviving &= reviving
        if self._id and not self._revised:
            self._revised = self._revision() + 1
            self._ledger.set_tally(self._id, "revision", self._revised)
        if self._id and not self._due and not (one_of_many and self._was_just_published()):
            self._due = True
            self._ledger.after_commit(self._publish)
        return self._revised

    def end(self) -> None:
        # At once, since a crash after the commit would leave nobody who knows of the process.
        self._agent.ask_to_leave()
        self._ledger.drop_tally(str(self._id))
        self._ledger.after_commit(self._publish)

    def has_applied(self, revision: int) -> bool:
        return bool(self._state.get("revision", 0) >= revision)

    @property
    def is_behind(self) -> bool:
        return bool(self._id) and not self.trouble and not self.has_applied(self._revision())

    @property
    def trouble(self) -> str | None:
        """Why the balancer does not serve what its books say, and will not without a change."""
        return self._state.get("trouble")

    def trouble_with(self, revision: int) -> str | None:
        """A refused setting is no trouble to what was in effect before it."""
        return None if self.is_running and self.has_applied(revision) else self.trouble

    @property
    def is_running(self) -> bool:
        return "revision" in self._state

    def endpoints(self, listener_id: str) -> list[str]:
        return list(self._state.get("endpoints", {}).get(listener_id, ()))

    def member(self, member_id: str) -> dict[str, bool] | None:
        """Whether it is `up` and `busy`, if a proxy knows of it."""
        found: dict[str, bool] | None = self._state.get("members", {}).get(member_id)
        return found

    def log(self) -> str:
        log = self._agent.folder / "access.log"
        return log.read_text(errors="replace") if log.exists() else ""

    def _revision(self) -> int:
        return self._ledger.tally(str(self._id)).get("revision", 0)

    def _published(self) -> int:
        return read_json(self._agent.folder / "revision") or 0

    def _was_just_published(self) -> bool:
        with suppress(FileNotFoundError):
            age = self._ledger.now - (self._agent.folder / "revision").stat().st_mtime
            return 0 <= age < _SECONDS_BETWEEN_HANDOVERS
        return False

    @cached_property
    def _state(self) -> dict[str, Any]:
        if not self._id:
            return {}
        # In this order: whoever publishes starts the process before it writes the revision.
        revision, published, state = self._revision(), self._published(), self._agent.state()
        if self._revised:
            return state or {}
        if published < revision:
            # The change was one of many, or its command was killed before it could do this.
            self._ledger.after_commit(self._publish)
            return state or {}
        if state is None:
            return {"trouble": f"the balancer is not running: {self._agent.last_words()}"}
        if (refused := state.get("refused")) and refused["revision"] >= revision:
            return state | {"trouble": f"the proxy refused a setting: {refused['reason']}"}
        return state

    def _publish(self) -> None:
        ledger, agent = self._ledger, self._agent
        with agent.locked():
            with ledger.reading():
                balancer = ledger.stored(Kind.LOAD_BALANCER, str(self._id))
                revision = self._revision()
                if balancer and self._published() >= revision:
                    return
                layout, stack = lay_out(ledger, balancer) if balancer else ({}, None)
            if not balancer:
                agent.dismiss()
                return
            site = stack and str(sandbox.site_of(ledger.folder, stack).folder.absolute())
            agent.folder.mkdir(mode=0o700, exist_ok=True)
            if needs_certificate(layout):
                _certify(agent.folder / SELF_SIGNED)
            agent.leave_note("layout.json", layout | {"revision": revision, "site": site})
            if stack and self._reviving:
                sandbox.revive(ledger.folder, stack)
            if self._reviving or agent.is_alive():
                agent.wake()
            agent.leave_note("revision", revision)


def _certify(path: Path) -> None:
    if not path.exists():
        from hotseat.clouds.local.balancing.certificate import self_signed

        write_private(path, self_signed())
