"""How the embedded cloud stores an object, and whose it is."""

from typing import Any, TypeAlias

Body: TypeAlias = dict[str, Any]
"""An object as it is stored. Keys that begin with `_` are private."""

QUOTA = "quota"
"""The scope of the usage that counts against the quotas of an object's project."""
OPERATOR = "local"
"""The command line's project. It reaches what any project has made, given the id."""
LISTED = ""
"""The `_project` of what the inventory lists, which every project may use."""
LOST_HOST = {"code": 500, "message": "its host is lost"}


def is_listed(body: Body) -> bool:
    return "_given" in body and not body.get("assumed")


def quota_scope(project: str) -> str:
    return f"{QUOTA} of {project}"


def label(body: Body) -> str:
    """How a message refers to an object."""
    return f"'{body.get('name') or body['id']}'"
