"""Runs the benchmarks that are named, or all, and then lists what was skipped and what failed."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from skipping import NOTES

HERE = Path(__file__).resolve()


def benchmarks() -> list[Path]:
    """The other files are their helpers."""
    scripts = (path for path in sorted(HERE.parent.glob("*.py")) if path != HERE)
    return [path for path in scripts if "\nif __name__ ==" in path.read_text()]


def main() -> None:
    failed = []
    with tempfile.NamedTemporaryFile("r") as notes:
        for path in map(Path, sys.argv[1:] or benchmarks()):
            print(f"\n## {path.name}\n", flush=True)
            done = subprocess.run([sys.executable, path], env=os.environ | {NOTES: notes.name})
            if done.returncode:
                failed.append(f"{path.name}, with the status {done.returncode}")
        skips = notes.read().splitlines()
    for title, entries in (("Skipped", skips), ("Failed", failed)):
        if entries:
            print(f"\n## {title}\n", *(f"- {entry}" for entry in entries), sep="\n")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
