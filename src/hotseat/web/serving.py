"""The live page and its assets. They hold no data, so anybody may have them."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from hotseat.web.page import NOTHING_ELSE, STYLES, assets, document

_TYPES = {"js": "text/javascript", "css": "text/css"}
_OWN = "script-src 'self'; style-src 'self'; connect-src 'self'; frame-ancestors 'none'"
_HEADERS = {
    "Content-Security-Policy": f"{_OWN}; {NOTHING_ELSE}",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


async def live_page(request: Request) -> Response:
    head = "".join(f'<link rel="stylesheet" href="/ui/{name}">\n' for name in STYLES)
    head += '<script type="module" src="/ui/app.js"></script>'
    return Response(document("hotseat", head), headers=_HEADERS, media_type="text/html")


async def asset(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in assets() or not (kind := _TYPES.get(name.rpartition(".")[2])):
        raise HTTPException(404)
    return Response(assets()[name], headers=_HEADERS, media_type=kind)


routes: list[BaseRoute] = [Route("/ui", live_page), Route("/ui/{name}", asset)]
