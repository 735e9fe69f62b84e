"""Valet's API: named groups, and plans for servers that someone else boots."""

from hotseat.api.valet import groups, plans

routes = [*groups.routes, *plans.routes]
