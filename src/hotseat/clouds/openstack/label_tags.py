"""A label, written as tags that every service takes.

    hotseat-stack:shop-5f2a0c1d9e8b7a64
    hotseat-1of2:7c9e6679-7425-40de-944b-e07fc1f90ae7+0c5b6f
    hotseat-2of2:1e2d3a4b5c6d7e8f9012345678+web:0:server+

The first is what a search asks for. The others, joined, are the stack's id, the record's token,
the address and the part. They are in lower-case ASCII, since MySQL compares without regard to
case, and may hold no emoji.
"""

import re
from collections.abc import Iterable
from hashlib import blake2b
from urllib.parse import unquote

from hotseat.clouds.interface import Label

MOST_TAGS = 50
"""On one object, in Nova and in Neutron."""

_PIECE = 45
"""With its prefix, the 60 characters that Nova and older Neutrons allow."""
_TAG = re.compile(r"hotseat-(?:stack|volume|(\d+)of(\d+)):(.*)")
_UNSAFE = re.compile(r"[^a-z0-9_./-]")


def stack_tag(name: str) -> str:
    """The digest tells names apart, and the rest is for whoever reads the tags."""
    digest = blake2b(name.encode(), digest_size=8).hexdigest()
    return f"hotseat-stack:{_UNSAFE.sub('_', name.lower())[:24]}-{digest}"


def tags_of(label: Label) -> list[str]:
    text = "+".join(map(_quoted, (label.stack_id, label.token, label.address, label.part)))
    pieces = [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)]
    numbered = (f"hotseat-{n}of{len(pieces)}:{piece}" for n, piece in enumerate(pieces, 1))
    return [stack_tag(label.stack_name), *numbered]


def is_of_label(tag: str) -> bool:
    return bool(_TAG.fullmatch(tag))


def others(tags: Iterable[str]) -> list[str]:
    return [tag for tag in tags if not is_of_label(tag)]


def label_in(tags: Iterable[str], stack_name: str) -> Label | None:
    """None unless they hold a whole label of a stack with this name."""
    own = {found[0]: found for found in map(_TAG.fullmatch, tags) if found}
    pieces = sorted((int(one[1]), int(one[2]), one[3]) for one in own.values() if one[1])
    is_whole = all(piece[:2] == (n, len(pieces)) for n, piece in enumerate(pieces, 1))
    fields = "".join(piece[2] for piece in pieces).split("+")
    if stack_tag(stack_name) not in own or not is_whole or len(fields) != 4:
        return None
    return Label(stack_name, *(unquote(field.replace(":", "/")) for field in fields))


def _quoted(text: str) -> str:
    """Nova takes no slash in a tag, so a colon stands for it."""
    escaped = _UNSAFE.sub(lambda found: "%" + found[0].encode(errors="replace").hex("%"), text)
    return escaped.replace("/", ":")
