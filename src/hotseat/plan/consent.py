"""What an accepted plan showed as going. Its operation destroys nothing beyond that."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Consent:
    """Each set holds the tokens of records."""

    delete: frozenset[str] = frozenset()
    """Deleted or replaced, for sure or perhaps."""
    forget: frozenset[str] = frozenset()
    """Called missing. Such an object is never sent a delete, since it may be there after all."""
    interrupt: frozenset[str] = frozenset()
    """Changed in a way that may write over a disk, as a rebuild does."""
