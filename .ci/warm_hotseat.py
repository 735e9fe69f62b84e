"""The `hotseat` command without its imports, for checks that run it a thousand times.

    warm_hotseat.py run CHECK...     runs the check with $HOTSEAT set to the line below
    warm_hotseat.py SOCKET WORD...   has a fork of that process run `hotseat WORD...`

Each command is still a process of its own, with the caller's folder, variables and streams.
"""

import marshal
import os
import socket
import sys

LONGEST_REQUEST = 1 << 20
WARM = (
    "address",
    "cli",
    "clouds.local",
    "engine",
    "execution",
    "plan",
    "resources",
    "store",
    "template",
)


def ask(path, words):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as line:
        line.connect(path)
        request = marshal.dumps((words, os.getcwd(), dict(os.environ)))  # noqa: PTH109 - slow
        socket.send_fds(line, [request], [0, 1, 2])
        return int(line.recv(16) or 1)


def answer(line):
    from hotseat.cli.main import run

    request, streams, *_ = socket.recv_fds(line, LONGEST_REQUEST, 3)
    words, folder, variables = marshal.loads(request)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    status = 1
    try:
        status = run(words)
    except BaseException:  # noqa: BLE001 - the checks look for the traceback
        sys.excepthook(*sys.exc_info())
    sys.stdout.flush()
    sys.stderr.flush()
    line.send(b"%d" % status)
    os._exit(0)


def warm_up():
    import gc
    from importlib import import_module
    from pkgutil import walk_packages

    import hotseat

    for module in walk_packages(hotseat.__path__, "hotseat."):
        name = module.name.removeprefix("hotseat.")
        if name.startswith(WARM) and not name.startswith("store.migrations"):
            import_module(module.name)
    for name in ("hotseat.placement.refusal.explain", "sqlalchemy.dialects.sqlite"):
        import_module(name)
    gc.freeze()


def serve(check):
    import shlex
    import subprocess
    import tempfile
    from contextlib import suppress

    warm_up()
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as door,
    ):
        door.bind(f"{folder}/socket")
        door.listen()
        door.settimeout(0.2)
        command = shlex.join([sys.executable, "-S", __file__, door.getsockname()])
        checker = subprocess.Popen(check, env=os.environ | {"HOTSEAT": command})
        forks = []
        while checker.poll() is None:
            with suppress(TimeoutError), door.accept()[0] as line:
                forks.append(os.fork() or answer(line))
            forks = [pid for pid in forks if not os.waitpid(pid, os.WNOHANG)[0]]
        return checker.returncode


if __name__ == "__main__":
    first, *rest = sys.argv[1:]
    sys.exit(serve(rest) if first == "run" else ask(first, rest))
