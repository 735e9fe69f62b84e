"""Resource types by name. A type's module is imported only when a template uses it."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from hotseat import resources
from hotseat.resources.base import ResourceType

PLUGIN_GROUP = "hotseat.resource_types"


@cache
def _built_in() -> Mapping[str, str]:
    """Each service's folder lists its types as `TYPES = {name: "module:Class"}`."""
    found = {}
    for folder in iter_modules(resources.__path__, f"{resources.__name__}."):
        if folder.ispkg:
            for name, target in import_module(folder.name).TYPES.items():
                found[name] = f"{folder.name}.{target}"
    return found


@cache
def _plug_ins() -> Mapping[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=PLUGIN_GROUP)}


@cache
def find_type(name: str) -> ResourceType | None:
    target = _built_in().get(name) or _plug_ins().get(name)
    if target is None:
        return None
    module, _, class_name = target.partition(":")
    instance: ResourceType = getattr(import_module(module), class_name)()
    return instance


def is_plug_in(name: str) -> bool:
    return name not in _built_in() and "::" in name


def type_names() -> list[str]:
    return sorted({*_built_in(), *_plug_ins()})
