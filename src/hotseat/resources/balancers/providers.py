"""What a plan says of the options that a balancer's provider lacks."""

from collections.abc import Iterator

from hotseat.clouds.balancer_model import TRIAL, Option
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Severity
from hotseat.resources.balancers.piece import Lacks, warning
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import is_set
from hotseat.template.properties import label
from hotseat.template.schema import Finding
from hotseat.template.values import Path, Value, is_known, select

_OWNERS = {
    "loadbalancer": Kind.LOAD_BALANCER,
    "listener": Kind.LISTENER,
    "pool": Kind.POOL,
    "pool_id": Kind.POOL,
}
"""The properties that lead toward the balancer."""
_IGNORED = ("connection_limit", "tls_enabled", "weight")
"""A provider that lacks one of these takes it without a word, so Heat builds the stack."""
_CHOICES = ("protocol", "lb_algorithm", "session_persistence", "monitor_type")


class Provider:
    """It has no name where the cloud will choose it, or the plan cannot know."""

    def __init__(self, lacks: Lacks, name: Value = "") -> None:
        self._lacks, self._name = lacks, name if isinstance(name, str) else ""

    @classmethod
    def behind(cls, properties: Properties, lookups: Lookups) -> "Provider":
        """That of the balancer to which a resource with these properties belongs."""
        return cls(lookups.lacks, _name_behind(properties, lookups))

    def check_enabled(self) -> Iterator[Finding]:
        if self._name and (why := self._lacks(Option(self._name, "provider").feature)):
            yield Finding(["provider"], f"there is no provider {self._name!r}: {why}")

    def check(self, path: Path, field: str, value: Value) -> Iterator[Finding]:
        """For a property that sets this field of the model. A false value asks for nothing."""
        if not (is_known(value) and value):
            return
        choice = str(value) if field in _CHOICES else ""
        if why := self._lacks(Option(self._name, field, choice).feature):
            if field in _IGNORED:
                yield warning(path, f"{label(path)} has no effect: {why}")
            else:
                yield Finding(path, f"{label(path)} cannot be {choice or 'built'}: {why}")

    def check_limit(self, path: Path, limit: Value) -> Iterator[Finding]:
        return self.check(path, "connection_limit", isinstance(limit, int) and limit >= 0)

    def check_monitor(self, path: Path, monitor_type: Value) -> Iterator[Finding]:
        yield from self.check(path, "monitor_type", monitor_type)
        if why := self._lacks(Option(self._name, TRIAL).feature):
            message = f"a new member may get requests before its first check: {why}"
            yield Finding(path, message, severity=Severity.NOTICE)


def _name_behind(properties: Properties, lookups: Lookups) -> Value:
    """Going by what stands, and for what is new, by the template."""
    name = next((name for name in _OWNERS if is_set(properties.get(name))), None)
    if name is None:
        return properties.get("provider")
    kind, reference = _OWNERS[name], properties[name]
    record = lookups.lookup(lookups.identity(kind, reference))
    shown = record.attributes.get("show") if record else lookups.find(kind, reference)
    for standing in (select(shown, ["provider"]), record and record.attributes.get("provider")):
        if isinstance(standing, str):
            return standing
    if record and not record.external:
        return _name_behind(record.properties, lookups)
    return _name_behind({"loadbalancer": select(shown, ["loadbalancer_id"])}, lookups)
