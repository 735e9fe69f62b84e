"""The `yaql` function. The library is slow to load, so `sandbox` waits until it is needed."""

from hotseat.template.functions.base import Caller, Misuse, expect, expect_keys, is_call
from hotseat.template.values import UNKNOWN, Unknown, Value, is_known
from hotseat.template.versions import Version


def shape(arguments: Value, version: Version) -> None:
    expect_keys(arguments, "expression")
    if strange := arguments.keys() - {"expression", "data"}:
        raise Misuse(f"it takes no {min(strange)!r}")
    if not is_call(arguments["expression"]):
        from hotseat.template.functions import sandbox

        expect(arguments["expression"], str, "the expression")
        sandbox.parse(arguments["expression"])


def apply(arguments: Value, caller: Caller) -> Value:
    from hotseat.template.functions import sandbox

    expression, data = arguments["expression"], arguments.get("data", {})
    expect(expression, str, "the expression")
    if isinstance(expression, Unknown) or not is_known(data):
        return UNKNOWN
    return sandbox.run(expression, data)
