"""The pages of the browser views. They hold no data, and ask /hotseat/v1 for it."""

from starlette.routing import BaseRoute

routes: list[BaseRoute] = []
