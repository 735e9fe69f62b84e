"""Background processes that outlive the command that started them.

Each has a folder. Commands leave their wishes there and ring its bell, a named pipe that only the
process holds open for reading. So the pipe also says whether it lives, and no pid is stored that
could name another process after a reboot. It answers in `state.json`.
"""

import fcntl
import json
import os
import resource
import select
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_WAKE, _LEAVE = b".", b"q"
_SECONDS_TO_LEAVE = 10
_LOG_BYTES = 4 << 20


def find_program(name: str) -> str | None:
    """Look also where an ordinary user's PATH does not."""
    return shutil.which(name) or shutil.which(name, path="/usr/local/sbin:/usr/sbin:/sbin")


def write_private(path: Path, text: str) -> None:
    """Readers see the old text or the new, and only this user is among them."""
    draft = path.with_name(f".{path.name}.draft")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    with os.fdopen(descriptor, "w", encoding="utf-8", errors="replace", newline="") as file:
        file.write(text)
    draft.replace(path)


def read_json(path: Path) -> Any:
    """None if the file is missing, or was cut short by a power failure."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def trim_log(path: Path) -> None:
    """Keep the end of a log that has grown long. Its writers must be appending."""
    with suppress(FileNotFoundError):
        if path.stat().st_size > _LOG_BYTES:
            with path.open("r+b") as log:
                log.seek(-_LOG_BYTES // 2, os.SEEK_END)
                end = log.read(_LOG_BYTES).partition(b"\n")[2]
                log.seek(0)
                log.write(end)
                log.truncate()


@dataclass(frozen=True, slots=True)
class Resident:
    """A background process, as a command sees it."""

    folder: Path
    module: str

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this to change the folder, to `wake` and to `dismiss`."""
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(self.folder.parent, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def is_alive(self) -> bool:
        return self._ring(b"")

    def state(self) -> dict[str, Any] | None:
        """What it last said, or None if it is not running."""
        return (read_json(self.folder / "state.json") or {}) if self.is_alive() else None

    def last_words(self) -> str:
        with suppress(OSError, IndexError):
            return (self.folder / "stderr").read_text(errors="replace").splitlines()[-1]
        return "it was stopped"

    def leave_note(self, name: str, content: Any) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        write_private(self.folder / name, json.dumps(content))

    def wake(self) -> None:
        """Have it look at its folder, starting it if need be."""
        if self._ring(_WAKE):
            return
        (self.folder / "state.json").unlink(missing_ok=True)
        with suppress(FileExistsError):
            os.mkfifo(self.folder / "bell", 0o600)
        bell = os.open(self.folder / "bell", os.O_RDWR)
        try:
            with (self.folder / "stderr").open("wb") as stderr:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", self.module],
                    cwd=self.folder,
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(map(_absolute, sys.path))},
                    stdin=bell,
                    stdout=stderr,
                    stderr=stderr,
                    start_new_session=True,
                )
        finally:
            os.close(bell)
        threading.Thread(target=process.wait, daemon=True).start()

    def ask_to_leave(self) -> None:
        self._ring(_LEAVE)

    def dismiss(self) -> None:
        """End it, with all that it started, and remove its folder."""
        self.ask_to_leave()
        deadline = time.monotonic() + _SECONDS_TO_LEAVE
        while self.is_alive() and time.monotonic() < deadline:
            time.sleep(0.01)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _ring(self, signal: bytes) -> bool:
        try:
            bell = os.open(self.folder / "bell", os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            return False
        try:
            with suppress(BlockingIOError):
                os.write(bell, signal)
        except BrokenPipeError:
            return False
        finally:
            os.close(bell)
        return True


def _absolute(path: str) -> str:
    return str(Path(path).absolute())


class Post:
    """The same, as the process sees it: its folder is the current one, and its input the bell."""

    def __init__(self) -> None:
        self._said: dict[str, Any] | None = None
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    def wait(self, seconds: float) -> bool:
        """Whether the bell rang. Exits when told to, or when the folder has been deleted."""
        rung = os.read(0, 1 << 16) if select.select([0], [], [], seconds)[0] else b""
        if _LEAVE in rung or not Path("bell").exists():
            raise SystemExit
        return bool(rung)

    def say(self, state: dict[str, Any]) -> None:
        if state != self._said:
            write_private(Path("state.json"), json.dumps(state))
            self._said = state
