"""Makes a file that several processes may all try to make at once."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def creating(file: Path) -> Iterator[Path]:
    """Gives a private draft to fill. The file then appears whole, unless another's came first."""
    from tempfile import TemporaryDirectory

    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, file.name)
        draft.touch(0o600)
        yield draft
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        with suppress(FileExistsError):
            file.hardlink_to(draft)
