"""Users' text stays text, on a terminal and in a pipe."""

import os
import pty
import re
import subprocess
import sys
import unicodedata
from contextlib import suppress

import pytest

from hotseat.cli.render.screen import Screen, plain, styled
from support.cloud_stacks import server
from support.stacks import probe, stack

ODD = "a\nforged\r\t\x1b[2A\x1b[35m\x9b\x85\u2028\u202e\u2066\u200b\u200d[bold]é"
SPELT = r"a\nforged\r\t\x1b[2A\x1b[35m\x9b\x85\u2028\u202e\u2066\u200b\u200d[bold]é"


def on_a_terminal(*words):
    reader, terminal = pty.openpty()
    streams = {"stdin": subprocess.DEVNULL, "stdout": terminal, "stderr": terminal}
    command, seen = [sys.executable, "-m", "hotseat", *words], b""
    with subprocess.Popen(command, env=os.environ | {"TERM": "xterm"}, **streams):
        os.close(terminal)
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(reader, 4096):
                seen += chunk
    os.close(reader)
    return seen.decode()


def assert_spelt_out(text):
    assert SPELT in text
    assert not re.search(r"\nforged|\x1b\[2A|[\t\x9b\x85\u2028\u202e\u2066\u200b\u200d]", text)


def test_no_command_lets_a_name_or_value_act(hotseat):
    file = hotseat.write("main.yaml", stack({ODD: ODD}, **{ODD: server(name=ODD)}))
    for words in (
        ("plan", file, "--out", ODD),
        ("up", file),
        ("mark-unhealthy", "main", ODD, ODD),
        ("show", "main"),
        ("events", "main"),
        ("outputs", "main"),
        ("explain", "main", ODD),
        ("cloud", "objects"),
        ("cloud", "map"),
        ("groups", "create", "g", "--type", "spread", "--level", "host", "--description", ODD),
        ("validate", ODD),
        ("down", "main", "--yes"),
    ):
        result = hotseat.run(*words)
        assert_spelt_out(result.stdout + result.stderr)


def test_a_value_is_exact_for_programs_and_spelt_out_on_a_terminal(hotseat):
    file = hotseat.write("main.yaml", stack({"value": ODD}, **{ODD: probe()}))
    assert_spelt_out(on_a_terminal("up", file))
    assert on_a_terminal("outputs", "main", "value") == f"{SPELT}\r\n"
    assert hotseat.run("outputs", "main", "value").stdout == f"{ODD}\n"
    assert hotseat.json("outputs", "main")["outputs"] == {"value": ODD}


def test_text_that_a_command_forgot_to_make_plain_is_still_one_line(capsys):
    Screen(as_json=False).write(styled("x", "red", dim=False) + "\n\x1b[8m\u202e", "y")
    assert capsys.readouterr().out == "x\\n\\x1b[8m\\u202e\ny\n"


def test_every_control_and_separator_is_spelt_out():
    def acts(character):
        # The other format characters are visible signs, such as the Arabic number sign.
        hidden = unicodedata.bidirectional(character) not in ("AN", "AL", "L")
        category = unicodedata.category(character)
        return category in ("Cc", "Cs", "Zl", "Zp") or (category == "Cf" and hidden)

    acting = [*filter(acts, map(chr, range(sys.maxunicode))), "\u200e", "\u061c"]
    assert [one for one in acting if not plain(f"a{one}").isascii() or one in plain(one)] == []


@pytest.mark.parametrize(
    "text", ["Größe\xa0é", "数据\u3000库", "שלום", "می\u200cشود", "👩\u200d💻❤️"]
)
def test_ordinary_text_is_left_as_it_is(text):
    assert plain(text) == text
