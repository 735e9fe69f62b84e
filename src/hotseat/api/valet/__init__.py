"""Valet's API."""

from hotseat.api.routing import Routes

routes = Routes("/valet/v1")
