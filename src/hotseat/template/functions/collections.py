"""The functions that work on lists and maps."""

import itertools
import math
from collections.abc import Hashable, Iterable, Sequence

from hotseat.template import limits, tally
from hotseat.template.functions.base import (
    Caller,
    Misuse,
    can_compare,
    expect,
    expect_count,
    expect_keys,
    is_call,
    limit_characters,
    limit_values,
)
from hotseat.template.scalars import as_key
from hotseat.template.values import UNKNOWN, Unknown, Value, extent, kind_of
from hotseat.template.versions import NEWTON, PIKE, Version


def _hashable(value: Value) -> Hashable:
    """Equal where the values are, so `1`, `1.0` and `true` are one, as in Heat."""
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def concat(arguments: Value, caller: Caller) -> Value:
    expect(arguments, list, "the arguments")
    for items in arguments:
        expect(items, (list, type(None)), "each argument")
    if any(isinstance(items, Unknown) for items in arguments):
        return UNKNOWN
    limit_values(sum(len(items or ()) for items in arguments))
    return [item for items in arguments for item in items or ()]


def concat_unique(arguments: Value, caller: Caller) -> Value:
    items = concat(arguments, caller)
    if not can_compare(items):
        return UNKNOWN
    first: dict[Hashable, Value] = {}
    for item in items:
        first.setdefault(_hashable(item), item)
    return list(first.values())


def contains(arguments: Value, caller: Caller) -> Value:
    wanted, among = arguments
    expect(among, (list, str), "the second argument")
    if isinstance(among, str):
        expect(wanted, str, "what is looked for in text")
        return UNKNOWN if isinstance(wanted, Unknown) else wanted in among
    if isinstance(among, Unknown) or not can_compare(wanted):
        return UNKNOWN
    return wanted in among or (False if can_compare(among) else UNKNOWN)


def equals(arguments: Value, caller: Caller) -> Value:
    return arguments[0] == arguments[1] if can_compare(arguments) else UNKNOWN


def filter_out(arguments: Value, caller: Caller) -> Value:
    unwanted, items = arguments
    if not items:
        return items
    expect(items, list, "what is filtered")
    if not unwanted:
        return items
    expect(unwanted, list, "the values to remove")
    if isinstance(items, Unknown) or isinstance(unwanted, Unknown) or not can_compare(arguments):
        return UNKNOWN
    removed = set(map(_hashable, unwanted))
    return [item for item in items if _hashable(item) not in removed]


def merge(arguments: Value, caller: Caller) -> Value:
    if arguments == "":  # What get_param gives for a path that misses.
        return {}
    expect(arguments, list, "the arguments")
    for entries in arguments:
        expect(entries, (dict, type(None)), "each argument")
    if any(isinstance(entries, Unknown) for entries in arguments):
        return UNKNOWN
    return {key: value for entries in arguments for key, value in (entries or {}).items()}


def replace_in_map(arguments: Value, caller: Caller) -> Value:
    expect_count(arguments, 2, 2)
    for argument in arguments:
        expect(argument, (dict, type(None)), "each argument")
    entries, rules = (argument or {} for argument in arguments)
    if isinstance(entries, Unknown) or isinstance(rules, Unknown):
        return UNKNOWN
    if strange := rules.keys() - {"keys", "values"}:
        raise Misuse(f"only 'keys' and 'values' can be replaced, not {min(strange)!r}")
    for name, rule in rules.items():
        expect(rule, (dict, type(None)), repr(name))
    keys, values = rules.get("keys") or {}, rules.get("values") or {}
    if isinstance(keys, Unknown) or isinstance(values, Unknown):
        return UNKNOWN
    result: dict[str, Value] = {}
    for key, value in entries.items():
        renamed = keys.get(key)
        if isinstance(renamed, Unknown):
            return UNKNOWN
        if isinstance(renamed, dict | list):
            raise Misuse(f"the new key for {key!r} cannot be {kind_of(renamed)}")
        renamed = key if renamed is None else as_key(renamed)
        if renamed != key and (renamed in entries or renamed in result):
            raise Misuse(f"the new key for {key!r} is in the map already")
        if isinstance(value, str):
            value = values.get(value, value)
        elif values and isinstance(value, Unknown) and not can_compare(value):
            value = UNKNOWN
        result[renamed] = value
    return result


def repeat_shape(arguments: Value, version: Version) -> None:
    expect_keys(arguments, "for_each", "template")
    if not is_call(arguments["for_each"]):
        expect(arguments["for_each"], dict, "'for_each'")
    if version.since(PIKE) and not isinstance(arguments.get("permutations", True), bool):
        raise Misuse("'permutations' must be written as true or false")


def repeat(arguments: Value, caller: Caller) -> Value:
    for_each, template = arguments["for_each"], arguments["template"]
    expect(for_each, dict, "'for_each'")
    if isinstance(for_each, Unknown):
        return UNKNOWN
    if not for_each:
        raise Misuse("'for_each' is empty")
    allowed = (list, dict, type(None)) if caller.version.since(NEWTON) else (list, type(None))
    for placeholder, items in for_each.items():
        expect(items, allowed, f"the value for {placeholder!r}")
    if any(isinstance(items, Unknown) for items in for_each.values()):
        return UNKNOWN
    lists = [list(items or ()) for items in for_each.values()]
    rounds: Iterable[tuple[Value, ...]]
    if arguments.get("permutations", True) or not caller.version.since(PIKE):
        count, rounds = math.prod(map(len, lists)), itertools.product(*lists)
    else:
        if any(isinstance(items, dict) for items in for_each.values()):
            raise Misuse("without permutations, it repeats over lists only")
        if len({len(items) for items in for_each.values() if items is not None}) > 1:
            raise Misuse("without permutations, the lists must be equally long")
        count, rounds = min(map(len, lists)), zip(*lists, strict=False)
    limit_values(values := count * extent(template, limits.RESULT_VALUES)[0])
    tally.count_made(values * 100)
    filler = _Filler()
    return [filler.fill(template, list(zip(for_each, items, strict=True))) for items in rounds]


class _Filler:
    """Puts the items of one round of `repeat` in its template, and keeps count of the text."""

    def __init__(self) -> None:
        self.characters = 0

    def fill(self, template: Value, items: Sequence[tuple[str, Value]]) -> Value:
        if isinstance(template, str):
            return self._fill_text(template, items)
        if isinstance(template, list):
            return [self.fill(part, items) for part in template]
        if isinstance(template, dict):
            filled = {self.fill(k, items): self.fill(v, items) for k, v in template.items()}
            return UNKNOWN if any(isinstance(key, Unknown) for key in filled) else filled
        return template

    def _fill_text(self, text: str, items: Sequence[tuple[str, Value]]) -> str | Unknown:
        # One placeholder after the other, so a later one is also found in an earlier one's item.
        for placeholder, item in items:
            expect(item, str, f"each item for {placeholder!r}")
            if found := text.count(placeholder):
                if isinstance(item, Unknown):
                    return item if text == placeholder else UNKNOWN
                self.characters += found * len(item)
                limit_characters(self.characters)
                text = text.replace(placeholder, item)
        return text
