"""The browser views: plain ES modules and style sheets, in assets/.

`page.plan_page` inlines them into one file. `routes` serves them, with no data, and they then
ask /hotseat/v1. Only `routes` needs the `server` extra, so it is imported when it is asked for.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hotseat.web.serving import routes

__all__ = ["routes"]


def __getattr__(name: str) -> Any:
    if name != "routes":
        raise AttributeError(name)
    from hotseat.web.serving import routes

    return routes
