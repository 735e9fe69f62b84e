"""The commands that the manual and the help show are real, and those that can run here do."""

import re
import shlex
import shutil
from itertools import takewhile

import click
import pytest

from hotseat.cli.main import hotseat as root
from support.commands import COMMANDS
from support.shared import REPOSITORY

pytestmark = pytest.mark.usefixtures("quick_polls")

PAGES = {
    str(page.relative_to(REPOSITORY)): page.read_text()
    for pattern in ("README.md", "docs/*.md", "examples/README.md")
    for page in sorted(REPOSITORY.glob(pattern))
}
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^ *(?:\$ )?(?:\w+=\S+ +)*hotseat +(.+)", re.MULTILINE)
_CLOUD = ["cloud init --inventory examples/hosts.yaml"]
_SHOP = [*_CLOUD, "up shop.yaml"]
RUN_AFTER = {
    "README.md": [],
    "examples/README.md": [],
    "docs/embedded-cloud.md": [],
    "docs/cells.md": [],
    "docs/templates.md": [],
    "docs/groups.md": _SHOP,
    "docs/placement.md": _SHOP,
}
"""What a page takes to be there. The others need a real cloud, a service or a stack of your own."""


def words_of(line):
    """Up to a comment, a pipe or a redirection."""
    return list(takewhile(lambda word: word not in ("|", ">", "&", "&&"), shlex.split(line, True)))


def commands_in(page):
    blocks = [text for kind, text in _BLOCK.findall(page) if kind in ("", "sh", "bash", "console")]
    return [
        words_of(line) for text in blocks for line in _COMMAND.findall(text.replace("\\\n", ""))
    ]


def named_by(words):
    """The command that the words begin with, and the rest of them."""
    command = root
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        command = command.get_command(click.Context(command), words[0])
        assert command, f"there is no command {words[0]}"
        words = words[1:]
    return command, words


def parse(words):
    command, rest = named_by(words)
    try:
        command.make_context(" ".join(words), rest)
    except click.BadParameter as error:
        if "does not exist" not in error.message:
            raise


@pytest.mark.parametrize("page", PAGES)
def test_a_page_shows_only_commands_and_flags_that_exist(page):
    for words in commands_in(PAGES[page]):
        parse(words)
    starts = "|".join(root.list_commands(click.Context(root)))
    mention = rf"hotseat ([a-z].*)|((?:{starts}) (?:.* )?--.*)"
    for span in re.findall(r"`([^`]+)`", _BLOCK.sub("", PAGES[page])):
        if found := re.fullmatch(mention, " ".join(span.replace("\\|", "|").split())):
            command, rest = named_by(words_of(found[1] or found[2]))
            known = {flag for one in command.params for flag in (*one.opts, *one.secondary_opts)}
            assert {word for word in rest if word.startswith("--")} <= known | {"--help"}, span


@pytest.mark.parametrize("name", COMMANDS)
def test_the_examples_in_a_commands_help_parse(name):
    for line in _COMMAND.findall(COMMANDS[name].help):
        parse(words_of(line))


@pytest.fixture
def clone(hotseat):
    """The examples, both where a clone has them and as the reader's own files."""
    for folder in (hotseat.folder, hotseat.folder / "examples"):
        shutil.copytree(REPOSITORY / "examples", folder, dirs_exist_ok=True)
    hotseat.write("production.yaml", "parameters: {release: '2.0'}")
    return hotseat


@pytest.mark.parametrize("page", RUN_AFTER)
def test_a_pages_commands_run_in_order(clone, page, monkeypatch):
    monkeypatch.setattr("hotseat.cli.render.screen.Screen.confirm", lambda *_, **__: None)
    shown = commands_in(PAGES[page])
    assert shown
    for words in [*map(shlex.split, RUN_AFTER[page]), *shown]:
        result = clone.run(*words)
        if words == ["up", "examples/kafka.yaml"]:
            assert result.status == 3
            assert f"$ hotseat up examples/kafka.yaml\n{result.stdout}```" in PAGES[page]
        else:
            assert result.status == 0, (words, result.stderr)


def test_the_tutorial_works_in_an_empty_folder_and_prints_what_it_shows(hotseat):
    page = PAGES["docs/tutorial.md"]
    blocks = _BLOCK.findall(page)
    files = [text for kind, text in blocks if kind == "yaml"]
    for name, text in zip(re.findall(r"Save this as `(.*?)`", page), files, strict=True):
        hotseat.write(name, text)
    sessions = "".join(text for kind, text in blocks if kind == "console")
    for command, *shown in (step.splitlines() for step in sessions.split("$ hotseat ")[1:]):
        assert set(shown) <= set(hotseat.run(*words_of(command)).stdout.splitlines()), command
