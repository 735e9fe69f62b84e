import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def clients():
    """The folder of programs in which .ci/checks/api has installed Heat's clients and tests."""
    if not (environment := os.environ.get("HEAT_CLIENTS")):
        pytest.skip("HEAT_CLIENTS is not set; see .ci/checks/api")
    return Path(environment) / "bin"
