"""The parts of hotseat that a plain install leaves out."""

from importlib.util import find_spec

from hotseat.diagnostics import InvalidInput

_MODULES = {
    "openstack": ("openstack",),
    "server": ("prometheus_client", "psycopg", "starlette", "uvicorn"),
}


def require_extra(extra: str, purpose: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        hint = f'install it from a clone with: pip install ".[{extra}]"'
        raise InvalidInput.because(f"{purpose} needs hotseat's `{extra}` extra", hint=hint)
