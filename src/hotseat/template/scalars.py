"""What YAML 1.1 makes of a bare word, as Heat reads it. Dates stay text."""

import base64
import json
import re

from yaml import ScalarNode
from yaml.constructor import SafeConstructor
from yaml.resolver import Resolver

from hotseat.template.values import Value

TAG = "tag:yaml.org,2002:"

_constructor = SafeConstructor()
_READERS = {
    f"{TAG}null": _constructor.construct_yaml_null,
    f"{TAG}bool": _constructor.construct_yaml_bool,
    f"{TAG}int": _constructor.construct_yaml_int,
    f"{TAG}float": _constructor.construct_yaml_float,
}
_LONGEST_NUMBER = 1000
# Leading zeros mean octal, colons base 60, and 3.10 is not the version 3.1.
_MISLEADING_NUMBER = re.compile(r"[-+]?0[0-9]+|.*:.*|[0-9]+\.[0-9]+0")


def read_plain(text: str) -> Value:
    if len(text) > _LONGEST_NUMBER or (len(text) > len("false") and text[0].isalpha()):
        return text
    for tag, pattern in Resolver.yaml_implicit_resolvers.get(text[:1], ()):
        if tag in _READERS and pattern.match(text):
            try:
                return read_tagged(tag, text)
            except ValueError:
                break
    return text


def read_tagged(tag: str, text: str) -> Value:
    """Raises ValueError if the tag is unknown or the text does not fit it."""
    name = tag.replace(TAG, "!!")
    if name == "!":
        return read_plain(text)
    if name in ("!!str", "!!timestamp"):
        return text
    if name != "!!binary" and tag not in _READERS:
        raise ValueError(f"unknown YAML tag {name}")
    try:
        if name == "!!binary":
            return base64.b64decode(text).decode()
        if len(text) <= _LONGEST_NUMBER:
            return _READERS[tag](ScalarNode(tag, text))
    except (ValueError, LookupError, OverflowError):
        pass
    raise ValueError(f"this value does not fit its tag {name}")


def misleads(text: str, value: Value) -> bool:
    """Whether whoever wrote the bare word `text` may have meant just that text."""
    if isinstance(value, bool):
        return text.lower() not in ("true", "false")
    return isinstance(value, int | float) and bool(_MISLEADING_NUMBER.fullmatch(text))


def as_key(value: Value) -> str:
    """Heat passes templates and values on as JSON, so every key is text."""
    return value if isinstance(value, str) else json.dumps(value)
