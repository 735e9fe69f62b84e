"""Takes secrets out of the templates and files that a reader is shown."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any

from hotseat.api.http.masking import MASK
from hotseat.diagnostics import Problems
from hotseat.engine.views.scopes import StackTree, environment_of, hidden_anywhere
from hotseat.plan.goal import Goal
from hotseat.template.declarations import is_hidden
from hotseat.template.document import load_document
from hotseat.template.positions import plain
from hotseat.template.secrecy import is_distinct, redact, texts

_SECTIONS, _DEFAULTS = ("parameters", "Parameters"), ("default", "Default")


def secrets_in(tree: StackTree, goal: Goal, more: Iterable[str] = ()) -> set[str]:
    """Those of the stack as it stands, and of this goal, which may be an earlier one."""
    environment, hidden = environment_of(goal), hidden_anywhere(goal)
    given = [environment.parameter_defaults.get(name) for name in hidden]
    for name in tree.stack.hidden_parameters:
        given += [environment.parameters.get(name), goal.parameters.get(name)]
    return {*tree.view.secrets.known, *filter(is_distinct, texts(given)), *more}


def without_secrets(document: Any, secrets: Collection[str]) -> Any:
    """Any JSON value. Wherever it holds a template, even as text, hidden defaults are masked."""
    if isinstance(document, list):
        return [without_secrets(item, secrets) for item in document]
    if isinstance(document, dict):
        shown = _without_defaults(document)
        return {key: without_secrets(item, secrets) for key, item in shown.items()}
    if isinstance(document, str):
        return redact(_text_without_defaults(document), secrets, MASK)
    return MASK if document is not None and str(document) in secrets else document


def _without_defaults(document: dict[str, Any]) -> dict[str, Any]:
    def declaration(node: Any) -> Any:
        if not isinstance(node, dict) or not is_hidden(node):
            return node
        return node | {key: MASK for key in _DEFAULTS if node.get(key) is not None}

    return document | {
        key: {name: declaration(node) for name, node in document[key].items()}
        for key in _SECTIONS
        if isinstance(document.get(key), dict)
    }


def _text_without_defaults(text: str) -> str:
    """YAML has too many ways to write a value for it to be cut out, so the file is written anew."""
    if not re.search("hidden|NoEcho", text):
        return text
    document = plain(load_document(text, "", Problems()))
    if not isinstance(document, dict) or (shown := without_secrets(document, ())) == document:
        return text
    return json.dumps(shown, indent=1, ensure_ascii=False)
