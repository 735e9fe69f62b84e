"""A stack's environment: values for parameters, and the registry that maps resource types."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from hotseat.address import Address
from hotseat.diagnostics import Location
from hotseat.template.paths import is_template_name
from hotseat.template.values import Value

HOOKS = tuple(
    f"{when}-{verb}" for verb in ("create", "update", "delete") for when in ("pre", "post")
)
RESTRICTABLE_ACTIONS = ("update", "replace")
_LONGEST_SEARCH = 200
"""A wildcard can lead to ever longer names."""

DEFAULT_ALIASES = {
    "OS::Quantum*": "OS::Neutron*",
    "OS::Metering::Alarm": "OS::Aodh::Alarm",
    **{
        f"OS::Ceilometer::{kind}Alarm": f"OS::Aodh::{kind}Alarm"
        for kind in (
            "",
            "Combination",
            "GnocchiResources",
            "GnocchiAggregationByMetrics",
            "GnocchiAggregationByResources",
        )
    },
}


@dataclass(slots=True)
class ResourceRules:
    """What the registry says about the resources of one name, and about those inside them."""

    types: dict[str, str] = field(default_factory=dict)
    hooks: frozenset[str] = frozenset()
    restricted_actions: frozenset[str] = frozenset()
    inner: dict[str, "ResourceRules"] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        lists = {"hooks": self.hooks, "restricted_actions": self.restricted_actions}
        return {
            **self.types,
            **{key: sorted(values) for key, values in lists.items() if values},
            **{name: rules.to_json() for name, rules in self.inner.items()},
        }


@dataclass(slots=True)
class Environment:
    parameters: dict[str, Value] = field(default_factory=dict)
    parameter_defaults: dict[str, Value] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    """A type's name, or a prefix and `*`, to another such name or to a template's file."""
    resources: ResourceRules = field(default_factory=ResourceRules)
    locations: dict[tuple[str, str], Location] = field(default_factory=dict)
    """By section and name."""
    files: dict[str, Location] = field(default_factory=dict)
    """The templates that the registry names, and where."""
    is_type: Callable[[str], object] | None = None
    _resolved: dict[str, str] = field(default_factory=dict, repr=False, compare=False)

    def where(self, name: str) -> Location | None:
        """Where a parameter was given its value."""
        found = self.locations.get
        return found(("parameters", name)) or found(("parameter_defaults", name))

    def resolve(self, type_name: str, address: Address, *, skip: Collection[str] = ()) -> str:
        """The type, or the template's file, that this resource really is.

        `skip` holds the templates around it, so one that overrides a type can use that type.
        """
        own: dict[str, str] = {}
        for pattern, rules in self._rules(address) if self.resources.inner else ():
            if pattern == address.name:
                own |= rules.types
        if not own:
            if type_name not in self._resolved:
                self._resolved[type_name] = self._follow(type_name, own, ())
            if self._resolved[type_name] not in skip:
                return self._resolved[type_name]
        return self._follow(type_name, own, skip)

    def _follow(self, start: str, own: Mapping[str, str], skip: Collection[str]) -> str:
        """The first chain of mappings that ends in something real, else the first dead end.

        As in Heat, a built-in type stands for itself where its mappings lead nowhere.
        """
        dead_end = None
        seen: set[str] = set()
        pending = [(start, False)]
        while pending:
            name, exhausted = pending.pop()
            if exhausted:
                if is_template_name(name) or self.is_type is None or self.is_type(name):
                    return name
                dead_end = dead_end or name
            elif name not in seen and len(seen) < _LONGEST_SEARCH:
                seen.add(name)
                targets = [target for target in self._targets(name, own) if target not in skip]
                pending += [(name, True), *((target, False) for target in reversed(targets))]
        return dead_end or start

    def _targets(self, name: str, own: Mapping[str, str]) -> Iterator[str]:
        if name in own:
            yield own[name]
        for table in (self.types, DEFAULT_ALIASES):
            # Heat goes in the order of the alphabet, in which a wildcard precedes what it covers.
            for key in sorted(key for key in table if key == name or covers(key, name)):
                target = table[key]
                if key.endswith("*") and target.endswith("*"):
                    yield target[:-1] + name[len(key) - 1 :]
                elif target != name:
                    yield target

    def _rules(self, address: Address) -> list[tuple[str, ResourceRules]]:
        found = [("", self.resources)]
        for name in address.split("/"):
            found = [
                (pattern, rules)
                for _, outer in found
                for pattern, rules in outer.inner.items()
                if pattern == name or fnmatchcase(name, pattern)
            ]
        return found

    def hooks(self, address: Address) -> frozenset[str]:
        if not self.resources.inner:
            return frozenset()
        return frozenset().union(*(rules.hooks for _, rules in self._rules(address)))

    def restricted_actions(self, address: Address) -> frozenset[str]:
        if not self.resources.inner:
            return frozenset()
        return frozenset().union(*(rules.restricted_actions for _, rules in self._rules(address)))

    def to_json(self) -> dict[str, Any]:
        """As Heat's API shows an environment. Hidden parameters are not masked."""
        return {
            "parameters": self.parameters,
            "parameter_defaults": self.parameter_defaults,
            "resource_registry": {**self.types, "resources": self.resources.to_json()},
            "encrypted_param_names": [],
            "event_sinks": [],
        }


def covers(key: str, type_name: str) -> bool:
    """Whether `key` is a wildcard that takes in this type."""
    return key.endswith("*") and type_name.startswith(key[:-1]) and not is_template_name(type_name)
