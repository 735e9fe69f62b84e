"""Reference material that lives beside the checkout, and is absent from a user's clone."""

import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("SHARED") or REPOSITORY.parent / "shared")

needs_shared = pytest.mark.skipif(
    not (SHARED / "DESIGN.md").exists(), reason="the reference material in ../shared is absent"
)
