"""A stack keeps the limits under which its goal was accepted, whichever process works on it."""

from dataclasses import asdict

from hotseat.budget import Budget
from hotseat.store.model import Stack

_BUDGET = "budget"


def keep_budget(stack: Stack, budget: Budget) -> None:
    """But for the CPU: an operation takes as long as it must, and only gives way to others."""
    usual, kept = asdict(Budget()), asdict(budget) | {"cpu_seconds": Budget().cpu_seconds}
    stack.notes[_BUDGET] = {name: limit for name, limit in kept.items() if limit != usual[name]}


def budget_of(stack: Stack) -> Budget:
    return Budget(**stack.notes.get(_BUDGET, {}))
