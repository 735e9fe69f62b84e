"""Arguments that nobody means, and streams that nobody reads."""

import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from hotseat.cli.main import run
from support.stacks import probe, resource, stack

FULL = Path("/dev/full")
TEMPLATE = stack(net=resource("OS::Neutron::Net", name={"get_param": ["note", "a"]}))
TEMPLATE["parameters"] = {"note": {"type": "json", "default": {"a": "b"}}}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["up", "main.yaml", "--stack", ""], "it is empty"),
        (["up", "main.yaml", "--cloud", ""], "it is empty"),
        (["up", "main.yaml", "--stack", "../x"], "cannot be a stack's name"),
        (["up", "main.yaml", "--stack", "a:b"], "cannot be a stack's name"),
        (["up", "main.yaml", "--stack", "\udcff"], "not valid UTF-8"),
        (["up", "main.yaml", "-P", "note=\udcff"], "not valid UTF-8"),
        (["up", "main.yaml", "-P", 'note={"a": "\\ud800"}'], "surrogate"),
        (["up", "main.yaml", "--timeout", "nan"], "finite"),
        (["up", "main.yaml", "--timeout", "inf"], "finite"),
        (["plan", "main.yaml", "--out", "/"], "is a directory"),
        (["cloud", "init", "--latency", "nan"], "finite"),
        (["evacuate", "\udcff"], "not valid UTF-8"),
    ],
)
def test_an_odd_argument_is_refused_before_anything_is_touched(hotseat, words, said):
    hotseat.write("main.yaml", TEMPLATE)
    assert said in hotseat.json(*words, status=2)["errors"][0]["message"]
    assert hotseat.is_untouched()


def test_a_build_goes_on_when_its_reader_has_gone(hotseat):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe, redirect_stdout(pipe), redirect_stderr(pipe):
        assert run(["up", hotseat.write("main.yaml", TEMPLATE)]) == 0
    assert hotseat.json("show", "main")["status"] == "CREATE_COMPLETE"


@pytest.mark.skipif(not FULL.exists(), reason="there is no device that is always full")
def test_an_answer_that_cannot_be_written_is_a_failure_but_the_work_is_done(hotseat):
    said = io.StringIO()
    with FULL.open("w") as full, redirect_stdout(full), redirect_stderr(said):
        assert run(["up", hotseat.write("main.yaml", TEMPLATE), "--json"]) == 1
    assert "cannot write to standard output: No space left" in said.getvalue()
    assert hotseat.json("show", "main")["status"] == "CREATE_COMPLETE"


def test_closed_streams_count_as_no_terminal(hotseat, monkeypatch):
    hotseat.up(stack(one=probe()))
    with monkeypatch.context() as patch:
        for name in ("stdin", "stdout", "stderr"):
            patch.setattr(sys, name, None)
        statuses = run(["down", "main", "--json"]), run(["down", "main", "--yes"])
    assert statuses == (2, 0)


def test_a_terminal_without_unicode_still_gets_the_answer(hotseat):
    terminal = io.TextIOWrapper(io.BytesIO(), "latin-1")
    with redirect_stdout(terminal):
        assert run(["cloud", "map"]) == 0
    assert b"0 servers on 0 of" in terminal.buffer.getvalue()


class Keyboard(io.StringIO):
    def __init__(self, pressed):
        super().__init__()
        self._pressed = pressed

    def isatty(self):
        return True

    def readline(self, size=-1):
        if isinstance(self._pressed, str):
            return self._pressed
        raise self._pressed


@pytest.mark.parametrize(
    ("pressed", "status", "said"),
    [(KeyboardInterrupt, 130, "interrupted"), ("", 1, "declined"), ("n\n", 1, "declined")],
)
def test_a_question_that_is_not_answered_with_yes_touches_nothing(
    hotseat, monkeypatch, pressed, status, said
):
    hotseat.up(stack(one=probe()))
    monkeypatch.setattr(sys, "stdin", Keyboard(pressed))
    assert said in hotseat.json("down", "main", status=status)["errors"][0]["message"]
    assert hotseat.json("show", "main")["status"] == "CREATE_COMPLETE"
