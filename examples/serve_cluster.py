"""PostgreSQL, the API and two workers on this machine, until Ctrl-C: `make serve-cluster`.

All state is in a temporary folder, and is gone afterwards.
"""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def find_initdb():
    packaged = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return shutil.which("initdb") or max(packaged, default=None)


class Postgres:
    """A server of its own, on loopback, with a random password."""

    def __init__(self):
        found = find_initdb()
        if found is None:
            sys.exit("PostgreSQL's programs were not found: install the package postgresql")
        self._programs, self._port = Path(found).resolve().parent, free_port()
        self._folder, password = Path(tempfile.mkdtemp(prefix="hotseat-pg-")), os.urandom(12).hex()
        self.url = f"postgresql://hotseat:{password}@127.0.0.1:{self._port}/postgres"
        (self._folder / "password").write_text(password)
        # PostgreSQL refuses to run as root.
        self._user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
        for path in (self._folder, self._folder / "password") if self._user else ():
            os.chown(path, self._user, -1)

    def __enter__(self):
        self._run(
            "initdb",
            "-U",
            "hotseat",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        )
        self.control("start")
        return self

    def __exit__(self, *exception):
        self.control("stop")
        shutil.rmtree(self._folder)

    def control(self, verb):
        options = f"-p {self._port} -h 127.0.0.1 -c unix_socket_directories='' -N 300"
        self._run("pg_ctl", verb, "--wait", "-m", "fast", "-l", "log", "-o", options)

    def _run(self, program, *words):
        subprocess.run(
            [self._programs / program, *words, "-D", "data"],
            cwd=self._folder,
            user=self._user,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
            check=True,
        )


@contextmanager
def running(environment, *words, **options):
    """A hotseat command, which is asked to stop afterwards."""
    command = [sys.executable, "-m", "hotseat", *map(str, words)]
    process = subprocess.Popen(command, env=environment, start_new_session=True, **options)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGCONT)
        process.terminate()
        process.communicate()


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as parts:
        home = parts.enter_context(tempfile.TemporaryDirectory(prefix="hotseat-"))
        settings = {
            "HOTSEAT_HOME": home,
            "HOTSEAT_DATABASE_URL": parts.enter_context(Postgres()).url,
        }
        print(
            "For the command line:\n  export",
            *(f"{k}={v}" for k, v in settings.items()),
            flush=True,
        )
        for _ in range(2):
            parts.enter_context(running(os.environ | settings, "worker"))
        api = running(os.environ | settings, "serve", "--operations", 0, *sys.argv[1:])
        try:
            return parts.enter_context(api).wait()
        except KeyboardInterrupt:
            return 0


if __name__ == "__main__":
    sys.exit(main())
