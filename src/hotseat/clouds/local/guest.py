"""The seam between a server's books and the sandbox that `--run-servers` runs it in."""

from base64 import b64decode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from hotseat.clouds.interface import CloudError
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import Body
from hotseat.clouds.local.ledger import Ledger


@dataclass(frozen=True, slots=True)
class Guest:
    id: str
    name: str
    user_data: str
    metadata: Mapping[str, str]
    addresses: Sequence[str]
    stack: str
    """The guests of one stack share a network."""


def sandbox() -> ModuleType:
    return import_module(f"{__package__}.sandbox")


def start_guest(ledger: Ledger, server: Body) -> None:
    """Once the transaction is committed. A guest that does not start leaves its server in ERROR."""
    if not server["_run"]:
        return
    ports = ledger.referrers(Kind.PORT, server["id"])
    guest = Guest(
        server["id"],
        server["name"],
        b64decode(server["_user_data"]).decode(errors="replace"),
        server["metadata"],
        [fixed["ip_address"] for port in ports for fixed in port["fixed_ips"]],
        server["_run"],
    )

    def start() -> None:
        try:
            sandbox().start(ledger.folder, guest)
        except CloudError as fault:
            server.update(status="ERROR", fault={"code": 500, "message": str(fault)})
            with ledger.writing():
                if current := ledger.stored(Kind.SERVER, guest.id):
                    ledger.save(
                        Kind.SERVER, current | {"status": "ERROR", "fault": server["fault"]}
                    )

    ledger.after_commit(start)


def stop_guest(ledger: Ledger, server: Body) -> None:
    """Before the commit: after it, a crash would leave nobody who knows of the guest."""
    if server["_run"]:
        sandbox().stop(ledger.folder, server["id"])


def mend_guest(ledger: Ledger, server: Body) -> None:
    """Start a guest whose command was killed between the books and the sandbox."""

    def mend() -> None:
        # A deletion that is under way has stopped the guest, and holds this lock.
        with ledger.writing():
            current = ledger.stored(Kind.SERVER, server["id"])
            if current and _is_missing(ledger, current):
                start_guest(ledger, current)

    if _is_missing(ledger, server):
        ledger.after_commit(mend)


def _is_missing(ledger: Ledger, server: Body) -> bool:
    should_run = server["_run"] and server["status"] == "ACTIVE"
    return bool(should_run) and not sandbox().has_started(
        ledger.folder, server["_run"], server["id"]
    )
