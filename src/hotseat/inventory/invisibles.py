"""Text as a person sees it. Web pages and spreadsheets leave characters in it that do not show."""

import re

_SPACES = re.compile("[\xa0\u1680\u2000-\u200a\u202f\u205f\u2800\u3000\u3164]")
_NO_WIDTH = re.compile(
    "[\xad\u034f\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff]"
)
# Between the letters of some scripts, a joiner is part of the spelling.
_STRAY_JOINERS = re.compile(
    "(?<![^\0-\x7f])[\u200c\u200d]+|[\u200c\u200d](?![^\0-\x7f])",
)
_HYPHENS = re.compile("[\u2010\u2011]")
CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def as_seen(text: str) -> str:
    """Every line stays where it is."""
    if text.isascii():
        return text
    text = _SPACES.sub(" ", _NO_WIDTH.sub("", text))
    return _HYPHENS.sub("-", _STRAY_JOINERS.sub("", text))
