"""hotseat's own API."""

from hotseat.api.routing import Routes

routes = Routes("/hotseat/v1")
