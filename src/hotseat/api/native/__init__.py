"""hotseat's own API, which the browser views use too. openapi.yaml describes it."""

from functools import cache
from importlib.resources import files
from typing import Any

from hotseat.api.http.request import Call
from hotseat.api.http.routing import Routes
from hotseat.api.native import cloud, plans, stacks
from hotseat.api.native.showing import PREFIX

routes = Routes(PREFIX)
routes += [*stacks.routes, *plans.routes, *cloud.routes]


@routes.on("GET", "/caller")
def show_caller(call: Call) -> dict[str, Any]:
    facts = {n: getattr(call.caller, n) for n in ("project", "user", "may_write", "is_admin")}
    return facts | {"cloud": call.service.settings.cloud}


@routes.on("GET", "/openapi.json")
def show_description(call: Call) -> Any:
    return _description()


@cache
def _description() -> Any:
    import yaml

    return yaml.safe_load(files(__package__).joinpath("openapi.yaml").read_text("utf-8"))
