"""Says what a recovery has lost, and what it takes on trust."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from ipaddress import ip_network

from hotseat.address import natural_order
from hotseat.clouds.interface import UNSEEN, Ambiguous, Cloud, NotFound
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import InvalidInput, Problems
from hotseat.engine.adoption.sightings import sightings
from hotseat.engine.cloud.drift import find_drifts, read_objects
from hotseat.placement.wording import listed
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.cloud_resource import CloudResource
from hotseat.resources.heat.random_string import RandomString
from hotseat.resources.record import MAIN, Record
from hotseat.resources.signals.agent import has_lost_agent
from hotseat.resources.signals.deployment import SoftwareDeployment
from hotseat.resources.signals.urls import URL
from hotseat.resources.signals.waits import WaitCondition
from hotseat.template.secrecy import found_in
from hotseat.template.values import Value
from hotseat.template.withheld import OF_RESOURCE, is_withheld, stand_in, withheld_in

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
            if any(self._shows_another(reader, record.attributes["value"]) for reader in readers)
        ]

    def refuse_needless_loss(self, *, is_recovered: bool) -> None:
        """Where the store knows all that stands, it is the template that is not the stack's.

        An earlier recovery may have had the wrong parameters, and has made up the URLs.
        """
        lost = [one for one in self._discarded() if _secrets_of(one) or not is_recovered]
        known = {part.id for record in self._stored for part in record.parts.values()}
        if not lost or any(p.id not in known for r in self._records for p in r.parts.values()):
            return
        held = [text for record in lost for text in _held(record)]
        readers = [one for one in self._stored if found_in(one.properties, held)]
        if not find_drifts(self._cloud, [*lost, *readers]):
            raise InvalidInput.because(
                "the store agrees with the cloud, and this template would discard "
                f"what only the store has of {_named(lost)}",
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
        if alike := [record.address for record in self._anew if _is_guessed(record)]:
            problems.notice(None, f"known only by name and content: {listed(alike)}")

    def _tell_of_losses(self, problems: Problems) -> None:
        anew = self._anew
        if discarded := self._discarded():
            said = f"what only the store has of {_named(discarded)} does not fit, and is discarded"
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

    def _discarded(self) -> list[Record]:
        held = {one for record in self._records for one in _held(record)}
        tokens = {record.token for record in self._records}
        return [
            record
            for record in self._stored
            if not held.issuperset(_held(record))
            or (_is_signalled(record) and record.token not in tokens)
        ]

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

    def _shows_another(self, reader: Record, value: str) -> bool:
        """One that has been scrubbed from the cloud, or written over by hand, still holds."""
        ours = _replaced(reader.properties, value, stand_in("it"))
        seen = sightings([(ours, self._shown.get(reader.token))]).values()
        return any(len(text) == len(value) for texts in seen for text in texts)

    def _differing(self, record: Record) -> list[str]:
        """The properties that its object does not show as they are given."""
        kind, given, shown = type_of(record), record.properties, self._shown.get(record.token)
        if not (isinstance(kind, CloudResource) and shown) or UNSEEN in shown:
            return []
        fixed = {
            name
            for name, field in kind.fields.items()
            if name not in kind.references
            if type(given.get(name)) in (str, int) and given[name] != "" and field in shown
            if not (is_withheld(given[name]) or _spelling(given[name]) == _spelling(shown[field]))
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


def _secrets_of(record: Record) -> list[str]:
    attributes = type_of(record).attributes.items()
    held = (record.attributes.get(name) for name, one in attributes if one.secret)
    texts = (one for one in held if one and isinstance(one, str) and not is_withheld(one))
    return [] if URL in record.data else list(texts)


def _held(record: Record) -> list[str]:
    """What neither the cloud nor the template could tell again."""
    return [record.data[URL]] if URL in record.data else _secrets_of(record)


def _named(records: Sequence[Record]) -> str:
    return listed(sorted((record.address for record in records), key=natural_order))


def _replaced(value: Value, old: str, new: str) -> Value:
    if isinstance(value, dict):
        return {key: _replaced(one, old, new) for key, one in value.items()}
    return value.replace(old, new) if isinstance(value, str) else value


def _spelling(value: Value) -> str:
    """A cloud has its own for addresses."""
    with suppress(ValueError):
        return str(ip_network(str(value), strict=False))
    return str(value).strip().lower()


def _is_guessed(record: Record) -> bool:
    main = record.parts.get(MAIN)
    return bool(main and not Kind(main.kind).spec.bears_label and record.shown.get("name"))


def _is_signalled(record: Record) -> bool:
    return isinstance(type_of(record), SoftwareDeployment | WaitCondition)
