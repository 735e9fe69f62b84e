"""Heat's conversions of a value to the type of a parameter or of a property.

Each raises ValueError with the rest of a sentence whose subject is the value.
"""

import json
import math
from collections.abc import Callable, Mapping

from hotseat.template import limits
from hotseat.template.model import ParameterType
from hotseat.template.schema import ValueType
from hotseat.template.values import UNKNOWN, Unknown, Value, extent, is_known

TRUE_WORDS = ("1", "t", "true", "on", "y", "yes")
_FALSE_WORDS = ("0", "f", "false", "off", "n", "no")
_TOO_LARGE = f"is past the limit of {limits.RESULT_VALUES:,} values or {limits.DEPTH} levels"


def to_number(value: Value) -> Value:
    if isinstance(value, str):
        for read in (int, float):
            try:
                value = read(value)
                break
            except ValueError:
                continue
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise ValueError("is not a number")


def _any_to_text(value: Value) -> Value:
    if isinstance(value, str | Unknown):
        return value
    return str(value) if is_known(value) else UNKNOWN


def _word_to_boolean(value: Value) -> bool:
    word = str(value).strip().lower()
    if word not in TRUE_WORDS and word not in _FALSE_WORDS:
        raise ValueError("is not true or false")
    return word in TRUE_WORDS


def _to_text_list(value: Value) -> Value:
    if isinstance(value, str):
        return value.split(",") if value else []
    if isinstance(value, list):
        return [_any_to_text(item) for item in value]
    raise ValueError("is not a list, or text with commas")


def _to_json(value: Value) -> Value:
    if isinstance(value, str) and value:
        try:
            value = json.loads(value)
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise ValueError("is not JSON: it has half of a surrogate pair") from None
        except json.JSONDecodeError as error:
            cause = f"{error.msg.lower()} at character {error.pos + 1}"
            raise ValueError(f"is not JSON: {cause}") from None
        except RecursionError:
            raise ValueError(_TOO_LARGE) from None
    return within_limits(value)


def within_limits(value: Value) -> Value:
    """What is handed on could otherwise double in size, or grow deeper, at every step."""
    count, depth = extent(value, limits.RESULT_VALUES)
    if count > limits.RESULT_VALUES or depth > limits.DEPTH:
        raise ValueError(_TOO_LARGE)
    return value


FOR_PARAMETER: Mapping[ParameterType, Callable[[Value], Value]] = {
    ParameterType.STRING: _any_to_text,
    ParameterType.NUMBER: to_number,
    ParameterType.BOOLEAN: _word_to_boolean,
    ParameterType.LIST: _to_text_list,
    ParameterType.JSON: _to_json,
}


def _to_text(value: Value) -> str:
    if isinstance(value, str | int):
        return str(value)
    raise ValueError("is not text" + ("; put it in quotes" if isinstance(value, float) else ""))


def _to_integer(value: Value) -> int:
    try:
        return int(value)
    except (ValueError, TypeError, OverflowError):
        raise ValueError("is not a whole number") from None


def _to_boolean(value: Value) -> bool:
    if isinstance(value, bool | str) and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    raise ValueError("is not true or false")


def _only(kind: type, name: str) -> Callable[[Value], Value]:
    def check(value: Value) -> Value:
        if not isinstance(value, kind):
            raise ValueError(f"is not {name}")
        return value

    return check


FOR_PROPERTY: Mapping[ValueType, Callable[[Value], Value]] = {
    ValueType.STRING: _to_text,
    ValueType.INTEGER: _to_integer,
    ValueType.NUMBER: to_number,
    ValueType.BOOLEAN: _to_boolean,
    ValueType.LIST: _only(list, "a list"),
    ValueType.MAP: _only(dict, "a map"),
    ValueType.ANY: lambda value: value,
}

EMPTY: Mapping[ValueType, Value] = {
    ValueType.STRING: "",
    ValueType.INTEGER: 0,
    ValueType.NUMBER: 0,
    ValueType.BOOLEAN: False,
    ValueType.LIST: [],
    ValueType.MAP: {},
    ValueType.ANY: None,
}
"""What Heat makes of a null where it must have a value."""

AS_PROPERTY: Mapping[ParameterType, ValueType] = {
    ParameterType.STRING: ValueType.STRING,
    ParameterType.NUMBER: ValueType.NUMBER,
    ParameterType.BOOLEAN: ValueType.BOOLEAN,
    ParameterType.LIST: ValueType.LIST,
    ParameterType.JSON: ValueType.MAP,
}
