"""The names of files: paths and URLs."""

import posixpath
import re
from urllib.parse import urljoin

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")


def is_url(name: str) -> bool:
    return bool(_URL.match(name))


def join(base_file: str, reference: str) -> str:
    """The name of the file that `base_file` means by `reference`."""
    if is_url(reference):
        return reference
    if is_url(base_file):
        try:
            return urljoin(base_file, reference)
        except ValueError:
            return reference
    return posixpath.normpath(posixpath.join(posixpath.dirname(base_file), reference))


def is_template_name(type_name: str) -> bool:
    """Whether a resource's type names a template's file."""
    return type_name.endswith((".yaml", ".template", ".yml", ".json")) or "://" in type_name
