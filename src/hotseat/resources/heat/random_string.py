"""OS::Heat::RandomString."""

import secrets
import string
from collections.abc import Iterable
from typing import Any

from hotseat.resources.base import Lookups, Properties, ResourceType
from hotseat.resources.record import Record
from hotseat.resources.step import Step
from hotseat.template.constraints import AllowedValues, Length, Range
from hotseat.template.schema import INTEGER, LIST, MAP, STRING, Attribute, Finding, Property
from hotseat.template.values import Value, is_known

_CLASSES = {
    "lettersdigits": string.ascii_letters + string.digits,
    "letters": string.ascii_letters,
    "lowercase": string.ascii_lowercase,
    "uppercase": string.ascii_uppercase,
    "digits": string.digits,
    "hexdigits": string.digits + "ABCDEF",
    "octdigits": string.octdigits,
}
_IS_CLASS = (AllowedValues(tuple(_CLASSES)),)
_UP_TO_512 = (Range(1, 512),)
_MINIMUM = Property(INTEGER, "At least so many of them.", default=1, constraints=_UP_TO_512)


class RandomString(ResourceType):
    """A secret, such as a password, that is made once and kept."""

    name = "OS::Heat::RandomString"
    properties = {
        "length": Property(INTEGER, "How many characters.", default=32, constraints=_UP_TO_512),
        "character_classes": Property(
            LIST,
            "Kinds of characters to draw from.",
            default=[{"class": "lettersdigits", "min": 1}],
            items=Property(
                MAP,
                keys={
                    "class": Property(
                        STRING, "The kind.", default="lettersdigits", constraints=_IS_CLASS
                    ),
                    "min": _MINIMUM,
                },
            ),
        ),
        "character_sequences": Property(
            LIST,
            "Further characters to draw from.",
            items=Property(
                MAP,
                keys={
                    "sequence": Property(
                        STRING, "The characters.", required=True, constraints=(Length(min=1),)
                    ),
                    "min": _MINIMUM,
                },
            ),
        ),
        "sequence": Property(STRING, "An older way to name one class.", constraints=_IS_CLASS),
        "salt": Property(STRING, "Any text. Change it to get a new string."),
    }
    attributes = {"value": Attribute("The string. `get_resource` gives it too.", secret=True)}

    def translate(self, properties: dict[str, Any]) -> dict[str, Any]:
        sequence, classes = properties.get("sequence"), properties.get("character_classes")
        if sequence is None or classes:
            return properties
        rest = {name: value for name, value in properties.items() if name != "sequence"}
        return rest | {"character_classes": [{"class": sequence, "min": 1}]}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if not is_known([value for name, value in properties.items() if name != "salt"]):
            return
        if "sequence" in properties:
            yield Finding(("sequence",), "give sequence or character_classes, not both")
        least = sum(minimum for _, minimum in _pools(properties))
        if least > properties["length"]:
            yield Finding(("length",), f"length: the minimums add up to {least}, which is more")
        elif not least:
            yield Finding(("character_classes",), "there are no characters to draw from")

    def reference(self, record: Record) -> Value:
        return self.attribute(record, "value", ())

    async def create(self, step: Step) -> None:
        pools = _pools(step.properties)
        chosen = [secrets.choice(pool) for pool, minimum in pools for _ in range(minimum)]
        everything = sorted({character for pool, _ in pools for character in pool})
        while len(chosen) < step.properties["length"]:
            chosen.append(secrets.choice(everything))
        secrets.SystemRandom().shuffle(chosen)
        step.record.physical_id = step.name
        step.record.attributes = {"value": "".join(chosen)}


def _pools(properties: Properties) -> list[tuple[str, int]]:
    """Each set of characters, and how many must come from it."""
    classes, sequences = properties["character_classes"], properties.get("character_sequences", ())
    return [
        *((_CLASSES[entry["class"]], entry["min"]) for entry in classes),
        *((entry["sequence"], entry["min"]) for entry in sequences),
    ]
