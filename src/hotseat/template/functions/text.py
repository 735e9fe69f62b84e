"""The functions that make or take apart text."""

from collections.abc import Callable, Mapping
from urllib.parse import quote, urlencode, uses_netloc

from hotseat.template.functions.base import (
    Caller,
    Misuse,
    as_json,
    expect,
    expect_count,
    expect_keys,
    expect_written,
    is_call,
    limit_characters,
    limit_values,
    takes,
)
from hotseat.template.values import UNKNOWN, Unknown, Value, is_known, kind_of
from hotseat.template.versions import LIBERTY, Version

_URL_PARTS = ("scheme", "username", "password", "host", "port", "path", "query", "fragment")


def _concatenate(pieces: list[str | Unknown]) -> str | Unknown:
    known = [piece for piece in pieces if isinstance(piece, str)]
    if len(known) == len(pieces):
        limit_characters(sum(map(len, known)))
        return "".join(known)
    # An unknown id that comes through unchanged is still that id.
    filled = [piece for piece in pieces if piece != ""]
    return filled[0] if len(filled) == 1 else UNKNOWN


def _collection_as_text(value: Value, caller: Caller, what: str) -> str | Unknown:
    if not caller.version.since(LIBERTY):
        needs = f" before version {LIBERTY}" if caller.version.is_hot else ""
        raise Misuse(f"{what} cannot be {kind_of(value)}{needs}")
    return as_json(value) if is_known(value) else UNKNOWN


def join_shape(arguments: Value, version: Version) -> None:
    takes(2, None if version.since(LIBERTY) else 2)(arguments, version)


def join(arguments: Value, caller: Caller) -> Value:
    delimiter, *lists = arguments
    expect(delimiter, str, "the delimiter")
    several = caller.version.since(LIBERTY)
    pieces: list[str | Unknown] = []
    for items in lists:
        if isinstance(items, Unknown):
            return UNKNOWN
        if items is None or (several and not items):
            continue
        expect(items, list, "what is joined")
        for item in items:
            if isinstance(item, dict | list):
                item = _collection_as_text(item, caller, "an item")
            elif item is not None:
                expect(item, str, "an item")
            pieces += (delimiter, item or "")
    return _concatenate(pieces[1:])


def replace_shape(arguments: Value, version: Version) -> None:
    expect_keys(arguments, "template", "params")
    if not is_call(arguments["params"]):
        expect(arguments["params"], dict, "'params'")


def replacer(*, all_used: bool = False, none_empty: bool = False) -> Callable[..., Value]:
    def apply(arguments: Value, caller: Caller) -> Value:
        template, params = arguments["template"], arguments["params"]
        expect(template, str, "the template")
        expect(params, dict, "'params'")
        if isinstance(template, Unknown) or isinstance(params, Unknown):
            return UNKNOWN
        pieces, unused = _substitute(template, params, caller)
        if none_empty:
            for key, value in params.items():
                if value in (None, "", [], {}) and key not in unused:
                    raise Misuse(f"the value for {key!r} is empty")
        if all_used and unused:
            raise Misuse(f"the template does not contain {', '.join(map(repr, unused))}")
        return _concatenate(pieces)

    return apply


def _substitute(
    template: str, params: Mapping[str, Value], caller: Caller
) -> tuple[list[str | Unknown], list[str]]:
    """Longest key first, and what was put in is not searched again."""
    texts: list[str] = [template]
    between: list[str | Unknown] = []
    unused = []
    for key in sorted(sorted(params), key=len, reverse=True):
        if not key:
            raise Misuse("a key of 'params' is empty")
        value = params[key]
        if isinstance(value, dict | list):
            value = _collection_as_text(value, caller, f"the value for {key!r}")
        elif not isinstance(value, Unknown):
            value = "" if value is None else str(value)
        if key not in template or not any(key in text for text in texts):
            unused.append(key)
            continue
        earlier, followers, texts, between = texts, [*between, ""], [], []
        for text, follower in zip(earlier, followers, strict=True):
            parts = text.split(key)
            texts += parts
            between += [value] * (len(parts) - 1)
            between.append(follower)
        between.pop()
    return [piece for pair in zip(texts, [*between, ""], strict=True) for piece in pair], unused


def split_shape(arguments: Value, version: Version) -> None:
    if isinstance(arguments, str | dict):
        expect(arguments, list, "the arguments")


def split(arguments: Value, caller: Caller) -> Value:
    expect_count(arguments, 2, None)
    delimiter, text = arguments[:2]
    if text is None:
        return None
    expect(text, str, "what is split")
    expect(delimiter, (str, type(None)), "the delimiter")
    if delimiter == "":
        raise Misuse("the delimiter is empty")
    if not is_known(arguments):
        return UNKNOWN
    limit_values(text.count(delimiter or " "))
    parts = text.split(delimiter)
    if len(arguments) == 2:
        return parts
    try:
        return parts[int(arguments[2])]
    except (ValueError, TypeError, OverflowError):
        raise Misuse("the index must be a whole number") from None
    except IndexError:
        raise Misuse(f"the index must be between 0 and {len(parts) - 1}") from None


def digest(arguments: Value, caller: Caller) -> Value:
    import hashlib

    expect_count(arguments, 2, 2)
    algorithm, text = arguments
    expect(algorithm, str, "the algorithm")
    expect(text, str, "the value")
    if not is_known(arguments):
        return UNKNOWN
    try:
        data = text.encode("latin-1")
        if not text.isascii():
            caller.warn("digest hashes this text as Latin-1, as Heat does, and not as UTF-8")
    except UnicodeEncodeError:
        data = text.encode(errors="replace")
    try:
        if algorithm.lower() in hashlib.algorithms_available:
            return hashlib.new(algorithm.lower(), data).hexdigest()
    except (ValueError, TypeError):  # One that is switched off, or that has no fixed length.
        pass
    raise Misuse("the algorithm must be one such as md5, sha1, sha256 or sha512")


def url_shape(arguments: Value, version: Version) -> None:
    expect_written(arguments, dict)
    for name, value in arguments.items():
        if name not in _URL_PARTS:
            raise Misuse(f"a URL has no part {name!r}")
        if is_call(value) or isinstance(value, Unknown):
            continue
        if name != "port":
            expect(value, dict if name == "query" else str, f"the {name}")
            continue
        try:
            in_range = 0 < int(value) < 65536
        except (ValueError, TypeError, OverflowError):
            in_range = False
        if not in_range:
            raise Misuse("the port must be a whole number from 1 to 65535")


def make_url(arguments: Value, caller: Caller) -> Value:
    url_shape(arguments, caller.version)
    if not is_known(arguments):
        return UNKNOWN
    scheme, username, password, host, port, path, query, fragment = (
        arguments.get(name, "") for name in _URL_PARTS
    )
    if ":" in scheme:
        raise Misuse("the scheme must not contain ':'")
    if host.startswith("[") and host.endswith("]"):
        host = host[1:-1]
    host = quote(host, safe=":")
    login = quote(username, safe="") + (f":{quote(password, safe='')}" if password else "")
    authority = (f"{login}@" if login else "") + (f"[{host}]" if ":" in host else host)
    authority += f":{port}" if port else ""
    # Joined here, since what urlunsplit makes of a URL without a host depends on Python's version.
    url = quote(path)
    if authority or (scheme and scheme in uses_netloc and not url.startswith("//")):
        url = f"//{authority}/{url.removeprefix('/')}" if url else f"//{authority}"
    url = f"{scheme}:{url}" if scheme else url
    url += f"?{urlencode(query, safe='/')}" if query else ""
    return url + (f"#{quote(fragment)}" if fragment else "")
