"""Keeps a server's rules on a cloud whose own scheduler chooses the hosts."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hotseat.engine.step import EngineStep
from hotseat.engine.workshop import Workshop
from hotseat.plan.graph import Node
from hotseat.plan.planner import Plan


@asynccontextmanager
async def seating(shop: Workshop, plan: Plan, node: Node, step: EngineStep) -> AsyncIterator[None]:
    """Surrounds the creation or update of a server."""
    yield


async def tidy(shop: Workshop) -> None:
    """Ends an operation."""
