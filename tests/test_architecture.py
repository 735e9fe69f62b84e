"""What docs/architecture.md says that import-linter cannot hold."""

import ast
import re
from pathlib import Path

import hotseat
from support.shared import REPOSITORY

SOURCE = Path(hotseat.__file__).parent


def trees(*packages):
    files = (file for package in packages for file in (SOURCE / package).rglob("*.py"))
    return [node for file in files for node in ast.walk(ast.parse(file.read_text()))]


def test_nothing_that_a_front_calls_in_the_engine_gives_an_untyped_dict():
    in_fronts = trees("cli", "api", "web")
    imported = {
        alias.name
        for node in in_fronts
        if isinstance(node, ast.ImportFrom) and node.module.startswith("hotseat.engine")
        for alias in node.names
    }
    named = imported | {node.attr for node in in_fronts if isinstance(node, ast.Attribute)}
    untyped = {
        node.name
        for node in trees("engine")
        if isinstance(node, ast.FunctionDef) and "dict[str, Any]" in ast.unparse(node.returns)
    }
    # A front reads the field of this name in a record, and never calls the method.
    assert untyped & named <= {"attributes"}


def test_every_file_that_the_page_names_exists():
    page = (REPOSITORY / "docs" / "architecture.md").read_text()
    files = [
        f"/{file.as_posix()}" for top in (SOURCE, REPOSITORY / "tests") for file in top.rglob("*")
    ]
    for name in re.findall(r"[\w/]+\.(?:py|js)\b", page):
        assert any(file.endswith(f"/{name}") for file in files), name
