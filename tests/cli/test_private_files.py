import os
import stat
from pathlib import Path

import pytest

from support.stacks import probe, stack

WRITERS = [("plan", "main.yaml", "--out"), ("plan", "main.yaml", "--html"), ("inventory", "--out")]


@pytest.fixture(params=WRITERS, ids=" ".join)
def save(hotseat, request):
    hotseat.write("main.yaml", stack(one=probe()))
    before = os.umask(0)
    yield lambda file: hotseat.run(*request.param, file)
    os.umask(before)


def test_a_new_file_is_private(save):
    assert save("saved").status == 0
    assert stat.S_IMODE(Path("saved").stat().st_mode) == 0o600


@pytest.mark.parametrize("name", ["saved", "link"])
def test_whoever_has_the_old_file_open_sees_nothing_new(save, name):
    saved = Path("saved")
    saved.write_text("old")
    Path("link").symlink_to(saved)
    with saved.open() as earlier:
        assert save(name).status == 0
        assert earlier.read() == "old" != saved.read_text()
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600


def test_a_pipe_is_written_to_and_not_replaced(hotseat):
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        hotseat.plan(stack(one=probe()), "--out", "pipe")
        assert "hotseat_plan" in reader.read()


def test_a_file_that_cannot_be_written_is_named(save):
    result = save("absent/saved")
    assert result.status == 2
    assert "absent/saved: error: cannot write it" in result.stderr
