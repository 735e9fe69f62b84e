"""OS::Heat::MultipartMime."""

import email
import hashlib
import posixpath
from collections.abc import Callable, Iterable, Iterator
from email.errors import MessageError
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText

from hotseat.resources.base import Lookups, Properties, ResourceType
from hotseat.resources.cloud_resource import entries
from hotseat.resources.heat.configs import GROUP
from hotseat.resources.record import Record
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.constraints import AllowedValues
from hotseat.template.schema import LIST, MAP, STRING, Attribute, Finding, Property
from hotseat.template.values import Value, is_known

_PART = {
    "config": Property(STRING, "The text, or the id of another config.", required=True),
    "filename": Property(STRING, "The part's file name."),
    "type": Property(
        STRING,
        "`multipart` for a config that has parts itself.",
        default="text",
        constraints=(AllowedValues(("text", "multipart")),),
    ),
    "subtype": Property(STRING, "The MIME subtype, such as `x-shellscript`."),
}


class MultipartMime(ResourceType):
    """Several configs as one MIME message, which cloud-init takes apart again."""

    name = "OS::Heat::MultipartMime"
    properties = {
        "parts": Property(LIST, "The parts.", default=[], items=Property(MAP, keys=_PART)),
        "group": GROUP,
    }
    attributes = {"config": Attribute("The message.")}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        parts = properties["parts"]
        for index, part in enumerate(parts if isinstance(parts, list) else ()):
            for key in ("filename", "subtype") if isinstance(part, dict) else ():
                if isinstance(part.get(key), str) and not part[key].isprintable():
                    yield Finding(("parts", index, key), f"a {key} must be one line of text")

    async def create(self, step: Step) -> None:
        parts = [(entry, _content(entry, step.lookup)) for entry in step.properties["parts"]]
        step.record.attributes = {"config": _message(parts)}


def foreseen_message(properties: Properties, lookups: Lookups, most: int) -> str:
    """For a plan to measure: the parts that are known, until they are longer than `most`."""
    parts, length = [], 0
    for entry in entries(properties.get("parts")):
        if is_known([value for key, value in entry.items() if key != "config"]):
            text = _content(entry, lookups.lookup)
            if isinstance(text, str) and length <= most:
                parts.append((entry, text))
                length += len(text)
    return _message(parts)


def _content(entry: Properties, lookup: Callable[[str], Record | None]) -> Value:
    other = lookup(entry["config"])
    if other and "config" in other.attributes:
        return other.attributes["config"] or ""
    return entry["config"]


def _message(contents: Iterable[tuple[Properties, Value]]) -> str:
    try:
        parts = [part for entry, text in contents for part in _parts(entry, text)]
        # The same parts give the same message, so that its servers are not replaced.
        digest = hashlib.sha256("".join(map(str, parts)).encode()).hexdigest()
        boundary = f"{'=' * 15}{int(digest, 16) % 10**19:019}=="
        return MIMEMultipart(boundary=boundary, _subparts=parts).as_string()
    except (MessageError, RecursionError) as error:
        raise ResourceFailed(f"the parts do not make a MIME message: {error}") from None


def _parts(entry: Properties, text: Value) -> Iterator[Message]:
    if not isinstance(text, str):
        raise ResourceFailed("a part must be text, and one is a structured config")
    if entry["type"] != "multipart":
        yield _part(text, entry.get("subtype"), entry.get("filename", ""))
        return
    message = email.message_from_string(text)
    for inner in message.walk() if message.is_multipart() else ():
        if isinstance(payload := inner.get_payload(decode=True), bytes):
            text = payload.decode(errors="replace")
            yield _part(text, inner.get_content_subtype(), inner.get_filename(""))


def _part(text: str, subtype: str | None, filename: str) -> Message:
    # Heat's default subtype is the file's stem. For plain, cloud-init goes by the first line.
    part = MIMEText(text, subtype or posixpath.splitext(filename)[0] or "plain")
    if filename:
        part.add_header("Content-Disposition", "attachment", filename=filename)
    return part
