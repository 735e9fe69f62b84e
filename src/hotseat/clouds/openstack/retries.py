"""When a call is made again, and after how long."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import sleep
from typing import TypeVar

from keystoneauth1 import exceptions as keystone

from hotseat.clouds.interface import CloudError, NoReply
from hotseat.clouds.openstack.faults import NotSent, Throttled

_Result = TypeVar("_Result")
_PASSING = (408, 429, 500, 502, 503, 504)
_LONGEST_PAUSE = 60
"""The most seconds that `Retry-After` may ask for."""


def persist(
    attempt: Callable[[], _Result], pauses: Sequence[float], *, repeatable: bool = True
) -> _Result:
    """A call that may have taken effect is made again only if it is `repeatable`."""
    for pause in pauses:
        least = 0
        try:
            return attempt()
        except Throttled as refusal:
            least = min(refusal.seconds, _LONGEST_PAUSE)
        except NotSent:
            pass
        except NoReply:
            if not repeatable:
                raise
        sleep(max(least, pause * random.uniform(0.5, 1)))
    return attempt()


@contextmanager
def signing_in() -> Iterator[None]:
    """Tell a Keystone that is in trouble from one that refuses the credentials."""
    try:
        yield
    except keystone.ClientException as error:
        unreachable = isinstance(error, keystone.ConnectionError | keystone.DiscoveryFailure)
        passing = unreachable or getattr(error, "http_status", None) in _PASSING
        raise (NotSent if passing else CloudError)(f"cannot sign in: {error}") from None
