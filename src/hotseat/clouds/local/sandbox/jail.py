"""One running server: a bubblewrap with a disk in memory, the host's programs and no more."""

import json
import os
import re
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from hotseat.clouds.local.sandbox.resident import find_program, trim_log

_FROM_HOST = (
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/protocols",
    "/etc/services",
    "/etc/ssl/openssl.cnf",
)
_EMPTY = ("/home", "/mnt", "/opt", "/root", "/run", "/srv", "/tmp", "/var/log", "/var/tmp")
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def walls(private: Sequence[Path] = ()) -> list[str]:
    """The command that shuts a program in. `private` folders stay hidden even under /usr."""
    words = [find_program("bwrap") or "bwrap", "--unshare-all", "--unshare-user", "--new-session"]
    words += ["--die-with-parent", "--uid", "0", "--gid", "0"]
    words += ["--cap-drop", "ALL", "--cap-add", "CAP_NET_BIND_SERVICE"]
    words += ["--proc", "/proc", "--dev", "/dev", "--ro-bind", "/usr", "/usr"]
    for path in map(Path, ("/bin", "/sbin", "/lib", "/lib32", "/lib64")):
        if path.is_symlink():
            words += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists():
            words += ["--ro-bind", str(path), str(path)]
    for name in _FROM_HOST:
        words += ["--ro-bind-try", name, name]
    for name in _EMPTY:
        words += ["--dir", name]
    for path in private:
        if path.is_relative_to("/usr") and len(path.parts) > 3 and _is_open_to_all(path.parent):
            words += ["--tmpfs", str(path)]
    return words


def _is_open_to_all(folder: Path) -> bool:
    return all(step.stat().st_mode & 0o001 for step in (folder, *folder.parents))


class Jail:
    """It is made with its network still empty, and boots on `release`."""

    def __init__(
        self,
        name: str,
        addresses: Sequence[str],
        files: Mapping[str, str],
        boot: str,
        *,
        log: Path,
        user: int | None,
        private: Sequence[Path],
    ) -> None:
        hostname = re.sub(r"[^a-z0-9]+", "-", name.lower())[:63].strip("-") or "server"
        with ExitStack() as passed:

            def lend(descriptor: int) -> str:
                passed.callback(os.close, descriptor)
                lent.append(descriptor)
                return str(descriptor)

            lent: list[int] = []
            told, tell = os.pipe()
            held, self._hold = os.pipe()
            printed, prints = os.pipe()
            passed.callback(os.close, prints)
            if user is not None:
                os.fchown(prints, user, user)  # So that /dev/stdout can be opened.
            words = [*walls(private), "--hostname", hostname, "--chdir", "/"]
            words += ["--info-fd", lend(tell), "--block-fd", lend(held)]
            for path, text in (dict(_identity(hostname, addresses)) | dict(files)).items():
                words += ["--perms", "0755", "--file", lend(_in_memory(text)), path]
            # What user_data left in the background lives as long as this does.
            words += ["/bin/sh", "-c", f"/bin/sh {boot}; while :; do sleep 86400; done"]
            self._bubblewrap = subprocess.Popen(
                words,
                env={"PATH": _PATH, "HOME": "/root", "LANG": "C.UTF-8", "PYTHONUNBUFFERED": "1"},
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=prints,
                stderr=prints,
                pass_fds=lent,
                user=user,
                group=user,
                extra_groups=None if user is None else [],
            )
        self._scribe = threading.Thread(target=_record, args=(printed, log), daemon=True)
        self._scribe.start()
        with os.fdopen(told) as info:
            self.pid = self._await_pid(info, log)
        self._handle = os.pidfd_open(self.pid)

    def _await_pid(self, info: IO[str], log: Path) -> int:
        try:
            return int(json.load(info)["child-pid"])
        except ValueError:
            self._reap()
            raise OSError(log.read_text(errors="replace").strip()) from None

    @property
    def is_running(self) -> bool:
        return self._bubblewrap.poll() is None

    def release(self) -> None:
        os.write(self._hold, b".")

    def end(self) -> None:
        """Its first process takes all the others along."""
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._handle, signal.SIGKILL)
        os.close(self._handle)
        self._reap()

    def _reap(self) -> None:
        self._bubblewrap.wait()
        self._scribe.join()
        os.close(self._hold)


def _identity(hostname: str, addresses: Sequence[str]) -> Iterator[tuple[str, str]]:
    own = "".join(f"{address} {hostname}\n" for address in addresses or ["127.0.1.1"])
    yield "/etc/hosts", f"127.0.0.1 localhost\n::1 ip6-localhost\n{own}"
    yield "/etc/hostname", f"{hostname}\n"
    yield "/etc/passwd", "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"
    yield "/etc/group", "root:x:0:\nnogroup:x:65534:\n"
    yield "/etc/nsswitch.conf", "hosts: files\n"


def _in_memory(text: str) -> int:
    descriptor = os.memfd_create("file")
    with open(descriptor, "wb", closefd=False) as file:
        file.write(text.encode(errors="surrogateescape"))
        file.seek(0)
    return descriptor


def _record(printed: int, log: Path) -> None:
    """The guest gets a pipe and not the file, so it cannot fill the host's disk."""
    with open(printed, "rb", buffering=0) as output, log.open("ab", buffering=0) as file:
        while data := output.read(1 << 16):
            file.write(data)
            trim_log(log)
