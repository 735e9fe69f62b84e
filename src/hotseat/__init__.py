"""Run OpenStack Heat templates unchanged, and place the whole stack before building it.

The names here are the public API, which docs/python.md describes. All else is private. Each is
imported when it is first used, so that a plug-in does not load the engine.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "diagnostics": ("CannotProceed", "InvalidInput"),
    "engine.stacks.submit": ("apply",),
    "engine.stacks.actions": ("delete",),
    "engine.files": ("load",),
    "engine.stacks.plan": ("Proposal", "Refused", "plan_stack"),
    "engine.trial": ("place",),
    "engine.home": ("Workspace",),
    "clouds.interface": ("CloudError",),
    "clouds.kind_spec": ("KindSpec",),
    "clouds.kinds": ("Kind",),
    "resources.base": ("Effect", "ResourceType"),
    "resources.cloud_resource": ("CloudResource",),
    "resources.step": ("ResourceFailed", "Step"),
    "template.constraints": ("AllowedPattern", "AllowedValues", "Length", "Range"),
    "template.schema": (
        *("ANY", "BOOLEAN", "INTEGER", "LIST", "MAP", "NUMBER", "STRING"),
        *("Attribute", "Finding", "Property"),
    ),
    "template.values": ("is_known",),
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_HOME_OF[name]}")
    # Of the kinds of workspace, a program can open only that of a home.
    return getattr(module, "HomeWorkspace" if name == "Workspace" else name)
