"""Spares this process costs that prove nothing. A command in a process of its own pays them."""

import asyncio


class ShortSleeps:
    """`asyncio` for uvicorn's server, which otherwise sleeps up to 0.2 s at every stop."""

    def __getattr__(self, name):
        return getattr(asyncio, name)

    def sleep(self, seconds):
        return asyncio.sleep(seconds / 10)
