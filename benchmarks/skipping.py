"""How a benchmark says that it leaves something out for want of a program or a service."""

import os
import sys
from pathlib import Path

NOTES = "HOTSEAT_BENCH_SKIPS"
"""Names the file in which `run_all.py` gathers them."""


def skipped(what: str, why: str) -> None:
    note = f"{Path(sys.argv[0]).name}, {what}: {why}"
    print(f"Skipped {note}", flush=True)
    if NOTES in os.environ:
        with Path(os.environ[NOTES]).open("a") as notes:
            print(note, file=notes)


def skip_all(why: str) -> None:
    skipped("all of it", why)
    sys.exit(0)
