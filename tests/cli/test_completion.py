import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.shell_completion import ShellComplete

from hotseat.cli.main import hotseat as root
from support.harness import hosts
from support.stacks import eventually, probe, scaling_group, stack

NEED_QUOTES = [f"wa{odd}x" for odd in (*" \t\n'\"\\*?[{,:=@~!#;&|<\u202e\xa0", "$(id)", "`id`")]


@pytest.fixture
def shop(hotseat):
    hotseat.cloud(hosts(2, 1))
    others = dict.fromkeys([*NEED_QUOTES, "warden", "größe", "--yes"], probe())
    outputs = dict.fromkeys([*NEED_QUOTES, "url"], "x")
    hotseat.up(stack(outputs, web=scaling_group(probe(), 2), **others), stack="shop")
    return hotseat


def offered(line):
    *words, begun = line.split(" ")
    return [
        one.value for one in ShellComplete(root, {}, "hotseat", "").get_completions(words, begun)
    ]


def test_stacks_and_what_is_in_them_are_offered(shop):
    expected = {
        "sc": ["scale"],
        "cloud f": ["fail"],
        "up --ex": ["--existing"],
        "up --stack ": ["shop"],
        "down s": ["shop"],
        "events shop web/": ["web/0", "web/1"],
        "explain shop wa": ["warden"],
        "explain shop ": ["größe", "warden", "web", "web/0", "web/1"],
        "scale shop w": ["web"],
        "outputs shop ": ["url"],
        "evacuate r1h1 r2": ["r2", "r2h1"],
        "what-if --lose a": ["az1"],
        "evacuate --cloud production r": [],
        "explain nobody ": [],
    }
    assert {line: offered(line) for line in expected} == expected


@pytest.mark.in_process("it is about the home")
def test_completion_makes_no_home_and_does_not_complain_of_a_damaged_one(hotseat):
    assert (offered("show "), hotseat.home.exists()) == ([], False)
    hotseat.write(".home/store.sqlite", "not a database" * 100)
    assert offered("show ") == []


SHELLS = {
    "bash": ("bash --norc", 'eval "$(hotseat completion bash)"'),
    "zsh": ("zsh -f", 'autoload compinit; compinit -uD; eval "$(hotseat completion zsh)"'),
    "fish": ("fish --no-config", "hotseat completion fish | source"),
}


@pytest.mark.system
@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key_completes_in_a_real_shell(shop, shell):
    if not (shutil.which(shell) and shutil.which("tmux")):
        pytest.skip(f"it needs {shell} and tmux; see .ci/checks/shells")
    program, setup = SHELLS[shell]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "HOME": str(shop.folder), "SHELL": "/bin/sh"}
    environment["LC_ALL"] = "C.UTF-8"

    def tmux(*words):
        command = ["tmux", "-S", "tmux.socket", "-f", os.devnull, *words]
        return subprocess.check_output(command, env=environment, text=True)

    def type_until(shown, *keys):
        tmux("send-keys", *keys)
        eventually(lambda: shown in tmux("capture-pane", "-p"), 120)

    tmux("new-session", "-d", "-x", "200", program)
    try:
        type_until("all set", f"{setup}; printf 'all %s\\n' set", "Enter")
        type_until("hotseat explain", "hotseat expl", "Tab")
        type_until("hotseat explain shop", "s", "Tab")
        type_until("hotseat explain shop warden", "wa", "Tab")
        type_until("hotseat explain shop größe", "C-w", "g", "Tab")
        type_until("hotseat up shop.yaml", "C-u", "hotseat up sho", "Tab")
        shop.write("odd $(touch ran) `touch ran`,*:'.yaml", stack(one=probe()))
        type_until(".yaml", "C-u", "C-l", "clear; hotseat validate od", "Tab")
        type_until("is valid: 1 resource", "Enter")
        assert not (shop.folder / "ran").exists()
    finally:
        tmux("kill-server")
