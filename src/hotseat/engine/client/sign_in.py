"""How the command line proves who it is, and which certificates it trusts."""

import ipaddress
import os
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.extras import require_extra
from hotseat.engine.home import TOKEN_FILE, home_folder

if TYPE_CHECKING:
    from keystoneauth1.session import Session

_FROM_ENVIRONMENT = "openstack"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def servers_token(url: str) -> str:
    """The home's own is never sent to another machine."""
    token = os.environ.get("HOTSEAT_TOKEN", "").strip()
    if not token and is_loopback(urlsplit(url).hostname or ""):
        with suppress(OSError):
            token = (home_folder() / TOKEN_FILE).read_text(errors="replace").strip()
    if not (token and token.isascii() and token.isprintable()):
        where = f"set HOTSEAT_TOKEN to what the file `{TOKEN_FILE}` in the server's home holds"
        raise CannotProceed(f"the server at {url} wants its token; {where}")
    return token


def keystone_session(cloud: str | None, seconds: float) -> "Session":
    """By that entry of clouds.yaml, or else OS_CLOUD or the OS_* variables. It asks nobody yet."""
    require_extra("openstack", "signing in to Keystone")
    from keystoneauth1.exceptions import ClientException
    from openstack.config import OpenStackConfig
    from openstack.exceptions import SDKException
    from yaml import YAMLError

    try:
        known = OpenStackConfig()
        if cloud == _FROM_ENVIRONMENT and cloud not in known.get_cloud_names():
            cloud = None
        if cloud is None and not {"OS_CLOUD", "OS_AUTH_URL"} & os.environ.keys():
            hint = "set OS_CLOUD, source an openrc file, or give --cloud"
            raise InvalidInput.because("the server wants you to sign in to Keystone", hint=hint)
        session: Session = known.get_one(cloud).get_session()
    except (SDKException, ClientException, YAMLError, OSError, ValueError) as error:
        raise CannotProceed(f"cannot sign in to Keystone: {error}") from None
    session.timeout = seconds
    return session


def keystone_token(session: "Session") -> str:
    """A new one, shortly before the last runs out."""
    from keystoneauth1.exceptions import ClientException

    try:
        return str(session.get_token())
    except (ClientException, OSError, ValueError) as error:
        raise CannotProceed(f"cannot sign in to Keystone: {error}") from None
