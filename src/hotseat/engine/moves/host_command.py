"""Runs the operator's command for one host, once, even if hotseat is killed meanwhile.

The command outlives hotseat. Its shell holds a lock while it runs, and then writes the exit status
to a file, so that a later run can wait for it and read what became of it.
"""

import fcntl
import os
import subprocess
from pathlib import Path
from urllib.parse import quote

from hotseat.engine.moves.planned import CommandState, HostCommands, PlannedMaintenance

_SHELL = 'sh -c "$1" </dev/null; echo $? >"$2"'
_LINES_QUOTED = 3


def shell_commands(home: Path, planned: PlannedMaintenance, command: str | None) -> HostCommands:
    """On this machine. Without a command, a host still waits for one that an earlier run began."""
    folder, begun = home / "maintenance" / _file_name(planned.site), dict[str, HostCommand]()

    def state_of(host: str) -> CommandState:
        if host not in begun:
            begun[host] = HostCommand(folder, _file_name(planned.round.id), command or "true", host)
        one = begun[host]
        if status := one.advance():
            one.forget()
        return CommandState(
            str(one.log), status, one.last_words() if status else "", one.is_inherited
        )

    return lambda hosts: {host: state_of(host) for host in hosts}


def _file_name(given: str) -> str:
    """A server may have chosen it."""
    return quote(given, safe="").replace(".", "%2E")


class HostCommand:
    def __init__(self, folder: Path, round_id: str, command: str, host: str) -> None:
        """The lock is the host's whatever the round, so that no two commands run there at once."""
        (folder / round_id).mkdir(mode=0o700, parents=True, exist_ok=True)
        name = quote(host, safe="")
        self.log, self._status = (folder / round_id / f"{name}.{end}" for end in ("log", "status"))
        self._lock, self._command, self._host = folder / f"{name}.lock", command, host
        self._shell: subprocess.Popen[bytes] | None = None

    @property
    def is_inherited(self) -> bool:
        """Once it has a status: whether an earlier run started it."""
        return self._shell is None

    def advance(self) -> int | None:
        """Its exit status, once it has one. It is started unless it runs or has run."""
        if self._shell and self._shell.poll() is None:
            return None
        with self._lock.open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return None
            if self._status.exists() and (written := self._status.read_text().strip()):
                return int(written)
            if self._shell:  # Someone has killed the shell itself.
                return self._shell.returncode
            with self.log.open("ab") as log:
                self._shell = subprocess.Popen(
                    ["sh", "-c", _SHELL, "sh", self._command, self._status],
                    stdin=lock,
                    stdout=log,
                    stderr=log,
                    env=os.environ | {"HOTSEAT_HOST": self._host},
                    start_new_session=True,
                )
        return None

    def last_words(self) -> str:
        with self.log.open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - 600, 0))
            return "; ".join(log.read().decode(errors="replace").splitlines()[-_LINES_QUOTED:])

    def forget(self) -> None:
        """So that the next run starts it again."""
        self._status.unlink(missing_ok=True)
