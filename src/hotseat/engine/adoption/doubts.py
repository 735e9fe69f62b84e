"""Says what a recovery has lost, and what it takes on trust."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from hotseat.address import natural_order
from hotseat.clouds.interface import UNSEEN, Ambiguous, Cloud, NotFound
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import InvalidInput, Problems
from hotseat.engine.cloud.drift import find_drifts, read_objects
from hotseat.placement.wording import listed
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.cloud_resource import CloudResource, agrees
from hotseat.resources.heat.random_string import RandomString
from hotseat.resources.record import MAIN, Record
from hotseat.resources.signals.agent import has_lost_agent
from hotseat.resources.signals.deployment import SoftwareDeployment
from hotseat.resources.signals.urls import URL
from hotseat.resources.signals.waits import WaitCondition
from hotseat.template.secrecy import found_in
from hotseat.template.withheld import OF_RESOURCE, is_withheld, withheld_in

_AS_BUILT = "if that is not so, give the template and the parameters of its last `up`"


class Doubts:
    def __init__(self, cloud: Cloud, records: Sequence[Record], stored: Sequence[Record]) -> None:
        records = sorted(records, key=lambda record: natural_order(record.address))
        self._cloud, self._records, self._stored = cloud, records, stored
        self._earlier = {record.token: record for record in stored}
        self._anew = [record for record in records if record.token not in self._earlier]
        self._shown = read_objects(cloud, records)
        self._images: dict[str, str | None] = {}

    def refuted_strings(self) -> list[Record]:
        """Random strings of the store's, in whose place the cloud shows something else."""
        return [
            record
            for record, readers in self._unconfirmed_strings()
            for reader in readers
            if found_in(
                [reader.properties[name] for name in self._differing(reader)], _held(record)
            )
        ]

    def refuse_needless_loss(self) -> None:
        """Where the store knows all that stands, it is the template that is not the stack's."""
        known = {part.id for record in self._stored for part in record.parts.values()}
        parts = (part for record in self._records for part in record.parts.values())
        is_news = not all(part.id in known for part in parts)
        if (lost := self._discarded()) and not (is_news or find_drifts(self._cloud, self._stored)):
            raise InvalidInput.because(
                "the store agrees with the cloud, and this template would discard "
                f"what only the store has of {listed(lost)}",
                hint="`hotseat up` changes a stack, and --existing keeps its template",
            )

    def tell(self, problems: Problems) -> None:
        self._tell_of_losses(problems)
        for record, readers in self._unconfirmed_strings():
            newer = listed(one.address for one in readers)
            said = f"{record.address} is as the store had it, and {newer} may have a newer value"
            problems.warn(None, said, "if so, `hotseat mark-unhealthy` has a new one made")
        redefined = [one for one in self._records if not self._is_as_stored(one)]
        for record in redefined:
            if names := self._differing(record):
                said = f"{record.address} has another {listed(names)} than the template gives it"
                problems.warn(None, said, "give the template and the parameters of its last `up`")
        if booted := [r.address for r in redefined if r.parts and r.properties.get("user_data")]:
            said = (
                f"the user_data of {listed(booted)} cannot be read, and is taken as the template's"
            )
            problems.warn(None, said, _AS_BUILT)
        if alike := [f"{r.address} ({r.shown['name']})" for r in self._anew if _is_guessed(r)]:
            problems.notice(None, f"known only by name and content: {listed(alike)}")

    def _tell_of_losses(self, problems: Problems) -> None:
        anew = self._anew
        if discarded := self._discarded():
            said = f"what only the store has of {listed(discarded)} does not fit, and is discarded"
            problems.warn(None, said, _AS_BUILT)
        if lost := [
            r.address for r in anew if OF_RESOURCE + r.address in withheld_in(r.attributes)
        ]:
            said = (
                f"what {listed(sorted(lost))} generated is not known, so what needs it is refused"
            )
            problems.warn(None, said, "`hotseat mark-unhealthy` has a new one made")
        if deaf := [record.address for record in self._records if has_lost_agent(record)]:
            said = f"the agent on {listed(deaf)} polls a URL that is not known"
            problems.warn(None, f"{said}, so a new deployment there is refused", "have it replaced")
        if urls := [one.address for one in anew if URL in one.data and one.parts == {}]:
            problems.warn(None, f"the signal URL of {listed(urls)} is new, and the old one is void")
        if done := [one.address for one in anew if _is_signalled(one)]:
            problems.notice(None, f"taken as complete, with no outputs: {listed(done)}")

    def _discarded(self) -> list[str]:
        held = {one for record in self._records for one in _held(record)}
        tokens = {record.token for record in self._records}
        return sorted(
            record.address
            for record in self._stored
            if not held.issuperset(_held(record))
            or (_is_signalled(record) and record.token not in tokens)
        )

    def _unconfirmed_strings(self) -> Iterator[tuple[Record, list[Record]]]:
        """Each may have been made anew since the store was saved, along with all its readers."""
        for record in self._records:
            if isinstance(type_of(record), RandomString) and (value := _held(record)):
                readers = self._readers_of(value)
                if readers and not any(self._confirms(one, value) for one in readers):
                    yield record, readers

    def _readers_of(self, value: list[str]) -> list[Record]:
        """Those with an object. A server may read it through software configs."""
        configs = (one for one in self._records if found_in(one.attributes.get("config"), value))
        sought = [*value, *(str(one.physical_id) for one in configs)]
        return [one for one in self._records if one.parts and found_in(one.properties, sought)]

    def _confirms(self, reader: Record, value: list[str]) -> bool:
        is_unchanged = self._is_as_stored(reader) and not self._differing(reader)
        return is_unchanged or bool(found_in(self._shown.get(reader.token), value))

    def _differing(self, record: Record) -> list[str]:
        """The properties that its object does not show as they are given."""
        kind, given, shown = type_of(record), record.properties, self._shown.get(record.token)
        if not (isinstance(kind, CloudResource) and shown) or UNSEEN in shown:
            return []
        fixed = {
            name
            for name, field in kind.fields.items()
            if name not in kind.references
            if isinstance(given.get(name), str | int) and given[name] != "" and field in shown
            if not agrees(given[name], shown[field])
        }
        booted_from = record.data.get("image") if given.get("image") else None
        if booted_from and self._image(given["image"]) not in (None, booted_from):
            fixed.add("image")
        return sorted({*fixed, *kind.drift(record, shown)} & given.keys())

    def _image(self, name: str) -> str | None:
        if name not in self._images:
            self._images[name] = None
            with suppress(NotFound, Ambiguous):
                self._images[name] = self._cloud.resolve(Kind.IMAGE, name)["id"]
        return self._images[name]

    def _is_as_stored(self, record: Record) -> bool:
        earlier = self._earlier.get(record.token)
        return earlier is not None and earlier.properties == record.properties


def _held(record: Record) -> list[str]:
    """What neither the cloud nor the template could tell again."""
    attributes = type_of(record).attributes.items()
    held = [record.attributes.get(name) for name, one in attributes if one.secret]
    held.append(record.data.get(URL))
    return [one for one in held if one and isinstance(one, str) and not is_withheld(one)]


def _is_guessed(record: Record) -> bool:
    main = record.parts.get(MAIN)
    return bool(main and not Kind(main.kind).spec.bears_label and record.shown.get("name"))


def _is_signalled(record: Record) -> bool:
    return isinstance(type_of(record), SoftwareDeployment | WaitCondition)
