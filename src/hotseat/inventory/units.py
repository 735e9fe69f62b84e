"""The units in which an inventory's numbers may be written, and what each is worth."""

import re
from dataclasses import dataclass
from fractions import Fraction

_PREFIXES = "kmgtp"
_SIZE = re.compile(rf"([{_PREFIXES}])(i?)[bo]?")  # Octets are bytes.
_SPELT_OUT = re.compile(r"(?:([kmgtp])(?:ilo|ega|iga|era|eta|[ie]b(i))|([kmgtp]))bytes?")
_WITH_UNIT = re.compile(r"([-+]?[\d.,][\d.,'\u2019_ ]{0,40}?) ?([^\W\d_]\D{0,20})")
_COUNTS = ("count", "number", "qty", "pcs", "#")
_CPUS = re.compile(r"[vp]?(cpu|core|thread)s?")
_CPU_KEYS = ("vcpus", "PCPU", "shared", "dedicated", "cores", "threads")


@dataclass(frozen=True, slots=True)
class Size:
    """What OpenStack counts a key in. Its MB and GB are powers of 1,024."""

    unit: str
    is_memory: bool


PAGE = Size("KB", is_memory=True)
_MEMORY, _DISK = Size("MB", is_memory=True), Size("GB", is_memory=False)
_SIZES = dict.fromkeys(("ram_mb", "swap_mb", "ram", "min_ram"), _MEMORY) | dict.fromkeys(
    ("disk_gb", "ephemeral_gb", "gigabytes", "min_disk", "size"), _DISK
)


class BadUnit(Exception):
    def __init__(self, cause: str, hint: str | None = None) -> None:
        self.cause, self.hint = cause, hint


def size_of(key: object) -> Size | None:
    return _SIZES.get(str(key))


def split_unit(text: str) -> tuple[str, str | None]:
    """`64 GB` as its number and its unit. Anything else is given back whole."""
    match = _WITH_UNIT.fullmatch(text.strip())
    return (match[1].strip(), match[2]) if match else (text, None)


def is_size(unit: str) -> bool:
    return _power(unit) is not None


def is_count(unit: str, key: object) -> bool:
    return unit.lower() in _COUNTS or (key in _CPU_KEYS and bool(_CPUS.fullmatch(unit.lower())))


def worth(unit: str, key: object) -> Fraction:
    """How many of the key's own units one `unit` is. Raises BadUnit."""
    if size := size_of(key):
        return in_size(unit, size)
    if not is_count(unit, key):
        raise BadUnit(f"it is a count, and has no unit {unit!r}")
    return Fraction(1)


def in_size(unit: str, size: Size) -> Fraction:
    """Raises BadUnit."""
    given, own = _power(unit), _power(size.unit)
    if given is None or own is None:
        raise BadUnit(f"{unit!r} is no unit of size", "use MB, GB, MiB, GiB or TiB")
    steps, is_binary = given[0] - own[0], given[1]
    # Memory is always counted in powers of 1,024. Disks are sold in powers of 1,000.
    if steps and not (is_binary or size.is_memory):
        larger, smaller = (unit, size.unit) if steps > 0 else (size.unit, unit)
        either = " or ".join(f"{base ** abs(steps):,}" for base in (1000, 1024))
        binary = f"{_PREFIXES[given[0] - 1].upper()}iB"
        raise BadUnit(
            f"it is ambiguous, since a {larger} of disk may be {either} {smaller}",
            f"give it in {size.unit}, or in {binary} if that is meant",
        )
    return Fraction(1024) ** steps


def _power(unit: str) -> tuple[int, bool] | None:
    """Its place among the prefixes, and whether it is a power of 1,024 beyond doubt."""
    word = unit.lower()
    if word in ("b", "byte", "bytes"):
        return 0, True
    if spelt := _SPELT_OUT.fullmatch(word):
        word = "".join(spelt.groups(""))
    match = _SIZE.fullmatch(word)
    return (_PREFIXES.index(match[1]) + 1, bool(match[2])) if match else None
