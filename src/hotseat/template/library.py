"""All the files of one stack, each read and parsed once."""

import base64
import codecs
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from hotseat.diagnostics import Code, Diagnostic, InvalidInput, Location, Problems, Severity
from hotseat.template import limits
from hotseat.template.document import decode
from hotseat.template.environment import Environment
from hotseat.template.environment_files import EnvironmentReader
from hotseat.template.model import Template
from hotseat.template.parser import parse_template
from hotseat.template.paths import is_template_name, is_url, join
from hotseat.template.positions import MapNode
from hotseat.template.sections import value_location
from hotseat.template.values import Value
from hotseat.template.versions import VERSIONS

__all__ = ["Library", "is_template_name", "join"]


class _Inclusion(NamedTuple):
    name: str
    location: Location
    is_template: bool
    is_certain: bool
    """Heat does not follow `type: x.yml`, so there it may be plain data."""


class Library:
    """`fetch` gives the bytes of a file that is not among `files`, or raises OSError."""

    def __init__(
        self, files: Mapping[str, str] | None = None, fetch: Callable[[str], bytes] | None = None
    ) -> None:
        self.files: dict[str, str] = dict(files or {})
        """All text read so far. A library made from it needs no `fetch`."""
        self._fetch = fetch
        self._given = frozenset(self.files)
        self._not_text: dict[str, InvalidInput] = {}
        self._unreadable: dict[str, str] = {}
        self._parsed: dict[tuple[str, str], tuple[Template | None, Problems]] = {}
        self._told: dict[tuple[str, str], Problems] = {}
        self._gathered: set[str] = set()
        self._gathered_for: Problems | None = None
        self._faults: dict[tuple[str, Location], list[Diagnostic]] = {}

    def text(self, name: str) -> str:
        """Raises OSError. A file that is no text comes in Base64, as from Heat's client."""
        if name in self.files:
            return self.files[name]
        if name in self._unreadable or self._fetch is None:
            raise OSError(self._unreadable.get(name, "it is not among the stack's files"))
        if len(self.files) >= limits.FILES:
            raise OSError(f"a stack is limited to {limits.FILES:,} files")
        try:
            data = self._fetch(name)
            if len(data) > limits.FILE_BYTES:
                raise OSError(f"it is larger than the limit of {limits.FILE_BYTES >> 20} MiB")
        except OSError as error:
            self._unreadable[name] = _reason(error)
            raise
        try:
            marked = data.startswith(codecs.BOM_UTF8)
            text = ("\ufeff" if marked else "") + decode(data, name)
        except InvalidInput as refusal:
            self._not_text[name] = refusal
            text = base64.b64encode(data).decode()
        self.files[name] = text
        return text

    def _read(self, name: str, problems: Problems, at: Location | None) -> str | None:
        try:
            text = self.text(name)
        except OSError as error:
            reason = _reason(error)
            message = reason if name in reason else f"cannot read {name}: {reason}"
            problems.error_once(at or Location(name), message, Code.UNREADABLE_FILE)
            return None
        if name not in self._not_text:
            return text
        for found in self._not_text[name].errors:
            problems.error(found.location, found.message, found.hint, found.code)
        return None

    def template(
        self, name: str, problems: Problems, at: Location | None = None
    ) -> Template | None:
        """`at` is the place that names the file."""
        text = self._read(name, problems, at)
        return None if text is None else self._report(text, name, problems)

    def inline(self, text: str, name: str, problems: Problems) -> Template | None:
        """A template given as text. If that is a file's text, it is known by the file's name."""
        name = next((file for file, held in self.files.items() if held == text), name)
        return self._report(text, name, problems)

    def _parse(self, text: str, name: str) -> tuple[Template | None, Problems]:
        if (name, text) not in self._parsed:
            found = Problems()
            self._parsed[name, text] = parse_template(text, name, found), found
        return self._parsed[name, text]

    def _report(self, text: str, name: str, problems: Problems) -> Template | None:
        template, found = self._parse(text, name)
        # Errors are always repeated, since callers watch their count.
        told = self._told.get((name, text)) is problems
        if found.error_count or not told:
            self._told[name, text] = problems
            for each in found:
                if each.severity is Severity.ERROR or not told:
                    problems.add(
                        each.severity,
                        each.location,
                        each.message,
                        each.hint,
                        each.code,
                        each.subject,
                    )
        return template

    def hidden_parameters(self) -> set[str]:
        """The names that any template read so far hides. A default may reach all of them."""
        templates = (template for template, _ in self._parsed.values() if template)
        return {name for one in templates for name, known in one.parameters.items() if known.hidden}

    def gather(self, name: str, problems: Problems, at: Location | None = None) -> None:
        """Read every file that `name` leads to, as Heat's client does, used or not.

        Only what keeps a file from being read is reported: the rest waits until it is used.
        """
        if problems is not self._gathered_for:
            self._gathered, self._gathered_for = set(), problems
        self._gather(name, problems, at, ())

    def faults(self, name: str, at: Location) -> list[Diagnostic]:
        """Gather a file that may prove to be unused, and give the errors without reporting them."""
        if (name, at) not in self._faults:
            self.gather(name, found := Problems(), at)
            self._faults[name, at] = [one for one in found if one.severity is Severity.ERROR]
        return self._faults[name, at]

    def _gather(
        self, name: str, problems: Problems, at: Location | None, enclosing: tuple[str, ...]
    ) -> None:
        if name in enclosing:
            chain = " -> ".join((*enclosing[enclosing.index(name) :], name))
            problems.error(at, f"a template includes itself: {chain}", code=Code.SELF_INCLUSION)
            return
        if len(enclosing) > limits.INCLUDE_DEPTH:
            problems.error(at, f"templates are nested deeper than {limits.INCLUDE_DEPTH} levels")
            return
        if name in self._gathered or (text := self._read(name, problems, at)) is None:
            return
        self._gathered.add(name)
        with ExitStack() as trail:
            if at:
                trail.enter_context(problems.included_from(at))
            template = self._parse(text, name)[0] or self._report(text, name, problems)
            for inclusion in _inclusions(template) if template else ():
                self._follow(inclusion, problems, (*enclosing, name))

    def _follow(
        self, inclusion: _Inclusion, problems: Problems, enclosing: tuple[str, ...]
    ) -> None:
        name, location = inclusion.name, inclusion.location
        if is_url(enclosing[-1]) and _is_local(name) and not _is_local(enclosing[-1]):
            problems.error(location, f"a template from a URL cannot read the local file {name}")
        elif inclusion.is_template:
            self._gather(
                name, problems if inclusion.is_certain else Problems(), location, enclosing
            )
        else:
            try:
                text = self.text(name)
            except OSError:
                self._read(name, problems, location)
                return
            # It may be a template for OS::Heat::Stack, which has files of its own.
            if name not in enclosing and any(key in text for key in VERSIONS):
                self._gather(name, Problems(), location, enclosing)

    def environment(
        self,
        names: Sequence[str],
        root: Template,
        problems: Problems,
        *,
        is_type: Callable[[str], object] | None = None,
    ) -> Environment:
        """The files merged in order. `is_type` tells whether a type is built in.

        The registry's templates are read too, and most of their `faults` are left to the caller.
        """
        reader = EnvironmentReader(root, problems)
        for name in names:
            if (text := self._read(name, problems, None)) is not None:
                reader.read(text, name)
        for file, location in reader.templates.items():
            faults = self.faults(file, location)
            # Heat's client must find all that an environment leads to. Its API need not.
            if location.file not in self._given:
                problems.extend(one for one in faults if one.code is Code.UNREADABLE_FILE)
        return reader.finish([found for found, _ in self._parsed.values() if found], is_type)


