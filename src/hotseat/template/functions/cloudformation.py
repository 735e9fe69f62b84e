"""The `Fn::` functions that HOT has no counterpart of."""

import json
import re

from hotseat.template.functions import text
from hotseat.template.functions.base import Caller, Misuse, expect, is_call, takes
from hotseat.template.values import UNKNOWN, Unknown, Value, is_known
from hotseat.template.versions import Version

_MEMBER = re.compile(r"\.member\.([0-9]{1,9})\.(.*)")


def select(arguments: Value, caller: Caller) -> Value:
    index, among = arguments
    if among is None or among == "":
        return ""
    if isinstance(among, str):
        try:
            among = json.loads(among)
        except (ValueError, RecursionError):
            raise Misuse("text to select from must be JSON") from None
    expect(among, (list, dict, type(None)), "what is selected from")
    if isinstance(among, Unknown) or isinstance(index, Unknown):
        return UNKNOWN
    if among is None:
        return ""
    if isinstance(among, dict):
        expect(index, str, "the key")
        return among.get(index, "")
    try:
        return among[int(index)]
    except IndexError:
        return ""
    except (ValueError, TypeError, OverflowError):
        raise Misuse("the index must be a whole number") from None


def split(arguments: Value, caller: Caller) -> Value:
    expect(arguments[1], str, "what is split")
    expect(arguments[0], str, "the delimiter")
    return text.split(arguments, caller)


def replace_shape(arguments: Value, version: Version) -> None:
    takes(2, 2)(arguments, version)
    if not is_call(arguments[0]):
        expect(arguments[0], dict, "the first argument")


def replace(arguments: Value, caller: Caller) -> Value:
    return text.replacer()({"params": arguments[0], "template": arguments[1]}, caller)


def base64(arguments: Value, caller: Caller) -> Value:
    """Heat does not encode: the server's user data is encoded on its way to the cloud."""
    expect(arguments, str, "the argument")
    return arguments


def members_shape(arguments: Value, version: Version) -> None:
    takes(3, 3)(arguments, version)
    if not all(isinstance(name, str) for name in arguments[:2]):
        raise Misuse("the names of the key and the value must be written as text")


def members_to_map(arguments: Value, caller: Caller) -> Value:
    key_name, value_name, items = arguments
    expect(items, list, "the members")
    if not is_known(items):
        return UNKNOWN
    members: dict[int, dict[str, str]] = {}
    for item in items:
        expect(item, str, "each member")
        name, equals, value = item.partition("=")
        if not equals:
            raise Misuse("each member must be written as .member.0.Name=value")
        if match := _MEMBER.fullmatch(name):
            members.setdefault(int(match[1]), {})[match[2]] = value
    return {
        fields[key_name]: fields[value_name]
        for _, fields in sorted(members.items())
        if key_name in fields and value_name in fields
    }
