"""Heat's query strings: flags, filters, sorting and paging."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import urlencode

from hotseat.api.errors import BadRequest, Forbidden
from hotseat.api.http.request import Call

T = TypeVar("T")
Fields = Mapping[str, Callable[[T], Any]]
"""How to read, from one row, each thing that a query may name."""
_DEEPEST = 64


def truth(name: str, value: object) -> bool:
    if (text := str(value).lower()) not in ("true", "false"):
        raise BadRequest(
            f'Unrecognized value "{value}" for "{name}", acceptable values are: true, false.'
        )
    return text == "true"


def whole_number(name: str, value: object) -> int:
    if not (str(value).isdecimal() and len(str(value)) < 10):
        raise BadRequest(f"Only integer is acceptable by '{name}'.")
    return int(str(value))


def flag(call: Call, name: str, *, default: bool = False) -> bool:
    return truth(name, call.query.get(name, default))


def nested_depth(call: Call) -> int:
    given = call.query.get("nested_depth", "0")
    return _DEEPEST if given == "MAX" else whole_number("nested_depth", given)


def across_projects(call: Call) -> bool:
    """As in Heat, an admin's lists hold every project.

    The operator stands in whichever project the path names, and so has to ask for all.
    """
    caller, wanted = call.caller, flag(call, "global_tenant")
    if wanted and not caller.is_admin:
        raise Forbidden("You are not authorized to list other projects.")
    return wanted if caller.is_operator else caller.is_admin


def filtered(call: Call, rows: Iterable[T], fields: Fields[T]) -> list[T]:
    return list(filter(wanted_by(call, fields), rows))


def wanted_by(call: Call, fields: Fields[T]) -> Callable[[T], bool]:
    """A filter that is given several times allows each of its values."""
    wanted = [(read, values) for n, read in fields.items() if (values := call.query.getlist(n))]
    return lambda row: all(read(row) in values for read, values in wanted)


def ordered(call: Call, rows: Sequence[T], fields: Fields[T]) -> list[T]:
    """`rows` come oldest first."""
    keys = sort_keys(call, fields)
    rising = sorted(rows, key=lambda row: [fields[k](row) for k in keys]) if keys else list(rows)
    return rising[::-1] if is_descending(call, keys) else rising


def sort_keys(call: Call, fields: Fields[T]) -> list[str]:
    return [name for name in call.query.getlist("sort_keys") if name in fields]


def is_descending(call: Call, keys: Sequence[str]) -> bool:
    """As in Heat, the newest goes first unless a key is named."""
    direction = call.query.get("sort_dir") or ("asc" if keys else "desc")
    if direction not in ("asc", "desc"):
        raise BadRequest("sort_dir must be asc or desc")
    return direction == "desc"


def limit_of(call: Call) -> int | None:
    limit = call.query.get("limit")
    return None if limit is None else whole_number("limit", limit)


def page(call: Call, rows: list[T], id_of: Callable[[T], str]) -> list[T]:
    """A marker that names no row is ignored, as in Heat."""
    if marker := call.query.get("marker"):
        rows = rows[next((at + 1 for at, row in enumerate(rows) if id_of(row) == marker), 0) :]
    return rows[: limit_of(call)]


def next_link(call: Call, shown: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    if not shown or call.query.get("limit") != str(len(shown)):
        return {}
    kept = [(name, value) for name, value in call.query.multi_items() if name != "marker"]
    url = call.request.url.replace(query=urlencode([*kept, ("marker", shown[-1]["id"])]))
    return {"links": [{"rel": "next", "href": str(url)}]}