def _reason(error: OSError) -> str:
    return error.strerror.lower() if error.strerror else str(error)


def _is_local(name: str) -> bool:
    return not is_url(name) or name.lower().startswith("file:")


def _inclusions(template: Template) -> Iterator[_Inclusion]:
    """Heat's client looks for these two keys everywhere, and not only where they take effect."""
    text = template.document.source.text
    # A URL without such an ending is not followed, and matters only in a template from a URL.
    has_signs = any(sign in text for sign in ("get_file", ".yaml", ".template", ".yml", ".json"))
    if not (has_signs or (is_url(template.file) and "://" in text)):
        return
    pending: list[Value] = [template.document]
    while pending:
        node = pending.pop()
        if type(node) is MapNode:
            if "type" in node or "get_file" in node or "Type" in node:
                yield from _named_by(node, template.file)
            node = node.values()
        for part in reversed(node):
            if type(part) is not str and isinstance(part, (dict, list)):
                pending.append(part)


def _named_by(node: MapNode, file: str) -> Iterator[_Inclusion]:
    for key in ("get_file", "type", "Type"):
        value = node.get(key)
        if not isinstance(value, str):
            continue
        if key == "get_file":
            yield _Inclusion(join(file, value), value_location(node, key), False, True)
        elif "." in value and is_template_name(value):
            certain = key == "type" and value.endswith((".yaml", ".template"))
            if certain or not is_url(value):
                yield _Inclusion(join(file, value), value_location(node, key), True, certain)
