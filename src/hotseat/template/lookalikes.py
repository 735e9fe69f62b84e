"""Maps that were probably meant as function calls, and that Heat silently takes as data."""

from functools import lru_cache

from hotseat.template.functions import FUNCTIONS
from hotseat.template.values import Value
from hotseat.template.versions import INTRODUCED, Version

SUSPECTS = frozenset(name for name in FUNCTIONS if "_" in name or "::" in name)
"""The names that nobody would choose as a key of their own data."""

_TAKE_A_MAP = ("repeat", "yaql")
_OTHER_NAMES = {
    "get_attribute": "get_attr",
    "get_parameter": "get_param",
    "get_res": "get_resource",
    "str_join": "list_join",
    "list_split": "str_split",
    "string_replace": "str_replace",
    "list_merge": "list_concat",
}


def lookalike(key: str, argument: Value, version: Version) -> tuple[str, str | None] | None:
    """A warning and a hint, if a map with this one key looks like a call."""
    if key not in FUNCTIONS:
        if meant := _misspelling_of(key, version):
            if meant in SUSPECTS or isinstance(argument, dict | list):
                return f"{key!r} is no function, so this is plain data", f"did you mean {meant!r}?"
        elif key.startswith("Fn::"):
            return f"{key} is no function that Heat has, so this is plain data", None
        return None
    if key not in SUSPECTS and not isinstance(argument, dict if key in _TAKE_A_MAP else list):
        return None
    if key in version.condition_functions:
        hint = "wrap it in an if, to get true or false"
        return f"{key} works only in a condition, so here it is plain data", hint
    if version.is_hot and key in INTRODUCED:
        hint = f"it needs heat_template_version {INTRODUCED[key]} or later"
        return f"{key} is newer than this template's version, so this is plain data", hint
    if key in SUSPECTS:
        return f"{key} is no function in this template's format, so this is plain data", None
    return None


def is_plain_key(key: str, version: Version) -> bool:
    """Whether it looks like no function, whatever its value."""
    return not (key in FUNCTIONS or key.startswith("Fn::") or _misspelling_of(key, version))


def sibling_of_function(key: str, version: Version) -> tuple[str, str] | None:
    if key in SUSPECTS and key in version.functions:
        hint = "a function must be the only key of its map; check the indentation"
        return f"{key} has other keys beside it, so this is plain data", hint
    return None


@lru_cache(maxsize=4096)
def _misspelling_of(key: str, version: Version) -> str | None:
    usable = version.functions - version.removed
    if _OTHER_NAMES.get(key) in usable:
        return _OTHER_NAMES[key]
    word = _letters(key)
    for name in sorted(usable):
        letters = _letters(name)
        if word == letters and (name in SUSPECTS or name == "Ref"):
            return name
        if (name in SUSPECTS or name in _TAKE_A_MAP) and _one_slip_apart(word, letters):
            return name
    return None


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def _one_slip_apart(a: str, b: str) -> bool:
    """At most one letter added, dropped or changed, or two neighbours swapped."""
    if abs(len(a) - len(b)) > 1:
        return False
    same = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), len(a))
    a, b = a[same:], b[same:]
    return a[1:] in (b, b[1:]) or a == b[1:] or not a or a == b[1::-1] + b[2:]
