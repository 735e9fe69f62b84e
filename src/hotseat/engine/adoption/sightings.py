"""Reads off what stands where a template has a stand-in."""

from collections.abc import Iterable, Iterator

from hotseat.template.values import Value
from hotseat.template.withheld import stand_ins


def sightings(pairs: Iterable[tuple[Value, Value]]) -> dict[str, list[str]]:
    """Each pair is what the template gives, and what is shown. The result is by stand-in."""
    seen: dict[str, set[str]] = {}
    for ours, theirs in pairs:
        for sought, text in _compare(ours, theirs):
            seen.setdefault(sought, set()).add(text)
    return {sought: sorted(texts) for sought, texts in seen.items()}


def _compare(ours: Value, theirs: Value) -> Iterator[tuple[str, str]]:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in ours.keys() & theirs.keys():
            yield from _compare(ours[key], theirs[key])
    elif isinstance(ours, str) and isinstance(theirs, str):
        yield from ((ours, theirs) for sought in stand_ins(ours) if sought == ours)
        for line in ours.splitlines():
            if len(sought := stand_ins(line)) == 1:
                yield from _in_lines(line, min(sought), theirs)


def _in_lines(line: str, sought: str, theirs: str) -> Iterator[tuple[str, str]]:
    """The text around it on its line says where it stands."""
    before, _, after = line.partition(sought)
    for other in theirs.splitlines() if (before + after).strip() and sought not in after else ():
        if other.startswith(before) and other.removeprefix(before).endswith(after):
            yield sought, other.removeprefix(before).removesuffix(after)
