"""Takes the keys of signal URLs out of what a reader is shown."""

import re
from typing import Any, TypeVar

T = TypeVar("T")
MASK = "******"
_SIGNAL_KEY = re.compile(r"(/signal/[\w-]{1,64}/[0-9a-f]{32}/)[0-9a-f]{40}")


def without_signal_keys(value: T) -> T:
    def masked(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: masked(item) for key, item in part.items()}
        if isinstance(part, list | tuple):
            return list(map(masked, part))
        return _SIGNAL_KEY.sub(rf"\1{MASK}", part) if isinstance(part, str) else part

    result: T = masked(value)
    return result
