"""Finds secrets in values and messages, and follows them through a template's functions.

A secret is known by its texts: its scalars, as `str` writes them. Whatever reads a secret keeps
those texts beside its value, so the secret is found again under any name and at any depth.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from hotseat.template.values import Unknown, Value, is_known

HIDDEN = "(hidden)"
_SHORTEST = 3
_SHORTEST_INSIDE_A_WORD = 8
_SHORTEST_LINE = 20
_NUMERIC = re.compile(r"[\d.:/]+")
_PLACE = "\0\1"
"""Stands for the mask at first, in which a secret such as "hidden" would be found."""
_QUOTED = 57
"""How much of a long value `shown` puts into a message."""


def scalars(value: Value, *, keys: bool = False) -> Iterator[Value]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += [*item.values(), *(filter(is_distinct, map(str, item)) if keys else ())]
        elif isinstance(item, list | tuple):
            pending += item
        elif item is not None:
            yield item


def texts(value: Value, *, keys: bool = False) -> set[str]:
    return {str(one) for one in scalars(value, keys=keys) if not isinstance(one, Unknown)} - {""}


def is_distinct(secret: str) -> bool:
    """Whether it can be told inside other text. `7` and `True` are found only as whole values."""
    return len(secret) >= _SHORTEST and secret not in ("True", "False")


@lru_cache(maxsize=16384)
def _spellings(secret: str) -> frozenset[str]:
    """As messages and clouds give it back: quoted, cut short, or a line of it."""
    if not is_distinct(secret):
        return frozenset()
    lines = [line for line in map(str.strip, secret.splitlines()) if len(line) >= _SHORTEST_LINE]
    quoted = [repr(secret)[1:-1], repr(secret[:_QUOTED])[1:-1], json.dumps(secret)[1:-1]]
    return frozenset((secret, *quoted, *lines))


def _without(text: str, spellings: Iterable[str], mask: str) -> str:
    edited = text
    for spelling in sorted(filter(text.__contains__, spellings), key=len, reverse=True):
        if len(spelling) >= _SHORTEST_INSIDE_A_WORD and not _NUMERIC.fullmatch(spelling):
            edited = edited.replace(spelling, _PLACE)
        else:  # It would turn up by chance inside ids, words and other addresses.
            alone = rf"(?<![^\W_])(?<!\d\.){re.escape(spelling)}(?![^\W_])(?!\.\d)"
            edited = re.sub(alone, _PLACE, edited)
    return text if edited == text else edited.replace(_PLACE, mask)


def redact(message: str, secrets: Iterable[str], mask: str = HIDDEN) -> str:
    return _without(message, (one for secret in secrets for one in _spellings(secret)), mask)


def found_in(value: Value, secrets: Collection[str]) -> set[str]:
    """Those of the secrets that are somewhere in the value."""
    if not secrets or not (whole := texts(value, keys=True)):
        return set()
    joined = "\0".join(whole)
    likely = {secret for secret in secrets for one in _spellings(secret) if one in joined}
    inside = {secret for secret in likely - whole if redact(joined, [secret], "") != joined}
    return whole.intersection(secrets) | inside


def derived(secrets: Collection[str], given: Value, result: Value) -> set[str]:
    """The secrets in `result`, which was worked out from `given` and the secrets in that.

    One that cannot be found any more was left out or changed, and then all new text counts.
    """
    if not secrets or not is_known(result):
        return set(secrets)
    kept = found_in(result, secrets)
    return kept if kept.issuperset(secrets) else kept | (texts(result) - texts(given))


def masked(value: Value, secrets: Collection[str], mask: str = HIDDEN) -> Value:
    """The value with each scalar that holds a secret masked, and all else as it is."""

    def inner(part: Value) -> Value:
        shown = masked(part, secrets, mask)
        # The keys of a map that is secret throughout may be secret too.
        return mask if isinstance(shown, dict) and texts(shown) == {mask} else shown

    if not found_in(value, secrets):
        return value
    if isinstance(value, dict):
        return {redact(str(key), secrets, mask): inner(part) for key, part in value.items()}
    return list(map(inner, value)) if isinstance(value, list) else mask


class Secrets:
    """All the secrets of one stack that have been met, and those that are being read."""

    def __init__(self) -> None:
        self.known: set[str] = set()
        """What no message may show."""
        self._spellings: set[str] = set()
        self.reads: list[str] = []
        """In the value that is being worked out. `""` stands for an empty or unknown one."""
        self.written: set[str] = set()
        """Given in clear to what takes a secret, and so secret wherever else they are written."""
        self.released: set[str] = set()
        """Secret until this plan, in which a resource is given them as plain values."""

    def keep(self, value: Value) -> None:
        self.learn(texts(value))

    def learn(self, secrets: Iterable[str]) -> None:
        for secret in filter(is_distinct, secrets):
            self.known.add(secret)
            self._spellings |= _spellings(secret)

    def read(self, secrets: Collection[str]) -> None:
        self.reads += secrets
        self.learn(secrets)

    def derive(self, start: int, given: Value, result: Value) -> None:
        """What has been read since `start` went into a function."""
        secrets = derived(set(self.reads[start:]), given, result)
        del self.reads[start:]
        self.read(secrets)

    def take(self) -> set[str]:
        """What has been read since the last time."""
        taken = set(self.reads)
        self.reads.clear()
        return taken

    def found_in(self, value: Value) -> set[str]:
        """Those of all that are known. Most values hold none, which is quick to tell."""
        joined = "\0".join(texts(value, keys=True))
        return found_in(value, self.known) if self.redact(joined) != joined else set()

    def redact(self, message: str) -> str:
        return _without(message, self._spellings, HIDDEN)
