"""The update in which Heat takes `Retain` for a stack's resources, and does nothing else.

Heat can be told to stop before it replaces or creates something. Nothing stops it from deleting
what an update leaves no place for, so an update that might is never sent.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any

from hotseat.address import Address
from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import Problems
from hotseat.template.document import load_document
from hotseat.template.paths import is_template_name
from hotseat.template.positions import plain

_DEEPEST = 8
_SIGNATURE = "hotseat-let-go-"
_SIZES = ("desired_capacity", "DesiredCapacity")
_POLICIES = {"resources": "deletion_policy", "Resources": "DeletionPolicy"}
"""By the name of a template's section, that of a resource's key."""
_OF_FREE_NAMES = ("parameters", "parameter_defaults", "outputs", "params", "metadata")
"""The keys of these maps never become a resource's properties."""

Document = dict[str, Any]


class CannotRetain(CloudError):
    """Heat would have changed something on the way. It could still abandon the stack."""


def resources_of(template: Any) -> Document:
    found = map(template.get, _POLICIES) if isinstance(template, dict) else ()
    return next((section for section in found if isinstance(section, dict)), {})


def is_retained(definition: Document) -> bool:
    return "Retain" in map(definition.get, _POLICIES.values())


def retain_all(template: Document) -> None:
    for section, key in _POLICIES.items():
        for definition in (template.get(section) or {}).values():
            definition[key] = "Retain"


def drop_sizes(template: Document, files: Mapping[str, str], environment: Document) -> Document:
    """Any update would take a scaling group back to the size that its template gives.

    Gives the files that have changed. Raises CannotRetain if a size may reach a group otherwise.
    """
    sized = {name: text for name, text in files.items() if any(key in text for key in _SIZES)}
    loaded = {name: plain(load_document(text, name, Problems())) for name, text in sized.items()}
    nested = {name: one for name, one in loaded.items() if resources_of(one)}
    registry, changed = environment.get("resource_registry") or {}, {}
    for name, document in [
        ("its template", template),
        ("a parameter", environment),
        *nested.items(),
    ]:
        for holder, type_name in list(_with_sizes(document)):
            meant = _followed(type_name, registry)
            if is_template_name(meant) or meant in files:
                continue
            if "ScalingGroup" not in meant or document is environment:
                raise CannotRetain(f"Heat could shrink a group to a size that is in {name}")
            for key in _SIZES:
                holder.pop(key, None)
            changed[name] = document
    return {name: json.dumps(one) for name, one in changed.items() if name in nested}


def _with_sizes(value: Any, key: str = "", type_name: str = "") -> Iterator[tuple[Document, str]]:
    """Each map that has a size, with the type whose properties it is, if any."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):  # A parameter may be JSON as text, where no size can be dropped.
            yield from ((holder, "") for holder, _ in _with_sizes(json.loads(value)))
    elif isinstance(value, list):
        for one in value:
            yield from _with_sizes(one)
    elif isinstance(value, dict):
        if key.lower() not in _OF_FREE_NAMES and any(size in value for size in _SIZES):
            yield value, type_name if key.lower() == "properties" else ""
        own = value.get("type", value.get("Type"))
        for name, one in value.items():
            yield from _with_sizes(one, str(name), own if isinstance(own, str) else "")


def _followed(type_name: str, registry: Document) -> str:
    for _ in registry:
        type_name = alias if isinstance(alias := registry.get(type_name), str) else type_name
    return type_name


def guards(
    template: Document, files: Document, environment: Document, frozen: Collection[Address]
) -> Document:
    """An environment in which Heat replaces and creates nothing, and does not update the frozen."""

    def cleared(section: Document) -> Document:
        """An update's environment is laid over the stack's, whose own hooks would stop it."""
        inner = {name: cleared(one) for name, one in section.items() if isinstance(one, dict)}
        return inner | {key: [] for key in ("hooks", "restricted_actions") if key in section}

    made = level = cleared(_by_resource(environment))
    made[_signature(template, files, environment)] = {"hooks": ["pre-create"]}
    for depth in range(_DEEPEST):
        level = level.setdefault("*", {})
        level["restricted_actions"] = ["replace"]
        level["hooks"] = ["pre-create", "pre-delete"] if depth else ["pre-create"]
    for address in frozen:
        level = made
        for name in address.split("/"):
            level = level.setdefault(name, {})
        level["restricted_actions"] = ["replace", "update"]
    return {"resource_registry": {"resources": made}}


def is_guarded(environment: Document) -> bool:
    return any(name.startswith(_SIGNATURE) for name in _by_resource(environment))


def is_as_sent(template: Document, files: Document, environment: Document) -> bool:
    """Whether nobody has changed the stack since `guards` were made for it."""
    return _signature(template, files, environment) in _by_resource(environment)


def _signature(template: Document, files: Document, environment: Document) -> str:
    aliases = (environment.get("resource_registry") or {}) | {"resources": None}
    values = [environment.get(section) or {} for section in ("parameters", "parameter_defaults")]
    signed = [resources_of(template), files, aliases, values]
    return _SIGNATURE + sha256(json.dumps(signed, sort_keys=True).encode()).hexdigest()[:16]


def _by_resource(environment: Document) -> Document:
    return (environment.get("resource_registry") or {}).get("resources") or {}
