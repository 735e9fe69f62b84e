"""Heat's v1 API."""

from hotseat.api.routing import Routes

routes = Routes("/v1")
