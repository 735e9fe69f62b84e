"""An earlier commit's source beside the present one, for the benchmarks that compare the two."""

import compileall
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]


def has_commit(commit: str) -> bool:
    command = ["git", "-C", REPOSITORY, "cat-file", "-e", f"{commit}^{{commit}}"]
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


@contextmanager
def sources_beside(commit: str) -> Iterator[tuple[Path, Path]]:
    """That commit's folder for PYTHONPATH, and the present one, both with compiled bytecode."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "-C", REPOSITORY, "archive", commit, "src"])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        sources = Path(folder, "src"), REPOSITORY / "src"
        for source in sources:
            compileall.compile_dir(source, quiet=1)
        yield sources
