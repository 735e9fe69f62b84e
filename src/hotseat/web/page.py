"""The HTML around the views, and a plan as one file that needs nothing else."""

import hashlib
import html
import json
import re
from base64 import b64encode
from functools import cache
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from hotseat.engine.files import write_private
from hotseat.engine.results.plans import DrawnPlan

NOTHING_ELSE = (
    "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; "
    "require-trusted-types-for 'script'"
)
"""The part of the content security policy that both kinds of page have."""
STYLES = tuple(
    f"{name}.css"
    for name in (
        "style",
        "controls",
        "parts",
        "map",
        "racks",
        "views",
        "groups",
        "cloud",
        "operations",
    )
)
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w.]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|const|class) (\w+))", re.MULTILINE)


@cache
def assets() -> dict[str, str]:
    folder = files(__package__).joinpath("assets")
    return {file.name: file.read_text("utf-8") for file in folder.iterdir()}


def document(title: str, head: str, body: str = "") -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'{head}\n<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<link rel="icon" href="data:image/svg+xml,{quote(assets()["icon.svg"])}">\n'
        f"<title>{html.escape(title)}</title>\n</head>\n"
        f"<body>\n<noscript>This page is drawn by JavaScript.</noscript>\n{body}</body>\n</html>\n"
    )


def plan_page(plan: DrawnPlan) -> str:
    style, script = "".join(assets()[name] for name in STYLES), _joined("report.js")
    policy = f"script-src {_hash(script)}; style-src {_hash(style)}; {NOTHING_ELSE}"
    # Without a "<", no text can end the element or begin a comment in it.
    data = json.dumps(plan, separators=(",", ":")).replace("<", "\\u003c")
    return document(
        f"Plan for {plan['stack']}",
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n<style>{style}</style>',
        f'<script type="application/json" id="plan">{data}</script>\n'
        f'<script type="module">{script}</script>\n',
    )


def save_plan_page(plan: DrawnPlan, file: Path) -> None:
    write_private(file, plan_page(plan))


def _joined(entry: str) -> str:
    """A module and all that it imports as one script, each in a scope of its own."""
    scopes: dict[str, str] = {}

    def add(name: str) -> None:
        source = assets()[name]
        for _, needed in _IMPORT.findall(source):
            if needed not in scopes:
                add(needed)
        exports = ", ".join(exported for _, exported in _EXPORT.findall(source))
        body = _EXPORT.sub(r"\1", _IMPORT.sub(r'const \1 = modules["\2"];', source))
        scopes[name] = f'modules["{name}"] = (() => {{\n{body}return {{ {exports} }};\n}})();\n'

    add(entry)
    return "const modules = {};\n" + "".join(scopes.values())


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
