"""A base for a type that is another spelling of a native one."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, TypeVar, cast

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources.base import Lookups, Properties, ResourceType
from hotseat.resources.holdings import Holding
from hotseat.resources.record import Record
from hotseat.resources.seating import SeatRequest
from hotseat.resources.step import Step
from hotseat.template.properties import check_properties
from hotseat.template.schema import Finding

T = TypeVar("T")


class _Overlay:
    """An object with a few fields read differently. Whatever is written goes to the original."""

    def __init__(self, original: object, fields: Mapping[str, object]) -> None:
        vars(self).update(fields, _original=original)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._original, name, value)


def overlaid(original: T, **fields: object) -> T:
    return cast(T, _Overlay(original, fields))


class Dialect(ResourceType):
    """Records and plans keep the user's spelling; the native type sees only its own."""

    native: ClassVar[ResourceType]
    becomes: ClassVar[Mapping[str, str]]
    """The native property to which each of these contributes."""

    @property
    def acts_on(self) -> Kind | None:
        return self.native.acts_on

    def in_native_terms(self, properties: Properties) -> dict[str, Any]:
        raise NotImplementedError

    async def own_attributes(self, step: Step) -> dict[str, Any]:
        """When this is called, the record holds the native type's attributes."""
        return {}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        findings: list[Finding] = []
        native = check_properties(
            self.native.properties, self.in_native_terms(properties), findings
        )
        return self._respelt(findings or self.native.check(native, lookups), properties)

    def check_creation(self, record: Record, lookups: Lookups) -> Iterable[Finding]:
        findings = self.native.check_creation(self._record(record), lookups)
        return self._respelt(findings, record.properties)

    def obstacle(self, name: str, found: CloudObject) -> str | None:
        return self.native.obstacle(self.becomes.get(name, name), found)

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        for holding in self.native.holdings(self._record(record), lookups):
            own = [name for name, native in self.becomes.items() if native in holding.properties]
            yield holding._replace(properties=(*holding.properties, *own))

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return self.native.provides(self._native(properties), lookups)

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return self.native.awaits(self._native(properties), lookups)

    def quota(self, properties: Properties, lookups: Lookups) -> Mapping[str, int]:
        return self.native.quota(self._native(properties), lookups)

    def seat(self, properties: Properties) -> SeatRequest | None:
        return self.native.seat(self._native(properties))

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        changed: dict[str, Any] = {}
        for native, real in self.native.drift(self._record(record), found).items():
            names = [name for name, target in self.becomes.items() if target == native]
            for name in [name for name in names if name in record.properties][:1] or names[:1]:
                changed[name] = real if isinstance(real, str) else "something else"
        return changed

    def is_anothers(self, record: Record, found: CloudObject) -> bool:
        return self.native.is_anothers(record, found)

    def remarks(
        self, record: Record, found: CloudObject, is_own: Callable[[str], bool]
    ) -> Iterable[str]:
        return self.native.remarks(self._record(record), found, is_own)

    def fault(self, record: Record, found: CloudObject) -> str | None:
        return self.native.fault(self._record(record), found)

    def trouble(self, found: CloudObject) -> str | None:
        return self.native.trouble(found)

    async def create(self, step: Step) -> None:
        await self.native.create(self._step(step))
        step.record.attributes |= await self.own_attributes(step)

    async def update(self, step: Step, changed: Collection[str]) -> None:
        # What it has let go of is noted under the native property.
        native = {self.becomes.get(name, name) for name in changed} & self.native.properties.keys()
        await self.native.update(self._step(step), native)
        step.record.attributes |= await self.own_attributes(step)

    async def delete(self, step: Step) -> None:
        await self.native.delete(self._step(step))

    async def release(self, step: Step, holdings: Sequence[Holding]) -> None:
        await self.native.release(self._step(step), holdings)

    async def suspend(self, step: Step) -> None:
        await self.native.suspend(self._step(step))

    async def resume(self, step: Step) -> None:
        await self.native.resume(self._step(step))

    def _respelt(self, findings: Iterable[Finding], properties: Properties) -> Iterable[Finding]:
        for found in findings:
            path = [n for n in properties if [self.becomes.get(n)] == list(found.path[:1])]
            yield replace(found, path=path[:1])

    def _native(self, properties: Properties) -> dict[str, Any]:
        return check_properties(self.native.properties, self.in_native_terms(properties), [])

    def _record(self, record: Record) -> Record:
        attempted = record.attempted and self._native(record.attempted)
        return overlaid(record, properties=self._native(record.properties), attempted=attempted)

    def _step(self, step: Step) -> Step:
        properties = self._native(step.properties)
        return overlaid(step, properties=properties, record=self._record(step.record))
